package exec

import (
	"sync/atomic"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/window"
)

// progress is how far an input has come.
type progress struct {
	watermark int64
	rises     bool // The watermark is moving with the clock.
	loaded    bool // What its tables held at the start has been read.
	ended     bool
}

var (
	atStart = progress{watermark: window.MinTime}
	atEnd   = progress{watermark: window.MaxTime, loaded: true, ended: true}
)

// least returns the progress of inputs taken together.
func least(inputs []*vertex) progress {
	all := atEnd
	for _, input := range inputs {
		if input.watermark < all.watermark {
			all.watermark, all.rises = input.watermark, input.rises
		} else if input.watermark == all.watermark {
			all.rises = all.rises && input.rises
		}
		all.loaded, all.ended = all.loaded && input.loaded, all.ended && input.ended
	}
	return all
}

// vertex is a node of the plan while it runs. It has a source, an inbox, a transform or shards; a lookup join has the last two.
type vertex struct {
	node    *plan.Node
	index   int
	inputs  []*vertex
	outputs []edge
	// progress is that of its output. Until the vertex has run in a step, it is the last step's.
	progress
	isNeeded, isWanted bool
	// wants, unless it is nil, reports whether an input should be read now. Rows may come anyway, from a shared subplan.
	wants func(port int) bool
	// leads are the inputs whose watermark and end it follows, and lag how far its watermark is behind theirs.
	leads []*vertex
	lag   int64

	source *source
	inbox  *inbox
	// newTransform makes a worker's own transform. With shards, it serves only the input of which passes holds.
	newTransform func() (transform, error)
	passes       func(port int) bool
	isFused      bool // It has, or had, a transform.

	shards []*shard
	// keys has, for each input, the columns by which its rows are sent to shards.
	keys       [][]int
	usesHashes bool // Its shards want the keys' hashes too.
	// newCombiner, unless it is nil, makes what a worker does with rows before it sends them.
	newCombiner func() *combiner
	// enough, unless it is zero, is the most rows that the vertex can use.
	enough int64

	rowsIn, rowsOut atomic.Int64
	peakBytes       int64
	disk            spillFile
	isBusy          bool // As of its last step.
}

type edge struct {
	to   *vertex
	port int
}

type emitter func(*vector.Batch) error

// transform is an operator without state. It passes any number of batches to emit.
type transform func(port int, in *vector.Batch, emit emitter) error

// operator is an operator with state, for the keys of one shard.
type operator interface {
	// step takes a step's rows, and then its progress.
	step(s *step) error
	// size returns the bytes of memory in use.
	size() int
}

// timed is an operator that time alone can make emit. Either result is window.MaxTime if it waits for nothing.
type timed interface {
	waitsFor() (clock, watermark int64)
}

type shard struct {
	operator
	mail   []parcel
	last   step
	tables []*stateTable // Nil without checkpoints.
}

// parcel is rows for a shard, with the hashes of their keys if it wants them.
type parcel struct {
	*vector.Batch
	hashes []uint64
	port   int
}

// step is what an operator is given in one step, and what it gives back.
type step struct {
	mail []parcel
	progress
	inputs    []*vertex
	now       int64
	isSettled bool
	batchSize int

	out []*vector.Batch
	// again is mail to be delivered once more, now that a transform can take it.
	again []parcel
	// isBusy asks for another step, and holds the watermark back until then.
	isBusy bool
	// isDone says that no more rows will come, whatever the inputs do.
	isDone bool
	// outlasts says that more may come though the inputs have ended.
	outlasts bool
}

// emit adds rows to the step's result, in batches of the usual size.
func (s *step) emit(batch *vector.Batch) { s.out = appendSlices(s.out, batch, s.batchSize) }

func appendSlices(batches []*vector.Batch, batch *vector.Batch, size int) []*vector.Batch {
	// One that is a little too long is not worth a second batch.
	if batch != nil && batch.Rows > 0 && batch.Rows < size+size/2 {
		return append(batches, batch)
	}
	for from := 0; batch != nil && from < batch.Rows; from += size {
		batches = append(batches, batch.Slice(from, min(from+size, batch.Rows)))
	}
	return batches
}

// batchesOn returns the mail of one input.
func (s *step) batchesOn(port int) []*vector.Batch {
	var batches []*vector.Batch
	for _, p := range s.mail {
		if p.port == port {
			batches = append(batches, p.Batch)
		}
	}
	return batches
}

func (v *vertex) stateSize() (bytes int64) {
	for _, s := range v.shards {
		bytes += int64(s.size())
	}
	return bytes
}

func (v *vertex) nextTimer(now int64) int64 {
	if v.source != nil {
		return v.source.nextTimer(now)
	}
	next := int64(window.MaxTime)
	for _, s := range v.shards {
		if waiting, ok := s.operator.(timed); ok {
			clock, watermark := waiting.waitsFor()
			if next = min(next, clock); s.last.rises && watermark != window.MaxTime && watermark > s.last.watermark {
				next = min(next, window.Shift(now, watermark-s.last.watermark))
			}
		}
	}
	return next
}

// run does a vertex's part of a step. A transform's was done as its rows came.
func (f *Flow) run(v *vertex) error {
	if v.ended || !v.isNeeded {
		f.release(v)
		return nil
	}
	if v.source != nil {
		v.progress = v.source.advance()
		return f.push(v, v.source.takeRows(), nil)
	}
	if v.inbox != nil {
		return f.runInbox(v)
	}
	in := least(v.leads)
	in.loaded = least(v.inputs).loaded
	if v.shards != nil && !f.isContinuous && !v.isWanted && (v.isBusy || in.ended) {
		// Its rows would only pile up in its consumer. In a stage, that may be waiting for another stage.
		f.isDue = f.isDue || !f.Place.isStage()
		return nil
	}
	if v.shards != nil {
		all, err := f.stepShards(v, in)
		if v.isBusy = all.isBusy; err == nil {
			err = f.push(v, all.out, all.again)
		}
		if f.isDue = f.isDue || all.isBusy; all.isBusy || err != nil {
			return err
		}
		if all.isDone {
			in = atEnd
		}
		in.ended = in.ended && !all.outlasts
	}
	// What it lets other inputs do may have changed.
	f.isDue = f.isDue || in.ended
	v.progress, v.watermark = in, window.Shift(in.watermark, -v.lag)
	return nil
}

// stepShards gives each shard its mail and the inputs' progress, and returns what they give together.
func (f *Flow) stepShards(v *vertex, in progress) (all step, err error) {
	if v.newCombiner != nil && (in.ended || !v.inputs[0].node.IsStatic()) {
		if err := f.flushCombiners(v); err != nil {
			return all, err
		}
	}
	run, work := inTurn, 0
	for _, s := range v.shards {
		for _, p := range s.mail {
			work += p.Rows
		}
		f.noteWidth(s.mail)
		s.last = step{mail: s.mail, progress: in, inputs: v.inputs, now: f.Context.Now, isSettled: f.isSettled, batchSize: f.BatchSize}
		s.mail = nil
	}
	if work >= f.BatchSize || in.ended {
		run = f.Pool.each
	}
	err = run(len(v.shards), func(_, i int) error { return v.shards[i].step(&v.shards[i].last) })
	for _, s := range v.shards {
		all.out, all.again = append(all.out, s.last.out...), append(all.again, s.last.again...)
		all.isBusy, all.isDone, all.outlasts = all.isBusy || s.last.isBusy, s.last.isDone, s.last.outlasts
		s.last.mail, s.last.out, s.last.again = nil, nil, nil
	}
	return all, err
}
