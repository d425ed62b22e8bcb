package sqltest

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/flowsql/flowsql/internal/servertest"
)

var kills = flag.Int("kills", 6, "how often to kill the server")

// survive kills a server again and again while write adds rows, and demands each row once in the view seen and in the table written.
// Given the last n so far, write returns the new last.
func survive(t *testing.T, server *servertest.Process, write func(last int) (int, error)) {
	ctx, stop := context.WithCancel(t.Context())
	var (
		writing sync.WaitGroup
		last    int
	)
	defer writing.Wait()
	defer stop()
	writing.Go(func() {
		for pace, err := time.Tick(10*time.Millisecond), error(nil); ctx.Err() == nil; <-pace {
			if last, err = write(last); err != nil {
				t.Error(err)
				return
			}
		}
	})
	for round := range *kills {
		if round%2 == 0 { // The other kills may land in the recovery.
			servertest.Await(t, server.URL, "SELECT count(*) > "+server.Exec("SELECT count(*) FROM seen")+" FROM written", "t")
		}
		server.RestartWithin(200 * time.Millisecond)
	}
	stop()
	writing.Wait()
	servertest.Await(t, server.URL, tally+"seen", tallyOf(last))
	servertest.Await(t, server.URL, tally+"written", tallyOf(last))
	t.Logf("%d kills, %d rows", *kills, last)
}

func TestRotatedLogToFilesAcrossCrashes(t *testing.T) {
	server := servertest.StartProcess(t, "--checkpoint-interval", "100ms")
	server.Exec(`CREATE STREAM s (n int) WITH (path = 'app.log*', format = 'json', follow = true, poll_interval = '5 milliseconds');
		CREATE MATERIALIZED VIEW seen AS TABLE s;
		CREATE SINK out WITH (connector = 'file', path = 'out', compression = 'zstd', roll_interval = '20 milliseconds') AS TABLE s;
		CREATE STREAM written (n int) WITH (path = 'out/*.csv.zst', follow = true)`)
	log, random := filepath.Join(server.Dir, "app.log"), rand.New(rand.NewPCG(3, 4))
	survive(t, server, func(last int) (int, error) {
		next := last + 1 + random.IntN(200)
		lines := numbers(last+1, next)
		cut := random.IntN(len(lines))
		for _, part := range []string{lines[:cut], lines[cut:]} {
			if err := appendTo(log, part); err != nil {
				return 0, err
			}
		}
		switch old := fmt.Sprint(log, ".", next); random.IntN(40) {
		case 0:
			return next, os.Rename(log, old)
		case 1:
			content, err := os.ReadFile(log)
			if err == nil {
				err = os.WriteFile(old, content, 0o600)
			}
			if err == nil {
				err = os.Truncate(log, 0)
			}
			return next, err
		}
		return next, nil
	})
}

func bucketCrashes(s *site, w *seaweed) {
	server := servertest.StartProcess(s.t, "--checkpoint-interval", "100ms")
	server.Exec("CREATE STREAM s (n int)" + w.with("crashes/in/*.json", ", follow = true, poll_interval = '20 milliseconds'") +
		"; CREATE MATERIALIZED VIEW seen AS TABLE s; CREATE STREAM written (n int)" + w.with("crashes/out/*.csv", ", follow = true") +
		"; CREATE SINK out" + w.with("crashes/out", ", roll_interval = '20 milliseconds'") + " AS TABLE s")
	pace := time.Tick(50 * time.Millisecond)
	survive(s.t, server, func(last int) (int, error) {
		<-pace
		return last + 500, w.tryPut(s.t, fmt.Sprintf("crashes/in/%d.json", last), numbers(last+1, last+500))
	})
}
