package manual

import (
	"regexp"
	"slices"
	"strings"
)

// transcript is what the shell has printed, without blank lines.
type transcript []printed

type printed struct {
	text       string
	isOptional bool
}

var countOfRows = regexp.MustCompile(`^\(\d+ rows?\)$`)

func linesOf(text string) (lines []string) {
	for line := range strings.Lines(text) {
		if line = strings.TrimRight(line, " \r\n"); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// stream is standard output or standard error, to which the shell writes whole lines.
type stream struct {
	to         *transcript
	isMessages bool
}

func (s stream) Write(data []byte) (int, error) {
	for _, line := range linesOf(string(data)) {
		*s.to = append(*s.to, printed{line, s.isMessages && !isError(line) || countOfRows.MatchString(line)})
	}
	return len(data), nil
}

func isError(line string) bool { return strings.Contains(line, "ERROR:  ") }

func (t transcript) String() string {
	var text strings.Builder
	for _, line := range t {
		text.WriteString(line.text + "\n")
	}
	return text.String()
}

func (t transcript) matches(shown []string) bool {
	switch {
	case len(shown) == 0:
		return !slices.ContainsFunc(t, func(line printed) bool { return !line.isOptional })
	case strings.TrimSpace(shown[0]) == "...":
		return t.matches(shown[1:]) || len(t) > 0 && t[1:].matches(shown)
	case len(t) == 0:
		return false
	}
	return t[0].text == shown[0] && t[1:].matches(shown[1:]) || t[0].isOptional && t[1:].matches(shown)
}
