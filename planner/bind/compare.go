package bind

import (
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/function"
)

var comparisons = []string{"=", "<>", "<", "<=", ">", ">="}

func (b *binder) operator(e *ast.Operator, at place) *expr.Expr {
	if e.Schema != "" && e.Schema != "pg_catalog" {
		refusef(e, sqlerr.UndefinedFunction, "operator does not exist: %s.%s", e.Schema, e.Name)
	}
	if e.Left == nil {
		return b.scalar(e.Name, b.exprs([]ast.Expr{e.Right}, at), e)
	}
	if !slices.Contains(comparisons, e.Name) {
		return b.scalar(e.Name, b.exprs([]ast.Expr{e.Left, e.Right}, at), e)
	}
	left := b.operand(e.Left, at)
	if sub, ok := e.Right.(*ast.Subquery); ok && sub.Kind == ast.ScalarSubquery && left.isRow {
		return b.compare(e.Name, left, rowOf(b.singleRow(b.subqueryRows(sub, at))), e)
	}
	return b.compare(e.Name, left, b.operand(e.Right, at), e)
}

// operand is a side of a comparison: the fields of a row that is written out, or else one value.
type operand struct {
	values []*expr.Expr
	isRow  bool
}

func rowOf(values []*expr.Expr) operand { return operand{values: values, isRow: true} }

func single(value *expr.Expr) operand { return operand{values: []*expr.Expr{value}} }

func (b *binder) operand(e ast.Expr, at place) operand {
	if row, ok := e.(*ast.Row); ok {
		return rowOf(b.row(row, at))
	}
	return single(b.expr(e, at))
}

// align gives two operands the same number of values. Only two rows that are written out compare by fields.
func (b *binder) align(left, right operand, at ast.Node) (_, _ []*expr.Expr) {
	whole := func(o operand) []*expr.Expr {
		if o.isRow {
			return []*expr.Expr{recordOf(fieldNames(len(o.values)), b.settleAll(o.values))}
		}
		return o.values
	}
	switch {
	case left.isRow != right.isRow:
		return whole(left), whole(right)
	case len(left.values) != len(right.values):
		refusef(at, sqlerr.SyntaxError, "unequal number of entries in row expressions")
	}
	return left.values, right.values
}

// once marks the volatile calls in a value that an expression repeats, so that all its copies agree.
func (b *binder) once(value *expr.Expr) *expr.Expr {
	return value.Rewrite(func(e *expr.Expr) *expr.Expr {
		if e.Op != expr.OpCall || e.Occurrence != 0 || e.WithArgs(nil).Volatility() != function.Volatile {
			return e
		}
		b.repeated++
		marked := e.WithArgs(e.Args)
		marked.Occurrence = b.repeated
		return marked
	})
}

// compare compares two operands. Rows compare field by field, from the left.
func (b *binder) compare(operator string, x, y operand, at ast.Node) *expr.Expr {
	left, right := b.align(x, y, at)
	if len(left) == 0 {
		refuse(at, sqlerr.Unsupported("comparing rows of zero length"))
	}
	pair := func(operator string, i int) *expr.Expr {
		return b.scalar(operator, []*expr.Expr{left[i], right[i]}, at)
	}
	result := pair(operator, len(left)-1)
	if result.Type.Kind != vector.Bool {
		refusef(at, sqlerr.DatatypeMismatch, "operator %s must yield type boolean, not type %s", operator, result.Type.Name())
	}
	for i := len(left) - 2; i >= 0; i-- {
		switch operator {
		case "=":
			result = expr.And(pair("=", i), result)
		case "<>":
			result = expr.Or(pair("<>", i), result)
		case "<", "<=", ">", ">=":
			result = expr.Or(pair(operator[:1], i), expr.And(pair("=", i), result))
		default:
			refuse(at, sqlerr.Unsupported("the operator %s between rows", operator))
		}
	}
	return result
}

func (b *binder) notDistinct(x, y operand, at ast.Node) *expr.Expr {
	left, right := b.align(x, y, at)
	conditions := make([]*expr.Expr, len(left))
	for i := range left {
		switch pair := []*expr.Expr{left[i], right[i]}; {
		case isBareNull(left[i]):
			conditions[i] = isNull(b.settle(right[i]))
		case isBareNull(right[i]):
			conditions[i] = isNull(b.settle(left[i]))
		default:
			conditions[i] = expr.Predicate(expr.OpNotDistinct, b.unify(b.scalar("=", pair, at).Args, "IS DISTINCT FROM", at)...)
		}
	}
	return expr.And(conditions...)
}

func (b *binder) between(e *ast.Between, at place) *expr.Expr {
	value, low, high := b.operand(e.Arg, at), b.operand(e.Low, at), b.operand(e.High, at)
	within := func(low, high operand) *expr.Expr {
		return expr.And(b.compare(">=", value, low, e), b.compare("<=", value, high, e))
	}
	if e.Symmetric {
		return expr.Or(within(low, high), within(high, low))
	}
	return within(low, high)
}

func (b *binder) inList(e *ast.InList, at place) *expr.Expr {
	subject := b.operand(e.Arg, at)
	for i, value := range subject.values {
		subject.values[i] = b.once(value)
	}
	var constants, alternatives []*expr.Expr
	for _, item := range e.List {
		if other := b.operand(item, at); !subject.isRow && !other.isRow && other.values[0].Op == expr.OpConstant {
			constants = append(constants, other.values[0])
		} else {
			alternatives = append(alternatives, b.compare("=", subject, other, e))
		}
	}
	if member := b.membership(subject.values[:min(len(subject.values), 1)], constants, e); member != nil {
		return expr.Or(append(alternatives, member)...)
	}
	for _, constant := range constants {
		alternatives = append(alternatives, b.compare("=", subject, single(constant), e))
	}
	return expr.Or(alternatives...)
}

// membership returns the lookup of a value among several constants, or nil if they have no type in common.
func (b *binder) membership(subject, constants []*expr.Expr, at ast.Node) *expr.Expr {
	t, found := function.CommonType(expr.TypesOf(slices.Concat(subject, constants)))
	if len(constants) < 2 || !found || !t.IsOrdered() || t.Kind == vector.Array {
		return nil
	}
	list := vector.NewBuilder(t)
	for _, constant := range constants {
		list.AppendRow(b.evaluate(b.convert(constant, t, false, at), at), 0)
	}
	in := expr.Predicate(expr.OpIn, b.convert(subject[0], t, false, at))
	in.Value = list.Vector()
	return in
}

func (b *binder) quantified(e *ast.Quantified, at place) *expr.Expr {
	left, array := b.expr(e.Left, at), b.expr(e.Array, at)
	element, dimensions := elementOf(array.Type)
	if dimensions == 0 && element.Kind != vector.Unknown {
		refusef(e, sqlerr.WrongObjectType, "op ANY/ALL (array) requires array on right side")
	}
	// An array holds its elements unconstrained, so the operator must be chosen for those.
	call := resolve(e.Op, []vector.Type{left.Type.Unconstrained(), element.Unconstrained()}, e)
	if call.Result.Kind != vector.Bool {
		refusef(e, sqlerr.WrongObjectType, "op ANY/ALL (array) requires operator to yield boolean")
	}
	op := expr.OpAny
	if e.All {
		op = expr.OpAll
	}
	result := expr.Predicate(op, b.convert(left, call.Args[0], false, e.Left),
		b.convert(array, withDimensions(call.Args[1], max(dimensions, 1)), false, e.Array))
	result.Name = call.Function.Name
	return result
}
