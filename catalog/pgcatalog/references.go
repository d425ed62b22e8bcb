package pgcatalog

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
)

// referenceFunctions read and print regclass and its kin, which are OIDs that go by their objects' names. Casts call them.
func referenceFunctions() (all []function.Function) {
	for alias := vector.RegClass; alias.IsReference(); alias++ {
		name := alias.Type().InternalName()
		all = append(all,
			define(name+"in", "Returns the OID of the object with a name, as a cast to `"+name+"` does.",
				elementwise(func(c call) (any, error) { return c.resolve(alias, c.text(0)) }), "text -> "+name, "_text -> _"+name),
			define(name+"out", "Returns the name of the object with an OID, as a cast from `"+name+"` does.",
				elementwise(func(c call) (any, error) { return c.nameOf(alias, c.number(0)), nil }), "oid -> text", "_oid -> _text"),
			define("to_"+name, "Is a cast to `"+name+"` that gives NULL if there is no such object.", func(c call) (any, error) {
				oid, err := c.lookUp(alias, c.text(0))
				if err == nil || sqlerr.Is(err, sqlerr.InvalidName) || sqlerr.Is(err, sqlerr.SyntaxError) {
					return oid, err
				}
				return nil, nil
			}, "text -> "+name))
	}
	return all
}

// resolve returns the OID that text stands for.
func (s *Session) resolve(kind vector.Alias, text string) (int64, error) {
	if oid, err := strconv.ParseUint(text, 10, 32); err == nil || text == "-" {
		return int64(oid), nil
	}
	return s.lookUp(kind, text)
}

// lookUp returns the OID of the object with a name.
func (s *Session) lookUp(kind vector.Alias, text string) (int64, error) {
	if kind == vector.RegType {
		return resolveType(text)
	}
	name, err := splitName(text)
	if err != nil {
		return 0, err
	}
	if name.Schema != "" && (kind == vector.RegNamespace || kind == vector.RegRole) {
		return 0, sqlerr.New(sqlerr.InvalidName, "invalid name syntax")
	}
	switch kind {
	case vector.RegNamespace:
		if oid := schemaOID(name.String()); s.schemaWith(oid) != nil {
			return oid, nil
		}
		return 0, sqlerr.New(sqlerr.InvalidSchemaName, "schema %q does not exist", name.String())
	case vector.RegRole:
		if role := s.roleNamed(name.String()); role.Exists() {
			return shownOID(role), nil
		}
		return 0, sqlerr.New(sqlerr.UndefinedObject, "role %q does not exist", name.String())
	case vector.RegProc:
		if oid := procedureOID(name.Name, 0); proceduresByOID()[oid] != nil && cmp.Or(name.Schema, catalog.PostgresSchema) == catalog.PostgresSchema {
			return oid, nil
		}
		return s.routineNamed(name, text)
	}
	if r := s.Catalog.Find(name); r != nil {
		return int64(r.OID), nil
	}
	if name.Schema != "" && name.Schema != catalog.TemporaryAlias && s.schemaWith(schemaOID(name.Schema)) == nil {
		return 0, sqlerr.New(sqlerr.InvalidSchemaName, "schema %q does not exist", name.Schema)
	}
	return 0, sqlerr.New(sqlerr.UndefinedTable, "relation %q does not exist", name.String())
}

// namePart matches a part of a name and the dot after it. Outside SQL, a part needs quotes only for dots, spaces and capitals.
var namePart = regexp.MustCompile(`^\s*(?:"((?:[^"]|"")*)"|([^\s."][^\s.]*))\s*(\.|$)`)

func splitName(text string) (name ast.Name, err error) {
	for count := 1; ; count++ {
		match := namePart.FindStringSubmatch(text)
		switch {
		case match == nil:
			return name, sqlerr.New(sqlerr.InvalidName, "invalid name syntax")
		case count > 3:
			return name, sqlerr.New(sqlerr.SyntaxError, "improper relation name (too many dotted names)")
		}
		part := strings.ReplaceAll(match[1], `""`, `"`) + sql.FoldName(match[2])
		if name, text = (ast.Name{Catalog: name.Schema, Schema: name.Name, Name: part}), text[len(match[0]):]; match[3] == "" {
			return name, nil
		}
	}
}

func resolveType(text string) (int64, error) {
	name, err := sql.ParseType(text)
	if err != nil {
		return 0, sqlerr.New(sqlerr.SyntaxError, "invalid type name %q", text)
	}
	wanted := name.Name
	if name.ArrayDims > 0 {
		wanted = "_" + wanted
	}
	for _, t := range allTypes() {
		if t.name == wanted && cmp.Or(name.Schema, catalog.PostgresSchema) == catalog.PostgresSchema {
			return int64(t.oid), nil
		}
	}
	return 0, sqlerr.New(sqlerr.UndefinedObject, "type %q does not exist", name.Name)
}

// nameOf returns an object's name, or its number if there is no such object.
func (s *Session) nameOf(kind vector.Alias, oid int64) string {
	switch kind {
	case vector.RegClass:
		if r := s.relationWith(oid); r != nil {
			return s.shownName(r)
		}
	case vector.RegType:
		if _, found := typeWith(oid); found {
			return formatType(oid, -1)
		}
	case vector.RegNamespace:
		if schema := s.schemaWith(oid); schema != nil {
			return sql.QuoteName(schema.Name)
		}
	case vector.RegRole:
		if name := s.roleWith(oid).Name; name != "" {
			return sql.QuoteName(name)
		}
	case vector.RegProc:
		if p := proceduresByOID()[oid]; p != nil {
			return p.name
		}
		if f := s.routineWith(oid); f != nil {
			return s.shownRoutine(f)
		}
	}
	if oid == 0 {
		return "-"
	}
	return strconv.FormatInt(oid, 10)
}
