package property

import (
	"fmt"
	"strings"
	"time"

	"pgregory.net/rapid"
)

// source is a stored relation that queries read and steps change.
type source struct {
	name  string
	kind  sourceKind
	delay int // The seconds by which a stream's watermark trails its newest row.
}

type sourceKind uint8

const (
	table sourceKind = iota
	keyedTable
	stream
)

var (
	tables  = []source{{name: "t1"}, {name: "t2"}, {name: "keyed", kind: keyedTable}}
	streams = []source{{"s1", stream, 3}, {"s2", stream, 6}, {"ordered", stream, 0}}
)

func (s source) definition() string {
	switch s.kind {
	case stream:
		return fmt.Sprintf("CREATE STREAM %s (k int, v int, s text, ts timestamp, WATERMARK FOR ts AS ts - INTERVAL '%d seconds')", s.name, s.delay)
	case keyedTable:
		return fmt.Sprintf("CREATE TABLE %s (k int PRIMARY KEY, v int, s text, ts timestamp)", s.name)
	}
	return fmt.Sprintf("CREATE TABLE %s (k int, v int, s text, ts timestamp)", s.name)
}

// timestamp returns the literal for a time in seconds. Whole seconds often fall on the edges of windows.
func timestamp(seconds int) string {
	return time.Date(2024, 1, 1, 0, 0, seconds, 0, time.UTC).Format("'2006-01-02 15:04:05'")
}

// Few values make many matches, ties and duplicates. The long text does not fit within a string's view.
const (
	keyValues  = "{1|2|3|1|2|0|NULL}"
	rowValues  = "{1|2|3|0|-1|4|NULL}, {'a'|'b'|''|'a text of some length'|NULL}"
	maxAdvance = 4 // Seconds from a stream's newest row to its next.
)

// history draws changes to some sources. No row of a stream is behind its watermark, unless behind allows it.
type history struct {
	sources   []source
	behind    int
	clock     int
	watermark map[source]int
}

func newHistory(sources []source) *history {
	return &history{sources: sources, watermark: map[source]int{}}
}

// steps draws lists of statements, each of which leaves no transaction open.
func (h *history) steps(t *rapid.T, least, most int) [][]string {
	return rapid.SliceOfN(rapid.Custom(h.step), least, most).Draw(t, "steps")
}

func (h *history) step(t *rapid.T) []string {
	switch pick(t, []string{"change", "change", "change", "change", "transaction", "transaction", "time"}) {
	case "transaction":
		changes := rapid.SliceOfN(rapid.Custom(h.change), 1, 5).Draw(t, "changes")
		return append(append([]string{"BEGIN"}, changes...), expand(t, "{COMMIT|COMMIT|COMMIT|ROLLBACK}"))
	case "time":
		return []string{h.passTime(t)}
	}
	return []string{h.change(t)}
}

func (h *history) passTime(t *rapid.T) string {
	seconds := pick(t, []int{1, 2, 3, 5})
	if s := pick(t, h.sources); s.kind == stream && rapid.Bool().Draw(t, "watermark") {
		h.watermark[s] += seconds
		return fmt.Sprintf("ADVANCE WATERMARK FOR %s TO %s", s.name, timestamp(h.watermark[s]))
	}
	h.clock += seconds
	return "ADVANCE CLOCK TO " + timestamp(h.clock)
}

func (h *history) change(t *rapid.T) string {
	s := pick(t, h.sources)
	if s.kind != stream && pick(t, []bool{false, false, true}) {
		assignment := "v = v + 1|v = NULL|s = 'b'|v = v|ts = ts + $shift"
		if s.kind == table {
			assignment += "|k = v, v = k"
		}
		return expand(t, fmt.Sprintf("{DELETE FROM %s|UPDATE %[1]s SET {%s}}{ WHERE k = $n| WHERE $predicate| WHERE v = $n|}", s.name, assignment))
	}
	if s.kind == keyedTable {
		return expand(t, fmt.Sprintf("INSERT INTO %s VALUES ($n, %s, %s) ON CONFLICT (k) DO UPDATE SET v = excluded.v, ts = excluded.ts", s.name, rowValues, h.time(t, s)))
	}
	return insert(s, rapid.SliceOfN(rapid.Custom(func(t *rapid.T) string {
		row := h.row(t, s)
		return pick(t, []string{row, row, row, row + ", " + row})
	}), 1, 3).Draw(t, "rows"))
}

func insert(s source, rows []string) string {
	return fmt.Sprintf("INSERT INTO %s VALUES %s", s.name, strings.Join(rows, ", "))
}

func (h *history) row(t *rapid.T, s source) string {
	return fmt.Sprintf("(%s, %s)", expand(t, keyValues+", "+rowValues), h.time(t, s))
}

func (h *history) time(t *rapid.T, s source) string {
	first, span := h.watermark[s]-h.behind, h.behind+s.delay+maxAdvance
	if s.kind != stream {
		first, span = 0, 12
	}
	times := make([]int, span)
	for i := range times {
		times[i] = first + i
	}
	if rapid.IntRange(0, 19).Draw(t, "no time") == 19 {
		return "NULL"
	}
	seconds := pick(t, times)
	h.watermark[s] = max(h.watermark[s], seconds-s.delay)
	return timestamp(seconds)
}
