package flowsql_test

import (
	"bufio"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/connector/format"
	"github.com/flowsql/flowsql/internal/enginetest"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

func TestArgumentsComeBackAsValues(t *testing.T) {
	engine := enginetest.Open(t, flowsql.Options{}).Engine
	noon := time.Date(2024, 2, 29, 12, 0, 0, 123456000, time.UTC)
	for _, c := range []struct {
		kind      string
		arg, want any
	}{
		{"bool", true, true}, {"int2", uint8(7), int64(7)}, {"int8", int64(-1 << 63), int64(-1 << 63)}, {"float8", 1e-300, 1e-300},
		{"numeric", "1.500", "1.500"}, {"text", "it's; --", "it's; --"}, {"bytea", []byte{0, '\\'}, []byte{0, '\\'}},
		{"timestamptz", noon.In(time.FixedZone("", 5400)), noon}, {"timestamp", noon, noon}, {"date", noon, noon.Truncate(24 * time.Hour)},
		{"timestamp", "infinity", "infinity"}, {"interval", 90 * time.Minute, "01:30:00"}, {"jsonb", []byte(`{"a":1}`), `{"a": 1}`},
		{"interval", new(5 * time.Second), "00:00:05"}, {"interval", sql.Null[time.Duration]{V: time.Second, Valid: true}, "00:00:01"},
		{"text[]", []*string{new(`a "b\`), nil}, `{"a \"b\\",NULL}`}, {"int", nil, nil}, {"int", sql.Null[int]{V: 3, Valid: true}, int64(3)},
	} {
		rows := must(engine.Query(t.Context(), "SELECT $1::"+c.kind, c.arg))
		if !rows.Next() || !reflect.DeepEqual(rows.Values()[0], c.want) {
			t.Errorf("%v as %s: got %#v (%v), want %#v", c.arg, c.kind, rows.Values(), rows.Err(), c.want)
		}
		check(rows.Close())
	}
}

func TestMistakesAreRefused(t *testing.T) {
	db, ctx := enginetest.Open(t, flowsql.Options{}), t.Context()
	db.Exec("CREATE TABLE t (n int PRIMARY KEY, b bool)")
	db.Refuse("SELECT hours_in(interval '300 years')", "does not fit in a time.Duration")
	records := func(query string) (all []arrow.RecordBatch) {
		for record, err := range must(db.Engine.Query(ctx, query)).Records() {
			all = append(all, must(record, err))
		}
		return all
	}
	second := func(_ any, err error) error { return err }
	rows := must(db.Engine.Query(ctx, "SELECT NULL::int, 70000"))
	defer func() { check(rows.Close()) }()
	rows.Next()
	for cause, err := range map[string]error{
		"was given 2 arguments":    second(db.Engine.Exec(ctx, "SELECT $1::int", 1, 2)),
		"exactly one statement":    second(db.Engine.Query(ctx, "SELECT 1; SELECT 2")),
		"out of range":             second(db.Engine.Exec(ctx, "SELECT $1::int2", 70000)),
		"division by zero":         second(db.Engine.Exec(ctx, "INSERT INTO t VALUES (1); SELECT 1 / (n - 1) FROM t")),
		"was left open":            second(db.Engine.Exec(ctx, "BEGIN; INSERT INTO t VALUES (1)")),
		"only a query":             second(db.Engine.Subscribe(ctx, "DELETE FROM t")),
		"permission denied":        second(db.Engine.Query(ctx, "SELECT * FROM 'go.csv'")),
		"duplicate key":            db.Engine.Append(ctx, "t", records("SELECT i % 5000 AS n FROM generate_series(1, 5001) AS i")...),
		"is of type boolean":       db.Engine.Append(ctx, "t", records("SELECT 1 AS n, now() AS b")...),
		`column "m"`:               db.Engine.Append(ctx, "t", records("SELECT 1 AS m")...),
		"not the name":             db.Engine.Append(ctx, "t TO 'x'", records("SELECT 1 AS n")...),
		"cannot hold NULL":         rows.Scan(new(int), new(int)),
		"to a int16":               rows.Scan(new(*int), new(int16)),
		"already exists":           flowsql.RegisterScalar("abs", func(n int) (int, error) { return n, nil }),
		"the Go type map[int]bool": flowsql.RegisterScalar("odd", func(map[int]bool) (int, error) { return 0, nil }),
	} {
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want an error that says %q", err, cause)
		}
	}
	db.Await("SELECT count(*) FROM t", "0")
}

func TestContextEndsASubscription(t *testing.T) {
	db := enginetest.Open(t, flowsql.Options{})
	db.Exec("CREATE STREAM s (n int); INSERT INTO s VALUES (1)")
	ctx, cancel := context.WithCancel(t.Context())
	rows := must(db.Engine.Subscribe(ctx, "/* first */ SELECT n FROM s WHERE n < $1; -- last", 5))
	if !rows.Next() || len(rows.Columns()) != 1 {
		t.Fatalf("got %v, %v", rows.Columns(), rows.Err())
	}
	if cancel(); rows.Next() || !sqlerr.Is(rows.Err(), sqlerr.QueryCanceled) {
		t.Errorf("got %v", rows.Err())
	}
	db.Await("SELECT count(*) FROM flowsql.queries", "0")
}

// upper is a format of one column, whose files have it in upper case.
type upper struct{ io.Writer }

func (upper) Infer(io.Reader) ([]vector.Field, error) {
	return []vector.Field{{Name: "word", Type: vector.Text.Type()}}, nil
}

func (upper) Read(from io.Reader, _ []vector.Field) (func() (*vector.Batch, error), error) {
	lines := bufio.NewReader(from)
	return func() (*vector.Batch, error) {
		line, err := lines.ReadString('\n')
		return &vector.Batch{Columns: []*vector.Vector{vector.OfStrings(vector.Text.Type(), strings.ToLower(strings.TrimSpace(line)))}, Rows: 1}, err
	}, nil
}

func (u upper) Write(batch *vector.Batch) error {
	for row := range batch.Rows {
		must(fmt.Fprintln(u.Writer, strings.ToUpper(string(batch.Columns[0].Bytes(row)))))
	}
	return nil
}

func (upper) Close() error { return nil }

func init() {
	check(flowsql.RegisterFormat("upper", format.Custom{
		Extensions: []string{".upper"},
		NewReader:  func(*connector.Options) format.Reader { return upper{} },
		NewWriter:  func(w io.Writer, _ *connector.Options, _ []vector.Field) (format.Writer, error) { return upper{w}, nil },
	}))
	check(flowsql.RegisterScalar("hours_in", func(d time.Duration) (float64, error) { return d.Hours(), nil }))
	check(flowsql.RegisterScalar("half", func(n *int) (*int, error) {
		switch {
		case n == nil:
			return new(0), nil
		case *n%2 == 1:
			return nil, errors.New("it is odd")
		}
		return new(*n / 2), nil
	}))
}

func TestRegisteredFormat(t *testing.T) {
	dir := t.TempDir()
	db := enginetest.Open(t, flowsql.Options{Files: file.Anywhere(dir)})
	db.Exec("COPY (VALUES ('one'), ('two')) TO 'a.upper'")
	if got := string(must(os.ReadFile(filepath.Join(dir, "a.upper")))); got != "ONE\nTWO\n" {
		t.Errorf("the file has %q", got)
	}
	db.Await("SELECT word FROM 'a.upper'", "one; two")
	db.Refuse("CREATE TABLE t WITH (path = 'a.upper', header = true)", `option "header" not recognized`)
}

func TestRegisteredFunctionsWorkWhereverBuiltInOnesDo(t *testing.T) {
	options := flowsql.Options{DataDir: t.TempDir(), Threads: 3, BatchSize: 16}
	db := enginetest.Open(t, options)
	db.Exec(`CREATE TABLE t (k int, x int); CREATE STREAM s (k int, x int);
		CREATE MATERIALIZED VIEW of_table AS SELECT k, geometric_mean(x) FROM t GROUP BY k;
		CREATE MATERIALIZED VIEW of_stream AS SELECT k, geometric_mean(x) FROM s GROUP BY k;
		CREATE MATERIALIZED VIEW halves WITH (on_error = 'skip') AS SELECT half(x) FROM t;
		INSERT INTO t VALUES (1, 2), (1, 8), (1, 1), (2, NULL);
		INSERT INTO s SELECT i % 2, 2 FROM generate_series(1, 400) AS i`)
	db.Await("TABLE halves ORDER BY 1", "0; 1; 4")
	db.Refuse("SELECT half(x) FROM t", "half: it is odd")
	db.Close()

	db = enginetest.Open(t, options)
	db.Exec("DELETE FROM t WHERE x = 1; INSERT INTO s SELECT 1, 8 FROM generate_series(1, 200)")
	db.Await("TABLE of_table ORDER BY k", "1 4; 2 NULL")
	db.Await("TABLE of_stream ORDER BY k", "0 2; 1 4")
	db.Await("SELECT geometric_mean(DISTINCT x), geometric_mean(x) FILTER (WHERE k = 0) FROM s", "4 2")
	db.Await("SELECT geometric_mean(x) OVER (ORDER BY x ROWS 1 PRECEDING) FROM t WHERE k = 1", "2; 4")
	db.Await("SELECT place, word FROM t, words('k ' || k) WHERE x = 8", "1 k; 2 1")
}
