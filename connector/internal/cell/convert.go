package cell

import (
	"encoding/binary"
	"strings"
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
		return parseEach(t, column, cells, datetime.ParseTimestamp)
	case vector.TimestampTZ:
		offsets := datetime.OffsetsOf(t.Zone)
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

func parseIntegers[T int16 | int32 | int64](t *Table, column int, cells []Cell) *vector.Vector {
	var valid vector.Bitmap
	values, text := make([]T, len(cells)), t.Text
	for row, c := range cells {
		if c.IsNull() {
			valid = withNull(valid, row, len(cells))
			continue
		}
		start, end, sign := int(c.Start), int(c.End), int64(1)
		first := byte(block.Word(text, start))
		if first == '-' {
			start, sign, first = start+1, -1, byte(block.Word(text, start+1))
		}
		size := end - start
		n, wrong := eightDigits(block.Word(text, end-8), min(size, 8))
		if size > 8 {
			high, wrongHigh := eightDigits(block.Word(text, end-16), size-8)
			n, wrong = high*1e8+n, wrong|wrongHigh
		}
		n *= sign
		if wrong != 0 || uint(size-1) >= 16 || first == '0' && size > 1 || int64(T(n)) != n {
			var err error
			if n, err = t.parseInteger(c, 8*int(unsafe.Sizeof(T(0)))); err != nil && !t.failToParse(row, column, c, err) {
				break
			}
		}
		values[row] = T(n)
	}
	return vector.Of(t.Columns[column].Type, values, valid)
}

// eightDigits reads the last size bytes of a word as a number, and sets bits in wrong if they are not all digits.
func eightDigits(word uint64, size int) (n int64, wrong uint64) {
	word = (word ^ 0x3030303030303030) & (^uint64(0) << ((64 - 8*size) & 63))
	wrong = (word | (word + 0x7676767676767676)) & 0x8080808080808080
	// Each multiplication joins neighbors: digits into pairs, pairs into fours, fours into the whole.
	word = word * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	word = word * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return int64(word * (10000<<32 + 1) >> 32), wrong
}

func (t *Table) parseInteger(c Cell, bitSize int) (int64, error) {
	if t.Inferred && !fits(vector.Int8, t.Bytes(c)) {
		return 0, Misfit(vector.Int8, t.Bytes(c))
	}
	return pgtext.ParseInt(t.Bytes(c), bitSize)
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
