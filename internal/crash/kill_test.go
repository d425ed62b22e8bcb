package crash

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

var (
	isLong = flag.Bool("long", false, "kill the server 200 times")
	seed   = flag.Uint64("seed", 1, "the seed of the writes, the options and the delays")
)

// trial is one data directory, and the clients that know what it must hold.
type trial struct {
	*testing.T
	program, dir string
	random       *rand.Rand
	writers      []*writer
	minute       time.Time     // That of the next events.
	copies       int           // How many sinks of the file there are.
	startUp      time.Duration // How long the last whole one took.
}

func TestKilledServerLosesNothing(t *testing.T) {
	kills := 8
	if *isLong {
		kills = 200
	}
	r := &trial{T: t, program: buildProgram(t), dir: t.TempDir(), random: rand.New(rand.NewPCG(*seed, 0)), minute: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
	for i := range writerCount {
		r.writers = append(r.writers, &writer{
			number: i, random: rand.New(rand.NewPCG(*seed, uint64(i+1))), events: map[int64]int{}, tickets: map[int64]int64{}, accounts: map[int]int{},
		})
	}
	t.Logf("seed %d", *seed)
	r.define()
	early := 0
	for kill := 1; kill <= kills && !t.Failed(); kill++ {
		if kill%4 == 2 {
			early++
			r.killWhileStarting()
			continue
		}
		s, url := r.serve()
		if kill%20 == 5 {
			r.check(url, false)
		}
		if kill%12 == 3 {
			r.killWhileCopying(s, url)
		} else {
			r.killWhileWriting(s, url)
		}
	}
	// The second start is from a directory that was closed in good order.
	for range 2 {
		s, url := r.serve()
		r.check(url, true)
		s.stop()
	}
	var acknowledged, doubts, kept, rows int
	for _, w := range r.writers {
		acknowledged, doubts, kept = acknowledged+w.acknowledged, doubts+w.doubts, kept+w.doubtsKept
		for _, count := range w.events {
			rows += count
		}
	}
	t.Logf("%d kills, %d of them at start-up; %d writes acknowledged, and %d interrupted, of which %d were kept; %d events", kills, early, acknowledged, doubts, kept, rows)
}

func (r *trial) start() *server {
	pick := func(values ...string) string { return values[r.random.IntN(len(values))] }
	return startServer(r.T, r.program, r.dir, "--threads", pick("1", "2", "3", "8"), "--checkpoint-interval", pick("5ms", "50ms", "300ms", "1h"))
}

func (r *trial) serve() (*server, string) {
	began := time.Now()
	s := r.start()
	url := s.awaitURL()
	r.startUp = time.Since(began)
	return s, url
}

func (r *trial) connect(url string) *pgx.Conn {
	conn, err := pgx.Connect(r.Context(), url)
	must(r.T, err)
	return conn
}

// define leaves the definitions in the log of a server that was killed.
func (r *trial) define() {
	s, url := r.serve()
	conn := r.connect(url)
	answer(r.T, conn, tables)
	for _, d := range allDerived {
		answer(r.T, conn, d.definition())
	}
	must(r.T, conn.Close(r.Context()))
	s.kill()
}

func (r *trial) pause(longest time.Duration) {
	time.Sleep(time.Duration(r.random.Float64() * float64(longest)))
}

func (r *trial) killWhileStarting() {
	s := r.start()
	r.pause(r.startUp * 5 / 4)
	s.kill()
}

func (r *trial) killWhileCopying(s *server, url string) {
	conn := r.connect(url)
	answer(r.T, conn, derived{name: fmt.Sprint("copy", r.copies), query: copying, format: "csv"}.definition())
	must(r.T, conn.Close(r.Context()))
	r.copies++
	r.pause(80 * time.Millisecond)
	s.kill()
}

func (r *trial) killWhileWriting(s *server, url string) {
	var writing sync.WaitGroup
	for _, w := range r.writers {
		writing.Go(func() {
			if err := w.run(r.Context(), url, r.minute); err != nil {
				r.Error(err)
			}
		})
	}
	r.pause(700 * time.Millisecond)
	s.kill()
	writing.Wait()
	r.minute = r.minute.Add(time.Minute)
}

func (r *trial) check(url string, closesWindows bool) {
	conn := r.connect(url)
	if w := r.writers[0]; closesWindows {
		must(r.T, w.resolve(r.Context(), conn))
		r.minute = r.minute.Add(time.Hour)
		must(r.T, insertEvents(r.Context(), conn, w.addEvents(w.begin(), r.minute, 1)))
		w.keep()
	}
	checkWrites(r.T, conn, r.writers)
	checkDerived(r.T, conn, r.dir, closesWindows)
	checkCopies(r.T, conn, r.copies)
	must(r.T, conn.Close(r.Context()))
}
