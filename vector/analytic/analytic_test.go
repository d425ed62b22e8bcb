package analytic

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/aggregate"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/internal/vectortest"
)

var (
	registry    = function.NewRegistry(Functions(), aggregate.Functions())
	testContext = &function.Context{Zone: time.UTC}
	digits      = vectortest.NewDomain(vector.Int4.Type(), strings.Split("0123456789", "")...) // A value is its own rank.
	null        = vectortest.Null.Text
)

// sample is sorted rows and a frame over them.
type sample struct {
	Rows
	frame            Frame
	bounds           RangeBounds
	partition, group []int // By row. Groups of peers are numbered through all the partitions.
	// distance is a row's place in the order, in units of the key. NULL keys are beyond any offset.
	distance []int
	column   *vector.Vector
	values   []vectortest.Value
}

func newSample(r *rand.Rand) *sample {
	s := &sample{frame: Frame{
		Unit: Unit(r.IntN(3)), Start: Bound(r.IntN(4)), Exclude: Exclusion(max(r.IntN(6)-2, 0)),
		StartOffset: r.Int64N(9), EndOffset: r.Int64N(9),
	}}
	s.frame.End = max(s.frame.Start, Bound(1+r.IntN(4)))
	s.bounds.Order = vector.Order{Descending: r.IntN(2) == 0, NullsFirst: r.IntN(2) == 0}
	var keys []vectortest.Value
	for partition := range 1 + r.IntN(3) {
		unsorted, values := digits.Column(r, 1+r.IntN(30))
		s.PartitionStarts = append(s.PartitionStarts, uint32(len(keys)))
		for i, key := range vector.Gather(values, vector.Sort([]*vector.Vector{unsorted}, []vector.Order{s.bounds.Order}, len(values))) {
			if i == 0 || key != keys[len(keys)-1] {
				s.PeerStarts = append(s.PeerStarts, uint32(len(keys)))
			}
			distance := key.Rank
			if key == vectortest.Null && s.bounds.Order.NullsFirst || key != vectortest.Null && s.bounds.Order.Descending {
				distance = -distance
			}
			keys, s.distance = append(keys, key), append(s.distance, distance)
			s.partition, s.group = append(s.partition, partition), append(s.group, len(s.PeerStarts))
		}
	}
	s.Len, s.bounds.Key = len(keys), digits.Vector(r, keys)
	s.bounds.Start, s.bounds.End = s.movedKeys(s.frame.Start, s.frame.StartOffset), s.movedKeys(s.frame.End, s.frame.EndOffset)
	s.column, s.values = digits.Column(r, s.Len)
	return s
}

func (s *sample) movedKeys(bound Bound, offset int64) *vector.Vector {
	if (bound == Preceding) != s.bounds.Order.Descending {
		offset = -offset
	}
	moved := slices.Clone(vector.Values[int32](s.bounds.Key))
	for i := range moved {
		moved[i] += int32(offset)
	}
	return vector.Of(digits.Type, moved, s.bounds.Key.Validity())
}

// rowsWhere returns the rows of i's partition that match.
func (s *sample) rowsWhere(i int, match func(j int) bool) (rows []int) {
	for j := range s.Len {
		if s.partition[j] == s.partition[i] && match(j) {
			rows = append(rows, j)
		}
	}
	return rows
}

func (s *sample) frameOf(i int) []int {
	reach := func(bound Bound, offset int64) int {
		return []int{-1 << 30, -int(offset), 0, int(offset), 1 << 30}[bound]
	}
	return s.rowsWhere(i, func(j int) bool {
		gap := []int{ByRange: s.distance[j] - s.distance[i], ByRows: j - i, ByGroups: s.group[j] - s.group[i]}[s.frame.Unit]
		if s.frame.Unit == ByRange && s.bounds.Key.IsNull(i) && gap == 0 { // No offset parts NULLs from each other.
			return !s.excludes(i, j)
		}
		return gap >= reach(s.frame.Start, s.frame.StartOffset) && gap <= reach(s.frame.End, s.frame.EndOffset) && !s.excludes(i, j)
	})
}

func (s *sample) excludes(i, j int) bool {
	peers := s.group[i] == s.group[j]
	return []bool{false, i == j, peers, peers && i != j}[s.frame.Exclude]
}

func (s *sample) expect(t *testing.T, name string, args []*vector.Vector, filter *vector.Vector, want func(i int) any) {
	t.Helper()
	call, err := registry.Resolve(name, (&vector.Batch{Columns: args}).Types())
	if err != nil {
		t.Fatal(err)
	}
	result, err := Evaluate(testContext, call, s.frame, s.Rows, args, filter, &s.bounds)
	if err != nil || result.Len() != s.Len {
		t.Fatalf("%s over %+v: got %v, %v", name, s.frame, result, err)
	}
	for i, got := range vectortest.Print(result) {
		if want := fmt.Sprint(want(i)); got != want {
			t.Fatalf("%s over %+v, row %d of keys %q: got %s, want %s", name, s.frame, i, vectortest.Print(s.bounds.Key), got, want)
		}
	}
}

func (s *sample) textAt(rows []int, at int) string {
	if at < 0 || at >= len(rows) {
		return null
	}
	return s.values[rows[at]].Text
}

func TestFrames(t *testing.T) {
	for seed := range 500 {
		r := vectortest.Seeded(seed)
		s := newSample(r)
		frames, args := make([][]int, s.Len), []*vector.Vector{s.column}
		for i := range frames {
			frames[i] = s.frameOf(i)
		}
		s.expect(t, "first_value", args, nil, func(i int) any { return s.textAt(frames[i], 0) })
		s.expect(t, "last_value", args, nil, func(i int) any { return s.textAt(frames[i], len(frames[i])-1) })
		s.expect(t, "nth_value", append(args, vector.Scalar(digits.Type, int32(3))), nil, func(i int) any { return s.textAt(frames[i], 2) })

		var filter *vector.Vector
		if seed%3 == 0 {
			filter, _ = vectortest.NewDomain(vector.Bool.Type(), "f", "t").Column(r, s.Len)
			for i := range frames {
				frames[i] = slices.DeleteFunc(frames[i], func(j int) bool { return filter.IsNull(j) || !vector.At[bool](filter, j) })
			}
		}
		s.expect(t, "count", nil, filter, func(i int) any { return len(frames[i]) })
		s.expectAggregates(t, frames, filter)
	}
}

// expectAggregates tries an aggregate for each way of computing frames: by merging, sliding and starting afresh.
func (s *sample) expectAggregates(t *testing.T, frames [][]int, filter *vector.Vector) {
	args := []*vector.Vector{s.column}
	ofValues := func(empty any, result func(sorted []int) any) func(int) any {
		return func(i int) any {
			var values []int
			for _, value := range vector.Gather(s.values, frames[i]) {
				if value != vectortest.Null {
					values = append(values, value.Rank)
				}
			}
			if slices.Sort(values); values == nil {
				return empty
			}
			return result(values)
		}
	}
	s.expect(t, "sum", args, filter, ofValues(null, func(values []int) any {
		sum := 0
		for _, value := range values {
			sum += value
		}
		return sum
	}))
	s.expect(t, "arg_min", append(args, s.column), filter, ofValues(null, func(values []int) any { return values[0] }))
	s.expect(t, "approx_count_distinct", args, filter, ofValues(0, func(values []int) any { return len(slices.Compact(values)) }))
	s.expect(t, "array_agg", args, filter, func(i int) any {
		if len(frames[i]) == 0 {
			return null
		}
		return "{" + strings.Join(vectortest.Texts(vector.Gather(s.values, frames[i])), ",") + "}"
	})
}

func TestRanksAndNeighbors(t *testing.T) {
	for seed := range 50 {
		s, two := newSample(vectortest.Seeded(seed)), vector.Scalar(digits.Type, int32(2))
		all := func(i int) []int { return s.rowsWhere(i, func(int) bool { return true }) }
		before := func(i, extra int) int {
			return len(s.rowsWhere(i, func(j int) bool { return s.group[j] < s.group[i]+extra }))
		}
		share := func(a, b int) any { return strconv.FormatFloat(float64(a)/float64(max(b, 1)), 'f', -1, 64) }
		s.expect(t, "row_number", nil, nil, func(i int) any { return i - all(i)[0] + 1 })
		s.expect(t, "rank", nil, nil, func(i int) any { return before(i, 0) + 1 })
		s.expect(t, "dense_rank", nil, nil, func(i int) any { return s.group[i] - s.group[all(i)[0]] + 1 })
		s.expect(t, "percent_rank", nil, nil, func(i int) any { return share(before(i, 0), len(all(i))-1) })
		s.expect(t, "cume_dist", nil, nil, func(i int) any { return share(before(i, 1), len(all(i))) })
		s.expect(t, "lag", []*vector.Vector{s.column}, nil, func(i int) any { return s.textAt(all(i), i-all(i)[0]-1) })
		s.expect(t, "lead", []*vector.Vector{s.column, two, two}, nil, func(i int) any {
			if !slices.Contains(all(i), i+2) {
				return 2
			}
			return s.values[i+2].Text
		})
		s.expect(t, "ntile", []*vector.Vector{vector.Scalar(digits.Type, int32(4))}, nil, func(i int) any {
			var tiles []int // Dealing the rows like cards gives each bucket its size.
			for k := range all(i) {
				tiles = append(tiles, k%4+1)
			}
			slices.Sort(tiles)
			return tiles[i-all(i)[0]]
		})
	}
}

func TestBadArguments(t *testing.T) {
	zero := vector.Scalar(digits.Type, int32(0))
	for _, test := range []struct {
		name  string
		args  []*vector.Vector
		frame Frame
		code  sqlerr.Code
	}{
		{"ntile", []*vector.Vector{zero}, DefaultFrame(), sqlerr.InvalidArgumentForNtile},
		{"nth_value", []*vector.Vector{zero, zero}, DefaultFrame(), sqlerr.InvalidArgumentForNthValue},
		{"count", nil, Frame{Unit: ByRows, Start: Preceding, StartOffset: -1}, sqlerr.InvalidPrecedingOrFollowingSize},
	} {
		call, err := registry.Resolve(test.name, (&vector.Batch{Columns: test.args}).Types())
		if err == nil {
			_, err = Evaluate(testContext, call, test.frame, Rows{Len: 1}, test.args, nil, nil)
		}
		if !sqlerr.Is(err, test.code) {
			t.Errorf("%s: got %v, want SQLSTATE %s", test.name, err, test.code)
		}
	}
}
