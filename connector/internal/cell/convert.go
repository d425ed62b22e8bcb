package cell

import (
	"encoding/binary"
	"strings"
	"time"
	"unsafe"

	"github.com/flowsql/flowsql/connector/internal/block"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/decimal"
	"github.com/flowsql/flowsql/vector/pgtext"
)

// Convert is the Converter of cells that hold a value's text, as PostgreSQL's input functions take it.
func Convert(t *Table, column int, cells []Cell) *vector.Vector {
	typ := t.Columns[column].Type
	if t.Columns[column].Style != nil {
		t.respell(column, cells)
	}
	if t.Inferred && !typ.Kind.IsInteger() {
		t.checkInferred(column, cells)
	}
	switch {
	case typ.IsNarrow():
		precision, scale := int(typ.Size), int(typ.Scale)
		return parseEach(t, column, cells, func(text []byte) (int64, error) { return decimal.ParseNarrow(text, precision, scale) })
	case typ.Size != 0:
		return parseAny(t, column, cells)
	}
	switch typ.Kind {
	case vector.Int2:
		return parseIntegers[int16](t, column, cells)
	case vector.Int4:
		return parseIntegers[int32](t, column, cells)
	case vector.Int8:
		return parseIntegers[int64](t, column, cells)
	case vector.Text, vector.Varchar:
		return copyStrings(t, typ, cells)
	case vector.Bool:
		return parseEach(t, column, cells, pgtext.ParseBool)
	case vector.Float8:
		return parseEach(t, column, cells, func(text []byte) (float64, error) { return pgtext.ParseFloat(text, 64) })
	case vector.Date:
		return parseEach(t, column, cells, datetime.ParseDate)
	case vector.Timestamp:
		return parseTimestamps(t, column, cells, datetime.ParseTimestamp)
	case vector.TimestampTZ:
		offsets := datetime.OffsetsOf(t.Zone)
		if t.Zone == time.UTC {
			return parseTimestamps(t, column, cells, offsets.ParseTimestampTZ)
		}
		return parseEach(t, column, cells, offsets.ParseTimestampTZ)
	}
	return parseAny(t, column, cells)
}

// withNull marks a row as NULL, in a bitmap that is made for the first one.
func withNull(valid vector.Bitmap, row, rows int) vector.Bitmap {
	if valid == nil {
		valid = vector.AllValid(rows)
	}
	valid.SetNull(row)
	return valid
}

func parseEach[T vector.Value](t *Table, column int, cells []Cell, parse func([]byte) (T, error)) *vector.Vector {
	var (
		valid vector.Bitmap
		err   error
	)
	values, text := make([]T, len(cells)), t.Text
	for row, c := range cells {
		if c.IsNull() {
			valid = withNull(valid, row, len(cells))
		} else if values[row], err = parse(text[c.Start:c.End]); err != nil && !t.failToParse(row, column, c, err) {
			break
		}
	}
	return vector.Of(t.Columns[column].Type, values, valid)
}

// parseAny serves the types that are rare in bulk, and those with a length or a precision to apply.
func parseAny(t *Table, column int, cells []Cell) *vector.Vector {
	typ := t.Columns[column].Type
	out, parse := vector.NewBuilder(typ), pgtext.NewParser(typ, t.Zone)
	for row, c := range cells {
		if !c.IsNull() {
			if err := parse(t.Bytes(c), out); err != nil && !t.failToParse(row, column, c, err) {
				break
			}
		}
		out.Grow(row + 1)
	}
	return out.Borrow()
}

// inlineMasks keep the first n bytes of a word and a half.
var inlineMasks = func() (masks [vector.MaxInline + 1][2]uint64) {
	for n := range masks {
		masks[n] = [2]uint64{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// copyStrings puts the long strings into one buffer of just their size.
func copyStrings(t *Table, typ vector.Type, cells []Cell) *vector.Vector {
	total := 0
	for _, c := range cells {
		if size := int(c.End - c.Start); size > vector.MaxInline {
			total += size
		}
	}
	var (
		valid vector.Bitmap
		long  strings.Builder // Unlike make, it does not clear what is about to be overwritten.
	)
	long.Grow(total)
	views, text := make([]vector.View, len(cells)), t.Text
	for row, c := range cells {
		switch size := c.End - c.Start; {
		case c.IsNull():
			valid = withNull(valid, row, len(cells))
		case size > vector.MaxInline:
			value := text[c.Start:c.End]
			views[row] = vector.ViewOf(value, 0, long.Len())
			long.Write(value)
		default:
			// Arrow fixes this layout. Writing it by words saves ViewOf's call to copy.
			view, mask := (*[16]byte)(unsafe.Pointer(&views[row])), &inlineMasks[size]
			binary.NativeEndian.PutUint32(view[:], size)
			binary.LittleEndian.PutUint64(view[4:], block.Word(text, int(c.Start))&mask[0])
			binary.LittleEndian.PutUint32(view[12:], uint32(block.Word(text, int(c.Start)+8)&mask[1]))
		}
	}
	var buffers [][]byte
	if total > 0 {
		buffers = [][]byte{unsafe.Slice(unsafe.StringData(long.String()), total)}
	}
	return vector.OfViews(typ, views, buffers, valid)
}
