package sql

import (
	"regexp"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql/internal/lexer"
)

const mask = "********"

var (
	secretName  = regexp.MustCompile(`(?i)passw|secret|token|key`)
	urlPassword = regexp.MustCompile(`(://[^/:@\s"]*:)(?:[^\s"]*|[^/]*)@`) // A key to object storage may have a slash.
)

// isSecretName spares the options that say which columns are a row's key.
func isSecretName(name string) bool {
	return secretName.MatchString(name) && !slices.Contains([]string{"key", "key_format", "ordering_key"}, strings.ToLower(name))
}

// RedactOption returns an option's value as it may be shown.
func RedactOption(name, value string) string {
	if isSecretName(name) {
		return mask
	}
	return urlPassword.ReplaceAllString(value, "${1}"+mask+"@")
}

// Redact returns text, which need not parse, with its passwords, its URLs that have one and the values of its secret options masked.
func Redact(text string) string {
	text, _ = RedactAt(text, 0)
	return text
}

// RedactAt is Redact. It also moves a position, as an error has one, to its place in the result.
func RedactAt(text string, position int) (string, int) {
	spans := secretsIn(text)
	if spans == nil {
		return text, position
	}
	var shown strings.Builder
	copied, moved := 0, position
	for _, span := range spans {
		shown.WriteString(text[copied:span.Start])
		if position > span.Start {
			moved = shown.Len() + 1
		}
		shown.WriteString("'" + mask + "'")
		if copied = span.End; position > span.End {
			moved = shown.Len() + position - span.End
		}
	}
	return shown.String() + text[copied:], moved
}

// withoutSecrets replaces an error of the parser's that would quote a secret.
func withoutSecrets(err error, text string) error {
	if err == nil {
		return nil
	}
	e := sqlerr.From(err)
	for _, span := range secretsIn(text) {
		if span.Start < e.Position && e.Position <= span.End && e.Code != sqlerr.FeatureNotSupported {
			return sqlerr.New(e.Code, "syntax error at or near a secret").At(span.Start + 1).
				WithHint("Write it in single quotes, with each quote within it doubled.")
		}
	}
	return err
}

// secretFinder follows one statement's tokens.
type secretFinder struct {
	count      int
	first      string
	last       lexer.Token
	isRole     bool // The statement defines a role.
	isPassword bool // The token follows PASSWORD, and no further option has begun.
	depth      int  // Of the brackets within an option list, or zero outside one.
	isValue    bool // The token is past its option's name.
	isSecret   bool // The option's name says so.
}

func secretsIn(text string) (spans []Span) {
	scanner := lexer.New(text[:min(len(text), maxTextBytes)])
	var f secretFinder
	for t, wasSecret := scanner.Next(), false; t.Kind != lexer.End || t.Text != ""; t = scanner.Next() {
		if t.Kind == lexer.End {
			f, wasSecret = secretFinder{}, false
			continue
		}
		isSecret := f.take(t) || urlPassword.MatchString(t.Text) || t.Kind == lexer.Bad && urlPassword.MatchString(text[t.Start:t.End])
		if isSecret && !wasSecret {
			spans = append(spans, Span{Start: int(t.Start)})
		}
		if wasSecret = isSecret; isSecret {
			spans[len(spans)-1].End = int(t.End)
		}
		f.count, f.last = f.count+1, t
	}
	return spans
}

// take reports whether a token is part of a secret, or may have been meant as one.
func (f *secretFinder) take(t lexer.Token) bool {
	isString := t.Kind == lexer.String || t.Kind == lexer.Bad
	switch {
	case f.count == 0:
		f.first = t.Text
	case f.count == 1 && (f.first == "create" || f.first == "alter") && t.IsAny("user", "role", "group"):
		f.isRole = true
	case f.isRole:
		startsOption := f.last.Kind == lexer.String && t.Kind == lexer.Word && t.Start > f.last.End
		f.isPassword = f.count > 3 && f.last.Is("password") && !t.Is("null") || f.isPassword && !startsOption
		return f.isPassword || isString
	case f.depth > 0:
		return f.takeInOptions(t)
	case t.Is("(") && (f.last.Is("with") || f.first == "copy" && (f.last.Kind == lexer.String || f.last.IsAny("stdin", "stdout"))):
		f.depth, f.isValue, f.isSecret = 1, false, false
	}
	return isString && f.last.Is("password")
}

func (f *secretFinder) takeInOptions(t lexer.Token) bool {
	isName := !f.isValue && (f.last.IsAny("(", ",", ".") || t.Is("."))
	switch {
	case f.depth == 1 && t.Is(")"):
		f.depth = 0
		return false
	case f.depth == 1 && t.Is(","):
		f.isValue, f.isSecret = false, false
		return false
	case isName:
		f.isSecret = f.isSecret || isSecretName(t.Text)
		return false
	case t.Is("("):
		f.depth++
	case t.Is(")"):
		f.depth--
	}
	isEquals := !f.isValue && t.Is("=")
	f.isValue = true
	return f.isSecret && !isEquals
}
