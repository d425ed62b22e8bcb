package exec

import (
	"slices"
	"sort"

	"github.com/flowsql/flowsql/vector"
)

const (
	// sortBytesPerRow is what vector.Sort takes besides the rows.
	sortBytesPerRow = 44
	// mergeWays is the most runs that are merged at once.
	mergeWays = 64
)

// externalSort sorts any number of rows, and keeps those with equal keys in the order in which they came.
type externalSort struct {
	*spillSpace
	types  []vector.Type
	keys   []int
	orders []vector.Order

	rows      *vector.BatchBuilder
	runs      []run // Each is sorted, and came before the next.
	blockRows int

	// Once isSorted is set, the result comes from unsent or else from merger.
	isSorted bool
	all      *vector.Batch
	unsent   []uint32
	merger   *merger
}

func (f *Flow) newExternalSort(v *vertex, keys []int, orders []vector.Order) *externalSort {
	types := typesOf(v.node.Input())
	return &externalSort{
		spillSpace: &spillSpace{flow: f, vertex: v}, types: types, keys: keys, orders: orders,
		rows: vector.NewBatchBuilder(types), blockRows: f.BatchSize,
	}
}

func (e *externalSort) add(mail []parcel) {
	for _, p := range mail {
		e.rows.Append(p.Batch)
		e.isUnchecked = true
	}
}

func (e *externalSort) size() int { return e.rows.Size() + 4*len(e.unsent) + e.merger.size() }

func (e *externalSort) spillable() int {
	if e.isSorted {
		return 0
	}
	return e.rows.Size() + sortBytesPerRow*e.rows.Len()
}

func (e *externalSort) order(batch *vector.Batch) []uint32 {
	return vector.Sort(vector.Gather(batch.Columns, e.keys), e.orders, batch.Rows)
}

// spill writes the rows in memory as a run.
func (e *externalSort) spill() error {
	all := e.rows.Batch()
	e.rows = vector.NewBatchBuilder(e.types)
	return e.writeRun(all)
}

func (e *externalSort) writeRun(all *vector.Batch) error {
	if all.Rows == 0 {
		return nil
	}
	// A merge holds a block of each run, and makes two copies of them.
	e.blockRows = max(min(e.blockRows, e.share(8*mergeWays)/(bytesOf(all)/all.Rows+1)), 1)
	var sorted run
	for rows := range slices.Chunk(e.order(all), e.blockRows) {
		if err := e.write(&sorted, all.Take(rows), 0); err != nil {
			return err
		}
	}
	e.runs = append(e.runs, sorted)
	return nil
}

// finish follows the last row. It may be called again.
func (e *externalSort) finish() (err error) {
	if e.isSorted {
		return nil
	}
	if e.isSorted = true; len(e.runs) == 0 {
		e.all = e.rows.Batch()
		e.unsent = e.order(e.all)
		return nil
	}
	if err := e.spill(); err != nil {
		return err
	}
	for at := 0; len(e.runs) > mergeWays; at++ {
		if at >= len(e.runs)-1 {
			at = 0
		}
		to := min(at+min(mergeWays, len(e.runs)-mergeWays+1), len(e.runs))
		merged, err := e.mergeToRun(e.runs[at:to])
		if err != nil {
			return err
		}
		e.runs = slices.Replace(e.runs, at, to, merged)
	}
	e.merger = e.newMerger(e.runs)
	return nil
}

func (e *externalSort) mergeToRun(runs []run) (merged run, err error) {
	for m := e.newMerger(runs); ; {
		batch, err := m.next()
		if batch == nil {
			return merged, err
		}
		for _, piece := range appendSlices(nil, batch, e.blockRows) {
			if err := e.write(&merged, piece, 0); err != nil {
				return nil, err
			}
		}
	}
}

// next returns the next rows in order, or nil after the last.
func (e *externalSort) next() (*vector.Batch, error) {
	if e.merger != nil {
		return e.merger.next()
	}
	if len(e.unsent) == 0 {
		return nil, nil
	}
	rows := e.unsent[:min(e.flow.BatchSize, len(e.unsent))]
	e.unsent = e.unsent[len(rows):]
	return e.all.Take(rows), nil
}

// merger merges runs a block at a time. No unread row can come before the least of the blocks' last rows,
// so all up to that one are sorted together. That leaves the comparing to the kernel, where a heap would do it by row.
type merger struct {
	sort   *externalSort
	inputs []*mergeInput
}

type mergeInput struct {
	unread run
	rows   *vector.Batch // The block in hand, of which those before from have been given.
	keys   []*vector.Vector
	from   int
	bytes  int
}

func (e *externalSort) newMerger(runs []run) *merger {
	m := &merger{sort: e}
	for _, r := range runs {
		m.inputs = append(m.inputs, &mergeInput{unread: r, rows: &vector.Batch{}})
	}
	return m
}

func (m *merger) size() (bytes int) {
	for i := 0; m != nil && i < len(m.inputs); i++ {
		bytes += m.inputs[i].bytes
	}
	return bytes
}

// refill gives each input a block with rows left, or else drops it.
func (m *merger) refill() error {
	for _, in := range m.inputs {
		if in.from == in.rows.Rows && len(in.unread) > 0 {
			p, err := m.sort.read(&in.unread)
			if err != nil {
				return err
			}
			in.rows, in.keys, in.from, in.bytes = p.Batch, vector.Gather(p.Columns, m.sort.keys), 0, bytesOf(p.Batch)
		}
	}
	m.inputs = slices.DeleteFunc(m.inputs, func(in *mergeInput) bool { return in.from == in.rows.Rows })
	return nil
}

func (m *merger) next() (*vector.Batch, error) {
	if err := m.refill(); err != nil || len(m.inputs) == 0 {
		return nil, err
	}
	bound, boundAt := m.inputs[0], 0
	for i, in := range m.inputs {
		if vector.CompareRows(in.keys, bound.keys, m.sort.orders)(in.rows.Rows-1, bound.rows.Rows-1) < 0 {
			bound, boundAt = in, i
		}
	}
	var pieces []*vector.Batch
	for i, in := range m.inputs {
		compare := vector.CompareRows(in.keys, bound.keys, m.sort.orders)
		n := sort.Search(in.rows.Rows-in.from, func(row int) bool {
			// A later run's equal rows wait for those that the bound's run may still have.
			order := compare(in.from+row, bound.rows.Rows-1)
			return order > 0 || order == 0 && i > boundAt
		})
		if n > 0 {
			pieces, in.from = append(pieces, in.rows.Slice(in.from, in.from+n)), in.from+n
		}
	}
	if len(pieces) == 1 {
		return pieces[0], nil
	}
	all := vector.Concat(pieces)
	return all.Take(m.sort.order(all)), nil
}

// spillingSorter is Sort in a batch query.
type spillingSorter struct{ *externalSort }

func (o spillingSorter) step(s *step) error {
	o.add(s.mail)
	if s.isBusy = s.ended; !s.ended || o.awaitsCheck(o) {
		return nil
	}
	if err := o.finish(); err != nil {
		return err
	}
	for left := o.allowance(); left.isLeft(); {
		batch, err := o.next()
		if s.isBusy = batch != nil; !s.isBusy {
			return err
		}
		s.emit(left.spend(batch))
	}
	return nil
}
