package operators

import (
	"bytes"
	"encoding/binary"
	"unsafe"

	"github.com/flowsql/flowsql/vector"
)

// viewWords is a vector.View as Arrow lays it out, for what can be told without following it.
type viewWords struct {
	size   uint32
	prefix [4]byte
	rest   uint64 // More bytes of a short string, or the place of a long one.
}

func wordsOf(view *vector.View) *viewWords { return (*viewWords)(unsafe.Pointer(view)) }

// head returns the length and the prefix as one word.
func (w *viewWords) head() uint64 { return *(*uint64)(unsafe.Pointer(w)) }

func compareStrings(out []bool, a, b *vector.Vector, r relation) {
	x, y := vector.Values[vector.View](a)[:len(out)], vector.Values[vector.View](b)
	switch {
	case !r.ignoresOrder():
		orderStrings(out, a, b, r)
	case b.IsConstant() && y[0].Len() <= vector.MaxInline:
		head, rest := wordsOf(&y[0]).head(), wordsOf(&y[0]).rest
		for i := range x {
			p := wordsOf(&x[i])
			out[i] = ((p.head()^head)|(p.rest^rest) == 0) == r.equal
		}
	default:
		equateStrings(out, a, b, r)
	}
}

func equateStrings(out []bool, a, b *vector.Vector, r relation) {
	x, y, mask := vector.Values[vector.View](a)[:len(out)], vector.Values[vector.View](b), b.Mask()
	for i := range x {
		switch p, q := wordsOf(&x[i]), wordsOf(&y[i&mask]); {
		case p.size <= vector.MaxInline:
			out[i] = ((p.head()^q.head())|(p.rest^q.rest) == 0) == r.equal
		case p.head() != q.head():
			out[i] = !r.equal
		default:
			out[i] = bytes.Equal(x[i].Bytes(a.Buffers()), y[i&mask].Bytes(b.Buffers())) == r.equal
		}
	}
}

func orderStrings(out []bool, a, b *vector.Vector, r relation) {
	x, y, mask := vector.Values[vector.View](a)[:len(out)], vector.Values[vector.View](b), b.Mask()
	for i := range x {
		p := binary.BigEndian.Uint32(wordsOf(&x[i]).prefix[:])
		q := binary.BigEndian.Uint32(wordsOf(&y[i&mask]).prefix[:])
		if p != q {
			out[i] = (p < q) == r.below
		} else {
			out[i] = r.holds(bytes.Compare(x[i].Bytes(a.Buffers()), y[i&mask].Bytes(b.Buffers())))
		}
	}
}

// comparePadded compares values of char(n). A first byte that cannot be padding mostly settles it.
func comparePadded(out []bool, a, b *vector.Vector, r relation) {
	x, y, mask := vector.Values[vector.View](a)[:len(out)], vector.Values[vector.View](b), b.Mask()
	outcomes := [2]bool{r.above, r.below}
	for i := range x {
		p, q := uint32(wordsOf(&x[i]).prefix[0]), uint32(wordsOf(&y[i&mask]).prefix[0])
		if p != q && min(p, q) > ' ' {
			out[i] = outcomes[(p-q)>>31]
		} else {
			out[i] = r.holds(bytes.Compare(unpadded(x[i].Bytes(a.Buffers())), unpadded(y[i&mask].Bytes(b.Buffers()))))
		}
	}
}

func unpadded(value []byte) []byte { return bytes.TrimRight(value, " ") }
