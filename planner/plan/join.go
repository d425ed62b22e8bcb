package plan

import (
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/function"
)

// JoinKind says which rows a join gives.
type JoinKind uint8

// The kinds. A right join is a left join of the swapped inputs.
const (
	InnerJoin JoinKind = iota
	LeftJoin
	FullJoin
	SemiJoin // The left rows that have a match.
	AntiJoin // The left rows that have none.
	MarkJoin // All left rows, with a column that says whether they have one.
)

func (k JoinKind) String() string {
	return [...]string{"inner", "left", "full", "semi", "anti", "mark"}[k]
}

// GivesPairs reports whether the join's rows have columns from both sides.
func (k JoinKind) GivesPairs() bool { return k <= FullJoin }

// JoinMethod says how a join is run.
type JoinMethod uint8

// The methods.
const (
	// IndexRight reads all of the right input, and then streams the left past it.
	IndexRight JoinMethod = iota
	IndexLeft
	// IndexBoth revises the result whenever either side changes.
	IndexBoth
	// IndexEachWindow waits until a window is complete, and then indexes the side that has fewer rows in it.
	IndexEachWindow
)

// Join is CoGroupByKey. Until package rewrite has decorrelated it, its right input may read the left's columns.
type Join struct {
	Kind      JoinKind
	Keys      []JoinKey
	Condition *expr.Expr // What a pair must meet besides equal keys; nil for nothing.
	Marker    expr.Column
	// Keep, unless it is nil, lists the only columns to give.
	Keep   []expr.Column
	Method JoinMethod
	// Fence, if it is set, is a condition that has been taken out of Condition.
	Fence Fence

	// SideInput joins each left row to the right side as it then is, and never revises that.
	SideInput bool
	// AsOf joins each left row to only the nearest right row.
	AsOf *AsOf
	// Expiry says, for each side, when its rows can match no more.
	Expiry [2]Expiry
}

// JoinKey is a pair of values of one type that must be equal.
type JoinKey struct {
	Sides      [2]*expr.Expr
	NullsMatch bool
}

// Fence asks that a geometry of one side contain one of the other, which an index can find.
type Fence struct {
	Sides    [2]*expr.Expr
	Polygons int // The side that contains.
}

// IsSet reports whether there is such a condition.
func (f Fence) IsSet() bool { return f.Sides[0] != nil }

// Condition returns it as an expression.
func (f Fence) Condition() *expr.Expr {
	return expr.MustCall("st_contains", f.Sides[f.Polygons], f.Sides[1-f.Polygons])
}

// AsOf is the inequality of an ASOF JOIN.
type AsOf struct {
	Sides    [2]*expr.Expr
	Operator string // One of < <= > >=.
}

// Expiry frees a row once both watermarks have reached Time + After. A nil Time keeps rows for good.
// An ASOF join's right row is freed only when a later one has also reached that point.
type Expiry struct {
	Time  *expr.Expr
	After int64
	// IsWindowEnd says that only rows with the same Time match.
	IsWindowEnd bool
	// Holds is how far behind its inputs' watermark a stored row's event time can be.
	Holds int64
}

// NewJoin returns a join on all the conditions.
func NewJoin(kind JoinKind, left, right *Node, conditions ...*expr.Expr) *Node {
	join := &Join{Kind: kind}
	join.SetConditions(conditions)
	return New(join, left, right)
}

// SetConditions sets Condition to all of the conditions.
func (j *Join) SetConditions(conditions []*expr.Expr) {
	if j.Condition = expr.And(conditions...); j.Condition.IsBool(true) {
		j.Condition = nil
	}
}

// IsPlain reports whether the join means what it does in SQL without FlowSQL's additions.
func (j *Join) IsPlain() bool { return !j.SideInput && j.AsOf == nil }

func (j *Join) output(inputs []*Node) []expr.Column {
	switch {
	case j.Keep != nil:
		return j.Keep
	case j.Kind.GivesPairs():
		return append(inputs[0].Output(), inputs[1].Output()...)
	}
	return withOptional(inputs[0].Output(), j.Marker)
}

func (j *Join) expressions(visit Visitor) {
	for side := range 2 {
		for i := range j.Keys {
			visit(side, &j.Keys[i].Sides[side])
		}
		if j.AsOf != nil {
			visit(side, &j.AsOf.Sides[side])
		}
		visit(side, &j.Expiry[side].Time)
		visit(side, &j.Fence.Sides[side])
	}
	visit(Inline, &j.Condition)
}

// SideColumns returns the columns of a join's two inputs.
func (n *Node) SideColumns() [2]expr.ColumnSet {
	return [2]expr.ColumnSet{expr.SetOf(n.Inputs[0].Output()), expr.SetOf(n.Inputs[1].Output())}
}

// Mirror gives, for each comparison, the one that holds of the swapped operands.
var Mirror = map[string]string{"=": "=", "<>": "<>", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

// Comparison recognises a comparison between a value of each side. It returns the values,
// in one type and in the order of the sides, and the operator that then stands between them.
func Comparison(e *expr.Expr, sides [2]expr.ColumnSet) (operands [2]*expr.Expr, operator string, found bool) {
	operator = e.Name
	if e.Op == expr.OpNotDistinct {
		operator = "="
	} else if e.Op != expr.OpCall || Mirror[operator] == "" {
		return operands, "", false
	}
	left, right := e.Args[0], e.Args[1]
	if !sides[0].Covers(left) {
		left, right, operator = right, left, Mirror[operator]
	}
	if !left.ReadsColumns() || !right.ReadsColumns() || !sides[0].Covers(left) || !sides[1].Covers(right) || e.Volatility() == function.Volatile {
		return operands, "", false
	}
	t, found := function.CommonType([]vector.Type{left.Type, right.Type})
	return [2]*expr.Expr{expr.Cast(left, t), expr.Cast(right, t)}, operator, found
}
