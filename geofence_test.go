package flowsql_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/internal/enginetest"
)

// fenceData makes rows of an id, a key and a geometry. All is on a small grid, so that many points are on boundaries.
type fenceData struct {
	*rand.Rand
	lastID int
}

func (d *fenceData) rows(n int, geometry func() string) string {
	rows := make([]string, n)
	for i := range rows {
		d.lastID++
		rows[i] = fmt.Sprintf("(%d, nullif(%d, 0), '%s')", d.lastID, d.IntN(3), geometry())
		if d.IntN(30) == 0 {
			rows[i] = fmt.Sprintf("(%d, 1, %s)", d.lastID, []string{"NULL", "'POINT EMPTY'"}[d.IntN(2)])
		}
	}
	return strings.Join(rows, ", ")
}

func (d *fenceData) pair() string  { return fmt.Sprint(d.IntN(24), d.IntN(24)) }
func (d *fenceData) point() string { return "POINT(" + d.pair() + ")" }

func (d *fenceData) zone() string {
	x, y, size := d.IntN(20), d.IntN(20), 4+d.IntN(4)
	square := func(in int) string {
		return fmt.Sprintf("(%[1]d %[2]d, %[3]d %[2]d, %[3]d %[4]d, %[1]d %[4]d, %[1]d %[2]d)", x+in, y+in, x+size-in, y+size-in)
	}
	triangle := fmt.Sprintf("(%[1]s, %s, %s, %[1]s)", d.pair(), d.pair(), d.pair())
	return []string{
		"POLYGON(" + triangle + ")", "POLYGON(" + square(0) + ")", "POLYGON(" + square(0) + ", " + square(1) + ")",
		"MULTIPOLYGON((" + square(0) + "), (" + triangle + "))", d.point(),
	}[d.IntN(5)]
}

// fenceQueries returns joins of p and z of every kind, on a condition.
func fenceQueries(condition string) (queries []string) {
	for _, besides := range []string{"", " AND p.k = z.k", " AND (p.id + z.id) % 3 > 0"} {
		on := condition + besides
		for _, kind := range []string{"INNER", "LEFT", "RIGHT", "FULL"} {
			queries = append(queries, "SELECT p.id AS a, z.id AS b FROM p "+kind+" JOIN z ON "+on)
		}
		queries = append(queries,
			"SELECT z.id AS a, 0 AS b FROM z WHERE EXISTS (SELECT FROM p WHERE "+on+")",
			"SELECT p.id AS a, 0 AS b FROM p WHERE NOT EXISTS (SELECT FROM z WHERE "+on+")")
	}
	return queries
}

const createFenceTables = "CREATE TABLE p (id int, k int, g geometry); CREATE TABLE z (id int, k int, g geometry);"

// unindexed is a containment that the planner does not know for one.
const unindexed = "ST_Contains(z.g, p.g)::int > 0"

func TestIndexedJoinsAgreeWithUnindexedOnes(t *testing.T) {
	for seed, condition := range firstIfShort("ST_Contains(z.g, p.g)", "ST_Within(p.g, z.g)", "ST_Contains(z.g, p.g)") {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			options := flowsql.Options{BatchSize: []int{50, 0, 7}[seed], Threads: 3 - seed, DataDir: t.TempDir()}
			db, data := enginetest.Open(t, options), &fenceData{Rand: rand.New(rand.NewPCG(uint64(seed), 1))}
			db.Exec(createFenceTables + "INSERT INTO z VALUES " + data.rows(40, data.zone))
			indexed, plain := fenceQueries(condition), fenceQueries(unindexed)
			for i, query := range indexed {
				db.Exec(fmt.Sprintf("CREATE MATERIALIZED VIEW v%d AS %s", i, query))
				if !strings.Contains(db.Exec("EXPLAIN "+query+" EMIT CHANGES"), "spatial index") || strings.Contains(db.Exec("EXPLAIN "+plain[i]), "spatial index") {
					t.Fatalf("%s: only it, and not its twin, should be indexed", query)
				}
			}
			for round := range 4 {
				db.Exec("INSERT INTO p VALUES " + data.rows(100, data.point))
				db.Exec(fmt.Sprintf("DELETE FROM z WHERE id %% 5 = %d; INSERT INTO z VALUES %s", round, data.rows(10, data.zone)))
				db.Exec("INSERT INTO p VALUES " + data.rows(60, data.point))
				db.Exec(fmt.Sprintf("UPDATE z SET g = '%s' WHERE id %% 17 = %d", data.zone(), round))
				db.Exec(fmt.Sprintf("DELETE FROM p WHERE id %% 3 = %d", round))
				switch round {
				case 1:
					db.Exec("CHECKPOINT")
					db.Close()
					db = enginetest.Open(t, options)
				case 2:
					db.Exec("INSERT INTO p VALUES " + data.rows(5, func() string { return "MULTIPOINT(" + data.pair() + ", " + data.pair() + ")" }))
				}
				for i, query := range indexed {
					want := db.Exec(plain[i] + " ORDER BY a, b")
					for _, got := range []string{query, fmt.Sprint("SELECT * FROM v", i)} {
						if db.Exec(got+" ORDER BY a, b") != want || want == "" {
							t.Fatalf("round %d: %s, for %s, does not give %.200s", round, got, query, want)
						}
					}
				}
			}
		})
	}
}

func TestPolygonsThatDoNotFitInMemory(t *testing.T) {
	const (
		zones  = `(SELECT i, format('POLYGON((%s 0, %s 0, %1$s 2, %1$s 0))', i, i + 2)::geometry AS g, repeat('x', 2000) || i AS note FROM generate_series(0, 9999) i) z`
		points = `(SELECT ST_Point(i + 0.25, 0.5) AS g FROM generate_series(-5000, 9999) i) p`
	)
	db := enginetest.Open(t, flowsql.Options{MemoryLimit: 16 << 20})
	query := "SELECT count(*), count(z.i), sum(substr(note, 2001)::int) FROM " + points + " LEFT JOIN " + zones + " ON ST_Contains(z.g, p.g)"
	// The point i is in the triangles i and i - 1.
	if got, want := db.Exec(query), fmt.Sprint(5000+19999, 19999, 9999*10000-9999); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if plan := db.Exec("EXPLAIN ANALYZE " + query); !strings.Contains(plan, "spatial index") || !strings.Contains(plan, "spilled") {
		t.Errorf("the join was not both indexed and spilled: %s", plan)
	}
}
