package analytic

import (
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/aggregate"
)

// scan computes frames of any size with at most two merges for each, and without subtracting.
//
// Each frame is cut at a pivot, which stays put for as long as it lies inside the frames:
//
//	frame(start, end) = suffix(start, pivot) + prefix(pivot, end)
//
// Prefixes are running totals forward from the pivot, and suffixes backward from it. A row is in
// at most one of each, so they are two groups for each row. A running frame needs only prefixes.
func (f *framed) scan(accumulator aggregate.Combiner) (*vector.Vector, error) {
	n := uint32(f.n)
	plan := planScan(f.frames[0], n)
	if len(f.frames) == 1 && !plan.hasSuffixes {
		accumulator.Grow(f.n + 1)
		if err := f.runTotals(accumulator, plan); err != nil {
			return nil, err
		}
		return accumulator.Result(plan.prefixes)
	}

	accumulator.Grow(3*f.n + 1)
	results := vector.Sequence(2*f.n+1, 3*f.n+1)
	for i, s := range f.frames {
		if i > 0 {
			plan = planScan(s, n)
			accumulator.Reset(vector.Sequence(0, 2*f.n+1))
		}
		err := f.runTotals(accumulator, plan)
		if err == nil {
			err = accumulator.Combine(results, plan.suffixes)
		}
		if err == nil {
			err = accumulator.Combine(results, plan.prefixes)
		}
		if err != nil {
			return nil, err
		}
	}
	return accumulator.Result(results)
}

// scanPlan is in terms of groups. Of n rows, group i is the prefix that ends with row i,
// group n stays empty, and group n+1+i is the suffix that starts with row i.
type scanPlan struct {
	into, from         []uint32 // The merges that turn single rows into running totals.
	prefixes, suffixes []uint32 // The two groups that make up each row's stretch.
	hasSuffixes        bool
}

func planScan(s stretch, n uint32) *scanPlan {
	p := &scanPlan{
		into: make([]uint32, 0, n), from: make([]uint32, 0, n),
		prefixes: make([]uint32, n), suffixes: make([]uint32, n),
	}
	var pivot, reach uint32 // The prefixes so far cover the rows [pivot, reach).
	for row, start := range s.starts {
		end := s.ends[row]
		p.prefixes[row], p.suffixes[row] = n, n
		switch {
		case start == end:
			continue
		case start >= reach:
			pivot = start
		case start > pivot:
			pivot, p.hasSuffixes = end, true
			for i := end - 1; i > start; i-- {
				p.into, p.from = append(p.into, n+i), append(p.from, n+1+i)
			}
		}
		for i := max(reach, pivot+1); i < end; i++ {
			p.into, p.from = append(p.into, i), append(p.from, i-1)
		}
		reach = end
		if start < pivot {
			p.suffixes[row] = n + 1 + start
		}
		if end > pivot {
			p.prefixes[row] = end - 1
		}
	}
	return p
}

func (f *framed) runTotals(accumulator aggregate.Combiner, plan *scanPlan) error {
	feed, n := feeder{framed: f, accumulator: accumulator, weight: 1}, uint32(f.n)
	feed.add(0, n, 0, 1)
	if plan.hasSuffixes {
		feed.add(0, n, n+1, 1)
	}
	if err := feed.flush(); err != nil {
		return err
	}
	return accumulator.Combine(plan.into, plan.from)
}
