package textfn

import (
	"bytes"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/textfn/rowwise"
)

func similarTo() []function.Function {
	return []function.Function{
		define("similar_to_escape", "Turns a SIMILAR TO pattern into a regular expression.",
			rowwise.WithDefaults(rowwise.Appending(similarToRegex, text, text, text), constant(`\`))...),
	}
}

// similarSpellings are the characters that a regular expression writes differently.
var similarSpellings = map[byte]string{'%': ".*", '_': ".", '(': "(?:", '\\': `\\`, '.': `\.`, '^': `\^`, '$': `\$`}

// similarSeparators stand for the two escaped quotes of substring(... SIMILAR ...). What comes
// before the first is to match as little as it can, and what is between them as much.
var similarSeparators = []string{"){1,1}?(", "){1,1}(?:"}

func similarToRegex(dst []byte, row *function.Row) ([]byte, error) {
	pattern, escape, separators := row.Bytes(0), row.Bytes(1), similarSeparators
	if characters.count(escape) > 1 {
		return nil, errEscapeString
	}
	dst = append(dst, "^(?:"...)
	for bracket := (bracketTracker{}); len(pattern) > 0; {
		rest, escaped := bytes.CutPrefix(pattern, escape)
		escaped = escaped && len(escape) > 0
		character := rest[:characters.prefix(rest, 1)]
		switch pattern = rest[len(character):]; {
		case len(character) == 0:
		case escaped && character[0] == '"' && bracket.depth == 0:
			if len(separators) == 0 {
				return nil, sqlerr.New(sqlerr.InvalidUseOfEscapeCharacter,
					"SQL regular expression may not contain more than two escape-double-quote separators")
			}
			dst, separators = append(dst, separators[0]...), separators[1:]
		case escaped || character[0] == '\\':
			dst, bracket.opening = append(append(dst, '\\'), character...), ""
		case bracket.isInside(character[0]) || similarSpellings[character[0]] == "":
			dst = append(dst, character...)
		default:
			dst = append(dst, similarSpellings[character[0]]...)
		}
	}
	return append(dst, ")$"...), nil
}

// bracketTracker follows a pattern into and out of [...], where wildcards are plain characters.
type bracketTracker struct {
	depth   int
	opening string // "[" or "[^" while no member has come, and so a ] would be one.
}

func (b *bracketTracker) isInside(c byte) bool {
	opening := b.opening
	switch b.opening = ""; {
	case b.depth == 0 && c != '[':
		return false
	case b.depth == 0:
		b.depth, b.opening = 1, "["
	case c == '^' && opening == "[":
		b.opening = "[^"
	case c == '[':
		b.depth++
	case c == ']' && opening == "":
		b.depth--
	}
	return true
}
