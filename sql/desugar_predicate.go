package sql

import (
	"slices"
	"strings"

	"github.com/flowsql/flowsql/sql/ast"
)

var isTests = map[string]ast.IsTest{
	"null": ast.IsNull, "true": ast.IsTrue, "false": ast.IsFalse, "unknown": ast.IsUnknown,
}

var normalForms = []string{"nfc", "nfd", "nfkc", "nfkd"}

// writeIs writes any test that starts with IS, ISNULL or NOTNULL.
func (c *chain) writeIs() {
	pos := c.pos()
	if word := c.next(); word != "is" {
		c.writeIsTest(&ast.Is{Pos: pos, Not: word == "notnull"})
		return
	}
	not := c.accept("not")
	if c.acceptPhrase("distinct", "from") {
		c.draft.Note("<=> (", &ast.IsDistinct{Pos: pos, Not: not})
		c.open(isLevel, ")")
		c.writeTerm()
		return
	}
	if c.tok.Is("document") {
		c.refuse("IS DOCUMENT")
	}
	c.require(c.context != restricted)
	if word := c.acceptAny("null", "true", "false", "unknown"); word != "" {
		c.writeIsTest(&ast.Is{Pos: pos, Not: not, Test: isTests[word]})
		return
	}
	c.writeIsNormalized(pos, not)
}

func (c *chain) writeIsTest(test *ast.Is) {
	c.draft.NoteAt(c.start, "(", nil)
	c.draft.Note("IS NULL)", test)
}

func (c *chain) writeIsNormalized(pos ast.Pos, not bool) {
	var form []ast.Expr
	if word := c.acceptAny(normalForms...); word != "" {
		form = append(form, stringLiteral(pos, strings.ToUpper(word)))
	}
	c.expect("normalized")
	c.wrap(c.start, func(arg ast.Expr) ast.Expr {
		return negateIf(not, &ast.Call{Pos: pos, Name: "is_normalized", Args: append([]ast.Expr{arg}, form...)})
	})
}

func negateIf(not bool, e ast.Expr) ast.Expr {
	if not {
		return &ast.Not{Pos: ast.Pos(e.Position()), Arg: e}
	}
	return e
}

var patternOperators = map[string]string{"like": "~~", "ilike": "~~*", "similar": "~"}

// writePredicate writes [NOT] BETWEEN, IN, LIKE, ILIKE or SIMILAR TO.
func (c *chain) writePredicate() {
	pos, not := c.pos(), c.accept("not")
	switch word := c.next(); word {
	case "between":
		c.writeBetween(&ast.Between{Pos: pos, Not: not})
	case "in":
		c.writeIn(pos, not)
	default:
		op := &ast.Operator{Pos: pos, Name: patternOperators[word]}
		if not {
			op.Name = "!" + op.Name
		}
		c.writePattern(op, word == "similar")
	}
}

func (c *chain) writeBetween(between *ast.Between) {
	between.Symmetric = c.acceptAny("symmetric", "asymmetric") == "symmetric"
	c.draft.NoteAt(c.start, "(", nil)
	c.draft.Note("BETWEEN (", between)
	c.writeExprIn(restricted)
	c.expect("and")
	c.draft.Write(") AND")
	c.open(patternLevel, ")")
	c.writeTerm()
}

func (c *chain) writeIn(pos ast.Pos, not bool) {
	if c.seesSubquery() {
		c.writeComparedSubquery(&ast.Subquery{Pos: pos, Kind: ast.AnySubquery, Op: "="}, not)
		return
	}
	c.expect("(")
	c.draft.NoteAt(c.start, "(", nil)
	c.draft.Note("IN (", &ast.InList{Pos: pos, Not: not})
	c.writeExprs()
	c.expect(")")
	c.draft.Write("))")
}

func (c *chain) writePattern(op *ast.Operator, similar bool) {
	if similar {
		c.expect("to")
	} else if c.writeQuantified(op) {
		return
	}
	c.draft.Note("|", op)
	open := openOperator{level: patternLevel, start: c.start, pattern: true, right: c.draft.Here()}
	if similar {
		c.draft.Placeholder(open.right, callOf(op.Pos, "similar_to_escape"))
		open.closer = ")"
	}
	c.operators = append(c.operators, open)
	c.writeTerm()
}

// writeEscape gives ESCAPE to the nearest pattern that is still open, if there are both.
func (c *chain) writeEscape() bool {
	if !c.tok.Is("escape") {
		return false
	}
	for i, op := range slices.Backward(c.operators[c.base:]) {
		if !op.pattern {
			continue
		}
		c.closeDownTo(c.base + i + 1)
		if op.closer == "" {
			c.draft.Placeholder(op.right, callOf(c.pos(), "like_escape"))
		}
		c.operators[c.base+i] = openOperator{level: op.level, start: op.start, closer: ")"}
		c.skip(1)
		c.draft.Write(",")
		c.writeTerm()
		return true
	}
	return false
}

// writeQuantified writes the ANY (...) or ALL (...) after an operator, if it comes next.
func (c *chain) writeQuantified(op *ast.Operator) bool {
	if c.context == restricted || !c.tok.IsAny("any", "some", "all") {
		return false
	}
	all := c.next() == "all"
	if c.seesSubquery() {
		subquery := &ast.Subquery{Pos: op.Pos, Kind: ast.AnySubquery, Op: op.Name}
		if all {
			subquery.Kind = ast.AllSubquery
		}
		c.writeComparedSubquery(subquery, false)
		return true
	}
	c.draft.Placeholder(c.start, func(operands []ast.Expr) ast.Expr {
		return &ast.Quantified{Pos: op.Pos, Op: op.Name, All: all, Left: operands[0], Array: operands[1]}
	})
	c.expect("(")
	c.draft.Write(",")
	c.writeExpr()
	c.closeParen()
	return true
}

func (c *chain) writeComparedSubquery(subquery *ast.Subquery, not bool) {
	c.draft.Placeholder(c.start, func(operands []ast.Expr) ast.Expr {
		subquery.Left = operands[0]
		return negateIf(not, subquery)
	})
	c.draft.Write(",")
	c.writeSubquery(subquery)
	c.draft.Write(")")
}
