package command

import (
	"slices"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/function"
)

const maxColumns = 1600

// appendColumn numbers a column and adds it. The result is valid until the next is added.
func appendColumn(r *catalog.Relation, column catalog.Column) (*catalog.Column, error) {
	if r.ColumnIndex(column.Name) >= 0 {
		return nil, sqlerr.New(sqlerr.DuplicateColumn, "column %q specified more than once", column.Name)
	}
	if len(r.Columns) == maxColumns {
		return nil, sqlerr.New(sqlerr.TooManyColumns, "tables can have at most %d columns", maxColumns)
	}
	column.Number = lastNumber(r) + 1
	r.Columns = append(r.Columns, column)
	return &r.Columns[len(r.Columns)-1], nil
}

func lastNumber(r *catalog.Relation) int {
	last := r.LastDropped
	for i := range r.Columns {
		last = max(last, r.Columns[i].Number)
	}
	return last
}

// addColumn adds a column to a definition. A generated one may read later ones, so checkGenerated must follow.
func (s *Session) addColumn(table *catalog.Relation, syntax *ast.ColumnDef) error {
	t, err := columnType(syntax.Type)
	if err != nil {
		return err
	}
	if syntax.Collation != "" {
		value := &ast.Cast{Pos: syntax.Pos, Arg: &ast.Literal{Kind: ast.Null}, Type: syntax.Type}
		collated := &ast.Collate{Pos: syntax.Pos, Arg: value, Collation: ast.Name{Name: syntax.Collation}}
		if _, err := bind.Constant(s.lasting(), collated, t, "COLLATE"); err != nil {
			return err
		}
	}
	column, err := appendColumn(table, catalog.Column{
		Name: syntax.Name, Type: t, NotNull: syntax.NotNull, Generated: syntax.Generated, Identity: syntax.Identity,
	})
	if err != nil {
		return err
	}
	if syntax.Identity == ast.NoIdentity {
		return s.setDefault(table, column, syntax.Default)
	}
	if syntax.Sequence.Type != nil || syntax.Sequence.OwnedBy != nil {
		return sqlerr.New(sqlerr.SyntaxError, "an identity's sequence takes its type and its owner from the column").At(syntax.Position())
	}
	counter, err := newCounter(t, syntax.Sequence, "identity column type")
	if err != nil {
		return err
	}
	return s.addSequence(table, column, counter)
}

func columnType(name *ast.TypeName) (vector.Type, error) {
	if name.Fields != "" {
		return vector.Type{}, sqlerr.Unsupported("a column of type interval %s", name.Fields).WithHint("Use plain interval.").At(name.Position())
	}
	t, err := bind.Type(name)
	if err == nil && t.Kind == vector.Unknown {
		err = sqlerr.New(sqlerr.InvalidTableDefinition, "a column cannot have the pseudo-type unknown").At(name.Position())
	}
	if element, _ := vector.TypeNamed(name.Name); element.Alias.IsReference() {
		err = sqlerr.Unsupported("a column of type %s", name.Name).WithHint("Use oid or text.").At(name.Position())
	}
	return t, err
}

func isIdentity(column *catalog.Column) bool {
	return column.Identity == ast.IdentityAlways || column.Identity == ast.IdentityByDefault
}

// setDefault sets the default, which may be nil, of a column that is not an identity.
func (s *Session) setDefault(table *catalog.Relation, column *catalog.Column, value *ast.StoredExpr) (err error) {
	column.Default, column.Sequence, column.Identity = value, 0, ast.NoIdentity
	if value == nil {
		return nil
	}
	if refs := columnRefs(value.Expr); len(refs) > 0 {
		return sqlerr.New(sqlerr.FeatureNotSupported, "cannot use column reference in DEFAULT expression").At(refs[0].Position())
	}
	if _, err := bind.Default(s.lasting(), column); err != nil {
		return err
	}
	ast.Walk(value.Expr, func(e ast.Expr) bool {
		if name, found := sequenceArgument(e); found && err == nil {
			var sequence *catalog.Relation
			if sequence, err = sequenceNamed(s.Catalog, name); err != nil {
				return false
			}
			if s.Catalog.Lean(table.OID, sequence.OID); e == value.Expr {
				column.Sequence = sequence.OID
			}
		}
		return true
	})
	return err
}

func bindGenerated(env *bind.Env, table *catalog.Relation, column *catalog.Column) (*expr.Expr, error) {
	value, err := bind.RowExpr(env, table, column.Generated.Expr, column.Type, "column generation expression")
	return value, unplaced(err)
}

// checkGenerated refuses a generated column whose stored value could differ from what its expression gives.
func (s *Session) checkGenerated(table *catalog.Relation) error {
	for i := range table.Columns {
		column := &table.Columns[i]
		if column.Generated == nil {
			continue
		}
		value, err := bindGenerated(s.lasting(), table, column)
		if err != nil {
			return err
		}
		if value.Volatility() != function.Immutable {
			return sqlerr.New(sqlerr.InvalidObjectDefinition, "generation expression is not immutable")
		}
		if column.Generated, err = overColumns(table, column.Generated); err != nil {
			return err
		}
		for _, name := range columnsRead(column.Generated.Expr) {
			switch source := table.ColumnIndex(name); {
			case table.Columns[source].Generated != nil:
				return sqlerr.New(sqlerr.InvalidObjectDefinition, "cannot use generated column %q in column generation expression", name)
			case source == bind.ArrivalColumn(table):
				return sqlerr.Unsupported("generating a column from the time of arrival, %q,", name)
			}
		}
	}
	return nil
}

// overColumns returns an expression that has been bound over a table, as the catalog keeps it: reading columns by their bare names.
func overColumns(table *catalog.Relation, e *ast.StoredExpr) (*ast.StoredExpr, error) {
	readsRow := slices.ContainsFunc(columnsRead(e.Expr), func(name string) bool { return table.ColumnIndex(name) < 0 })
	ast.Walk(e.Expr, func(part ast.Expr) bool {
		_, isStar := part.(*ast.Star)
		readsRow = readsRow || isStar
		return true
	})
	if readsRow {
		return nil, sqlerr.Unsupported("a reference to the whole row in a table's definition")
	}
	return unqualified(e)
}
