package shell

import (
	"reflect"
	"slices"
	"strconv"

	"github.com/flowsql/flowsql/internal/output"
	"github.com/flowsql/flowsql/sql"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
)

// hintsFor says how the result of a statement is best shown.
func hintsFor(text string) output.Hints {
	const enoughBytes = len("show create ")
	start := sql.Tokens(text[:min(len(text), enoughBytes)])
	return output.Hints{
		IsWhole: len(start) > 0 && start[0].Is("explain") || len(start) > 1 && start[0].Is("show") && start[1].Is("create"),
		Order:   func(columns []vector.Field) []output.SortKey { return orderOf(text, columns) },
	}
}

// orderOf returns the keys of a query's ORDER BY, up to the first that is not among its columns.
func orderOf(text string, columns []vector.Field) (keys []output.SortKey) {
	statements, err := sql.Parse(text)
	if err != nil || len(statements) != 1 {
		return nil
	}
	query, ok := statements[0].(*ast.Query)
	if !ok {
		return nil
	}
	for _, key := range query.OrderBy {
		column := columnOf(key.Expr, query, columns)
		if column < 0 || column >= len(columns) {
			break
		}
		keys = append(keys, output.SortKey{Column: column, Desc: key.Desc, NullsFirst: key.NullsFirst})
	}
	return keys
}

func columnOf(key ast.Expr, query *ast.Query, columns []vector.Field) int {
	switch key := key.(type) {
	case *ast.Literal:
		number, _ := strconv.Atoi(key.Text) // Any other constant gives no column.
		return number - 1
	case *ast.ColumnRef:
		if at := slices.IndexFunc(columns, func(c vector.Field) bool { return slices.Equal(key.Parts, []string{c.Name}) }); at >= 0 {
			return at
		}
	}
	if body, ok := query.Body.(*ast.Select); ok && len(body.Targets) == len(columns) {
		return slices.IndexFunc(body.Targets, func(t ast.Target) bool { return isAlike(reflect.ValueOf(t.Expr), reflect.ValueOf(key)) })
	}
	return -1
}

// isAlike compares two trees but for their positions.
func isAlike(a, b reflect.Value) bool {
	if !a.IsValid() || !b.IsValid() || a.Type() != b.Type() {
		return !a.IsValid() && !b.IsValid()
	}
	count, part := 0, reflect.Value.Index
	switch a.Kind() {
	case reflect.Pointer, reflect.Interface:
		return isAlike(a.Elem(), b.Elem())
	case reflect.Struct:
		count, part = a.NumField(), reflect.Value.Field
	case reflect.Slice:
		if count = a.Len(); count != b.Len() {
			return false
		}
	default:
		return a.Type() == reflect.TypeFor[ast.Pos]() || a.Comparable() && a.Equal(b)
	}
	for i := range count {
		if !isAlike(part(a, i), part(b, i)) {
			return false
		}
	}
	return true
}
