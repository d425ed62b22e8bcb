package vector

// Bitmap is Arrow's validity bitmap: a set bit is a value, a clear one a NULL.
// A nil Bitmap means that no row is NULL. Bits past the last row mean nothing.
type Bitmap []uint64

// AllValid returns a bitmap of n set bits.
func AllValid(n int) Bitmap {
	bitmap := NoneValid(n)
	for i := range bitmap {
		bitmap[i] = ^uint64(0)
	}
	return bitmap
}

// NoneValid returns a bitmap of n clear bits.
func NoneValid(n int) Bitmap { return make(Bitmap, (n+63)/64) }

// IsValid reports whether row i has a value.
func (b Bitmap) IsValid(i int) bool { return b == nil || b[i>>6]&(1<<(i&63)) != 0 }

// SetValid marks row i as having a value.
func (b Bitmap) SetValid(i int) { b[i>>6] |= 1 << (i & 63) }

// SetNull marks row i as NULL.
func (b Bitmap) SetNull(i int) { b[i>>6] &^= 1 << (i & 63) }

// ValidInAll returns a new bitmap of the n rows in which none of the vectors is NULL,
// or nil if none of them can be NULL.
func ValidInAll(n int, vectors ...*Vector) Bitmap {
	var valid Bitmap
	for _, v := range vectors {
		switch {
		case v.valid == nil, v.constant && !v.IsNull(0):
			continue
		case v.constant:
			return NoneValid(n)
		case valid == nil:
			valid = AllValid(n)
		}
		for i := range valid {
			valid[i] &= v.valid[i]
		}
	}
	return valid
}

// slice copies bits [from, to).
func (b Bitmap) slice(from, to int) Bitmap {
	if b == nil {
		return nil
	}
	out, shift := NoneValid(to-from), from&63
	for i := range out {
		word := from>>6 + i
		out[i] = b[word] >> shift
		if shift != 0 && word+1 < len(b) {
			out[i] |= b[word+1] << (64 - shift)
		}
	}
	return out
}
