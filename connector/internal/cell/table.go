// Package cell is the half of decoding that all text formats share. A format notes where
// the values of some thousand rows lie in a block; this package then turns them into vectors
// a column at a time, sets bad rows aside, and infers types.
//
// A Plan is immutable. A Table belongs to the goroutine that decodes one block.
// The vectors that come out share no memory with the block.
package cell

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/block"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/connector/internal/marks"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/pgtext"
)

// Cell is the place of a value in a block's text. One that starts at 0, in the margin, is NULL.
type Cell struct{ Start, End uint32 }

// At returns the cell of the bytes [start, end).
func At(start, end int) Cell { return Cell{uint32(start), uint32(end)} }

// IsNull reports whether the cell has no value.
func (c Cell) IsNull() bool { return c.Start == 0 }

// Column is a column to decode.
type Column struct {
	vector.Field
	Source int // Its index among the source's columns.
	// Style is nil where only PostgreSQL's spellings count, as in COPY.
	Style *Style
}

// Plan says which columns to decode, and what to do with a bad row.
type Plan struct {
	Columns  []Column
	Inferred bool
	// WholeFloats lets an integer be written as 12.0, as programs do that keep it in a float.
	WholeFloats bool
	Zone        *time.Location
	output      []int // Indexes into Columns.
	skip        bool
}

// NewPlan returns the plan for a request.
func NewPlan(request codec.Request) *Plan {
	decoded, output := request.Decoded()
	plan := &Plan{Inferred: request.Inferred, Zone: request.Zone, output: output, skip: request.SkipErrors}
	for _, i := range decoded {
		plan.Columns = append(plan.Columns, Column{Field: request.Fields[i], Source: i})
	}
	return plan
}

// Find returns the index in Columns of one of the source's columns, or -1 if it is not decoded.
func (p *Plan) Find(source int) int {
	i, found := slices.BinarySearchFunc(p.Columns, source, func(c Column, source int) int { return c.Source - source })
	if !found {
		return -1
	}
	return i
}

// Table gathers the cells of a block's rows.
type Table struct {
	*Plan
	*block.Block
	Marks marks.Bitmap
	// Cells has row r of slot s at s*Capacity+r. The first slots are the
	// plan's columns; the rest are the format's own. All start as NULL.
	Cells    []Cell
	Capacity int
	Rows     int

	extents  []Cell // The whole text of each row.
	bad      vector.Bitmap
	notUTF8  bool
	failures []failure
	batches  []*vector.Batch
}

type failure struct {
	row    Cell
	column string
	cause  error
}

// Converter makes a vector of one column's cells, and calls Table.Fail for bad ones.
type Converter func(t *Table, column int, cells []Cell) *vector.Vector

var tables = sync.Pool{New: func() any { return new(Table) }}

// NewTable takes over a block, and marks each a, each b and each control character in it.
func (p *Plan) NewTable(text *block.Block, slots int, a, b byte) *Table {
	// A capacity that is not a power of two keeps the slots from meeting in the same cache sets.
	const maxRows, maxCells = 2*vector.DefaultBatchSize - 8, 1 << 17
	t := tables.Get().(*Table)
	capacity := min(maxRows, maxCells/slots+1)
	*t = Table{
		Plan: p, Block: text, Marks: t.Marks, Capacity: capacity,
		Cells:   slices.Grow(t.Cells[:0], slots*capacity)[:slots*capacity],
		extents: slices.Grow(t.extents[:0], capacity)[:capacity],
	}
	var ascii bool
	t.Marks, ascii = marks.Find(t.Marks, t.Text[:t.End], a, b)
	t.notUTF8 = !ascii && !utf8.Valid(t.Records())
	return t
}

// Slot returns the cells of one slot.
func (t *Table) Slot(slot int) []Cell { return t.Cells[slot*t.Capacity:][:t.Rows] }

// Bytes returns a cell's text.
func (t *Table) Bytes(c Cell) []byte { return t.Text[c.Start:c.End] }

// Keep returns the cell of a value that the block does not hold as it is, such as one that had escapes.
func (t *Table) Keep(value []byte) Cell {
	start := len(t.Text)
	t.Text = append(slices.Grow(t.Text, len(value)+block.Margin), value...)
	return At(start, len(t.Text))
}

// EndRow counts the row whose cells have been set, given its text. If it
// reports that the table is full, Flush must come before the next row.
func (t *Table) EndRow(start, end int) (full bool) {
	t.extents[t.Rows] = At(start, end)
	t.Rows++
	return t.Rows == t.Capacity
}

// DropRow forgets the row whose cells are being set.
func (t *Table) DropRow() {
	for i := t.Rows; i < len(t.Cells); i += t.Capacity {
		t.Cells[i] = Cell{}
	}
}

// Reject is DropRow for a bad row, given its text and the name of the column at fault, if any.
func (t *Table) Reject(start, end int, column string, cause error) {
	t.DropRow()
	// Text in the wrong encoding breaks in many ways, and the encoding is what the user needs to hear of.
	if err := CheckEncoding(t.Text[start:end]); err != nil {
		column, cause = "", err
	}
	t.failures = append(t.failures, failure{At(start, end), column, cause})
}

// CheckEncoding returns an error, which names the option to set, if text is not UTF-8.
func CheckEncoding(text []byte) error {
	if err := pgtext.ValidateText(text); err != nil {
		return sqlerr.From(err).WithHint("If the file is not in UTF-8, set the option encoding, as in encoding = 'windows-1252' or 'utf-16'.")
	}
	return nil
}

// Fail drops a row because of its value in a column. It reports whether later rows still matter.
func (t *Table) Fail(row, column int, cause error) (goOn bool) {
	if t.Inferred && sqlerr.From(cause).Hint == "" {
		cause = sqlerr.From(cause).WithHint(inferredHint)
	}
	t.drop(row, t.Columns[column].Name, cause)
	return t.skip
}

func (t *Table) drop(row int, column string, cause error) {
	if t.bad == nil {
		t.bad = vector.AllValid(t.Rows)
	}
	if t.bad.IsValid(row) {
		t.bad.SetNull(row)
		t.failures = append(t.failures, failure{t.extents[row], column, cause})
	}
}

// Failed reports whether the block has an error that ends the read.
func (t *Table) Failed() bool { return !t.skip && len(t.failures) > 0 }

// Flush makes a batch of the rows so far, and empties the table.
func (t *Table) Flush(convert Converter) {
	if t.Rows == 0 {
		return
	}
	for row := 0; t.notUTF8 && row < t.Rows; row++ {
		if err := CheckEncoding(t.Bytes(t.extents[row])); err != nil {
			t.drop(row, "", err)
		}
	}
	all := &vector.Batch{Columns: make([]*vector.Vector, len(t.Columns)), Rows: t.Rows}
	for i := range all.Columns {
		all.Columns[i] = convert(t, i, t.Slot(i))
	}
	if !t.Failed() {
		t.add(all.Select(t.output))
	}
	for slot := range len(t.Cells) / t.Capacity {
		clear(t.Slot(slot))
	}
	t.Rows, t.bad = 0, nil
}

func (t *Table) add(batch *vector.Batch) {
	if t.bad != nil {
		batch = batch.Take(slices.DeleteFunc(vector.Sequence(0, t.Rows), func(row uint32) bool { return !t.bad.IsValid(int(row)) }))
	}
	if batch.Rows > 0 {
		t.batches = append(t.batches, batch)
	}
}

// Finish flushes the table and frees it with its block. An error is that of the first bad row.
func (t *Table) Finish(convert Converter) (connector.Chunk, error) {
	t.Flush(convert)
	defer func() {
		t.Release()
		*t = Table{Marks: t.Marks, Cells: t.Cells, extents: t.extents}
		tables.Put(t)
	}()
	slices.SortStableFunc(t.failures, func(a, b failure) int { return cmp.Compare(a.row.Start, b.row.Start) })
	if t.Failed() {
		return connector.Chunk{}, t.locate(t.failures[0])
	}
	chunk := connector.Chunk{Batches: t.batches}
	for _, f := range t.failures {
		chunk.Rejected = append(chunk.Rejected, connector.Rejection{Cause: t.locate(f), Row: Excerpt(t.Bytes(f.row))})
	}
	return chunk, nil
}

func (t *Table) locate(f failure) *sqlerr.Error {
	cause, place := sqlerr.From(f.cause), t.Place(int(f.row.Start))
	if f.column == "" {
		return cause.In("%s", place)
	}
	return cause.In("%s, column %s", place, f.column)
}

// Excerpt returns the start of a text, made fit for a message.
func Excerpt(text []byte) string {
	const limit = 1000
	shown := strings.TrimRight(string(text[:min(len(text), limit)]), "\r\n")
	if len(text) > limit {
		shown += "..."
	}
	return strings.ReplaceAll(strings.ToValidUTF8(shown, "\uFFFD"), "\x00", "\uFFFD")
}
