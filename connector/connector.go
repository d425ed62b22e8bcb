// Package connector is what a source or a sink of rows implements. Its sub-packages hold the
// systems that FlowSQL ships with, and the way to its formats.
//
// A source is a set of splits. One goroutine asks a split for morsels, which is cheap and
// fixes their order; any goroutines then decode those morsels at the same time.
//
// Many queries share a Source, so it must be safe for concurrent use. A Split, a Feed and a Writer each belong to one
// goroutine. A batch that has been handed over, in either direction, may be kept and must not be changed.
package connector

import (
	"io"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
)

// Source is an external table or stream.
type Source interface {
	// Columns returns the columns, declared or inferred.
	Columns() []vector.Field
	// EstimateRows guesses the number of rows cheaply, for ordering joins.
	EstimateRows() int64
	// Open starts a read. The caller closes the splits.
	Open(scan Scan) ([]Split, error)
}

// Divisible is a Source that several machines can share by its morsels, and not only by its splits.
type Divisible interface {
	// HasFixedMorsels reports whether every read of a split gives the same morsels, of which any may be left undecoded.
	HasFixedMorsels() bool
}

// UnknownRows is the estimate of a source that can't tell, such as a pipe.
const UnknownRows = 1 << 24

// Scan says what a read needs.
type Scan struct {
	Context *function.Context
	Columns []int // Indexes into Source.Columns; batches have these, in this order.
	// Bounds hold for every row that the query wants. A source may use them to skip data.
	Bounds []Bound
	// SkipErrors sets rows that cannot be decoded aside, in place of failing.
	SkipErrors bool
	// Offsets, in a query that is restored, has the Chunk.Offset from which each split goes on, by its name.
	// A split that has none, or nil, starts where it did the first time. Open gets a nil map only in a first read.
	Offsets map[string][]byte
	// Ended names the splits that a restored query has read to their end. A Feed need not give them.
	Ended []string
	// SkipsHistory asks a Feed for only what arrives from now on, if it has a history.
	SkipsHistory bool
	// Cancelled, unless it is nil, returns a channel that is closed when the caller of Split.Next is to stop waiting.
	Cancelled func() <-chan struct{}
}

// Bound says that a column's value compares so with a constant of the column's type.
type Bound struct {
	Column   int    // An index into Source.Columns.
	Operator string // One of = < <= > >=.
	Value    *vector.Vector
}

// Split is a partition: rows in an order that every read repeats, with a watermark of their own.
type Split interface {
	// Name tells the split from its siblings, as a file's path does.
	Name() string
	// Next returns the next morsel, or io.EOF at the end. A split from Source.Open waits for it.
	// One from a Feed never waits, and returns nil if there is none yet.
	Next() (Morsel, error)
	// Close frees the split, once no morsel of it is being decoded.
	Close() error
}

// Morsel is a piece of a split, worth some thousands of rows. Decode is called at most once.
type Morsel interface {
	Decode() (Chunk, error)
}

// Chunk is a decoded morsel.
type Chunk struct {
	Batches  []*vector.Batch // Of any size.
	Rejected []Rejection
	// Watermark, if HasWatermark is set, is a watermark that the split itself gives after these rows.
	Watermark    int64
	HasWatermark bool
	// Offset, unless it is nil, is where the split is after these rows. A query that is restored passes
	// the last that it reached to Open, and skips the rows that it had taken beyond that.
	Offset []byte
}

// Decode makes rows that are already in memory a Morsel.
func (c Chunk) Decode() (Chunk, error) { return c, nil }

// SplitOf returns a split with just these rows.
func SplitOf(name string, rows *vector.Batch) Split { return &fixedSplit{name, rows} }

type fixedSplit struct {
	name string
	rows *vector.Batch
}

func (s *fixedSplit) Name() string { return s.name }
func (*fixedSplit) Close() error   { return nil }

func (s *fixedSplit) Next() (Morsel, error) {
	if s.rows == nil {
		return nil, io.EOF
	}
	chunk := Chunk{Batches: []*vector.Batch{s.rows}}
	s.rows = nil
	return chunk, nil
}

// Rejection is a row that was set aside.
type Rejection struct {
	Cause *sqlerr.Error // Its Where names the row's place in the source.
	Row   string        // The row as it was read, cut short if it is long.
}
