package jsonpath

import (
	"regexp"
	"strings"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector/jsonb"
)

const (
	numberPattern = `(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?`
	stringPattern = `"(?:[^"\\]|\\.)*"`
	wordPattern   = `[^\s?%$.\[\]{}()|&!=<>@#,*:\-+/\\"]+`
)

var (
	// A word that sticks to a number is taken with it, so that the two are refused together.
	tokenPattern = regexp.MustCompile(`(?s)` + numberPattern + `(?:` + wordPattern + `)?|\$?(?:` + stringPattern + `|` + wordPattern + `)|` +
		`\*\*|&&|\|\||<>|[<>=!]=|\S`)
	isNumber = regexp.MustCompile(`^` + numberPattern + `$`).MatchString
	isWord   = regexp.MustCompile(`^` + wordPattern + `$`).MatchString
)

func isString(token string) bool   { return len(token) > 1 && token[0] == '"' }
func isVariable(token string) bool { return len(token) > 1 && token[0] == '$' }

// tokens is what is left of a path. After an error it is empty, which ends any loop over it.
type tokens struct {
	rest []string
	err  error
}

func (t *tokens) fail(err error) {
	if t.err == nil && err != nil {
		t.rest, t.err = nil, err
	}
}

func (t *tokens) unexpected() {
	if len(t.rest) == 0 {
		t.fail(sqlerr.New(sqlerr.SyntaxError, "syntax error at end of jsonpath input"))
		return
	}
	t.fail(sqlerr.New(sqlerr.SyntaxError, `syntax error at or near "%s" of jsonpath input`, t.rest[0]))
}

func (t *tokens) peek() string {
	if len(t.rest) == 0 {
		return ""
	}
	return t.rest[0]
}

// take passes a token of some kind, or fails and returns "".
func (t *tokens) take(fits func(string) bool) string {
	token := t.peek()
	if !fits(token) {
		t.unexpected()
		return ""
	}
	t.rest = t.rest[1:]
	return token
}

// accept passes a symbol, or a keyword in any case, if it comes next.
func (t *tokens) accept(token string) bool {
	found := strings.EqualFold(t.peek(), token)
	if found {
		t.rest = t.rest[1:]
	}
	return found
}

func (t *tokens) expect(token string) {
	if !t.accept(token) {
		t.unexpected()
	}
}

// textOf returns what a word or a string stands for.
func (t *tokens) textOf(token string) []byte {
	if !isString(token) {
		return []byte(token)
	}
	quoted, err := jsonb.Normalize(nil, []byte(token))
	if err != nil {
		t.fail(sqlerr.Unsupported("the string %s in a jsonpath", token).WithHint("Use only the escapes of JSON, in which a backslash is doubled."))
		return nil
	}
	return unquoted(quoted)
}
