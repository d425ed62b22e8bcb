// Package sql turns PostgreSQL's SQL, with FlowSQL's additions, into the tree of package ast.
//
// Queries and expressions are parsed by TiDB's parser. Its grammar is MySQL's,
// so the user's text never reaches it. There are four steps:
//
//  1. Package lexer cuts the text into tokens, nested by brackets.
//  2. A recursive-descent reader takes the shell of each statement (read_*.go).
//  3. Each query or expression is desugared, one rule for each construct, into
//     MySQL text of the same shape and a side table (desugar_*.go). This step
//     also refuses what PostgreSQL would refuse and MySQL would not.
//  4. Package bridge has TiDB parse that text, and lowers the result.
//
// Errors are *sqlerr.Error, with a position in the text that was passed in.
// Trees share the memory of that text. Every function is safe for concurrent use.
package sql

import (
	"strings"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/sql/internal/lexer"
)

// maxTextBytes bounds the text of one call.
const maxTextBytes = 1 << 30

// Parse parses statements separated by semicolons, and skips empty ones.
func Parse(text string) ([]ast.Statement, error) {
	return parse(text, func(r *reader) (statements []ast.Statement) {
		for {
			if r.tok.Kind != lexer.End {
				statements = append(statements, r.statement())
			}
			if r.tok.Kind != lexer.End || r.atEndOfInput() {
				return statements
			}
			r.loadStatement()
		}
	})
}

// ParseExpr parses one expression, such as the stored text of a default.
func ParseExpr(text string) (ast.Expr, error) { return parse(text, (*reader).expr) }

// ParseType parses one type name, such as "numeric(10, 2)[]".
func ParseType(text string) (*ast.TypeName, error) { return parse(text, (*reader).typeName) }

// parse applies a rule that must take the whole text.
func parse[T any](text string, rule func(*reader) T) (result T, err error) {
	if len(text) > maxTextBytes {
		return result, sqlerr.New(sqlerr.ProgramLimitExceeded, "SQL text is longer than %d bytes", maxTextBytes)
	}
	if err := lexer.CheckEncoding(text); err != nil {
		return result, err
	}
	defer func() { err = withoutSecrets(err, text) }()
	defer sqlerr.Recover(&err)
	defer catch(&err)
	r := newReader(text)
	tree := rule(r)
	if !r.atEndOfInput() {
		r.fail()
	}
	return tree, nil
}

// catch receives the error with which a rule gave up. Any other panic goes on.
func catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case *sqlerr.Error:
		*err = cause
	default:
		panic(cause)
	}
}

// Span is the place of a statement: text[Start:End] runs from its first token to
// its last, without the semicolon.
type Span struct{ Start, End int }

// Split finds the statements that a semicolon has ended, without parsing them.
// As in psql, a semicolon inside parentheses ends nothing. text[rest:] is the
// unfinished statement, quote or comment at the end, and is empty if there is none.
func Split(text string) (statements []Span, rest int) {
	scanner := lexer.New(text[:min(len(text), maxTextBytes)])
	current, depth := Span{Start: -1}, 0
	for t := scanner.Next(); t.Kind != lexer.End || t.Text != ""; t = scanner.Next() {
		switch {
		case t.Kind == lexer.End && depth == 0:
			if current.Start >= 0 {
				statements = append(statements, current)
			}
			current.Start = -1
			continue
		case t.Is("("):
			depth++
		case t.Is(")") && depth > 0:
			depth--
		}
		if current.End = int(t.End); current.Start < 0 {
			current.Start = int(t.Start)
		}
	}
	if current.Start < 0 {
		return statements, min(len(text), maxTextBytes)
	}
	return statements, current.Start
}

// QuoteName returns a name as SQL, in quotes only if it needs them, like quote_ident.
func QuoteName(name string) string {
	plain := name != "" && lexer.ClassOf(name) == lexer.Unreserved
	for i, c := range name {
		plain = plain && ('a' <= c && c <= 'z' || c == '_' || i > 0 && '0' <= c && c <= '9')
	}
	if plain {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// FoldName returns what a name without quotes stands for. Only its ASCII letters turn to lower case.
func FoldName(name string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, name)
}

// QuoteString returns text as a literal.
func QuoteString(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// Keywords returns PostgreSQL's keywords and FlowSQL's, in lower case and in order.
func Keywords() []string { return lexer.Keywords() }
