package output

import (
	"fmt"
	"strings"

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
func Error(err *sqlerr.Error, source Source) string {
	return message(fmt.Sprintf("ERROR:  %s (SQLSTATE %s)", err.Message, err.Code), err, source)
}

// Notice returns the lines that report a notice or a warning.
func Notice(notice *sqlerr.Error) string {
	severity := "WARNING"
	if strings.HasPrefix(string(notice.Code), "00") {
		severity = "NOTICE"
	}
	return message(severity+":  "+notice.Message, notice, Source{})
}

func message(headline string, e *sqlerr.Error, source Source) string {
	var text strings.Builder
	pointed := e.Position > 0 && source.Text != ""
	line, offset := source.FirstLine, min(e.Position-1, len(source.Text))
	if pointed {
		line += strings.Count(source.Text[:offset], "\n")
	}
	if source.Name != "" {
		fmt.Fprintf(&text, "%s:%d: ", source.Name, line)
	}
	text.WriteString(visible(headline) + "\n")
	if pointed {
		text.WriteString(excerpt(source.Text, offset, line))
	}
	for _, field := range [][2]string{{"DETAIL", e.Detail}, {"HINT", e.Hint}, {"CONTEXT", e.Where}} {
		if field[1] != "" {
			fmt.Fprintf(&text, "%s:  %s\n", field[0], visible(field[1]))
		}
	}
	return text.String()
}

// excerpt returns the line that holds a byte offset, and below it a caret.
func excerpt(text string, offset, line int) string {
	rest, _, _ := strings.Cut(text[offset:], "\n")
	before := flatten(text[strings.LastIndexByte(text[:offset], '\n')+1 : offset])
	after := flatten(strings.TrimSuffix(rest, "\r"))
	if len(before) > excerptReach {
		before = append([]rune("..."), before[len(before)-excerptReach:]...)
	}
	if len(after) > excerptReach {
		after = append(after[:excerptReach], []rune("...")...)
	}
	lead := fmt.Sprintf("LINE %d: %s", line, string(before))
	return fmt.Sprintf("%s%s\n%*s^\n", lead, string(after), width(lead), "")
}

func flatten(text string) []rune { return []rune(visible(strings.ReplaceAll(text, "\t", " "))) }
