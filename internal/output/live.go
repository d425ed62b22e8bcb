package output

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/flowsql/flowsql/internal/client"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
)

// nullCell stands for NULL among cells. No text has a zero byte.
const nullCell = "\x00"

// SortKey orders a live table by a column, counted from 0 after op.
type SortKey struct {
	Column           int
	Desc, NullsFirst bool
}

// netRow is a row with the sum of its changes.
type netRow struct {
	cells   []string
	numbers []float64 // The values of those that are numbers.
	copies  int
}

// live shows the sum of a retracting result's changes, and redraws it in place.
type live struct {
	header    client.Header
	order     []SortKey
	final     *table // Shows the rows if the query ends by itself.
	animation *animation
	unhush    func()

	// The animation's mutex guards the rest.
	grid    grid
	net     map[string]*netRow
	rows    int64
	changes int64
	// isHalfway says that the last change was a withdrawal, whose new row may be on its way.
	isHalfway bool
	hasWaited bool       // The last frame was skipped for that.
	ends      [][]string // The rows that were last shown, or nil if they are out of date.
	endsRoom  int
}

func (p *Printer) newLive(header client.Header) *live {
	shown := client.Header{Columns: header.Columns[1:], Zone: header.Zone}
	l := &live{header: header, final: p.newTable(shown), net: map[string]*netRow{}, unhush: p.resultScreen.hush()}
	l.grid = grid{columns: columnsOf(shown.Columns, Harmless), style: p.resultScreen.style()}
	if p.hints.Order != nil {
		l.order = p.hints.Order(shown.Columns)
	}
	for i := range shown.Columns {
		l.order = append(l.order, SortKey{Column: i})
	}
	l.animation = animate(p.screenWriter, p.resultScreen, frameInterval, l.frame)
	return l
}

func (l *live) add(batch *vector.Batch) error {
	changes := client.Texts(batch, l.header, nullCell)
	l.animation.mutex.Lock()
	defer l.animation.mutex.Unlock()
	for _, change := range changes {
		weight := 1
		if l.isHalfway = change[0] == "-"; l.isHalfway {
			weight = -1
		}
		l.apply(change[1:], weight)
	}
	l.changes, l.ends = l.changes+int64(len(changes)), nil
	return nil
}

func (l *live) apply(cells []string, weight int) {
	key := strings.Join(cells, "\x00\xff")
	row := l.net[key]
	if row == nil {
		row = &netRow{cells: cells, numbers: make([]float64, len(cells))}
		for i, c := range l.grid.columns {
			if c.isInterval {
				length, _ := datetime.ParseInterval([]byte(cells[i])) // A NULL is not compared by its number.
				row.numbers[i] = (30*float64(length.Months)+float64(length.Days))*24*3600e6 + float64(length.Micros)
			}
			if c.align != right {
				continue
			}
			if row.numbers[i], _ = strconv.ParseFloat(cells[i], 64); math.IsNaN(row.numbers[i]) {
				row.numbers[i] = math.Inf(1) // NaN sorts last.
			}
		}
		l.net[key] = row
	}
	if row.copies, l.rows = row.copies+weight, l.rows+int64(weight); row.copies == 0 {
		delete(l.net, key)
	}
}

func (l *live) compare(a, b *netRow) int {
	for _, key := range l.order {
		x, y := a.cells[key.Column], b.cells[key.Column]
		switch {
		case x == y:
			continue
		case x == nullCell || y == nullCell:
			if (x == nullCell) == key.NullsFirst {
				return -1
			}
			return 1
		}
		order := cmp.Or(cmp.Compare(a.numbers[key.Column], b.numbers[key.Column]), cmp.Compare(x, y))
		if key.Desc {
			return -order
		}
		return order
	}
	return 0
}

// least returns the first n rows in an order, without sorting the others.
func (l *live) least(n int, compare func(a, b *netRow) int) (rows []*netRow) {
	for row := range maps.Values(l.net) {
		if n == 0 || len(rows) == n && compare(row, rows[n-1]) >= 0 {
			continue
		}
		at, _ := slices.BinarySearchFunc(rows, row, compare)
		rows = slices.Insert(rows, at, slices.Repeat([]*netRow{row}, min(max(row.copies, 0), n))...)
		rows = rows[:min(len(rows), n)]
	}
	return rows
}

// findEnds chooses the rows for some lines: all, or the first and last with a nil between.
func (l *live) findEnds(lines int) {
	rows := l.least(lines, l.compare)
	if l.rows > int64(lines) {
		last := l.least((lines-1)/2, func(a, b *netRow) int { return l.compare(b, a) })
		slices.Reverse(last)
		rows = slices.Concat(rows[:lines/2], []*netRow{nil}, last)
	}
	l.ends, l.endsRoom = make([][]string, len(rows)), lines
	for i, row := range rows {
		if row != nil {
			l.ends[i] = row.shown(Harmless)
		}
		for j, cell := range l.ends[i] {
			l.grid.columns[j].hold(cell) // Columns only widen, so that they don't jitter.
		}
	}
}

func (r *netRow) shown(clean func(string) string) []string {
	cells := make([]string, len(r.cells))
	for i, cell := range r.cells {
		if cell != nullCell {
			cells[i] = clean(cell)
		}
	}
	return cells
}

func (l *live) frame(room, height int) []string {
	if l.hasWaited = l.isHalfway && !l.hasWaited; l.hasWaited {
		return nil
	}
	return l.lines(room, height, "live", "Ctrl-C stops")
}

func (l *live) lines(room, height int, state string, advice ...string) []string {
	const otherLines = 7 // The heading and status, and around them the statement, its error and the prompt.
	if lines := max(height-otherLines, 1); l.ends == nil || lines != l.endsRoom {
		l.findEnds(lines)
	}
	l.grid.fit(room - 1)
	text := l.grid.appendHeading(nil)
	count := counted(l.rows, "row")
	for _, cells := range l.ends {
		if cells == nil {
			text, count = l.grid.appendOmission(text), fmt.Sprintf("%s, %d shown", count, len(l.ends)-1)
		} else {
			text = l.grid.appendRow(text, cells)
		}
	}
	status := strings.Join(slices.Concat([]string{count}, l.grid.losses(), []string{counted(l.changes, "change")}, advice), "; ")
	return strings.Split(string(text)+l.grid.style.apply(faint, shorten("("+state+": "+status+")", room-1)), "\n")
}

func (l *live) stop() {
	l.animation.stop()
	l.unhush()
}

// abandon leaves the table on the screen as it last was.
func (l *live) abandon(to io.Writer) {
	l.stop()
	room, height := l.animation.screen.size()
	_, _ = io.WriteString(to, strings.Join(l.lines(room, height, "stopped"), "\n")+"\n") // The statement has failed already.
}

func (l *live) finish(int64) error {
	l.stop()
	for _, row := range slices.SortedFunc(maps.Values(l.net), l.compare) {
		for range row.copies {
			l.final.hold([][]string{row.shown(l.final.clean)})
		}
	}
	return l.final.finish(l.rows)
}
