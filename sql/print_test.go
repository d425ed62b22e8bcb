package sql_test

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/flowsql/flowsql/sql"
	"github.com/flowsql/flowsql/sql/ast"
)

// show prints a tree on one line. Common expressions come out as SQL with every
// parenthesis in place; any other node lists its fields that are set.
func show(node any) string {
	if e, ok := node.(ast.Expr); ok {
		if text := showExpr(e); text != "" {
			return text
		}
	}
	switch n := node.(type) {
	case ast.Name:
		return n.String()
	case ast.Ident:
		return n.Name
	case *ast.TypeName:
		return showType(n)
	case *ast.Query:
		if bare := (ast.Query{Source: n.Source, Body: n.Body}); reflect.DeepEqual(*n, bare) {
			return show(n.Body)
		}
	}
	return showValue(reflect.Indirect(reflect.ValueOf(node)))
}

func showValue(v reflect.Value) string {
	var parts []string
	switch v.Kind() {
	case reflect.Slice:
		for i := range v.Len() {
			parts = append(parts, show(v.Index(i).Interface()))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case reflect.Struct:
		for field, value := range v.Fields() {
			switch {
			case value.IsZero(), field.Name == "Pos", field.Name == "Source":
			case value.Kind() == reflect.Bool:
				parts = append(parts, field.Name)
			default:
				parts = append(parts, field.Name+":"+show(value.Interface()))
			}
		}
		return v.Type().Name() + "{" + strings.Join(parts, " ") + "}"
	}
	return fmt.Sprint(v.Interface())
}

func showAll(list []ast.Expr, separator string) string {
	parts := make([]string, len(list))
	for i, e := range list {
		parts[i] = show(e)
	}
	return strings.Join(parts, separator)
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func showType(t *ast.TypeName) string {
	modifiers := strings.NewReplacer("[", "(", "]", ")", " ", ",").Replace(fmt.Sprint(t.Modifiers))
	return when(t.Schema != "", t.Schema+".") + t.Name + when(t.Fields != "", " "+t.Fields) +
		when(t.Modifiers != nil, modifiers) + strings.Repeat("[]", t.ArrayDims)
}

func showExpr(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Literal:
		if e.Kind == ast.String {
			return "'" + e.Text + "'"
		}
		return when(e.Kind == ast.Null, "NULL") + e.Text
	case *ast.Param:
		return fmt.Sprintf("$%d", e.Number)
	case *ast.ColumnRef:
		parts := make([]string, len(e.Parts))
		for i, part := range e.Parts {
			parts[i] = sql.QuoteName(part)
		}
		return strings.Join(parts, ".")
	case *ast.Star:
		return strings.Join(e.Qualifier, ".") + when(e.Qualifier != nil, ".") + "*"
	case *ast.Cast:
		return fmt.Sprintf("(%s::%s)", show(e.Arg), show(e.Type))
	case *ast.Call:
		if reflect.DeepEqual(*e, ast.Call{Pos: e.Pos, Name: e.Name, Args: e.Args}) {
			return e.Name + "(" + showAll(e.Args, ", ") + ")"
		}
	}
	return showOperator(e)
}

func showOperator(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Operator:
		name := when(e.Schema != "", e.Schema+".") + e.Name
		if e.Left == nil {
			return fmt.Sprintf("(%s %s)", name, show(e.Right))
		}
		return fmt.Sprintf("(%s %s %s)", show(e.Left), name, show(e.Right))
	case *ast.Logic:
		return "(" + showAll(e.Args, []string{" AND ", " OR "}[e.Op]) + ")"
	case *ast.Not:
		return "(NOT " + show(e.Arg) + ")"
	case *ast.Is:
		return fmt.Sprintf("(%s IS %s%s)", show(e.Arg), when(e.Not, "NOT "), []string{"NULL", "TRUE", "FALSE", "UNKNOWN"}[e.Test])
	case *ast.IsDistinct:
		return fmt.Sprintf("(%s IS %sDISTINCT FROM %s)", show(e.Left), when(e.Not, "NOT "), show(e.Right))
	case *ast.Between:
		return fmt.Sprintf("(%s %sBETWEEN %s%s AND %s)",
			show(e.Arg), when(e.Not, "NOT "), when(e.Symmetric, "SYMMETRIC "), show(e.Low), show(e.High))
	case *ast.InList:
		return fmt.Sprintf("(%s %sIN (%s))", show(e.Arg), when(e.Not, "NOT "), showAll(e.List, ", "))
	case *ast.Quantified:
		return fmt.Sprintf("(%s %s %s%s (%s))", show(e.Left), e.Op, when(e.All, "ALL"), when(!e.All, "ANY"), show(e.Array))
	case *ast.Collate:
		return fmt.Sprintf("(%s COLLATE %s)", show(e.Arg), e.Collation)
	}
	return ""
}
