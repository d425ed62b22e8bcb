package bind

import (
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
)

const maxGroupingSets = 4096

// product returns the sets of a GROUP BY list: every way to take one set from each item.
func (g *grouping) product(items []ast.Expr, results *relation) [][]int {
	sets := [][]int{nil}
	for _, item := range items {
		sets = g.cross(sets, g.setsOf(item, results))
	}
	return sets
}

func (g *grouping) cross(left, right [][]int) [][]int {
	if len(left)*len(right) > maxGroupingSets {
		refusef(g.at, sqlerr.StatementTooComplex, "too many grouping sets present (maximum %d)", maxGroupingSets)
	}
	var sets [][]int
	for _, a := range left {
		for _, b := range right {
			sets = append(sets, unionOf(a, b))
		}
	}
	return sets
}

func (g *grouping) setsOf(item ast.Expr, results *relation) [][]int {
	if row, ok := item.(*ast.Row); ok && !row.Explicit {
		return g.product(row.Fields, results)
	}
	group, ok := item.(*ast.GroupingSet)
	if !ok {
		return [][]int{{g.key(item, results)}}
	}
	sets := [][]int{nil}
	if group.Kind == ast.GroupingSets {
		sets = nil
	}
	for _, inner := range group.Items {
		switch own := g.setsOf(inner, results); group.Kind {
		case ast.Rollup:
			sets = slices.Insert(sets, 0, unionOf(sets[0], own[0]))
		case ast.Cube:
			sets = g.cross(sets, [][]int{own[0], nil})
		default:
			sets = append(sets, own...)
		}
	}
	return sets
}

func unionOf(a, b []int) []int {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func distinctSets(sets [][]int) [][]int {
	var distinct [][]int
	for _, set := range sets {
		if !slices.ContainsFunc(distinct, func(other []int) bool { return slices.Equal(set, other) }) {
			distinct = append(distinct, set)
		}
	}
	return distinct
}

// groupingValues returns what the GROUPING calls give in the rows of one set.
func (g *grouping) groupingValues(set []int) []expr.Assignment {
	var values []expr.Assignment
	for _, call := range g.block.groupings {
		var bits int32
		for _, arg := range call.args {
			key := g.keyIndex(arg)
			if key < 0 {
				refuse(call.at, errGroupingArguments)
			}
			if bits <<= 1; !slices.Contains(set, key) {
				bits |= 1
			}
		}
		values = append(values, expr.Assignment{Column: call.column, Expr: expr.Scalar(vector.Int4, bits)})
	}
	return values
}

// buildSets turns an aggregation by all the keys into the union of one for each set.
func (g *grouping) buildSets(all *plan.Node) *plan.Node {
	groupings := make([][]expr.Assignment, len(g.sets))
	for i, set := range g.sets {
		groupings[i] = g.groupingValues(set)
	}
	// The operands are computed once, so that all sets see the same values.
	operands := &plan.Project{}
	all.Expressions(func(_ int, e **expr.Expr) {
		if (*e).Op != expr.OpConstant {
			operands.Assignments = append(operands.Assignments, g.columns.Assign("operand", *e))
			*e = operands.Assignments[len(operands.Assignments)-1].Column.Ref()
		}
	})
	columns := expr.Assigned(operands.Assignments)
	copyOfInput := g.share(relationOf(plan.New(operands, all.Input()), columns), "grouping sets")
	all.Inputs[0] = plan.NoRows(columns)

	union := &plan.Flatten{Columns: slices.Concat(all.Output(), expr.Assigned(groupings[0]))}
	node := plan.New(union)
	for n, set := range g.sets {
		branch, inputs := plan.Clone(g.columns, all, columns)
		input := copyOfInput()
		project := &plan.Project{}
		for i, column := range inputs {
			project.Assignments = append(project.Assignments, expr.Assignment{Column: column, Expr: input.values[i]})
		}
		branch.Inputs[0] = plan.New(project, input.node)
		op, values := branch.Op.(*plan.GroupByKey), expr.Refs(branch.Output())
		for i, key := range op.Keys {
			if !slices.Contains(set, i) {
				values[i] = expr.Null(key.Column.Type)
			}
		}
		op.Keys = vector.Gather(op.Keys, set)
		for _, value := range groupings[n] {
			values = append(values, value.Expr)
		}
		union.Sources, node.Inputs = append(union.Sources, values), append(node.Inputs, branch)
	}
	return node
}
