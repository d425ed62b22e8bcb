package sqldriver_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"testing"

	"github.com/flowsql/flowsql"
	_ "github.com/flowsql/flowsql/sqldriver"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func Example() {
	db := must(sql.Open("flowsql", ""))
	defer func() { must(0, db.Close()) }()
	must(db.Exec("CREATE STREAM clicks (page text)"))

	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	rows := must(db.QueryContext(ctx, "SELECT upper(page) FROM clicks LIMIT 2 EMIT CHANGES"))
	must(db.Exec("INSERT INTO clicks VALUES ($1), ($2)", "home", "cart"))
	for rows.Next() {
		var op, page string
		must(0, rows.Scan(&op, &page))
		fmt.Println(op, page)
	}
	must(0, rows.Err())
	// Output:
	// + HOME
	// + CART
}

func TestTransactionsAndADirectory(t *testing.T) {
	name := t.TempDir() + "?threads=2"
	db := must(sql.Open("flowsql", name))
	must(db.Exec("CREATE TABLE t (n int PRIMARY KEY)"))

	kept := must(db.BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelRepeatableRead}))
	if added := must(must(must(kept.Prepare("INSERT INTO t SELECT unnest($1::int[])")).Exec([]int{1, 2})).RowsAffected()); added != 2 {
		t.Errorf("%d rows were added", added)
	}
	must(0, kept.Commit())
	undone := must(db.Begin())
	must(undone.Exec("INSERT INTO t VALUES (3)"))
	must(0, undone.Rollback())

	failed := must(db.Begin())
	_, err := failed.Exec("INSERT INTO t VALUES (4), (1)")
	if cause, ok := errors.AsType[*flowsql.Error](err); !ok || cause.Code != "23505" || failed.Commit() == nil {
		t.Errorf("got %v, or a failed transaction committed", err)
	}
	must(0, db.Close())

	db = must(sql.Open("flowsql", name))
	var sum int
	if must(0, db.QueryRow("SELECT sum(n) FROM t").Scan(&sum)); sum != 3 {
		t.Errorf("the rows add up to %d", sum)
	}
	must(0, db.Close())
	if _, err := sql.Open("flowsql", "?thread=2"); err == nil {
		t.Error("a misspelt option was taken")
	}
}
