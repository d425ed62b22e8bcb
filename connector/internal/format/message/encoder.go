package message

import (
	"slices"
	"time"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/changelog"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/connector/internal/format/csv"
	"github.com/flowsql/flowsql/connector/internal/format/json"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// Encoder turns rows into messages.
type Encoder struct {
	lines   codec.RowEncoder // Nil for text and raw.
	zone    *time.Location
	rowSize int // Of the last batch, to size the next one's buffer.
}

// NewEncoder returns the encoder of one of Formats, and reports bad options through them.
func NewEncoder(format string, options *connector.Options, columns []vector.Field, zone *time.Location) *Encoder {
	e := &Encoder{zone: zone}
	switch {
	case isWhole(format):
		if len(columns) != 1 {
			options.Fail(errNotOneColumn(format, columns))
		}
	case format == "csv":
		refuseHeader(options)
		e.lines = csv.NewEncoder(csv.CopyCSV, options, columns, zone)
	default:
		e.lines = json.NewEncoder(options, columns, zone)
	}
	return e
}

// Encode returns a message for each row, whatever its weight. The caller may keep them.
// None is nil, except for a NULL in text and raw.
func (e *Encoder) Encode(batch *vector.Batch) [][]byte {
	var (
		appendRow func(dst []byte, row int) []byte
		valid     vector.Bitmap
		lineEnd   int
	)
	if e.lines != nil {
		appendRow, lineEnd = e.lines.Bind(batch), len("\n")
	} else {
		appendRow, valid = bindWhole(batch.Columns[0], e.zone), batch.Columns[0].Validity()
	}
	messages, data := make([][]byte, batch.Rows), make([]byte, 0, batch.Rows*e.rowSize*9/8+64)
	for row := range messages {
		if valid.IsValid(row) {
			start := len(data)
			data = appendRow(data, row)
			messages[row] = slices.Clip(data[start : len(data)-lineEnd])
		}
	}
	e.rowSize = min(len(data)/max(batch.Rows, 1), 1<<10)
	return messages
}

// ShowsOp reports whether a sink's messages start with op. Text and raw have no room for it, and do without where it is always +.
func ShowsOp(format string, output connector.Output) bool {
	return output.ShowsOp && (output.Retracts || !isWhole(format))
}

// WithOpColumn is changelog.WithOpColumn, for a format that has room for it.
func WithOpColumn(format string, columns []vector.Field) ([]vector.Field, error) {
	if isWhole(format) {
		return nil, sqlerr.New(sqlerr.InvalidTableDefinition, "the %s format cannot say that a row is withdrawn", format).
			WithHint("Use format = 'json' or 'csv', or a query that only adds rows.")
	}
	return changelog.WithOpColumn(columns)
}
