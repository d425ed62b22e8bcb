package cell

import (
	"bytes"
	"unsafe"

	"github.com/flowsql/flowsql/connector/internal/block"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/pgtext"
)

const zeros = 0x3030303030303030

func parseIntegers[T int16 | int32 | int64](t *Table, column int, cells []Cell) *vector.Vector {
	var valid vector.Bitmap
	values := make([]T, len(cells))
	for row := 0; ; row++ {
		if row += plainIntegers(values[row:], cells[row:], t.Text); row == len(cells) {
			break
		}
		if cells[row].IsNull() {
			valid = withNull(valid, row, len(cells))
			continue
		}
		n, err := t.parseInteger(cells[row], 8*int(unsafe.Sizeof(T(0))))
		if values[row] = T(n); err != nil && !t.failToParse(row, column, cells[row], err) {
			break
		}
	}
	return vector.Of(t.Columns[column].Type, values, valid)
}

// plainIntegers reads cells of up to 16 digits, and returns how many came before any
// other kind. It makes no call, which lets the compiler keep its state in registers.
func plainIntegers[T int16 | int32 | int64](values []T, cells []Cell, text []byte) int {
	values = values[:len(cells)]
	for row, c := range cells {
		start, end := int(c.Start), int(c.End)
		if start == 0 {
			return row
		}
		first := byte(block.Word(text, start))
		negative := first == '-'
		if negative {
			start++
			first = byte(block.Word(text, start))
		}
		size := end - start
		n, wrong := eightDigits(lastDigits(block.Word(text, end-8), min(size, 8)))
		if size > 8 {
			high, wrongHigh := eightDigits(lastDigits(block.Word(text, end-16), size-8))
			n, wrong = high*1e8+n, wrong|wrongHigh
		}
		if negative {
			n = -n
		}
		if wrong != 0 || uint(size-1) >= 16 || first == '0' && size > 1 || int64(T(n)) != n {
			return row
		}
		values[row] = T(n)
	}
	return len(cells)
}

// lastDigits returns the values of the last size bytes of a word, after zeros.
func lastDigits(word uint64, size int) uint64 {
	return (word ^ zeros) & (^uint64(0) << ((64 - 8*size) & 63))
}

// eightDigits joins the values of eight digits, and sets bits in wrong if any is above nine.
func eightDigits(word uint64) (n int64, wrong uint64) {
	wrong = (word | (word + 0x7676767676767676)) & 0x8080808080808080
	// Each multiplication joins neighbors: digits into pairs, pairs into fours, fours into the whole.
	word = word * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	word = word * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return int64(word * (10000<<32 + 1) >> 32), wrong
}

func (t *Table) parseInteger(c Cell, bitSize int) (int64, error) {
	text := t.Bytes(c)
	// Three zeros could be a group of thousands.
	if whole, fraction, _ := bytes.Cut(text, []byte(".")); t.WholeFloats && len(whole) > 0 && len(fraction) > 0 && len(fraction) != 3 &&
		len(bytes.TrimLeft(fraction, "0")) == 0 {
		text = whole
	}
	if t.Inferred && !fits(vector.Int8, text) {
		return 0, Misfit(vector.Int8, t.Bytes(c))
	}
	return pgtext.ParseInt(text, bitSize)
}
