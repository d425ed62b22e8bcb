package sql

import (
	"strings"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/sql/internal/lexer"
)

// functionOptions are the clauses of CREATE FUNCTION that may each come once.
type functionOptions struct {
	language, volatility, body *string
	strict                     *bool
}

func (r *reader) createFunction(orReplace bool) ast.Statement {
	s := &ast.CreateFunction{OrReplace: orReplace, Name: r.functionName(), Params: r.functionParams(), Volatility: "volatile"}
	r.functionResult(s)
	var o functionOptions
	for r.tok.Kind != lexer.End && !r.tok.Is("return") {
		r.functionOption(s, &o)
	}
	if o.volatility != nil {
		s.Volatility = *o.volatility
	}
	s.Strict, s.IsReturn = o.strict != nil && *o.strict, r.accept("return")
	switch {
	case s.IsReturn && o.body != nil:
		failAt(s.BodyPos, sqlerr.InvalidFunctionDefinition, "duplicate function body specified")
	case s.IsReturn:
		const prefix = "SELECT "
		s.BodyPos = r.pos()
		s.Written, s.Shift = r.stored(r.expr).Text, s.BodyPos.Position()-1-len(prefix)
		s.Body = functionBody(s, prefix+s.Written)
	case o.language == nil:
		panic(sqlerr.New(sqlerr.InvalidFunctionDefinition, "no language specified").WithHint("Add LANGUAGE sql.").At(r.pos().Position()))
	case o.body == nil:
		failAt(r.pos(), sqlerr.InvalidFunctionDefinition, "no function body specified")
	default:
		s.Written, s.Body = *o.body, functionBody(s, *o.body)
	}
	return s
}

func (r *reader) functionName() ast.Name {
	pos := r.pos()
	r.require(isFunctionName(r.tok) || isColumnName(r.tok) && r.peek(1).Is("."))
	return nameOf(pos, r.dotted(r.next()))
}

func (r *reader) functionParams() []ast.FunctionParam {
	if r.accept("(", ")") {
		return nil
	}
	return parenList(r, r.functionParam)
}

func (r *reader) functionParam() ast.FunctionParam {
	p := ast.FunctionParam{Pos: r.pos()}
	r.paramMode()
	if next := r.peek(1); isFunctionName(r.tok) && !r.seesStandardType() && isLabel(next) && !next.IsAny("default", "array") {
		p.Name = r.next()
		r.paramMode()
	}
	if p.Type = r.functionType(); r.acceptAny("default", "=") != "" {
		p.Default = r.stored(r.expr)
	}
	return p
}

func (r *reader) paramMode() {
	if r.accept("in"); r.tok.IsAny("out", "inout") {
		panic(sqlerr.Unsupported("an %s parameter", strings.ToUpper(r.tok.Text)).WithHint("Use RETURNS TABLE (...).").At(r.pos().Position()))
	}
	if r.tok.Is("variadic") {
		r.refuse("a VARIADIC parameter")
	}
}

func (r *reader) functionType() *ast.TypeName {
	t := r.typeName()
	r.refuseClause("%", "type")
	return t
}

func (r *reader) functionResult(s *ast.CreateFunction) {
	if r.sees("returns", "null") || !r.accept("returns") {
		failAt(r.pos(), sqlerr.InvalidFunctionDefinition, "function result type must be specified")
	}
	if !r.accept("table") {
		s.ReturnsSet, s.Returns = r.accept("setof"), r.functionType()
		return
	}
	s.ReturnsSet, s.Table = true, parenList(r, func() ast.FunctionParam {
		r.require(isFunctionName(r.tok))
		return ast.FunctionParam{Pos: r.pos(), Name: r.next(), Type: r.functionType()}
	})
}

func (r *reader) functionOption(s *ast.CreateFunction, o *functionOptions) {
	switch pos := r.pos(); {
	case r.accept("language"):
		r.require(isLabel(r.tok) || r.tok.Kind == lexer.String)
		if r.tok.Text != "sql" {
			panic(sqlerr.Unsupported("a function in the language %s", r.tok.Text).At(r.pos().Position()).
				WithHint("Use LANGUAGE sql, or register a Go function in a program that embeds FlowSQL."))
		}
		setOnce(pos, &o.language, r.next())
	case r.accept("as"):
		literal := r.src[r.tok.Start:r.tok.End]
		// Quotes of one length stand on both sides of a text that has no escapes.
		if quote := (len(literal) - len(r.tok.Text)) / 2; quote > 0 && strings.HasPrefix(literal[quote:], r.tok.Text) {
			s.Shift = int(r.tok.Start) + quote
		}
		s.BodyPos = r.pos()
		setOnce(pos, &o.body, r.expectKind(lexer.String))
		if r.accept(",") {
			r.expectKind(lexer.String) // Only a function in C has two, and its language may be yet to come.
			r.refuse("a function in a library")
		}
	case r.tok.IsAny("immutable", "stable", "volatile"):
		setOnce(pos, &o.volatility, r.next())
	case r.accept("strict"), r.acceptPhrase("returns", "null", "on", "null", "input"):
		setOnce(pos, &o.strict, true)
	case r.acceptPhrase("called", "on", "null", "input"):
		setOnce(pos, &o.strict, false)
	case r.sees("begin", "atomic"):
		panic(sqlerr.Unsupported("BEGIN ATOMIC").WithHint("Write the body as RETURN expression, or as AS $$ query $$.").At(pos.Position()))
	// These say what holds of every function, or only guide PostgreSQL's planner.
	case r.accept("security", "invoker"), r.accept("external", "security", "invoker"), r.accept("leakproof"), r.acceptPhrase("not", "leakproof"):
	case r.accept("parallel"):
		r.expectAny("safe", "restricted", "unsafe")
	case r.acceptAny("cost", "rows") != "":
		r.signedNumber()
	default:
		r.refuseAny("the function option ", []string{"external security definer", "security definer", "set", "support", "transform", "window"})
	}
}

func functionBody(s *ast.CreateFunction, text string) ast.Statement {
	statements, err := Parse(text)
	switch {
	case err != nil:
		moved := *sqlerr.From(err)
		moved.Position = s.InStatement(moved.Position)
		panic(&moved)
	case len(statements) == 0:
		failAt(s.BodyPos, sqlerr.InvalidFunctionDefinition, "the body of a function must be a query")
	case len(statements) > 1:
		panic(sqlerr.Unsupported("a function of several statements").At(s.InStatement(statements[1].Position())))
	}
	return statements[0]
}

func (r *reader) signature() ast.Signature {
	s := ast.Signature{Name: r.functionName(), HasParams: r.tok.Is("(")}
	if s.HasParams {
		s.Params = r.functionParams()
	}
	return s
}

func (r *reader) dropFunction() ast.Statement {
	return &ast.DropFunction{IfExists: r.ifExists(), Functions: list(r, r.signature), Cascade: r.cascade()}
}

func (r *reader) alterFunction() ast.Statement {
	s := &ast.AlterFunction{Function: r.signature()}
	if r.require(r.tok.Kind == lexer.Word); !r.acceptPhrase("owner", "to") {
		panic(sqlerr.Unsupported("ALTER FUNCTION, but for OWNER TO,").WithHint("Use CREATE OR REPLACE FUNCTION.").At(r.pos().Position()))
	}
	s.Owner = r.label()
	return s
}
