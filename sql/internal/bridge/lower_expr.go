package bridge

import (
	"slices"
	"strings"

	tidb "github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/opcode"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql/ast"
)

// lowerer turns TiDB's tree into FlowSQL's. Its methods must visit children in
// the order of the text, because that is the order of the notes.
type lowerer struct {
	notes []any // Those not yet taken.
}

// as asserts that a node or a note is what desugaring must have meant.
func as[T any](value any) T {
	t, ok := value.(T)
	if !ok {
		panic(unexpected(value))
	}
	return t
}

func unexpected(value any) *sqlerr.Error {
	return sqlerr.Bug("unexpected %T in the desugared query", value)
}

func (l *lowerer) take() any {
	if len(l.notes) == 0 {
		panic(sqlerr.Bug("the desugared query has more nodes than notes"))
	}
	note := l.notes[0]
	l.notes = l.notes[1:]
	return note
}

func (l *lowerer) finish() {
	if len(l.notes) > 0 {
		panic(unexpected(l.notes[0]))
	}
}

// expr returns nil for a nil node and for a filler.
func (l *lowerer) expr(node tidb.ExprNode) ast.Expr {
	switch n := node.(type) {
	case nil:
		return nil
	case *tidb.ColumnNameExpr, tidb.ParamMarkerExpr:
		return leaf[ast.Expr](l)
	case *tidb.ParenthesesExpr:
		return l.expr(n.Expr)
	case *tidb.FuncCallExpr:
		build := as[Build](l.take())
		return build(l.exprs(n.Args))
	case *tidb.BinaryOperationExpr:
		return l.binary(n)
	case *tidb.UnaryOperationExpr:
		return l.unary(n)
	case *tidb.IsNullExpr:
		arg := l.expr(n.Expr)
		is := as[*ast.Is](l.take())
		is.Arg = arg
		return is
	case *tidb.BetweenExpr:
		arg := l.expr(n.Expr)
		between := as[*ast.Between](l.take())
		between.Arg, between.Low, between.High = arg, l.expr(n.Left), l.expr(n.Right)
		return between
	case *tidb.PatternInExpr:
		arg := l.expr(n.Expr)
		in := as[*ast.InList](l.take())
		in.Arg, in.List = arg, l.exprs(n.List)
		return in
	case *tidb.RowExpr:
		row := as[*ast.Row](l.take())
		row.Fields = l.exprs(n.Values)
		return row
	case *tidb.CaseExpr:
		return l.caseExpr(n)
	case *tidb.ExistsSubqueryExpr:
		return l.expr(n.Sel)
	case *tidb.SubqueryExpr:
		subquery := as[*ast.Subquery](l.take())
		subquery.Query = l.query(n.Query)
		return subquery
	}
	panic(unexpected(node))
}

// leaf takes the note of a finished node, or returns nil for a filler.
func leaf[T ast.Node](l *lowerer) (node T) {
	note := l.take()
	if _, absent := note.(Absent); absent {
		return node
	}
	return as[T](note)
}

func (l *lowerer) exprs(nodes []tidb.ExprNode) []ast.Expr {
	list := slices.Grow([]ast.Expr(nil), len(nodes))
	for _, node := range nodes {
		list = append(list, l.expr(node))
	}
	return list
}

func (l *lowerer) binary(n *tidb.BinaryOperationExpr) ast.Expr {
	if n.Op == opcode.LogicAnd || n.Op == opcode.LogicOr {
		return l.logic(n)
	}
	left := l.expr(n.L)
	if n.Op == opcode.NullEQ {
		distinct := as[*ast.IsDistinct](l.take())
		distinct.Left, distinct.Right = left, l.expr(n.R)
		return distinct
	}
	operator := as[*ast.Operator](l.take())
	operator.Left, operator.Right = left, l.expr(n.R)
	return operator
}

// logic makes one node of a chain of ANDs or of ORs, however long it is.
func (l *lowerer) logic(n *tidb.BinaryOperationExpr) ast.Expr {
	operands := []tidb.ExprNode{n.R}
	for {
		left, ok := n.L.(*tidb.BinaryOperationExpr)
		if !ok || left.Op != n.Op {
			break
		}
		n, operands = left, append(operands, left.R)
	}
	first := l.expr(n.L)
	logic, _ := first.(*ast.Logic)
	for _, operand := range slices.Backward(operands) {
		if link := as[*ast.Logic](l.take()); logic == nil || logic.Op != link.Op {
			logic = link
			logic.Args = append(make([]ast.Expr, 0, len(operands)+1), first)
		}
		logic.Args = append(logic.Args, l.expr(operand))
	}
	return logic
}

func (l *lowerer) unary(n *tidb.UnaryOperationExpr) ast.Expr {
	if n.Op == opcode.Not {
		not := as[*ast.Not](l.take())
		not.Arg = l.expr(n.V)
		return not
	}
	sign := as[*ast.Operator](l.take())
	sign.Right = l.expr(n.V)
	number, ok := sign.Right.(*ast.Literal)
	if !ok || n.Op != opcode.Minus || number.Kind != ast.Integer && number.Kind != ast.Decimal {
		return sign
	}
	// The sign joins the number, or -2147483648 would not be an integer.
	text, wasNegative := strings.CutPrefix(number.Text, "-")
	if !wasNegative {
		text = "-" + text
	}
	return &ast.Literal{Pos: sign.Pos, Kind: number.Kind, Text: text}
}

func (l *lowerer) caseExpr(n *tidb.CaseExpr) ast.Expr {
	c := as[*ast.Case](l.take())
	c.Arg = l.expr(n.Value)
	c.Whens = make([]ast.When, len(n.WhenClauses))
	for i, when := range n.WhenClauses {
		c.Whens[i] = ast.When{Cond: l.expr(when.Expr), Result: l.expr(when.Result)}
	}
	c.Else = l.expr(n.ElseClause)
	return c
}
