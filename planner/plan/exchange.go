package plan

import (
	"hash/crc32"
	"slices"

	"github.com/flowsql/flowsql/vector/expr"
)

// These operators are only in the fragments that package distribute makes of a plan.

// Route says which workers of the next stage get a row.
type Route uint8

// The routes.
const (
	ToOne Route = iota // The stage has one worker.
	ByKey
	ToAll
)

// ResultExchange is the exchange that carries the query's result.
const ResultExchange = 0

// Send hands its rows to the Receive of the same Exchange in a later stage. It gives none itself.
type Send struct {
	Exchange int
	Route    Route
	Keys     []*expr.Expr
	// Combine, unless it is nil, is the GroupByKey after the Receive, whose partial aggregates are sent in place of rows.
	Combine *GroupByKey
}

func (*Send) output([]*Node) []expr.Column { return nil }
func (s *Send) expressions(visit Visitor)  { visitAll(visit, 0, s.Keys) }

// Receive gives the rows that the workers of an earlier stage send to this one.
type Receive struct {
	Exchange int
	Columns  []expr.Column
}

func (r *Receive) output([]*Node) []expr.Column { return r.Columns }
func (*Receive) expressions(Visitor)            {}

// Own keeps, of rows that every worker of a stage has, those that a Send by the keys would bring to this one.
type Own struct {
	passThrough
	Keys []*expr.Expr
}

func (o *Own) expressions(visit Visitor) { visitAll(visit, 0, o.Keys) }

// Division says which part of a relation each worker of a stage reads. With the zero value each reads all.
type Division struct {
	BySplit bool
	// Splits is the names that were known when the job was planned. They are dealt out in turn.
	Splits []string
	// ByMorsel has every worker open every split, and take its turn of the morsels.
	ByMorsel bool
}

// Readers returns how many of a stage's workers read anything. Each has a split from the start, since
// one without could give no watermark, and would hold back the stream for good.
func (d *Division) Readers(workers int) int {
	if !d.BySplit {
		return workers
	}
	return max(min(workers, len(d.Splits)), 1)
}

// Owner returns the worker that reads a split, or under ByMorsel its first morsel.
func (d *Division) Owner(split string, workers int) int {
	turn, isKnown := slices.BinarySearch(d.Splits, split)
	if !isKnown {
		turn = int(crc32.ChecksumIEEE([]byte(split)) >> 1)
	}
	return turn % d.Readers(workers)
}
