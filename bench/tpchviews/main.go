// Command tpchviews checks that the 22 TPC-H queries, as materialized views, keep giving their
// batch answers while rows are inserted into and deleted from every table.
//
//	go run ./bench/tpchviews [flags] DIR
//
// DIR holds the tables, as lineitem.parquet and so on, and the queries, as q01.sql or q1.sql to q22.sql.
// It exits with 1 on a difference or an error.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"time"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/internal/client"
)

var (
	sample = flag.Int("sample", 100, "load one customer and one part in `N`, with their line items and all that those refer to")
	rounds = flag.Int("rounds", 10, "rounds of changes")
	seed   = flag.Uint64("seed", 1, "seed of the changes")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if flag.NArg() != 1 || *sample < 1 || *rounds < 0 {
		log.Print("usage: tpchviews [flags] DIR")
		flag.PrintDefaults()
		os.Exit(2)
	}
	if err := run(flag.Arg(0)); err != nil {
		log.Fatal(err)
	}
}

func run(dir string) (err error) {
	views, err := readViews(dir)
	if err != nil {
		return err
	}
	conn, err := client.Embed(flowsql.Options{}, file.Anywhere(dir), client.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, conn.Close()) }()

	random := rand.New(rand.NewPCG(*seed, 0))
	if err := load(conn, *sample, random); err != nil {
		return err
	}
	for _, v := range views {
		v.create(conn)
		v.check(conn, 0)
	}
	for round := 1; round <= *rounds; round++ {
		start := time.Now()
		changed, err := change(conn, random)
		if err != nil {
			return err
		}
		log.Printf("round %d: %d rows inserted or deleted in %v", round, changed, time.Since(start).Round(time.Millisecond))
		for _, v := range views {
			v.check(conn, round)
		}
	}
	return report(views)
}

func report(views []*view) error {
	right := 0
	fmt.Println("view  most rows  rounds that changed it  result")
	for _, v := range views {
		result := "right"
		if v.err != nil {
			result = v.err.Error()
		} else {
			right++
		}
		fmt.Printf("%-4s %10d %23d  %s\n", v.name, v.mostRows, v.changes, result)
	}
	if right < len(views) {
		return fmt.Errorf("only %d of %d views are right", right, len(views))
	}
	fmt.Printf("all %d views are right\n", right)
	return nil
}
