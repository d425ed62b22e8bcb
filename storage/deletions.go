package storage

// pageRows is the number of rows whose marks are copied together.
const pageRows = 2048

type page [pageRows / 64]uint64

func (p *page) has(row uint32) bool { return p != nil && p[row%pageRows/64]&(1<<(row%64)) != 0 }

// deletions is an immutable set of row positions: a bitmap in pages, of which a change
// copies only those that it touches.
type deletions struct {
	pages tree[uint32, *page]
	count int
}

func (d deletions) has(row uint32) bool { return d.pages.get(row / pageRows).has(row) }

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
	rows = make([]uint32, 0, to-from)
	for row := from; row < to; {
		number := row / pageRows
		marks := d.pages.get(number)
		for end := min(to, (number+1)*pageRows); row < end; row++ {
			if !marks.has(row) {
				rows = append(rows, row-from)
			}
		}
	}
	return rows, len(rows) == int(to-from)
}
