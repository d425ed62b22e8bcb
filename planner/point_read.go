package planner

import (
	"slices"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/planner/rewrite"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/function"
)

// PointRead is a batch query that only filters and projects the row that has some value of a unique key.
// It needs no rewrites and no flow, and holds for any values of its parameters.
type PointRead struct {
	Relation *catalog.Relation
	Key      int // An index into Relation.UniqueKeys.
	Params   []expr.Column
	Sought   []*expr.Expr // The key's value, from Params. A row that has it may still fail the Steps.

	Columns []expr.Column // What is read of the row.
	Indexes []int         // For each of Columns, its place in the relation.
	Steps   []expr.Step   // Over Columns and Params.
	Results []*expr.Expr
}

// AsPointRead returns the query as a point read, or nil. The bound query can still be planned.
func AsPointRead(bound *bind.Bound, params []vector.Type) *PointRead {
	steps, read := stepsOverRead(bound.Root.Input())
	if bound.Emit != nil || read == nil || read.Relation.Storage == 0 || len(steps) == 0 || steps[0].Filter == nil {
		return nil
	}
	p := &PointRead{Relation: read.Relation, Steps: steps, Results: slices.Clone(bound.Root.Op.(*plan.Write).Values)}
	if p.Key, p.Sought = rewrite.SoughtKey(read, steps[0].Filter); p.Sought == nil {
		return nil
	}
	p.dropMetConditions(read)
	for _, t := range params {
		p.Params = append(p.Params, bound.Columns.New("", t))
	}
	used := expr.ColumnSet{}
	for _, e := range p.expressions() {
		if (*e).Volatility() != function.Immutable {
			return nil
		}
		used.AddFrom(*e)
		*e = (*e).Rewrite(func(part *expr.Expr) *expr.Expr {
			if part.Op == expr.OpParameter {
				return p.Params[part.Index-1].Ref()
			}
			return part
		})
	}
	for i, column := range read.Columns {
		if used[column.ID] {
			p.Columns, p.Indexes = append(p.Columns, column), append(p.Indexes, read.Indexes[i])
		}
	}
	return p
}

// dropMetConditions removes the equalities that hold of any row found: those whose value is sought just as it is.
func (p *PointRead) dropMetConditions(read *plan.Read) {
	conditions := slices.Clone(p.Steps[0].Filter.Operands(expr.OpAnd))
	for i, place := range p.Relation.UniqueKeys()[p.Key] {
		id := read.Columns[slices.Index(read.Indexes, place)].ID
		conditions = slices.DeleteFunc(conditions, func(e *expr.Expr) bool {
			return e.IsCall("=") && isColumn(e.Args[0], id) && e.Args[1] == p.Sought[i]
		})
	}
	if p.Steps[0].Filter = expr.And(conditions...); len(conditions) == 0 {
		p.Steps = p.Steps[1:]
	}
}

// stepsOverRead returns a chain of filters and projections, from the bottom, and the Read below it, if that is all there is.
func stepsOverRead(node *plan.Node) (steps []expr.Step, read *plan.Read) {
	switch op := node.Op.(type) {
	case *plan.Read:
		return nil, op
	case *plan.Filter:
		steps, read = stepsOverRead(node.Input())
		steps = append(steps, expr.Step{Filter: op.Condition})
	case *plan.Project:
		steps, read = stepsOverRead(node.Input())
		for _, assignment := range op.Assignments {
			if !isColumn(assignment.Expr, assignment.Column.ID) {
				steps = append(steps, expr.Step{Assignment: assignment})
			}
		}
	}
	return steps, read
}

func (p *PointRead) expressions() []**expr.Expr {
	all := make([]**expr.Expr, 0, len(p.Sought)+len(p.Steps)+len(p.Results))
	for i := range p.Sought {
		all = append(all, &p.Sought[i])
	}
	for i := range p.Steps {
		if step := &p.Steps[i]; step.Filter != nil {
			all = append(all, &step.Filter)
		} else {
			all = append(all, &step.Expr)
		}
	}
	for i := range p.Results {
		all = append(all, &p.Results[i])
	}
	return all
}
