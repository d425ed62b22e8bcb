// Package analytic computes window functions, and aggregates with OVER, on rows that are already sorted.
//
// A call takes any number of whole partitions at once, and its work is linear in the rows,
// whatever the size of the partitions and frames. The exception is an aggregate whose result
// itself grows with its frame, such as array_agg.
//
// Nothing is kept between calls and no argument is changed, so goroutines may call it freely.
package analytic

import (
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
)

// Unit is what a frame's offsets count.
type Unit uint8

// The units.
const (
	ByRange  Unit = iota // RANGE: distance in the sort key.
	ByRows               // ROWS.
	ByGroups             // GROUPS: runs of peers.
)

// Bound is a kind of end of a frame. An earlier one in this list lies before a later one.
type Bound uint8

// The bounds.
const (
	UnboundedPreceding Bound = iota
	Preceding
	CurrentRow
	Following
	UnboundedFollowing
)

// HasOffset reports whether the bound lies at a distance from the current row.
func (b Bound) HasOffset() bool { return b == Preceding || b == Following }

// Exclusion says which rows around the current one are left out of its frame.
type Exclusion uint8

// The exclusions.
const (
	ExcludeNoOthers Exclusion = iota
	ExcludeCurrentRow
	ExcludeGroup
	ExcludeTies
)

// Frame says which rows of its partition each row's function sees. It is plain data.
type Frame struct {
	Unit       Unit
	Start, End Bound
	// StartOffset and EndOffset are for ROWS and GROUPS. RANGE has RangeBounds instead.
	StartOffset, EndOffset int64
	Exclude                Exclusion
}

// DefaultFrame returns the frame of a window that states none.
func DefaultFrame() Frame { return Frame{Unit: ByRange, Start: UnboundedPreceding, End: CurrentRow} }

// Rows describes a batch of whole partitions, each sorted by the window's ORDER BY.
type Rows struct {
	Len int
	// PartitionStarts has the first row of each partition, from 0 up. Nil means one partition.
	PartitionStarts []uint32
	// PeerStarts has the first row of each run that ORDER BY does not tell apart, and so includes
	// PartitionStarts. Nil means that there is no ORDER BY.
	PeerStarts []uint32
}

// RangeBounds has what a RANGE frame with an offset compares. The vectors are of one type.
type RangeBounds struct {
	Key   *vector.Vector // The one sort key.
	Order vector.Order
	// Start and End have each row's key moved by the offset, in the direction that the bound and
	// Order give. Each is needed only if its bound has an offset. A NULL where the key has a value
	// stands for a sum that overflowed, and so lies beyond every key.
	Start, End *vector.Vector
}

// Evaluate returns, as a flat vector, the value in each row of a call of class Analytic or Aggregate.
// The arguments have the types of call.Args, and may be constant. Filter is nil without FILTER,
// and rangeBounds without a RANGE offset.
func Evaluate(ctx *function.Context, call *function.Call, frame Frame, rows Rows,
	args []*vector.Vector, filter *vector.Vector, rangeBounds *RangeBounds,
) (*vector.Vector, error) {
	if err := frame.check(); err != nil {
		return nil, err
	}
	if rows.Len == 0 {
		return vector.Nulls(call.Result, 0), nil
	}
	w := newWindow(rows, frame, rangeBounds)
	for _, arg := range args {
		w.args = append(w.args, arg.Flatten(rows.Len))
	}
	if call.Function.Class == function.Aggregate {
		return aggregateOver(ctx, call, w, filter)
	}
	for _, d := range definitions {
		if d.name == call.Function.Name && filter == nil {
			return d.compute(w)
		}
	}
	return nil, sqlerr.Unsupported("this use of %s as a window function", call.Function.Name)
}

func (f Frame) check() error {
	switch {
	case f.StartOffset < 0:
		return sqlerr.New(sqlerr.InvalidPrecedingOrFollowingSize, "frame starting offset must not be negative")
	case f.EndOffset < 0:
		return sqlerr.New(sqlerr.InvalidPrecedingOrFollowingSize, "frame ending offset must not be negative")
	}
	return nil
}
