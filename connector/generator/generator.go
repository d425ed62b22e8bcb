// Package generator makes up rows, at a set rate and disorder.
//
// A row depends only on the options, its number and the time of CREATE. So every query sees
// the same rows, and a restored one goes on from a row's number. A source is immutable.
package generator

import (
	"context"
	"encoding/binary"
	"io"
	"math"
	"time"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/vector"
)

// Connector is the connector "generator".
var Connector = connector.Connector{Source: newSource}

const (
	defaultRate = 1000
	splitName   = "generator"
	morselRows  = 4 * vector.DefaultBatchSize
)

// source is rows that are all there at once.
type source struct {
	columns []vector.Field
	makers  []maker
	rows    int64
	timing
}

// pacedSource is rows of which each comes at its time.
type pacedSource struct {
	source
	now func() int64
}

func newSource(_ context.Context, d connector.Definition) (connector.Source, error) {
	if d.Columns == nil {
		return nil, connector.Errorf(connector.BadOption, "a generator needs its columns declared")
	}
	o := d.Options
	s := source{columns: d.Columns, rows: int64(o.Count("rows", math.MaxInt)), timing: readTiming(o, d.CreatedAt)}
	seed := uint64(o.Count("seed", 0))
	for i, column := range d.Columns {
		s.makers = append(s.makers, s.newMaker(o, column, dice(mix(seed<<16+uint64(i)))))
	}
	isPaced := o.Has("rate") || !o.Has("rows")
	if isPaced && !d.IsStream {
		o.Fail(connector.Errorf(connector.BadOption, "a generated table needs the option rows, and has no rate").WithHint("For rows that go on coming, use CREATE STREAM."))
	}
	if err := o.Finish(); err != nil || !isPaced {
		return &s, err
	}
	return &pacedSource{s, func() int64 { return time.Now().UnixMicro() }}, nil
}

func (s *source) Columns() []vector.Field { return s.columns }
func (s *source) EstimateRows() int64     { return s.rows }

func (s *source) Open(scan connector.Scan) ([]connector.Split, error) {
	return []connector.Split{s.newSplit(scan, s.rows)}, nil
}

func (s *source) newSplit(scan connector.Scan, end int64) *split {
	next, _ := binary.Varint(scan.Offsets[splitName])
	return &split{source: s, wanted: scan.Columns, next: next, end: end}
}

func (s *pacedSource) due() int64          { return min(s.rowsBy(s.now()), s.rows) }
func (s *pacedSource) EstimateRows() int64 { return s.due() + defaultRate }

func (s *pacedSource) Open(scan connector.Scan) ([]connector.Split, error) {
	return []connector.Split{s.newSplit(scan, s.due())}, nil
}

func (s *pacedSource) Follow(scan connector.Scan, watcher connector.Watcher) (connector.Feed, error) {
	f := &feed{split: s.newSplit(scan, s.rows), paced: s, alarm: time.AfterFunc(math.MaxInt64, watcher.Wake)}
	if scan.SkipsHistory && f.next == 0 {
		f.next = s.due()
	}
	return f, nil
}

type split struct {
	*source
	wanted    []int
	next, end int64
}

func (*split) Name() string { return splitName }
func (*split) Close() error { return nil }

func (s *split) Next() (connector.Morsel, error) { return s.upTo(s.end) }

func (s *split) upTo(end int64) (connector.Morsel, error) {
	if s.next >= s.end {
		return nil, io.EOF
	}
	m := morsel{s, s.next, int(min(end-s.next, morselRows))}
	s.next += int64(m.rows)
	return m, nil
}

type morsel struct {
	of    *split
	first int64
	rows  int
}

func (m morsel) Decode() (connector.Chunk, error) {
	batch := &vector.Batch{Rows: m.rows}
	for _, column := range m.of.wanted {
		batch.Columns = append(batch.Columns, m.of.makers[column](m.first, m.rows))
	}
	return connector.Chunk{Batches: []*vector.Batch{batch}, Offset: binary.AppendVarint(nil, m.first+int64(m.rows))}, nil
}

// feed has one split, which gives the rows that are due.
type feed struct {
	*split
	paced    *pacedSource
	alarm    *time.Timer
	restsTil int64 // A fast stream comes in bursts, not a row at a time.
}

type pacedSplit struct{ *feed }

func (f *feed) Splits() ([]connector.Split, error) { return []connector.Split{pacedSplit{f}}, io.EOF }
func (f *feed) Close()                             { f.alarm.Stop() }
func (pacedSplit) Close() error                    { return nil }

func (s pacedSplit) Next() (connector.Morsel, error) {
	const burst = 10_000 // Microseconds.
	now, due := s.paced.now(), s.paced.due()
	if s.next < s.end && (due <= s.next || now < s.restsTil && due-s.next < morselRows) {
		s.alarm.Reset(time.Duration(max(s.timeOf(s.next), s.restsTil)-now) * time.Microsecond)
		return nil, nil
	}
	if due-s.next <= morselRows {
		s.restsTil = now + burst
	}
	return s.upTo(due)
}
