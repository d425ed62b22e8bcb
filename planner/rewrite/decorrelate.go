package rewrite

import (
	"slices"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
)

// decorrelate turns each join whose right input reads the left's columns into ordinary joins.
//
// Most subqueries only compare their own columns with outer ones, and those conditions can be
// pulled up into the join. Any other is computed for each distinct outer value: see domain.
func (env *Env) decorrelate(root *plan.Node) (err error) {
	origins := originsOfJoins(root)
	root.Rewrite(func(node *plan.Node) *plan.Node {
		join, isJoin := node.Op.(*plan.Join)
		if !isJoin || err != nil {
			return node
		}
		d := &dependentJoin{Env: env, left: node.Inputs[0], origins: origins[join], outer: outputSet(node.Inputs[0])}
		node = d.join(*join, node.Inputs[1])
		err = d.err
		return node
	})
	return err
}

// dependentJoin is a join whose right input may read the outer columns, which its left gives.
type dependentJoin struct {
	*Env
	left    *plan.Node
	origins []*plan.Node // Parts of left that have the same values in the columns that they give, smallest first.
	outer   expr.ColumnSet
	err     error
}

func (d *dependentJoin) isCorrelated(node *plan.Node) bool {
	return len(d.outer.Filter(node.FreeColumns())) > 0
}

// readsOuter reports whether the node's own operator reads an outer column.
func (d *dependentJoin) readsOuter(node *plan.Node) (found bool) {
	node.Expressions(func(_ int, e **expr.Expr) { found = found || d.outer.Touches(*e) })
	return found
}

func (d *dependentJoin) join(join plan.Join, right *plan.Node) *plan.Node {
	if join.Kind == plan.MarkJoin && join.Condition == nil {
		right = onlyExistence(right)
	}
	if !d.isCorrelated(right) {
		if values, ok := right.Op.(*plan.Values); ok && join.Kind == plan.InnerJoin && join.IsPlain() && values.Batch.Rows == 1 && len(values.Columns) == 0 {
			return plan.Where(d.left, join.Condition)
		}
		return plan.New(&join, d.left, right)
	}
	if join.Kind == plan.InnerJoin && join.IsPlain() {
		if node := d.hoistOperator(right); node != nil {
			return plan.Where(node, join.Condition)
		}
	}
	if node, conditions, ok := d.pullUp(right); ok {
		join.SetConditions(append(conditions, join.Condition))
		return plan.New(&join, d.left, node)
	}
	return d.joinOverDomain(join, right)
}

// onlyExistence removes the operators that do not change whether there are rows.
func onlyExistence(node *plan.Node) *plan.Node {
	switch op := node.Op.(type) {
	case *plan.Project, *plan.Sort:
		return onlyExistence(node.Input())
	case *plan.Limit:
		if op.Count > 0 && op.Offset == 0 {
			return onlyExistence(node.Input())
		}
	}
	return node
}

// hoistOperator does an inner join below the top operator of its right input, or returns nil.
func (d *dependentJoin) hoistOperator(right *plan.Node) *plan.Node {
	switch op := right.Op.(type) {
	case *plan.Filter, *plan.Expand:
		return plan.New(op, d.join(plan.Join{}, right.Input()))
	case *plan.Project:
		input := d.join(plan.Join{}, right.Input())
		return plan.New(&plan.Project{Assignments: append(expr.KeepAll(d.left.Output()), op.Assignments...)}, input)
	case *plan.GroupByKey:
		if !op.IsScalar() || d.readsOuter(right) {
			return nil
		}
		if grouped, conditions, ok := d.pullUpThroughGroups(op, right.Input()); ok && len(grouped.Op.(*plan.GroupByKey).Keys) > 0 {
			return d.withEmptyGroups(d.left, grouped, conditions)
		}
	}
	return nil
}

// withEmptyGroups joins each left row to its group, or else to what the aggregates make of no rows.
func (env *Env) withEmptyGroups(left, grouped *plan.Node, conditions []*expr.Expr) *plan.Node {
	group := grouped.Op.(*plan.GroupByKey)
	group.Aggregates = slices.Clone(group.Aggregates)
	var defaults []expr.Assignment
	for i := range group.Aggregates {
		a := &group.Aggregates[i]
		state := a.NewAccumulator(env.Context, false)
		state.Grow(1)
		if empty, err := state.Result([]uint32{0}); err == nil && !empty.IsNull(0) {
			result := a.Column
			a.Column = env.Columns.New(result.Name, result.Type)
			defaults = append(defaults, expr.Assignment{Column: result, Expr: coalesce(a.Column.Ref(), expr.Constant(empty))})
		}
	}
	return plan.Extend(plan.NewJoin(plan.LeftJoin, left, grouped, conditions...), defaults...)
}

func coalesce(args ...*expr.Expr) *expr.Expr {
	return &expr.Expr{Op: expr.OpCoalesce, Type: args[0].Type, Args: args}
}

// pullUp returns a plan that reads no outer column, and the conditions that pick from its rows
// those that node gives for an outer row. It leaves node as it is.
func (d *dependentJoin) pullUp(node *plan.Node) (pulled *plan.Node, conditions []*expr.Expr, ok bool) {
	if !d.isCorrelated(node) {
		return node, nil, true
	}
	switch op := node.Op.(type) {
	case *plan.Filter:
		if pulled, conditions, ok = d.pullUp(node.Input()); ok {
			outer, own := split(op.Condition.Operands(expr.OpAnd), d.outer.Touches)
			return plan.Where(pulled, own...), append(conditions, outer...), true
		}
		return nil, nil, false
	case *plan.Join:
		return d.pullUpThroughJoin(op, node)
	case *plan.Sort:
		return d.pullUp(node.Input())
	}
	if d.readsOuter(node) {
		return nil, nil, false
	}
	switch op := node.Op.(type) {
	case *plan.Project:
		if pulled, conditions, ok = d.pullUp(node.Input()); ok {
			needed := expr.ColumnSet{}.AddFrom(conditions...).Filter(pulled.Output())
			return plan.New(keeping(op, needed), pulled), conditions, true
		}
	case *plan.GroupByKey:
		if !op.IsScalar() {
			return d.pullUpThroughGroups(op, node.Input())
		}
	case *plan.Limit:
		return d.pullUp(plan.New(&plan.TopN{Count: op.Count, Offset: op.Offset}, node.Input()))
	case *plan.TopN:
		if input, keys, conditions, ok := d.pullUpEqualities(node.Input()); ok {
			top, pulled := plan.With(op, plan.Extend(input, keys...))
			top.Partition = slices.Concat(op.Partition, expr.Refs(expr.Assigned(keys)))
			return pulled, conditions, true
		}
	}
	return nil, nil, false
}

// keeping returns a projection that also passes on the given columns.
func keeping(project *plan.Project, columns []expr.Column) *plan.Project {
	assignments := slices.Clip(project.Assignments)
	for _, column := range columns {
		if expr.Position(expr.Assigned(assignments), column.ID) < 0 {
			assignments = append(assignments, column.Keep())
		}
	}
	return &plan.Project{Assignments: assignments}
}

func (d *dependentJoin) pullUpThroughJoin(op *plan.Join, node *plan.Node) (*plan.Node, []*expr.Expr, bool) {
	left, conditions, leftOK := d.pullUp(node.Inputs[0])
	right, more, rightOK := d.pullUp(node.Inputs[1])
	outer, own := split(op.Condition.Operands(expr.OpAnd), d.outer.Touches)
	more = append(more, outer...)
	if !leftOK || !rightOK || !op.IsPlain() || op.Kind == plan.FullJoin || op.Kind != plan.InnerJoin && len(more) > 0 {
		return nil, nil, false
	}
	join, pulled := plan.With(op, left, right)
	join.SetConditions(own)
	return pulled, append(conditions, more...), true
}

func (d *dependentJoin) pullUpThroughGroups(op *plan.GroupByKey, input *plan.Node) (*plan.Node, []*expr.Expr, bool) {
	input, keys, conditions, ok := d.pullUpEqualities(input)
	if !ok {
		return nil, nil, false
	}
	group, pulled := plan.With(op, input)
	group.Keys = slices.Concat(op.Keys, keys)
	return pulled, conditions, true
}

// pullUpEqualities is pullUp for conditions that pick whole groups of rows. They read only the groups' keys.
func (d *dependentJoin) pullUpEqualities(node *plan.Node) (pulled *plan.Node, keys []expr.Assignment, conditions []*expr.Expr, ok bool) {
	if pulled, conditions, ok = d.pullUp(node); !ok {
		return nil, nil, nil, false
	}
	own := outputSet(pulled)
	for i, condition := range conditions {
		if !own.Touches(condition) && isMovable(condition) {
			continue
		}
		operands, operator, found := plan.Comparison(condition, [2]expr.ColumnSet{d.outer, own})
		if !found || operator != "=" || operands[1].Type.Kind == vector.Record {
			return nil, nil, nil, false
		}
		key := d.Columns.Assign("key", operands[1])
		keys, conditions[i] = append(keys, key), equality(operands[0], key.Column.Ref(), condition.Op == expr.OpNotDistinct)
	}
	return pulled, keys, conditions, true
}

func equality(a, b *expr.Expr, nullsMatch bool) *expr.Expr {
	if nullsMatch {
		return expr.Predicate(expr.OpNotDistinct, a, b)
	}
	return expr.MustCall("=", a, b)
}
