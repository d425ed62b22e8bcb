package pgcatalog

import (
	"slices"
	"strings"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/sql"
	"github.com/flowsql/flowsql/sql/ast"
)

// index is an index's definition, taken apart.
type index struct {
	*ast.CreateIndex
	table   *catalog.Relation
	columns []int // For each key and included column, its place in the table, or -1 for an expression.
}

func (s *Session) parseIndex(r *catalog.Relation) index {
	statements, err := sql.Parse(r.Definition)
	if err != nil {
		panic(err) // The engine wrote it.
	}
	i := index{CreateIndex: statements[0].(*ast.CreateIndex), table: s.Catalog.ByOID(r.Owner)}
	for _, key := range i.Keys {
		at := -1
		if column, isColumn := key.Expr.(*ast.ColumnRef); isColumn {
			at = i.table.ColumnIndex(column.Parts[0])
		}
		i.columns = append(i.columns, at)
	}
	for _, name := range i.Include {
		i.columns = append(i.columns, i.table.ColumnIndex(name))
	}
	return i
}

// numbers returns the attribute numbers of a table's columns, with 0 for -1.
func numbers(table *catalog.Relation, columns []int) []int64 {
	list := make([]int64, len(columns))
	for i, at := range columns {
		if at >= 0 {
			list[i] = int64(table.Columns[at].Number)
		}
	}
	return list
}

func listIndexes(s *Session, add func(row)) {
	const descending, nullsFirst = 1, 2
	for _, r := range s.relationsOf(catalog.Index) {
		i := s.indexOf(r)
		options, zeros := make([]int64, len(i.Keys)), make([]int64, len(i.Keys))
		var expressions []string
		for k, key := range i.Keys {
			if key.Desc {
				options[k] |= descending
			}
			if key.NullsFirst {
				options[k] |= nullsFirst
			}
			if i.columns[k] < 0 {
				expressions = append(expressions, key.Text)
			}
		}
		entry := row{
			"indexrelid": r.OID, "indrelid": r.Owner, "indnatts": len(i.columns), "indnkeyatts": len(i.Keys), "indisunique": i.Unique,
			"indisprimary": slices.ContainsFunc(i.table.Keys, func(key catalog.Key) bool { return key.Primary && key.Name == r.Name }),
			"indkey":       numbers(i.table, i.columns), "indoption": options, "indcollation": zeros, "indclass": zeros,
			"indexprs": orNull(strings.Join(expressions, ", ")),
		}
		if i.Where != nil {
			entry["indpred"] = i.Where.Text
		}
		add(entry)
	}
}

func listIndexDefinitions(s *Session, add func(row)) {
	for _, r := range s.relationsOf(catalog.Index) {
		add(row{"schemaname": r.Schema, "tablename": s.Catalog.ByOID(r.Owner).Name, "indexname": r.Name, "indexdef": r.Definition})
	}
}

// indexDefinition returns an index's statement or, unless part is zero, its key or included column at that place.
func (s *Session) indexDefinition(oid, part int64) any {
	r := s.relationWith(oid)
	if r == nil || r.Kind != catalog.Index {
		return nil
	}
	switch i, at := s.indexOf(r), int(part)-1; {
	case part == 0:
		return r.Definition
	case at >= 0 && at < len(i.Keys):
		return i.Keys[at].Text
	case at >= 0 && at < len(i.columns):
		return sql.QuoteName(i.Include[at-len(i.Keys)])
	}
	return ""
}

// constraint is a primary key, a unique constraint or a check.
type constraint struct {
	oid           int64
	table         *catalog.Relation
	name, comment string
	code, kind    string // As pg_constraint and SQL spell it.
	columns       []int
	body          string // What follows its kind in SQL, without the brackets.
}

func (s *Session) findConstraints() constraintSet {
	set := constraintSet{byOID: map[int64]constraint{}}
	for _, r := range s.allRelations() {
		add := func(c constraint) {
			c.oid, c.table = derivedOID("constraint", r.OID, c.name), r
			for set.byOID[c.oid].table != nil { // Among thousands, two hashes may be alike.
				c.oid++
			}
			set.all, set.byOID[c.oid] = append(set.all, c), c
		}
		for _, key := range r.Keys {
			if key.IndexOnly || r.Kind == catalog.MaterializedView {
				continue
			}
			var names []string
			for _, at := range key.Columns {
				names = append(names, sql.QuoteName(r.Columns[at].Name))
			}
			c := constraint{name: key.Name, comment: key.Comment, code: "u", kind: "UNIQUE", columns: key.Columns, body: strings.Join(names, ", ")}
			if key.Primary {
				c.code, c.kind = "p", "PRIMARY KEY"
			}
			add(c)
		}
		for _, check := range r.Checks {
			add(constraint{name: check.Name, comment: check.Comment, code: "c", kind: "CHECK", columns: columnsIn(check.Condition.Expr, r), body: check.Condition.Text})
		}
	}
	return set
}

func columnsIn(e ast.Expr, table *catalog.Relation) (columns []int) {
	ast.Walk(e, func(part ast.Expr) bool {
		if ref, isColumn := part.(*ast.ColumnRef); isColumn {
			if at := table.ColumnIndex(ref.Parts[len(ref.Parts)-1]); at >= 0 && !slices.Contains(columns, at) {
				columns = append(columns, at)
			}
		}
		return true
	})
	return columns
}

func listConstraints(s *Session, add func(row)) {
	for _, c := range s.constraints() {
		entry := row{
			"oid": c.oid, "conname": c.name, "connamespace": schemaOID(c.table.Schema), "contype": c.code,
			"conrelid": c.table.OID, "conkey": numbers(c.table, c.columns),
		}
		if c.code == "c" {
			entry["conbin"] = c.body
		} else if index := s.Catalog.Get(c.table.Schema, c.name); index != nil {
			entry["conindid"], entry["connoinherit"] = index.OID, true
		}
		add(entry)
	}
}

func (s *Session) constraintDefinition(oid int64) any {
	if c, found := s.constraintWith(oid); found {
		return c.kind + " (" + c.body + ")"
	}
	return nil
}
