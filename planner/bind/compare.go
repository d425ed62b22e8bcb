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
	if sub, ok := e.Right.(*ast.Subquery); ok && sub.Kind == ast.ScalarSubquery && len(left) > 1 {
		return b.compare(e.Name, left, b.singleRow(b.subqueryRows(sub, at)), e)
	}
	return b.compare(e.Name, left, b.operand(e.Right, at), e)
}

// operand binds a side of a comparison: the fields of a row, or else one value.
func (b *binder) operand(e ast.Expr, at place) []*expr.Expr {
	if row, ok := e.(*ast.Row); ok {
		return b.row(row, at)
	}
	return []*expr.Expr{b.expr(e, at)}
}

// align gives two operands the same number of values.
func (b *binder) align(left, right []*expr.Expr, at ast.Node) (_, _ []*expr.Expr) {
	pack := func(row []*expr.Expr) []*expr.Expr {
		return []*expr.Expr{recordOf(fieldNames(len(row)), b.settleAll(row))}
	}
	isWhole := func(operand []*expr.Expr) bool {
		return len(operand) == 1 && (operand[0].Type.Kind == vector.Record || operand[0].IsNull())
	}
	switch {
	case len(left) == len(right):
	case isWhole(left):
		right = pack(right)
	case isWhole(right):
		left = pack(left)
	default:
		refusef(at, sqlerr.SyntaxError, "unequal number of entries in row expressions")
	}
	return left, right
}

// compare compares two operands. Rows compare field by field, from the left.
func (b *binder) compare(operator string, left, right []*expr.Expr, at ast.Node) *expr.Expr {
	left, right = b.align(left, right, at)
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

func (b *binder) notDistinct(left, right []*expr.Expr, at ast.Node) *expr.Expr {
	left, right = b.align(left, right, at)
	conditions := make([]*expr.Expr, len(left))
	for i := range left {
		switch pair := []*expr.Expr{left[i], right[i]}; {
		case left[i].IsNull():
			conditions[i] = isNull(b.settle(right[i]))
		case right[i].IsNull():
			conditions[i] = isNull(b.settle(left[i]))
		default:
			conditions[i] = expr.Predicate(expr.OpNotDistinct, b.unify(b.scalar("=", pair, at).Args, "IS DISTINCT FROM", at)...)
		}
	}
	return expr.And(conditions...)
}

func (b *binder) between(e *ast.Between, at place) *expr.Expr {
	value, low, high := b.operand(e.Arg, at), b.operand(e.Low, at), b.operand(e.High, at)
	within := func(low, high []*expr.Expr) *expr.Expr {
		return expr.And(b.compare(">=", value, low, e), b.compare("<=", value, high, e))
	}
	if e.Symmetric {
		return expr.Or(within(low, high), within(high, low))
	}
	return within(low, high)
}

func (b *binder) inList(e *ast.InList, at place) *expr.Expr {
	subject := b.operand(e.Arg, at)
	var constants, alternatives []*expr.Expr
	for _, item := range e.List {
		if operand := b.operand(item, at); len(subject) == 1 && len(operand) == 1 && operand[0].Op == expr.OpConstant {
			constants = append(constants, operand[0])
		} else {
			alternatives = append(alternatives, b.compare("=", subject, operand, e))
		}
	}
	if member := b.membership(subject[:min(len(subject), 1)], constants, e); member != nil {
		return expr.Or(append(alternatives, member)...)
	}
	for _, constant := range constants {
		alternatives = append(alternatives, b.compare("=", subject, []*expr.Expr{constant}, e))
	}
	return expr.Or(alternatives...)
}

// membership returns the lookup of a value among several constants, or nil if they have no type in common.
func (b *binder) membership(subject, constants []*expr.Expr, at ast.Node) *expr.Expr {
	t, found := function.CommonType(expr.TypesOf(slices.Concat(subject, constants)))
	if len(constants) < 2 || !found || !t.IsOrdered() {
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
