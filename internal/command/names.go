package command

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/sql"
	"github.com/flowsql/flowsql/sql/ast"
)

const maxNameLength = 63

// newRelation returns the start of a definition, or nil if the name is taken.
func (s *Session) newRelation(kind catalog.Kind, name ast.Name, temporary, ifNotExists bool) (*catalog.Relation, error) {
	schema, err := s.schemaFor(name, temporary)
	if err != nil {
		return nil, err
	}
	if err := s.Catalog.CheckSchema(schema, catalog.Create); err != nil {
		return nil, err
	}
	if s.Catalog.Get(schema, name.Name) != nil {
		return nil, s.skipIf(ifNotExists, errExists(name.Name))
	}
	r := &catalog.Relation{OID: s.NewOID(), Schema: schema, Name: name.Name, Kind: kind, Access: catalog.Access{Role: s.Catalog.User.OID}}
	s.Catalog.LeanOnRole(r.OID, r.Access.Role)
	s.Catalog.LeanOnSchema(r)
	return r, nil
}

func errExists(name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.DuplicateTable, "relation %q already exists", name)
}

// skipIf turns an error into a notice, for IF EXISTS and IF NOT EXISTS.
func (s *Session) skipIf(skip bool, err *sqlerr.Error) error {
	if !skip {
		return err
	}
	s.notice("%s, skipping", err.Message)
	return nil
}

// freeName makes up the name of an index, a constraint or a sequence, as PostgreSQL does.
func (s *Session) freeName(table *catalog.Relation, columns []string, label string) string {
	for n := 0; ; n++ {
		first, middle, last := table.Name, "", "_"+label
		if len(columns) > 0 {
			middle = "_" + strings.Join(columns, "_")
		}
		if n > 0 {
			last += fmt.Sprint(n)
		}
		for len(first)+len(middle)+len(last) > maxNameLength {
			if len(first) >= len(middle) {
				first = clip(first, len(first)-1)
			} else {
				middle = clip(middle, len(middle)-1)
			}
		}
		if name := first + middle + last; name != table.Name && s.Catalog.Get(table.Schema, name) == nil && !hasConstraint(table, name) {
			return name
		}
	}
}

// existing returns the relation that a command names, which must not be the system's.
func (s *Session) existing(name ast.Name) (*catalog.Relation, error) {
	r, err := s.Catalog.Resolve(name)
	if err == nil && catalog.IsSystemSchema(r.Schema) {
		return nil, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied: %q is a system relation", r.Name)
	}
	return r, err
}

// existingOf is ownRelation, for a relation that must be of one kind.
func (s *Session) existingOf(kind catalog.Kind, name ast.Name) (*catalog.Relation, error) {
	r, err := s.ownRelation(name)
	if err == nil && r.Kind != kind {
		return nil, errNotA(kind, r)
	}
	return r, err
}

func errNotA(kind catalog.Kind, r *catalog.Relation) *sqlerr.Error {
	return sqlerr.New(sqlerr.WrongObjectType, "%q is not %s", r.Name, withArticle(kind))
}

func withArticle(kind catalog.Kind) string {
	if kind == catalog.Index {
		return "an index"
	}
	return "a " + string(kind)
}

func keywordOf(kind catalog.Kind) string        { return strings.ToUpper(string(kind)) }
func kindOf(object ast.ObjectKind) catalog.Kind { return catalog.Kind(strings.ToLower(string(object))) }

// nameOf returns the name that has one to three parts.
func nameOf(parts []string) ast.Name {
	parts = append(make([]string, 3-len(parts)), parts...)
	return ast.Name{Catalog: parts[0], Schema: parts[1], Name: parts[2]}
}

// splitName returns the parts of a dotted name that was given as a string, or nil if it is malformed.
func splitName(text string) (parts []string) {
	const spaces = " \t\r\n"
	for isDotted := true; isDotted; {
		var part string
		if text = strings.TrimLeft(text, spaces); !strings.HasPrefix(text, `"`) {
			end := strings.IndexAny(text+".", "."+spaces)
			part, text = sql.FoldName(text[:end]), text[end:]
		}
		for n := 0; strings.HasPrefix(text, `"`); n++ {
			quoted, rest, isClosed := strings.Cut(text[1:], `"`)
			if !isClosed {
				return nil
			}
			part, text = part+`"`[:min(n, 1)]+quoted, rest
		}
		if text, isDotted = strings.CutPrefix(strings.TrimLeft(text, spaces), "."); part == "" || !isDotted && text != "" {
			return nil
		}
		parts = append(parts, clip(part, maxNameLength))
	}
	return parts
}

func columnOf(r *catalog.Relation, name string) (int, error) {
	found, err := bind.ColumnList(r, []ast.Ident{{Name: name}})
	if err != nil {
		return 0, err
	}
	return found[0], nil
}

func allColumns(r *catalog.Relation) []int { return indexes(len(r.Columns)) }

func indexes(n int) []int {
	list := make([]int, n)
	for i := range list {
		list[i] = i
	}
	return list
}

func qualified(r *catalog.Relation) string {
	if r.IsTemporary() {
		return catalog.TemporaryAlias + "." + sql.QuoteName(r.Name)
	}
	return sql.QuoteName(r.Schema) + "." + sql.QuoteName(r.Name)
}

// shown returns a relation's name, with its schema only if that is needed to find it.
func shown(cat *catalog.Catalog, r *catalog.Relation) string {
	if r.Kind == catalog.Function {
		return shownFunction(cat, r)
	}
	if found := cat.Find(ast.Name{Name: r.Name}); found != nil && found.OID == r.OID {
		return sql.QuoteName(r.Name)
	}
	return qualified(r)
}

func quoteList(names []string) string {
	names = slices.Clone(names)
	for i, name := range names {
		names[i] = sql.QuoteName(name)
	}
	return strings.Join(names, ", ")
}
