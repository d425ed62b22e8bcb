package vector

import (
	"bytes"
	"slices"
)

// Differences returns the rows, of n, in which two lists of flat columns would not print alike.
func Differences(a, b []*Vector, n int) []uint32 {
	return unequalRows(a, b, Sequence(0, n), true)
}

// unequalRows returns, in order, each row i of a that differs from row ids[i] of b.
func unequalRows(a, b []*Vector, ids []uint32, bitwise bool) []uint32 {
	var rows []uint32
	for c := range a {
		rows = appendUnequal(rows, a[c], b[c], ids, bitwise)
	}
	if len(rows) > len(ids)/8 {
		return distinctBelow(rows, len(ids))
	}
	slices.Sort(rows)
	return slices.Compact(rows)
}

// distinctBelow sorts many rows below n and drops repeats, in linear time.
func distinctBelow(rows []uint32, n int) []uint32 {
	seen := make([]bool, n)
	for _, row := range rows {
		seen[row] = true
	}
	return TrueRows(Of(Bool.Type(), seen, nil), n)
}

// appendUnequal appends each row i for which a[i] differs from b[ids[i]], passing over
// those whose id is NoRow. Two NULLs are equal. With bitwise, values must also have
// the same representation.
func appendUnequal(rows []uint32, a, b *Vector, ids []uint32, bitwise bool) []uint32 {
	start := len(rows)
	switch layout := a.typ.Layout(); {
	case (layout == Spans || layout == Records) && bitwise:
		return appendUnlikeNested(rows, a, b, ids)
	case layout == Spans || layout == Records:
		for i, id := range ids {
			if id != NoRow {
				rows = append(rows, uint32(i))
			}
		}
	case layout == Views:
		rows = appendUnequalViews(rows, a, b, ids)
	case a.typ.width() == 1:
		rows = appendUnequalBits[uint8](rows, a, b, ids)
	case a.typ.width() == 2:
		rows = appendUnequalBits[uint16](rows, a, b, ids)
	case a.typ.width() == 4:
		rows = appendUnequalBits[uint32](rows, a, b, ids)
	case a.typ.width() == 8:
		rows = appendUnequalBits[uint64](rows, a, b, ids)
	case a.typ.width() == 16:
		rows = appendUnequalBits[[2]uint64](rows, a, b, ids)
	default:
		rows = appendUnequalBits[[3]uint64](rows, a, b, ids)
	}
	if len(rows) == start {
		return rows
	}

	// Different bits may still be equal values: two NULLs, or 1.0 and 1.00.
	if bitwise && a.valid == nil {
		return rows
	}
	compare, suspects := Compare(a, b, Order{}), rows[start:]
	rows = rows[:start]
	for _, row := range suspects {
		if bitwise && !a.IsNull(int(row)) || compare(int(row), int(ids[row])) != 0 {
			rows = append(rows, row)
		}
	}
	return rows
}

// appendUnlikeNested is the bitwise appendUnequal of arrays and records. A row may be appended more than once.
func appendUnlikeNested(rows []uint32, a, b *Vector, ids []uint32) []uint32 {
	// The pairs of rows of the children that remain to be compared, and the row that each belongs to.
	var left, right, owners []uint32
	for i, id := range ids {
		switch row := uint32(i); {
		case id == NoRow, a.IsNull(i) && b.IsNull(int(id)):
		case a.IsNull(i) || b.IsNull(int(id)):
			rows = append(rows, row)
		case a.typ.Kind == Record:
			left, right, owners = append(left, row), append(right, id), append(owners, row)
		default:
			x, y := Values[Span](a)[i], Values[Span](b)[id]
			if x.Len != y.Len {
				rows = append(rows, row)
				continue
			}
			for k := range x.Len {
				left, right, owners = append(left, x.Start+k), append(right, y.Start+k), append(owners, row)
			}
		}
	}
	for c, child := range a.children {
		rows = append(rows, Gather(owners, appendUnequal(nil, child.Take(left), b.children[c], right, true))...)
	}
	return rows
}

func appendUnequalBits[T comparable](rows []uint32, a, b *Vector, ids []uint32) []uint32 {
	x, y := reinterpret[T](a.data)[:len(ids)], reinterpret[T](b.data)
	nullable := a.valid != nil || b.valid != nil
	for i, id := range ids {
		if id != NoRow && (x[i] != y[id] || nullable && a.valid.IsValid(i) != b.valid.IsValid(int(id))) {
			rows = append(rows, uint32(i))
		}
	}
	return rows
}

func appendUnequalViews(rows []uint32, a, b *Vector, ids []uint32) []uint32 {
	x, y := Values[View](a)[:len(ids)], Values[View](b)
	nullable := a.valid != nil || b.valid != nil
	for i, id := range ids {
		if id == NoRow {
			continue
		}
		equal := x[i] == y[id]
		if x[i].size > MaxInline {
			equal = bytes.Equal(x[i].Bytes(a.buffers), y[id].Bytes(b.buffers))
		}
		if !equal || nullable && a.valid.IsValid(i) != b.valid.IsValid(int(id)) {
			rows = append(rows, uint32(i))
		}
	}
	return rows
}
