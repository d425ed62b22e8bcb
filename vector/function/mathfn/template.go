package mathfn

import (
	"strings"
	"unicode/utf8"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/decimal"
	"github.com/flowsql/flowsql/vector/function"
)

func templateFunctions() []function.Function {
	return []function.Function{
		define("to_char", "Writes a number by a template, such as 'FM9,999.00'.",
			withTemplate(vector.Numeric, vector.Text, toChar((*template).appendNumeric)),
			withTemplate(vector.Int4, vector.Text, toChar(appendInteger[int32])),
			withTemplate(vector.Int8, vector.Text, toChar(appendInteger[int64])),
			withTemplate(vector.Float4, vector.Text, toChar(appendFloat[float32](6))),
			withTemplate(vector.Float8, vector.Text, toChar(appendFloat[float64](15)))),
		define("to_number", "Reads a number by a template, such as '9,999.99'.",
			withTemplate(vector.Text, vector.Numeric, toNumber)),
	}
}

// templated computes one row by a template, which is the second argument.
type templated func(t *template, row *function.Row, out *vector.Builder) error

// withTemplate parses the template again only when it differs from the last row's.
func withTemplate(arg, result vector.Kind, compute templated) function.Overload {
	return function.Stateful(func() function.Kernel {
		var last *template
		return function.PerRow(result.Type(), func(row *function.Row, out *vector.Builder) (err error) {
			if last == nil || last.source != string(row.Bytes(1)) {
				if last, err = parseTemplate(string(row.Bytes(1))); err != nil {
					return err
				}
			}
			return compute(last, row, out)
		})
	}, result, arg, vector.Text)
}

func toChar[T vector.Value](write func(t *template, dst []byte, x T) ([]byte, error)) templated {
	return func(t *template, row *function.Row, out *vector.Builder) (err error) {
		t.buffer, err = write(t, t.buffer[:0], function.Arg[T](row, 0))
		out.AppendBytes(t.buffer)
		return err
	}
}

func toNumber(t *template, row *function.Row, out *vector.Builder) error {
	if t.source == "" {
		out.AppendNull()
		return nil
	}
	number, err := t.read(row.Bytes(0))
	vector.Append[decimal.Decimal](out, number)
	return err
}

// token is a keyword of a template, in upper case, or else one literal character.
type token struct {
	keyword string
	text    string // As written.
}

// keywords has each one before any other that it starts with.
var keywords = []string{"9", "0", ".", ",", "B", "C", "D", "EEEE", "FM", "G", "L", "MI", "PL", "PR", "RN", "SG", "SP", "S", "TH", "V"}

// template is a parsed pattern for numbers. The locale is always C.
type template struct {
	source string
	tokens []token
	seen   map[string]bool // Keywords.

	whole, fraction int  // Digit positions before and after the point.
	shift           int  // Digit positions after V.
	firstZero       int  // The first position before the point that is padded with a zero, or -1.
	lastZero        int  // Positions of the fraction up to its last 0.
	beforeSign      int  // Digit positions before S.
	point, compact  bool // Whether there is a point, and FM.
	signLeads       bool // Whether S comes before the point.

	buffer, digits []byte
}

func parseTemplate(source string) (*template, error) {
	t := &template{source: source, tokens: tokenize(source), seen: map[string]bool{}, firstZero: -1}
	for _, token := range t.tokens {
		if token.keyword == "" {
			continue
		}
		if problem := t.conflict(token.keyword); problem != "" {
			return nil, sqlerr.New(sqlerr.SyntaxError, "%s", problem)
		}
		t.note(token.keyword)
	}
	return t, nil
}

func tokenize(source string) (tokens []token) {
	for quoted := false; source != ""; {
		if source[0] == '"' {
			source, quoted = source[1:], !quoted
			continue
		}
		next := token{}
		if len(source) > 1 && source[0] == '\\' && (quoted || source[1] == '"') {
			source = source[1:]
		} else if !quoted {
			next.keyword = keywordAt(source)
		}
		_, size := utf8.DecodeRuneInString(source)
		size = max(size, len(next.keyword))
		next.text, source = source[:size], source[size:]
		tokens = append(tokens, next)
	}
	return tokens
}

func keywordAt(source string) string {
	for _, keyword := range keywords {
		if strings.HasPrefix(source, keyword) || strings.HasPrefix(source, strings.ToLower(keyword)) {
			switch keyword {
			case "D":
				return "."
			case "G":
				return ","
			}
			return keyword
		}
	}
	return ""
}

func (t *template) hasAny(keywords ...string) bool {
	for _, keyword := range keywords {
		if t.seen[keyword] {
			return true
		}
	}
	return false
}

// conflict says why a keyword cannot follow those seen so far, if it cannot.
func (t *template) conflict(keyword string) string {
	switch {
	case t.seen["EEEE"] && keyword == "EEEE":
		return `cannot use "EEEE" twice`
	case t.seen["EEEE"]:
		return `"EEEE" must be the last pattern used`
	case keyword == "EEEE" && t.hasAny("B", "FM", "S", "PR", "MI", "PL", "SG", "RN", "V"):
		return `"EEEE" is incompatible with other formats`
	case (keyword == "9" || keyword == "0") && t.seen["PR"]:
		return `"` + keyword + `" must be ahead of "PR"`
	case keyword == "." && t.point:
		return "multiple decimal points"
	case keyword == "." && t.seen["V"], keyword == "V" && t.point:
		return `cannot use "V" and decimal point together`
	case keyword == "S" && t.seen["S"]:
		return `cannot use "S" twice`
	case keyword == "S" && t.hasAny("PL", "MI", "SG", "PR"):
		return `cannot use "S" and "PL"/"MI"/"SG"/"PR" together`
	case (keyword == "MI" || keyword == "PL" || keyword == "SG") && t.seen["S"]:
		return `cannot use "S" and "` + keyword + `" together`
	case keyword == "PR" && t.hasAny("S", "PL", "MI", "SG"):
		return `cannot use "PR" and "S"/"PL"/"MI"/"SG" together`
	}
	return ""
}

func (t *template) note(keyword string) {
	t.seen[keyword] = true
	switch keyword {
	case "9", "0":
		t.noteDigit(keyword == "0")
	case ".":
		t.point = true
	case "FM":
		t.compact = true
	case "S":
		t.signLeads = !t.point
		t.beforeSign = t.whole
	}
}

func (t *template) noteDigit(zero bool) {
	switch {
	case t.point:
		if t.fraction++; zero {
			t.lastZero = t.fraction
		}
		return
	case t.seen["V"]:
		t.shift++
	}
	if zero && t.firstZero < 0 {
		t.firstZero = t.whole
	}
	t.whole++
}
