package command

import (
	"slices"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/sql"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/window"
)

func errColumnExists(r *catalog.Relation, name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.DuplicateColumn, "column %q of relation %q already exists", name, r.Name)
}

func (s *Session) alterAddColumn(table *catalog.Relation, a *ast.AlterAction) error {
	if table.ColumnIndex(a.Column.Name) >= 0 {
		return s.skipIf(a.IfNotExists, errColumnExists(table, a.Column.Name))
	}
	old := table.Clone()
	if err := s.addColumn(table, a.Column); err != nil {
		return err
	}
	if err := s.checkGenerated(table); err != nil {
		return err
	}
	column := &table.Columns[len(old.Columns)]
	value, err := bind.Default(s.lasting(), column)
	if column.Generated != nil {
		value, err = bindGenerated(s.lasting(), table, column)
	}
	if err != nil {
		return err
	}
	if err := s.rewrite(old, table, append(expr.Refs(bind.RowColumns(old)), value), column.Name); err != nil {
		return err
	}
	return s.addConstraints(table, a.Constraints)
}

func (s *Session) alterColumn(table *catalog.Relation, i int, a *ast.AlterAction) (err error) {
	column := &table.Columns[i]
	switch a.Kind {
	case ast.DropColumn:
		return s.dropColumn(table, i, a.Cascade)
	case ast.SetType:
		return s.setType(table, i, a)
	case ast.RenameColumn:
		err = s.renameColumn(table, i, a.NewName)
	case ast.SetDefault:
		if isIdentity(column) || column.Generated != nil {
			return sqlerr.New(sqlerr.SyntaxError, "column %q of relation %q is an identity or a generated column", column.Name, table.Name)
		}
		if err = s.setDefault(table, column, a.Expr); err == nil {
			err = s.checkGenerated(table)
		}
	case ast.SetNotNull:
		column.NotNull = true
		unchecked := table.Clone()
		unchecked.Checks = nil
		err = s.checkRows(unchecked)
	case ast.DropNotNull:
		if slices.ContainsFunc(table.Keys, func(k catalog.Key) bool { return k.Primary && slices.Contains(k.Columns, i) }) {
			return sqlerr.New(sqlerr.InvalidTableDefinition, "column %q is in a primary key", column.Name)
		}
		if isIdentity(column) {
			return sqlerr.New(sqlerr.SyntaxError, "column %q of relation %q is an identity column", column.Name, table.Name)
		}
		column.NotNull = false
	}
	if err == nil {
		s.Catalog.Put(table)
	}
	return err
}

func (s *Session) renameColumn(r *catalog.Relation, i int, to string) (err error) {
	if r.ColumnIndex(to) >= 0 {
		return errColumnExists(r, to)
	}
	from := r.Columns[i].Name
	r.Columns[i].Name = to
	var expressions []**ast.StoredExpr
	for i := range r.Columns {
		expressions = append(expressions, &r.Columns[i].Generated)
	}
	for i := range r.Checks {
		expressions = append(expressions, &r.Checks[i].Condition)
	}
	for _, e := range expressions {
		if *e, err = withColumnRenamed(*e, from, to); err != nil {
			return err
		}
	}
	if w := r.Watermark; isStream(r) && w != nil && w.Column == i && w.Spec.Kind == window.Delayed {
		formula, err := withColumnRenamed(&ast.StoredExpr{Text: w.Text}, from, to)
		if err != nil {
			return err
		}
		r.Watermark = &catalog.Watermark{Column: i, Spec: w.Spec, Text: formula.Text}
	}
	s.Catalog.Shake(r.OID)
	for _, index := range owned(s.Catalog, r, catalog.Index) {
		if err := s.restateIndex(index, r, index.Name, from, to); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) dropColumn(table *catalog.Relation, i int, cascade bool) error {
	column := table.Columns[i]
	what := describeColumn(s.Catalog, table, column.Name)
	if table.Watermark != nil && table.Watermark.Column == i {
		return sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot drop %s because its watermark requires it", what)
	}
	if user := slices.IndexFunc(table.Columns, func(c catalog.Column) bool { return mentions(c.Generated, column.Name) }); user >= 0 {
		generated := describeColumn(s.Catalog, table, table.Columns[user].Name)
		if !cascade {
			return errDependents(what, generated+" depends on "+what)
		}
		s.notice("drop cascades to %s", generated)
		if err := s.dropColumn(table, user, true); err != nil {
			return err
		}
		table = s.Catalog.ByOID(table.OID).Clone()
		return s.dropColumn(table, table.ColumnIndex(column.Name), true)
	}
	// The column's own default must not hold back its sequence.
	table.Columns[i].Default, table.Columns[i].Sequence = nil, 0
	s.Catalog.Put(table)
	d := newDemolition(s.Catalog)
	indexes, err := indexesOn(s.Catalog, table, column.Name)
	if err != nil {
		return err
	}
	for _, index := range indexes {
		d.add(index)
	}
	for _, r := range s.Catalog.Definitions() {
		if r.Owner == table.OID && r.OwnerColumn == column.Number {
			d.add(r)
		} else if r.Reads(table.OID, column.Number) {
			d.cascadeTo(r, what)
		}
	}
	if err := s.demolish(d, what, cascade); err != nil {
		return err
	}
	old := s.Catalog.ByOID(table.OID)
	return s.rewrite(old, withoutColumn(old, i), slices.Delete(expr.Refs(bind.RowColumns(old)), i, i+1), "")
}

// withoutColumn returns a table less a column that no key or watermark has, and less the checks that read it.
func withoutColumn(table *catalog.Relation, i int) *catalog.Relation {
	gone := table.Columns[i]
	table = table.Clone()
	table.Columns, table.LastDropped = slices.Delete(table.Columns, i, i+1), max(table.LastDropped, gone.Number)
	table.Checks = slices.DeleteFunc(table.Checks, func(c catalog.Check) bool { return mentions(c.Condition, gone.Name) })
	shift := func(column *int) {
		if *column > i {
			*column--
		}
	}
	for k := range table.Keys {
		key := &table.Keys[k]
		key.Columns = slices.Clone(key.Columns)
		for n := range key.Columns {
			shift(&key.Columns[n])
		}
	}
	if table.Watermark != nil {
		table.Watermark = new(*table.Watermark)
		shift(&table.Watermark.Column)
	}
	return table
}

func (s *Session) setType(table *catalog.Relation, i int, a *ast.AlterAction) (err error) {
	old, column := table.Clone(), &table.Columns[i]
	if column.Type, err = columnType(a.Type); err != nil {
		return err
	}
	if err := s.checkRetyping(table, i); err != nil {
		return err
	}
	values := expr.Refs(bind.RowColumns(old))
	switch {
	case column.Generated != nil:
		values[i], err = bindGenerated(s.lasting(), old, column)
	case a.Expr != nil:
		values[i], err = bind.RowExpr(s.lasting(), old, a.Expr.Expr, column.Type, "USING")
	case !values[i].Type.Equal(column.Type) && function.Coercion(values[i].Type, column.Type) < function.Assignment:
		err = sqlerr.New(sqlerr.DatatypeMismatch, "column %q cannot be cast automatically to type %s", column.Name, column.Type.Name()).
			WithHint(`You might need to specify "USING %s::%s".`, sql.QuoteName(column.Name), column.Type)
	default:
		values[i] = expr.Cast(values[i], column.Type)
	}
	if err != nil {
		return err
	}
	if isIdentity(column) {
		sequence := s.Catalog.ByOID(column.Sequence).Clone()
		sequence.Counter = sequence.Counter.Resized(greatestOf[old.Columns[i].Type.Kind], greatestOf[column.Type.Kind])
		s.Catalog.Put(sequence)
	}
	return s.rewrite(old, table, values, column.Name)
}

// checkRetyping refuses a column's new type if anything that rests on the column cannot take it.
func (s *Session) checkRetyping(table *catalog.Relation, i int) error {
	column := &table.Columns[i]
	for _, r := range s.Catalog.Definitions() {
		if r.Reads(table.OID, column.Number) {
			return sqlerr.New(sqlerr.FeatureNotSupported, "cannot alter type of a column used by a view or rule").
				WithDetail("%s depends on column %q", describe(s.Catalog, r), column.Name)
		}
	}
	switch {
	case slices.ContainsFunc(table.Columns, func(c catalog.Column) bool { return mentions(c.Generated, column.Name) }):
		return sqlerr.New(sqlerr.FeatureNotSupported, "cannot alter type of a column used by a generated column")
	case isIdentity(column) && !column.Type.Kind.IsInteger():
		return sqlerr.New(sqlerr.InvalidParameterValue, "identity column type must be smallint, integer, or bigint")
	case table.Watermark != nil && table.Watermark.Column == i:
		return sqlerr.Unsupported("changing the type of a watermark's column")
	}
	if slices.ContainsFunc(table.Keys, func(k catalog.Key) bool { return slices.Contains(k.Columns, i) }) {
		if err := checkIndexable(column.Type); err != nil {
			return err
		}
	}
	if _, err := bind.Default(s.lasting(), column); err != nil {
		return sqlerr.New(sqlerr.DatatypeMismatch, "default for column %q cannot be cast automatically to type %s", column.Name, column.Type.Name())
	}
	return nil
}
