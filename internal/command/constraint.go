package command

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/storage"
	"github.com/flowsql/flowsql/vector"
)

func keyIndex(table *catalog.Relation, name string) int {
	return slices.IndexFunc(table.Keys, func(k catalog.Key) bool { return k.Name == name })
}

func checkIndex(table *catalog.Relation, name string) int {
	return slices.IndexFunc(table.Checks, func(c catalog.Check) bool { return c.Name == name })
}

func hasKeyConstraint(table *catalog.Relation, name string) bool {
	i := keyIndex(table, name)
	return i >= 0 && !table.Keys[i].IndexOnly
}

func hasConstraint(table *catalog.Relation, name string) bool {
	return hasKeyConstraint(table, name) || checkIndex(table, name) >= 0
}

func errNoConstraint(table *catalog.Relation, name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.UndefinedObject, "constraint %q of relation %q does not exist", name, table.Name)
}

func errConstraintExists(table *catalog.Relation, name string) error {
	return sqlerr.New(sqlerr.DuplicateObject, "constraint %q for relation %q already exists", name, table.Name)
}

// withoutRepeatedKeys puts the primary key first, and leaves out each unnamed UNIQUE that says no more than an earlier key.
func withoutRepeatedKeys(constraints []*ast.Constraint) (kept []*ast.Constraint) {
	for _, c := range slices.SortedStableFunc(slices.Values(constraints), func(a, b *ast.Constraint) int { return cmp.Compare(a.Kind, b.Kind) }) {
		isPlain := c.Kind == ast.Unique && c.Name == "" && !c.NullsNotDistinct && !c.Deferrable
		if !isPlain || !slices.ContainsFunc(kept, func(key *ast.Constraint) bool { return slices.Equal(key.Columns, c.Columns) }) {
			kept = append(kept, c)
		}
	}
	return kept
}

// addConstraint adds a constraint to a stored table. Of the rows already there it checks only the keys.
func (s *Session) addConstraint(table *catalog.Relation, c *ast.Constraint) error {
	var err error
	switch {
	case c.Kind == ast.ForeignKey:
		err = sqlerr.Unsupported("a foreign key").WithHint("Leave out REFERENCES: it would not be enforced.")
	case c.Deferrable:
		err = sqlerr.Unsupported("a DEFERRABLE constraint")
	case c.NullsNotDistinct:
		err = errNullsNotDistinct
	case c.NotValid && c.Kind != ast.Check:
		err = sqlerr.New(sqlerr.FeatureNotSupported, "a key cannot be marked NOT VALID")
	case c.Kind == ast.Check && hasConstraint(table, c.Name) || checkIndex(table, c.Name) >= 0:
		err = errConstraintExists(table, c.Name)
	case c.Kind == ast.Check:
		err = s.addCheck(table, c)
	default:
		err = s.addKeyConstraint(table, c)
	}
	if err != nil {
		return sqlerr.From(err).At(c.Position())
	}
	return nil
}

var errNullsNotDistinct = sqlerr.Unsupported("NULLS NOT DISTINCT")

func (s *Session) addCheck(table *catalog.Relation, c *ast.Constraint) error {
	if _, err := bind.RowExpr(s.lasting(), table, c.Check.Expr, vector.Bool.Type(), "CHECK"); err != nil {
		return err
	}
	condition, err := overColumns(table, c.Check)
	if err != nil {
		return err
	}
	columns := columnsRead(condition.Expr)
	if len(columns) > 1 {
		columns = nil
	}
	table.Checks = append(table.Checks, catalog.Check{Name: cmp.Or(c.Name, s.freeName(table, columns, "check")), Condition: condition})
	sortChecks(table)
	return nil
}

// sortChecks puts the checks in the order in which PostgreSQL tries them.
func sortChecks(table *catalog.Relation) {
	slices.SortFunc(table.Checks, func(a, b catalog.Check) int { return strings.Compare(a.Name, b.Name) })
}

func (s *Session) addKeyConstraint(table *catalog.Relation, c *ast.Constraint) error {
	key := catalog.Key{Name: cmp.Or(c.Name, s.freeName(table, c.Columns, "key")), Primary: c.Kind == ast.PrimaryKey}
	if key.Primary {
		if slices.ContainsFunc(table.Keys, func(k catalog.Key) bool { return k.Primary }) {
			return sqlerr.New(sqlerr.InvalidTableDefinition, "multiple primary keys for table %q are not allowed", table.Name)
		}
		key.Name = cmp.Or(c.Name, s.freeName(table, nil, "pkey"))
	}
	index := &ast.CreateIndex{Name: key.Name, Unique: true}
	for _, name := range c.Columns {
		i := table.ColumnIndex(name)
		if i < 0 {
			return sqlerr.New(sqlerr.UndefinedColumn, "column %q named in key does not exist", name).Suggest(name, table.ColumnNames())
		}
		if slices.Contains(key.Columns, i) {
			return sqlerr.New(sqlerr.DuplicateColumn, "column %q appears twice in the key", name)
		}
		key.Columns, index.Keys = append(key.Columns, i), append(index.Keys, columnKey(name))
		table.Columns[i].NotNull = table.Columns[i].NotNull || key.Primary
	}
	if s.Catalog.Get(table.Schema, key.Name) != nil || key.Name == table.Name {
		return errExists(key.Name)
	}
	s.putIndex(&catalog.Relation{OID: s.NewOID(), Name: key.Name}, table, index)
	return s.addKey(table, key)
}

// addKey starts to enforce a key.
func (s *Session) addKey(table *catalog.Relation, key catalog.Key) error {
	for _, i := range key.Columns {
		if err := checkIndexable(table.Columns[i].Type); err != nil {
			return err
		}
		if i == bind.ArrivalColumn(table) {
			return sqlerr.Unsupported("a key on the time of arrival, %q,", table.Columns[i].Name)
		}
	}
	table.Keys = append(table.Keys, key)
	err := s.Catalog.Txn.AddUnique(table.Storage, key.Columns)
	if duplicate, isDuplicate := errors.AsType[*storage.Duplicate](err); isDuplicate {
		return s.errDuplicated(table, duplicate)
	}
	return err
}

func (s *Session) errDuplicated(table *catalog.Relation, duplicate *storage.Duplicate) error {
	key := table.Keys[duplicate.Index]
	return sqlerr.New(sqlerr.UniqueViolation, "could not create unique index %q", key.Name).
		WithDetail("Key %s is duplicated.", describeKey(table, key, duplicate, s.Context.Zone)).About(constraintOf(table, key.Name))
}

func checkIndexable(t vector.Type) error {
	if !t.IsOrdered() {
		return sqlerr.New(sqlerr.UndefinedObject, `data type %s has no default operator class for access method "btree"`, t.Name())
	}
	return nil
}

// removeKey stops enforcing a key, but leaves its index's definition.
func removeKey(cat *catalog.Catalog, table *catalog.Relation, i int) {
	cat.Txn.DropUnique(table.Storage, i)
	table.Keys = slices.Delete(table.Keys, i, i+1)
}
