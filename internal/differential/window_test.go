//go:build unix

package differential

import (
	"fmt"
	"strings"
)

// windowCall returns a call with OVER whose value is the same however ties are ordered: one that
// counts rows is ordered by all the columns, so that the rows which tie cannot be told apart.
// That holds for only one such call in a SELECT, since two may order their ties differently.
func (g *generator) windowCall(k kind, s scope, mayCountRows bool) string {
	key := pick(g.dice, kinds)
	order := g.leaf(key, s) + g.direction()
	over := g.sometimes(50, "PARTITION BY "+g.list(2, func() string { return g.scalar(pick(g.dice, kinds), s, g.IntN(2)) })+" ")
	unit := g.oneOf("RANGE", "GROUPS")
	call := strings.Replace(g.expand(pick(g.dice, aggregates[k]), k, s, 1), "DISTINCT ", "", 1)
	call += g.sometimes(15, " FILTER (WHERE "+g.leaf(boolean, s)+")")
	if k == integer && g.percent(30) {
		call = g.oneOf("rank()", "dense_rank()")
	} else if k == number && g.percent(30) {
		call = g.oneOf("percent_rank()", "cume_dist()")
	}
	switch {
	case mayCountRows && g.percent(55):
		for _, c := range s.own {
			order += ", " + c.name
		}
		unit = "ROWS"
		if g.percent(60) {
			call = g.expand(g.oneOf("«first_value¦last_value¦lag¦lead»(«same»)", "nth_value(«same», «1¦2¦3»)", "«lag¦lead»(«same», «0¦2¦-1», «same»)"), k, s, 1)
		}
		if k == integer && g.percent(30) {
			call = g.oneOf("row_number()", "row_number()", "ntile(3)")
		}
	case g.percent(20):
		return call + " OVER (" + over + ")"
	}
	return call + " OVER (" + over + "ORDER BY " + order + g.sometimes(65, g.frame(unit, key)) + ")"
}

func (g *generator) frame(unit string, key kind) string {
	offsets := []string{"0", "1", "2"}
	if unit == "RANGE" {
		offsets = map[kind][]string{integer: offsets, number: {"0.5", "1", "1.5"}, date: {"interval '1 day'", "'36 hours'"}}[key]
	}
	bounds := []string{"UNBOUNDED PRECEDING", "CURRENT ROW", "UNBOUNDED FOLLOWING"}
	if offsets != nil {
		offset := "«" + strings.Join(offsets, "¦") + "»"
		bounds = []string{bounds[0], offset + " PRECEDING", bounds[1], offset + " FOLLOWING", bounds[2]}
	}
	start := g.IntN(len(bounds) - 1)
	end := pick(g.dice, bounds[max(start, 1):])
	exclusion := g.sometimes(30, " EXCLUDE «CURRENT ROW¦GROUP¦TIES¦NO OTHERS»")
	return g.fill(fmt.Sprintf(" %s BETWEEN %s AND %s%s", unit, bounds[start], end, exclusion), nil)
}
