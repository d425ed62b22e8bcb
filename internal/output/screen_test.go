package output

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// onScreen returns a printer whose results and messages go to one screen of that size.
func onScreen(width, height int) (*Printer, *strings.Builder) {
	shown := &strings.Builder{}
	p, _ := NewPrinter("table", shown, shown)
	p.resultScreen = &Screen{size: func() (int, int) { return width, height }, hush: func() func() { return func() {} }}
	p.messageScreen, p.isOnTerminal, p.Fits, p.IsLive = p.resultScreen, true, true, true
	return p, shown
}

func TestWideTableIsCut(t *testing.T) {
	h := header(field("n", vector.Int8), field("a", vector.Text), field("b", vector.Text), field("c", vector.Text))
	row := []string{"123456789012345", strings.Repeat("日本", 20), strings.Repeat("b", 20), "end"}
	for room, want := range map[int]string{
		56: `        n        |       a       |      b       |  c
-----------------+---------------+--------------+-----
 123456789012345 | 日本日本日本… | bbbbbbbbbbb… | end
(1 row; values cut; \x shows all)

`,
		30: `        n        | … |  c
-----------------+---+-----
 123456789012345 | … | end
(1 row; 2 of 4 columns hidden; \x shows all)

`,
	} {
		p, shown := onScreen(room-2, 24)
		must(t, p.Start(h), p.Rows(textBatch(row)), p.End("SELECT 1"))
		expect(t, shown.String(), want)
	}
}

func TestTablesStayWithinTheScreen(t *testing.T) {
	text := rapid.StringOfN(rapid.SampledFrom([]rune("ab 日🙂\u0301\t\n\x1b\u009b\u202e")), 0, 40, -1)
	rapid.Check(t, func(t *rapid.T) {
		room, columns := rapid.IntRange(40, 100).Draw(t, "width"), rapid.IntRange(1, 5).Draw(t, "columns")
		p, shown := onScreen(room, 24)
		h := header()
		for range columns {
			h.Columns = append(h.Columns, field(text.Draw(t, "name"), vector.Text))
		}
		p.hints = Hints{IsWhole: rapid.Bool().Draw(t, "wraps"), Footer: []string{}}
		_, _, _ = p.Start(h), p.Rows(textBatch(rapid.SliceOfN(text, columns, columns).Draw(t, "row"))), p.End("SELECT 1")
		for line := range strings.SplitSeq(shown.String(), "\n") {
			if width(line) > room || Harmless(line) != line {
				t.Fatalf("%q is too wide, or has a control character", line)
			}
		}
	})
}

func TestLongTableShowsItsEnds(t *testing.T) {
	for _, batchRows := range []int{1, 150, 3000} {
		p, shown := onScreen(80, 13)
		must(t, p.Start(header(field("n", vector.Int4))))
		var rows [][]string
		for n := 1; n <= 3000; n++ {
			if rows = append(rows, []string{strconv.Itoa(n)}); len(rows) == batchRows {
				must(t, p.Rows(textBatch(rows...)))
				rows = nil
			}
		}
		must(t, p.End("SELECT 3000"))
		expect(t, shown.String(), "  n\n------\n    1\n    2\n    3\n    …\n 2998\n 2999\n 3000\n(3000 rows, 6 shown; \\fit off shows all)\n\n")
	}
}

func TestExpandedOnlyIfWide(t *testing.T) {
	for value, want := range map[string]string{
		"x":                     " a | b\n---+---\n x | y\n(1 row)\n\n",
		strings.Repeat("x", 18): "-[ RECORD 1 ]-------\na | xxxxxxxxxxxxxxxxxx\nb | y\n\n",
	} {
		p, shown := onScreen(20, 24)
		p.Expand = ExpandedIfWide
		must(t, p.Start(header(field("a", vector.Text), field("b", vector.Text))), p.Rows(textBatch([]string{value, "y"})), p.End("SELECT 1"))
		expect(t, shown.String(), want)
	}
}

// after moves the clock of a bubble, and returns what has been drawn by then.
func after(wait time.Duration, of *animation, shown *strings.Builder) string {
	time.Sleep(wait)
	synctest.Wait()
	of.mutex.Lock()
	defer of.mutex.Unlock()
	defer shown.Reset()
	return strings.NewReplacer(eraseLine, "", eraseBelow, "").Replace(shown.String())
}

func TestLiveTable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, shown := onScreen(60, 24)
		h := header(field("op", vector.Text), field("k", vector.Text), field("n", vector.Int4))
		h.Continuous, h.Retracts = true, true
		p.Begin(Hints{Order: func([]vector.Field) []SortKey { return []SortKey{{Column: 1, Desc: true}} }})
		must(t, p.Start(h), p.Rows(textBatch([]string{"+", "a", "9"}, []string{"+", "b\n", "10"})))
		frame := func() string { return after(frameInterval, p.live.animation, shown) }
		expect(t, frame(), "\r  k  | n\n-----+----\n b\\n | 10\n a   |  9\n(live: 2 rows; 2 changes; Ctrl-C stops)")
		expect(t, frame(), "")

		must(t, p.Rows(textBatch([]string{"-", "a", "9"})))
		expect(t, frame(), "") // The row that replaces it may be on its way.
		must(t, p.Rows(textBatch([]string{"+", "a", "11"}, []string{"+", "a", "11"}, []string{"-", "b\n", "10"}, []string{"+", "c", null})))
		expect(t, frame(), "\r\x1b[4A  k  | n\n-----+----\n a   | 11\n a   | 11\n c   |\n(live: 3 rows; 7 changes; Ctrl-C stops)")

		must(t, p.End("SELECT 7"))
		expect(t, shown.String(), "\r\x1b[5A"+eraseBelow+" k | n\n---+----\n a | 11\n a | 11\n c |\n(3 rows)\n\n")
	})
}

func TestLiveTableSortsIntervalsByLength(t *testing.T) {
	p, shown := onScreen(60, 24)
	h := header(field("op", vector.Text), field("d", vector.Interval))
	h.Continuous, h.Retracts = true, true
	p.Begin(Hints{Order: func([]vector.Field) []SortKey { return []SortKey{{Column: 0}} }})
	must(t, p.Start(h), p.Rows(textBatch([]string{"+", "10 days"}, []string{"+", "100:00:00"}, []string{"+", "2 days"})), p.End("SELECT 3"))
	if want := "2 days\n 100:00:00\n 10 days\n"; !strings.Contains(shown.String(), want) {
		t.Errorf("got %q, want %q in it", shown.String(), want)
	}
}

func TestLiveTableStaysWithinTheScreen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, shown := onScreen(60, 12)
		h := header(field("op", vector.Text), field("n", vector.Int4))
		h.Continuous, h.Retracts = true, true
		must(t, p.Start(h))
		for n := range 100 {
			must(t, p.Rows(textBatch([]string{"+", fmt.Sprint(n)})))
		}
		p.Abandon()
		expect(t, shown.String(), " n\n----\n  0\n  1\n  …\n 98\n 99\n(stopped: 100 rows, 4 shown; 100 changes)\n")
	})
}

func TestProgressBar(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, shown := onScreen(42, 24)
		p.Begin(Hints{})
		p.Progress(3e6, 10e6)
		expect(t, after(progressDelay-time.Millisecond, p.bar, shown), "")
		expect(t, after(time.Millisecond, p.bar, shown), "\r 30% ███░░░░░░░ 3.0M rows, 0.5 s")
		must(t, p.End("INSERT 0 1"))
		expect(t, shown.String(), "\r"+eraseBelow+"INSERT 0 1\n")
	})
}

func TestCaretStaysWithinTheScreen(t *testing.T) {
	p, shown := onScreen(40, 24)
	text := "SELECT '" + strings.Repeat("日", 30) + "', nope, " + strings.Repeat("1, ", 30)
	p.Report(sqlerr.New(sqlerr.UndefinedColumn, "no \x1b").At(strings.Index(text, "nope")+1), Source{Text: text, FirstLine: 1})
	expect(t, shown.String(), "ERROR:  no \\x1B (SQLSTATE 42703)\nLINE 1: ...日日日日日日日', nope, 1,...\n"+strings.Repeat(" ", 28)+"^\n")
}

func TestColumns(t *testing.T) {
	expect(t, Columns([]string{"a", "日本", "c", "d", "e"}, 20), "a     c     e\n日本  d\n")
}
