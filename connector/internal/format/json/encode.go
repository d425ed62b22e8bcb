package json

import (
	"slices"
	"time"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/block"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function/jsonfn"
)

type encoder struct {
	row  vector.Type
	zone *time.Location
}

// NewEncoder returns the encoder that writes each row as row_to_json does.
func NewEncoder(options *connector.Options, columns []vector.Field, zone *time.Location) codec.RowEncoder {
	block.RequireUTF8(options)
	options.Fail(codec.RequireDistinctNames(columns))
	return encoder{vector.RecordOf(columns), zone}
}

func (encoder) Header() []byte { return nil }

func (e encoder) Bind(batch *vector.Batch) func(dst []byte, row int) []byte {
	appendObject := jsonfn.NewEncoder(vector.OfRecords(e.row, batch.Rows, batch.Columns, nil), e.zone)
	if !keepsSpace(e.row) {
		return func(dst []byte, row int) []byte { return append(appendObject(dst, row), '\n') }
	}
	return func(dst []byte, row int) []byte {
		start := len(dst)
		dst = appendObject(dst, row)
		for i := start; i < len(dst); i++ {
			if dst[i] == '\n' || dst[i] == '\r' { // Inside a string they would be escaped.
				dst[i] = ' '
			}
		}
		return append(dst, '\n')
	}
}

// keepsSpace reports whether a type holds json, whose line breaks would split a row.
func keepsSpace(t vector.Type) bool {
	return t.Kind == vector.JSON || slices.ContainsFunc(t.Fields, func(f vector.Field) bool { return keepsSpace(f.Type) })
}
