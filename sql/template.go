package sql

import (
	"strconv"

	"github.com/flowsql/flowsql/sql/internal/lexer"
)

// Template returns a lone SELECT with a parameter for each integer or string that is the whole right side of an =,
// and the text of those literals. Each parameter gets the type that its literal would. It does not parse.
// For other text, or text that has parameters already, it returns "".
func Template(text string) (template string, literals []string) {
	if len(text) > maxTextBytes || lexer.CheckEncoding(text) != nil {
		return "", nil
	}
	scanner := lexer.New(text)
	last := scanner.Next()
	if !last.Is("select") {
		return "", nil
	}
	written, copied := make([]byte, 0, 256), last.Start
	for followsEquals := false; ; {
		t := scanner.Next()
		if t.Kind == lexer.Bad || t.Kind == lexer.Param {
			return "", nil
		}
		if cast, ok := castOfLiteral(last); ok && followsEquals && (t.Kind == lexer.End || t.IsAny("and", ")")) {
			literals = append(literals, last.Text)
			written = append(append(written, text[copied:last.Start]...), '$')
			written = append(strconv.AppendInt(written, int64(len(literals)), 10), cast...)
			copied = last.End
		}
		if t.Kind == lexer.End {
			break
		}
		followsEquals, last = last.Is("="), t
	}
	if rest := scanner.Next(); rest.Kind != lexer.End || rest.Text != "" {
		return "", nil
	}
	return string(append(written, text[copied:last.End]...)), literals
}

// castOfLiteral returns what follows the number of the parameter that stands for a token, if one can.
func castOfLiteral(t lexer.Token) (cast string, ok bool) {
	if t.Kind != lexer.Integer {
		return " ", t.Kind == lexer.String
	}
	n, err := strconv.ParseInt(t.Text, 10, 64)
	if n == int64(int32(n)) {
		return "::int4 ", err == nil
	}
	return "::int8 ", err == nil
}
