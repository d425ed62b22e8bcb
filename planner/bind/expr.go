package bind

import (
	"fmt"
	"math"
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
)

// place is where an expression stands, which decides what it may contain.
type place struct {
	*scope
	clause       string // For messages.
	aggregates   bool
	analytics    bool
	sets         bool // Set-returning functions.
	noSubqueries bool
}

// expr binds an expression. Subqueries, and calls that are not scalar, become columns that their
// block later arranges to compute.
func (b *binder) expr(e ast.Expr, at place) *expr.Expr {
	switch e := e.(type) {
	case *ast.Literal:
		return b.literal(e)
	case *ast.Param:
		return b.param(e)
	case *ast.ColumnRef:
		return b.columnRef(e, at.scope)
	case *ast.Star:
		return recordOf(b.star(e, at.scope))
	case *ast.Operator:
		return b.operator(e, at)
	case *ast.Logic:
		return b.logic(e, at)
	case *ast.Not:
		return expr.Not(b.condition(e.Arg, "NOT", at))
	case *ast.Is:
		return negateIf(e.Not, b.is(e, at))
	case *ast.IsDistinct:
		return negateIf(!e.Not, b.notDistinct(b.operand(e.Left, at), b.operand(e.Right, at), e))
	case *ast.Between:
		return negateIf(e.Not, b.between(e, at))
	case *ast.InList:
		return negateIf(e.Not, b.inList(e, at))
	case *ast.Quantified:
		return b.quantified(e, at)
	case *ast.Subquery:
		return b.subquery(e, at, false)
	case *ast.Case:
		return b.caseExpr(e, at)
	case *ast.Cast:
		return b.cast(e, at)
	case *ast.Call:
		return b.call(e, at)
	case *ast.Array:
		return b.array(e, nil, at)
	case *ast.Row:
		row := b.row(e, at)
		return recordOf(fieldNames(len(row)), b.settleAll(row))
	case *ast.Subscript:
		return b.subscript(e, at)
	case *ast.Field:
		return b.field(e, at)
	case *ast.Collate:
		return b.collate(e, at)
	case *ast.Default:
		refusef(e, sqlerr.SyntaxError, "DEFAULT is not allowed in this context")
	}
	refusef(e, sqlerr.SyntaxError, "a grouping set is not allowed in %s", at.clause)
	return nil
}

func (b *binder) exprs(list []ast.Expr, at place) []*expr.Expr {
	bound := make([]*expr.Expr, len(list))
	for i, e := range list {
		bound[i] = b.expr(e, at)
	}
	return bound
}

func (b *binder) settleAll(values []*expr.Expr) []*expr.Expr {
	settled := make([]*expr.Expr, len(values))
	for i, value := range values {
		settled[i] = b.settle(value)
	}
	return settled
}

func (b *binder) condition(e ast.Expr, clause string, at place) *expr.Expr {
	return b.assign(b.expr(e, at), boolType, clause, e)
}

// filter binds a condition of which only truth matters, so IN need not tell false from NULL.
func (b *binder) filter(e ast.Expr, at place) *expr.Expr {
	switch e := e.(type) {
	case nil:
		return expr.Bool(true)
	case *ast.Subquery:
		return b.assign(b.subquery(e, at, true), boolType, at.clause, e)
	case *ast.Logic:
		conditions := make([]*expr.Expr, len(e.Args))
		for i, arg := range e.Args {
			conditions[i] = b.filter(arg, at)
		}
		return connect(e.Op, conditions)
	}
	return b.condition(e, at.clause, at)
}

func (b *binder) logic(e *ast.Logic, at place) *expr.Expr {
	conditions := make([]*expr.Expr, len(e.Args))
	for i, arg := range e.Args {
		conditions[i] = b.condition(arg, [...]string{ast.And: "AND", ast.Or: "OR"}[e.Op], at)
	}
	return connect(e.Op, conditions)
}

func connect(op ast.LogicOp, conditions []*expr.Expr) *expr.Expr {
	if op == ast.And {
		return expr.And(conditions...)
	}
	return expr.Or(conditions...)
}

func negateIf(negate bool, e *expr.Expr) *expr.Expr {
	if negate {
		return expr.Not(e)
	}
	return e
}

func isNull(e *expr.Expr) *expr.Expr { return expr.Predicate(expr.OpIsNull, e) }

func (b *binder) is(e *ast.Is, at place) *expr.Expr {
	switch e.Test {
	case ast.IsTrue:
		return expr.Predicate(expr.OpNotDistinct, b.condition(e.Arg, "IS TRUE", at), expr.Bool(true))
	case ast.IsFalse:
		return expr.Predicate(expr.OpNotDistinct, b.condition(e.Arg, "IS FALSE", at), expr.Bool(false))
	case ast.IsUnknown:
		return isNull(b.condition(e.Arg, "IS UNKNOWN", at))
	}
	arg := b.settle(b.expr(e.Arg, at))
	if arg.Type.Kind != vector.Record {
		return isNull(arg)
	}
	// A row IS NULL if all its fields are, and IS NOT NULL if none is. The caller negates the latter.
	_, fields := fieldsOf(b.once(arg))
	for i, field := range fields {
		fields[i] = isNull(field)
	}
	if e.Not {
		return expr.Or(fields...)
	}
	return expr.And(fields...)
}

func (b *binder) caseExpr(e *ast.Case, at place) *expr.Expr {
	at.sets, at.clause = false, clauseWithin(at, "CASE")
	var subject *expr.Expr
	if e.Arg != nil {
		subject = b.once(b.settle(b.expr(e.Arg, at)))
	}
	var conditions, results []*expr.Expr
	for _, when := range e.Whens {
		if subject != nil {
			conditions = append(conditions, b.compare("=", single(subject), b.operand(when.Cond, at), when.Cond))
		} else {
			conditions = append(conditions, b.condition(when.Cond, "CASE/WHEN", at))
		}
		results = append(results, b.expr(when.Result, at))
	}
	otherwise := expr.Null(vector.Unknown.Type())
	if e.Else != nil {
		otherwise = b.expr(e.Else, at)
	}
	// PostgreSQL weighs ELSE first.
	results = b.unify(slices.Insert(results, 0, otherwise), "CASE", e)
	choice := &expr.Expr{Op: expr.OpCase, Type: results[0].Type}
	for i, condition := range conditions {
		choice.Args = append(choice.Args, condition, results[i+1])
	}
	choice.Args = append(choice.Args, results[0])
	return choice
}

// clauseWithin names a construct in messages, unless the clause around it already forbids more.
func clauseWithin(at place, construct string) string {
	if at.analytics {
		return construct
	}
	return at.clause
}

// array binds ARRAY[...], with elements of the given type if a cast states one.
func (b *binder) array(e *ast.Array, element *vector.Type, at place) *expr.Expr {
	if len(e.Elements) == 0 {
		if element == nil {
			refuse(e, sqlerr.New(sqlerr.IndeterminateDatatype, "cannot determine type of empty array").
				WithHint("Explicitly cast to the desired type, for example ARRAY[]::integer[]."))
		}
		return emptyArray(*element)
	}
	values := make([]*expr.Expr, len(e.Elements))
	for i, syntax := range e.Elements {
		if inner, ok := syntax.(*ast.Array); ok {
			values[i] = b.array(inner, element, at)
		} else if values[i] = b.expr(syntax, at); element != nil {
			_, dimensions := elementOf(values[i].Type)
			values[i] = b.convert(values[i], withDimensions(*element, dimensions), true, syntax)
		}
	}
	return b.scalar("array_of", b.unify(values, "ARRAY", e), e)
}

func emptyArray(element vector.Type) *expr.Expr {
	return expr.Constant(vector.OfArrays(make([]vector.Span, 1), vector.Nulls(element, 0), nil))
}

func (b *binder) row(e *ast.Row, at place) []*expr.Expr {
	var values []*expr.Expr
	for _, field := range e.Fields {
		_, expanded := b.expand(field, at)
		values = append(values, expanded...)
	}
	return values
}

func fieldNames(n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprint("f", i+1)
	}
	return names
}

// expand binds an item of a list, in which t.* and (x).* stand for several values.
func (b *binder) expand(e ast.Expr, at place) ([]string, []*expr.Expr) {
	switch e := e.(type) {
	case *ast.Star:
		return b.star(e, at.scope)
	case *ast.Field:
		if e.Star {
			return fieldsOf(b.record(e, at))
		}
	}
	value := b.expr(e, at)
	return []string{b.columnName(e)}, []*expr.Expr{value}
}

func (b *binder) record(e *ast.Field, at place) *expr.Expr {
	record := b.expr(e.Arg, at)
	if record.Type.Kind != vector.Record {
		refusef(e, sqlerr.WrongObjectType, "column notation applied to type %s, which is not a composite type", record.Type.Name())
	}
	return record
}

func (b *binder) field(e *ast.Field, at place) *expr.Expr {
	record := b.record(e, at)
	if e.Star {
		return record
	}
	names, values := fieldsOf(record)
	i := slices.Index(names, e.Name)
	if i < 0 {
		refuse(e, sqlerr.New(sqlerr.UndefinedColumn, "could not identify column %q in record data type", e.Name).Suggest(e.Name, names))
	}
	return values[i]
}

const maxSubscripts = 6

func (b *binder) subscript(e *ast.Subscript, at place) *expr.Expr {
	value := b.expr(e.Arg, at)
	isSlice := slices.ContainsFunc(e.Indexes, func(index ast.Index) bool { return index.Slice })
	element, dimensions := elementOf(value.Type)
	switch {
	case value.Type.Kind == vector.JSONB && !isSlice:
		return b.scalar("#>", []*expr.Expr{value, b.jsonPath(e, at)}, e)
	case dimensions == 0:
		refusef(e, sqlerr.DatatypeMismatch, "cannot subscript type %s because it does not support subscripting", value.Type.Name())
	case len(e.Indexes) > maxSubscripts:
		refusef(e, sqlerr.ProgramLimitExceeded, "number of array dimensions (%d) exceeds the maximum allowed (%d)", len(e.Indexes), maxSubscripts)
	case isSlice && value.Type.Alias.CountsFromZero():
		refuse(e, sqlerr.Unsupported("a slice of an %s", value.Type))
	case isSlice:
		args := []*expr.Expr{value}
		for _, index := range e.Indexes {
			args = append(args, b.index(index.Lower, 1, at), b.index(index.Upper, math.MaxInt32, at))
		}
		return b.scalar("array_slice", args, e)
	}
	for i, index := range e.Indexes {
		subscript := b.index(index.Upper, 0, at)
		if value.Type.Alias.CountsFromZero() {
			subscript = b.plus(subscript, 1, e)
		}
		if i < dimensions {
			value = b.scalar("array_element", []*expr.Expr{value, subscript}, e)
		}
	}
	if len(e.Indexes) != dimensions {
		return expr.Null(element)
	}
	return value
}

// jsonPath returns subscripts as text, since each may be a key or a position, whatever its type.
func (b *binder) jsonPath(e *ast.Subscript, at place) *expr.Expr {
	steps := make([]*expr.Expr, len(e.Indexes))
	for i, index := range e.Indexes {
		step := b.settle(b.expr(index.Upper, at))
		if kind := step.Type.Kind; !kind.IsString() && kind != vector.Int2 && kind != vector.Int4 {
			refusef(index.Upper, sqlerr.DatatypeMismatch, "subscript type %s is not supported", step.Type.Name())
		}
		steps[i] = b.convert(step, textType, false, index.Upper)
	}
	return b.scalar("array_of", steps, e)
}

func (b *binder) index(e ast.Expr, otherwise int32, at place) *expr.Expr {
	if e == nil {
		return expr.Scalar(vector.Int4, otherwise)
	}
	return b.assign(b.expr(e, at), vector.Int4.Type(), "an array subscript", e)
}

func (b *binder) collate(e *ast.Collate, at place) *expr.Expr {
	value := b.expr(e.Arg, at)
	if element, _ := elementOf(value.Type); !element.Kind.IsString() && element.Kind != vector.Unknown {
		refusef(e, sqlerr.DatatypeMismatch, "collations are not supported by type %s", value.Type.Name())
	}
	if !slices.Contains([]string{"C", "POSIX", "default", "ucs_basic"}, e.Collation.Name) {
		refuse(e, sqlerr.Unsupported("the collation %q", e.Collation.Name).WithHint(`Text always compares by code point, as with COLLATE "C".`))
	}
	return value
}
