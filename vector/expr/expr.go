// Package expr is typed scalar expressions, and their evaluation over batches.
//
// An Expr is plain data and immutable: rewriting makes new nodes. A Program belongs to one goroutine.
package expr

import (
	"slices"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/library"
)

// ColumnID names a column. It is unique within a plan, so moving an expression needs no renumbering.
// Zero is no column.
type ColumnID int32

// Column is a column of a plan.
type Column struct {
	ID   ColumnID
	Name string // For people only.
	Type vector.Type
}

// Op tells the forms of an Expr apart.
type Op uint8

// The forms, with the fields that each uses.
const (
	OpColumn      Op = iota // Column, Name
	OpConstant              // Value
	OpCall                  // Name, Args: a function or operator whose arguments have just the types it wants
	OpCast                  // Args[0], Explicit
	OpAnd                   // Args
	OpOr                    // Args
	OpCase                  // Args: condition, result, ..., and last the result if none holds
	OpCoalesce              // Args
	OpIsNull                // Args[0]
	OpNotDistinct           // Args[0], Args[1], of one type
	OpIn                    // Args[0] is among the rows of Value, which has its type
	OpAny                   // Args[0] Name ANY (Args[1])
	OpAll                   // Args[0] Name ALL (Args[1])
	OpRecord                // Args
	OpField                 // Field number Index of Args[0]
	OpTooManyRows           // Fails: a scalar subquery had more than one row
	OpParameter             // Parameter number Index, in a statement that is described but not run
)

// Expr is an expression with its type.
type Expr struct {
	Op       Op
	Explicit bool
	Column   ColumnID
	Index    int
	Type     vector.Type
	Name     string
	Value    *vector.Vector
	Args     []*Expr
	// Occurrence, if not zero, is shared by the copies of a volatile call that was written once. Equal ignores it.
	Occurrence int
}

// Assignment gives a column its value.
type Assignment struct {
	Column Column
	Expr   *Expr
}

// Ref returns the expression that reads the column.
func (c Column) Ref() *Expr { return &Expr{Op: OpColumn, Column: c.ID, Name: c.Name, Type: c.Type} }

// Keep returns the assignment that passes the column on.
func (c Column) Keep() Assignment { return Assignment{Column: c, Expr: c.Ref()} }

// AsColumn returns the column that an OpColumn reads.
func (e *Expr) AsColumn() Column { return Column{ID: e.Column, Name: e.Name, Type: e.Type} }

// Constant returns the first row of value as an expression.
func Constant(value *vector.Vector) *Expr {
	return &Expr{Op: OpConstant, Type: value.Type(), Value: value.AsConstant()}
}

// Scalar returns a constant of a fixed-width kind.
func Scalar[T vector.Value](kind vector.Kind, value T) *Expr {
	return Constant(vector.Scalar(kind.Type(), value))
}

// Bool returns TRUE or FALSE.
func Bool(value bool) *Expr { return Scalar(vector.Bool, value) }

// String returns a constant of a kind that is held as a string.
func String(kind vector.Kind, value string) *Expr {
	return Constant(vector.OfStrings(kind.Type(), value))
}

// Null returns the NULL of a type.
func Null(t vector.Type) *Expr { return Constant(vector.Nulls(t, 1)) }

// Predicate returns an expression of type boolean.
func Predicate(op Op, args ...*Expr) *Expr {
	return &Expr{Op: op, Type: vector.Bool.Type(), Args: args}
}

// Not negates a condition.
func Not(e *Expr) *Expr {
	return &Expr{Op: OpCall, Name: "not", Type: vector.Bool.Type(), Args: []*Expr{e}}
}

// And joins conditions. Of none it makes TRUE.
func And(conditions ...*Expr) *Expr { return connect(OpAnd, conditions) }

// Or joins conditions. Of none it makes FALSE.
func Or(conditions ...*Expr) *Expr { return connect(OpOr, conditions) }

func connect(op Op, conditions []*Expr) *Expr {
	var flat []*Expr
	for _, condition := range conditions {
		flat = append(flat, condition.Operands(op)...)
	}
	switch len(flat) {
	case 0:
		return Bool(op == OpAnd)
	case 1:
		return flat[0]
	}
	return Predicate(op, flat...)
}

// If returns CASE WHEN condition THEN then ELSE otherwise END, given results of one type.
func If(condition, then, otherwise *Expr) *Expr {
	return &Expr{Op: OpCase, Type: then.Type, Args: []*Expr{condition, then, otherwise}}
}

// Cast converts e as an assignment would, unless it has the type already.
func Cast(e *Expr, to vector.Type) *Expr {
	if e.Type.Equal(to) {
		return e
	}
	return &Expr{Op: OpCast, Type: to, Args: []*Expr{e}}
}

// Call resolves a scalar function or an operator, and casts the arguments to suit it.
func Call(name string, args ...*Expr) (*Expr, error) {
	call, err := library.Registry().Resolve(name, TypesOf(args))
	if err != nil {
		return nil, err
	}
	e := &Expr{Op: OpCall, Name: call.Function.Name, Type: call.Result}
	for i, arg := range args {
		e.Args = append(e.Args, Cast(arg, call.Args[i]))
	}
	return e, nil
}

// MustCall is Call for a signature that is known to exist.
func MustCall(name string, args ...*Expr) *Expr {
	e, err := Call(name, args...)
	if err != nil {
		panic(err)
	}
	return e
}

// TypesOf returns the expressions' types.
func TypesOf(exprs []*Expr) []vector.Type {
	types := make([]vector.Type, len(exprs))
	for i, e := range exprs {
		types[i] = e.Type
	}
	return types
}

// Operands returns the operands of an AND or OR, or else the condition itself. Nil has none.
func (e *Expr) Operands(op Op) []*Expr {
	switch {
	case e == nil, e.IsBool(op == OpAnd):
		return nil
	case e.Op == op:
		return slices.Clip(e.Args)
	}
	return []*Expr{e}
}

// IsNull reports whether e is the constant NULL.
func (e *Expr) IsNull() bool { return e.Op == OpConstant && e.Value.IsNull(0) }

// IsBool reports whether e is that boolean constant.
func (e *Expr) IsBool(value bool) bool {
	return e.Op == OpConstant && e.Type.Kind == vector.Bool && !e.IsNull() && vector.At[bool](e.Value, 0) == value
}

// IsCall reports whether e calls one of the named functions or operators.
func (e *Expr) IsCall(names ...string) bool { return e.Op == OpCall && slices.Contains(names, e.Name) }

// Equal reports whether two expressions are written alike. Either may be nil.
func (e *Expr) Equal(other *Expr) bool {
	if e == other || e == nil || other == nil {
		return e == other
	}
	if e.Op != other.Op || e.Column != other.Column || e.Index != other.Index || e.Explicit != other.Explicit ||
		!e.Type.Equal(other.Type) {
		return false
	}
	if e.Op != OpColumn && (e.Name != other.Name || !sameFieldNames(e.Type, other.Type)) {
		return false
	}
	if e.Value != nil && !sameValues(e.Value, other.Value) {
		return false
	}
	return slices.EqualFunc(e.Args, other.Args, (*Expr).Equal)
}

// sameFieldNames matters because functions such as to_json show a record's names.
func sameFieldNames(a, b vector.Type) bool {
	return slices.EqualFunc(a.Fields, b.Fields, func(x, y vector.Field) bool {
		return x.Name == y.Name && sameFieldNames(x.Type, y.Type)
	})
}

func sameValues(a, b *vector.Vector) bool {
	return a.Len() == b.Len() && a.Type().Equal(b.Type()) &&
		len(vector.Differences([]*vector.Vector{a}, []*vector.Vector{b}, a.Len())) == 0
}

// Contains reports whether match holds of e or of anything within it. Nil contains nothing.
func (e *Expr) Contains(match func(*Expr) bool) bool {
	return e != nil && (match(e) || slices.ContainsFunc(e.Args, func(arg *Expr) bool { return arg.Contains(match) }))
}

// Volatility returns the greatest volatility of the functions that e calls.
func (e *Expr) Volatility() function.Volatility {
	most := function.Immutable
	e.Contains(func(part *Expr) bool {
		if part.Op != OpCall {
			return false
		}
		f := library.Registry().Lookup(part.Name)
		if f.Volatility == function.ReadsClock {
			// Only one of the functions that share a name may read it, as with age.
			if call, err := library.Registry().Resolve(part.Name, TypesOf(part.Args)); err == nil {
				f = call.Function
			}
		}
		most = max(most, f.Volatility)
		return false
	})
	return most
}

// Rewrite returns e with each part, innermost first, replaced by what change makes of it.
func (e *Expr) Rewrite(change func(*Expr) *Expr) *Expr {
	if e == nil {
		return nil
	}
	result := e
	for i, arg := range e.Args {
		if changed := arg.Rewrite(change); changed != arg {
			if result == e {
				result = e.WithArgs(slices.Clone(e.Args))
			}
			result.Args[i] = changed
		}
	}
	return change(result)
}

// WithArgs returns a copy of e with other arguments.
func (e *Expr) WithArgs(args []*Expr) *Expr {
	c := *e
	c.Args = args
	return &c
}

// Substitute returns e with columns replaced by expressions.
func (e *Expr) Substitute(values map[ColumnID]*Expr) *Expr {
	return e.Rewrite(func(part *Expr) *Expr {
		if value, found := values[part.Column]; found {
			return value
		}
		return part
	})
}

// Definitions indexes assignments for Substitute.
func Definitions(assignments []Assignment) map[ColumnID]*Expr {
	values := make(map[ColumnID]*Expr, len(assignments))
	for _, a := range assignments {
		values[a.Column.ID] = a.Expr
	}
	return values
}
