package csv

import (
	"strings"
	"time"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/block"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/pgtext"
)

type encoder struct {
	dialect
	columns    []vector.Field
	zone       *time.Location
	header     bool
	forceQuote []bool
	special    [256]bool // The bytes that call for quotes or escapes.
	scratch    []byte
}

// NewEncoder returns the encoder of a COPY TO.
func NewEncoder(flavor Flavor, options *connector.Options, columns []vector.Field, zone *time.Location) codec.RowEncoder {
	e := &encoder{dialect: dialectFrom(options, flavor), columns: columns, zone: zone}
	if strings.EqualFold(options.String("header", ""), "match") {
		options.Fail(notAvailable(`cannot use "match" with HEADER in COPY TO`))
	}
	for _, name := range []string{"force_not_null", "force_null"} {
		if options.Has(name) {
			options.Fail(notAvailable("COPY %s only available using COPY FROM", spaced(name)))
		}
	}
	block.RequireUTF8(options)
	e.header, e.forceQuote = options.Bool("header", false), columnsIn(options, "force_quote", columns)
	special := []byte{e.delimiter, e.quote, '\n', '\r'}
	if flavor == CopyText {
		special = append([]byte{e.delimiter, '\\'}, escapedControls...)
	}
	for _, c := range special {
		e.special[c] = true
	}
	return e
}

func (e *encoder) Header() (line []byte) {
	if !e.header {
		return nil
	}
	for i, column := range e.columns {
		if i > 0 {
			line = append(line, e.delimiter)
		}
		line = e.protect(append(line, column.Name...), len(line), false)
	}
	return append(line, '\n')
}

func (e *encoder) Bind(batch *vector.Batch) func(dst []byte, row int) []byte {
	formatters := make([]pgtext.Formatter, len(batch.Columns))
	for i, column := range batch.Columns {
		formatters[i] = pgtext.NewFormatter(column, e.zone)
	}
	return func(dst []byte, row int) []byte {
		for i, column := range batch.Columns {
			if i > 0 {
				dst = append(dst, e.delimiter)
			}
			if column.IsNull(row) {
				dst = append(dst, e.null...)
			} else {
				dst = e.protect(formatters[i](dst, row), len(dst), e.forceQuote[i])
			}
		}
		return append(dst, '\n')
	}
}

// protect quotes or escapes the value that ends a line, if it would not read back as it is.
func (e *encoder) protect(line []byte, start int, force bool) []byte {
	value := line[start:]
	needed := force || e.flavor == CopyCSV && (string(value) == e.null || len(e.columns) == 1 && string(value) == endMarker)
	for i := 0; i < len(value) && !needed; i++ {
		needed = e.special[value[i]]
	}
	if !needed {
		return line
	}
	e.scratch = append(e.scratch[:0], value...)
	if e.flavor == CopyText {
		return e.appendEscaped(line[:start], e.scratch)
	}
	return e.appendQuoted(line[:start], e.scratch)
}

func (e *encoder) appendQuoted(dst, value []byte) []byte {
	dst = append(dst, e.quote)
	for _, c := range value {
		if c == e.quote || c == e.escape {
			dst = append(dst, e.escape)
		}
		dst = append(dst, c)
	}
	return append(dst, e.quote)
}

func (e *encoder) appendEscaped(dst, value []byte) []byte {
	for _, c := range value {
		if e.special[c] {
			dst = append(dst, '\\')
			if i := strings.IndexByte(escapedControls, c); i >= 0 {
				c = escapeLetters[i]
			}
		}
		dst = append(dst, c)
	}
	return dst
}
