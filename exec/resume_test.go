package exec

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// mockSource has a split for each list of rows. Each chunk also has a rejection.
type mockSource struct {
	rows        [][]testRow
	offsetEvery int // Chunks; zero gives no offsets.
	follows     bool
	isGone      bool
	furthest    int // The greatest offset at which a split was opened.
}

const mockChunk = 35

func (*mockSource) Columns() []vector.Field { return rowFields }
func (*mockSource) EstimateRows() int64     { return 1e7 }

func (m *mockSource) Open(scan connector.Scan) (splits []connector.Split, err error) {
	if m.isGone {
		return nil, errors.New("the source is gone")
	}
	for i := range m.rows {
		split := &mockSplit{mockSource: m, index: i, columns: scan.Columns}
		split.next, _ = strconv.Atoi(string(scan.Offsets[split.Name()]))
		splits, m.furthest = append(splits, split), max(m.furthest, split.next)
	}
	return splits, nil
}

type mockSplit struct {
	*mockSource
	index, next int
	columns     []int
}

func (s *mockSplit) Name() string { return fmt.Sprint("split ", s.index) }
func (*mockSplit) Close() error   { return nil }

func (s *mockSplit) Next() (connector.Morsel, error) {
	rows := s.rows[s.index][s.next:]
	if len(rows) == 0 && s.follows {
		return nil, nil
	} else if len(rows) == 0 {
		return nil, io.EOF
	}
	rows = rows[:min(len(rows), mockChunk)]
	chunk := connector.Chunk{Batches: []*vector.Batch{batchOf(rows).Select(s.columns)}, Rejected: make([]connector.Rejection, 1)}
	if s.next += len(rows); s.offsetEvery > 0 && s.next%(s.offsetEvery*mockChunk) == 0 {
		chunk.Offset = []byte(strconv.Itoa(s.next))
	}
	return chunk, nil
}

func randomRows(random *rand.Rand, n int) (rows []testRow) {
	for i := range int64(n) {
		rows = append(rows, testRow{random.Int64N(9) - 1, random.Int64N(400), startTime + (i/10-random.Int64N(5))*second})
	}
	return rows
}

// fileSource writes rows as CSV files, with a bad line here and there.
func fileSource(t *testing.T, splits [][]testRow) connector.Source {
	dir := t.TempDir()
	for i, rows := range splits {
		text := "k,v,w,ts\n"
		for j, row := range rows {
			if text += fmt.Sprintf("%d,%d,word,%s\n", row.k, row.v, time.UnixMicro(row.ts).UTC().Format(time.DateTime)); j%100 == 0 {
				text += "bad,1,word,\n"
			}
		}
		check(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".csv")), []byte(text), 0o600))
	}
	source, err := file.NewSource(file.Anywhere(dir), map[string]string{"path": "*.csv", "header": "true"}, rowFields)
	check(t, err)
	return source
}

func netRows(rows []string) map[string]int {
	net := map[string]int{}
	for _, row := range rows {
		weight, _ := strconv.Atoi(row[:2])
		net[row[2:]] += weight
	}
	maps.DeleteFunc(net, func(_ string, n int) bool { return n == 0 })
	return net
}

func TestRestoreInTheMidstOfExternalStreams(t *testing.T) {
	furthest := 0
	for _, test := range []struct{ operator, query string }{
		{"", "SELECT * FROM x EMIT CHANGES"},
		{"groupByKey", "SELECT k, sum(v) FROM x GROUP BY k, TUMBLE(ts, INTERVAL '4 seconds') EMIT AFTER WATERMARK"},
		{"groupAtEnd", "SELECT v, count(*), max(ts) FROM x GROUP BY v EMIT AFTER WATERMARK"},
		{"groupAtEnd", "SELECT count(DISTINCT v), approx_count_distinct(v * 10 + k) FROM x EMIT AFTER WATERMARK"},
		{"analyticAtEnd", "SELECT k, sum(n * v) FROM (SELECT k, v, rank() OVER (PARTITION BY k ORDER BY v) AS n FROM x) r GROUP BY k EMIT AFTER WATERMARK"},
		{"topN", "SELECT sum(k), sum(v) FROM (SELECT k, v FROM x ORDER BY v, k LIMIT 20) r EMIT AFTER WATERMARK"},
		{"sessionize", "SELECT k, sum(v), count(DISTINCT window_end) FROM SESSION((SELECT k, v, ts + INTERVAL '1 day' AS at FROM x) PARTITION BY k, at, INTERVAL '2 seconds') GROUP BY k EMIT AFTER WATERMARK"},
		{"deltaJoin", "SELECT g, k FROM x FULL JOIN generate_series(300, 500) g ON g = v EMIT AFTER WATERMARK"},
		{"lookupJoin", "SELECT g, k FROM generate_series(300, 500) g JOIN x ON g = v AND k > g % 9 EMIT AFTER WATERMARK"},
	} {
		for _, kind := range []string{"files", "offsets", "no offsets"} {
			t.Run(kind+" "+test.query, func(t *testing.T) {
				random := rand.New(rand.NewPCG(uint64(len(kind)), uint64(len(test.query))))
				mock := &mockSource{rows: [][]testRow{randomRows(random, 1500), randomRows(random, 200), randomRows(random, 1000)}}
				var source connector.Source = mock
				switch kind {
				case "files":
					source = fileSource(t, mock.rows)
				case "offsets":
					mock.offsetEvery = 3
				}
				w := newWorld(t)
				w.define("x", source, &trailing).Policy.SkipErrors = true
				root := w.plan(test.query, false)
				straight, broken := w.start(root, 0, nil), w.start(root, 0, random)
				want, got := straight.feed(nil, startTime), broken.feed(nil, startTime)
				if len(want) == 0 || !maps.Equal(netRows(got), netRows(want)) {
					t.Errorf("got\n%.500s\nwant\n%.500s", strings.Join(got, "\n"), strings.Join(want, "\n"))
				}
				if got, want := broken.rejected.Load(), straight.rejected.Load(); got != want || want == 0 {
					t.Errorf("%d rows were rejected, want %d", got, want)
				}
				if broken.restores == 0 || test.operator != "" && !broken.restored["*exec."+test.operator] {
					t.Errorf("%d restores had %v", broken.restores, broken.restored)
				}
				furthest = max(furthest, mock.furthest)
			})
		}
	}
	if furthest == 0 {
		t.Error("no split was opened at an offset")
	}
}

// atRest returns a checkpointed flow that has read all that a source has for now.
func atRest(t *testing.T, source *mockSource, query string) *trial {
	w := newWorld(t)
	w.define("x", source, &trailing).Policy.IdleTimeout = 10 * second
	r := w.start(w.plan(query, false), 0, rand.New(rand.NewPCG(1, 1)))
	r.feed(nil, startTime)
	r.checkpoint()
	return r
}

func TestEndedSourceIsNotOpened(t *testing.T) {
	source := &mockSource{rows: [][]testRow{{{1, 1, startTime}}}}
	for _, query := range []string{"SELECT * FROM x EMIT CHANGES", "SELECT * FROM x JOIN t USING (k) EMIT CHANGES"} {
		source.isGone = false
		r := atRest(t, source, query)
		source.isGone = true
		if r.restore(); len(r.feed(nil, startTime)) > 0 {
			t.Errorf("%s gave its rows again", query)
		}
	}
}

func TestSplitThatLostRowsIsRefused(t *testing.T) {
	rows := randomRows(rand.New(rand.NewPCG(1, 1)), 100)
	for _, left := range [][][]testRow{{rows, rows[:99]}, {rows}} {
		source := &mockSource{rows: [][]testRow{rows, rows}, follows: true}
		r := atRest(t, source, "SELECT * FROM x EMIT CHANGES")
		source.rows, source.follows = left, false
		flow, err := Restore(r.root, r.env(), r.head, piecesOf(r.pieces))
		if err == nil {
			err = flow.Drain(t.Context(), func(*vector.Batch) error { return errors.New("a row came twice") })
		}
		if !sqlerr.Is(err, sqlerr.ObjectNotInPrerequisiteState) {
			t.Errorf("got %v, want 55000", err)
		}
	}
}

func TestNewSplitIsReadFromItsStart(t *testing.T) {
	source := &mockSource{rows: [][]testRow{{{1, 1, startTime}}}, follows: true}
	r := atRest(t, source, "SELECT v FROM x EMIT CHANGES")
	source.rows = append(source.rows, []testRow{{1, 2, startTime}})
	r.restore()
	if rows := r.feed(nil, startTime); !slices.Equal(rows, []string{"+1|=2"}) {
		t.Errorf("got %v, want only the new row", rows)
	}
}

func TestDowntimeIsNotIdleness(t *testing.T) {
	const later = startTime + 3600*second
	source := &mockSource{rows: [][]testRow{{{1, 1, startTime}}}, follows: true}
	r := atRest(t, source, "SELECT sum(v) FROM x GROUP BY TUMBLE(ts, INTERVAL '5 seconds') EMIT AFTER WATERMARK")
	r.now, r.random = later, nil
	r.restore()
	if rows := r.feed(nil, later); len(rows) > 0 {
		t.Errorf("the restore closed a window: %v", rows)
	}
	source.rows[0] = append(source.rows[0], testRow{1, 2, startTime})
	r.feed(nil, later+second)
	if rows := r.feed(nil, later+20*second); !slices.Equal(rows, []string{"+1|=3"}) {
		t.Errorf("got %v, want both rows in the window", rows)
	}
}
