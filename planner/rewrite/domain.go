package rewrite

import (
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/window"
)

// domain is the distinct values of the outer columns that a subquery reads. Joined to the
// subquery's sources and carried up as extra keys, it has one run answer for all of them.
// The method is that of Neumann and Kemper, "Unnesting Arbitrary Queries" (2015).
type domain struct {
	*dependentJoin
	reads []expr.Column
	// rows returns a new reader of the domain, with its column for each of reads.
	rows func() (*plan.Node, []expr.Column)
	// recursions is the first column of each Recursive that carries the values from round to round.
	recursions []expr.ColumnID
}

// needsValues reports whether a plan's rows differ from one value of the domain to another.
func (d *domain) needsValues(node *plan.Node) bool {
	return d.isCorrelated(node) || slices.ContainsFunc(d.recursions, func(id expr.ColumnID) bool { return node.WorkTables()[id] })
}

func (d *dependentJoin) joinOverDomain(join plan.Join, right *plan.Node) *plan.Node {
	if d.Continuous && right.AwaitsJoin() {
		d.err = sqlerr.Unsupported("a side input in a subquery of this form").WithHint("Join it in FROM, or correlate it by equalities alone.")
	}
	reads, all := d.outer.Filter(right.FreeColumns()), d.left.Output()
	copyOfLeft := d.copier(d.left)
	copyOfSource := copyOfLeft
	if dependsOnOuter(d.left) {
		// Each source of the subquery then gets a copy of its own, so the plan grows with every level.
		origin := d.originOf(reads)
		if d.copies += sizeOf(origin) * sizeOf(right); d.copies > maxCopies {
			d.err = sqlerr.New(sqlerr.StatementTooComplex, "correlated subqueries are nested too deeply").WithHint("Write some of them as joins.")
			return plan.New(&join, d.left, right)
		}
		copyOfSource = d.copier(origin)
	}
	source, sourceColumns := copyOfSource(reads)
	distinct, keys := plan.Distinct(d.Columns, source, sourceColumns)
	copyOfDomain := d.copier(distinct)
	over := &domain{dependentJoin: d, reads: reads, rows: func() (*plan.Node, []expr.Column) { return copyOfDomain(keys) }}

	right, values := over.push(right)
	join.SetConditions(append(sameValues(reads, values), join.Condition))
	left, columns := copyOfLeft(all)
	return plan.New(&join, plan.Rename(left, columns, all), right)
}

// copier returns a maker of readers of some of a plan's columns. The plan is computed once, unless it depends on another query.
func (env *Env) copier(node *plan.Node) func([]expr.Column) (*plan.Node, []expr.Column) {
	if dependsOnOuter(node) {
		return func(columns []expr.Column) (*plan.Node, []expr.Column) { return plan.Clone(env.Columns, node, columns) }
	}
	original := node.Output()
	root, renewed := plan.Clone(env.Columns, node, original)
	subplan := &plan.Subplan{Root: root, Name: "outer rows"}
	return func(columns []expr.Column) (*plan.Node, []expr.Column) {
		shared := &plan.Shared{Plan: subplan, Columns: env.Columns.Renew(columns)}
		for _, column := range columns {
			shared.Sources = append(shared.Sources, renewed[expr.Position(original, column.ID)])
		}
		return plan.New(shared), slices.Clone(shared.Columns)
	}
}

func dependsOnOuter(node *plan.Node) bool {
	return len(node.FreeColumns()) > 0 || node.ReadsWorkTable()
}

func sameValues(a, b []expr.Column) []*expr.Expr {
	conditions := make([]*expr.Expr, len(a))
	for i := range a {
		conditions[i] = equality(a[i].Ref(), b[i].Ref(), true)
	}
	return conditions
}

// push returns the rows of node for every value of the domain, and the columns that hold that value.
func (d *domain) push(node *plan.Node) (*plan.Node, []expr.Column) {
	if !d.needsValues(node) {
		rows, values := d.rows()
		return plan.NewJoin(plan.InnerJoin, rows, node), values
	}
	switch op := node.Op.(type) {
	case *plan.Join:
		return d.pushThroughJoin(op, node)
	case *plan.Flatten:
		return d.pushThroughUnion(node, &op.Columns, op.Sources)
	case *plan.Limit:
		node.Op = &plan.TopN{Count: op.Count, Offset: op.Offset}
	case *plan.Recursive:
		d.recursions = append(d.recursions, op.Columns[0].ID)
		return d.pushThroughUnion(node, &op.Columns, op.Sources[:])
	case *plan.WorkTable:
		values := d.Columns.Renew(d.reads)
		op.Columns = slices.Concat(op.Columns, values)
		return node, values
	}
	var values []expr.Column
	node.Inputs[0], values = d.push(node.Input())
	node.Substitute(d.substitution(values))
	switch op := node.Op.(type) {
	case *plan.Project:
		node.Op = keeping(op, values)
	case *plan.TopN:
		op.Partition = slices.Concat(op.Partition, expr.Refs(values))
	case *plan.Analytic:
		op.Partition = slices.Concat(op.Partition, expr.Refs(values))
	case *plan.WindowInto:
		if op.Spec.Kind == window.Session {
			op.Partition = slices.Concat(op.Partition, expr.Refs(values))
		}
	case *plan.GroupByKey:
		return d.groupByValues(op, node, values)
	}
	return node, values
}

func (d *domain) substitution(values []expr.Column) map[expr.ColumnID]*expr.Expr {
	replacements := map[expr.ColumnID]*expr.Expr{}
	for i, column := range d.reads {
		replacements[column.ID] = values[i].Ref()
	}
	return replacements
}

func (d *domain) groupByValues(op *plan.GroupByKey, node *plan.Node, values []expr.Column) (*plan.Node, []expr.Column) {
	isScalar, keys := op.IsScalar(), d.Columns.Renew(values)
	for i, key := range keys {
		op.Keys = append(slices.Clip(op.Keys), expr.Assignment{Column: key, Expr: values[i].Ref()})
	}
	if !isScalar {
		return node, keys
	}
	rows, values := d.rows()
	return d.withEmptyGroups(rows, node, sameValues(values, keys)), values
}

func (d *domain) pushThroughJoin(op *plan.Join, node *plan.Node) (*plan.Node, []expr.Column) {
	var values, others []expr.Column
	needsBoth := op.Kind == plan.FullJoin || d.needsValues(node.Inputs[1])
	if op.Kind == plan.InnerJoin && op.IsPlain() && needsBoth && !d.needsValues(node.Inputs[0]) {
		node.Inputs[0], node.Inputs[1], needsBoth = node.Inputs[1], node.Inputs[0], false
		for i := range op.Keys {
			slices.Reverse(op.Keys[i].Sides[:])
		}
	}
	node.Inputs[0], values = d.push(node.Inputs[0])
	node.Substitute(d.substitution(values))
	if !needsBoth {
		return node, values
	}
	node.Inputs[1], others = d.push(node.Inputs[1])
	var merged []expr.Assignment
	for i, value := range values {
		op.Keys = append(op.Keys, plan.JoinKey{Sides: [2]*expr.Expr{value.Ref(), others[i].Ref()}, NullsMatch: true})
		merged = append(merged, d.Columns.Assign(value.Name, coalesce(value.Ref(), others[i].Ref())))
	}
	if op.Kind == plan.FullJoin {
		return plan.Extend(node, merged...), expr.Assigned(merged)
	}
	return node, values
}

// pushThroughUnion serves an operator each of whose inputs gives a source for each of its columns.
func (d *domain) pushThroughUnion(node *plan.Node, columns *[]expr.Column, allSources [][]*expr.Expr) (*plan.Node, []expr.Column) {
	for i, sources := range allSources {
		var values []expr.Column
		node.Inputs[i], values = d.push(node.Inputs[i])
		for j, source := range sources {
			sources[j] = source.Substitute(d.substitution(values))
		}
		allSources[i] = slices.Concat(sources, expr.Refs(values))
	}
	values := d.Columns.Renew(d.reads)
	*columns = slices.Concat(*columns, values)
	return node, values
}
