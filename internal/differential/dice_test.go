//go:build unix

package differential

import (
	"math/rand/v2"
	"regexp"
	"strings"
)

type dice struct{ *rand.Rand }

func (d dice) percent(chance int) bool { return d.IntN(100) < chance }

func (d dice) oneOf(choices ...string) string { return pick(d, choices) }

// sometimes returns the text with a chance in percent, and otherwise nothing.
func (d dice) sometimes(chance int, text string) string {
	if d.percent(chance) {
		return text
	}
	return ""
}

// list returns up to most items, and at least one.
func (d dice) list(most int, item func() string) string {
	items := make([]string, 1+d.IntN(most))
	for i := range items {
		items[i] = item()
	}
	return strings.Join(items, ", ")
}

func pick[T any](d dice, choices []T) T { return choices[d.IntN(len(choices))] }

var hole = regexp.MustCompile(`«[^»]*»`)

// fill replaces each «a¦b» in a template by one of its choices, and each other «name» by what value makes of it.
func (d dice) fill(template string, value func(name string) string) string {
	return hole.ReplaceAllStringFunc(template, func(h string) string {
		if h = strings.Trim(h, "«»"); strings.Contains(h, "¦") {
			return pick(d, strings.Split(h, "¦"))
		}
		return value(h)
	})
}
