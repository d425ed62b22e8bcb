package sql

import (
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql/ast"
)

// orderBy reads the ORDER BY of an aggregate or a window, if it has one.
func (r *reader) orderBy() []ast.SortKey {
	if !r.acceptPhrase("order", "by") {
		return nil
	}
	return list(r, func() ast.SortKey {
		e := r.expr()
		key := r.sortOrder()
		key.Expr = e
		return key
	})
}

// sortOrder reads what follows the expression of a sort key.
func (r *reader) sortOrder() (key ast.SortKey) {
	if r.accept("using") {
		op := r.operatorName()
		if op.Name != "<" && op.Name != ">" {
			failAt(op.Pos, sqlerr.WrongObjectType, "operator %s is not a valid ordering operator", op.Name)
		}
		key.Desc = op.Name == ">"
	} else {
		key.Desc = r.acceptAny("asc", "desc") == "desc"
	}
	key.NullsFirst = r.accept("nulls", "first") || !r.accept("nulls", "last") && key.Desc
	return key
}

// over reads what follows OVER.
func (r *reader) over() *ast.Window {
	if r.tok.Is("(") {
		return r.window()
	}
	return &ast.Window{Pos: r.pos(), Base: r.name(), Bare: true}
}

// namedWindow reads an entry of a WINDOW clause.
func (r *reader) namedWindow() *ast.Window {
	name := r.name()
	r.expect("as")
	w := r.window()
	w.Name = name
	return w
}

var frameModes = map[string]ast.FrameMode{"range": ast.RangeFrame, "rows": ast.RowsFrame, "groups": ast.GroupsFrame}

func (r *reader) window() *ast.Window {
	w := &ast.Window{Pos: r.pos()}
	r.expect("(")
	if isColumnName(r.tok) && !r.tok.IsAny("partition", "range", "rows", "groups") {
		w.Base = r.next()
	}
	if r.acceptPhrase("partition", "by") {
		w.PartitionBy = list(r, r.expr)
	}
	w.OrderBy = r.orderBy()
	if mode := r.acceptAny("range", "rows", "groups"); mode != "" {
		w.Frame = r.frame(frameModes[mode])
	}
	r.expect(")")
	return w
}

func (r *reader) frame(mode ast.FrameMode) *ast.Frame {
	frame := &ast.Frame{Mode: mode, End: ast.Bound{Kind: ast.CurrentRow}}
	between, pos := r.accept("between"), r.pos()
	frame.Start = r.frameBound()
	if between {
		r.expect("and")
		frame.End = r.frameBound()
	}
	if problem := frameProblem(frame.Start.Kind, frame.End.Kind, between); problem != "" {
		failAt(pos, sqlerr.WindowingError, "%s", problem)
	}
	if r.accept("exclude") {
		frame.Exclude = r.exclusion()
	}
	return frame
}

func frameProblem(start, end ast.BoundKind, between bool) string {
	switch {
	case start == ast.UnboundedFollowing:
		return "frame start cannot be UNBOUNDED FOLLOWING"
	case end == ast.UnboundedPreceding:
		return "frame end cannot be UNBOUNDED PRECEDING"
	case start <= end:
		return ""
	case start == ast.CurrentRow:
		return "frame starting from current row cannot have preceding rows"
	case between:
		return "frame starting from following row cannot have preceding rows"
	}
	return "frame starting from following row cannot end with current row"
}

func (r *reader) frameBound() ast.Bound {
	switch {
	case r.accept("unbounded", "preceding"):
		return ast.Bound{Kind: ast.UnboundedPreceding}
	case r.accept("unbounded", "following"):
		return ast.Bound{Kind: ast.UnboundedFollowing}
	case r.accept("current", "row"):
		return ast.Bound{Kind: ast.CurrentRow}
	}
	bound := ast.Bound{Kind: ast.Preceding, Offset: r.expr()}
	if r.expectAny("preceding", "following") == "following" {
		bound.Kind = ast.Following
	}
	return bound
}

func (r *reader) exclusion() ast.Exclusion {
	switch {
	case r.acceptPhrase("current", "row"):
		return ast.ExcludeCurrentRow
	case r.accept("group"):
		return ast.ExcludeGroup
	case r.accept("ties"):
		return ast.ExcludeTies
	}
	r.expect("no", "others")
	return ast.ExcludeNoOthers
}
