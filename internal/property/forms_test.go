package property

// form is a way to make a relation of one or two others, $1 and $2. Every relation has the
// columns k int, v int, s text and ts timestamp, so that forms compose freely.
type form struct {
	name     string
	traits   traits
	template string
}

type traits uint8

const (
	// readsTime marks a form that may free state by the watermark of ts, and so find a change too late.
	readsTime traits = 1 << iota
	// keepsTime marks one whose changes are never behind the watermark of ts, if its inputs' never are.
	keepsTime
	// merges marks one that puts its inputs' rows under one watermark, which a table's do not follow.
	merges
	// multiplies marks one that may have a row for each pair of its inputs' rows.
	multiplies
	// endsWithWindow marks one whose rows the watermark alone makes final.
	endsWithWindow
	// aggregatesWindows marks one whose rows are the panes of an aggregation.
	aggregatesWindows

	timed      = readsTime | keepsTime | endsWithWindow
	timedPanes = timed | aggregatesWindows
)

var forms = []form{
	{"filter", keepsTime, `SELECT {k|v|k % 2} AS k, {v|k + v|nullif(v, 1)} AS v, s, ts FROM $1 x WHERE $predicate`},
	{"unnest", keepsTime, `SELECT k, e AS v, s, ts FROM $1 x, unnest(ARRAY[v, k]) AS u (e)`},
	{"clock", 0, `SELECT * FROM $1 x WHERE {ts {>|>=|<|<=|=} now() - $shift|ts BETWEEN now() - $seconds AND now()|now() - ts < $seconds}{| AND $predicate}`},

	{"aggregate", 0, `SELECT k, $aggregates, {max|min}(ts) AS ts FROM $1 x GROUP BY {k|k, s|k, v % 2}$having`},
	{"aggregate_all", 0, `SELECT $number AS k, $aggregates, max(ts) AS ts FROM $1 x$having`},
	{"aggregate_by_time", readsTime | keepsTime, `SELECT min(k) AS k, $aggregates, ts FROM $1 x GROUP BY ts{|, k}$having`},
	{"grouping_sets", 0, `SELECT k, $number + grouping(k, s) AS v, s, max(ts) AS ts FROM $1 x
		GROUP BY {ROLLUP (k, s)|CUBE (k, s)|GROUPING SETS ((k), (s), (k), ())|k, ROLLUP (s)}$having`},
	{"distinct", readsTime, `SELECT DISTINCT k, {v|0 AS v}, {s|'' AS s}, {ts|NULL::timestamp AS ts} FROM $1 x`},
	{"distinct_on", 0, `SELECT * FROM (SELECT DISTINCT ON (k) * FROM $1 x ORDER BY k, $totalOrder) x`},

	{"union_all", keepsTime, `SELECT * FROM $1 a UNION ALL SELECT * FROM $2 b`},
	{"set_operation", readsTime | merges, `SELECT * FROM $1 a $setOperator SELECT * FROM $2 b`},
	{"narrow_set_operation", 0, `SELECT k, v, ''::text AS s, TIMESTAMP '2024-01-01' + k * $seconds AS ts
		FROM (SELECT k, v % 2 AS v FROM $1 a $setOperator SELECT k, v % 2 FROM $2 b) x`},

	{"join", multiplies, `SELECT $pair, {a|b}.ts FROM $1 a $join $2 b ON $on{|| WHERE $residual| WHERE b.k IS NULL}`},
	{"join_using", multiplies, `SELECT k, a.v, b.s, a.ts FROM $1 a $join $2 b USING (k)`},
	{"exists", 0, `SELECT * FROM $1 a WHERE {|NOT }EXISTS (SELECT FROM $2 b WHERE $on){|| OR a.v = 1}`},
	{"in", 0, `SELECT * FROM $1 a WHERE {a.k {IN|NOT IN|$compare ANY|$compare ALL} (SELECT b.v|(a.k, a.s) {IN|NOT IN} (SELECT b.k, b.s}
		FROM $2 b{| WHERE $on})`},
	{"subquery_as_value", 0, `SELECT k, {(SELECT $number FROM $2 b WHERE $on)|(SELECT b.v FROM $2 b WHERE $on ORDER BY $totalOrder LIMIT 1)|
		(a.v IN (SELECT b.v FROM $2 b WHERE $on))::int|(EXISTS (SELECT FROM $2 b WHERE $on))::int} AS v, s, ts FROM $1 a`},
	{"subquery_in_filter", 0, `SELECT * FROM $1 a WHERE a.v $compare (SELECT $number FROM $2 b WHERE $on)`},
	{"lateral", multiplies, `SELECT $pair, a.ts FROM $1 a {JOIN|LEFT JOIN} LATERAL
		({SELECT * FROM $2 b WHERE $on ORDER BY $totalOrder LIMIT $n|SELECT k, $aggregates FROM $2 b WHERE $on GROUP BY k}) b ON true`},

	{"top_n", 0, `SELECT * FROM $1 x ORDER BY {$totalOrder LIMIT $n{| OFFSET $n}|{$someOrder|$totalOrder OFFSET $n} FETCH FIRST {1|2|3} ROWS WITH TIES}`},
	{"top_n_per_group", readsTime, `SELECT k, {v|r::int AS v}, s, ts FROM (SELECT *, $ranking AS r FROM $1 x) x WHERE r $topRanks`},
	{"deduplicate", 0, `SELECT k, v, s, ts FROM (SELECT *, row_number() OVER (PARTITION BY k ORDER BY ts{| DESC}, v, s) AS r FROM $1 x) x WHERE r = 1`},

	{"over_rows", readsTime, `SELECT k, v, concat($ofRows OVER w, '/', $ofRows OVER w) AS s, ts FROM $1 x
		WINDOW w AS ($partition ORDER BY $totalOrder{| ROWS $bounds$exclude})`},
	{"over_peers", readsTime, `SELECT k, v, concat($ofPeers OVER ($partition $peerFrame){|, '/', $ofPeers OVER ($partition $peerFrame)}) AS s, ts FROM $1 x`},
	{"over_time", timed, `SELECT k, v, concat({$ofPast OVER ({PARTITION BY k|} ORDER BY ts, k, v, s{| ROWS $frameStart})|
		$ofFrame OVER ({PARTITION BY k|} ORDER BY ts{| RANGE $seconds PRECEDING})}) AS s, ts FROM $1 x`},
	{"over_time_ahead", readsTime | endsWithWindow, `SELECT k, v, concat({lead(v, $n) OVER (PARTITION BY k ORDER BY ts, v, s)|
		$ofFrame OVER (PARTITION BY k ORDER BY ts, v, s ROWS BETWEEN $frameStart AND $n FOLLOWING)}) AS s, ts FROM $1 x`},
	{"first_by_time", timed, `SELECT k, v, s, ts FROM (SELECT *, {row_number() OVER (PARTITION BY k ORDER BY ts, v, s)|
		rank() OVER (PARTITION BY k ORDER BY ts)} AS r FROM $1 x) x WHERE r $topRanks`},

	{"window_rows", timed, `SELECT k, v, concat(window_start) AS s, $windowEnd AS ts FROM {$windows|$sessions}`},
	{"window_aggregate", timedPanes, `SELECT {k|min(k) AS k}, $aggregates, window_time AS ts FROM $windows GROUP BY k, window_start, window_end, window_time$having`},
	{"window_total", timedPanes, `SELECT $number AS k, $aggregates, window_end AS ts FROM $windows{| WHERE $predicate} GROUP BY {window_start, |}window_end`},
	{"window_in_group_by", timedPanes, `SELECT k, $number AS v, concat(window_start) AS s, window_end AS ts FROM $1 x
		GROUP BY k, {TUMBLE(ts, $seconds)|HOP(ts, $seconds, $seconds)|SESSION(ts, $seconds)}`},
	{"session_aggregate", timedPanes, `SELECT k, $number AS v, concat(window_start, '/', $text) AS s, $windowEnd AS ts FROM $sessions
		GROUP BY k, window_start, window_end, window_time$having`},
	{"window_grouping_sets", readsTime, `SELECT k, $aggregates, window_end AS ts FROM $windows GROUP BY {window_end, ROLLUP (k)|ROLLUP (window_end, k)}`},
	{"window_top_n", timed, `SELECT k, v, s, window_end AS ts FROM (SELECT *,
		row_number() OVER (PARTITION BY window_start, window_end{|, k} ORDER BY $totalOrder) AS r FROM $windows) x WHERE r $topRanks`},
	{"window_share", timed, `SELECT k, v, concat($ofPeers OVER (PARTITION BY window_end $peerFrame)) AS s, window_end AS ts FROM $windows`},

	{"window_join", timed | multiplies, `SELECT $pair, {a.window_end AS ts FROM TUMBLE($1, ts, INTERVAL '4 seconds') a {|LEFT }JOIN|
		coalesce(a.window_end, b.window_end) AS ts FROM TUMBLE($1, ts, INTERVAL '4 seconds') a FULL JOIN}
		{TUMBLE($2, ts, INTERVAL '4 seconds')|HOP($2, ts, INTERVAL '2 seconds', INTERVAL '4 seconds')} b
		ON {a.window_end = b.window_end|a.window_start = b.window_start AND a.window_end = b.window_end} AND $on`},
	{"window_exists", timed, `SELECT k, v, s, window_time AS ts FROM TUMBLE($1, ts, INTERVAL '4 seconds') a
		WHERE {|NOT }EXISTS (SELECT FROM TUMBLE($2, ts, INTERVAL '4 seconds') b WHERE a.window_end = b.window_end AND $on)`},
	{"interval_join", timed | multiplies, `SELECT $pair, a.ts FROM $1 a {JOIN|LEFT JOIN} $2 b ON $on AND $between`},
	{"interval_join_by_window", timedPanes | merges | multiplies, `SELECT a.k, {sum(b.v)|count(b.k)}::int AS v, concat(window_start) AS s, $windowEnd AS ts
		FROM {TUMBLE($1, ts, $seconds)|HOP($1, ts, $seconds, $seconds)} a {JOIN|LEFT JOIN} $2 b ON $on AND $between GROUP BY a.k, window_start, window_end, window_time`},
	{"full_interval_join", timed | multiplies, `SELECT $pair, coalesce(a.ts, b.ts) AS ts FROM $1 a FULL JOIN $2 b ON $on AND $between`},
	{"interval_exists", timed, `SELECT * FROM $1 a WHERE {|NOT }EXISTS (SELECT FROM $2 b WHERE $on AND $between)`},
	{"time_bound_join", readsTime | multiplies, `SELECT $pair, {a|b}.ts FROM $1 a $join $2 b ON $on AND {$between|a.ts $compare b.ts - $shift}`},
	// Which of two rows at one time an ASOF join takes is open, so either they are merged or only their time is shown.
	{"asof_join", timed, `SELECT a.k, {b.v, a.s, a.ts FROM $1 a ASOF {|LEFT }JOIN (SELECT k, sum(v)::int AS v, ts FROM $2 x GROUP BY k, ts) b ON a.k = b.k AND|
		a.v, concat(b.ts) AS s, a.ts FROM $1 a ASOF {|LEFT }JOIN $2 b ON{ a.k = b.k AND|}} a.ts {>=|>} b.ts`},
	{"asof_join_ahead", readsTime, `SELECT a.k, a.v, concat(b.ts) AS s, a.ts FROM $1 a ASOF {|LEFT }JOIN $2 b ON a.k = b.k AND a.ts {<=|<} b.ts`},
}
