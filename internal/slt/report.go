package slt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/internal/output"
	"github.com/flowsql/flowsql/internal/sqlerr"
)

// maxListed is how many lines of a result a report shows.
const maxListed = 40

func (p *pass) report(r *record, fault string) string {
	summary, details, _ := strings.Cut(fault, "\n")
	return fmt.Sprintf("%s:%d: %s\n%s%s\n", p.path, r.line, summary, indent(r.sql+"\n"), details)
}

func describe(err error, r *record) string {
	return output.Error(sqlerr.From(err), output.Source{Text: r.sql, FirstLine: r.line + 1})
}

// contrast lists two results around their first difference. A hash says little, so the rows follow it.
func contrast(want, got, rows []string) string {
	same := 0
	for same < len(want) && same < len(got) && want[same] == got[same] {
		same++
	}
	from := 0
	if same >= maxListed {
		from = same - maxListed/4
	}
	text := listing("expected", want, from) + listing("actual", got, from)
	if len(got) == 1 && hashLine.MatchString(got[0]) {
		text += listing("actual rows", rows, 0)
	}
	return text
}

func listing(title string, lines []string, from int) string {
	if len(lines) == 0 {
		return title + ": no rows\n"
	}
	to := min(len(lines), from+maxListed)
	shown := slices.Clone(lines[from:to])
	if from > 0 {
		title += fmt.Sprintf(", from line %d", from+1)
	}
	if to < len(lines) {
		shown = append(shown, fmt.Sprintf("... and %d more", len(lines)-to))
	}
	return title + ":\n" + indent(strings.Join(shown, "\n")+"\n")
}

func indent(text string) string {
	var indented strings.Builder
	for line := range strings.Lines(text) {
		indented.WriteString("    " + line)
	}
	return indented.String()
}
