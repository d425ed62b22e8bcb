package bind

import "github.com/flowsql/flowsql/sql/ast"

// columnName returns the name that PostgreSQL gives to a result without an alias.
func columnName(e ast.Expr) string {
	if name, _ := impliedName(e); name != "" {
		return name
	}
	return "?column?"
}

// impliedName returns a name, and whether it is good enough to survive a cast or CASE around it.
func impliedName(e ast.Expr) (name string, strong bool) {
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
		return impliedName(e.Arg)
	case *ast.Collate:
		return impliedName(e.Arg)
	case *ast.Cast:
		return nameOr(e.Arg, e.Type.Name)
	case *ast.Case:
		return nameOr(e.Else, "case")
	case *ast.Subquery:
		return subqueryName(e), true
	}
	return "", false
}

func nameOr(e ast.Expr, otherwise string) (string, bool) {
	if name, strong := impliedName(e); strong && name != "" {
		return name, true
	}
	return otherwise, false
}

func subqueryName(e *ast.Subquery) string {
	switch e.Kind {
	case ast.ExistsSubquery:
		return "exists"
	case ast.ArraySubquery:
		return "array"
	case ast.ScalarSubquery:
		return firstColumnName(e.Query)
	}
	return ""
}

func firstColumnName(q *ast.Query) string {
	switch body := q.Body.(type) {
	case *ast.SetOp:
		return firstColumnName(body.Left)
	case *ast.Select:
		if len(body.Targets) == 0 {
			return ""
		}
		if alias := body.Targets[0].Alias; alias != "" {
			return alias
		}
		return columnName(body.Targets[0].Expr)
	}
	return "column1"
}
