package bind

import (
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/function"
)

// A reference, such as a regclass, is an OID whose text is its object's name. Only the catalog knows that,
// so wherever one is read from text or may be printed, the binder calls the catalog's function.

// convertReference is convert between a reference and text. It returns nil for other types.
func (b *binder) convertReference(e *expr.Expr, to vector.Type, at ast.Node) *expr.Expr {
	from := e.Type
	isText := func(t vector.Type) bool { return t.Kind.IsString() || t.Kind == vector.Unknown }
	switch {
	case to.Alias.IsReference() && isText(from):
		found := b.scalar(to.InternalName()+"in", []*expr.Expr{b.convert(e, textType, false, at)}, at)
		if found.Args[0].Op != expr.OpConstant {
			return found
		}
		return expr.Constant(b.evaluate(found, at))
	case from.Alias.IsReference() && isText(to):
		return b.convert(b.scalar(from.InternalName()+"out", []*expr.Expr{e}, at), to, true, at)
	case holdsReference(from) && isText(to), holdsReference(to) && isText(from):
		refuse(at, sqlerr.Unsupported("the text of an array or a record that holds a regclass or the like").WithHint("Cast each to text or oid."))
	}
	return nil
}

func holdsReference(t vector.Type) bool {
	return t.Alias.IsReference() || slices.ContainsFunc(t.Fields, func(f vector.Field) bool { return holdsReference(f.Type) })
}

// named returns the values with their references as text.
func (b *binder) named(values []*expr.Expr, at ast.Node) []*expr.Expr {
	values = slices.Clone(values)
	for i, value := range values {
		if holdsReference(value.Type) {
			values[i] = b.convert(value, textType, true, at)
		}
	}
	return values
}

// mayPrint reports whether a call takes a reference as a value of any type, which it might turn into text.
func mayPrint(call *function.Call) bool {
	switch name := call.Function.Name; {
	case name == "pg_typeof", name == "array_of", name == "unnest", function.IsOperator(name) && name != "||":
		return false
	}
	return slices.ContainsFunc(call.Args, holdsReference)
}

// fromZero adapts a call on an int2vector or an oidvector, whose subscripts start at 0. It returns nil for other calls.
func (b *binder) fromZero(e *ast.Call, args []*expr.Expr) *expr.Expr {
	if len(args) == 0 || !args[0].Type.Alias.CountsFromZero() {
		return nil
	}
	switch e.Name {
	case "array_lower", "array_upper", "array_position":
		return b.plus(b.scalar(e.Name, args, e), -1, e)
	case "array_dims", "array_positions":
		refuse(e, sqlerr.Unsupported("%s of an %s", e.Name, args[0].Type))
	}
	return nil
}

func (b *binder) plus(e *expr.Expr, n int32, at ast.Node) *expr.Expr {
	return b.scalar("+", []*expr.Expr{e, expr.Scalar(vector.Int4, n)}, at)
}
