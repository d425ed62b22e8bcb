package plan

import (
	"math"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/analytic"
	"github.com/flowsql/flowsql/vector/expr"
)

// Sort gives its input in order. Operators that take one row at a time keep that order.
type Sort struct {
	passThrough
	Keys []SortKey
	// EachStep orders only the rows that come together, and so holds none back.
	EachStep bool
}

func (s *Sort) expressions(visit Visitor) { visitKeys(visit, s.Keys) }

// NoLimit is the Count of a Limit or TopN that only skips rows.
const NoLimit = math.MaxInt64

// Limit skips Offset rows, gives Count, and ends.
type Limit struct {
	passThrough
	Count, Offset int64
}

func (*Limit) expressions(Visitor) {}

// TopN gives, for each partition, Count rows after the first Offset in order of Keys.
// A batch query gets each partition's rows in that order.
type TopN struct {
	Partition     []*expr.Expr
	Keys          []SortKey
	Count, Offset int64
	Ties          bool        // Also gives the rows that tie with the last.
	Rank          expr.Column // If it is in use, the row's place from 1; with Ties, equal rows share one.
	// WindowEnd, if it is given, lets a partition be freed when its window has expired.
	WindowEnd *expr.Expr
	Lateness  int64
	// InTimeOrder is as in Analytic. A row that is among the first then stays there.
	InTimeOrder bool
}

func (t *TopN) output(inputs []*Node) []expr.Column { return withOptional(inputs[0].Output(), t.Rank) }

func (t *TopN) expressions(visit Visitor) {
	visitAll(visit, 0, t.Partition)
	visitKeys(visit, t.Keys)
	visit(0, &t.WindowEnd)
}

// Analytic computes window functions (those with OVER) that share a partitioning and an order.
type Analytic struct {
	Partition []*expr.Expr
	Keys      []SortKey
	Calls     []AnalyticCall
	// WindowEnd and Lateness are as in TopN.
	WindowEnd *expr.Expr
	Lateness  int64
	// InTimeOrder promises that rows are only added, and that each step's follow all earlier ones
	// in their partition. A row is then given once, as soon as the rows that it looks ahead to are there.
	InTimeOrder bool
}

// Reach is how many rows before and after its own a result can depend on, or else NoLimit.
// Peers, which the keys do not tell apart, may count besides.
type Reach struct{ Before, After int64 }

// Reach returns the widest reach of the calls.
func (a *Analytic) Reach() Reach {
	var widest Reach
	for _, call := range a.Calls {
		widest = Reach{max(widest.Before, call.Reach.Before), max(widest.After, call.Reach.After)}
	}
	return widest
}

// isFramed reports whether the call's result depends on its frame.
func (c *AnalyticCall) isFramed() bool {
	return !slices.Contains([]string{"row_number", "rank", "dense_rank", "percent_rank", "cume_dist", "ntile", "lag", "lead"}, c.Name)
}

// SeesPeers reports whether the call's result can depend on the rows that the keys do not tell from its own.
func (c *AnalyticCall) SeesPeers() bool {
	if c.isFramed() {
		return c.Frame.Unit != analytic.ByRows
	}
	return strings.HasSuffix(c.Name, "rank")
}

// IsRanged reports whether the call's frame is the rows around its own within a distance in the key.
func (c *AnalyticCall) IsRanged() bool {
	return c.RangeKey != nil && c.Frame.Start <= analytic.CurrentRow && c.Frame.End >= analytic.CurrentRow && c.isFramed()
}

// IsRunning reports whether the call's result is over all the rows up to its own.
func (c *AnalyticCall) IsRunning() bool {
	if !c.isFramed() {
		return c.Name == "row_number" || c.Name == "rank" || c.Name == "dense_rank"
	}
	return c.Frame.Start == analytic.UnboundedPreceding && c.Frame.End == analytic.CurrentRow && c.Frame.Exclude == analytic.ExcludeNoOthers
}

var continuations = map[string]string{
	"row_number": "+", "dense_rank": "+", "count": "+", "sum": "+", "min": "least", "max": "greatest",
}

// Continuation returns the function that makes a running call's result from those over two runs of rows, or "".
func (c *AnalyticCall) Continuation() string {
	if !c.IsRunning() {
		return ""
	}
	return continuations[c.Name]
}

// RowReach returns how many rows around it the calls need to compute one, besides its peers and those in range.
func (a *Analytic) RowReach() Reach {
	var widest Reach
	for _, call := range a.Calls {
		if call.Continuation() != "" || call.IsRanged() && call.Frame.Start == analytic.Preceding {
			call.Reach.Before = 0
		}
		if call.IsRanged() && call.Frame.End == analytic.Following {
			call.Reach.After = 0
		}
		widest = Reach{max(widest.Before, call.Reach.Before), max(widest.After, call.Reach.After)}
	}
	return widest
}

// FindReach returns the call's reach, which may depend on its arguments being constants.
func (c *AnalyticCall) FindReach() Reach {
	switch c.Name {
	case "row_number", "rank", "dense_rank":
		return Reach{Before: NoLimit}
	case "percent_rank", "cume_dist", "ntile":
		return Reach{NoLimit, NoLimit}
	case "lag", "lead":
		offset := int64(1)
		if len(c.Args) > 1 {
			if c.Args[1].Op != expr.OpConstant || c.Args[1].IsNull() {
				return Reach{NoLimit, NoLimit}
			}
			offset = int64(vector.At[int32](c.Args[1].Value, 0))
		}
		if c.Name == "lead" {
			offset = -offset
		}
		return Reach{max(offset, 0), max(-offset, 0)}
	}
	distance := func(bound, near, far analytic.Bound, offset int64) int64 {
		switch {
		case bound == far, bound == near && c.Frame.Unit != analytic.ByRows:
			return NoLimit
		case bound == near:
			return offset
		}
		return 0
	}
	return Reach{
		distance(c.Frame.Start, analytic.Preceding, analytic.UnboundedPreceding, c.Frame.StartOffset),
		distance(c.Frame.End, analytic.Following, analytic.UnboundedFollowing, c.Frame.EndOffset),
	}
}

// AnalyticCall is one call with OVER.
type AnalyticCall struct {
	Column expr.Column
	Name   string
	Args   []*expr.Expr
	Filter *expr.Expr
	Frame  analytic.Frame
	Reach  Reach // Set by package lower.
	// For a RANGE frame with offsets: the sort key, and the values of it at which each row's frame starts and ends.
	RangeKey, RangeStart, RangeEnd *expr.Expr
}

func (a *Analytic) output(inputs []*Node) []expr.Column {
	columns := inputs[0].Output()
	for _, call := range a.Calls {
		columns = append(columns, call.Column)
	}
	return columns
}

func (a *Analytic) expressions(visit Visitor) {
	visitAll(visit, 0, a.Partition)
	visitKeys(visit, a.Keys)
	visit(0, &a.WindowEnd)
	for i := range a.Calls {
		call := &a.Calls[i]
		visitAll(visit, 0, call.Args)
		for _, e := range []**expr.Expr{&call.Filter, &call.RangeKey, &call.RangeStart, &call.RangeEnd} {
			visit(0, e)
		}
	}
}
