// Command geofence times a join of generated trips, two points each, to the polygons of a GeoJSON file:
// in batch, as a stream, and as a stream against a table that could change. It checks every trip's answer by brute force.
//
//	go run ./bench/geofence -polygons neighborhoods.geojson
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/paulmach/orb"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/connector/file"
)

const tripColumns = "(id bigint, x1 float8, y1 float8, x2 float8, y2 float8)"

// joined gives each trip with the zones of its two ends, or 0 for none. Its blanks are the trips, the zones and how those are read.
const joined = `SELECT t.id, coalesce(a.zone, 0) AS pickup, coalesce(b.zone, 0) AS dropoff FROM %[1]s t
	LEFT JOIN %[2]s AS a ON ST_Contains(a.geometry, ST_Point(x1, y1))
	LEFT JOIN %[2]s AS b ON ST_Contains(b.geometry, ST_Point(x2, y2)) %[3]s`

var modes = []struct{ name, trips, zones, emit string }{
	{"batch", "trips", "zones", ""},
	{"stream", "trip_stream", "zones", "EMIT AFTER WATERMARK"},
	{"side input", "trip_stream", "stored_zones FOR SYSTEM_TIME AS OF now()", "EMIT AFTER WATERMARK"},
}

type trip [2]orb.Point

// match is a row of the join.
type match struct{ trip, pickup, dropoff int64 }

func main() {
	polygons := flag.String("polygons", "", "a GeoJSON file of polygons")
	count := flag.Int("trips", 5_000_000, "trips to generate")
	runs := flag.Int("runs", 5, "runs of each query, of which the median is shown")
	if flag.Parse(); *polygons == "" || *count < 1 || *runs < 1 {
		log.Fatal("usage: geofence -polygons FILE [-trips N] [-runs N]")
	}
	if err := run(*polygons, *count, *runs); err != nil {
		log.Fatal(err)
	}
}

func run(polygons string, count, runs int) error {
	zones, err := readZones(polygons)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "geofence")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	engine, err := flowsql.Open(flowsql.Options{Files: file.Anywhere("")})
	if err != nil {
		return err
	}
	defer func() { _ = engine.Close() }()
	trips := generate(zones, count)
	if err := load(engine, trips, polygons, filepath.Join(dir, "trips.arrow")); err != nil {
		return err
	}
	want, inside := bruteForce(zones, trips)
	fmt.Printf("%d trips, %d zones, %.0f%% of the points in one, %d threads\n", count, len(zones), 50*float64(inside)/float64(count), runtime.GOMAXPROCS(0))
	for _, mode := range modes {
		var took []time.Duration
		for range runs {
			got, elapsed, err := query(engine, fmt.Sprintf(joined, mode.trips, mode.zones, mode.emit))
			if err != nil {
				return fmt.Errorf("%s: %w", mode.name, err)
			}
			if err := compare(got, want); err != nil {
				return fmt.Errorf("%s: WRONG ANSWER: %w", mode.name, err)
			}
			took = append(took, elapsed)
		}
		slices.Sort(took)
		fmt.Printf("%-10s  %5.2f million trips a second, equal to brute force\n", mode.name, float64(count)/took[runs/2].Seconds()/1e6)
	}
	return nil
}

// generate puts each point in the box of a zone, so that most are in a zone and few are quickly ruled out.
func generate(zones []zone, count int) []trip {
	random, trips := rand.New(rand.NewPCG(1, 2)), make([]trip, count)
	for i := range trips {
		for end := range 2 {
			box := zones[random.IntN(len(zones))].box
			for axis := range 2 {
				trips[i][end][axis] = box.Min[axis] + random.Float64()*(box.Max[axis]-box.Min[axis])
			}
		}
	}
	return trips
}

// load makes the relations. The trips are read from an Arrow file, so that their stream ends.
func load(engine *flowsql.Engine, trips []trip, polygons, tripFile string) error {
	ctx := context.Background()
	fields := []arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64}}
	for _, name := range []string{"x1", "y1", "x2", "y2"} {
		fields = append(fields, arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Float64})
	}
	record := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	for id, t := range trips {
		record.Field(0).(*array.Int64Builder).Append(int64(id))
		for i := range 4 {
			record.Field(1 + i).(*array.Float64Builder).Append(t[i/2][i%2])
		}
	}
	if _, err := engine.Exec(ctx, "CREATE TABLE generated "+tripColumns); err != nil {
		return err
	}
	if err := engine.Append(ctx, "generated", record.NewRecordBatch()); err != nil {
		return err
	}
	quoted := func(path string) string { return "'" + strings.ReplaceAll(path, "'", "''") + "'" }
	_, err := engine.Exec(ctx, fmt.Sprintf(`COPY generated TO %[1]s; DROP TABLE generated;
		CREATE TABLE trips %[2]s WITH (connector = 'file', path = %[1]s);
		CREATE STREAM trip_stream %[2]s WITH (connector = 'file', path = %[1]s);
		CREATE TABLE features (geometry geometry) WITH (connector = 'file', path = %[3]s, format = 'geojson');
		CREATE VIEW zones AS SELECT row_number() OVER () AS zone, geometry FROM features;
		CREATE TABLE stored_zones AS SELECT * FROM zones`, quoted(tripFile), tripColumns, quoted(polygons)))
	return err
}

// query times a query from its text to its last row, which includes reading and indexing the polygons.
func query(engine *flowsql.Engine, text string) (matches []match, elapsed time.Duration, err error) {
	runtime.GC()
	started := time.Now()
	rows, err := engine.Query(context.Background(), text)
	if err != nil {
		return nil, 0, err
	}
	var records []arrow.RecordBatch
	for record, err := range rows.Records() {
		if err != nil {
			return nil, 0, err
		}
		records = append(records, record)
	}
	elapsed = time.Since(started)
	for _, record := range records {
		at := func(column, row int) int64 { return record.Column(column).(*array.Int64).Value(row) }
		for row := range int(record.NumRows()) {
			matches = append(matches, match{at(0, row), at(1, row), at(2, row)})
		}
	}
	return matches, elapsed, rows.Close()
}
