// Package lexer cuts SQL text into tokens by PostgreSQL's rules, and nests them
// by brackets. Tokens share the memory of the text. A Scanner belongs to one goroutine.
package lexer

import (
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// Limits on one statement.
const (
	MaxTokens  = 10_000_000
	MaxNesting = 1000
)

// Kind is the sort of a token.
type Kind uint8

// The kinds of token. Those up to Punctuation are spelled by their Text.
const (
	Word     Kind = iota // A keyword or a name without quotes, in lower case.
	Operator             // With != spelled <>.
	Punctuation
	QuotedName
	String
	BitString
	Integer
	Decimal
	Param // Text is the digits.
	End   // A semicolon, or with an empty Text the end of the input.
	Bad   // Not a token; Scanner.Err says why.
)

// Token is one lexical unit. A statement's tokens form a tree, laid out flat:
// an opening bracket's children are the Span-1 tokens that follow it.
type Token struct {
	Text       string // The value, without quotes or escapes.
	Start, End int32  // Byte offsets from 0.
	Span       int32  // From an opening bracket to its partner; 0 if it has none.
	Kind       Kind
	Class      Class
	NeedsAs    bool // As an output column's name.
}

// Is reports whether t is the given keyword, operator or punctuation.
func (t *Token) Is(text string) bool { return t.Kind <= Punctuation && t.Text == text }

// IsAny reports whether t is one of the given keywords, operators or punctuation.
func (t *Token) IsAny(texts ...string) bool {
	for _, text := range texts {
		if t.Is(text) {
			return true
		}
	}
	return false
}

// Statement returns the next statement's tokens, reusing the memory of tokens.
// The last one is of kind End or Bad. A bad token or a stray bracket is no error
// yet, because the reader may meet an earlier one.
func (s *Scanner) Statement(tokens []Token) ([]Token, error) {
	tokens = tokens[:0]
	open := make([]int, 0, 16)
	for {
		if len(tokens) == cap(tokens) {
			tokens = slices.Grow(tokens, len(tokens)) // Left to append, a long INSERT is mostly copying.
		}
		t := s.Next()
		tokens = append(tokens, t)
		last := len(tokens) - 1
		switch {
		case t.Kind == End || t.Kind == Bad:
			return tokens, nil
		case last == MaxTokens:
			return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "statement has more than %d tokens", MaxTokens).
				WithHint("Split it into several statements, or load the rows with COPY.")
		case t.Kind != Punctuation:
		case t.Text == "(" || t.Text == "[":
			if open = append(open, last); len(open) > MaxNesting {
				return nil, TooDeep(&tokens[last])
			}
		case (t.Text == ")" || t.Text == "]") && len(open) > 0:
			opener := open[len(open)-1]
			open = open[:len(open)-1]
			tokens[opener].Span = int32(last - opener)
		}
	}
}

// TooDeep is the error for a token that lies deeper than MaxNesting.
func TooDeep(t *Token) *sqlerr.Error {
	return sqlerr.New(sqlerr.StatementTooComplex, "statement is nested more than %d levels deep", MaxNesting).
		At(int(t.Start) + 1)
}
