//go:build unix

package differential

import "slices"

// kind is a family of types whose members may be mixed.
type kind string

const (
	integer kind = "int"
	number  kind = "num"
	text    kind = "text"
	boolean kind = "bool"
	date    kind = "date"
)

var kinds = []kind{integer, integer, integer, integer, number, text, text, boolean, date}

type column struct {
	name string
	kind kind
}

// scope is what an expression may read.
type scope struct {
	own, outer []column
	relations  []relation
	rows       *scope // Not nil where aggregates may stand: what their arguments read.
}

// inner returns the scope at the start of a subquery.
func (s scope) inner() scope {
	return scope{outer: slices.Concat(s.own, s.outer), relations: s.relations}
}

// scalars are templates that cannot fail, so that any plan must give the same outcome.
// «x» is of some kind, the same throughout.
var scalars = map[kind][]string{
	integer: {
		"(«int» «+¦-» «int»)", "(«int» «*¦/¦%» «2¦3»)", "abs(«int»)", "length(«text»)", "«bool»::int", "(«date» - «date»)",
		"(«int» / nullif(«int», 0))", "«int»::«bigint¦int»",
	},
	number: {"(«num» «+¦-» «num»)", "(«num» «+¦-» «int»)", "(«num» * «2¦0.5»)", "«int»::«numeric¦float8¦numeric(12,1)»", "«abs¦floor»(«num»)", "coalesce(«int», «num»)"},
	text:   {"(«text» || «text»)", "«upper¦lower¦reverse»(«text»)", "«int»::text", "left(«text», 1)", "concat(«text», «int»)"},
	date:   {"(«date» + «1¦2¦-1»)"},
	boolean: {
		"(«x» «=¦=¦=¦<>¦<¦<=¦>¦>=» «x»)", "(«x» = «x»)", "(«int» «=¦<¦>=» «int»)", "(«int» «=¦<¦>» «num»)", "(«bool» «AND¦OR» «bool»)", "(«bool» AND «bool»)", "(NOT «bool»)",
		"(«x» IS «NOT ¦»NULL)", "(«x» IS «NOT ¦»DISTINCT FROM «x»)", "(«bool» IS «NOT ¦»«TRUE¦FALSE»)", "(«x» «NOT ¦»BETWEEN «x» AND «x»)",
		"(«x» «NOT ¦»IN («x», «x», «x»))", "(«int» «NOT ¦»IN (1, 2«, NULL¦¦, 2.5»))", "(«x» «=¦<>¦<» «ANY¦ALL» (ARRAY[«x», «x»]))",
		"((«x», «int») «=¦<>¦<¦>=» («x», «int»))", "(«text» «NOT ¦»LIKE «'a%'¦'_'¦'%b'»)",
	},
}

// choices are templates for every kind. «same» is of that kind.
var choices = []string{
	"«coalesce¦coalesce¦nullif¦greatest¦least»(«same», «same»)", "CASE WHEN «bool» THEN «same» ELSE «same» END",
	"CASE WHEN «bool» THEN «same» END", "CASE «x» WHEN «x» THEN «same» WHEN «x» THEN «same» END",
}

var literals = map[kind][]string{
	integer: {"0", "1", "1", "2", "2", "3", "(-1)", "2::bigint", "1::smallint", "NULL::int"},
	number:  {"0.5", "1.0", "2.50", "2::float8", "NULL::numeric"},
	text:    {"'a'::text", "'b'::text", "'ab'::varchar", "''::text", "NULL::text"},
	boolean: {"true", "true", "false", "NULL::boolean"},
	date:    {"date '2024-01-02'", "date '2024-01-01'"},
}

var aggregates = map[kind][]string{
	integer: {"count(*)", "count(*)", "count(«DISTINCT ¦»«x»)", "«min¦max¦bit_or»(«int»)", "sum(«DISTINCT ¦¦»«int»::int)"},
	number:  {"«sum¦min¦max»(«num»)", "«sum¦avg»(«DISTINCT ¦¦»«int» + 0.0)"},
	text:    {"«min¦max»(«text»)"},
	boolean: {"«bool_and¦bool_or¦every»(«bool»)"},
	date:    {"«min¦max»(«date»)"},
}

func (g *generator) scalar(k kind, s scope, depth int) string {
	switch n := g.IntN(100); {
	case s.rows != nil && n < 35:
		return g.aggregate(k, *s.rows, depth)
	case depth == 0:
		return g.leaf(k, s)
	case g.subqueries > 0 && g.percent(40):
		g.subqueries--
		return g.subquery(k, s.inner(), func(k kind) string { return g.scalar(k, s, g.IntN(depth)) })
	case n > 75:
		return g.expand(pick(g.dice, choices), k, s, depth)
	}
	return g.expand(pick(g.dice, scalars[k]), k, s, depth)
}

func (g *generator) expand(template string, same kind, s scope, depth int) string {
	x := pick(g.dice, kinds)
	return g.fill(template, func(name string) string {
		k := kind(name)
		switch name {
		case "x":
			k = x
		case "same":
			k = same
		}
		return g.scalar(k, s, g.IntN(max(depth, 1)))
	})
}

func (g *generator) leaf(k kind, s scope) string {
	columns := s.own
	if len(s.outer) > 0 && g.percent(30) {
		columns = s.outer
	}
	if found := ofKind(columns, k); len(found) > 0 && g.percent(85) {
		return pick(g.dice, found).name
	}
	return pick(g.dice, literals[k])
}

func ofKind(columns []column, k kind) []column {
	return slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return c.kind != k })
}

func (g *generator) aggregate(k kind, rows scope, depth int) string {
	// An aggregate of outer columns alone belongs to the outer query, where it is seldom allowed.
	if g.percent(80) {
		rows.outer = nil
	}
	call := g.expand(pick(g.dice, aggregates[k]), k, rows, depth+1)
	if arg := g.leaf(k, rows); k == text && g.percent(40) {
		call = "string_agg(" + g.sometimes(30, "DISTINCT ") + arg + ", ',' ORDER BY " + arg + g.direction() + ")"
	} else if k != boolean && g.percent(8) {
		call = g.oneOf("mode()", "percentile_disc(0.5)") + " WITHIN GROUP (ORDER BY " + arg + g.direction() + ")"
	}
	if g.percent(15) {
		call += " FILTER (WHERE " + g.scalar(boolean, rows, 1) + ")"
	}
	return call
}

func (g *generator) direction() string {
	return g.oneOf("", "", " DESC", " NULLS FIRST", " DESC NULLS LAST")
}

// subquery returns a value that reads a query. Operand makes a value outside it.
func (g *generator) subquery(k kind, s scope, operand func(kind) string) string {
	x, y := pick(g.dice, kinds), pick(g.dice, kinds)
	switch n := g.IntN(100); {
	case k == boolean && n < 30:
		return "(" + g.sometimes(40, "NOT ") + "EXISTS (" + g.query(s, x) + "))"
	case k == boolean && n < 75:
		return "(" + operand(x) + g.fill(g.oneOf(" «NOT ¦»IN (", " «=¦<>¦<¦>=» «ANY¦ALL» ("), nil) + g.query(s, x) + "))"
	case k == boolean && n < 88:
		return "((" + operand(x) + ", " + operand(y) + g.oneOf(") IN (", ") NOT IN (", ") < ANY (", ") <> ALL (") + g.query(s, x, y) + "))"
	case n%10 == 0:
		return "(ARRAY(SELECT * FROM (" + g.query(s, k) + ") " + g.alias() + " ORDER BY 1" + g.direction() + "))[" + g.oneOf("1", "2") + "]"
	case n%10 < 5:
		return "(SELECT * FROM (" + g.query(s, k) + ") " + g.alias() + " ORDER BY 1" + g.direction() + " LIMIT 1" + g.sometimes(20, " OFFSET 1") + ")"
	}
	from, rows := g.fromWhere(s)
	s.rows = &rows
	if g.percent(70) {
		return "(SELECT " + g.aggregate(k, rows, 0) + from + ")"
	}
	return "(SELECT " + g.scalar(k, s, 1) + from + " HAVING " + g.oneOf("true", g.scalar(boolean, s, 1)) + ")"
}
