//go:build unix

package differential

import (
	"fmt"
	"slices"
	"strings"
)

type relation struct {
	name    string
	columns []column
}

var tables = []relation{
	{"t1", []column{{"id", integer}, {"a", integer}, {"b", integer}, {"n", number}, {"f", number}, {"s", text}, {"p", boolean}, {"d", date}}},
	{"t2", []column{{"id", integer}, {"a", integer}, {"c", integer}, {"n", number}, {"f", number}, {"s", text}, {"p", boolean}, {"d", date}}},
	{"t3", []column{{"k", integer}, {"a", integer}, {"s", text}}},
	{"t0", []column{{"a", integer}, {"s", text}, {"n", number}}},
}

// fromWhere returns the FROM and WHERE clauses of a block that starts with the scope, and the scope after them.
func (g *generator) fromWhere(s scope) (string, scope) {
	from, columns := g.joined(s)
	if s.own = columns; g.joins > 0 && g.percent(20) {
		g.joins--
		next, columns := g.item(s, true)
		from, s.own = from+", "+next, slices.Concat(s.own, columns)
	}
	var conditions []string
	if len(s.outer) > 0 && g.percent(60) {
		conditions = append(conditions, g.link(s.own, s.outer))
	}
	if g.percent(50) {
		conditions = append(conditions, g.scalar(boolean, s, 1+g.IntN(2)))
	}
	if len(conditions) > 0 {
		from += " WHERE " + strings.Join(conditions, g.oneOf(" AND ", " AND ", " OR "))
	}
	return " FROM " + from, s
}

// link returns a comparison between two sets of columns.
func (g *generator) link(left, right []column) string {
	k := pick(g.dice, kinds)
	if len(ofKind(left, k)) == 0 || len(ofKind(right, k)) == 0 {
		k = integer
	}
	operator := g.oneOf(" = ", " = ", " = ", " = ", " < ", " >= ", " <> ", " IS NOT DISTINCT FROM ")
	return g.leaf(k, scope{own: left}) + operator + g.leaf(k, scope{own: right})
}

func (g *generator) joined(s scope) (string, []column) {
	from, columns := g.item(s, false)
	for g.joins > 0 && g.percent(45) {
		g.joins--
		join := g.oneOf(" JOIN ", " JOIN ", " LEFT JOIN ", " LEFT JOIN ", " RIGHT JOIN ", " FULL JOIN ", " CROSS JOIN ")
		both := s
		both.own = columns
		right, added := g.item(both, join != " RIGHT JOIN " && join != " FULL JOIN ")
		if g.joins > 0 && g.percent(20) {
			if right, added = g.joined(s); strings.HasSuffix(right, " ") {
				right = "(" + right + ")"
			}
		}
		both.own = slices.Concat(columns, added)
		from += join + right
		switch {
		case join == " CROSS JOIN ":
		case g.percent(12):
			from += " ON " + g.scalar(boolean, both, 1)
		default:
			from += " ON " + g.link(columns, added)
			if g.percent(35) {
				from += g.oneOf(" AND ", " AND ", " OR ") + g.scalar(boolean, both, 1)
			}
		}
		// The space tells a join from a single item, which may not stand in parentheses.
		from, columns = from+" ", both.own
	}
	return from, columns
}

// item returns an item of FROM with its columns. The scope's own columns are those to its left.
func (g *generator) item(s scope, mayBeLateral bool) (string, []column) {
	prefix := ""
	if mayBeLateral && g.percent(50) {
		prefix = "LATERAL "
	} else {
		s.own = nil
	}
	s = s.inner()
	var r relation
	switch n := g.IntN(100); {
	case n < 35 && g.subqueries > 0:
		g.subqueries--
		wanted := g.someKinds()
		r = relation{prefix + "(" + g.query(s, wanted...) + ")", numbered(wanted...)}
	case n < 40:
		r = relation{prefix + g.fill("generate_series(«0¦1», ", nil) + g.leaf(integer, scope{own: s.outer}) + " % 4) WITH ORDINALITY", numbered(integer, integer)}
	case n < 44:
		r = relation{prefix + g.expand("unnest(ARRAY[«int», «int», «int»], ARRAY[«text»])", "", scope{own: s.outer}, 1), numbered(integer, text)}
	case n < 49:
		row := func() string { return g.expand("(«int», «text»)", "", scope{own: s.outer}, 1) }
		r = relation{prefix + "(VALUES " + g.list(3, row) + ")", numbered(integer, text)}
	case n < 54:
		// The columns that USING merges come first, and the others keep their places behind them.
		r = relation{g.fill("(t3 «¦LEFT ¦RIGHT ¦FULL »JOIN «t1¦t2¦t0» USING (a, s))", nil), numbered(integer, text, integer)}
	default:
		r = pick(g.dice, s.relations)
	}
	alias := g.alias()
	columns := make([]column, len(r.columns))
	for i, c := range r.columns {
		columns[i] = column{alias + "." + c.name, c.kind}
	}
	if r.columns[0].name == "c1" {
		alias += " (" + namesOf(r.columns) + ")"
	}
	return r.name + " " + alias, columns
}

func numbered(kinds ...kind) []column {
	columns := make([]column, len(kinds))
	for i, k := range kinds {
		columns[i] = column{fmt.Sprint("c", i+1), k}
	}
	return columns
}

func namesOf(columns []column) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.name
	}
	return strings.Join(names, ", ")
}
