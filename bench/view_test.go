package bench

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/vector"
)

const ordersPerCustomer = 10

const (
	totals = `SELECT region, count(*) AS orders, sum(amount) AS total, max(amount) AS largest
		FROM orders JOIN customers ON customers.id = customer GROUP BY region`
	shop = `
		CREATE TABLE customers (id bigint PRIMARY KEY, region bigint);
		CREATE TABLE orders (id bigint PRIMARY KEY, customer bigint, amount bigint);
		INSERT INTO customers SELECT i, i %% 100 FROM generate_series(0, %[2]d - 1) i;
		INSERT INTO orders SELECT i, i %% %[2]d, i %% 997 FROM generate_series(0, %[1]d - 1) i;
		CREATE MATERIALIZED VIEW totals AS ` + totals
)

// BenchmarkOneRowChange times a statement that changes one row, with the commit that brings a
// join-and-aggregate view up to date. The time should hardly depend on the number of rows.
// Statements are prepared, so that parsing does not hide a difference.
func BenchmarkOneRowChange(b *testing.B) {
	for _, orders := range []int64{100_000, 10_000_000} {
		b.Run(fmt.Sprint("rows=", orders), func(b *testing.B) {
			customers, random := orders/ordersPerCustomer, rand.New(rand.NewPCG(1, 2))
			conn := connect(b)
			run(b, conn, fmt.Sprintf(shop, orders, customers))
			runtime.GC() // Of what loading left.

			next := orders
			measure(b, conn, "insert", "INSERT INTO orders VALUES ($1, $2, 500)", func() (int64, int64) {
				next++
				return next, random.Int64N(customers)
			})
			measure(b, conn, "update", "UPDATE orders SET amount = $2 WHERE id = $1", func() (int64, int64) {
				return random.Int64N(orders), random.Int64N(1000)
			})
			measure(b, conn, "move_customer", "UPDATE customers SET region = $2 WHERE id = $1", func() (int64, int64) {
				return random.Int64N(customers), random.Int64N(100)
			})
			if wrong := run(b, conn, "(TABLE totals EXCEPT "+totals+") UNION ALL ("+totals+" EXCEPT TABLE totals)"); wrong > 0 {
				b.Errorf("the view and the batch answer differ in %d rows", wrong)
			}
		})
	}
}

func measure(b *testing.B, conn *flowsql.Conn, name, sql string, params func() (int64, int64)) {
	statement := parse(b, conn, sql)[0]
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			first, second := params()
			execute(b, conn, statement, bigint(first), bigint(second))
		}
	})
}

func bigint(value int64) *vector.Vector { return vector.Of(vector.Int8.Type(), []int64{value}, nil) }

func connect(b *testing.B) *flowsql.Conn {
	engine, err := flowsql.Open(flowsql.Options{})
	if err != nil {
		b.Fatal(err)
	}
	conn, err := engine.Connect(flowsql.ConnOptions{})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() {
		if err := errors.Join(conn.Close(), engine.Close()); err != nil {
			b.Error(err)
		}
	})
	return conn
}

func parse(b *testing.B, conn *flowsql.Conn, sql string) []*flowsql.Statement {
	statements, err := conn.Parse(sql)
	if err != nil {
		b.Fatal(err)
	}
	return statements
}

func run(b *testing.B, conn *flowsql.Conn, sql string) (rows int) {
	for _, statement := range parse(b, conn, sql) {
		rows += execute(b, conn, statement)
	}
	return rows
}

func execute(b *testing.B, conn *flowsql.Conn, statement *flowsql.Statement, params ...*vector.Vector) (rows int) {
	result, err := conn.Execute(b.Context(), statement, params)
	if err != nil {
		b.Fatal(err)
	}
	defer result.Close()
	for {
		batch, err := result.Next(b.Context())
		if errors.Is(err, io.EOF) {
			return rows
		} else if err != nil {
			b.Fatal(err)
		}
		rows += batch.Rows
	}
}
