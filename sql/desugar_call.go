package sql

import (
	"slices"
	"strings"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/sql/internal/bridge"
	"github.com/flowsql/flowsql/sql/internal/lexer"
)

// callOf builds a plain call.
func callOf(pos ast.Pos, name string) bridge.Build {
	return func(args []ast.Expr) ast.Expr { return &ast.Call{Pos: pos, Name: name, Args: args} }
}

// callSwapped builds a call whose two arguments were written in the other order.
func callSwapped(pos ast.Pos, name string) bridge.Build {
	return func(args []ast.Expr) ast.Expr { return callOf(pos, name)([]ast.Expr{args[1], args[0]}) }
}

// writeCall writes an ordinary call, from its opening parenthesis to its closing one.
func (r *reader) writeCall(pos ast.Pos, name []string) *ast.Call {
	call := &ast.Call{Pos: pos}
	call.Schema, call.Name = schemaAndName(pos, name)
	r.draft.Placeholder(r.draft.Here(), func(args []ast.Expr) ast.Expr {
		call.Args = args
		return call
	})
	r.expect("(")
	if call.Star = r.accept("*"); !call.Star && !r.tok.Is(")") {
		r.writeArguments(call)
		call.OrderBy = r.orderBy()
	}
	r.closeParen()
	return call
}

// callClauses reads WITHIN GROUP, FILTER and OVER.
func (r *reader) callClauses(call *ast.Call) {
	r.withinGroup(call)
	if r.acceptPhrase("filter", "(", "where") {
		call.Filter = r.expr()
		r.expect(")")
	}
	if r.accept("over") {
		call.Over = r.over()
	}
}

func (r *reader) writeArguments(call *ast.Call) {
	quantifier := r.acceptAny("all", "distinct")
	call.Distinct = quantifier == "distinct"
	count := 0
	r.writeList(func() {
		call.Variadic = quantifier == "" && r.accept("variadic")
		r.argumentName(call, count)
		r.writeExpr()
		r.require(!call.Variadic || !r.tok.Is(","))
		count++
	})
}

func (r *reader) seesArgumentName() bool { return r.peek(1).IsAny("=>", ":=") }

// argumentName reads the "name =>" before the argument with the given index, if it has one.
func (r *reader) argumentName(call *ast.Call, index int) {
	if !isFunctionName(r.tok) || !r.seesArgumentName() {
		if call.ArgNames != nil {
			failAt(r.pos(), sqlerr.SyntaxError, "positional argument cannot follow named argument")
		}
		return
	}
	if call.ArgNames == nil {
		call.ArgNames = make([]string, index)
	}
	if slices.Contains(call.ArgNames, r.tok.Text) {
		failAt(r.pos(), sqlerr.SyntaxError, "argument name %q used more than once", r.tok.Text)
	}
	const mostArguments = 100
	if index >= mostArguments {
		failAt(r.pos(), sqlerr.ProgramLimitExceeded, "cannot pass more than %d arguments to a function", mostArguments)
	}
	call.ArgNames = append(call.ArgNames, r.tok.Text)
	r.skip(2)
}

func (r *reader) withinGroup(call *ast.Call) {
	pos := r.pos()
	if !r.acceptPhrase("within", "group", "(") {
		return
	}
	r.require(r.tok.Is("order"))
	keys := r.orderBy()
	r.expect(")")
	switch {
	case call.OrderBy != nil:
		failAt(pos, sqlerr.SyntaxError, "cannot use multiple ORDER BY clauses with WITHIN GROUP")
	case call.Distinct:
		failAt(pos, sqlerr.SyntaxError, "cannot use DISTINCT with WITHIN GROUP")
	case call.Variadic:
		failAt(pos, sqlerr.SyntaxError, "cannot use VARIADIC with WITHIN GROUP")
	}
	call.OrderBy, call.WithinGroup = keys, true
}

// writeSpecialCall writes a function to which the standard gives its own syntax, if one comes next.
func (r *reader) writeSpecialCall() bool {
	if r.tok.Class == lexer.Unreserved {
		return false
	}
	if isValueFunction(r.tok.Text) && !r.sees("current_schema", "(") {
		r.draft.Leaf(r.valueFunction())
		return true
	}
	start, pos, name := r.draft.Here(), r.pos(), r.tok.Text
	if r.sees("collation", "for") {
		r.skip(1)
		name = "pg_collation_for"
	}
	rule := specialSyntax(name)
	if rule == nil || !r.peek(1).Is("(") && isColumnName(r.tok) {
		return false
	}
	r.skip(1)
	r.expect("(")
	r.draft.Placeholder(start, rule(r, pos, name))
	r.closeParen()
	return true
}

// isValueFunction reports whether a keyword is a function that needs no parentheses.
func isValueFunction(word string) bool {
	switch word {
	case "current_date", "current_user", "current_role", "session_user", "user", "current_catalog", "current_schema":
		return true
	}
	return takesPrecision(word)
}

func takesPrecision(word string) bool {
	return word == "current_time" || word == "current_timestamp" || word == "localtime" || word == "localtimestamp"
}

func (r *reader) valueFunction() *ast.Call {
	call := &ast.Call{Pos: r.pos(), Name: r.next()}
	if takesPrecision(call.Name) && r.tok.Is("(") {
		call.Args = []ast.Expr{integerLiteral(call.Pos, parenthesized(r, r.smallInt))}
	}
	return call
}

// syntaxRule writes what stands between a special function's parentheses as a
// plain list, and returns how to build the node from that list.
type syntaxRule func(r *reader, pos ast.Pos, name string) bridge.Build

func specialSyntax(name string) syntaxRule {
	switch name {
	case "coalesce", "greatest", "least", "grouping", "pg_collation_for":
		return (*reader).writePlainList
	case "cast":
		return (*reader).writeCast
	case "nullif":
		return (*reader).writeNullIf
	case "extract":
		return (*reader).writeExtract
	case "position":
		return (*reader).writePosition
	case "substring":
		return (*reader).writeSubstring
	case "overlay":
		return (*reader).writeOverlay
	case "trim":
		return (*reader).writeTrim
	case "normalize":
		return (*reader).writeNormalize
	case "treat", "xmlconcat", "xmlelement", "xmlexists", "xmlforest", "xmlparse", "xmlpi", "xmlroot",
		"xmlserialize", "xmltable":
		return refuseFunction
	}
	return nil
}

func refuseFunction(_ *reader, pos ast.Pos, name string) bridge.Build {
	panic(sqlerr.Unsupported("%s", strings.ToUpper(name)).At(pos.Position()))
}

// writeArgumentAfter writes one more argument, if the word that brings it in comes next.
func (r *reader) writeArgumentAfter(word string) bool {
	if !r.accept(word) {
		return false
	}
	r.draft.Write(",")
	r.writeExpr()
	return true
}

func (r *reader) writeMoreArguments() {
	for r.writeArgumentAfter(",") {
	}
}

func (r *reader) writePlainList(pos ast.Pos, name string) bridge.Build {
	r.writeExprs()
	return callOf(pos, name)
}

// CAST(x AS type)
func (r *reader) writeCast(pos ast.Pos, _ string) bridge.Build {
	r.writeExpr()
	r.expect("as")
	cast := castTo(pos, r.typeName())
	return func(args []ast.Expr) ast.Expr { return cast(args[0]) }
}

// NULLIF(a, b)
func (r *reader) writeNullIf(pos ast.Pos, name string) bridge.Build {
	r.writeExpr()
	r.require(r.writeArgumentAfter(","))
	return callOf(pos, name)
}

// EXTRACT(field FROM x)
func (r *reader) writeExtract(pos ast.Pos, name string) bridge.Build {
	r.require(r.tok.Kind == lexer.String || isPlainName(r.tok) || r.tok.IsAny(intervalUnits...))
	r.draft.Leaf(stringLiteral(r.pos(), r.next()))
	r.require(r.writeArgumentAfter("from"))
	return callOf(pos, name)
}

// POSITION(sought IN s)
func (r *reader) writePosition(pos ast.Pos, name string) bridge.Build {
	r.writeExprIn(restricted)
	r.expect("in")
	r.draft.Write(",")
	r.writeExprIn(restricted)
	return callSwapped(pos, name)
}

// SUBSTRING(s FROM a FOR n) with either part or both in any order, or SUBSTRING(s SIMILAR p ESCAPE e)
func (r *reader) writeSubstring(pos ast.Pos, name string) bridge.Build {
	if r.tok.Is(")") {
		return callOf(pos, name)
	}
	r.writeExpr()
	switch {
	case r.writeArgumentAfter("from"):
		r.writeArgumentAfter("for")
	case r.writeArgumentAfter("similar"):
		r.require(r.writeArgumentAfter("escape"))
	case r.writeArgumentAfter("for"):
		r.writeArgumentAfter("from")
		return substringLengthFirst(pos)
	default:
		r.writeMoreArguments()
	}
	return callOf(pos, name)
}

func substringLengthFirst(pos ast.Pos) bridge.Build {
	return func(args []ast.Expr) ast.Expr {
		if len(args) == 2 { // The cast keeps a string from being taken for a pattern.
			args = []ast.Expr{args[0], castTo(pos, &ast.TypeName{Pos: pos, Name: "int4"})(args[1]), integerLiteral(pos, 1)}
		}
		return callOf(pos, "substring")([]ast.Expr{args[0], args[2], args[1]})
	}
}

// OVERLAY(s PLACING new FROM a [FOR n])
func (r *reader) writeOverlay(pos ast.Pos, name string) bridge.Build {
	if r.tok.Is(")") {
		return callOf(pos, name)
	}
	r.writeExpr()
	if r.writeArgumentAfter("placing") {
		r.require(r.writeArgumentAfter("from"))
		r.writeArgumentAfter("for")
	} else {
		r.writeMoreArguments()
	}
	return callOf(pos, name)
}

var trimFunctions = map[string]string{"": "btrim", "both": "btrim", "leading": "ltrim", "trailing": "rtrim"}

// TRIM([side] [characters] FROM s) or TRIM([side] s[, characters])
func (r *reader) writeTrim(pos ast.Pos, _ string) bridge.Build {
	build := callOf(pos, trimFunctions[r.acceptAny("both", "leading", "trailing")])
	sawFrom := r.accept("from")
	r.writeExpr()
	charactersFirst := !sawFrom && r.writeArgumentAfter("from")
	r.writeMoreArguments()
	if charactersFirst {
		return func(args []ast.Expr) ast.Expr { return build(append(args[1:], args[0])) }
	}
	return build
}

// NORMALIZE(s[, form])
func (r *reader) writeNormalize(pos ast.Pos, name string) bridge.Build {
	r.writeExpr()
	if r.accept(",") {
		r.draft.Write(",")
		r.draft.Leaf(stringLiteral(r.pos(), strings.ToUpper(r.expectAny(normalForms...))))
	}
	return callOf(pos, name)
}
