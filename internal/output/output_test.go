package output

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/flowsql/flowsql/internal/client"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

const null = "<null>"

// textBatch returns rows as a server sends them.
func textBatch(rows ...[]string) *vector.Batch {
	batch := &vector.Batch{Rows: len(rows)}
	for i := range rows[0] {
		column := vector.NewBuilder(vector.Text.Type())
		for _, row := range rows {
			if row[i] == null {
				column.AppendNull()
			} else {
				column.AppendString(row[i])
			}
		}
		batch.Columns = append(batch.Columns, column.Vector())
	}
	return batch
}

func header(fields ...vector.Field) client.Header {
	return client.Header{Columns: fields, Zone: time.UTC}
}

func field(name string, kind vector.Kind) vector.Field {
	return vector.Field{Name: name, Type: kind.Type()}
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func newPrinter(t *testing.T, format string) (p *Printer, results, tags *strings.Builder) {
	results, tags = &strings.Builder{}, &strings.Builder{}
	p, err := NewPrinter(format, results, tags)
	must(t, err)
	return p, results, tags
}

func TestFormats(t *testing.T) {
	for format, want := range map[string]string{
		"table": ` count |   name    | ok
-------+-----------+----
     1 | 日本語 🙂 | t
   -20 | a,"b"    +|
       | c       d |
       |           | f
     3 | \x1B[2Jé  | t
(4 rows)

`,
		"csv": "count,name,ok\n1,日本語 🙂,t\n-20,\"a,\"\"b\"\"\nc\td\",\n,\"\",f\n3,\x1b[2Jé,t\n",
		"json": `{"count":1,"name":"日本語 🙂","ok":true}
{"count":-20,"name":"a,\"b\"\nc\td","ok":null}
{"count":null,"name":"","ok":false}
{"count":3,"name":"\u001b[2Jé","ok":true}
`,
		"null": "4\n",
	} {
		t.Run(format, func(t *testing.T) {
			p, results, tags := newPrinter(t, format)
			must(t, p.Start(header(field("count", vector.Int4), field("name", vector.Text), field("ok", vector.Bool))),
				p.Rows(textBatch([]string{"1", "日本語 🙂", "t"}, []string{"-20", "a,\"b\"\nc\td", null})),
				p.Rows(textBatch([]string{null, "", "f"}, []string{"3", "\x1b[2Jé", "t"})),
				p.End("SELECT 4"))
			expect(t, results.String(), want)
			expect(t, tags.String(), "")
		})
	}
}

func TestNoRows(t *testing.T) {
	for format, want := range map[string]string{"table": " a\n---\n(0 rows)\n\n", "csv": "a\n", "json": "", "null": "0\n"} {
		p, results, _ := newPrinter(t, format)
		must(t, p.Start(header(field("a", vector.Int4))), p.End("SELECT 0"))
		expect(t, results.String(), want)
	}
}

func TestContinuousTableWidensAsItGoes(t *testing.T) {
	p, results, _ := newPrinter(t, "table")
	h := header(field("n", vector.Int8))
	h.Continuous = true
	must(t, p.Start(h), p.Rows(textBatch([]string{"10"})), p.Rows(textBatch([]string{"9"})))
	expect(t, results.String(), " n\n----\n 10\n  9\n")
	results.Reset()
	must(t, p.Rows(textBatch([]string{"100"})))
	expect(t, results.String(), "  n\n-----\n 100\n")
}

func TestLongTableIsNotHeldWhole(t *testing.T) {
	p, results, _ := newPrinter(t, "table")
	column, _ := vector.Make[int32](vector.Int4.Type(), maxHeldRows)
	must(t, p.Start(header(field("n", vector.Int4))), p.Rows(&vector.Batch{Columns: []*vector.Vector{column}, Rows: maxHeldRows}))
	if results.String() != " n\n---\n"+strings.Repeat(" 0\n", maxHeldRows) {
		t.Errorf("%d lines were written before the end", strings.Count(results.String(), "\n"))
	}
}

func TestJSONRestoresWhatAServerSentAsText(t *testing.T) {
	p, results, _ := newPrinter(t, "json")
	huge := strings.Repeat("9", 50)
	must(t, p.Start(header(vector.Field{Name: "a", Type: vector.ArrayOf(vector.Int4.Type())},
		field("a", vector.Numeric), field("a_2", vector.JSONB))),
		p.Rows(textBatch([]string{"{{1},{2}}", "1.50", `{"k": 1}`})), p.Rows(textBatch([]string{"{3}", huge, null})))
	expect(t, results.String(), `{"a":[[1],[2]],"a_3":1.50,"a_2":{"k": 1}}`+"\n"+`{"a":[3],"a_3":"`+huge+`","a_2":null}`+"\n")
}

func TestTags(t *testing.T) {
	p, results, tags := newPrinter(t, "csv")
	h := header(field("a", vector.Int4))
	must(t, p.End("CREATE TABLE"), p.Start(h), p.End("INSERT 0 0"), p.Start(h), p.End("FETCH 0"), p.Start(h))
	p.Abandon()
	must(t, p.Copy([]byte("1\n")), p.End("COPY 1"))
	expect(t, results.String(), "a\na\n1\n")
	expect(t, tags.String(), "CREATE TABLE\nINSERT 0 0\nCOPY 1\n")
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("no space left") }

func TestFailedWriteIsAnIOError(t *testing.T) {
	for _, format := range Formats() {
		p, err := NewPrinter(format, fullDisk{}, &strings.Builder{})
		must(t, err, p.Start(header(field("a", vector.Text))))
		if err := errors.Join(p.Rows(textBatch([]string{"x"})), p.End("SELECT 1")); !sqlerr.Is(err, sqlerr.IOError) {
			t.Errorf("%s: got %v", format, err)
		}
	}
}

func TestError(t *testing.T) {
	text := "SELECT 1,\n\t'日本', nope\r\nFROM t"
	err := sqlerr.New(sqlerr.UndefinedColumn, "no such column").At(strings.Index(text, "nope") + 1).
		WithDetail("Some detail.").WithHint("Some hint.").In("a.csv, line 2")
	expect(t, Error(err, Source{Name: "q.sql", Text: text, FirstLine: 7}), `q.sql:8: ERROR:  no such column (SQLSTATE 42703)
LINE 8:  '日本', nope
                 ^
DETAIL:  Some detail.
HINT:  Some hint.
CONTEXT:  a.csv, line 2
`)
}

func TestErrorPositions(t *testing.T) {
	long := strings.Repeat("a", 100) + "!" + strings.Repeat("b", 100)
	for _, c := range []struct {
		text     string
		position int
		want     string
	}{
		{"SELECT", 0, ""},
		{"SELECT", 1, "LINE 1: SELECT\n        ^\n"},
		{"SELECT", 99, "LINE 1: SELECT\n              ^\n"},
		{long, 101, "LINE 1: ..." + long[40:160] + "...\n" + strings.Repeat(" ", 71) + "^\n"},
	} {
		got := Error(sqlerr.New(sqlerr.SyntaxError, "bad").At(c.position), Source{Text: c.text, FirstLine: 1})
		expect(t, got, "ERROR:  bad (SQLSTATE 42601)\n"+c.want)
	}
}

func TestNotice(t *testing.T) {
	expect(t, Notice(sqlerr.New(sqlerr.SuccessfulCompletion, "skipping")), "NOTICE:  skipping\n")
	expect(t, Notice(sqlerr.New(sqlerr.NoActiveSQLTransaction, "none").WithHint("BEGIN.")), "WARNING:  none\nHINT:  BEGIN.\n")
}
