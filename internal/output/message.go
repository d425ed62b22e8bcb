package output

import (
	"fmt"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// excerptReach is how many characters of a long line are shown on each side of the caret.
const excerptReach = 60

// Source is the SQL that a message is about.
type Source struct {
	Name      string // Of its file, if it has one.
	Text      string
	FirstLine int // The number of Text's first line.
}

// Error returns the lines that report an error: its SQLSTATE and cause, its place in the SQL, and the rest of its fields.
func Error(err *sqlerr.Error, source Source) string { return errorOn(nil, err, source) }

func errorOn(screen *Screen, err *sqlerr.Error, source Source) string {
	headline := screen.style().apply(red, "ERROR:") + visible(fmt.Sprintf("  %s (SQLSTATE %s)", err.Message, err.Code))
	return message(screen, headline, err, source)
}

// Notice returns the lines that report a notice or a warning.
func Notice(notice *sqlerr.Error) string {
	severity := "WARNING"
	if strings.HasPrefix(string(notice.Code), "00") {
		severity = "NOTICE"
	}
	return message(nil, visible(severity+":  "+notice.Message), notice, Source{})
}

func message(screen *Screen, headline string, e *sqlerr.Error, source Source) string {
	var text strings.Builder
	pointed := e.Position > 0 && source.Text != ""
	line, offset := source.FirstLine, min(e.Position-1, len(source.Text))
	if pointed {
		line += strings.Count(source.Text[:offset], "\n")
	}
	if source.Name != "" {
		fmt.Fprintf(&text, "%s:%d: ", Harmless(source.Name), line)
	}
	text.WriteString(headline + "\n")
	if pointed {
		text.WriteString(excerpt(screen, source.Text, offset, line))
	}
	for _, field := range [][2]string{{"DETAIL", e.Detail}, {"HINT", e.Hint}, {"CONTEXT", e.Where}} {
		if field[1] != "" {
			fmt.Fprintf(&text, "%s:  %s\n", field[0], visible(field[1]))
		}
	}
	return text.String()
}

// excerpt returns the line that holds a byte offset, and below it a caret.
func excerpt(screen *Screen, text string, offset, line int) string {
	rest, _, _ := strings.Cut(text[offset:], "\n")
	before := flatten(text[strings.LastIndexByte(text[:offset], '\n')+1 : offset])
	after := flatten(strings.TrimSuffix(rest, "\r"))
	if len(before) > excerptReach {
		before = append([]rune("..."), before[len(before)-excerptReach:]...)
	}
	if len(after) > excerptReach {
		after = append(after[:excerptReach], []rune("...")...)
	}
	label, lead, trail := fmt.Sprintf("LINE %d: ", line), string(before), string(after)
	if screen != nil {
		room, _ := screen.size()
		lead, trail = narrowed(unreordered(lead), unreordered(trail), room-len(label)-1)
	}
	return fmt.Sprintf("%s%s%s\n%*s%s\n", label, lead, trail, width(label+lead), "", screen.style().apply(red, "^"))
}

// narrowed cuts the text on each side of a caret to a width, since a line that wrapped would part the caret from its place.
func narrowed(lead, trail string, room int) (string, string) {
	const dots = "..."
	if leadRoom := room - min(width(trail), room/3); width(lead) > leadRoom {
		for lead != "" && width(lead) > leadRoom-len(dots) {
			_, lead, _, _ = uniseg.FirstGraphemeClusterInString(lead, -1)
		}
		lead = dots + strings.TrimLeft(lead, ".")
	}
	if room -= width(lead); width(trail) > room {
		trail = prefix(trail, room-len(dots)) + dots
	}
	return lead, trail
}

func flatten(text string) []rune { return []rune(visible(strings.ReplaceAll(text, "\t", " "))) }
