package pgwire

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/vector"
)

// The driver's own codecs stand between the two formats, so this checks the server's against them.
func TestEveryTypeInBothFormats(t *testing.T) {
	f := start(t)
	conn := f.connect()
	for name, text := range map[string]string{
		"bool": "true", "int2": "-2", "int4": "70000", "int8": "-5000000000", "float4": "1.5", "float8": "1e+300",
		"numeric": "-12345.678900", "numeric(9,2)": "0.05", "text": "grüße", "varchar(5)": "v", "char(3)": "abc", "bytea": `\x00ff`,
		"date": "1969-12-31", "time": "13:14:15.123456", "timestamp": "2024-02-29 13:14:15.123456",
		"timestamptz": "2024-02-29 13:14:15+00", "interval": "1 year 2 mons 3 days 04:05:06",
		"uuid": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "json": `{"a":1}`, "jsonb": `{"a": [1, null]}`,
		"int4[]": "{1,NULL,3}", "text[]": `{"a b",""}`, "timestamp[]": `{"2024-01-01 00:00:00"}`,
	} {
		for _, format := range []int16{pgproto3.TextFormat, pgproto3.BinaryFormat} {
			var value, null any
			err := conn.QueryRow(f.ctx, fmt.Sprintf("SELECT '%s'::%s, NULL::%[2]s", text, name), pgx.QueryResultFormats{format}).Scan(&value, &null)
			if err != nil || null != nil {
				t.Fatalf("%s in format %d: %v, and %v for NULL", name, format, err, null)
			}
			oid := must(conn.Prepare(f.ctx, "", "SELECT $1::"+name)).ParamOIDs[0]
			param := must(conn.TypeMap().Encode(oid, format, value, nil))
			back := conn.PgConn().ExecParams(f.ctx, "SELECT $1::"+name+"::text", [][]byte{param}, nil, []int16{format}, nil).Read()
			if back.Err != nil || string(back.Rows[0][0]) != text {
				t.Errorf("%s %s came back in format %d as %q, %v", name, text, format, back.Rows, back.Err)
			}
		}
	}
}

func TestLargeMessagesAndResults(t *testing.T) {
	const rows = 300_000
	f := start(t)
	conn := f.connect("CREATE TABLE t (n bigint, s text)")
	var lines strings.Builder
	for n := range rows {
		fmt.Fprintf(&lines, "%d\trow %d\n", n, n)
	}
	if tag := must(conn.PgConn().CopyFrom(f.ctx, strings.NewReader(lines.String()), "COPY t FROM STDIN")); tag.RowsAffected() != rows {
		t.Fatalf("got %s", tag)
	}
	var out strings.Builder
	if must(conn.PgConn().CopyTo(f.ctx, &out, "COPY (SELECT * FROM t ORDER BY n) TO STDOUT")); out.String() != lines.String() {
		t.Error("COPY changed the rows")
	}
	for i, n := range must(pgx.CollectRows(must(conn.Query(f.ctx, "SELECT n FROM t ORDER BY n")), pgx.RowTo[int])) {
		if n != i {
			t.Fatalf("row %d is %d", i, n)
		}
	}
	var echo string
	if err := conn.QueryRow(f.ctx, "SELECT $1::text", lines.String()).Scan(&echo); err != nil || echo != lines.String() {
		t.Errorf("a parameter of %d bytes came back with %d: %v", lines.Len(), len(echo), err)
	}

	// The server finds this error while the client is still sending.
	_, err := conn.PgConn().CopyFrom(f.ctx, strings.NewReader("x\ty\n"+strings.Repeat(lines.String(), 4)), "COPY t FROM STDIN")
	if e, ok := errors.AsType[*pgconn.PgError](err); !ok || e.Code != "22P02" || !strings.Contains(e.Where, "line 1") || f.count(conn, "t") != rows {
		t.Errorf("got %#v", err)
	}
}

func TestLongPipeline(t *testing.T) {
	const rows = 4 * aheadMessages
	f := start(t)
	conn := f.connect("CREATE TABLE t (n int PRIMARY KEY)")
	var batch pgx.Batch
	for n := range rows {
		batch.Queue("INSERT INTO t VALUES ($1)", n)
	}
	if err := conn.SendBatch(f.ctx, &batch).Close(); err != nil || f.count(conn, "t") != rows {
		t.Errorf("got %v", err)
	}
}

func TestLoneWritesOutliveConflicts(t *testing.T) {
	const writers, writes = 3, 100
	f := start(t)
	conn := f.connect("CREATE TABLE t (n int); INSERT INTO t VALUES (0)")
	var group sync.WaitGroup
	for range writers {
		writer := f.connect()
		group.Go(func() {
			for range writes {
				if _, err := writer.Exec(f.ctx, "UPDATE t SET n = n + $1", 1); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	if group.Wait(); f.count(conn, fmt.Sprint("t WHERE n = ", writers*writes)) != 1 {
		t.Error("an update was lost")
	}
}

func TestStalePlanIsRefused(t *testing.T) {
	f := start(t)
	conn := f.connect(createTable)
	must(conn.Prepare(f.ctx, "add", "INSERT INTO t VALUES (4) RETURNING *"))
	f.exec(conn, "DROP TABLE t; CREATE TABLE t (n real); INSERT INTO t VALUES (1)")
	_, err := conn.Exec(f.ctx, "add")
	if e, ok := errors.AsType[*pgconn.PgError](err); !ok || e.Code != "0A000" || e.Routine != "RevalidateCachedQuery" {
		t.Errorf("got %#v", err)
	}
	if f.count(conn, "t") != 1 {
		t.Error("the write was kept, though a driver would now repeat it")
	}
}

func TestErrorsKeepTheirFields(t *testing.T) {
	f := start(t)
	conn := f.connect(createTable)
	_, err := conn.Exec(f.ctx, "INSERT INTO t VALUES (1)")
	if e, ok := errors.AsType[*pgconn.PgError](err); !ok || !strings.Contains(e.Detail, "(n)=(1)") {
		t.Errorf("got %#v", err)
	}
	_, err = conn.Exec(f.ctx, "SET time_zone = UTC")
	if e, ok := errors.AsType[*pgconn.PgError](err); !ok || !strings.Contains(e.Hint, "timezone") {
		t.Errorf("got %#v", err)
	}
	if got := cString("a\x00b\xff"); got != "a\ufffdb\ufffd" {
		t.Errorf("got %q", got)
	}
}

func TestFilesAreThoseOfTheOptions(t *testing.T) {
	const write = "COPY (SELECT 1 a) TO 'a.csv'"
	f := start(t)
	if _, err := f.connect().Exec(f.ctx, write); codeOf(err) != "42501" {
		t.Errorf("got %v", err)
	}
	f = startWith(t, Options{Files: must(file.Under(t.TempDir()))}, listen())
	f.connect(write, "SELECT * FROM 'a.csv'")
}

func TestRowsAreSentWithoutAllocating(t *testing.T) {
	types := []vector.Type{vector.Int8.Type(), vector.Numeric.Type(), vector.Text.Type(), vector.TimestampTZ.Type()}
	allocations := func(rows int, format int16) float64 {
		batch := &vector.Batch{Rows: rows}
		for _, of := range types {
			batch.Columns = append(batch.Columns, vector.Nulls(of, rows).WithValidity(nil))
		}
		out := outbox{to: io.Discard}
		return testing.AllocsPerRun(5, func() {
			if err := sendRows(&out, batch, formats{format}, time.UTC); err != nil {
				t.Fatal(err)
			}
			out.flush()
		})
	}
	for _, format := range []int16{pgproto3.TextFormat, pgproto3.BinaryFormat} {
		if one, many := allocations(1, format), allocations(10_000, format); many > one {
			t.Errorf("format %d takes %v allocations for one row, and %v for many", format, one, many)
		}
	}
}
