package bind

import (
	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
)

// origins says which values are a relation's column as it stands. They are told apart by
// address, since two columns of a view can be one column of the plan.
type origins map[*expr.Expr]vector.Origin

// note takes a value for each of a relation's columns. What a view's columns came from is forgotten.
func (o origins) note(of *catalog.Relation, values []*expr.Expr) {
	for i, column := range of.Columns[:min(len(of.Columns), len(values))] {
		o[values[i]] = vector.Origin{Relation: uint32(of.OID), Column: uint16(column.Number)}
	}
}

func (o origins) of(values []*expr.Expr) []vector.Origin {
	found := make([]vector.Origin, len(values))
	for i, value := range values {
		found[i] = o[value]
	}
	return found
}

// pass gives values the origins of those that they stand for.
func (o origins) pass(found []vector.Origin, to []*expr.Expr) {
	for i, origin := range found {
		if origin.Relation != 0 {
			o[to[i]] = origin
		}
	}
}

// hide parts a result from its origin unless it was written as a column, for a subquery or a call may bind to one too.
func (o origins) hide(syntax ast.Expr, values []*expr.Expr) {
	switch syntax := syntax.(type) {
	case *ast.ColumnRef, *ast.Star:
	case *ast.Cast:
		o.hide(syntax.Arg, values)
	default:
		for i, value := range values {
			if o[value].Relation != 0 {
				values[i] = new(*value)
			}
		}
	}
}
