package bind

import (
	"slices"
	"strconv"
	"strings"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/decimal"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/cast"
	"github.com/flowsql/flowsql/vector/pgtext"
)

var (
	boolType     = vector.Bool.Type()
	textType     = vector.Text.Type()
	bigintType   = vector.Int8.Type()
	intervalType = vector.Interval.Type()
)

const maxParams = 65535

func (b *binder) literal(l *ast.Literal) *expr.Expr {
	switch l.Kind {
	case ast.Null:
		return expr.Null(vector.Unknown.Type())
	case ast.Bool:
		return expr.Bool(l.Text == "true")
	case ast.String:
		return expr.String(vector.Unknown, l.Text)
	}
	if n, err := strconv.ParseInt(l.Text, 10, 64); err == nil && n == int64(int32(n)) {
		return expr.Scalar(vector.Int4, int32(n))
	} else if err == nil {
		return expr.Scalar(vector.Int8, n)
	}
	if strings.ContainsAny(l.Text, "eE") || len(l.Text) > decimal.MaxDigits {
		// A numeric may not hold it, so it stays text until it is known whether a float is wanted.
		return expr.Cast(expr.String(vector.Unknown, l.Text), vector.Numeric.Type())
	}
	// The smallest type that holds the number lets arithmetic on it stay in 64 bits.
	t := vector.Numeric.Type()
	whole, fraction, _ := strings.Cut(strings.TrimLeft(l.Text, "-0"), ".")
	if digits := len(whole) + len(fraction); digits <= vector.MaxNarrowDigits {
		t = vector.NumericOf(max(digits, 1), len(fraction))
	}
	return b.convert(expr.String(vector.Unknown, l.Text), t, false, l)
}

func (b *binder) param(p *ast.Param) *expr.Expr {
	if b.body != nil {
		return b.body.numbered(p)
	}
	params := b.Params
	if params == nil || p.Number < 1 || p.Number > maxParams || params.Values != nil && p.Number > len(params.Values) {
		refusef(p, sqlerr.UndefinedParameter, "there is no parameter $%d", p.Number)
	}
	if params.Values != nil {
		return expr.Constant(params.Values[p.Number-1])
	}
	for len(params.Types) < p.Number {
		params.Types = append(params.Types, vector.Unknown.Type())
	}
	return &expr.Expr{Op: expr.OpParameter, Index: p.Number, Type: params.Types[p.Number-1]}
}

// convert casts e, where the caller has checked that it may. A literal is converted at once.
func (b *binder) convert(e *expr.Expr, to vector.Type, explicit bool, at ast.Node) *expr.Expr {
	switch {
	case e.Type.Equal(to):
		return e
	case e.IsNull():
		return expr.Null(to)
	}
	if converted := b.convertReference(e, to, at); converted != nil {
		return converted
	}
	switch {
	case e.Op == expr.OpParameter && e.Type.Kind == vector.Unknown:
		b.Params.Types[e.Index-1] = to.Unconstrained()
		return &expr.Expr{Op: expr.OpParameter, Index: e.Index, Type: to}
	case e.Op == expr.OpCast && e.Args[0].Type.Kind == vector.Unknown && e.Type.Kind == vector.Numeric && (to.Kind == vector.Float4 || to.Kind == vector.Float8):
		return b.convert(e.Args[0], to, explicit, at)
	case e.Op == expr.OpRecord && to.Kind == vector.Record:
		args := make([]*expr.Expr, len(e.Args))
		for i, arg := range e.Args {
			args[i] = b.convert(arg, to.Fields[i].Type, explicit, at)
		}
		return &expr.Expr{Op: expr.OpRecord, Type: to, Args: args}
	}
	converted := &expr.Expr{Op: expr.OpCast, Type: to, Explicit: explicit && cutsStrings(to), Args: []*expr.Expr{e}}
	if e.Op != expr.OpConstant || e.Type.Kind != vector.Unknown {
		return converted
	}
	if to.Kind.IsTimestamp() || to.Kind == vector.Date || to.Kind == vector.Time {
		if text, ok := datetime.ResolveRelative(string(e.Value.Bytes(0)), b.Context.Now, b.Context.Zone); ok {
			converted.Args[0], b.holdsOnce = expr.String(vector.Unknown, text), true
		}
	}
	value, err := expr.Evaluate(b.Context, converted)
	check(at, err)
	return expr.Constant(value)
}

// cutsStrings reports whether an explicit cast to t differs from an assignment.
func cutsStrings(t vector.Type) bool {
	element, _ := elementOf(t)
	return element.Kind.IsString() && element.Size > 0
}

func (b *binder) cast(c *ast.Cast, at place) *expr.Expr {
	to := typeNamed(c.Type)
	if array, ok := c.Arg.(*ast.Array); ok && to.Kind == vector.Array {
		element, _ := elementOf(to)
		return b.array(array, &element, at)
	}
	e := b.expr(c.Arg, at)
	isLiteral := e.Op == expr.OpConstant && e.Type.Kind == vector.Unknown && !e.IsNull()
	switch _, dimensions := elementOf(e.Type); {
	case c.Type.Fields != "" && !isLiteral:
		refuse(c, sqlerr.Unsupported("a cast of anything but a literal to an interval with fields"))
	case c.Type.Fields != "":
		from, last, isRange := strings.Cut(c.Type.Fields, " to ")
		if !isRange {
			last = from
		}
		value, err := datetime.ParseIntervalFields(e.Value.Bytes(0), from, last)
		check(c.Arg, err)
		e = expr.Scalar(vector.Interval, value)
	case to.Alias != vector.NoAlias:
	case to.Kind == vector.Array && isLiteral:
		to = withDimensions(to, pgtext.Dimensions(e.Value.Bytes(0)))
	case to.Kind == vector.Array && dimensions > 0:
		to = withDimensions(to, dimensions)
	}
	if function.Coercion(e.Type, to) == function.Never {
		refuse(c, cast.Impossible(e.Type, to))
	}
	return b.convert(e, to, true, c.Arg)
}

// assign converts e as storing it would.
func (b *binder) assign(e *expr.Expr, to vector.Type, clause string, at ast.Node) *expr.Expr {
	if to.Kind == vector.Unknown {
		return e
	}
	if function.Coercion(e.Type, to) < function.Assignment {
		refusef(at, sqlerr.DatatypeMismatch, "argument of %s must be type %s, not type %s", clause, to.Name(), e.Type.Name())
	}
	return b.convert(e, to, false, at)
}

// settle makes text of what still has no type.
func (b *binder) settle(e *expr.Expr) *expr.Expr {
	if e.Type.Kind == vector.Unknown {
		return b.convert(e, textType, false, nil)
	}
	return e
}

func isBareNull(e *expr.Expr) bool { return e.IsNull() && e.Type.Kind == vector.Unknown }

// commonType returns the type that values must share in the named construct.
func commonType(values []*expr.Expr, construct string, at ast.Node) vector.Type {
	var types []vector.Type
	for _, value := range values {
		if !isBareNull(value) && !slices.ContainsFunc(types, value.Type.Equal) {
			types = append(types, value.Type)
		}
	}
	if len(types) == 0 {
		return textType
	}
	t, found := function.CommonType(types)
	if !found {
		refuse(at, function.Unmatched(construct, types))
	}
	return t
}

// unify converts values to their common type.
func (b *binder) unify(values []*expr.Expr, construct string, at ast.Node) []*expr.Expr {
	t := commonType(values, construct, at)
	unified := make([]*expr.Expr, len(values))
	for i, value := range values {
		unified[i] = b.convert(value, t, false, at)
	}
	return unified
}

// constant computes an expression that may read no column.
func (b *binder) constant(e ast.Expr, to vector.Type, clause string) *vector.Vector {
	bound := b.assign(b.expr(e, place{scope: newScope(nil), clause: clause, noSubqueries: true}), to, clause, e)
	return b.evaluate(bound, e)
}

func (b *binder) evaluate(e *expr.Expr, at ast.Node) *vector.Vector {
	b.holdsOnce = true
	if e.Contains(func(part *expr.Expr) bool { return part.Op == expr.OpParameter }) {
		return placeholder(e.Type)
	}
	value, err := expr.Evaluate(b.Context, e)
	check(at, err)
	return value
}

// placeholder stands for a parameter's value while a statement is only described.
func placeholder(t vector.Type) *vector.Vector {
	switch t.Kind {
	case vector.Interval:
		return vector.Scalar(t, datetime.Interval{Micros: 1})
	case vector.Int8:
		return vector.Scalar(t, int64(1))
	case vector.Float8:
		return vector.Scalar(t, 1.0)
	}
	return vector.Nulls(t, 1)
}

func requireOrdered(e *expr.Expr, operator string, at ast.Node) {
	if !e.Type.IsOrdered() {
		refusef(at, sqlerr.UndefinedFunction, "could not identify an %s operator for type %s", operator, e.Type.Name())
	}
}
