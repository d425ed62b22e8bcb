package exec

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/flowsql/flowsql/storage"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/aggregate"
	"github.com/flowsql/flowsql/vector/function"
)

var seeds = flag.Uint64("seeds", 2, "how many random histories each query is restored in")

// history makes random inserts, deletes and watermarks, among moves of the clock.
type history struct {
	*world
	random  *rand.Rand
	read    []storage.TableID
	now     int64
	present map[string][]testRow // By table.
}

func (h *history) commitNext() {
	random := h.random
	if h.now += random.Int64N(4) * second / 2; random.IntN(15) == 0 {
		h.now += 8 * second
	}
	changes := map[storage.TableID][]*vector.Batch{}
	for _, r := range h.Relations() {
		if !slices.Contains(h.read, r.Storage) || random.IntN(4) == 0 {
			continue
		}
		var added, deleted []testRow
		for range random.IntN(7) {
			lag := random.Int64N(1 + random.Int64N(12))
			added = append(added, testRow{random.Int64N(7) - 1, random.Int64N(8) - 1, (h.now/second - lag) * second})
		}
		if r.Watermark != nil {
			if check(h.t, h.Txn.Insert(r.Storage, batchOf(added))); random.IntN(10) == 0 {
				h.Txn.AdvanceWatermark(r.Storage, h.now-second)
			}
			continue
		}
		rows := h.present[r.Name]
		for len(rows) > 0 && random.IntN(4) > 0 {
			i := random.IntN(len(rows))
			deleted = append(deleted, rows[i])
			rows = slices.Delete(rows, i, i+1)
		}
		h.present[r.Name], changes[r.Storage] = append(rows, added...), []*vector.Batch{batchOf(deleted).WithWeight(-1), batchOf(added)}
	}
	h.commit(h.now-random.Int64N(2)*second/4, changes)
}

// testRestores demands the same rows after each commit with restores as without. The named operator must have had state in one.
func testRestores(t *testing.T, operator, query string, ttl int64) {
	t.Run(query[:min(len(query), 250)], func(t *testing.T) {
		rows, isExercised := 0, operator == ""
		for seed := range *seeds {
			w, random := newWorld(t), rand.New(rand.NewPCG(seed, uint64(len(query))))
			w.define("fixed", &mockSource{rows: [][]testRow{{{1, 1, startTime}, {1, 2, startTime + 9*second}, {2, 3, startTime}, {-1, 4, startTime}}}}, nil)
			w.commit(0, nil)
			root := w.plan(query, ttl > 0)
			h := &history{w, random, Tables(root), startTime - 5*second, map[string][]testRow{}}
			for range 3 * (seed % 2) {
				h.commitNext()
			}
			h.now = max(h.now, startTime)
			_, subscription := w.store.Subscribe(h.read, 0)
			straight, broken := w.start(root, ttl, nil), w.start(root, ttl, random)
			for i := range 60 {
				h.commitNext()
				commits, err := subscription.Take()
				check(t, err)
				want, got := straight.feed(commits, h.now), broken.feed(commits, h.now)
				slices.Sort(want)
				if slices.Sort(got); !slices.Equal(got, want) || straight.Watermark() != broken.Watermark() || straight.rejected.Load() != broken.rejected.Load() {
					t.Fatalf("seed %d, commit %d: got\n%s\nwant\n%s", seed, i, strings.Join(got, "\n"), strings.Join(want, "\n"))
				}
				rows += len(want)
			}
			if isExercised = isExercised || broken.restored["*exec."+operator]; broken.restores == 0 {
				t.Errorf("seed %d has no restore", seed)
			}
		}
		if rows == 0 || !isExercised {
			t.Errorf("the query gave %d rows; a %s was restored: %t", rows, operator, isExercised)
		}
	})
}

func TestRestoreOfEachOperator(t *testing.T) {
	const (
		tumbling = "(SELECT * FROM TUMBLE(%s, ts, INTERVAL '6 seconds'))"
		near     = " ON a.k = b.k AND b.ts BETWEEN a.ts AND a.ts + INTERVAL '3 seconds'"
	)
	windows := fmt.Sprintf(tumbling+" a %%s "+tumbling+" b ON a.k = b.k AND a.window_end = b.window_end", "s", "s2")
	for operator, queries := range map[string][]string{
		"groupByKey": {
			"SELECT k, sum(v) FROM t GROUP BY k EMIT CHANGES",
			"SELECT k, v, count(*) FROM t GROUP BY k, v EMIT EVERY '3 seconds'",
			"SELECT count(*), max(v) FROM t EMIT CHANGES",
			"SELECT count(*) FROM s EMIT EVERY '3 seconds' DISCARDING",
			"SELECT count(*) FROM t EMIT AFTER DELAY '3 seconds'",
			"SELECT DISTINCT k, v FROM s EMIT CHANGES",
			"SELECT k, v FROM t EMIT EVERY '3 seconds'",
			"SELECT k, w, sum(v) FROM s GROUP BY ROLLUP (k, w) EMIT CHANGES",
			"SELECT n, count(*) FROM (SELECT count(*) AS n FROM s GROUP BY k, v) g GROUP BY n EMIT CHANGES",
			"SELECT k, v FROM t EXCEPT ALL SELECT k, v FROM t2 EMIT CHANGES",
			"SELECT k, sum(v) FROM idle GROUP BY k, TUMBLE(ts, INTERVAL '4 seconds') EMIT AFTER WATERMARK",
			"SELECT k, sum(v) FROM guessed GROUP BY k, TUMBLE(ts, INTERVAL '4 seconds') EMIT AFTER WATERMARK",
			"SELECT k, sum(v) FROM clocked GROUP BY k, TUMBLE(ts, INTERVAL '4 seconds') EMIT AFTER WATERMARK",
			"SELECT k, sum(v) FROM (SELECT * FROM s UNION ALL SELECT * FROM idle) u GROUP BY k, TUMBLE(ts, INTERVAL '4 seconds') EMIT AFTER WATERMARK",
			"SELECT array_agg(k) FROM (SELECT k, window_time AS at FROM s GROUP BY k, TUMBLE(ts, INTERVAL '4 seconds')) g GROUP BY TUMBLE(at, INTERVAL '8 seconds') EMIT AFTER WATERMARK LATE EVERY 2 ROWS ALLOWED LATENESS '1 second'",
			"SELECT array_agg(k) FROM (SELECT k FROM s GROUP BY k, TUMBLE(ts, INTERVAL '4 seconds')) g EMIT EVERY 3 ROWS DISCARDING",
			"TTL SELECT k, v, count(*) FROM s GROUP BY k, v EMIT CHANGES",
			"TTL SELECT DISTINCT k, v FROM s EMIT CHANGES",
		},
		"deltaJoin": {
			"SELECT * FROM t a JOIN t2 b USING (k) EMIT CHANGES",
			"SELECT * FROM t a FULL JOIN t2 b ON a.k = b.k AND a.v < b.v EMIT CHANGES",
			"SELECT * FROM s a LEFT JOIN t b USING (k, v) EMIT CHANGES",
			"SELECT * FROM t a WHERE NOT EXISTS (SELECT FROM t2 b WHERE a.k = b.k AND a.v = b.v) EMIT CHANGES",
			"SELECT k, v IN (SELECT v FROM t2) FROM t EMIT CHANGES",
			"WITH c AS (SELECT k, count(*) AS n FROM t GROUP BY k) SELECT * FROM c a JOIN c b USING (n) EMIT CHANGES",
			"SELECT * FROM s a JOIN s2 b" + near + " EMIT CHANGES",
			"SELECT * FROM s a LEFT JOIN s2 b" + near + " EMIT AFTER WATERMARK",
			"SELECT * FROM s a LEFT JOIN t FOR SYSTEM_TIME AS OF now() AS b USING (k) EMIT CHANGES",
			"SELECT * FROM " + fmt.Sprintf(windows, "FULL JOIN") + " EMIT CHANGES",
			"TTL SELECT * FROM s a JOIN s2 b USING (k, v) EMIT CHANGES",
			"TTL SELECT * FROM s a LEFT JOIN t b USING (k, v) EMIT CHANGES",
		},
		"windowJoin": {
			"SELECT * FROM " + fmt.Sprintf(windows, "JOIN") + " EMIT AFTER WATERMARK",
			"SELECT * FROM " + fmt.Sprintf(windows, "LEFT JOIN") + " EMIT AFTER WATERMARK",
		},
		"lookupJoin": {
			"SELECT * FROM s LEFT JOIN fixed USING (k) EMIT CHANGES",
			"SELECT * FROM t JOIN generate_series(1, 300) g ON g = v EMIT CHANGES",
			"WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT n + 1 FROM r WHERE n < 5) SELECT * FROM s JOIN r ON n = v EMIT CHANGES",
			"WITH c AS (SELECT k, sum(v) AS n FROM fixed GROUP BY k) SELECT * FROM (SELECT k FROM s UNION ALL SELECT k FROM c) u JOIN c USING (k) EMIT CHANGES",
		},
		"asOfJoin": {
			"SELECT * FROM s a ASOF LEFT JOIN s2 b ON a.k = b.k AND a.ts >= b.ts EMIT CHANGES",
			"SELECT * FROM s a ASOF JOIN s2 b ON a.k = b.k AND a.ts > b.ts EMIT AFTER WATERMARK",
			"SELECT * FROM t a ASOF LEFT JOIN t2 b ON a.k = b.k AND a.ts <= b.ts EMIT CHANGES",
			"SELECT * FROM s a ASOF JOIN fixed b ON a.k = b.k AND a.ts >= b.ts EMIT CHANGES",
		},
		"topN": {
			"SELECT * FROM t ORDER BY v LIMIT 4 OFFSET 2 EMIT CHANGES",
			"SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY k ORDER BY v) AS n FROM t) r WHERE n <= 2 EMIT CHANGES",
			"SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY k ORDER BY v) AS n FROM s) r WHERE n <= 5 EMIT CHANGES",
			"SELECT * FROM (SELECT *, rank() OVER (PARTITION BY k ORDER BY v) AS n FROM s) r WHERE n <= 3 EMIT CHANGES",
			"SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY window_end ORDER BY v) AS n FROM TUMBLE(s, ts, INTERVAL '6 seconds')) r WHERE n <= 3 EMIT AFTER WATERMARK",
			"SELECT DISTINCT ON (k, v) * FROM s ORDER BY k, v, ts EMIT AFTER WATERMARK",
			"TTL SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY k, v ORDER BY w) AS n FROM s) r WHERE n <= 2 EMIT CHANGES",
		},
		"liveAnalytic": {
			"SELECT *, lag(w) OVER o, row_number() OVER o FROM t WINDOW o AS (PARTITION BY k ORDER BY v) EMIT CHANGES",
			"SELECT *, sum(v) OVER (PARTITION BY k ORDER BY ts) FROM s EMIT CHANGES",
			"SELECT *, count(*) OVER (PARTITION BY k ORDER BY v RANGE 1 PRECEDING) FROM t EMIT CHANGES",
			"SELECT k, ts, lead(ts) OVER o, count(*) OVER o FROM s WINDOW o AS (PARTITION BY k ORDER BY ts) EMIT AFTER WATERMARK",
			"TTL SELECT *, lag(ts) OVER (PARTITION BY k, v ORDER BY w) FROM s EMIT CHANGES",
		},
		"sessionize": {
			"SELECT k, window_start, window_end, sum(v) FROM t GROUP BY k, SESSION(ts, INTERVAL '3 seconds') EMIT CHANGES",
			"SELECT * FROM SESSION(s PARTITION BY k, ts, INTERVAL '3 seconds') EMIT CHANGES ALLOWED LATENESS '4 seconds'",
		},
		"clockFilter": {
			"SELECT * FROM s WHERE ts > now() - INTERVAL '7 seconds' EMIT CHANGES",
			"SELECT * FROM t WHERE ts <= now() - INTERVAL '7 seconds' EMIT CHANGES",
		},
		"": {"SELECT * FROM s LIMIT 40 OFFSET 30 EMIT CHANGES"},
	} {
		for _, query := range queries {
			ttl := int64(0)
			if rest, found := strings.CutPrefix(query, "TTL "); found {
				query, ttl = rest, 9*second
			}
			testRestores(t, operator, query, ttl)
		}
	}
}

func TestRestoreOfEachWindowAndTrigger(t *testing.T) {
	modes := []string{"RETRACTING", "ACCUMULATING", "DISCARDING"}
	for _, window := range []string{
		"TUMBLE(s, ts, INTERVAL '6 seconds')", "HOP(s, ts, INTERVAL '3 seconds', INTERVAL '9 seconds')",
		"CUMULATE(s, ts, INTERVAL '3 seconds', INTERVAL '9 seconds')", "SESSION(s PARTITION BY k, ts, INTERVAL '3 seconds')",
	} {
		query := "SELECT k, window_start, window_end, sum(v), count(DISTINCT w)%s FROM " + window + " GROUP BY k, window_start, window_end EMIT %s"
		emits := []string{"CHANGES", "CHANGES ALLOWED LATENESS '5 seconds'", "AFTER WATERMARK", "AFTER WATERMARK EARLY EVERY '2 seconds'"}
		for _, emit := range emits {
			testRestores(t, "groupByKey", fmt.Sprintf(query, "", emit), 0)
		}
		for i, trigger := range []string{
			"AFTER WATERMARK", "AFTER WATERMARK EARLY EVERY 2 ROWS LATE AFTER DELAY '2 seconds'", "EVERY '2 seconds'", "TRIGGER COUNT 2",
			"TRIGGER SEQUENCE(WATERMARK PERCENTILE 60, REPEAT(COUNT 2))", "TRIGGER REPEAT(ALL(COUNT 2, DELAY '1 second')) UNTIL WATERMARK",
			"TRIGGER SEQUENCE(DELAY '1 second', WATERMARK, REPEAT(ANY(COUNT 3, PERIOD '2 seconds')))",
		} {
			for j, mode := range modes {
				panes := []string{"", ", pane_timing(), pane_index()"}[(i+j+1)%2]
				testRestores(t, "groupByKey", fmt.Sprintf(query, panes, trigger+" "+mode+" ALLOWED LATENESS '5 seconds'"), 0)
			}
		}
	}
}

func TestAbsorbedSessionsAreWithdrawnAfterRestore(t *testing.T) {
	w := newWorld(t)
	insert := w.inserter()
	r := w.startPlain("SELECT sum(v) FROM s GROUP BY k, SESSION(ts, INTERVAL '3 seconds') EMIT AFTER DELAY '1 second' ALLOWED LATENESS '1 hour'", true)
	at := func(v, seconds int64) testRow { return testRow{1, v, startTime + seconds*second} }
	r.feed(insert([]testRow{at(4, 12), at(2, 4), at(3, 8), at(1, 0)}), startTime)
	r.feed(nil, startTime+second)
	r.saveWhole()
	r.feed(insert([]testRow{at(0, 10), at(0, 2), at(0, 6)}), startTime+second)
	r.saveWhole()
	r.restore()
	if got, want := r.feed(nil, startTime+2*second), []string{"-1|=1", "-1|=2", "-1|=3", "-1|=4", "+1|=10"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestRestoreOfEachAggregate(t *testing.T) {
	numbers := []string{"v", "v::smallint", "v / 3.0", "(v / 3.0)::numeric(9, 2)", "v / 3::float8"}
	anything := append([]string{"w", "ARRAY[v, k]"}, numbers...)
	pairs := []string{"v / 3::float8, length(w)"}
	for _, f := range aggregate.Functions() {
		arguments := map[string][]string{
			"sum": append(numbers, "v * INTERVAL '1 day'"), "avg": append(numbers, "v * INTERVAL '1 day'"), "min": anything, "max": anything, "any_value": anything,
			"approx": {"v"}, "approx_percentile": {"v, 0.5"}, "arg": {"w, v"}, "array": {"v", "w"}, "bit": {"v"}, "bool": {"v > 0"}, "count": {"v", "w"},
			"corr": pairs, "covar": pairs, "regr": pairs, "stddev": numbers, "var": numbers, "string": {"w, ','"}, "single": {"w"},
			"json": {"v"}, "jsonb": {"v"}, "json_object_agg": {"w, v"}, "jsonb_object_agg": {"w, v"}, "mode": {""}, "percentile": {"0.3"},
		}
		family, _, _ := strings.Cut(f.Name, "_")
		if arguments[f.Name] != nil {
			family = f.Name
		}
		var calls []string
		for _, args := range arguments[family] {
			switch {
			case f.Class == function.OrderedSet:
				calls = append(calls, fmt.Sprintf("%s(%s) WITHIN GROUP (ORDER BY v)", f.Name, args))
			case family == "single":
				calls = append(calls, "single_value(w)")
			default:
				for _, form := range []string{"%s(%s)", "%s(DISTINCT %s)", "%s(DISTINCT %s) FILTER (WHERE v > 2)", "%s(%s ORDER BY v DESC)"} {
					calls = append(calls, fmt.Sprintf(form, f.Name, args))
				}
			}
		}
		if calls == nil {
			t.Errorf("this test has no arguments for %s", f.Name)
			continue
		}
		// Without a combiner even sums of floats are repeatable.
		rests := []string{"s GROUP BY k EMIT EVERY 9 ROWS", "t GROUP BY k EMIT EVERY '9 seconds'"}
		if family == "single" { // It fails on a group's second row.
			rests = []string{"(SELECT DISTINCT k, v, v::text AS w FROM s) d GROUP BY k, v EMIT EVERY '9 seconds'", "(SELECT k, max(w) AS w FROM t GROUP BY k) m GROUP BY k EMIT EVERY '9 seconds'"}
		}
		for _, rest := range rests {
			testRestores(t, "groupByKey", "SELECT k, "+strings.Join(calls, ", ")+" FROM "+rest, 0)
		}
	}
}
