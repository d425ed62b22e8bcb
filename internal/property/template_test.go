package property

import (
	"regexp"
	"strings"

	"pgregory.net/rapid"
)

// phrases are what a template calls by $name. They speak of the columns that all relations have: k, v, s and ts.
var phrases = map[string]string{
	"n":         "{1|2|3|0}",
	"seconds":   "INTERVAL '{2|1|3|5} seconds'",
	"shift":     "INTERVAL '{2|0|1|4|-1} seconds'",
	"compare":   "{<|>|<=|>=|<>|=}",
	"predicate": "{v $compare $n|k $compare v|k IS NOT NULL|v IS NULL|s <> 'a'|k IN (1, 2)|(v > 1 OR s IS NULL)}",

	// Rows that tie in a total order are equal in every column, so it never matters which of them is taken.
	"direction":  "{| DESC| NULLS FIRST| DESC NULLS LAST}",
	"someOrder":  "{v|k|ts|s}$direction{|, v$direction}",
	"totalOrder": "$someOrder, k, v, s, ts",
	"partition":  "{PARTITION BY k||PARTITION BY s|PARTITION BY k, s|PARTITION BY ts}",

	"filter": "{|||| FILTER (WHERE $predicate)}",
	"number": `({count(*)|sum(v)|min(v)|max(v)|count(v)|count(DISTINCT v)|sum(DISTINCT v)|max(k + v)|bit_or(v)|bit_and(v)|bit_xor(v)|
		sum(v::float8)|sum(v::bigint)|regr_count(v, k)|mode() WITHIN GROUP (ORDER BY v)|
		percentile_disc(0.5) WITHIN GROUP (ORDER BY v$direction)}$filter::bigint % 1000)::int`,
	"text": `{min(s)|max(s)|avg(v)|avg(DISTINCT v)|sum(v * 0.25)|sum(v / 3.0)|max(ts)|min(ts)|bool_and(v > 0)|bool_or(v > 1)|
		var_pop(v)|stddev_samp(v)|string_agg(s, ',' ORDER BY s$direction)|string_agg(DISTINCT s, ',' ORDER BY s)|
		array_agg(v ORDER BY $totalOrder)|array_agg(DISTINCT k ORDER BY k)|jsonb_agg(v ORDER BY v)|
		percentile_cont(0.5) WITHIN GROUP (ORDER BY v)}$filter::text`,
	"aggregates": "$number AS v, $text AS s",
	"having":     "{||| HAVING count(*) $compare $n| HAVING max(v) > $n}",

	"join":     "{JOIN|LEFT JOIN|FULL JOIN|RIGHT JOIN}",
	"key":      "{a.k = b.k|a.k = b.v|a.s = b.s|a.k = b.k AND a.s = b.s|a.k IS NOT DISTINCT FROM b.k|a.k + 1 = b.k}",
	"residual": "{a.v $compare b.v|b.v > $n|a.v < $n|(a.v = b.v OR b.s IS NULL)|a.v + b.v < 4}",
	"on":       "{$key|$key AND $residual|$residual|true}",
	"pair":     "{a.k|b.k|coalesce(a.k, b.k)} AS k, {b.v|a.v|a.v + b.v|coalesce(b.v, -1)} AS v, {a.s|b.s|concat(a.s, '/', b.s)} AS s",
	"between":  "{b.ts BETWEEN a.ts - $shift AND a.ts + $shift|b.ts > a.ts AND b.ts < a.ts + $seconds|a.ts = b.ts|b.ts >= a.ts AND b.ts - a.ts <= $seconds}",

	"setOperator": "{UNION|INTERSECT|EXCEPT|INTERSECT ALL|EXCEPT ALL}",

	"frameStart": "{UNBOUNDED PRECEDING|$n PRECEDING|CURRENT ROW}",
	"bounds": `BETWEEN {$frameStart AND {CURRENT ROW|$n FOLLOWING|UNBOUNDED FOLLOWING}|
		{UNBOUNDED|3|1} PRECEDING AND {1|2} PRECEDING|{1|2} FOLLOWING AND {2|3|UNBOUNDED} FOLLOWING}`,
	"exclude": "{|||| EXCLUDE CURRENT ROW| EXCLUDE GROUP| EXCLUDE TIES}",
	"peerFrame": `{|ORDER BY $someOrder{| GROUPS $bounds$exclude}|ORDER BY v$direction RANGE $bounds$exclude|
		ORDER BY ts$direction RANGE BETWEEN $seconds PRECEDING AND {CURRENT ROW|$seconds FOLLOWING}}`,
	"ofFrame":  "{sum(v)|count(*)|min(v)|max(v)|count(v)|avg(v)|max(s)|sum(v) FILTER (WHERE $predicate)}",
	"ofPeers":  "{$ofFrame|$ofFrame|rank()|dense_rank()|percent_rank()|cume_dist()}",
	"ofRows":   "{$ofFrame|row_number()|lag(v)|lead(v)|lag(s, $n, 'none')|lead(v, $n, k)|first_value(v)|last_value(s)|nth_value(v, 2)|ntile(3)|array_agg(v)}",
	"ofPast":   "{$ofFrame|row_number()|rank()|lag(v)|lag(s, $n, 'none')|first_value(v)|last_value(s)}",
	"ranking":  "{row_number() OVER ($partition ORDER BY $totalOrder)|{rank|dense_rank}() OVER ($partition ORDER BY $someOrder)}",
	"topRanks": "{<= $n|= 1|< 3|= 2|BETWEEN 2 AND 3}",

	"offset": "{||, $seconds}",
	"windows": `{TUMBLE($1, ts, $seconds$offset)|HOP($1, ts, INTERVAL '{2|3} seconds', INTERVAL '{4|5|1|6} seconds'$offset)|
		CUMULATE($1, ts, INTERVAL '{2|3} seconds', INTERVAL '6 seconds'$offset)}`,
	"sessions":  "SESSION($1{ PARTITION BY k|}, ts, $seconds)",
	"windowEnd": "{window_time|window_end}",

	"timePace": "{EVERY $seconds|AFTER DELAY $seconds}",
	"pace":     "{EVERY {2|1|3} ROWS|$timePace}",
	"event":    "{COUNT {2|1|3}|WATERMARK|PERIOD $seconds|DELAY $seconds}",
	"compound": "{$event|ANY($event, $event)|ALL($event, $event)}",
	"trigger":  "{REPEAT($compound)|$compound|REPEAT($compound) UNTIL $event|SEQUENCE($compound, {REPEAT($event)|$event})|SEQUENCE(REPEAT($event) UNTIL WATERMARK, REPEAT($event))}",
	"mode":     "{| RETRACTING| ACCUMULATING| DISCARDING}",
	"firings":  "{AFTER WATERMARK EARLY $pace|$pace|TRIGGER $trigger}",
}

var phraseCall = regexp.MustCompile(`^\$[a-zA-Z]+`)

// expand draws a text from a template, in which {a|b} is a choice and $name is a phrase.
// A failing case shrinks towards the first of each choice.
func expand(t *rapid.T, template string) string {
	var text strings.Builder
	for template != "" {
		var choices []string
		switch call := phraseCall.FindString(template); {
		case call != "":
			phrase, found := phrases[call[1:]]
			if !found {
				t.Fatalf("there is no phrase %s", call)
			}
			text.WriteString(expand(t, phrase))
			template = template[len(call):]
		case template[0] == '{':
			choices, template = cutChoices(template)
			text.WriteString(expand(t, pick(t, choices)))
		default:
			text.WriteByte(template[0])
			template = template[1:]
		}
	}
	return strings.ReplaceAll(strings.ReplaceAll(text.String(), "\t", ""), "\n", " ")
}

// cutChoices splits the choice that a template starts with.
func cutChoices(template string) (choices []string, rest string) {
	depth, start := 0, 1
	for i, c := range template {
		if depth == 1 && (c == '|' || c == '}') {
			choices, start = append(choices, template[start:i]), i+1
		}
		if c == '{' {
			depth++
		} else if c == '}' {
			if depth--; depth == 0 {
				break
			}
		}
	}
	return choices, template[start:]
}

// pick draws each choice about as often. Rapid's own integers favour small values, and would seldom reach the end of a long list.
func pick[T any](t *rapid.T, choices []T) T {
	return choices[rapid.Custom(func(t *rapid.T) (n int) {
		for span := 1; span < 4*len(choices); span *= 2 {
			if n *= 2; rapid.Bool().Draw(t, "bit") {
				n++
			}
		}
		return n % len(choices)
	}).Draw(t, "choice")]
}
