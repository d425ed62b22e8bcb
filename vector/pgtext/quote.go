package pgtext

// quoting says how an item inside an array or a record is protected.
type quoting struct {
	open, close byte
	nullIsWord  bool // NULL is spelled out, so a string that looks like it needs quotes.
	doubles     bool // A quote is escaped by another, not by a backslash.
}

var (
	arrayQuoting  = quoting{open: '{', close: '}', nullIsWord: true}
	recordQuoting = quoting{open: '(', close: ')', doubles: true}
)

// around returns a formatter that quotes what format appends, where that is needed.
func (q quoting) around(format Formatter) Formatter {
	return func(dst []byte, row int) []byte {
		start := len(dst)
		if dst = format(dst, row); !q.isNeeded(dst[start:]) {
			return dst
		}
		// The quoted item is built behind the bare one and moved down, which needs no other buffer.
		bare := dst[start:]
		dst = append(dst, '"')
		for _, c := range bare {
			if c == '"' && q.doubles {
				dst = append(dst, '"')
			} else if c == '"' || c == '\\' {
				dst = append(dst, '\\')
			}
			dst = append(dst, c)
		}
		return append(append(dst[:start], dst[start+len(bare):]...), '"')
	}
}

func (q quoting) isNeeded(item []byte) bool {
	for _, c := range item {
		if c == '"' || c == '\\' || c == ',' || c == q.open || c == q.close || isSpace(c) {
			return true
		}
	}
	return len(item) == 0 || q.nullIsWord && spells(item, "null")
}
