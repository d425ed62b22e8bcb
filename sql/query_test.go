package sql_test

import "testing"

func TestQueries(t *testing.T) {
	checkStatements(t, []treeCase{
		{`SELECT`, `Select{}`},
		{
			"SELECT a, b AS \"B\", c d, 1 \"x`y\", t.*, * FROM t",
			"Select{Targets:[Target{Expr:a}, Target{Expr:b Alias:B}, Target{Expr:c Alias:d}, Target{Expr:1 Alias:x`y}, Target{Expr:t.*}, Target{Expr:*}] From:[Table{Name:t}]}",
		},
		{
			`SELECT 1 and, 2 + 3 is, 4 case, 5 AS from`,
			`Select{Targets:[Target{Expr:1 Alias:and}, Target{Expr:(2 + 3) Alias:is}, Target{Expr:4 Alias:case}, Target{Expr:5 Alias:from}]}`,
		},
		{
			`SELECT DISTINCT ON (a) a FROM t WHERE b GROUP BY a HAVING c`,
			`Select{Distinct DistinctOn:[a] Targets:[Target{Expr:a}] From:[Table{Name:t}] Where:b GroupBy:[a] Having:c}`,
		},
		{`SELECT 1 HAVING true`, `Select{Targets:[Target{Expr:1}] Having:true}`},
		{
			`SELECT a FROM t GROUP BY DISTINCT (), ROLLUP (a, (b, c)), GROUPING SETS (CUBE (a), ())`,
			`Select{Targets:[Target{Expr:a}] From:[Table{Name:t}] GroupBy:[GroupingSet{}, GroupingSet{Kind:1 Items:[a, Row{Fields:[b, c]}]}, GroupingSet{Kind:3 Items:[GroupingSet{Kind:2 Items:[a]}, GroupingSet{}]}] GroupDistinct}`,
		},
		{
			`SELECT sum(a) OVER w FROM t WINDOW w AS (v ORDER BY a)`,
			`Select{Targets:[Target{Expr:Call{Name:sum Args:[a] Over:Window{Base:w Bare}}}] From:[Table{Name:t}] Windows:[Window{Name:w Base:v OrderBy:[SortKey{Expr:a}]}]}`,
		},
		{
			`SELECT a FROM t ORDER BY a DESC, b NULLS FIRST, c USING > NULLS LAST OFFSET 1 + 1 LIMIT ALL FOR NO KEY UPDATE OF t NOWAIT`,
			`Query{Body:Select{Targets:[Target{Expr:a}] From:[Table{Name:t}]} OrderBy:[SortKey{Expr:a Desc NullsFirst}, SortKey{Expr:b NullsFirst}, SortKey{Expr:c Desc}] Limit:NULL Offset:(1 + 1) Locking:FOR NO KEY UPDATE}`,
		},
		{
			`TABLE t ORDER BY 1 OFFSET 2 ROWS FETCH FIRST ROW WITH TIES`,
			`Query{Body:Select{Targets:[Target{Expr:*}] From:[Table{Name:t}]} OrderBy:[SortKey{Expr:1}] Limit:1 Offset:2 WithTies}`,
		},
		{
			`(VALUES (1, DEFAULT), (-2, a + 1) ORDER BY 1) LIMIT $1`,
			`Query{Body:Values{Rows:[[1, Default{}], [-2, (a + 1)]]} OrderBy:[SortKey{Expr:1}] Limit:$1}`,
		},
		{
			`VALUES (1) UNION ALL VALUES (2) INTERSECT VALUES (3) INTERSECT VALUES (4) EXCEPT VALUES (5)`,
			`SetOp{Kind:2 Left:SetOp{All Left:Values{Rows:[[1]]} Right:SetOp{Kind:1 Left:SetOp{Kind:1 Left:Values{Rows:[[2]]} Right:Values{Rows:[[3]]}} Right:Values{Rows:[[4]]}}} Right:Values{Rows:[[5]]}}`,
		},
		{
			`SELECT 1 INTERSECT (SELECT 2 UNION SELECT 3 LIMIT 1) ORDER BY 1`,
			`Query{Body:SetOp{Kind:1 Left:Select{Targets:[Target{Expr:1}]} Right:Query{Body:SetOp{Left:Select{Targets:[Target{Expr:2}]} Right:Select{Targets:[Target{Expr:3}]}} Limit:1}} OrderBy:[SortKey{Expr:1}]}`,
		},
		{
			`WITH RECURSIVE a (x) AS MATERIALIZED (SELECT 1), d AS (DELETE FROM t RETURNING *) (TABLE a)`,
			`Query{With:With{Recursive CTEs:[CTE{Name:a Columns:[x] Materialized Statement:Select{Targets:[Target{Expr:1}]}}, CTE{Name:d Statement:Delete{Table:t Returning:[Target{Expr:*}]}}]} Body:Select{Targets:[Target{Expr:*}] From:[Table{Name:a}]}}`,
		},
		{
			`WITH recursive AS (SELECT 1) SELECT 2 UNION SELECT 3`,
			`Query{With:With{CTEs:[CTE{Name:recursive Statement:Select{Targets:[Target{Expr:1}]}}]} Body:SetOp{Left:Select{Targets:[Target{Expr:2}]} Right:Select{Targets:[Target{Expr:3}]}}}`,
		},
		{
			`SELECT a INTO TEMP u FROM t`,
			`CreateTable{Name:u Temporary Query:Select{Targets:[Target{Expr:a}] From:[Table{Name:t}]}}`,
		},
		{
			`SELECT FROM a, b FULL OUTER JOIN c ON p CROSS JOIN d, e`,
			`Select{From:[Table{Name:a}, Join{Left:Join{Kind:3 Left:Table{Name:b} Right:Table{Name:c} On:p} Right:Table{Name:d}}, Table{Name:e}]}`,
		},
		{
			`SELECT FROM a LEFT JOIN b JOIN c ON p ON q`,
			`Select{From:[Join{Kind:1 Left:Table{Name:a} Right:Join{Left:Table{Name:b} Right:Table{Name:c} On:p} On:q}]}`,
		},
		{
			`SELECT FROM a CROSS JOIN b RIGHT JOIN c USING (x, "Y") AS u NATURAL FULL JOIN d`,
			`Select{From:[Join{Kind:3 Natural Left:Join{Kind:2 Left:Join{Left:Table{Name:a} Right:Table{Name:b}} Right:Table{Name:c} Using:[x, Y] UsingAlias:u} Right:Table{Name:d}}]}`,
		},
		{
			`SELECT FROM a JOIN b CROSS JOIN c ON p`,
			`Select{From:[Join{Left:Table{Name:a} Right:Join{Left:Table{Name:b} Right:Table{Name:c}} On:p}]}`,
		},
		{
			`SELECT FROM a JOIN ((b JOIN c ON p)) j (x) ON q`,
			`Select{From:[Join{Left:Table{Name:a} Right:Join{Left:Table{Name:b} Right:Table{Name:c} On:p Alias:Alias{Name:j Columns:[x]}} On:q}]}`,
		},
		{
			`SELECT FROM ((SELECT 1) s JOIN ONLY db.public.t ON p), LATERAL ((SELECT 2) LIMIT 1) l (x)`,
			`Select{From:[Join{Left:Derived{Query:Select{Targets:[Target{Expr:1}]} Alias:Alias{Name:s}} Right:Table{Name:db.public.t} On:p}, Derived{Lateral Query:Query{Body:Select{Targets:[Target{Expr:2}]} Limit:1} Alias:Alias{Name:l Columns:[x]}}]}`,
		},
		{
			`SELECT FROM unnest(a) WITH ORDINALITY u (x, n), f() AS (x int), ROWS FROM (f(), g()), current_date, f() filter`,
			`Select{From:[TableFunc{Funcs:[unnest(a)] Ordinality Alias:Alias{Name:u Columns:[x, n]}}, TableFunc{Funcs:[f()] Alias:Alias{Columns:[x]} ColumnTypes:[int4]}, TableFunc{Funcs:[f(), g()]}, TableFunc{Funcs:[current_date()]}, TableFunc{Funcs:[f()] Alias:Alias{Name:filter}}]}`,
		},
		{
			`SELECT FROM 'trips/*.csv' t JOIN z FOR SYSTEM_TIME AS OF now() AS x ON p ASOF LEFT JOIN b ON q`,
			`Select{From:[Join{Kind:1 AsOf Left:Join{Left:File{Path:trips/*.csv Alias:Alias{Name:t}} Right:Table{Name:z AsOf:now() Alias:Alias{Name:x}} On:p} Right:Table{Name:b} On:q}]}`,
		},
		{
			`SELECT emit, op stream FROM session asof, hop emit JOIN stream ON p`,
			`Select{Targets:[Target{Expr:emit}, Target{Expr:op Alias:stream}] From:[Table{Name:session Alias:Alias{Name:asof}}, Join{Left:Table{Name:hop Alias:Alias{Name:emit}} Right:Table{Name:stream} On:p}]}`,
		},
		{
			`SELECT FROM TUMBLE(s, ts, INTERVAL '2' MINUTE, '1 second') w`,
			`Select{From:[WindowTable{Input:Table{Name:s} Time:ts Args:[('2'::interval minute), '1 second'] Alias:Alias{Name:w}}]}`,
		},
		{
			`SELECT FROM TABLE(HOP(TABLE s, DESCRIPTOR(ts), '1m', '5m'))`,
			`Select{From:[WindowTable{Kind:1 Input:Table{Name:s} Time:ts Args:['1m', '5m']}]}`,
		},
		{
			`SELECT FROM CUMULATE(DATA => TABLE 'a.csv', SIZE => '1d', TIMECOL => DESCRIPTOR(ts), OFFSET => '2h', STEP => '1h')`,
			`Select{From:[WindowTable{Kind:3 Input:File{Path:a.csv} Time:ts Args:['1h', '1d', '2h']}]}`,
		},
		{
			`SELECT FROM SESSION((SELECT 1) PARTITION BY a, b, ts, '1m')`,
			`Select{From:[WindowTable{Kind:2 Input:Derived{Query:Select{Targets:[Target{Expr:1}]}} PartitionBy:[a, b] Time:ts Args:['1m']}]}`,
		},
		{
			`SELECT FROM SESSION(TABLE s PARTITION BY (a, b), DESCRIPTOR(ts), '1m')`,
			`Select{From:[WindowTable{Kind:2 Input:Table{Name:s} PartitionBy:[a, b] Time:ts Args:['1m']}]}`,
		},
		{
			`SELECT FROM SESSION(s, DESCRIPTOR(ts), DESCRIPTOR(k), '1m')`,
			`Select{From:[WindowTable{Kind:2 Input:Table{Name:s} PartitionBy:[k] Time:ts Args:['1m']}]}`,
		},
		{`SELECT 1 EMIT STREAM`, `Query{Body:Select{Targets:[Target{Expr:1}]} Emit:Emit{}}`},
		{
			`TABLE t LIMIT 1 EMIT ON WINDOW CLOSE`,
			`Query{Body:Select{Targets:[Target{Expr:*}] From:[Table{Name:t}]} Limit:1 Emit:Emit{When:1}}`,
		},
		{
			`SELECT FROM t EMIT AFTER WATERMARK EARLY EVERY INTERVAL '1 minute' LATE EVERY 2 ROWS DISCARDING ALLOWED LATENESS '1h'`,
			`Query{Body:Select{From:[Table{Name:t}]} Emit:Emit{When:1 Early:Trigger{Kind:1 Value:('1 minute'::interval)} Late:Trigger{Kind:3 Value:2} Mode:2 Lateness:'1h'}}`,
		},
		{
			`SELECT FROM t EMIT STREAM AFTER DELAY '7s' ACCUMULATING`,
			`Query{Body:Select{From:[Table{Name:t}]} Emit:Emit{When:2 Pace:Trigger{Kind:2 Value:'7s'} Mode:1}}`,
		},
		{
			`SELECT FROM t EMIT TRIGGER SEQUENCE(REPEAT(PERIOD '1m') UNTIL WATERMARK PERCENTILE 99.5, ANY(COUNT 3, ALL(DELAY '1s')))`,
			`Query{Body:Select{From:[Table{Name:t}]} Emit:Emit{When:3 Trigger:Trigger{Kind:5 Children:[Trigger{Kind:4 Children:[Trigger{Kind:1 Value:'1m'}] Until:Trigger{Value:99.5}}, Trigger{Kind:6 Children:[Trigger{Kind:3 Value:3}, Trigger{Kind:7 Children:[Trigger{Kind:2 Value:'1s'}]}]}]}}}`,
		},
	})
}

func TestOperands(t *testing.T) {
	checkExprs(t, []treeCase{
		{
			`CASE a WHEN 1 THEN 2 WHEN 3 THEN 4 ELSE 5 END`,
			`Case{Arg:a Whens:[When{Cond:1 Result:2}, When{Cond:3 Result:4}] Else:5}`,
		},
		{`ARRAY[[1, 2], []]`, `Array{Elements:[Array{Elements:[1, 2]}, Array{}]}`},
		{`ROW() = (a, b)`, `(Row{Explicit} = Row{Fields:[a, b]})`},
		{
			`(a).b[1][2:].*`,
			`Field{Arg:Subscript{Arg:Field{Arg:a Name:b} Indexes:[Index{Upper:1}, Index{Slice Lower:2}]} Star}`,
		},
		{`NOT EXISTS (SELECT 1)`, `(NOT Subquery{Kind:1 Query:Select{Targets:[Target{Expr:1}]}})`},
		{`ARRAY(VALUES (1))`, `Subquery{Kind:2 Query:Values{Rows:[[1]]}}`},
		{
			`a NOT IN ((SELECT 1) LIMIT 1)`,
			`(NOT Subquery{Kind:3 Left:a Op:= Query:Query{Body:Select{Targets:[Target{Expr:1}]} Limit:1}})`,
		},
		{`a IN ((SELECT 1), 2)`, `(a IN (Subquery{Query:Select{Targets:[Target{Expr:1}]}}, 2))`},
		{
			`a < ALL (TABLE t)`,
			`Subquery{Kind:4 Left:a Op:< Query:Select{Targets:[Target{Expr:*}] From:[Table{Name:t}]}}`,
		},
		{`((SELECT 1) + 1)`, `(Subquery{Query:Select{Targets:[Target{Expr:1}]}} + 1)`},
		{`s.f(1, b => 2, VARIADIC c := d)`, `Call{Schema:s Name:f Args:[1, 2, d] ArgNames:[, b, c] Variadic}`},
		{`count(*) FILTER (WHERE p)`, `Call{Name:count Star Filter:p}`},
		{
			`string_agg(DISTINCT a, ',' ORDER BY a DESC)`,
			`Call{Name:string_agg Args:[a, ','] Distinct OrderBy:[SortKey{Expr:a Desc NullsFirst}]}`,
		},
		{`mode() WITHIN GROUP (ORDER BY a)`, `Call{Name:mode OrderBy:[SortKey{Expr:a}] WithinGroup}`},
		{
			`sum(a) OVER (PARTITION BY b GROUPS BETWEEN 1 + 1 PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE TIES)`,
			`Call{Name:sum Args:[a] Over:Window{PartitionBy:[b] Frame:Frame{Mode:2 Start:Bound{Kind:1 Offset:(1 + 1)} End:Bound{Kind:4} Exclude:3}}}`,
		},
	})
}
