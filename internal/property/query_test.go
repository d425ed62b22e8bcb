package property

import (
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"
)

// timing says how a relation's changes stand to the watermark of its column ts.
type timing uint8

const (
	untimed timing = iota // It reads no stream, so it has no watermark.
	timely                // No change is behind the watermark.
	revised               // Any may be.
)

// relation is something that can stand in FROM.
type relation struct {
	sql    string
	timing timing
}

// query is a drawn query, with what it needs.
type query struct {
	sql     string
	sources []source
	views   []string // Statements that create the materialized views that it reads.
	// mayBeLate says that it takes windows or time bounds over revised rows, which the dialect lets it drop as too late.
	mayBeLate bool
}

// composer draws a query by nesting forms.
type composer struct {
	query
	t       *rapid.T
	leaves  []source
	forms   []form
	ctes    []relation // Those in scope.
	lastCTE int
}

// budget bounds a relation's size.
type budget struct {
	depth   int
	factors int // The most relations whose rows are multiplied.
}

// drawQuery draws a query over some of the sources, whose outermost form is top and whose others are among inner.
func drawQuery(t *rapid.T, top form, inner []form, leaves []source) query {
	c := &composer{t: t, leaves: leaves, forms: inner}
	c.sql = c.apply(top, budget{depth: pick(t, []int{1, 2, 2, 3, 3, 4}), factors: 3}).sql
	return c.query
}

// apply returns a form as a query, without brackets.
func (c *composer) apply(f form, b budget) relation {
	isBinary := strings.Contains(f.template, "$2")
	b.depth--
	budgets := []budget{b}
	if isBinary {
		budgets = append(budgets, b)
	}
	if f.traits&multiplies != 0 {
		budgets[0].factors = rapid.IntRange(1, b.factors-1).Draw(c.t, "factors on the left")
		budgets[1].factors -= budgets[0].factors
	}
	var with string
	var inputs []relation
	if isBinary && pick(c.t, []bool{false, false, false, true}) {
		// Both sides read one CTE, at least one of them directly.
		body := c.relation(budget{b.depth, min(budgets[0].factors, budgets[1].factors)})
		c.lastCTE++
		cte := relation{fmt.Sprint("cte", c.lastCTE), body.timing}
		with = fmt.Sprintf("WITH %s AS %s(SELECT * FROM %s x) ", cte.sql, expand(c.t, "{|MATERIALIZED }"), body.sql)
		c.ctes = append(c.ctes, cte)
		inputs = []relation{cte, c.relation(budget{min(b.depth, 1), 1})}
		c.ctes = c.ctes[:len(c.ctes)-1]
		if rapid.Bool().Draw(c.t, "swap") {
			slices.Reverse(inputs)
		}
	} else {
		for _, b := range budgets {
			inputs = append(inputs, c.relation(b))
		}
	}
	sql := strings.NewReplacer("$1", inputs[0].sql, "$2", inputs[len(inputs)-1].sql).Replace(expand(c.t, f.template))
	return relation{with + sql, c.timingOf(f, inputs)}
}

func (c *composer) timingOf(f form, inputs []relation) timing {
	has := func(wanted timing) bool {
		return slices.ContainsFunc(inputs, func(input relation) bool { return input.timing == wanted })
	}
	c.mayBeLate = c.mayBeLate || f.traits&readsTime != 0 && has(revised) || f.traits&merges != 0 && has(timely) && has(untimed)
	switch {
	case !has(timely) && !has(revised):
		return untimed
	case f.traits&keepsTime != 0 && !has(untimed) && !has(revised):
		return timely
	}
	return revised
}

func (c *composer) relation(b budget) relation {
	if b.depth == 0 || pick(c.t, []bool{true, false, false, false}) {
		return c.leaf()
	}
	fitting := slices.DeleteFunc(slices.Clone(c.forms), func(f form) bool { return f.traits&multiplies != 0 && b.factors < 2 })
	inner := c.apply(pick(c.t, fitting), b)
	if len(c.ctes) == 0 && rapid.IntRange(0, 9).Draw(c.t, "materialize") == 9 {
		name := fmt.Sprint("view", len(c.views)+1)
		c.views = append(c.views, fmt.Sprintf("CREATE MATERIALIZED VIEW %s AS %s", name, inner.sql))
		return relation{name, inner.timing}
	}
	return relation{"(" + inner.sql + ")", inner.timing}
}

func (c *composer) leaf() relation {
	if len(c.ctes) > 0 {
		return c.ctes[len(c.ctes)-1]
	}
	leaf := pick(c.t, c.leaves)
	if !slices.Contains(c.sources, leaf) {
		c.sources = append(c.sources, leaf)
	}
	if leaf.kind == stream {
		return relation{leaf.name, timely}
	}
	return relation{leaf.name, untimed}
}

func formsWith(wanted traits) []form {
	return slices.DeleteFunc(slices.Clone(forms), func(f form) bool { return f.traits&wanted != wanted })
}
