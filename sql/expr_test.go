package sql_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/flowsql/flowsql/sql"
	"github.com/flowsql/flowsql/sql/ast"
)

// treeCase is a text, and its tree as show prints it.
type treeCase struct{ text, want string }

func checkTrees[T any](t *testing.T, parse func(string) (T, error), print func(T) string, cases []treeCase) {
	t.Helper()
	for _, c := range cases {
		tree, err := parse(c.text)
		if err != nil {
			t.Errorf("%s\n  fails: %v", c.text, err)
		} else if got := print(tree); got != c.want {
			t.Errorf("%s\n   got %s\n  want %s", c.text, got, c.want)
		}
	}
}

func checkExprs(t *testing.T, cases []treeCase) {
	t.Helper()
	checkTrees(t, sql.ParseExpr, func(e ast.Expr) string { return show(e) }, cases)
}

func checkStatements(t *testing.T, cases []treeCase) {
	t.Helper()
	checkTrees(t, sql.Parse, func(s []ast.Statement) string {
		return strings.TrimSuffix(strings.TrimPrefix(show(s), "["), "]")
	}, cases)
}

func TestPrecedence(t *testing.T) {
	checkExprs(t, []treeCase{
		{`a OR b AND NOT c OR d`, `(a OR (b AND (NOT c)) OR d)`},
		{`(a AND b) AND (c AND d)`, `(a AND b AND (c AND d))`},
		{`(a OR b) AND c`, `((a OR b) AND c)`},
		{`1 || 2 + 3 * 4 ^ 5 ^ 6`, `(1 || (2 + (3 * ((4 ^ 5) ^ 6))))`},
		{`a | b & c << d`, `(((a | b) & c) << d)`},
		{`a OPERATOR(pg_catalog.*) b + c`, `(a pg_catalog.* (b + c))`},
		{`-2 ^ 2`, `(-2 ^ 2)`},
		{`-a ^ 2`, `((- a) ^ 2)`},
		{`-2::text`, `(- (2::text))`},
		{`- - (1.5)`, `1.5`},
		{`~ a + b || c`, `((~ (a + b)) || c)`},
		{`a * @ b + c`, `(a * (@ (b + c)))`},
		{`a + NOT b = c AND d`, `((a + (NOT (b = c))) AND d)`},
		{`a = b IS NULL = c`, `(((a = b) IS NULL) = c)`},
		{`a + b ISNULL + 1`, `(((a + b) IS NULL) + 1)`},
		{`a IS NOT TRUE::int`, `((a IS NOT TRUE)::int4)`},
		{`NOT a IS UNKNOWN NOTNULL`, `(NOT ((a IS UNKNOWN) IS NOT NULL))`},
		{`a = b IS NOT DISTINCT FROM c != d`, `((a = b) IS NOT DISTINCT FROM (c <> d))`},
		{`a = b IN (1) + 2`, `(a = ((b IN (1)) + 2))`},
		{`a NOT IN (1, 2) IN (c)`, `((a NOT IN (1, 2)) IN (c))`},
		{`a BETWEEN b = c AND d || e = f AND g`, `(((a BETWEEN (b = c) AND (d || e)) = f) AND g)`},
		{`a NOT BETWEEN SYMMETRIC 1 AND 2`, `(a NOT BETWEEN SYMMETRIC 1 AND 2)`},
		{`a = b NOT ILIKE c || d`, `(a = (b !~~* (c || d)))`},
		{`a LIKE b || c ESCAPE d || e`, `(a ~~ like_escape((b || c), (d || e)))`},
		{`a NOT SIMILAR TO b ESCAPE c`, `(a !~ similar_to_escape(b, c))`},
		{`a + b = ANY (c) = d`, `(((a + b) = ANY (c)) = d)`},
		{`a + b * ALL (c)`, `(a + (b * ALL (c)))`},
		{`a NOT LIKE SOME (b)`, `(a !~~ ANY (b))`},
		{`a ^ b AT TIME ZONE c AT TIME ZONE d`, `(a ^ timezone(d, timezone(c, b)))`},
		{`-a COLLATE x AT TIME ZONE b COLLATE y`, `timezone((b COLLATE y), ((- a) COLLATE x))`},
	})
}

func TestSpecialSyntax(t *testing.T) {
	checkExprs(t, []treeCase{
		{`EXTRACT(YEAR FROM a)`, `extract('year', a)`},
		{`POSITION(a IN b)`, `position(b, a)`},
		{`SUBSTRING(a FROM 2 FOR 3)`, `substring(a, 2, 3)`},
		{`SUBSTRING(a FOR 3 FROM 2)`, `substring(a, 2, 3)`},
		{`SUBSTRING(a FOR 3)`, `substring(a, 1, (3::int4))`},
		{`SUBSTRING(a SIMILAR b ESCAPE c)`, `substring(a, b, c)`},
		{`OVERLAY(a PLACING b FROM 1 FOR 2)`, `overlay(a, b, 1, 2)`},
		{`TRIM(LEADING 'x' FROM a)`, `ltrim(a, 'x')`},
		{`TRIM(FROM a, 'x')`, `btrim(a, 'x')`},
		{`NULLIF(a, COALESCE(b, NULL))`, `nullif(a, coalesce(b, NULL))`},
		{`NORMALIZE(a, NFD) IS NOT NFC NORMALIZED`, `(NOT is_normalized(normalize(a, 'NFD'), 'NFC'))`},
		{`(a, b) OVERLAPS ROW(c, d)`, `overlaps(a, b, c, d)`},
		{`f(user, current_schema(), localtime(3), left(a, 1))`, `f(user(), current_schema(), localtime(3), left(a, 1))`},
		{`f(timestamp, position, double, t.select)`, `f("timestamp", "position", double, t."select")`},
		{`CAST(a + 1 AS char)`, `((a + 1)::bpchar(1))`},
		{`char 'abc'`, `('abc'::bpchar)`},
		{`s.t(3) 'x'`, `('x'::s.t(3))`},
		{`TIMESTAMP(3) WITH TIME ZONE 'x'`, `('x'::timestamptz(3))`},
		{`INTERVAL '1' DAY TO SECOND(2)`, `('1'::interval day to second(2))`},
	})
}

func TestLexing(t *testing.T) {
	checkExprs(t, []treeCase{
		{`ÉA."B""c"`, `"Éa"."B""c"`},
		{strings.Repeat("a", 62) + "é", strings.Repeat("a", 62)},
		{`a<-1`, `(a < -1)`},
		{`a@-1`, `(a @- 1)`},
		{"1 +/* a /* b */ */ 2 -- c", `(1 + 2)`},
		{`f(.5, 1., 1E-3, 12345678901234567890123456789012345678901.5)`, `f(.5, 1., 1E-3, 12345678901234567890123456789012345678901.5)`},
		{`'it''s \n'`, `'it's \n'`},
		{"'a' -- x\n 'b'\n'c'", `'abc'`},
		{`E'\t\x41\101\u00e9\'''\q\ud83d\ude00'`, "'\tAAé''q😀'"},
		{`U&'d!0061t!+000061!!' UESCAPE '!'`, `'data!'`},
		{`U&"\0041"`, `"A"`},
		{`$t$a $$ 'b'$t$ || $1`, `('a $$ 'b'' || $1)`},
		{`N'x'`, `('x'::bpchar)`},
	})
}

func TestParseType(t *testing.T) {
	checkTrees(t, sql.ParseType, showType, []treeCase{
		{`integer[3][]`, `int4[][]`},
		{`double precision ARRAY`, `float8[]`},
		{`float(24)`, `float4`},
		{`decimal(5, -2)`, `numeric(5,-2)`},
		{`national character varying(3)`, `varchar(3)`},
		{`"char"`, `char`},
		{`time without time zone`, `time`},
		{`interval year to month`, `interval year to month`},
		{`pg_catalog.text`, `pg_catalog.text`},
	})
}

func TestWalkVisitsEveryOperandOutsideSubqueries(t *testing.T) {
	e, err := sql.ParseExpr(`CASE a WHEN -b THEN c[d:e] ELSE (f).x END BETWEEN g::int AND h COLLATE "C"
		AND NOT i IN (j) AND k = ANY (ARRAY[l]) IS NULL AND (m, n) IS DISTINCT FROM o IN (SELECT hidden)
		AND agg(p ORDER BY q) FILTER (WHERE r) OVER (PARTITION BY s ORDER BY t ROWS u PRECEDING)`)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	ast.Walk(e, func(e ast.Expr) bool {
		if column, ok := e.(*ast.ColumnRef); ok {
			got = append(got, column.Parts...)
		}
		return true
	})
	if want := strings.Split("abcdefghijklmnopqrstu", ""); !slices.Equal(got, want) {
		t.Errorf("visited %v, want %v", got, want)
	}
}
