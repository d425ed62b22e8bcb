package textfn

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"

	"github.com/flowsql/flowsql/vector"
)

// unit is what positions and lengths count. It lets one function serve text and bytea.
type unit bool

const (
	characters unit = false
	octets     unit = true
)

// Masks for working on the eight bytes of a word at once.
const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

func (u unit) kind() vector.Kind {
	if u == octets {
		return bytea
	}
	return text
}

// count returns the length of s.
func (u unit) count(s []byte) int {
	count := len(s)
	if u == octets {
		return count
	}
	// Every byte starts a character but those of the form 10xxxxxx.
	for ; len(s) >= 8; s = s[8:] {
		if word := binary.LittleEndian.Uint64(s); word&highBits != 0 {
			count -= bits.OnesCount64(word &^ (word << 1) & highBits)
		}
	}
	for _, c := range s {
		if !utf8.RuneStart(c) {
			count--
		}
	}
	return count
}

// prefix returns the size in bytes of the first n units of s, or of as many as there are.
func (u unit) prefix(s []byte, n int) int {
	if u == octets || n <= 0 || n >= len(s) {
		return min(max(n, 0), len(s))
	}
	size := 0
	for n >= 8 && size+8 <= len(s) && binary.LittleEndian.Uint64(s[size:])&highBits == 0 {
		size, n = size+8, n-8
	}
	for ; size < len(s); size++ {
		if utf8.RuneStart(s[size]) {
			if n--; n < 0 {
				break
			}
		}
	}
	return size
}

// suffix returns the size in bytes of the last n units of s, or of as many as there are.
func (u unit) suffix(s []byte, n int) int {
	start := len(s)
	for n > 0 && start > 0 {
		if start--; u == octets || utf8.RuneStart(s[start]) {
			n--
		}
	}
	return len(s) - start
}
