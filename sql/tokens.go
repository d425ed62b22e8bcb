package sql

import (
	"slices"

	"github.com/flowsql/flowsql/sql/internal/lexer"
)

// TokenKind is the sort of a Token.
type TokenKind uint8

// The kinds.
const (
	Symbol     TokenKind = iota // An operator or punctuation, such as a semicolon.
	Word                        // A keyword, or a name without quotes.
	QuotedName                  // A name in double quotes.
	Constant                    // A string, a number or a parameter.
	Unfinished                  // Something malformed, such as an open quote or comment.
)

// Token is a lexical unit, for tools that work on text which need not parse.
type Token struct {
	Span
	Kind TokenKind
	Text string // Without quotes or escapes. A Word is in lower case.
	// IsReserved says that a Word can't name a column or a relation.
	IsReserved bool
}

// Is reports whether t is one of the given keywords or symbols.
func (t Token) Is(texts ...string) bool {
	return (t.Kind == Word || t.Kind == Symbol) && slices.Contains(texts, t.Text)
}

// Tokens cuts text into tokens, and leaves out the comments.
func Tokens(text string) (tokens []Token) {
	scanner := lexer.New(text[:min(len(text), maxTextBytes)])
	for t := scanner.Next(); t.Kind != lexer.End || t.Text != ""; t = scanner.Next() {
		token := Token{Span: Span{int(t.Start), int(t.End)}, Kind: Constant, Text: t.Text}
		switch t.Kind {
		case lexer.Word:
			token.Kind, token.IsReserved = Word, t.Class == lexer.Reserved || t.Class == lexer.FunctionName
		case lexer.Operator, lexer.Punctuation, lexer.End:
			token.Kind = Symbol
		case lexer.QuotedName:
			token.Kind = QuotedName
		case lexer.Bad:
			token.Kind = Unfinished
		}
		tokens = append(tokens, token)
	}
	return tokens
}
