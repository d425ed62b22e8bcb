package pgcatalog

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
)

// A routine is a function that CREATE FUNCTION has made. A procedure is one of the library's.

const sqlLanguage = 14

func (s *Session) routineWith(oid int64) *catalog.Relation {
	if f := s.Catalog.ByOID(catalog.OID(oid)); f != nil && int64(f.OID) == oid && f.Kind == catalog.Function {
		return f
	}
	return nil
}

func listFunctions(s *Session, add func(row)) {
	listProcedures(s, add)
	for _, f := range s.Catalog.Functions() {
		r := f.Routine
		entry := row{
			"oid": f.OID, "proname": f.Name, "pronamespace": schemaOID(f.Schema), "proowner": f.Access.OwnerOID(), "prolang": sqlLanguage,
			"procost": 100, "prokind": "f", "proisstrict": r.IsStrict, "proretset": r.ReturnsSet, "provolatile": r.Volatility[:1],
			"pronargs": len(r.Params), "prorettype": resultType(f).OID(), "prosrc": r.Written, "proacl": s.grants(f),
		}
		if r.IsReturn {
			entry["prosrc"], entry["prosqlbody"] = "", sqlBody(f)
		}
		describeParams(f, entry)
		add(entry)
	}
}

func describeParams(f *catalog.Relation, entry row) {
	types, defaults := []int64{}, 0
	var names, modes []string
	for _, p := range f.Routine.Params {
		if types, names, modes = append(types, int64(p.Type.OID())), append(names, p.Name), append(modes, "i"); p.Default != nil {
			defaults++
		}
	}
	entry["proargtypes"], entry["pronargdefaults"] = types, defaults
	if returnsTable(f) {
		for _, c := range f.Columns {
			types, names, modes = append(types, int64(c.Type.OID())), append(names, c.Name), append(modes, "t")
		}
		entry["proallargtypes"], entry["proargmodes"] = types, modes
	}
	if cmp.Or(names...) != "" {
		entry["proargnames"] = names
	}
}

func returnsTable(f *catalog.Relation) bool { return f.ReturnsRows() && f.Routine.RowType == "" }

func resultType(f *catalog.Relation) vector.Type {
	if len(f.Columns) > 1 || f.Routine.RowType != "" {
		return vector.Record.Type()
	}
	return f.Columns[0].Type
}

func listStandardRoutines(s *Session, add func(row)) {
	for _, f := range s.Catalog.Functions() {
		entry := row{
			"specific_catalog": catalog.DatabaseName, "specific_schema": f.Schema, "specific_name": fmt.Sprint(f.Name, "_", f.OID),
			"routine_catalog": catalog.DatabaseName, "routine_schema": f.Schema, "routine_name": f.Name, "routine_type": "FUNCTION",
			"data_type": resultType(f).Name(), "routine_definition": f.Routine.Written,
		}
		if f.Held(s.Catalog.User) == 0 {
			continue
		}
		if resultType(f).Kind == vector.Array {
			entry["data_type"] = "ARRAY"
		}
		add(entry)
	}
}

// describingFunctions describe a function of either kind.
func describingFunctions() []function.Function {
	describing := func(name, summary string, ofLibrary func(*procedure) string, ofCatalog func(*catalog.Relation) string) function.Function {
		return define(name, summary, func(c call) (any, error) {
			if f := c.routineWith(c.number(0)); f != nil {
				return ofCatalog(f), nil
			}
			if p := proceduresByOID()[c.number(0)]; p != nil && ofLibrary != nil {
				return ofLibrary(p), nil
			}
			return nil, nil
		}, "oid -> text")
	}
	arguments := func(withDefaults bool) func(*catalog.Relation) string {
		return func(f *catalog.Relation) string { return columnList(f.Routine.Params, withDefaults) }
	}
	return []function.Function{
		describing("pg_get_function_arguments", "Returns a function's parameters.", (*procedure).argumentList, arguments(true)),
		describing("pg_get_function_identity_arguments", "Returns a function's parameters, without defaults.", (*procedure).argumentList, arguments(false)),
		describing("pg_get_function_result", "Returns a function's result type.", (*procedure).resultName, resultName),
		describing("pg_get_functiondef", "Returns the statement that makes a function written in SQL.", nil, routineDefinition),
		define("pg_get_function_sqlbody", "Returns a function's body, if it was written with `RETURN`.", func(c call) (any, error) {
			if f := c.routineWith(c.number(0)); f != nil && f.Routine.IsReturn {
				return sqlBody(f), nil
			}
			return nil, nil
		}, "oid -> text"),
		define("pg_function_is_visible", "Tells whether the search path finds a function.", func(c call) (any, error) {
			f := c.routineWith(c.number(0))
			return f == nil || c.Catalog.IsOnPath(f), nil
		}, "oid -> bool"),
	}
}

func columnList(columns []catalog.Column, withDefaults bool) string {
	parts := make([]string, len(columns))
	for i, c := range columns {
		if parts[i] = c.Type.Name(); c.Name != "" {
			parts[i] = sql.QuoteName(c.Name) + " " + parts[i]
		}
		if withDefaults && c.Default != nil {
			parts[i] += " DEFAULT " + c.Default.Text
		}
	}
	return strings.Join(parts, ", ")
}

func resultName(f *catalog.Relation) string {
	switch {
	case returnsTable(f):
		return "TABLE(" + columnList(f.Columns, false) + ")"
	case f.Routine.ReturnsSet:
		return "SETOF " + cmp.Or(f.Routine.RowType, f.Columns[0].Type.Name())
	}
	return f.Columns[0].Type.Name()
}

func sqlBody(f *catalog.Relation) string { return "RETURN " + f.Routine.Written }

func routineDefinition(f *catalog.Relation) string {
	r := f.Routine
	text := fmt.Sprintf("CREATE OR REPLACE FUNCTION %s(%s)\n RETURNS %s\n LANGUAGE sql\n", qualifiedName(f), columnList(r.Params, true), resultName(f))
	var options string
	if r.Volatility != "volatile" {
		options = " " + strings.ToUpper(r.Volatility)
	}
	if r.IsStrict {
		options += " STRICT"
	}
	if options != "" {
		text += options + "\n"
	}
	if r.IsReturn {
		return text + sqlBody(f) + "\n"
	}
	quote := "$function"
	for strings.Contains(r.Written, quote) {
		quote += "x"
	}
	return text + "AS " + quote + "$" + r.Written + quote + "$\n"
}

// routineNamed reads a regproc that is not one of the library's.
func (s *Session) routineNamed(name ast.Name, text string) (int64, error) {
	switch found := s.Catalog.Overloads(name); len(found) {
	case 0:
		return 0, sqlerr.New(sqlerr.UndefinedFunction, "function %q does not exist", text)
	case 1:
		return int64(found[0].OID), nil
	}
	return 0, sqlerr.New(sqlerr.AmbiguousFunction, "more than one function named %q", text)
}

// shownRoutine prints a regproc.
func (s *Session) shownRoutine(f *catalog.Relation) string {
	if found := s.Catalog.Overloads(ast.Name{Name: f.Name}); len(found) == 1 && found[0].OID == f.OID {
		return sql.QuoteName(f.Name)
	}
	return qualifiedName(f)
}

// catalogOf returns the OID of the system relation that lists a definition.
func (s *Session) catalogOf(oid catalog.OID) int {
	if s.routineWith(int64(oid)) != nil {
		return procCatalog
	}
	return classCatalog
}
