package storage

// pageRows is the number of rows whose marks are copied together.
const pageRows = 2048

type page [pageRows / 64]uint64

// word returns a row's mark as the lowest bit, below the marks up to the next multiple of 64. A nil page has none.
func (p *page) word(row uint32) uint64 {
	if p == nil {
		return 0
	}
	return p[row%pageRows/64] >> (row % 64)
}

// deletions is an immutable set of row positions: a bitmap in pages, of which a change
// copies only those that it touches.
type deletions struct {
	pages tree[uint32, *page]
	count int
}

func (d deletions) has(row uint32) bool { return d.pages.get(row/pageRows).word(row)&1 != 0 }

// with adds rows that are not in the set. It is quickest when they are in order.
func (d deletions) with(rows []uint32) deletions {
	var marks *page
	for i, row := range rows {
		if number := row / pageRows; i == 0 || number != rows[i-1]/pageRows {
			marks = new(page)
			if old := d.pages.get(number); old != nil {
				*marks = *old
			}
			d.pages = d.pages.with(number, marks)
		}
		marks[row%pageRows/64] |= 1 << (row % 64)
	}
	d.count += len(rows)
	return d
}

// survivors returns the rows of [from, to) that are not in the set, counted from from.
// If that is all of them, it reports so and may leave the list out.
func (d deletions) survivors(from, to uint32) (rows []uint32, all bool) {
	touched := false
	for number := from / pageRows; number*pageRows < to; number++ {
		touched = touched || d.pages.get(number) != nil
	}
	if !touched {
		return nil, true
	}
	rows, count := make([]uint32, to-from), 0
	var marks *page
	for row := from; row < to; {
		if row == from || row%pageRows == 0 {
			marks = d.pages.get(row / pageRows)
		}
		end := min(to, (row|63)+1)
		// Writing every row and stepping past the live ones avoids a branch that cannot be predicted.
		for live := ^marks.word(row); row < end; row, live = row+1, live>>1 {
			rows[count] = row - from
			count += int(live & 1)
		}
	}
	return rows[:count], count == len(rows)
}
