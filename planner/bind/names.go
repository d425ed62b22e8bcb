package bind

import "github.com/flowsql/flowsql/sql/ast"

// columnName returns the name that PostgreSQL gives to a result without an alias, once that is bound.
func (b *binder) columnName(e ast.Expr) string {
	if name, _ := b.impliedName(e); name != "" {
		return name
	}
	return "?column?"
}

// impliedName returns a name, and whether it is good enough to survive a cast or CASE around it.
func (b *binder) impliedName(e ast.Expr) (name string, strong bool) {
	switch e := e.(type) {
	case *ast.ColumnRef:
		return e.Parts[len(e.Parts)-1], true
	case *ast.Field:
		return e.Name, true
	case *ast.Call:
		return e.Name, true
	case *ast.Array:
		return "array", true
	case *ast.Row:
		return "row", true
	case *ast.Subscript:
		return b.impliedName(e.Arg)
	case *ast.Collate:
		return b.impliedName(e.Arg)
	case *ast.Cast:
		return b.nameOr(e.Arg, e.Type.Name)
	case *ast.Case:
		return b.nameOr(e.Else, "case")
	case *ast.Subquery:
		return b.subqueryName(e), true
	}
	return "", false
}

func (b *binder) nameOr(e ast.Expr, otherwise string) (string, bool) {
	if name, strong := b.impliedName(e); strong && name != "" {
		return name, true
	}
	return otherwise, false
}

func (b *binder) subqueryName(e *ast.Subquery) string {
	switch e.Kind {
	case ast.ExistsSubquery:
		return "exists"
	case ast.ArraySubquery:
		return "array"
	case ast.ScalarSubquery:
		return b.subqueryNames[e]
	}
	return ""
}
