// Command pgx checks a server with pgx, the driver under Grafana, which prepares every statement and prefers binary.
// It is run by ../run, in that directory.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	everything = "SELECT * FROM acc_items ORDER BY id"
	asText     = "SELECT i::text FROM acc_items i ORDER BY id"
)

var ctx = context.Background()

var checks = []struct {
	name string
	run  func(db *pgx.Conn)
}{
	{"every type in each mode", everyMode},
	{"every type as a parameter", everyParameter},
	{"CopyFrom", copyFrom},
	{"a batch is atomic", atomicBatch},
	{"a column's table", columnOrigin},
	{"error fields", errorFields},
	{"continuous query", continuous},
}

func main() {
	for _, check := range checks {
		if failure := attempt(check.run); failure != nil {
			fmt.Printf("FAIL %s: %s\n", check.name, strings.Join(strings.Fields(fmt.Sprint(failure)), " "))
		} else {
			fmt.Println("ok", check.name)
		}
	}
}

// attempt returns what a check panicked with, which is how it fails.
func attempt(check func(*pgx.Conn)) (failure any) {
	defer func() { failure = recover() }()
	defer load("drop.sql")
	load("drop.sql", "create.sql")
	connected(check)
	return nil
}

func connected(use func(*pgx.Conn)) {
	db := must(pgx.Connect(ctx, ""))
	defer func() { _ = db.Close(ctx) }() // The check has had its answers.
	use(db)
}

func load(files ...string) {
	connected(func(db *pgx.Conn) {
		for _, file := range files {
			must(db.Exec(ctx, string(must(os.ReadFile(file)))))
		}
	})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func same(got, want any) {
	if !reflect.DeepEqual(got, want) {
		panic(fmt.Sprintf("got %v, want %v", got, want))
	}
}

func refusal(err error) *pgconn.PgError {
	e, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		panic(fmt.Sprintf("got %v, want an error from the server", err))
	}
	return e
}

func rows(db *pgx.Conn, query string, args ...any) [][]any {
	return must(pgx.CollectRows(must(db.Query(ctx, query, args...)), pgx.CollectableRow.Values))
}

func everyMode(db *pgx.Conn) {
	text := rows(db, everything, pgx.QueryExecModeSimpleProtocol)
	same(text[0][:4], []any{int32(1), true, int16(7), int64(9007199254740993)})
	for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeCacheStatement, pgx.QueryExecModeDescribeExec, pgx.QueryExecModeExec} {
		same(fmt.Sprint(rows(db, everything, mode)), fmt.Sprint(text))
	}
}

// reload empties acc_items, and expects to find it as it was after write has been given its rows.
func reload(db *pgx.Conn, write func(values [][]any)) {
	values, before := rows(db, everything), rows(db, asText)
	must(db.Exec(ctx, "DELETE FROM acc_items"))
	write(values)
	same(rows(db, asText), before)
}

func everyParameter(db *pgx.Conn) {
	reload(db, func(values [][]any) {
		marks := make([]string, len(values[0]))
		for i := range marks {
			marks[i] = fmt.Sprint("$", i+1)
		}
		for _, row := range values {
			must(db.Exec(ctx, "INSERT INTO acc_items VALUES ("+strings.Join(marks, ", ")+")", row...))
		}
	})
}

func copyFrom(db *pgx.Conn) {
	var columns []string
	for _, field := range must(db.Prepare(ctx, "", everything)).Fields {
		columns = append(columns, field.Name)
	}
	reload(db, func(values [][]any) {
		same(must(db.CopyFrom(ctx, pgx.Identifier{"acc_items"}, columns, pgx.CopyFromRows(values))), int64(3))
	})
}

func atomicBatch(db *pgx.Conn) {
	var batch pgx.Batch
	for _, id := range []int{1, 2, 1} {
		batch.Queue("INSERT INTO acc_notes VALUES ($1)", id)
	}
	same(refusal(db.SendBatch(ctx, &batch).Close()).Code, "23505")
	same(rows(db, "SELECT count(*) FROM acc_notes"), [][]any{{int64(0)}})
}

func columnOrigin(db *pgx.Conn) {
	field := must(db.Prepare(ctx, "", "SELECT price AS p FROM acc_flagged")).Fields[0]
	same(rows(db, "SELECT attrelid::regclass::text, attname FROM pg_attribute WHERE attrelid = $1 AND attnum = $2",
		field.TableOID, field.TableAttributeNumber), [][]any{{"acc_flagged", "price"}})
}

func errorFields(db *pgx.Conn) {
	_, err := db.Exec(ctx, "INSERT INTO acc_notes VALUES ($1), ($1)", 1)
	e := refusal(err)
	same([]string{e.Code, e.SchemaName, e.TableName, e.ConstraintName}, []string{"23505", "public", "acc_notes", "acc_notes_pkey"})
}

func continuous(db *pgx.Conn) {
	must(db.Exec(ctx, "INSERT INTO acc_notes VALUES (1)")) // Query waits for the first row.
	changes := must(db.Query(ctx, "SELECT id FROM acc_notes EMIT CHANGES"))
	defer changes.Close()
	next := func() string {
		same(changes.Next(), true)
		return fmt.Sprint(must(changes.Values()))
	}
	connected(func(writer *pgx.Conn) {
		// Close waits for the query's end, so this must come first even after a failure.
		defer func() { must(writer.Exec(ctx, "SELECT pg_cancel_backend($1)", db.PgConn().PID())) }()
		same(next(), "[+ 1]")
		must(writer.Exec(ctx, "INSERT INTO acc_notes VALUES (2)"))
		same(next(), "[+ 2]")
		must(writer.Exec(ctx, "DELETE FROM acc_notes WHERE id = 1"))
		same(next(), "[- 1]")
	})
	same(changes.Next(), false)
	same(refusal(changes.Err()).Code, "57014")
}
