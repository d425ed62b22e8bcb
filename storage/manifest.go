package storage

import (
	"math/bits"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/packed"
)

// manifest saves the table's blocks, and returns all else that a checkpoint holds of it.
func (t *table) manifest() (w packed.Writer, err error) {
	spec := *t.spec
	spec.Unique = t.uniqueKeys()
	writeSpec(&w, &spec)
	w.Int(t.purged)
	w.Bool(t.hasWatermark)
	w.Int(t.watermark)
	w.Count(len(t.segments))
	for _, g := range t.segments {
		if err := g.save(); err != nil {
			return nil, err
		}
		g.writeReference(&w)
	}
	if w.Bool(t.tail != nil) {
		w.Batch(t.tail)
	}
	w.Uint(uint64(t.deletedPayload))
	t.deleted.write(&w)
	t.timeline.write(&w)
	return w, nil
}

// readManifest returns a table whose rows stay on disk until they are needed. It reads them only to index their keys.
func (s *shelf) readManifest(r *packed.Reader) *table {
	t := newTable(readSpec(r), s)
	indexes := t.indexes
	t.indexes, t.purged, t.hasWatermark, t.watermark = nil, r.Int(), r.Bool(), r.Int()
	for range r.Len() {
		t.adopt(s.readReference(r))
	}
	if r.Bool() {
		t.addCopy(r.Batch())
	}
	t.deletedPayload, t.deleted, t.timeline = int(r.Uint()), readDeletions(r), readTimeline(r)
	if len(indexes) == 0 {
		return t
	}
	for _, x := range indexes {
		t.indexes = append(t.indexes, x.grown(0, int(t.end)))
	}
	for g := range t.between(0, t.end) {
		for _, x := range t.indexes {
			x.add(g, t.deleted)
		}
	}
	return t
}

func (d deletions) write(w *packed.Writer) {
	for number, marks := range d.pages.all() {
		w.Bool(true)
		w.Count(int(number))
		for _, word := range marks {
			w.Uint(word)
		}
	}
	w.Bool(false)
}

func readDeletions(r *packed.Reader) (d deletions) {
	for r.Bool() {
		marks := new(page)
		d.pages = d.pages.with(uint32(r.Count()), marks)
		for i := range marks {
			marks[i] = r.Uint()
			d.count += bits.OnesCount64(marks[i])
		}
	}
	return d
}

func (l *timeline) write(w *packed.Writer) {
	w.Bool(l.hasFloor)
	w.Int(l.floor)
	w.Bool(l.isCut)
	w.Count(len(l.events))
	var last event
	for _, e := range l.events {
		w.Count(int(e.at - last.at))
		w.Int(e.arrival - last.arrival)
		if last = e; w.Bool(e.hasWatermark) {
			w.Int(e.watermark)
		}
	}
}

func readTimeline(r *packed.Reader) timeline {
	l := timeline{hasFloor: r.Bool(), floor: r.Int(), isCut: r.Bool()}
	l.events = vector.Grow(l.events, r.Len())
	var last event
	for i := range l.events {
		if last = (event{at: last.at + uint32(r.Count()), arrival: last.arrival + r.Int(), hasWatermark: r.Bool()}); last.hasWatermark {
			last.watermark = r.Int()
		}
		l.events[i] = last
	}
	return l
}
