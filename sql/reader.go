package sql

import (
	"slices"
	"strconv"
	"strings"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/sql/internal/bridge"
	"github.com/flowsql/flowsql/sql/internal/lexer"
)

// maxHeight bounds the height of a tree, so that later stages may recurse on it.
const maxHeight = 10_000

// reader is a cursor over one statement's tokens. Its methods are the rules of
// the grammar. A rule named writeX adds X to the draft for TiDB; any other
// returns a finished tree. A rule gives up by panicking with a *sqlerr.Error.
type reader struct {
	src     string
	scanner lexer.Scanner
	tokens  []lexer.Token
	at      int
	tok     *lexer.Token // &tokens[at]

	draft     bridge.Draft
	operators []openOperator // Of every expression being written, outermost first.
	depth     int            // How many nests enclose the cursor.
	height    int            // Of the tallest tree finished in the innermost nest.

	restrictedTerms []ast.Pos // Where the open operands of restricted expressions start.

	intoAt int              // The token at which a SELECT may have INTO, or -1.
	into   *ast.CreateTable // What its INTO said.
}

func newReader(src string) *reader {
	const typicalTokens = 256
	r := &reader{src: src, scanner: lexer.New(src)}
	r.tokens = make([]lexer.Token, 0, min(len(src)/2+2, typicalTokens))
	r.loadStatement()
	return r
}

func (r *reader) loadStatement() {
	tokens, err := r.scanner.Statement(r.tokens)
	if err != nil {
		panic(err)
	}
	r.tokens, r.at, r.tok, r.intoAt = tokens, 0, &tokens[0], -1
}

func (r *reader) atEndOfInput() bool { return r.tok.Kind == lexer.End && r.tok.Text == "" }

// peek returns the token n places ahead, or the last one.
func (r *reader) peek(n int) *lexer.Token { return &r.tokens[min(r.at+n, len(r.tokens)-1)] }

// skip passes n tokens, but never the last one.
func (r *reader) skip(n int) {
	r.at = min(r.at+n, len(r.tokens)-1)
	r.tok = &r.tokens[r.at]
}

// next passes the current token and returns its text.
func (r *reader) next() string {
	text := r.tok.Text
	r.skip(1)
	return text
}

func (r *reader) pos() ast.Pos { return ast.Pos(r.tok.Start + 1) }

// textFrom returns the source from start to the end of the last token passed.
func (r *reader) textFrom(start ast.Pos) string { return r.src[start-1 : r.tokens[r.at-1].End] }

// sees reports whether the given words come next, in order.
func (r *reader) sees(words ...string) bool {
	for i, word := range words {
		if !r.peek(i).Is(word) {
			return false
		}
	}
	return true
}

// accept passes the given words if they all come next.
func (r *reader) accept(words ...string) bool {
	if !r.sees(words...) {
		return false
	}
	r.skip(len(words))
	return true
}

// acceptPhrase is accept for a phrase that its first word commits to.
func (r *reader) acceptPhrase(words ...string) bool {
	if !r.tok.Is(words[0]) {
		return false
	}
	r.expect(words...)
	return true
}

// acceptAny passes one of the given words and returns it, or returns "".
func (r *reader) acceptAny(words ...string) string {
	if !r.tok.IsAny(words...) {
		return ""
	}
	return r.next()
}

func (r *reader) expect(words ...string) {
	for _, word := range words {
		r.require(r.tok.Is(word))
		r.skip(1)
	}
}

func (r *reader) expectAny(words ...string) string {
	r.require(r.tok.IsAny(words...))
	return r.next()
}

func (r *reader) expectKind(kind lexer.Kind) string {
	r.require(r.tok.Kind == kind)
	return r.next()
}

func (r *reader) require(ok bool) {
	if !ok {
		r.fail()
	}
}

// fail gives up with a syntax error at the current token.
func (r *reader) fail() {
	if r.tok.Kind == lexer.Bad {
		panic(r.scanner.Err)
	}
	err := lexer.ErrorNear("syntax error", r.src[r.tok.Start:r.tok.End]).At(r.pos().Position())
	if r.seesEmit() {
		panic(err.WithHint("EMIT comes once, at the end of the outermost query."))
	}
	panic(r.withHint(err))
}

func failAt(pos ast.Pos, code sqlerr.Code, format string, args ...any) {
	panic(sqlerr.New(code, format, args...).At(pos.Position()))
}

// refuse gives up on a feature that PostgreSQL has and FlowSQL doesn't.
func (r *reader) refuse(feature string) {
	panic(r.withHint(sqlerr.Unsupported("%s", feature).At(r.pos().Position())))
}

// refuseClause refuses, by its own words, a clause that comes next.
func (r *reader) refuseClause(words ...string) {
	if r.sees(words...) {
		r.refuse(strings.ToUpper(strings.Join(words, " ")))
	}
}

// nest starts a construct that may contain itself. Its result goes to unnest.
func (r *reader) nest() (outerHeight int) {
	// A bracket can open a query, its FROM and an expression, which are three nests.
	if r.depth++; r.depth > 3*lexer.MaxNesting {
		panic(lexer.TooDeep(r.tok))
	}
	outerHeight, r.height = r.height, 0
	return outerHeight
}

// unnest ends a construct that stacks up to levels nodes on the tallest of its parts.
func (r *reader) unnest(outerHeight, levels int) {
	r.checkHeight(levels)
	r.depth--
	r.height = max(outerHeight, r.height+levels)
}

func (r *reader) checkHeight(levels int) {
	if r.height+levels > maxHeight {
		failAt(r.pos(), sqlerr.StatementTooComplex, "statement chains more than %d operations", maxHeight)
	}
}

// list reads one or more items between commas.
func list[T any](r *reader, item func() T) []T {
	items := []T{item()}
	for r.accept(",") {
		items = append(items, item())
	}
	return items
}

// parenthesized reads one item in parentheses.
func parenthesized[T any](r *reader, item func() T) T {
	r.expect("(")
	result := item()
	r.expect(")")
	return result
}

// parenList reads a list in parentheses.
func parenList[T any](r *reader, item func() T) []T {
	return parenthesized(r, func() []T { return list(r, item) })
}

// optionalParenList reads a list in parentheses, if one comes next.
func optionalParenList[T any](r *reader, item func() T) []T {
	if !r.tok.Is("(") {
		return nil
	}
	return parenList(r, item)
}

// isName reports whether t is a name in quotes, or a word that is unreserved or of a given class.
func isName(t *lexer.Token, classes ...lexer.Class) bool {
	return t.Kind == lexer.QuotedName ||
		t.Kind == lexer.Word && (t.Class == lexer.Unreserved || slices.Contains(classes, t.Class))
}

func isColumnName(t *lexer.Token) bool   { return isName(t, lexer.ColumnName) }
func isFunctionName(t *lexer.Token) bool { return isName(t, lexer.FunctionName) }
func isLabel(t *lexer.Token) bool        { return t.Kind == lexer.Word || t.Kind == lexer.QuotedName }

func isPlainName(t *lexer.Token) bool {
	return t.Kind == lexer.QuotedName || t.Kind == lexer.Word && !lexer.IsKeyword(t.Text)
}

// name reads the name of a column, relation or the like.
func (r *reader) name() string {
	r.require(isColumnName(r.tok))
	return r.next()
}

// label reads a name at a place where even reserved words may serve.
func (r *reader) label() string {
	r.require(isLabel(r.tok))
	return r.next()
}

func (r *reader) ident() ast.Ident { return ast.Ident{Pos: r.pos(), Name: r.name()} }

// dotted reads the rest of a dotted name.
func (r *reader) dotted(first string) []string {
	parts := []string{first}
	for r.accept(".") {
		parts = append(parts, r.label())
	}
	return parts
}

func (r *reader) qualifiedName() ast.Name {
	pos := r.pos()
	return nameOf(pos, r.dotted(r.name()))
}

func nameOf(pos ast.Pos, parts []string) ast.Name {
	var all [3]string
	if len(parts) > len(all) {
		failAt(pos, sqlerr.SyntaxError, "improper qualified name (too many dotted names): %s", strings.Join(parts, "."))
	}
	copy(all[len(all)-len(parts):], parts)
	return ast.Name{Pos: pos, Catalog: all[0], Schema: all[1], Name: all[2]}
}

// schemaAndName splits the name of a function or type, whose nodes have no catalog.
func schemaAndName(pos ast.Pos, parts []string) (schema, name string) {
	n := nameOf(pos, parts)
	if n.Catalog != "" && n.Catalog != "flowsql" {
		failAt(pos, sqlerr.FeatureNotSupported, "cross-database references are not implemented: %s", n)
	}
	return n.Schema, n.Name
}

// relation reads [ONLY] name [*]. No table inherits from another, so the marks mean nothing.
func (r *reader) relation() ast.Name {
	if !r.accept("only") {
		name := r.qualifiedName()
		r.accept("*")
		return name
	}
	if r.tok.Is("(") {
		return parenthesized(r, r.qualifiedName)
	}
	return r.qualifiedName()
}

// smallInt reads an integer of 32 bits, without a sign.
func (r *reader) smallInt() int {
	n, err := strconv.ParseInt(r.tok.Text, 10, 32)
	r.require(r.tok.Kind == lexer.Integer && err == nil)
	r.skip(1)
	return int(n)
}

func isNumber(t *lexer.Token) bool { return t.Kind == lexer.Integer || t.Kind == lexer.Decimal }

func (r *reader) seesSignedNumber() bool { return isNumber(r.tok) || r.tok.IsAny("+", "-") }

// signedNumber reads a number and returns its text, with any minus sign.
func (r *reader) signedNumber() string {
	sign := strings.TrimPrefix(r.acceptAny("+", "-"), "+")
	r.require(isNumber(r.tok))
	return sign + r.next()
}

func (r *reader) signedInt() int64 {
	pos, text := r.pos(), r.signedNumber()
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil && strings.ContainsAny(text, ".eE") {
		r.skip(-1)
		r.fail()
	} else if err != nil {
		failAt(pos, sqlerr.NumericValueOutOfRange, "value %q is out of range for type bigint", text)
	}
	return n
}
