package bind

import (
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector/expr"
)

func (b *binder) join(j *ast.Join, s *scope) source {
	left := b.tableRef(j.Left, s)
	right := b.tableRef(j.Right, s.with(namespace{slices.Concat(s.tables, left.tables), slices.Concat(s.attributes, left.attributes)}))
	names := left.plus(right.namespace, j)
	condition := b.filter(j.On, place{scope: s.with(names), clause: "JOIN/ON"})
	if j.Natural || len(j.Using) > 0 {
		condition = b.using(j, left, right, &names, s)
	}
	if j.Alias.Name != "" {
		r := &relation{}
		r.names, r.values = b.readAll(names.attributes, s)
		names = namespaceOf(b.aliased(r, "", j.Alias, j))
	}
	return source{node: b.joinNode(j, left, right, condition), namespace: names}
}

func (b *binder) joinNode(j *ast.Join, left, right source, condition *expr.Expr) *plan.Node {
	isLateral := len(expr.SetOf(left.node.Output()).Filter(right.node.FreeColumns())) > 0
	if isLateral && (j.Kind == ast.RightJoin || j.Kind == ast.FullJoin || j.AsOf) {
		refuse(j, sqlerr.New(sqlerr.InvalidColumnReference, "invalid reference to a FROM-clause entry").
			WithDetail("The combining JOIN type must be INNER or LEFT for a LATERAL reference."))
	}
	if j.Kind == ast.RightJoin || j.Kind == ast.InnerJoin && left.isSideInput && !right.isSideInput && !isLateral {
		left, right = right, left
	}
	op := &plan.Join{SideInput: right.isSideInput}
	op.Kind = [...]plan.JoinKind{plan.InnerJoin, plan.LeftJoin, plan.LeftJoin, plan.FullJoin}[j.Kind]
	node, hasSubqueries := plan.New(op, left.unjoined(), right.node), len(b.pending(condition)) > 0
	switch {
	case op.Kind == plan.FullJoin && (left.isSideInput || right.isSideInput):
		refuse(j, sqlerr.Unsupported("a FULL JOIN to a side input"))
	case hasSubqueries && (j.AsOf || op.SideInput):
		refuse(j, sqlerr.Unsupported("a subquery in the condition of an ASOF or side-input join"))
	case hasSubqueries && op.Kind == plan.FullJoin:
		b.attachToSides(node, condition, j)
		op.SetConditions([]*expr.Expr{condition})
	case j.AsOf:
		splitAsOf(node, condition, j)
	case hasSubqueries && op.Kind == plan.InnerJoin:
		return b.where(node, condition)
	case hasSubqueries:
		node.Inputs[1] = b.where(right.node, condition)
	default:
		op.SetConditions([]*expr.Expr{condition})
	}
	return node
}

// attachToSides joins each subquery of a FULL JOIN's condition to the side whose columns it reads.
func (b *binder) attachToSides(join *plan.Node, condition *expr.Expr, at ast.Node) {
	for _, sub := range b.pending(condition) {
		results := expr.Refs(sub.gives.Filter(append(sub.rows.Output(), sub.marker)))
		reads := b.readsThroughSubqueries(results...)
		readsSide := func(side int) bool { return len(reads.Filter(join.Inputs[side].Output())) > 0 }
		switch {
		case !readsSide(1):
			join.Inputs[0] = b.attach(join.Inputs[0], results...)
		case !readsSide(0):
			join.Inputs[1] = b.attach(join.Inputs[1], results...)
		default:
			refuse(at, sqlerr.Unsupported("a subquery that reads both sides of a FULL JOIN in its condition"))
		}
	}
}

// using returns the condition of USING or NATURAL, and puts the merged columns first among the names.
func (b *binder) using(j *ast.Join, left, right source, names *namespace, s *scope) *expr.Expr {
	common := j.Using
	for _, a := range left.attributes {
		if j.Natural && !a.hidden && slices.Contains(namesOf(right.attributes), a.name) {
			common = append(common, a.name)
		}
	}
	var merged []attribute
	var conditions []*expr.Expr
	for i, name := range common {
		if slices.Contains(common[:i], name) {
			refusef(j, sqlerr.DuplicateColumn, "column name %q appears more than once in USING clause", name)
		}
		var pair []*expr.Expr
		for side, from := range []source{left, right} {
			a := findAttribute(from.attributes, name, j)
			if a == nil {
				refusef(j, sqlerr.UndefinedColumn, "column %q specified in USING clause does not exist in %s table", name, [...]string{"left", "right"}[side])
			}
			pair = append(pair, b.read(*a, s))
		}
		unified := b.unify(pair, "JOIN/USING", j)
		conditions = append(conditions, b.scalar("=", pair, j))
		value := unified[0]
		switch prefersRight := !pair[0].Type.Equal(value.Type) && pair[1].Type.Equal(value.Type); {
		case j.Kind == ast.RightJoin, j.Kind == ast.InnerJoin && prefersRight:
			value = unified[1]
		case j.Kind == ast.FullJoin:
			value = &expr.Expr{Op: expr.OpCoalesce, Type: value.Type, Args: unified}
		}
		merged = append(merged, attribute{name: name, value: value})
	}
	others := slices.DeleteFunc(names.attributes, func(a attribute) bool { return slices.Contains(common, a.name) })
	names.attributes = slices.Concat(merged, others)
	if j.UsingAlias != "" {
		names.tables = append(names.tables, &table{name: j.UsingAlias, attributes: merged})
	}
	return expr.And(conditions...)
}

// splitAsOf sorts the condition of an ASOF JOIN into its keys and its one inequality.
func splitAsOf(node *plan.Node, condition *expr.Expr, at ast.Node) {
	op, sides := node.Op.(*plan.Join), node.SideColumns()
	for _, part := range condition.Operands(expr.OpAnd) {
		operands, operator, found := plan.Comparison(part, sides)
		switch {
		case found && operator == "=":
			op.Keys = append(op.Keys, plan.JoinKey{Sides: operands})
		case found && operator != "<>" && op.AsOf == nil:
			op.AsOf = &plan.AsOf{Sides: operands, Operator: operator}
		default:
			refuse(at, errAsOfCondition)
		}
	}
	if op.AsOf == nil {
		refuse(at, errAsOfCondition)
	}
}

var errAsOfCondition = sqlerr.New(sqlerr.SyntaxError, "an ASOF JOIN's condition must be equalities and exactly one inequality between its two sides").
	WithHint("Write it as ON a.key = b.key AND a.ts >= b.ts, and put other conditions in WHERE.")
