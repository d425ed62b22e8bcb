package library

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/vector/function"
)

const manualIntroduction = `# Functions and operators

Calls resolve as in PostgreSQL, so an argument may be of any type that casts implicitly to the one shown.
In a signature, ~T~ is one type throughout, ~any~ is any type, and ~...~ repeats the last argument.
An aggregate also works with ~OVER~. An ordered-set aggregate takes its last arguments from ~WITHIN GROUP~.

This page is generated. To update it, run ~go test ./internal/manual -update~.
`

var classNotes = map[function.Class]string{
	function.SetReturning: " Returns a set of rows.",
	function.OrderedSet:   " Needs `WITHIN GROUP`.",
}

// Manual returns the reference of the built-in functions in Markdown, with a table for each category.
func Manual() string {
	var categories []string
	rows := map[string][]string{}
	for _, f := range slices.Concat(families()...) {
		if rows[f.Category] == nil {
			categories = append(categories, f.Category)
		}
		rows[f.Category] = append(rows[f.Category], manualRow(f))
	}
	page := strings.ReplaceAll(manualIntroduction, "~", "`")
	for _, category := range categories {
		slices.Sort(rows[category])
		page += fmt.Sprintf("\n## %s\n\n| Name | Signatures | Description |\n|---|---|---|\n%s",
			category, strings.Join(rows[category], ""))
	}
	return page
}

func manualRow(f function.Function) string {
	cells := []string{
		"`" + strings.Join(append([]string{f.Name}, f.Aliases...), "`, `") + "`",
		strings.Join(signatures(f), "<br>"),
		f.Summary + classNotes[f.Class],
	}
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(cell, "|", `\|`)
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}

// signatures describes the overloads. Three or more that differ in only one type share a line.
func signatures(f function.Function) []string {
	const worthSharing = 3
	types := map[string][]string{}
	for _, overload := range f.Overloads {
		if shape, varied := shapeOf(f.Name, overload); shape != "" {
			types[shape] = append(types[shape], varied.String())
		}
	}
	var lines []string
	for _, overload := range f.Overloads {
		line := "`" + overload.Describe(f.Name) + "`"
		if shape, _ := shapeOf(f.Name, overload); len(types[shape]) >= worthSharing {
			line = "`" + shape + "` for " + strings.Join(types[shape], ", ")
		}
		if !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

// shapeOf describes an overload with T in place of its first argument's type, which it also returns.
// The shape is empty if there is no argument, or T has a meaning already.
func shapeOf(name string, overload function.Overload) (shape string, varied function.Pattern) {
	patterns := append(slices.Clone(overload.Args), overload.Result)
	if len(overload.Args) == 0 || slices.Contains(patterns, function.AnyElement) || slices.Contains(patterns, function.AnyArray) {
		return "", 0
	}
	varied = patterns[0]
	for i := range patterns {
		if patterns[i] == varied {
			patterns[i] = function.AnyElement
		}
	}
	overload.Args, overload.Result = patterns[:len(overload.Args)], patterns[len(overload.Args)]
	return overload.Describe(name), varied
}
