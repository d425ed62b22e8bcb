package sql_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql"
	"github.com/flowsql/flowsql/sql/ast"
)

func TestSplit(t *testing.T) {
	for _, c := range []struct {
		text     string
		complete []string
		rest     string
	}{
		{" ; -- a;\n", nil, ""},
		{"a b ;; c /* ; */; d ", []string{"a b", "c"}, "d "},
		{`a ';' ";" $x$;$x$ E'\';'; -- b`, []string{`a ';' ";" $x$;$x$ E'\';'`}, ""},
		{"a (;); b);", []string{"a (;)", "b)"}, ""},
		{`1x ""; 'b;`, []string{`1x ""`}, "'b;"},
		{"a; /* b;", []string{"a"}, "/* b;"},
	} {
		spans, rest := sql.Split(c.text)
		var complete []string
		for _, span := range spans {
			complete = append(complete, c.text[span.Start:span.End])
		}
		if !slices.Equal(complete, c.complete) || c.text[rest:] != c.rest {
			t.Errorf("Split(%q) = %q and %q, want %q and %q", c.text, complete, c.text[rest:], c.complete, c.rest)
		}
	}
}

func TestQuoteName(t *testing.T) {
	for name, want := range map[string]string{
		"a_1": `a_1`, "emit": `emit`, "year": `year`, "user": `"user"`, "time": `"time"`, "A": `"A"`, "1a": `"1a"`, `a"`: `"a"""`,
	} {
		if got := sql.QuoteName(name); got != want {
			t.Errorf("QuoteName(%q) = %s, want %s", name, got, want)
		}
	}
}

// Neither dialect's keywords, nor anything that MySQL's lexer treats specially, may change a name.
func TestQuotedNamesSurvive(t *testing.T) {
	awkward := []string{"dual", "straight_join", "_utf8", "`", `\`, "a ", " ", "#0", "?", "/*!", "a.b", "😀", "\uFFFD", "\n"}
	for _, name := range append(sql.Keywords(), awkward...) {
		text := strings.ReplaceAll("WITH @ AS (SELECT) SELECT @ + 1 AS @ FROM @ JOIN b USING (@)", "@", sql.QuoteName(name))
		statements, err := sql.Parse(text)
		if err != nil {
			t.Errorf("%s: %v", text, err)
			continue
		}
		s := statements[0].(*ast.Query).Body.(*ast.Select)
		if alias, using := s.Targets[0].Alias, s.From[0].(*ast.Join).Using[0]; alias != name || using != name {
			t.Errorf("%q came back as %q and %q", name, alias, using)
		}
	}
}

func TestPositionsAndTexts(t *testing.T) {
	const text = "SELECT 'é'; /* x */ CREATE VIEW v AS SELECT a + f(b) FROM t EMIT CHANGES -- y\n;"
	statements, err := sql.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	view := statements[1].(*ast.CreateView)
	if want := "SELECT a + f(b) FROM t EMIT CHANGES"; view.Query.Text != want || view.SQL() != "CREATE VIEW v AS "+want {
		t.Errorf("the texts are %q and %q", view.SQL(), view.Query.Text)
	}
	s := view.Query.Body.(*ast.Select)
	sum := s.Targets[0].Expr.(*ast.Operator)
	for start, node := range map[string]ast.Node{
		"CREATE": view, "v AS": view.Name, "SELECT a": s, "a +": sum.Left, "+": sum, "f(": sum.Right, "t EMIT": s.From[0],
	} {
		if want := strings.Index(text, start) + 1; node.Position() != want {
			t.Errorf("%q is at %d, want %d", start, node.Position(), want)
		}
	}
}

// FuzzParse checks that no text reaches a bug, and that each statement's own text parses to the same tree.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`SELECT -a::int ^ 2, NOT b IS NULL + 1, c LIKE d ESCAPE E'\\' x, (e).f[1:2] FROM t WHERE g IN (SELECT 1)`,
		`WITH a AS (VALUES (1)) (TABLE a) UNION SELECT FROM b FULL JOIN (c CROSS JOIN d) e USING (x) ORDER BY 1 LIMIT 1`,
		`SELECT CASE WHEN a BETWEEN 1 AND 2 THEN trim(b FROM c) END, sum(d) OVER (ROWS 1 PRECEDING) GROUP BY CUBE (a)`,
		`SELECT FROM SESSION(s PARTITION BY k, ts, INTERVAL '1' HOUR) EMIT TRIGGER REPEAT(COUNT 1) UNTIL WATERMARK`,
		`CREATE STREAM s (a int DEFAULT 1 CHECK (a > 0), WATERMARK FOR ts AS MANUAL) WITH (a = $$b$$); FETCH 1 c`,
		`INSERT INTO t VALUES (U&'\0061', $1) ON CONFLICT (a) DO UPDATE SET (a, b) = (1, 2) RETURNING *; COPY t TO STDOUT CSV`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, rest := sql.Split(text); rest > len(text) {
			t.Fatalf("the rest starts at %d", rest)
		}
		statements, err := sql.Parse(text)
		if err != nil {
			if e := sqlerr.From(err); e.Code == sqlerr.InternalError || e.Position > len(text)+1 {
				t.Fatalf("%v at %d\n%s", e, e.Position, e.Detail)
			}
		}
		for _, s := range statements {
			if again, err := sql.Parse(s.SQL()); err != nil || show(again) != show([]ast.Statement{s}) {
				t.Fatalf("%q parses again as %s, %v", s.SQL(), show(again), err)
			}
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for _, c := range []struct{ name, text string }{
		{"constant", "SELECT 1"},
		{"join", "SELECT a.k, sum(b.v * 2) AS total FROM a JOIN b ON a.k = b.k WHERE b.v BETWEEN 1 AND 9 GROUP BY a.k ORDER BY 2"},
		{"insert", "INSERT INTO t VALUES (0, '', 0, NULL)" + strings.Repeat(", (12345, 'some text', -1.5, DATE '2020-01-01')", 10_000)},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.SetBytes(int64(len(c.text)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := sql.Parse(c.text); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
