package marks

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestFindAgreesWithAPlainSearch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var found Bitmap
	for size := range 400 {
		text := bytes.Repeat([]byte{'x'}, size)
		for range random.IntN(size/8 + 1) {
			text[random.IntN(size)] = byte(random.IntN(128 << (size % 2)))
		}
		var ascii bool
		if found, ascii = Find(found, text, ',', '"'); ascii == slices.ContainsFunc(text, func(c byte) bool { return c >= 0x80 }) {
			t.Fatalf("ascii is %v for %q", ascii, text)
		}
		for position, want := size, size; position >= 0; position-- {
			if position < size && (text[position] < ' ' || text[position] == ',' || text[position] == '"') {
				want = position
			}
			if got := found.Next(position); got != want {
				t.Fatalf("the mark from %d of %q is at %d, not %d", position, text, want, got)
			}
		}
		whole := size / groupSize * groupSize
		portable := make([]byte, whole/8)
		if findPortably(portable, text[:whole], ',', '"'); !bytes.Equal(portable, found[:whole/8]) {
			t.Fatalf("the portable search differs on %q", text)
		}
	}
}
