package manual

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/flowsql/flowsql/internal/enginetest"
)

// root is the repository's.
const root = "../.."

type kind int

const (
	prose   kind = iota // One line that is not blank.
	fenced              // Its label is the language.
	comment             // Its label is its first line.
)

// part is a piece of a Markdown page.
type part struct {
	kind        kind
	line        int
	label, text string
}

func (p part) isFenced(language string) bool { return p.kind == fenced && p.label == language }

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	enginetest.Must(t, err)
	return string(text)
}

func split(page string) (parts []part, err error) {
	lines := strings.Split(page, "\n")
	for i := 0; i < len(lines); i++ {
		p, first := part{line: i + 1}, strings.TrimSpace(lines[i])
		var closer string
		switch {
		case first == "":
			continue
		case strings.HasPrefix(first, "```"):
			p.kind, p.label, closer = fenced, first[len("```"):], "```"
		case strings.HasPrefix(first, "<!--"):
			label, isWhole := strings.CutSuffix(first[len("<!--"):], "-->")
			if p.kind, p.label = comment, strings.TrimSpace(label); !isWhole {
				closer = "-->"
			}
		default:
			p.text = first
		}
		indent := lines[i][:strings.Index(lines[i], first)]
		for closer != "" {
			if i++; i == len(lines) {
				return nil, fmt.Errorf("%d: no line %s closes this", p.line, closer)
			}
			if strings.TrimSpace(lines[i]) == closer {
				break
			}
			p.text += strings.TrimPrefix(lines[i], indent) + "\n"
		}
		parts = append(parts, p)
	}
	return parts, nil
}
