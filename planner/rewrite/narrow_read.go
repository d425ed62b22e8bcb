package rewrite

import (
	"slices"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/storage"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
)

// narrowRead tells a read what its rows must meet, so that it can skip data or look up a key.
// The conditions are still checked afterwards.
func (env *Env) narrowRead(read *plan.Read, conditions []*expr.Expr) {
	equals := map[int]*vector.Vector{}
	for _, condition := range conditions {
		column, operator, constant, ok := columnBound(condition)
		if !ok || operator == "<>" {
			continue
		}
		index := read.Indexes[expr.Position(read.Columns, column.ID)]
		if value := env.exactly(constant, column.Type); value != nil && index != storage.RowID {
			read.Bounds = append(read.Bounds, connector.Bound{Column: index, Operator: operator, Value: value})
			if operator == "=" {
				equals[index] = value
			}
		}
	}
	for i, key := range read.Relation.UniqueKeys() {
		lookup := &plan.Lookup{Key: i}
		for _, column := range key {
			lookup.Values = append(lookup.Values, equals[column])
		}
		if read.Relation.Storage != 0 && !slices.Contains(lookup.Values, nil) {
			read.Lookup = lookup
			return
		}
	}
}

// SoughtKey returns one of the relation's unique keys, with the only value that it can have in a row that meets
// the condition, or else no values. They read no column, and may have parameters.
func SoughtKey(read *plan.Read, condition *expr.Expr) (index int, values []*expr.Expr) {
	equals := make([]*expr.Expr, len(read.Relation.Columns))
	for _, part := range condition.Operands(expr.OpAnd) {
		for side := 0; side < 2 && part.IsCall("="); side++ {
			column, value := unwidened(part.Args[side]), part.Args[1-side]
			if at := expr.Position(read.Columns, column.Column); column.Op == expr.OpColumn && at >= 0 && !value.ReadsColumns() {
				equals[read.Indexes[at]] = expr.Cast(value, column.Type)
			}
		}
	}
	for i, key := range read.Relation.UniqueKeys() {
		if values := vector.Gather(equals, key); !slices.Contains(values, nil) {
			return i, values
		}
	}
	return 0, nil
}

// columnBound recognises "column operator constant", in either order, where the column may be widened.
func columnBound(e *expr.Expr) (column expr.Column, operator string, constant *expr.Expr, ok bool) {
	if e.Op != expr.OpCall || plan.Mirror[e.Name] == "" {
		return column, "", nil, false
	}
	value, operator, constant := e.Args[0], e.Name, e.Args[1]
	if value.Op == expr.OpConstant {
		value, operator, constant = constant, plan.Mirror[operator], value
	}
	value = unwidened(value)
	return value.AsColumn(), operator, constant, value.Op == expr.OpColumn && constant.Op == expr.OpConstant && !constant.IsNull()
}

func unwidened(e *expr.Expr) *expr.Expr {
	if e.Op == expr.OpCast && widens(e.Args[0].Type, e.Type) {
		return e.Args[0]
	}
	return e
}

// widens reports whether a cast cannot fail, and keeps the order of values and the difference between them.
func widens(from, to vector.Type) bool {
	switch {
	case from.Kind.IsInteger():
		return to.Kind.IsInteger() && to.Kind >= from.Kind
	case from.Kind == vector.Varchar:
		return to.Kind == vector.Text
	}
	return to.Equal(from.Unconstrained())
}

// exactly returns a constant as a value of another type, or nil if that has none equal to it.
func (env *Env) exactly(constant *expr.Expr, t vector.Type) *vector.Vector {
	converted := env.simplify(expr.Cast(constant, t))
	if converted.Op != expr.OpConstant {
		return nil
	}
	if same, err := expr.Call("=", converted, constant); err != nil || !env.simplify(same).IsBool(true) {
		return nil
	}
	return converted.Value
}
