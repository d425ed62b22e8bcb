package vector

// NoRow stands for a row or group that is not there.
const NoRow = ^uint32(0)

// Take returns the given rows, in that order. Strings and array elements are shared, not copied.
// A constant is returned as it is.
func (v *Vector) Take(rows []uint32) *Vector {
	if v.constant {
		return v
	}
	out := &Vector{typ: v.typ, rows: len(rows), buffers: v.buffers, children: v.children}
	out.data = allocate(len(rows) * v.typ.width())
	move(v.typ.width(), out.data, nil, v.data, rows)
	if v.valid != nil {
		out.valid = takeBits(v.valid, rows)
	}
	if v.typ.Kind == Record {
		out.children = make([]*Vector, len(v.children))
		for i, child := range v.children {
			out.children[i] = child.Take(rows)
		}
	}
	return out
}

// TakeOrNull is Take for a flat vector and rows among which NoRow asks for a NULL.
func (v *Vector) TakeOrNull(rows []uint32) *Vector {
	if v.rows == 0 {
		return Nulls(v.typ, len(rows))
	}
	present := make([]uint32, len(rows))
	for i, row := range rows {
		if row != NoRow {
			present[i] = row
		}
	}
	out := v.Take(present)
	for i, row := range rows {
		if row == NoRow {
			if out.valid == nil {
				out.valid = AllValid(len(rows))
			}
			out.valid.SetNull(i)
		}
	}
	return out
}

// Flatten returns a flat vector as it is, and a constant repeated n times.
func (v *Vector) Flatten(n int) *Vector {
	if !v.constant {
		return v
	}
	return v.Slice(0, 1).Take(make([]uint32, n))
}

// Sequence returns the rows [from, to).
func Sequence(from, to int) []uint32 {
	rows := make([]uint32, to-from)
	for i := range rows {
		rows[i] = uint32(from + i)
	}
	return rows
}

// TrueRows returns those of n rows in which a flat or constant boolean is true, and not NULL.
func TrueRows(v *Vector, n int) []uint32 {
	if v.constant {
		if v.IsNull(0) || !At[bool](v, 0) {
			n = 0
		}
		return Sequence(0, n)
	}
	// Writing every row and stepping by its truth avoids a branch that cannot be predicted.
	rows, count := make([]uint32, n+1), 0
	for i, truth := range v.data[:n] {
		if v.valid != nil {
			truth &= byte(v.valid[i>>6]>>(i&63)) & 1
		}
		rows[count] = uint32(i)
		count += int(truth)
	}
	return rows[:count]
}

// takeBits returns nil when all the rows are valid, so that later kernels take their fast path.
func takeBits(valid Bitmap, rows []uint32) Bitmap {
	out, all := NoneValid(len(rows)), uint64(1)
	for i, row := range rows {
		bit := valid[row>>6] >> (row & 63) & 1
		out[i>>6] |= bit << (i & 63)
		all &= bit
	}
	if all == 1 {
		return nil
	}
	return out
}

// move sets to[at[i]] = from[rows[i]] for values of a width. A nil at stands for 0, 1, 2...
func move(width int, to []byte, at []uint32, from []byte, rows []uint32) {
	switch width {
	case 1:
		moveValues[uint8](to, at, from, rows)
	case 2:
		moveValues[uint16](to, at, from, rows)
	case 4:
		moveValues[uint32](to, at, from, rows)
	case 8:
		moveValues[uint64](to, at, from, rows)
	case 16:
		moveValues[struct{ a, b uint64 }](to, at, from, rows)
	case 24:
		moveValues[struct{ a, b, c uint64 }](to, at, from, rows)
	}
}

func moveValues[T any](toBytes []byte, at []uint32, fromBytes []byte, rows []uint32) {
	to, from := reinterpret[T](toBytes), reinterpret[T](fromBytes)
	if at == nil {
		to = to[:len(rows)]
		for i, row := range rows {
			to[i] = from[row]
		}
		return
	}
	for i, row := range rows {
		to[at[i]] = from[row]
	}
}
