package exec

import (
	"errors"

	"github.com/flowsql/flowsql/vector"
)

// lane is one worker's part of a flow: its own transforms and combiners, by vertex.
type lane struct {
	*Flow
	transforms []transform
	emitters   []emitter
	combiners  []*combiner
	outbox     []posted // Of the task that it is running.
	sent       int64    // Rows that the task has sent to a vertex that can have enough.
	rows       []uint32 // Scratch.
}

type posted struct {
	to *shard
	parcel
}

// errEnough ends a task whose further rows could not be used.
var errEnough = errors.New("enough rows")

func (f *Flow) lane(worker int) *lane {
	if f.lanes[worker] == nil {
		n := len(f.vertices)
		f.lanes[worker] = &lane{Flow: f, transforms: make([]transform, n), emitters: make([]emitter, n), combiners: make([]*combiner, n)}
	}
	return f.lanes[worker]
}

// push takes a vertex's rows through the transforms that follow it, up to the next operators with state.
func (f *Flow) push(v *vertex, batches []*vector.Batch, again []parcel) error {
	if len(v.outputs) == 0 {
		f.result = batches
	}
	return f.runTasks(len(again)+len(batches), func(task int, l *lane) error {
		if task < len(again) {
			return l.transform(edge{v, again[task].port}, again[task].Batch)
		}
		return l.send(v, batches[task-len(again)])
	}, func(worker, _ int) int { return worker })
}

// flushCombiners sends on all that the workers have combined for a vertex.
func (f *Flow) flushCombiners(v *vertex) error {
	var busy []int
	for worker, l := range f.lanes {
		if l != nil && l.combiners[v.index] != nil && !l.combiners[v.index].isEmpty() {
			busy = append(busy, worker)
		}
	}
	return f.runTasks(len(busy), func(_ int, l *lane) error {
		l.postCombined(v, l.combiners[v.index])
		return nil
	}, func(_, task int) int { return busy[task] })
}

// runTasks runs tasks, each in the lane that laneOf gives, and then hands out what they posted, in their order.
func (f *Flow) runTasks(tasks int, run func(task int, l *lane) error, laneOf func(worker, task int) int) error {
	if tasks == 0 {
		return nil
	}
	outboxes := make([][]posted, tasks)
	err := f.Pool.each(tasks, func(worker, task int) error {
		l := f.lane(laneOf(worker, task))
		err := run(task, l)
		outboxes[task], l.outbox, l.sent = l.outbox, nil, 0
		if errors.Is(err, errEnough) {
			return nil
		}
		return err
	})
	for _, outbox := range outboxes {
		for _, p := range outbox {
			p.to.mail = append(p.to.mail, p.parcel)
		}
	}
	return err
}

// send gives a vertex's rows to its consumers.
func (l *lane) send(v *vertex, batch *vector.Batch) error {
	if batch == nil || batch.Rows == 0 {
		return nil
	}
	if err := l.checkCancelled(); err != nil {
		return err
	}
	v.rowsOut.Add(int64(batch.Rows))
	for _, out := range v.outputs {
		if out.to.isNeeded && !out.to.ended {
			if err := l.deliver(out, batch); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *lane) deliver(at edge, batch *vector.Batch) error {
	v := at.to
	v.rowsIn.Add(int64(batch.Rows))
	switch {
	case v.newTransform != nil && (v.passes == nil || v.passes(at.port)):
		return l.transform(at, batch)
	case v.newCombiner != nil:
		return l.combine(v, batch)
	}
	l.post(v, at.port, batch)
	if v.enough > 0 && l.isTree {
		if l.sent += int64(batch.Rows); l.sent >= v.enough {
			return errEnough
		}
	}
	return nil
}

func (l *lane) transform(at edge, batch *vector.Batch) (err error) {
	v := at.to
	if l.transforms[v.index] == nil {
		if l.transforms[v.index], err = v.newTransform(); err != nil {
			return err
		}
		l.emitters[v.index] = func(out *vector.Batch) error { return l.send(v, out) }
	}
	return l.transforms[v.index](at.port, batch, l.emitters[v.index])
}

func (l *lane) combine(v *vertex, batch *vector.Batch) error {
	if l.combiners[v.index] == nil {
		l.combiners[v.index] = v.newCombiner()
	}
	c := l.combiners[v.index]
	if c.declines(batch) {
		for rows := range c.uncombined(batch) {
			l.post(v, 0, rows)
		}
		return nil
	}
	err := c.add(batch)
	if err == nil && c.isFull() {
		l.postCombined(v, c)
	}
	return err
}

func (l *lane) postCombined(v *vertex, c *combiner) {
	for _, partials := range c.flush() {
		l.post(v, partialsPort, partials)
	}
}

// post is the shuffle: it splits rows among a vertex's shards by their keys.
func (l *lane) post(v *vertex, port int, batch *vector.Batch) {
	var hashes []uint64
	if v.keys != nil && (len(v.shards) > 1 || v.usesHashes) {
		hashes = vector.Hash(vector.Gather(batch.Columns, v.keys[port]), batch.Rows)
	}
	if len(v.shards) == 1 {
		l.outbox = append(l.outbox, posted{v.shards[0], parcel{batch, hashes, port}})
		return
	}
	l.rows = vector.Grow(l.rows, batch.Rows)
	rows := l.rows
	for i, to := range v.shards {
		first, next := keyGroupsOf(i, len(v.shards))
		n := 0
		for row, hash := range hashes {
			// Written without a branch, which would be mispredicted for every other row.
			rows[n] = uint32(row)
			if uint(keyGroupOf(hash))-uint(first) < uint(next-first) {
				n++
			}
		}
		if n == 0 {
			continue
		}
		part := parcel{Batch: batch.Filter(rows[:n]), port: port}
		if v.usesHashes {
			part.hashes = vector.Gather(hashes, rows[:n])
		}
		l.outbox = append(l.outbox, posted{to, part})
	}
}
