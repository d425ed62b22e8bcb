//go:build unix

package differential

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/library"
)

// samples are values of each type, as text.
var samples = map[string][]string{
	"bool":    {"true", "false"},
	"int2":    {"0", "1", "-1", "2", "7", "-12", "300", "32767", "-32768"},
	"int4":    {"0", "1", "1", "-1", "2", "2", "3", "5", "-3", "12", "65", "2024", "-2147483648"},
	"int8":    {"0", "1", "-1", "2", "9", "1000", "-77", "5000000000", "9223372036854775807", "-9223372036854775808"},
	"float4":  {"0", "1", "-1.5", "0.1", "2.5", "1e10", "3e38", "NaN", "Infinity"},
	"float8":  {"0", "-0", "1", "-1", "0.5", "2.5", "-3.5", "0.1", "45", "1234.5678", "1e-7", "1e300", "NaN", "Infinity", "-Infinity"},
	"numeric": {"0", "0.00", "1", "-1", "0.5", "2.50", "-3.5", "10", "0.001", "1234.5678", "99999.999", "123456789012.345678", "NaN"},
	"text": {
		"", " ", "a", "b", "abc", "Hello, World", "  pad  ", "a,b,,c", "año", "ÉCOLE 日本", "it''s", `a\b`, "12", "-1.5", "t", "a%", "_b_", "(a|b)+", `(\w)(\w)`, "g", "i",
		"day", "month", "hour", "epoch", "week", "year", "second", "Asia/Tokyo", "UTC", "YYYY-MM-DD", "HH24:MI:SS", "FM999D00", "2024-02-29", "hex", "base64", "%s-%L",
	},
	"varchar":     {"", "a", "abc ", "B"},
	"bpchar":      {"", "a", "abc  ", "B "},
	"bytea":       {"", "abc", `\x00ff10`},
	"date":        {"2024-02-29", "2023-12-31", "2000-01-01", "1969-07-20", "0044-03-15 BC", "infinity"},
	"time":        {"00:00", "12:34:56.789", "23:59:59.999999", "24:00"},
	"timestamp":   {"2024-02-29 12:34:56.789", "2023-12-31 23:59:59", "2021-01-03", "1969-07-20 20:17:40", "1600-01-31 01:00", "-infinity"},
	"timestamptz": {"2024-03-10 07:30+00", "2023-10-29 01:30:00.5+02", "1999-12-31 23:00-08", "infinity"},
	"interval":    {"0", "1 day", "24 hours", "1 mon", "-90 minutes", "1 year 2 mons -3 days 04:05:06.7", "0.000001 seconds"},
	"uuid":        {"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "00000000-0000-0000-0000-000000000000"},
	"json":        {"null", "1.50", `"a"`, `[1, "a", null]`, `{"b": 1,  "a": {"b": [2]}, "b": null}`},
	"jsonb":       {"null", "true", "1.50", `"a"`, "[]", "{}", `[1, "a", null, [2]]`, `["a", "b"]`, `{"b": 1, "a": {"b": [2], "c": null}}`},
	"_int4":       {"{}", "{1}", "{1,2,3}", "{2,NULL,2}"},
	"_numeric":    {"{}", "{1.0,2.50}", "{NULL,1}"},
	"_text":       {"{}", "{a}", "{a,b}", "{a,b,0}", "{1,NULL}", `{"x y",""}`},
}

var sampledTypes = slices.Sorted(maps.Keys(samples))

// kin are the types that may stand where another is wanted, so that overloads must be resolved.
var kin = [][]string{
	{"int2", "int4", "int8", "numeric", "float4", "float8"}, {"text", "varchar", "bpchar"},
	{"date", "timestamp", "timestamptz"}, {"time", "interval"}, {"json", "jsonb"}, {"_int4", "_numeric"},
}

type signature struct {
	name string
	args []string
}

// signatures are PostgreSQL's own, for each name that FlowSQL has too.
type signatures []signature

func signaturesOf(t *testing.T, postgres *pgconn.PgConn) signatures {
	const query = `
		SELECT name, (SELECT string_agg(typname, ' ' ORDER BY n) FROM unnest(args) WITH ORDINALITY a (oid, n) JOIN pg_type USING (oid))
		FROM (SELECT proname, proargtypes::oid[] FROM pg_proc WHERE prokind = 'f' AND provolatile <> 'v' AND pronargs > 0
			UNION SELECT oprname, ARRAY[oprleft, oprright] FROM pg_operator) s (name, args)`
	var all signatures
	for _, row := range run(t, postgres, trial{sql: query}).rows {
		name, args, _ := strings.Cut(row, " | ")
		s := signature{name, strings.Fields(args)}
		isForeign := func(arg string) bool { return samples[arg] == nil && !isPolymorphic(arg) }
		if library.Registry().Lookup(name) != nil && !slices.ContainsFunc(s.args, isForeign) {
			all = append(all, s)
		}
	}
	return all
}

func isPolymorphic(name string) bool {
	return slices.Contains([]string{"any", "anyelement", "anynonarray", "anycompatible", "anyarray", "anycompatiblearray"}, name)
}

// trial makes one call, cast or choice. There is a single operation, so even its error is settled.
func (all signatures) trial(d dice) trial {
	c := &call{dice: d}
	var e string
	switch n := d.IntN(100); {
	case n < 12:
		to := d.oneOf(pick(d, sampledTypes), pick(d, sampledTypes), d.oneOf("numeric(6,2)", "numeric(25,4)", "varchar(3)", "char(5)", "timestamp(1)", "time(0)"))
		if element, isArray := strings.CutPrefix(to, "_"); isArray {
			to = element + "[]"
		}
		e = fmt.Sprintf("CAST(%s AS %s)", c.argument(pick(d, sampledTypes)), to)
	case n < 24:
		family := pick(d, kin)
		e = d.fill(d.oneOf("«coalesce¦nullif¦greatest¦least»(«x», «x»)", "CASE WHEN «true¦false» THEN «x» ELSE «x» END", "ARRAY[«x», «x»]",
			"«x» IS DISTINCT FROM «x»", "«x» IN («x», «x»)", "(SELECT «x» UNION ALL SELECT «x» OFFSET 1)", "«x» = ANY (ARRAY[«x»])", "ROW(«x», «x»)"),
			func(string) string { return c.argument(pick(d, family)) })
	default:
		e = c.of(pick(d, all))
	}
	if len(c.columns) > 0 {
		// With OFFSET, PostgreSQL too computes the call on a row instead of folding it.
		e += " FROM (SELECT " + strings.Join(c.columns, ", ") + " OFFSET 0) v"
	}
	return trial{sql: "SELECT " + e + " LIMIT 20", ordered: true}
}

// call gathers the arguments that come from columns.
type call struct {
	dice
	columns []string
}

func (c *call) of(s signature) string {
	element := c.oneOf("int4", "numeric", "text")
	args := make([]string, len(s.args))
	for i, name := range s.args {
		switch name {
		case "any", "anynonarray":
			name = pick(c.dice, sampledTypes)
		case "anyelement", "anycompatible":
			name = element
		case "anyarray", "anycompatiblearray":
			name = "_" + element
		}
		args[i] = c.argument(name)
	}
	switch {
	case !function.IsOperator(s.name):
		return fmt.Sprintf("%q(%s)", s.name, strings.Join(args, ", "))
	case len(args) == 1:
		return s.name + " " + args[0]
	}
	return args[0] + " " + s.name + " " + args[1]
}

func (c *call) argument(name string) string {
	for _, family := range kin {
		if slices.Contains(family, name) && c.percent(12) {
			name = pick(c.dice, family)
		}
	}
	value := "'" + pick(c.dice, samples[name]) + "'"
	if c.percent(4) {
		value = "NULL"
	}
	if c.percent(8) {
		return value
	}
	if element, isArray := strings.CutPrefix(name, "_"); isArray {
		name = element + "[]"
	} else if name == "numeric" && value != "'NaN'" && c.percent(40) {
		name = c.oneOf("numeric(18,6)", "numeric(14,2)", "numeric(30,8)")
	}
	if value += "::" + name; c.percent(40) {
		return value
	}
	column := fmt.Sprint("c", len(c.columns))
	c.columns = append(c.columns, value+" "+column)
	return column
}
