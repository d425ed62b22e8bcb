package rewrite

import (
	"maps"
	"math"
	"slices"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector/expr"
)

// orderJoins reorders each run of inner joins, and estimates the rows of every node.
//
// It is greedy: of all the pairs of parts that a condition connects, it joins the one with the
// fewest rows, and repeats. That takes cubic time, so a run of more than maxRun joins is ordered in pieces.
func (env *Env) orderJoins(node *plan.Node) *plan.Node {
	if !isFreeJoin(node) {
		for i, input := range node.Inputs {
			node.Inputs[i] = env.orderJoins(input)
		}
		env.estimate(node)
		return env.sinkSemiJoin(node)
	}
	g := &joinGraph{partOf: map[expr.ColumnID]*joinPart{}}
	g.collect(env, node, 0)
	for len(g.parts) > 1 {
		g.merge(g.cheapestPair())
	}
	return g.parts[0].node
}

const maxRun = 128

func isFreeJoin(node *plan.Node) bool {
	join, ok := node.Op.(*plan.Join)
	return ok && join.Kind == plan.InnerJoin && join.IsPlain() && len(join.Keys) == 0
}

// joinGraph is the inputs and conditions of a run of inner joins.
type joinGraph struct {
	parts      []*joinPart // In the order in which they were written.
	partOf     map[expr.ColumnID]*joinPart
	classes    []*equalClass
	conditions []joinCondition // Those that are in no class, and have yet to be applied.
}

// joinPart is some inputs that have been joined.
type joinPart struct {
	node  *plan.Node
	place int
	// largest is the most rows that one of the inputs has before its filters.
	largest float64
}

// equalClass is columns that are all equal, so that any two parts that have one can be joined.
type equalClass struct {
	columns []*expr.Expr // At most one from each input.
	// distinct is the rows of the smallest input, which is taken to be the one whose key the others refer to.
	distinct float64
}

type joinCondition struct {
	*expr.Expr
	reads []expr.ColumnID
}

func (g *joinGraph) collect(env *Env, node *plan.Node, depth int) {
	if !isFreeJoin(node) || depth == maxRun {
		node = env.orderJoins(node)
		part := &joinPart{node: node, place: len(g.parts), largest: unfilteredRows(node)}
		for _, column := range node.Output() {
			g.partOf[column.ID] = part
		}
		g.parts = append(g.parts, part)
		return
	}
	g.collect(env, node.Inputs[0], depth+1)
	g.collect(env, node.Inputs[1], depth+1)
	for _, condition := range node.Op.(*plan.Join).Condition.Operands(expr.OpAnd) {
		if a, b, ok := equalColumns(condition); !ok || !g.equate(a, b) {
			g.conditions = append(g.conditions, joinCondition{condition, slices.Collect(maps.Keys(expr.ColumnSet{}.AddFrom(condition)))})
		}
	}
}

// equate puts two columns in one class, unless that would then have two of one input.
func (g *joinGraph) equate(a, b *expr.Expr) bool {
	first, second := g.classOf(a), g.classOf(b)
	if first == second {
		return true
	}
	for _, column := range second.columns {
		if g.member(first, g.partOf[column.Column]) != nil {
			return false
		}
	}
	first.columns, first.distinct = append(first.columns, second.columns...), min(first.distinct, second.distinct)
	second.columns = nil
	return true
}

func (g *joinGraph) classOf(column *expr.Expr) *equalClass {
	for _, class := range g.classes {
		if slices.ContainsFunc(class.columns, column.Equal) {
			return class
		}
	}
	class := &equalClass{columns: []*expr.Expr{column}, distinct: g.partOf[column.Column].largest}
	g.classes = append(g.classes, class)
	return class
}

// member returns a column of the class that the part has, or nil.
func (g *joinGraph) member(class *equalClass, part *joinPart) *expr.Expr {
	if i := slices.IndexFunc(class.columns, func(e *expr.Expr) bool { return g.partOf[e.Column] == part }); i >= 0 {
		return class.columns[i]
	}
	return nil
}

// link is what the conditions between two parts do to their product.
type link struct {
	divisor, strongest float64 // Of the equalities: all together, and the best alone.
	share              float64 // Of the other conditions.
}

// links returns the connected pairs of parts, each in written order.
func (g *joinGraph) links() map[[2]*joinPart]link {
	links := map[[2]*joinPart]link{}
	connect := func(a, b *joinPart, distinct, share float64) {
		if a.place > b.place {
			a, b = b, a
		}
		l, found := links[[2]*joinPart{a, b}]
		if !found {
			l = link{1, 1, 1}
		}
		links[[2]*joinPart{a, b}] = link{l.divisor * distinct, max(l.strongest, distinct), l.share * share}
	}
	var parts []*joinPart
	add := func(column expr.ColumnID) {
		if part := g.partOf[column]; !slices.Contains(parts, part) {
			parts = append(parts, part)
		}
	}
	for _, class := range g.classes {
		parts = parts[:0]
		for _, column := range class.columns {
			add(column.Column)
		}
		for i, a := range parts {
			for _, b := range parts[:i] {
				connect(a, b, class.distinct, 1)
			}
		}
	}
	for _, condition := range g.conditions {
		parts = parts[:0]
		for _, column := range condition.reads {
			add(column)
		}
		switch {
		case len(parts) != 2:
		case condition.IsCall("=", "st_contains", "st_within") || condition.Op == expr.OpNotDistinct:
			connect(parts[0], parts[1], min(parts[0].largest, parts[1].largest), 1)
		default:
			connect(parts[0], parts[1], 1, selectivity(condition.Expr))
		}
	}
	return links
}

// cheapestPair returns the two parts to join next, and the rows that they will give.
func (g *joinGraph) cheapestPair() (first, second *joinPart, rows float64) {
	links, rows := g.links(), math.Inf(1)
	for i, a := range g.parts {
		for _, b := range g.parts[i+1:] {
			product := min(a.node.Rows*b.node.Rows, math.MaxFloat32)
			if l, isLinked := links[[2]*joinPart{a, b}]; isLinked {
				// A key of several columns has no more values than the smaller input has rows.
				product *= l.share / min(l.divisor, max(l.strongest, min(a.largest, b.largest)))
			} else if len(links) > 0 {
				continue
			}
			if product < rows {
				first, second, rows = a, b, product
			}
		}
	}
	return first, second, rows
}

func (g *joinGraph) merge(first, second *joinPart, rows float64) {
	var conditions []*expr.Expr
	for _, class := range g.classes {
		if a, b := g.member(class, first), g.member(class, second); a != nil && b != nil {
			conditions = append(conditions, equality(a, b, false))
		}
	}
	for _, column := range second.node.Output() {
		g.partOf[column.ID] = first
	}
	g.conditions = slices.DeleteFunc(g.conditions, func(condition joinCondition) bool {
		isReady := !slices.ContainsFunc(condition.reads, func(column expr.ColumnID) bool { return g.partOf[column] != first })
		if isReady {
			conditions = append(conditions, condition.Expr)
		}
		return isReady
	})
	first.node, first.largest = plan.NewJoin(plan.InnerJoin, first.node, second.node, conditions...), max(first.largest, second.largest)
	first.node.Rows = max(rows, 1)
	g.parts = slices.DeleteFunc(g.parts, func(part *joinPart) bool { return part == second })
}
