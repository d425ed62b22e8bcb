package cell

import (
	"github.com/flowsql/flowsql/connector/internal/block"
	"github.com/flowsql/flowsql/vector"
)

const minuteLength = len("2025-03-14 23:59")

// minute is the start of a timestamp's text, and the time that it stands for.
type minute struct {
	words  [2]uint64
	micros int64
}

// parseTimestamps reads only the seconds of a timestamp that is in the same minute as the
// one before, as most are in a stream of events. A final Z must make no difference to parse.
func parseTimestamps(t *Table, column int, cells []Cell, parse func([]byte) (int64, error)) *vector.Vector {
	var (
		valid vector.Bitmap
		last  minute // No cell starts with its zero bytes.
		err   error
	)
	values, text := make([]int64, len(cells)), t.Text
	for row, c := range cells {
		if c.IsNull() {
			valid = withNull(valid, row, len(cells))
			continue
		}
		start, end := int(c.Start), int(c.End)
		if byte(block.Word(text, end-1)) == 'Z' {
			end--
		}
		words := [2]uint64{block.Word(text, start), block.Word(text, start+8)}
		seconds, plain := secondsOf(text, start, end)
		if plain && words[0] == last.words[0] && words[1] == last.words[1] {
			values[row] = last.micros + seconds
			continue
		}
		if values[row], err = parse(t.Bytes(c)); err == nil && plain && startsWithMinute(t.Bytes(c)) {
			last = minute{words, values[row] - seconds}
		} else if err != nil && !t.failToParse(row, column, c, err) {
			break
		}
	}
	return vector.Of(t.Columns[column].Type, values, valid)
}

// secondsOf reads what follows the minute, if that is like ":50" or ":50.125" and has up to six digits after the point.
func secondsOf(text []byte, start, end int) (micros int64, ok bool) {
	start += minuteLength
	digits := max(end-start-len(":50."), 0)
	if digits > 6 || digits == 0 && end-start != len(":50") {
		return 0, false
	}
	head := block.Word(text, start) ^ 0x2e30303a // ":00."
	fraction := (block.Word(text, start+len(":50.")) ^ zeros) & (1<<(8*digits&63) - 1)
	micros, wrong := eightDigits(head>>8&0xffff | fraction<<16)
	return micros, wrong == 0 && micros < 60e6 && byte(head) == 0 && (digits == 0 || byte(head>>24) == 0)
}

// startsWithMinute reports whether a valid timestamp with seconds has ISO 8601's fields, and an hour before 24.
func startsWithMinute(text []byte) bool {
	return isDigit(text[0]) && text[4] == '-' && isDigit(text[5]) && text[7] == '-' && (text[10] == ' ' || text[10] == 'T') &&
		isDigit(text[11]) && isDigit(text[12]) && (text[11] != '2' || text[12] != '4') && text[13] == ':' && isDigit(text[14]) && isDigit(text[15])
}
