package flowsql_test

import (
	"context"
	"fmt"
	"iter"
	"log"
	"math"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/flowsql/flowsql"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func check(err error) { must(0, err) }

func printAll(rows *flowsql.Rows, err error) {
	for check(err); rows.Next(); {
		fmt.Println(rows.Values()...)
	}
	check(rows.Err())
}

func Example() {
	ctx, engine := context.Background(), must(flowsql.Open(flowsql.Options{}))
	defer func() { check(engine.Close()) }()
	must(engine.Exec(ctx, "CREATE TABLE scores (team text, score int)"))
	must(engine.Exec(ctx, "INSERT INTO scores VALUES ($1, 3), ($1, 4), ('blue', 5)", "red"))

	rows := must(engine.Query(ctx, "SELECT team, sum(score) FROM scores GROUP BY team HAVING sum(score) > $1 ORDER BY team", 1))
	for rows.Next() {
		var team string
		var total int
		check(rows.Scan(&team, &total))
		fmt.Println(team, total)
	}
	check(rows.Err())
	// Output:
	// blue 5
	// red 7
}

func ExampleEngine_Subscribe() {
	ctx, engine := context.Background(), must(flowsql.Open(flowsql.Options{}))
	defer func() { check(engine.Close()) }()
	must(engine.Exec(ctx, "CREATE STREAM clicks (page text); INSERT INTO clicks VALUES ('home')"))

	changes := must(engine.Subscribe(ctx, "SELECT page, count(*) FROM clicks GROUP BY page"))
	defer func() { check(changes.Close()) }()
	show := func() {
		if changes.Next() {
			fmt.Printf("%+d %v\n", changes.Weight(), changes.Values())
		}
	}
	show()
	must(engine.Exec(ctx, "INSERT INTO clicks VALUES ('home')"))
	show()
	show()
	// Output:
	// +1 [home 1]
	// -1 [home 1]
	// +1 [home 2]
}

func ExampleEngine_Append() {
	ctx, engine := context.Background(), must(flowsql.Open(flowsql.Options{}))
	defer func() { check(engine.Close()) }()
	must(engine.Exec(ctx, "CREATE STREAM readings (sensor text DEFAULT 'roof', celsius numeric(4,1))"))

	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{{Name: "celsius", Type: arrow.PrimitiveTypes.Float64}}, nil))
	builder.Field(0).(*array.Float64Builder).AppendValues([]float64{20.54, 21}, nil)
	check(engine.Append(ctx, "readings", builder.NewRecordBatch()))

	printAll(engine.Query(ctx, "TABLE readings"))
	// Output:
	// roof 20.5
	// roof 21.0
}

func ExampleRows_Records() {
	engine := must(flowsql.Open(flowsql.Options{}))
	defer func() { check(engine.Close()) }()
	for record, err := range must(engine.Query(context.Background(), "SELECT i * i AS square FROM generate_series(1, 4) AS i")).Records() {
		check(err)
		fmt.Println(record.ColumnName(0), record.Column(0).(*array.Int32).Int32Values())
	}
	// Output: square [1 4 9 16]
}

// Functions belong to the whole process, so they are registered once.
func init() {
	type sides struct{ A, B float64 }
	check(flowsql.RegisterScalar("hypotenuse", func(s sides) (float64, error) { return math.Hypot(s.A, s.B), nil }))

	type word struct {
		Place int
		Word  string
	}
	check(flowsql.RegisterTable("words", func(text string) iter.Seq2[word, error] {
		return func(yield func(word, error) bool) {
			for i, field := range strings.Fields(text) {
				if !yield(word{i + 1, field}, nil) {
					return
				}
			}
		}
	}))

	type logs struct {
		Sum   float64
		Count int
	}
	check(flowsql.RegisterAggregate("geometric_mean",
		func(s logs, x float64) logs { return logs{s.Sum + math.Log2(x), s.Count + 1} },
		func(a, b logs) logs { return logs{a.Sum + b.Sum, a.Count + b.Count} },
		func(s logs) float64 { return math.Exp2(s.Sum / float64(s.Count)) }))
}

// This uses the scalar, table and aggregate functions that init registers.
func Example_functions() {
	ctx, engine := context.Background(), must(flowsql.Open(flowsql.Options{}))
	defer func() { check(engine.Close()) }()
	printAll(engine.Query(ctx, "SELECT hypotenuse(3, 4), hypotenuse(3, NULL)"))
	printAll(engine.Query(ctx, "SELECT word FROM words('to be or not') WHERE place > 2"))
	printAll(engine.Query(ctx, "SELECT geometric_mean(x) FROM (VALUES (2), (8), (NULL)) AS t (x)"))
	// Output:
	// 5 <nil>
	// or
	// not
	// 4
}
