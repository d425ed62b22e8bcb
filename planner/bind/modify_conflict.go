package bind

import (
	"slices"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector/expr"
)

// Conflict is a bound ON CONFLICT clause.
type Conflict struct {
	// Keys are those that it guards, as indexes into the table's. With Update they all have the same columns.
	Keys []int
	// Update is nil for DO NOTHING. It reads the stored row, the excluded one and a
	// bigint of the caller's, and gives the new row and that bigint.
	Update *Stage
}

func (b *binder) conflict(syntax *ast.OnConflict, t target, outer *scope) *Conflict {
	stored, storedNames := b.newRow(t)
	b.filter(syntax.KeysWhere, place{scope: newScope(nil).with(namespaceOf(storedNames)), clause: "index predicates", noSubqueries: true})
	c := &Conflict{Keys: guardedKeys(syntax, t.Relation)}
	if syntax.Set == nil {
		return c
	}
	if t.Kind == catalog.Stream {
		refusef(syntax, sqlerr.WrongObjectType, "ON CONFLICT DO UPDATE cannot change stream %q, which is append-only", t.Name)
	}
	excluded, excludedNames := b.newRow(target{t.Relation, "excluded", t.use})
	s := newScope(outer).with(namespaceOf(storedNames).plus(namespaceOf(excludedNames), syntax))
	label := b.columns.New("label", bigintType)
	r := &relation{names: append(t.ColumnNames(), label.Name), values: append(b.set(syntax.Set, t.Relation, stored, s), label.Ref())}
	c.Update = b.stage(slices.Concat(stored, excluded, []expr.Column{label}), b.filter(syntax.Where, place{scope: s, clause: "WHERE"}), r)
	return c
}

func guardedKeys(syntax *ast.OnConflict, of *catalog.Relation) (keys []int) {
	if name := syntax.Constraint; name != "" {
		if i := slices.IndexFunc(of.Keys, func(k catalog.Key) bool { return k.Name == name && !k.IndexOnly }); i >= 0 {
			return []int{i}
		}
		if slices.ContainsFunc(of.Checks, func(c catalog.Check) bool { return c.Name == name }) {
			refusef(syntax, sqlerr.WrongObjectType, "constraint in ON CONFLICT clause has no associated index")
		}
		refusef(syntax, sqlerr.UndefinedObject, "constraint %q for table %q does not exist", name, of.Name)
	}
	named := make([]int, len(syntax.Keys))
	for i, key := range syntax.Keys {
		named[i] = -1 // No key is on an expression.
		if ref, ok := key.(*ast.ColumnRef); ok {
			named[i] = columnNamed(of, ast.Ident{Pos: ref.Pos, Name: ref.Parts[len(ref.Parts)-1]})
		}
	}
	asSet := func(columns []int) []int { return slices.Compact(slices.Sorted(slices.Values(columns))) }
	for i, key := range of.Keys {
		if syntax.Keys == nil || slices.Equal(asSet(key.Columns), asSet(named)) {
			keys = append(keys, i)
		}
	}
	if keys == nil && syntax.Keys != nil {
		refusef(syntax, sqlerr.InvalidColumnReference, "there is no unique or exclusion constraint matching the ON CONFLICT specification")
	}
	return keys
}
