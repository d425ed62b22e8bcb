// Package lines reads any text as a table with one column, which has a row for each line.
// A reader is immutable and safe for concurrent use.
package lines

import (
	"bytes"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/block"
	"github.com/flowsql/flowsql/connector/internal/cell"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

type reader struct{ encoding block.Encoding }

// NewReader returns the reader with the given options.
func NewReader(options *connector.Options) codec.Reader { return reader{block.EncodingFrom(options)} }

func (reader) Infer([]codec.Input) ([]vector.Field, error) {
	return []vector.Field{{Name: "line", Type: vector.Text.Type()}}, nil
}

func (reader) EstimateRows(file codec.Input) int64 { return block.EstimateRecords(file.File, '\n') }

func (r reader) Open(in codec.Input, request codec.Request) (codec.Morsels, error) {
	if len(request.Fields) != 1 {
		return nil, sqlerr.New(sqlerr.InvalidTableDefinition, "the text format has one column, not %d", len(request.Fields)).
			WithHint("For columns that are separated by tabs, use format = 'csv'.")
	}
	plan := cell.NewPlan(request)
	return block.LineMorsels(in, r.encoding, func(b *block.Block) (connector.Chunk, error) { return decode(plan, b) })
}

func decode(plan *cell.Plan, b *block.Block) (connector.Chunk, error) {
	t := plan.NewTable(b, 1, '\n', '\n')
	start, hasZeros := t.Start, bytes.IndexByte(t.Records(), 0) >= 0
	for line := range bytes.Lines(t.Records()) {
		value := bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
		t.Cells[t.Rows] = cell.At(start, start+len(value))
		if hasZeros && bytes.IndexByte(value, 0) >= 0 {
			t.Reject(start, start+len(value), "", cell.CheckEncoding(value))
		} else if t.EndRow(start, start+len(value)) {
			t.Flush(cell.Convert)
		}
		if start += len(line); t.Failed() {
			break
		}
	}
	return t.Finish(cell.Convert)
}
