package main

import (
	"fmt"
	"log"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/flowsql/flowsql/internal/client"
)

// table is a TPC-H table. Its sample is kept as NAME_sample, from which deleted rows come back.
type table struct {
	name   string
	key    string // An expression with a different integer for each row.
	sample string // A condition on the rows of its file, in which $n is the sampling interval.
}

// tables has each table after those that its sample depends on. Whole customers and parts are
// sampled, so that sums over their line items are as in the full data. So are the largest
// orders, which are too rare to be met by chance.
var tables = []table{
	{"lineitem", "l_orderkey * 8 + l_linenumber", `l_partkey % $n = 0 OR l_orderkey IN (
		SELECT o_orderkey FROM 'orders.parquet' WHERE o_custkey % $n = 0
		UNION ALL (SELECT o_orderkey FROM 'orders.parquet' ORDER BY o_totalprice DESC, o_orderkey LIMIT 100))`},
	{"orders", "o_orderkey", "o_orderkey IN (SELECT l_orderkey FROM lineitem_sample)"},
	{"customer", "c_custkey", "c_custkey % $n = 0 OR c_custkey IN (SELECT o_custkey FROM orders_sample)"},
	{"partsupp", "ps_partkey::bigint * 1000000 + ps_suppkey", "ps_partkey % $n = 0 OR (ps_partkey, ps_suppkey) IN (SELECT l_partkey, l_suppkey FROM lineitem_sample)"},
	{"part", "p_partkey", "p_partkey IN (SELECT ps_partkey FROM partsupp_sample)"},
	{"supplier", "s_suppkey", "s_suppkey IN (SELECT ps_suppkey FROM partsupp_sample)"},
	{"nation", "n_nationkey", "true"},
	{"region", "r_regionkey", "true"},
}

// The shares of a sample's rows. About a tenth is missing at any time.
const percentLoaded, percentDeleted, percentRestored = 90, 5, 50

// some returns a condition that holds for a share of the table's rows, chosen by a random hash of the key.
func (t table) some(percent int, random *rand.Rand) string {
	const prime = 1<<31 - 1
	return fmt.Sprintf("((%s)::bigint %% %d * %d + %d) %% %[2]d %% 100 < %[5]d", t.key, prime, 1+random.IntN(prime-1), random.IntN(prime), percent)
}

func load(conn client.Conn, interval int, random *rand.Rand) error {
	for _, t := range tables {
		loaded, err := execute(conn, fmt.Sprintf(`
			CREATE TABLE %s_sample AS SELECT * FROM '%[1]s.parquet' WHERE %[2]s;
			CREATE TABLE %[1]s (LIKE %[1]s_sample);
			INSERT INTO %[1]s SELECT * FROM %[1]s_sample WHERE %[3]s`,
			t.name, strings.ReplaceAll(t.sample, "$n", strconv.Itoa(interval)), t.some(percentLoaded, random)))
		if err != nil {
			return fmt.Errorf("loading %s: %w", t.name, err)
		}
		log.Printf("%s: %d rows", t.name, loaded.affected)
	}
	return nil
}

// change deletes from and inserts into every table, in a random order and in transactions of random lengths.
func change(conn client.Conn, random *rand.Rand) (rows int, err error) {
	var statements []string
	for _, t := range tables {
		statements = append(statements,
			fmt.Sprintf("DELETE FROM %s WHERE %s", t.name, t.some(percentDeleted, random)),
			fmt.Sprintf("INSERT INTO %s SELECT * FROM %[1]s_sample WHERE %[2]s AND %[3]s NOT IN (SELECT %[3]s FROM %[1]s)", t.name, t.some(percentRestored, random), t.key))
	}
	random.Shuffle(len(statements), func(i, j int) { statements[i], statements[j] = statements[j], statements[i] })
	for len(statements) > 0 {
		n := 1 + random.IntN(len(statements))
		done, err := execute(conn, strings.Join(statements[:n], "; "))
		if err != nil {
			return rows, err
		}
		rows, statements = rows+done.affected, statements[n:]
	}
	return rows, nil
}
