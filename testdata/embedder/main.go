// Command embedder embeds FlowSQL from another module, and adds a function and a connector.
package main

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/vector"
)

// words is a source with a row for each word of its option text.
type words []string

func newWords(_ context.Context, d connector.Definition) (connector.Source, error) {
	return words(strings.Fields(d.Options.Required("text", "some words"))), d.Options.Finish()
}

func (words) Columns() []vector.Field {
	return []vector.Field{{Name: "word", Type: vector.Text.Type()}}
}
func (w words) EstimateRows() int64 { return int64(len(w)) }

func (w words) Open(scan connector.Scan) ([]connector.Split, error) {
	rows := &vector.Batch{Columns: []*vector.Vector{vector.OfStrings(vector.Text.Type(), w...)}, Rows: len(w)}
	return []connector.Split{connector.SplitOf("words", rows.Select(scan.Columns))}, nil
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	check(flowsql.RegisterConnector("words", connector.Connector{Source: newWords}))
	check(flowsql.RegisterScalar("shout", func(word string) (string, error) { return strings.ToUpper(word) + "!", nil }))

	ctx := context.Background()
	engine, err := flowsql.Open(flowsql.Options{})
	check(err)
	_, err = engine.Exec(ctx, "CREATE STREAM speech WITH (connector = 'words', text = 'to be or not to be')")
	check(err)
	rows, err := engine.Query(ctx, "SELECT shout(word), count(*) FROM speech GROUP BY 1 HAVING count(*) > 1 ORDER BY 1")
	for check(err); rows.Next(); {
		fmt.Println(rows.Values()...)
	}
	check(rows.Err())
	check(engine.Close())
}
