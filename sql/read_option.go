package sql

import (
	"strings"

	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/sql/internal/lexer"
)

// withOptions reads WITH (name = value, ...), if it comes next.
func (r *reader) withOptions() []ast.Option {
	if !r.sees("with", "(") {
		return nil
	}
	r.skip(1)
	return r.optionList()
}

func (r *reader) optionList() []ast.Option {
	return parenList(r, func() ast.Option {
		option := ast.Option{Pos: r.pos(), Value: "true"}
		if r.tok.Kind == lexer.String { // As Flink writes them.
			option.Name = r.next()
		} else {
			option.Name = strings.Join(r.dotted(r.label()), ".")
		}
		if r.accept("=") {
			r.optionValue(&option)
		}
		return option
	})
}

// utilityOption reads "name value", as COPY and EXPLAIN have it. An equals sign may stand between.
func (r *reader) utilityOption() ast.Option {
	option := ast.Option{Pos: r.pos(), Name: r.label(), Value: "true"}
	if option.Name == "analyse" {
		option.Name = "analyze"
	}
	if r.accept("=") || !r.tok.IsAny(",", ")") {
		r.optionValue(&option)
	}
	return option
}

func (r *reader) optionValue(option *ast.Option) {
	switch {
	case r.tok.Is("("):
		option.Value, option.List = "", parenList(r, r.simpleValue)
	case r.tok.Is("interval") && r.peek(1).Kind == lexer.String:
		r.skip(1)
		option.Value = r.next()
	case r.tok.Is("*"), isLabel(r.tok):
		option.Value = r.next()
	default:
		option.Value = r.simpleValue()
	}
}

// simpleValue reads a string, a number, or a word that is not reserved for something else.
func (r *reader) simpleValue() string {
	if r.seesSignedNumber() {
		return r.signedNumber()
	}
	r.require(r.tok.Kind == lexer.String || isName(r.tok, lexer.ColumnName, lexer.FunctionName) ||
		r.tok.IsAny("true", "false", "on"))
	return r.next()
}

func (r *reader) copyStatement() ast.Statement {
	s := &ast.Copy{}
	if r.tok.Is("(") {
		s.Query = parenthesized(r, func() ast.Statement { return r.withSource(r.queryOrChange) })
		r.expect("to")
	} else {
		if r.tok.Is("binary") {
			s.Options = append(s.Options, r.oldCopyOption())
		}
		s.Table, s.Columns = r.qualifiedName(), optionalParenList(r, r.ident)
		s.From = r.expectAny("from", "to") == "from"
	}
	if r.tok.Is("program") {
		r.refuse("COPY with PROGRAM")
	}
	if r.acceptAny("stdin", "stdout") == "" {
		r.require(r.tok.Text != "") // An empty Path means the client.
		s.Path = r.expectKind(lexer.String)
	}
	s.Options = append(s.Options, r.copyOptions()...)
	if s.From {
		s.Where = r.exprAfter("where")
	}
	return s
}

func (r *reader) copyOptions() (options []ast.Option) {
	if pos := r.pos(); r.accept("delimiters") || r.acceptPhrase("using", "delimiters") {
		options = append(options, ast.Option{Pos: pos, Name: "delimiter", Value: r.expectKind(lexer.String)})
	}
	if r.accept("with"); r.tok.Is("(") {
		return append(options, parenList(r, r.utilityOption)...)
	}
	for r.tok.Kind == lexer.Word && !r.tok.Is("where") {
		options = append(options, r.oldCopyOption())
	}
	return options
}

// oldCopyOption reads an option in the syntax without parentheses.
func (r *reader) oldCopyOption() ast.Option {
	option := ast.Option{Pos: r.pos()}
	option.Name = r.expectAny("binary", "csv", "header", "freeze", "force", "delimiter", "null", "quote", "escape", "encoding")
	switch option.Name {
	case "binary", "csv":
		option.Name, option.Value = "format", option.Name
	case "header", "freeze":
		option.Value = "true"
	case "force":
		if r.acceptPhrase("not", "null") {
			option.Name = "force_not_null"
		} else {
			option.Name = "force_" + r.expectAny("quote", "null")
		}
		if option.Value = r.acceptAny("*"); option.Value == "" {
			option.List = list(r, r.name)
		}
	default:
		r.accept("as")
		option.Value = r.expectKind(lexer.String)
	}
	return option
}
