package bind

import (
	"maps"
	"slices"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/sql"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/window"
)

// Default binds the value of a column that a row does not give.
func Default(env *Env, column *catalog.Column) (value *expr.Expr, err error) {
	defer catch(&err)
	return newBinder(env).defaultOf(column), nil
}

func (b *binder) defaultOf(column *catalog.Column) *expr.Expr {
	if column.Sequence != 0 {
		if sequence := b.Catalog.ByOID(column.Sequence); sequence != nil {
			name := expr.String(vector.Text, sql.QuoteName(sequence.Schema)+"."+sql.QuoteName(sequence.Name))
			return b.store(expr.MustCall("nextval", name), column, "default expression", nil)
		}
	}
	if column.Default == nil {
		return expr.Null(column.Type)
	}
	value := b.expr(column.Default.Expr, place{scope: newScope(nil), clause: "DEFAULT expressions", noSubqueries: true})
	return b.store(value, column, "default expression", nil)
}

// store converts a value for a column.
func (b *binder) store(value *expr.Expr, column *catalog.Column, what string, at ast.Node) *expr.Expr {
	if !value.Type.Equal(column.Type) && function.Coercion(value.Type, column.Type) < function.Assignment {
		refuse(at, sqlerr.New(sqlerr.DatatypeMismatch, "column %q is of type %s but %s is of type %s", column.Name, column.Type.Name(), what, value.Type.Name()).
			WithHint("You will need to rewrite or cast the expression."))
	}
	return b.convert(value, column.Type, false, at)
}

func isDefault(e ast.Expr) bool {
	_, is := e.(*ast.Default)
	return is
}

// errOnlyDefault refuses a value for a column that makes its own.
func errOnlyDefault(column *catalog.Column, format string) *sqlerr.Error {
	err := sqlerr.New(sqlerr.GeneratedAlways, format, column.Name)
	if column.Generated != nil {
		return err.WithDetail("Column %q is a generated column.", column.Name)
	}
	return err.WithDetail("Column %q is an identity column defined as GENERATED ALWAYS.", column.Name)
}

// ColumnList returns the places in a relation of the columns that a list names.
func ColumnList(of *catalog.Relation, names []ast.Ident) (indexes []int, err error) {
	defer catch(&err)
	return columnList(of, names), nil
}

func columnList(of *catalog.Relation, names []ast.Ident) []int {
	indexes := make([]int, len(names))
	for i, name := range names {
		if indexes[i] = columnNamed(of, name); slices.Contains(indexes[:i], indexes[i]) {
			refusef(name, sqlerr.DuplicateColumn, "column %q specified more than once", name.Name)
		}
	}
	return indexes
}

func columnNamed(of *catalog.Relation, name ast.Ident) int {
	i := of.ColumnIndex(name.Name)
	if i < 0 {
		refuse(name, sqlerr.New(sqlerr.UndefinedColumn, "column %q of relation %q does not exist", name.Name, of.Name).Suggest(name.Name, of.ColumnNames()))
	}
	return i
}

// ArrivalColumn returns the column of a stream whose default is the time of the commit, or -1.
func ArrivalColumn(of *catalog.Relation) int {
	if w := of.Watermark; w != nil && w.Spec.Kind == window.Clock && of.Columns[w.Column].Default != nil {
		if call, ok := of.Columns[w.Column].Default.Expr.(*ast.Call); ok && (call.Name == "now" || call.Name == "current_timestamp") {
			return w.Column
		}
	}
	return -1
}

// withSequenceName returns a call's arguments, less the cast in nextval('s'::regclass) and its kin.
func withSequenceName(call *ast.Call) []ast.Expr {
	if len(call.Args) > 0 && (call.Name == "nextval" || call.Name == "currval" || call.Name == "setval") {
		if cast, ok := call.Args[0].(*ast.Cast); ok && cast.Type.Name == "regclass" {
			return append([]ast.Expr{cast.Arg}, call.Args[1:]...)
		}
	}
	return call.Args
}

// StoredFields is Fields, for a table that is to hold the query's rows and others like them. A numeric
// keeps its precision only if that was declared: the type of 1.5 is narrow just to make arithmetic fast.
func (b *Bound) StoredFields() []vector.Field {
	declared := expr.ColumnSet{}
	isDeclared := func(e *expr.Expr) bool {
		return e.Op == expr.OpCast || e.Op == expr.OpColumn && declared[e.Column] || e.IsNull()
	}
	assign := func(assignments []expr.Assignment) {
		for _, a := range assignments {
			declared[a.Column.ID] = isDeclared(a.Expr)
		}
	}
	b.Root.Walk(func(node *plan.Node) {
		switch op := node.Op.(type) {
		case *plan.Read:
			maps.Copy(declared, expr.SetOf(op.Columns))
		case *plan.Project:
			assign(op.Assignments)
		case *plan.GroupByKey:
			assign(op.Keys)
		case *plan.Shared:
			for i, column := range op.Columns {
				declared[column.ID] = declared[op.Sources[i].ID]
			}
		case *plan.Flatten:
			for i, column := range op.Columns {
				declared[column.ID] = !slices.ContainsFunc(op.Sources, func(row []*expr.Expr) bool { return !isDeclared(row[i]) })
			}
		}
	})
	fields := b.Fields()
	for i, value := range b.Root.Op.(*plan.Write).Values {
		if element, _ := elementOf(value.Type); element.Kind == vector.Numeric && !isDeclared(value) {
			fields[i].Type = value.Type.Unconstrained()
		}
	}
	return fields
}
