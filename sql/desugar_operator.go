package sql

import (
	"slices"

	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/sql/internal/bridge"
	"github.com/flowsql/flowsql/sql/internal/lexer"
)

// level is a precedence of PostgreSQL's. An infix operator is written as one of
// MySQL's that ranks the same, and TiDB groups the operands.
//
// MySQL's ladder has fewer rungs, and unlike PostgreSQL it lets no loose prefix or
// postfix operator stand inside a tight one, as in 1 + NOT a or a IS NULL + 1.
// Those constructs are fenced by parentheses or a placeholder. To see how far a
// fence reaches, the reader keeps a stack of the operators still open.
type level uint8

const (
	noLevel       level = iota
	orLevel             // a OR b
	andLevel            // a AND b
	notLevel            // (NOT a)
	isLevel             // (a IS NULL), a <=> (b)
	compareLevel        // a = b
	patternLevel        // a | b for LIKE, (a IN (b)), (a BETWEEN (b) AND c)
	otherLevel          // a & b for any operator not named here, `#n`(a) if it is a prefix
	addLevel            // a + b
	multiplyLevel       // a * b
	powerLevel          // a ^ b
	zoneLevel           // `#n`(a, zone)
	collateLevel        // `#n`(a)
	signLevel           // -a
	castLevel           // `#n`(a)
)

// chains reports whether a op b op c is allowed.
func (l level) chains() bool { return l < isLevel || l > patternLevel }

// openOperator is an operator whose last operand has not ended yet.
type openOperator struct {
	level   level
	start   bridge.Mark // Where its whole expression starts.
	closer  string      // What ends its fence, if it has one.
	pattern bool        // It is a LIKE or SIMILAR TO that may still get an ESCAPE.
	right   bridge.Mark // Where that pattern starts.
}

// exprContext is where an expression stands, which decides what may continue it.
type exprContext uint8

const (
	anywhere exprContext = iota
	// restricted leaves out most operators that are words, because a word ends the
	// expression: BETWEEN x AND, POSITION(x IN, DEFAULT x NOT NULL.
	restricted
	// beforeLabel is a select list, where a last word such as AND is a column's name.
	beforeLabel
)

// chain is the state of one expression: operands with operators between them.
type chain struct {
	*reader
	context exprContext
	base    int         // Its open operators are reader.operators[base:].
	start   bridge.Mark // Where the latest complete operand starts.
	run     int         // Operators since the last AND or OR.
	longest int         // The longest such run, which bounds the height of the tree.
}

// expr parses an expression.
func (r *reader) expr() ast.Expr { return r.exprIn(anywhere) }

func (r *reader) exprIn(context exprContext) ast.Expr {
	section := r.draft.Begin()
	r.writeExprIn(context)
	return r.draft.Expr(section)
}

// operand parses an expression without operators.
func (r *reader) operand() ast.Expr {
	section := r.draft.Begin()
	r.writeOperand()
	return r.draft.Expr(section)
}

// exprAfter parses the expression after a keyword, or returns nil if that isn't next.
func (r *reader) exprAfter(keyword string) ast.Expr {
	if !r.accept(keyword) {
		return nil
	}
	return r.expr()
}

func (r *reader) writeExpr() { r.writeExprIn(anywhere) }

func (r *reader) writeExprs() { r.writeList(r.writeExpr) }

func (r *reader) writeList(writeItem func()) {
	for writeItem(); r.accept(","); writeItem() {
		r.draft.Write(",")
	}
}

// writeExprIn writes an expression, and reports whether it had operators outside its brackets.
func (r *reader) writeExprIn(context exprContext) (hasOperators bool) {
	outer := r.nest()
	c := chain{reader: r, context: context, base: len(r.operators)}
	c.writeTerm()
	for c.writeEscape() || c.writeOperator() {
	}
	c.closeDownTo(c.base)
	r.unnest(outer, c.longest+1)
	return c.longest > 0
}

// writeTerm writes an operand with the prefix operators before it.
func (c *chain) writeTerm() {
	for c.start = c.draft.Here(); c.writePrefix(); c.start = c.draft.Here() {
		c.count()
	}
	if c.context == restricted {
		c.require(!c.tok.Is("default"))
		c.restrictedTerms = append(c.restrictedTerms, c.pos())
		defer func() { c.restrictedTerms = c.restrictedTerms[:len(c.restrictedTerms)-1] }()
	}
	c.writeOperand()
}

func (c *chain) count() {
	c.run++
	c.longest = max(c.longest, c.run)
	c.checkHeight(c.longest)
}

func (c *chain) open(l level, closer string) {
	c.operators = append(c.operators, openOperator{level: l, start: c.start, closer: closer})
}

// closeDownTo ends the open operators until only n are left.
func (c *chain) closeDownTo(n int) {
	for _, op := range slices.Backward(c.operators[n:]) {
		if c.start = op.start; op.closer != "" {
			c.draft.Write(op.closer)
		}
	}
	c.operators = c.operators[:n]
}

// closeTighter ends the open operators that bind before one of the given level.
func (c *chain) closeTighter(l level) {
	n := len(c.operators)
	for ; n > c.base && c.operators[n-1].level >= l; n-- {
		c.require(c.operators[n-1].level != l || l.chains())
	}
	c.closeDownTo(n)
}

func (c *chain) writePrefix() bool {
	pos := c.pos()
	switch {
	case c.seesNegativeNumber():
		return false
	case c.tok.IsAny("-", "+"):
		c.draft.Note(c.tok.Text, &ast.Operator{Pos: pos, Name: c.tok.Text})
		c.skip(1)
		c.open(signLevel, "")
	case c.context != restricted && c.accept("not"):
		c.draft.Note("(NOT", &ast.Not{Pos: pos})
		c.open(notLevel, ")")
	case c.tok.Kind == lexer.Operator && symbolLevel(c.tok.Text) == otherLevel, c.sees("operator", "("):
		op := c.operatorName()
		c.draft.Placeholder(c.start, func(operands []ast.Expr) ast.Expr {
			op.Right = operands[0]
			return op
		})
		c.open(otherLevel, ")")
	default:
		return false
	}
	return true
}

func symbolLevel(symbol string) level {
	switch symbol {
	case "=", "<>", "<", "<=", ">", ">=":
		return compareLevel
	case "+", "-":
		return addLevel
	case "*", "/", "%":
		return multiplyLevel
	case "^":
		return powerLevel
	}
	return otherLevel
}

// nextLevel returns the level of the infix or postfix operator that comes next, if one does.
func (c *chain) nextLevel() level {
	switch {
	case c.tok.Kind == lexer.Operator:
		return symbolLevel(c.tok.Text)
	case c.tok.Is("::"):
		return castLevel
	case c.tok.Kind != lexer.Word, c.context == restricted && !c.tok.IsAny("is", "operator"):
		return noLevel
	}
	switch c.tok.Text {
	case "or":
		return orLevel
	case "and":
		return andLevel
	case "is", "isnull", "notnull":
		return isLevel
	case "between", "in", "like", "ilike":
		return patternLevel
	case "similar": // Without TO it may belong to SUBSTRING.
		return levelIf(c.peek(1).Is("to") || c.context == beforeLabel, patternLevel)
	case "not":
		return levelIf(c.peek(1).IsAny("between", "in", "like", "ilike", "similar"), patternLevel)
	case "operator":
		return otherLevel
	case "at":
		return zoneLevel
	case "collate":
		return collateLevel
	}
	return noLevel
}

func levelIf(ok bool, l level) level {
	if ok {
		return l
	}
	return noLevel
}

// writeOperator writes the next infix or postfix operator and what it takes on
// its right. It reports false if the expression has ended instead.
func (c *chain) writeOperator() bool {
	l := c.nextLevel()
	if l == noLevel {
		return false
	}
	c.closeTighter(l)
	if c.context == beforeLabel && len(c.operators) == c.base && isBareLabel(c.tok) && endsTarget(c.peek(1)) {
		return false
	}
	c.count()
	switch l {
	case orLevel:
		c.writeLogic(l, ast.Or)
	case andLevel:
		c.writeLogic(l, ast.And)
	case isLevel:
		c.writeIs()
	case patternLevel:
		c.writePredicate()
	case zoneLevel:
		c.writeAtTimeZone()
	case collateLevel:
		c.writeCollate()
	case castLevel:
		c.writePostfixCast()
	default:
		c.writeInfix(l)
	}
	return true
}

func (c *chain) writeLogic(l level, op ast.LogicOp) {
	c.draft.Note(c.tok.Text, &ast.Logic{Pos: c.pos(), Op: op})
	c.skip(1)
	c.run = 0
	c.open(l, "")
	c.writeTerm()
}

func (c *chain) writeInfix(l level) {
	op := c.operatorName()
	if c.writeQuantified(op) {
		return
	}
	if l == otherLevel {
		c.draft.Note("&", op)
	} else {
		c.draft.Note(op.Name, op)
	}
	c.open(l, "")
	c.writeTerm()
}

// operatorName reads a symbol or OPERATOR(schema.symbol).
func (r *reader) operatorName() *ast.Operator {
	op := &ast.Operator{Pos: r.pos()}
	if !r.acceptPhrase("operator", "(") {
		op.Name = r.expectKind(lexer.Operator)
		return op
	}
	var parts []string
	for r.tok.Kind != lexer.Operator {
		parts = append(parts, r.name())
		r.expect(".")
	}
	op.Schema, op.Name = schemaAndName(op.Pos, append(parts, r.next()))
	r.expect(")")
	return op
}

// wrap makes the text from start on the only operand of a placeholder.
func (r *reader) wrap(start bridge.Mark, build func(ast.Expr) ast.Expr) {
	if !r.draft.ReplaceLeaf(start, build) {
		r.draft.Placeholder(start, func(operands []ast.Expr) ast.Expr { return build(operands[0]) })
		r.draft.Write(")")
	}
}

func (c *chain) writePostfixCast() {
	pos := c.pos()
	c.expect("::")
	c.wrap(c.start, castTo(pos, c.typeName()))
}

func castTo(pos ast.Pos, to *ast.TypeName) func(ast.Expr) ast.Expr {
	return func(arg ast.Expr) ast.Expr { return &ast.Cast{Pos: pos, Arg: arg, Type: to} }
}

func (c *chain) writeCollate() {
	pos := c.pos()
	c.expect("collate")
	collation := c.qualifiedName()
	c.wrap(c.start, func(arg ast.Expr) ast.Expr { return &ast.Collate{Pos: pos, Arg: arg, Collation: collation} })
}

func (c *chain) writeAtTimeZone() {
	c.draft.Placeholder(c.start, callSwapped(c.pos(), "timezone"))
	c.expect("at", "time", "zone")
	c.draft.Write(",")
	c.open(zoneLevel, ")")
	c.writeTerm()
}
