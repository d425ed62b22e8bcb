// Package pgcopy reads and writes the binary format of PostgreSQL's COPY.
//
// The data is a signature, a word of flags, the length of an extension and that extension, the rows, and a trailer.
// A row is a 16-bit count of its fields, and then each one's 32-bit length and bytes. The trailer is a count of -1.
// Nothing names the columns or their types, so only COPY, which has a table, can read it.
//
// A reader is immutable. An encoder belongs to one goroutine.
package pgcopy

import (
	"encoding/binary"
	"strings"
	"time"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/pgbinary"
	"github.com/flowsql/flowsql/vector/pgtext"
)

const (
	signature = "PGCOPY\n\xff\r\n\x00"
	header    = signature + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	trailer   = "\xff\xff"

	countBytes, lengthBytes = 2, 4
)

func refuseTextOptions(options *connector.Options) {
	for _, name := range []string{"delimiter", "null"} {
		if options.Has(name) {
			options.Fail(sqlerr.New(sqlerr.SyntaxError, "cannot specify %s in BINARY mode", strings.ToUpper(name)))
		}
	}
	if options.Bool("header", false) {
		options.Fail(sqlerr.New(sqlerr.FeatureNotSupported, "cannot specify HEADER in BINARY mode"))
	}
	for _, name := range []string{"quote", "escape", "force_quote", "force_null", "force_not_null"} {
		if options.Has(name) {
			options.Fail(sqlerr.New(sqlerr.FeatureNotSupported, "COPY %s available only in CSV mode", strings.ReplaceAll(name, "_", " ")))
		}
	}
}

type encoder struct {
	pgbinary.Encoder
	// unsent is the header, until it has gone with the first row or the trailer, where drivers look for it.
	unsent string
}

// NewEncoder returns the encoder of a COPY TO, which is a codec.BinaryEncoder.
func NewEncoder(options *connector.Options, _ []vector.Field, _ *time.Location) codec.RowEncoder {
	refuseTextOptions(options)
	return &encoder{unsent: header}
}

func (*encoder) Header() []byte    { return nil }
func (e *encoder) Trailer() []byte { return []byte(e.unsent + trailer) }

func (e *encoder) Bind(batch *vector.Batch) func(dst []byte, row int) []byte {
	formats := make([]pgtext.Formatter, len(batch.Columns))
	for i, column := range batch.Columns {
		formats[i] = e.Formatter(column)
	}
	return func(dst []byte, row int) []byte {
		if e.unsent != "" {
			dst, e.unsent = append(dst, e.unsent...), ""
		}
		dst = binary.BigEndian.AppendUint16(dst, uint16(len(formats)))
		for i, format := range formats {
			dst = pgbinary.AppendField(dst, batch.Columns[i].Validity(), format, row)
		}
		return dst
	}
}
