package sqltest

import (
	"context"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"
)

// follow keeps the stream s, which has the column n, in the view seen.
func (s *site) follow(path, more string) {
	s.t.Helper()
	s.Exec(fmt.Sprintf(`CREATE STREAM s (n int) WITH (path = '%s', follow = true, poll_interval = '5 milliseconds'%s);
		CREATE MATERIALIZED VIEW seen AS TABLE s`, path, more))
}

func (s *site) awaitUpTo(last int) {
	s.t.Helper()
	s.Await(tally+"seen", tallyOf(last))
}

func (s *site) awaitFailure(cause string) {
	s.t.Helper()
	s.Await("SELECT state, error LIKE '%"+cause+"%' FROM flowsql.queries WHERE name = 'seen'", "failed t")
}

func TestFollowWaitsForTheEndOfARecord(t *testing.T) {
	s := newSite(t)
	s.Exec(`CREATE STREAM s (n int, note text) WITH (path = 'in/*.csv', follow = true, poll_interval = '5 milliseconds');
		CREATE MATERIALIZED VIEW seen AS TABLE s`)
	const rows = "SELECT n, replace(note, E'\\n', '/') FROM "
	s.add("in/a.csv", "\ufeffno")
	s.add("in/b.csv", "n,note\n0,other\n")
	want := "0 other"
	s.Await(rows+"seen", want)
	for _, step := range [][2]string{
		{"te;n\r\nx;1\r\ny;2", "1 x"}, {"2\r\n\"two\n", "22 y"}, {"lines\";30\r\n\xc3", "30 two/lines"}, {"\xa9;40\r\n", "40 é"},
	} {
		s.add("in/a.csv", step[0])
		want += "; " + step[1]
		s.Await(rows+"seen ORDER BY 1", want)
		s.expect(rows+"s ORDER BY 1", want)
		s.restart(func() {})
	}
}

// Each way to rotate is tried under a pattern that names the old file and one that does not, with the engine up and down.
func TestFollowThroughRotations(t *testing.T) {
	rotations := map[string]func(s *site, old string){
		"rename": func(s *site, old string) { s.rename("app.log", old) },
		"copy and truncate": func(s *site, old string) {
			s.add(old, s.read("app.log"))
			must(s.t, os.Truncate(s.at("app.log"), 0))
		},
	}
	for how, rotate := range rotations {
		for _, pattern := range []string{"app.log", "app.log*"} {
			for _, isDown := range []bool{false, true} {
				t.Run(fmt.Sprint(how, ",", pattern, ",down=", isDown), func(t *testing.T) {
					t.Parallel()
					s := newSite(t)
					s.add("app.log", numbers(1, 10))
					s.follow(pattern, ", format = 'json'")
					for last := 10; last < 70; last += 20 {
						s.awaitUpTo(last)
						step := func() {
							s.add("app.log", numbers(last+1, last+10))
							rotate(s, fmt.Sprint("app.log.", last))
							s.add("app.log", numbers(last+11, last+20))
						}
						if isDown {
							s.restart(step)
						} else {
							step()
						}
					}
					s.awaitUpTo(70)
					s.restart(func() { s.add("app.log", numbers(71, 71)) })
					s.awaitUpTo(71)
				})
			}
		}
	}
}

func TestFollowOutlastsAMissingDirectory(t *testing.T) {
	const state = "SELECT state, error LIKE '%are not there%' FROM flowsql.queries WHERE name = 'seen'"
	for _, pattern := range []string{"in/*.json", "in/a.json", "in"} {
		s := newSite(t)
		s.add("in/a.json", numbers(1, 2))
		s.follow(pattern, "")
		s.awaitUpTo(2)

		s.rename("in", "away")
		s.Await(state, "retrying t")
		s.add("away/a.json", numbers(3, 3))
		s.rename("away", "in")
		s.awaitUpTo(3)

		// A mount point without its mount, or a start in the wrong directory.
		s.restart(func() {
			s.rename("in", "away")
			must(t, os.Mkdir(s.at("in"), 0o700))
		})
		s.Await(state, "retrying t")
		s.Exec("CHECKPOINT")
		s.restart(func() {
			must(t, os.Remove(s.at("in")))
			s.rename("away", "in")
		})
		s.add("in/a.json", numbers(4, 4))
		s.awaitUpTo(4)
	}
}

func TestFollowTakesALastLineOnceItsFileIsRotatedAway(t *testing.T) {
	s := newSite(t)
	s.add("app.csv", "n\n1\n2")
	s.follow("app.csv", "")
	s.awaitUpTo(1)
	s.rename("app.csv", "app.csv.1")
	s.awaitUpTo(2)
}

func TestFollowStartsOverInATruncatedOrReplacedFile(t *testing.T) {
	s := newSite(t)
	s.add("a.csv", "n\n1\n2\n3\n")
	s.follow("*.csv", "")
	s.awaitUpTo(3)
	must(t, os.WriteFile(s.at("a.csv"), []byte("n\n4\n"), 0o600))
	s.awaitUpTo(4)
	must(t, os.WriteFile(s.at("a.csv"), []byte("other,n\nx,5\nx,6\nx,7\n"), 0o600))
	s.awaitUpTo(7)
	s.restart(func() {
		must(t, os.Remove(s.at("a.csv")))
		s.add("a.csv", "other,n\nx,8\nx,9\nx,10\nx,11\n")
	})
	s.awaitUpTo(11)
	s.Exec("COPY (SELECT 'x' AS other, generate_series(8, 12) AS n) TO 'a.csv' (header)") // The same rows, and one more.
	s.awaitUpTo(12)
}

func TestFollowTakesWholeFilesOnce(t *testing.T) {
	for _, extension := range []string{"parquet", "jsonl.gz", "jsonl.zst", "arrow"} {
		t.Run(extension, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			part := func(first, last int) string {
				s.Exec(fmt.Sprintf("COPY (SELECT generate_series(%d, %d) AS n) TO 'draft.%s'", first, last, extension))
				return s.read("draft." + extension)
			}
			name := func(stem string) string { return "in/" + stem + "." + extension }
			s.follow(name("**/*"), "")
			slow, later := part(101, 200), part(201, 300)
			s.add(name("slow"), slow[:len(slow)/2])
			s.add(name("deep/first"), part(1, 100))
			s.awaitUpTo(100)
			s.add(name("slow"), slow[len(slow)/2:])
			s.awaitUpTo(200)
			s.restart(func() {
				s.rename(name("slow"), name("renamed"))
				s.add(name("later"), later)
			})
			s.awaitUpTo(300)
			s.expect(tally+"s", tallyOf(300))
		})
	}
}

func TestFollowMoreFilesThanAreKeptOpen(t *testing.T) {
	s := newSite(t)
	s.Exec(`CREATE STREAM s (n int, part int) WITH (path = 'in', format = 'json', follow = true, poll_interval = '5 milliseconds');
		CREATE MATERIALIZED VIEW seen AS TABLE s`)
	for round := range 2 {
		for part := 1; part <= 100; part++ {
			s.add(fmt.Sprintf("in/part=%d/a.json", part), numbers(round*100+part, round*100+part))
		}
		s.awaitUpTo(round*100 + 100)
		s.restart(func() {})
	}
	s.expect("SELECT count(*) FROM seen WHERE part % 100 = n % 100", "200")
}

func TestFollowMovesTheWatermark(t *testing.T) {
	s := newSite(t)
	s.add("a.csv", "ts\n2024-01-01 00:00:10\n2024-01-01 00:00:20\n2024-01-01 00:01:00\n")
	s.Exec(`CREATE STREAM s (ts timestamp, WATERMARK FOR ts AS ts) WITH (path = 'a.csv', follow = true, poll_interval = '5 milliseconds');
		CREATE MATERIALIZED VIEW counts AS SELECT window_end, count(*) FROM TUMBLE(s, ts, INTERVAL '1 minute') GROUP BY 1 EMIT AFTER WATERMARK`)
	const counts = "SELECT window_end::time, count FROM counts ORDER BY 1"
	s.Await(counts, "00:01:00 2")
	s.rename("a.csv", "a.csv.1")
	s.add("a.csv", "ts\n2024-01-01 00:01:30\n2024-01-01 00:02:00\n")
	s.Await(counts, "00:01:00 2; 00:02:00 2")
}

func TestFollowFromNowOn(t *testing.T) {
	s := newSite(t)
	s.add("a.csv", "n\n1\n2")
	s.Exec("CREATE STREAM s WITH (path = '*.csv', follow = true, poll_interval = '5 milliseconds'); SET stream_start = 'latest'")
	s.Exec("BEGIN; DECLARE c CURSOR FOR SELECT n FROM s EMIT CHANGES")
	s.add("a.csv", "2\n3\n")
	s.Await("FETCH 1 FROM c", "+ 22")
	s.Await("FETCH 1 FROM c", "+ 3")
}

func TestFollowNamesABadRow(t *testing.T) {
	s := newSite(t)
	s.add("a.csv", "n\n1\n")
	s.follow("a.csv", "")
	s.Exec(`CREATE STREAM lenient (n int) WITH (path = 'a.csv', follow = true, poll_interval = '5 milliseconds', on_error = 'skip');
		CREATE MATERIALIZED VIEW kept AS TABLE lenient`)
	s.awaitUpTo(1)
	s.add("a.csv", "bad\n2\n")
	s.awaitFailure("bad")
	s.Await(tally+"kept", tallyOf(2))
	s.Await("SELECT count(*) FROM flowsql.rejected_rows r WHERE r::text LIKE '%a.csv, line 3%'", "1")
}

func TestFollowStaysUnderTheDirectory(t *testing.T) {
	s, outside := newSite(t), t.TempDir()
	must(t, appendTo(outside+"/secret.json", numbers(100, 100)))
	s.add("in/a.json", numbers(1, 1))
	must(t, os.Symlink(outside, s.at("in/door")))
	for _, path := range []string{"../**/*.json", outside, outside + "/**", "in/door", "in/door/**/*.json", "in/**/../../../*/*.json", "-", "/dev/stdin"} {
		s.Refuse("CREATE STREAM wrong (n int) WITH (format = 'json', follow = true, path = '"+path+"')", "42501")
		s.Refuse("SELECT * FROM '"+path+"'", "42501")
		s.Refuse("CREATE TEMP TABLE IF NOT EXISTS t (n int); COPY t FROM '"+path+"' (format json)", "42501")
	}
	s.follow("in/**/*.json", "")
	s.awaitUpTo(1)
	must(t, os.Symlink(outside+"/secret.json", s.at("in/link.json")))
	s.Await("SELECT state, error LIKE '%permission denied%' FROM flowsql.queries WHERE name = 'seen'", "retrying t")
	must(t, os.Remove(s.at("in/link.json")))
	s.add("in/a.json", numbers(2, 2))
	s.awaitUpTo(2)
	s.Await("SELECT state FROM flowsql.queries WHERE name = 'seen'", "running")
}

func TestCompressedFileThatIsCutShort(t *testing.T) {
	s := newSite(t)
	for _, extension := range []string{".csv.gz", ".csv.zst"} {
		s.Exec("COPY (SELECT generate_series(1, 5000) AS n) TO 'a" + extension + "' (header); COPY (SELECT 5001) TO 'b" + extension + "'")
		whole := s.read("a" + extension)
		s.add("joined"+extension, whole+s.read("b"+extension))
		s.expect(tally+"'joined"+extension+"'", tallyOf(5001))
		for _, length := range []int{0, 3, len(whole) / 2, len(whole) - 1} {
			must(t, os.WriteFile(s.at("cut"+extension), []byte(whole[:length]), 0o600))
			s.Refuse(tally+"'cut"+extension+"'", "is cut short or damaged")
		}
	}
}

// Files with one header look like copies of each other for as long as one has no rows.
func TestFollowTellsASiblingFromACopy(t *testing.T) {
	s := newSite(t)
	s.add("a.csv", "n\n1\n")
	s.follow("*.csv", "")
	s.awaitUpTo(1)
	s.add("a-2.csv", "n\n")
	s.add("b.csv", "n\n2\n")
	s.awaitUpTo(2)
	s.add("a-2.csv", "3\n")
	var writing sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	defer writing.Wait()
	defer stop()
	writing.Go(func() {
		for pace := time.Tick(50 * time.Millisecond); ctx.Err() == nil; <-pace {
			if err := appendTo(s.at("a-2.csv"), "\n"); err != nil {
				t.Error(err)
			}
		}
	})
	s.awaitUpTo(3)
}

func TestFollowDoesNotTakeAnOlderFileForACopy(t *testing.T) {
	s := newSite(t)
	s.add("a.csv.1", "n\n100\n")
	must(t, os.Chtimes(s.at("a.csv.1"), time.Time{}, time.Now().Add(-time.Hour)))
	s.add("a.csv", "n\n")
	s.add("b.csv", "n\n1\n")
	s.follow("*.csv", "")
	s.awaitUpTo(1)
	must(t, os.Remove(s.at("a.csv")))
	s.add("c.csv", "n\n2\n")
	s.awaitUpTo(2)
	s.add("c.csv", "3\n")
	s.awaitUpTo(3)
}
