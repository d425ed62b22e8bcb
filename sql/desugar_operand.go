package sql

import (
	"slices"
	"strconv"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/sql/internal/bridge"
	"github.com/flowsql/flowsql/sql/internal/lexer"
)

// maxParam is the most parameters that the wire protocol can bind.
const maxParam = 65535

// writeOperand writes an expression that has no operators outside its brackets.
func (r *reader) writeOperand() {
	start := r.draft.Here()
	switch {
	case r.tok.Kind == lexer.String:
		r.draft.Leaf(stringLiteral(r.pos(), r.next()))
	case isNumber(r.tok), r.seesNegativeNumber():
		r.draft.Leaf(r.number())
	case r.tok.Kind == lexer.Param:
		r.draft.Leaf(r.param())
		r.writeIndirection(start)
	case r.tok.Kind == lexer.BitString:
		r.refuse("a bit string")
	case r.seesSubquery():
		r.writeSubquery(&ast.Subquery{Pos: r.pos()})
		r.writeIndirection(start)
	case r.tok.Is("("):
		r.writeParenthesized()
	case r.tok.Kind == lexer.Word && (r.writeKeywordOperand() || r.writeSpecialCall()):
	case r.seesStandardTypeLiteral():
		r.draft.Leaf(r.standardTypeLiteral())
	default:
		r.writeNamed()
	}
}

func stringLiteral(pos ast.Pos, text string) *ast.Literal {
	return &ast.Literal{Pos: pos, Kind: ast.String, Text: text}
}

func integerLiteral(pos ast.Pos, n int) *ast.Literal {
	return &ast.Literal{Pos: pos, Kind: ast.Integer, Text: strconv.Itoa(n)}
}

// seesNegativeNumber reports whether a minus sign belongs to the number after it.
// Only a cast binds more tightly.
func (r *reader) seesNegativeNumber() bool {
	return r.tok.Is("-") && isNumber(r.peek(1)) && !r.peek(2).Is("::")
}

func (r *reader) number() *ast.Literal {
	number := &ast.Literal{Pos: r.pos(), Kind: ast.Integer, Text: r.signedNumber()}
	if r.peek(-1).Kind == lexer.Decimal {
		number.Kind = ast.Decimal
	}
	return number
}

func (r *reader) param() *ast.Param {
	pos, digits := r.pos(), r.next()
	n, err := strconv.Atoi(digits)
	if err != nil || n < 1 || n > maxParam {
		failAt(pos, sqlerr.UndefinedParameter, "there is no parameter $%s", digits)
	}
	return &ast.Param{Pos: pos, Number: n}
}

// closeParen passes a closing parenthesis and writes one.
func (r *reader) closeParen() {
	r.expect(")")
	r.draft.Write(")")
}

// writeKeywordOperand writes an operand that starts with its own keyword, if one comes next.
func (r *reader) writeKeywordOperand() bool {
	pos := r.pos()
	switch {
	case r.tok.Class == lexer.Unreserved:
		return false
	case r.accept("null"):
		r.draft.Leaf(&ast.Literal{Pos: pos, Kind: ast.Null})
	case r.tok.IsAny("true", "false"):
		r.draft.Leaf(&ast.Literal{Pos: pos, Kind: ast.Bool, Text: r.next()})
	case r.accept("default"):
		r.draft.Leaf(&ast.Default{Pos: pos})
	case r.tok.Is("case"):
		r.writeCase()
	case r.accept("array"):
		r.writeArray(pos)
	case r.sees("exists", "("):
		r.skip(1)
		r.draft.Write("(EXISTS") // Without the fence, TiDB would fold a NOT into it.
		r.writeSubquery(&ast.Subquery{Pos: pos, Kind: ast.ExistsSubquery})
		r.draft.Write(")")
	case r.sees("row", "("):
		start, pos := r.draft.Here(), r.pos()
		r.writeExplicitRow()
		r.writeOverlaps(start, pos)
	default:
		return false
	}
	return true
}

func (r *reader) writeCase() {
	r.draft.Note("CASE", &ast.Case{Pos: r.pos()})
	if r.skip(1); !r.tok.Is("when") {
		r.writeExpr()
	}
	r.require(r.tok.Is("when"))
	for r.writeClause("when") {
		r.require(r.writeClause("then"))
	}
	r.writeClause("else")
	r.expect("end")
	r.draft.Write("END")
}

// writeClause writes a keyword that MySQL shares and the expression after it, if they come next.
func (r *reader) writeClause(keyword string) bool {
	if !r.accept(keyword) {
		return false
	}
	r.draft.Write(keyword)
	r.writeExpr()
	return true
}

// writeArray writes what follows ARRAY.
func (r *reader) writeArray(pos ast.Pos) {
	if r.tok.Is("(") {
		r.writeSubquery(&ast.Subquery{Pos: pos, Kind: ast.ArraySubquery})
		return
	}
	r.writeArrayElements(pos)
}

func (r *reader) writeArrayElements(pos ast.Pos) {
	r.expect("[")
	r.draft.Placeholder(r.draft.Here(), func(elements []ast.Expr) ast.Expr {
		return &ast.Array{Pos: pos, Elements: elements}
	})
	if r.tok.Is("[") {
		r.writeList(func() { r.writeArrayElements(r.pos()) })
	} else if !r.tok.Is("]") {
		r.writeExprs()
	}
	r.expect("]")
	r.draft.Write(")")
}

// writeParenthesized writes (a) or the row (a, b).
func (r *reader) writeParenthesized() {
	start, pos := r.draft.Here(), r.pos()
	r.expect("(")
	r.writeExpr()
	if r.tok.Is(",") {
		r.writeRestOfRow(start, pos)
		r.writeOverlaps(start, pos)
		return
	}
	r.draft.NoteAt(start, "(", nil)
	r.closeParen()
	r.writeIndirection(start)
}

// writeRestOfRow goes on from the first field of (a, b).
func (r *reader) writeRestOfRow(start bridge.Mark, pos ast.Pos) {
	r.draft.NoteAt(start, "(", &ast.Row{Pos: pos})
	r.expect(",")
	r.draft.Write(",")
	r.writeExprs()
	r.closeParen()
}

func (r *reader) writeExplicitRow() {
	pos := r.pos()
	r.expect("row", "(")
	r.draft.Placeholder(r.draft.Here(), func(fields []ast.Expr) ast.Expr {
		return &ast.Row{Pos: pos, Fields: fields, Explicit: true}
	})
	if !r.tok.Is(")") {
		r.writeExprs()
	}
	r.closeParen()
}

// writeOverlaps writes the OVERLAPS after a row, if it comes next.
func (r *reader) writeOverlaps(start bridge.Mark, row ast.Pos) {
	pos := r.pos()
	r.require(!r.tok.Is("overlaps") || !slices.Contains(r.restrictedTerms, row))
	if !r.accept("overlaps") {
		return
	}
	r.draft.Placeholder(start, func(rows []ast.Expr) ast.Expr {
		return &ast.Call{Pos: pos, Name: "overlaps", Args: slices.Concat(period(rows[0], "left"), period(rows[1], "right"))}
	})
	r.draft.Write(",")
	if r.tok.Is("row") {
		r.writeExplicitRow()
	} else {
		right, rightPos := r.draft.Here(), r.pos()
		r.expect("(")
		r.writeExpr()
		r.writeRestOfRow(right, rightPos)
	}
	r.draft.Write(")")
}

func period(operand ast.Expr, side string) []ast.Expr {
	row := operand.(*ast.Row)
	if len(row.Fields) != 2 {
		failAt(row.Pos, sqlerr.SyntaxError, "wrong number of parameters on %s side of OVERLAPS expression", side)
	}
	return row.Fields
}

// writeNamed writes a column, a call or a typed literal. All start with a dotted name.
func (r *reader) writeNamed() {
	start, pos, first := r.draft.Here(), r.pos(), r.tok
	r.require(isColumnName(first) || isFunctionName(first))
	r.require(!first.Is("nulls") || !r.peek(1).IsAny("first", "last"))
	parts := []string{r.next()}
	for isColumnName(first) && r.tok.Is(".") && isLabel(r.peek(1)) {
		r.skip(1)
		parts = append(parts, r.next())
	}
	callable := isFunctionName(first) || len(parts) > 1
	switch {
	case callable && r.seesTypeLiteralTail():
		r.draft.Leaf(r.typedLiteral(r.genericType(pos, parts)))
	case callable && r.tok.Is("("):
		r.callClauses(r.writeCall(pos, parts))
	case !isColumnName(first):
		r.fail()
	case r.accept(".", "*"):
		r.draft.Leaf(&ast.Star{Pos: pos, Qualifier: parts})
		r.checkStarIsLast()
	default:
		r.draft.Name(parts[len(parts)-1], &ast.ColumnRef{Pos: pos, Parts: parts})
		r.writeIndirection(start)
	}
}

func (r *reader) checkStarIsLast() {
	if r.tok.IsAny(".", "[") {
		failAt(r.pos(), sqlerr.SyntaxError, `improper use of "*"`)
	}
}

// writeIndirection wraps the operand at start in the subscripts and field names after it.
func (r *reader) writeIndirection(start bridge.Mark) {
	for r.tok.IsAny(".", "[") {
		r.height++
		r.checkHeight(0)
		pos := r.pos()
		if !r.accept(".") {
			indexes := r.indexes()
			r.wrap(start, func(arg ast.Expr) ast.Expr { return &ast.Subscript{Pos: pos, Arg: arg, Indexes: indexes} })
			continue
		}
		field := &ast.Field{Pos: pos, Star: r.accept("*")}
		if field.Star {
			r.checkStarIsLast()
		} else {
			field.Name = r.label()
		}
		r.wrap(start, func(arg ast.Expr) ast.Expr {
			field.Arg = arg
			return field
		})
	}
}

func (r *reader) indexes() (indexes []ast.Index) {
	for r.accept("[") {
		var index ast.Index
		if !r.tok.Is(":") {
			index.Upper = r.expr()
		}
		if r.accept(":") {
			index = ast.Index{Slice: true, Lower: index.Upper}
			if !r.tok.Is("]") {
				index.Upper = r.expr()
			}
		}
		r.expect("]")
		indexes = append(indexes, index)
	}
	return indexes
}
