//go:build unix

package differential

import (
	"fmt"
	"slices"
	"strings"
)

// generator writes one query. Its budgets keep the query, and the rows that it makes, few enough to read.
type generator struct {
	dice
	aliases           int
	subqueries, joins int
}

func queryTrial(d dice) trial {
	g := &generator{dice: d, subqueries: d.IntN(5), joins: d.IntN(4)}
	// The first three tables have rows, and so come up more often.
	s := scope{relations: slices.Concat(tables[:3], tables[:3], tables[:2], tables)}
	wanted := g.someKinds()
	if d.percent(30) {
		return trial{sql: g.combined(s, wanted) + g.orderBy(1, len(wanted)), ordered: true, byValue: true}
	}
	return trial{sql: g.query(s, wanted...), byValue: true}
}

func (g *generator) alias() string {
	g.aliases++
	return fmt.Sprint("r", g.aliases)
}

func (g *generator) someKinds() []kind {
	return []kind{integer, pick(g.dice, kinds), pick(g.dice, kinds)}[:1+g.IntN(3)]
}

// query returns a query with columns of the wanted kinds.
func (g *generator) query(s scope, wanted ...kind) string {
	with := ""
	if g.subqueries > 0 && g.percent(15) {
		g.subqueries--
		with, s = g.with(s)
	}
	switch n := g.IntN(100); {
	case n < 6:
		return with + g.block("DISTINCT ON (1) ", s, wanted) + " ORDER BY 1" + strings.Replace(g.orderBy(1, len(wanted)), " ORDER BY", ",", 1)
	case n < 20:
		limit := g.fill(g.oneOf(" LIMIT «0¦1¦2¦3¦ALL»", " LIMIT «1¦2» OFFSET «1¦2»", " OFFSET «1¦3»"), nil)
		return with + g.combined(s, wanted) + g.orderBy(1, len(wanted)) + limit
	case n < 24:
		return with + g.combined(s, wanted) + g.orderBy(1, 1) + g.fill(" FETCH FIRST «1¦2» ROWS WITH TIES", nil)
	}
	return with + g.combined(s, wanted)
}

func (g *generator) orderBy(first, last int) string {
	var keys []string
	for _, i := range g.Perm(last - first + 1) {
		keys = append(keys, fmt.Sprint(first+i, g.direction()))
	}
	return " ORDER BY " + strings.Join(keys, ", ")
}

// with returns a WITH clause, and the scope in which its name is likely to be read.
func (g *generator) with(s scope) (string, scope) {
	wanted := g.someKinds()
	r := relation{"w" + g.alias(), numbered(wanted...)}
	clause := fmt.Sprintf("WITH %s (%s) AS %s(%s) ", r.name, namesOf(r.columns), g.oneOf("", "", "MATERIALIZED ", "NOT MATERIALIZED "), g.query(s, wanted...))
	if g.percent(35) {
		r.columns = numbered(integer, integer)
		step := s
		from, columns := g.item(s, false)
		step.own = append(columns, column{r.name + ".c1", integer}, column{r.name + ".c2", integer})
		clause = fmt.Sprintf("WITH RECURSIVE %[1]s (c1, c2) AS (SELECT 0, c1::bigint FROM (%s) v (c1) UNION %sSELECT %[1]s.c1 + 1, %[4]s::bigint FROM %[1]s %[5]sJOIN %s ON %s WHERE %[1]s.c1 < 2) ",
			r.name, g.query(s, integer), g.sometimes(50, "ALL "), g.scalar(integer, step, 1), g.sometimes(30, "LEFT "), from, g.link(columns, step.own[len(columns):]))
	}
	s.relations = slices.Concat(s.relations, slices.Repeat([]relation{r}, len(s.relations)*2))
	return clause, s
}

// combined returns a SELECT, or set operations over several.
func (g *generator) combined(s scope, wanted []kind) string {
	query := g.block(g.sometimes(12, "DISTINCT "), s, wanted)
	for g.subqueries > 0 && g.percent(18) {
		g.subqueries--
		query += g.fill(" «UNION¦UNION¦INTERSECT¦EXCEPT» «ALL ¦»", nil)
		if g.percent(30) {
			query += "(" + g.query(s, wanted...) + ")"
		} else {
			query += g.block("", s, wanted)
		}
	}
	return query
}

func (g *generator) block(quantifier string, s scope, wanted []kind) string {
	clauses := ""
	if g.percent(95) {
		clauses, s = g.fromWhere(s)
	}
	if g.percent(30) {
		var grouping string
		grouping, s = g.groupBy(s)
		clauses += grouping
	}
	targets, windows := make([]string, len(wanted)), 0
	for i, k := range wanted {
		switch n := g.IntN(100); {
		case n < 12:
			targets[i] = g.windowCall(k, s, windows == 0)
			windows++
		case n < 15:
			targets[i] = g.expand("unnest(ARRAY[«same», «same»])", k, s, 1)
		case n < 17 && k == integer:
			targets[i] = g.expand("generate_series(1, «int» % 4)", k, s, 1)
		default:
			targets[i] = g.scalar(k, s, g.IntN(3))
		}
	}
	return "SELECT " + quantifier + strings.Join(targets, ", ") + clauses
}

// groupBy returns the GROUP BY and HAVING clauses, and the scope of the groups.
func (g *generator) groupBy(rows scope) (string, scope) {
	s := scope{outer: rows.outer, relations: rows.relations, rows: &rows}
	key := func() string {
		c := pick(g.dice, rows.own)
		if g.percent(15) {
			c.name = "coalesce(" + c.name + ", " + g.leaf(c.kind, rows) + ")"
		}
		s.own = append(s.own, c)
		return c.name
	}
	set := func() string { return "(" + g.list(2, key) + ")" }
	var clause string
	switch n := g.IntN(100); {
	case n < 20 || len(rows.own) == 0:
		clause = " GROUP BY ()"
	case n < 70:
		clause = " GROUP BY " + g.list(2, key)
	default:
		clause = " GROUP BY " + g.sometimes(15, "DISTINCT ") + g.list(2, func() string {
			switch g.IntN(4) {
			case 0:
				return key()
			case 1:
				return "GROUPING SETS (" + g.list(2, set) + g.sometimes(50, ", ()") + ")"
			}
			return g.oneOf("ROLLUP ", "CUBE ") + set()
		})
		s.own = append(s.own, column{"grouping(" + namesOf(s.own) + ")", integer})
	}
	if g.percent(30) {
		clause += " HAVING " + g.scalar(boolean, s, 1+g.IntN(2))
	}
	return clause, s
}
