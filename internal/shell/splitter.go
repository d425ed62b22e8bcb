package shell

import (
	"strings"

	"github.com/flowsql/flowsql/internal/output"
	"github.com/flowsql/flowsql/sql"
)

// cheapBytes is how much unfinished text may be lexed again for each line with a semicolon.
const cheapBytes = 16 << 10

// splitter gathers lines into statements.
type splitter struct {
	name      string
	text      strings.Builder // An unfinished statement, quote or comment.
	firstLine int
}

func (s *splitter) isEmpty() bool { return s.text.Len() == 0 }

// cutCommand parts a line at its first backslash outside quotes and comments.
func (s *splitter) cutCommand(line string) (text, command string) {
	if !strings.Contains(line, `\`) || s.text.Len() >= cheapBytes && commandStart(line) == len(line) {
		return line, ""
	}
	at := max(commandStart(s.text.String()+line)-s.text.Len(), 0)
	return line[:at], line[at:]
}

// commandStart returns the length of the SQL before a command.
func commandStart(text string) int {
	for _, token := range sql.Tokens(text) {
		if strings.HasPrefix(text[token.Start:], `\`) {
			return token.Start
		}
	}
	return len(text)
}

// add takes a line with its ending, and returns the statements that it completes.
func (s *splitter) add(line string, number int) []output.Source {
	worthLexing := s.isEmpty()
	if worthLexing {
		s.firstLine = number
	} else if strings.Contains(line, ";") {
		worthLexing = s.text.Len() < cheapBytes || seemsToEndStatement(line)
	}
	if s.text.WriteString(line); !worthLexing {
		return nil
	}
	return s.take()
}

// seemsToEndStatement judges a line alone, so that a long INSERT with semicolons in its strings
// takes linear time. A statement that it misses is found with the next one.
func seemsToEndStatement(line string) bool {
	ended, _ := sql.Split("x " + line)
	return len(ended) > 0 || strings.HasSuffix(strings.TrimSpace(line), ";")
}

func (s *splitter) take() (statements []output.Source) {
	text, counted := s.text.String(), 0
	lineAt := func(offset int) int {
		s.firstLine += strings.Count(text[counted:offset], "\n")
		counted = offset
		return s.firstLine
	}
	spans, rest := sql.Split(text)
	for _, span := range spans {
		statements = append(statements, output.Source{Name: s.name, Text: text[span.Start:span.End], FirstLine: lineAt(span.Start)})
	}
	if rest > 0 {
		s.firstLine = lineAt(rest)
		s.text.Reset()
		s.text.WriteString(text[rest:])
	}
	return statements
}

// finish returns what is left at the end of input, where a statement needs no semicolon.
func (s *splitter) finish() []output.Source {
	statements := s.take()
	if !s.isEmpty() {
		text := strings.TrimRight(s.text.String(), " \t\r\n")
		statements = append(statements, output.Source{Name: s.name, Text: text, FirstLine: s.firstLine})
		s.text.Reset()
	}
	return statements
}
