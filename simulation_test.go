package flowsql_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/internal/sqlerr"
)

var seedCount = flag.Uint64("seeds", 4, "how many simulations to run, from -seed on")

// TestSimulatedFaults runs a random workload on a disk that fails and loses what was not synced. The model is an engine
// in memory that gets only the transactions that were kept. A seed fixes the workload, but not the background's timing.
func TestSimulatedFaults(t *testing.T) {
	const lives = 16
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			s := newSimulation(t, seed)
			for range lives {
				s.live()
			}
			s.finish()
		})
		if testing.Short() {
			break
		}
	}
}

// A sync that fails may yet have stored its write. If that names a sink's prepared file, the file must still be there.
func TestSinkOutlastsFaultAtEveryChange(t *testing.T) {
	for change := int64(1); ; change++ {
		s := &simulation{T: t, workload: newWorkload(1), dir: t.TempDir(), disk: vfs.NewCrashableMem()}
		s.open(false)
		mustRun(t, s.conn, `CREATE TABLE t (a int); CREATE SINK copy WITH (connector = 'file', path = 'out') AS SELECT a FROM t;
			INSERT INTO t VALUES (1); CHECKPOINT`)
		s.faults.left.Store(change)
		if _, err := runSQL(t.Context(), s.conn, "INSERT INTO t VALUES (2); CHECKPOINT"); err != nil {
			s.expectFault(err)
		}
		isPastLast := !s.faults.isFired.Load()
		s.engine.RetrySinks(t.Context())
		s.engine.Abandon(func() { s.disk = s.disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 100, RNG: s.random}) })
		s.open(false)
		s.expectRows("the sink's files", mustRun(t, s.conn, "CHECKPOINT; SELECT a FROM 'out/*.csv'"), mustRun(t, s.conn, "TABLE t"))
		if s.must(s.engine.Close()); isPastLast {
			return
		}
	}
}

// A kill leaves all that was written, synced or not, so each change that Open makes may be its last.
func TestKillAtEveryChangeOfOpen(t *testing.T) {
	interruptOpen(t, func(_ errorfs.Op, live *vfs.MemFS, random *rand.Rand) []*vfs.MemFS {
		return []*vfs.MemFS{asWritten(t, live, random)}
	})
}

// A loss of power may keep the marker that names a new manifest, and lose any other file whose name is not yet synced.
func TestPowerLossAsTheManifestChanges(t *testing.T) {
	interruptOpen(t, func(op errorfs.Op, live *vfs.MemFS, random *rand.Rand) (disks []*vfs.MemFS) {
		for op.Kind == errorfs.OpRemove && strings.Contains(op.Path, "marker.manifest") && len(disks) < 20 {
			disks = append(disks, live.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50, RNG: random}))
		}
		return disks
	})
}

// interruptOpen demands a table of each disk that remains gives, just before each change that Open makes.
func interruptOpen(t *testing.T, remains func(errorfs.Op, *vfs.MemFS, *rand.Rand) []*vfs.MemFS) {
	s := &simulation{T: t, workload: newWorkload(1), dir: t.TempDir(), disk: vfs.NewCrashableMem()}
	s.open(false)
	mustRun(t, s.conn, "CREATE TABLE t AS SELECT 7 AS a")
	s.crash()
	var mutex sync.Mutex
	var moments []*vfs.MemFS
	live, random := s.disk, rand.New(rand.NewPCG(1, 1))
	engine, err := flowsql.Open(flowsql.Options{}.On(errorfs.Wrap(live, errorfs.InjectorFunc(func(op errorfs.Op) error {
		for i := 0; op.Kind == errorfs.OpCreate && i < 100_000; i++ {
			runtime.Gosched() // Lets Pebble's removals, which run in the background, come first.
		}
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			mutex.Lock()
			defer mutex.Unlock()
			moments = append(moments, remains(op, live, random)...)
		}
		return nil
	})), nil))
	s.must(err)
	s.must(engine.Close())
	if len(moments) == 0 {
		t.Fatal("Open was never interrupted")
	}
	for _, s.disk = range moments {
		s.open(false)
		s.expectRows("t", mustRun(t, s.conn, "TABLE t"), []string{"7"})
		s.must(s.engine.Close())
	}
}

// asWritten returns the files as a killed process leaves them. A clone alone would bring back those whose removal was not synced.
func asWritten(t *testing.T, files *vfs.MemFS, random *rand.Rand) *vfs.MemFS {
	for _, name := range []string{"/data", "/data/store"} {
		dir, err := files.OpenDir(name)
		if err == nil {
			err = errors.Join(dir.Sync(), dir.Close())
		}
		if err != nil {
			t.Error(err)
		}
	}
	return files.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 100, RNG: random})
}

// faults fails one change to the disk, and perhaps all later ones.
type faults struct {
	left    atomic.Int64 // Changes until that one.
	cause   syscall.Errno
	lasts   bool
	isFired atomic.Bool
}

func (f *faults) inject(op errorfs.Op) error {
	if op.Kind.ReadOrWrite() == errorfs.OpIsRead || op.Kind == errorfs.OpLock {
		return nil
	}
	if left := f.left.Add(-1); left == 0 || left < 0 && f.lasts {
		f.isFired.Store(true)
		return f.cause
	}
	return nil
}

func (f *faults) code() sqlerr.Code {
	if f.cause == syscall.ENOSPC {
		return sqlerr.DiskFull
	}
	return sqlerr.IOError
}

func (f *faults) arm(within int, random *rand.Rand) { f.left.Store(1 + random.Int64N(int64(within))) }

type simulation struct {
	*testing.T
	*workload
	dir    string // Of the sinks.
	disk   *vfs.MemFS
	faults *faults
	engine *flowsql.Engine
	conn   *flowsql.Conn
	model  *flowsql.Conn

	step    int
	inDoubt string // The transaction that a fault has failed.
}

func newSimulation(t *testing.T, seed uint64) *simulation {
	s := &simulation{T: t, workload: newWorkload(seed), dir: t.TempDir(), disk: vfs.NewCrashableMem()}
	model, err := flowsql.Open(flowsql.Options{})
	s.must(err)
	s.Cleanup(func() { s.must(model.Close()) })
	s.model = s.connect(model)
	mustRun(t, s.model, s.setClock()+";"+simulatedSchema)
	if s.open(true) { // Making the directory may fail too.
		s.crash()
	}
	s.open(false)
	mustRun(t, s.conn, s.setClock()+";"+simulatedSchema+";"+simulatedSinks)
	s.crash()
	return s
}

const never = 1 << 60

func (s *simulation) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *simulation) connect(to *flowsql.Engine) *flowsql.Conn {
	conn, err := to.Connect(flowsql.ConnOptions{SharesClock: true, Files: file.Anywhere(s.dir)})
	s.must(err)
	return conn
}

// open reports whether the engine has started, which only a fault may prevent.
func (s *simulation) open(withFault bool) bool {
	s.faults = &faults{cause: pick(s.random, syscall.ENOSPC, syscall.EIO), lasts: s.random.IntN(2) == 0}
	if s.faults.left.Store(never); withFault {
		s.faults.arm(50, s.random)
	}
	options := flowsql.Options{
		Threads: 1 + s.random.IntN(4), Files: file.Anywhere(s.dir), CheckpointInterval: pick(s.random, time.Millisecond, time.Hour),
		MemoryLimit: pick[int64](s.random, 0, 2<<20, 2<<20), // A quarter of it holds about one block.
	}
	engine, err := flowsql.Open(options.On(errorfs.Wrap(s.disk, errorfs.InjectorFunc(s.faults.inject)), s.engine))
	if err != nil {
		s.expectFault(err)
		s.disk = crashed(s.disk, s.random)
		return false
	}
	s.engine, s.conn = engine, s.connect(engine)
	return true
}

func (s *simulation) expectFault(err error) {
	s.Helper()
	if !s.faults.isFired.Load() || !sqlerr.Is(err, s.faults.code()) {
		s.Fatalf("got %s: %v; the fault is %q, and has fired: %v", sqlerr.From(err).Code, err, s.faults.cause, s.faults.isFired.Load())
	}
}

func (s *simulation) crash() { s.engine.Abandon(func() { s.disk = crashed(s.disk, s.random) }) }

// live is one engine's time, from its recovery to its end.
func (s *simulation) live() {
	for !s.open(s.random.IntN(4) == 0) {
	}
	s.recover()
	if s.random.IntN(3) > 0 {
		s.faults.arm(120, s.random)
	}
	for steps := s.random.IntN(40); steps > 0 && s.advance(); steps-- {
	}
	if s.random.IntN(3) > 0 {
		s.crash()
		return
	}
	if s.random.IntN(2) == 0 {
		s.faults.arm(40, s.random)
	}
	if err := s.engine.Close(); err != nil {
		s.expectFault(err)
	}
	s.disk = crashed(s.disk, s.random)
}

// recover brings the model to where the engine is, and compares them.
func (s *simulation) recover() {
	if s.inDoubt != "" && slices.Contains(mustRun(s.T, s.conn, "SELECT max(step) FROM steps"), fmt.Sprint(s.step)) {
		mustRun(s.T, s.model, s.inDoubt)
	}
	s.inDoubt = ""
	s.compare()
}

func (s *simulation) moveClock() bool {
	mustRun(s.T, s.model, s.setClock())
	_, err := runSQL(s.Context(), s.conn, s.setClock())
	if err != nil {
		s.expectFault(err)
	}
	return err == nil
}

// advance does one thing, and reports whether the disk still works.
func (s *simulation) advance() bool {
	switch s.random.IntN(12) {
	case 0:
		s.now += s.random.IntN(40)
		return s.moveClock()
	case 1:
		_, err := runSQL(s.Context(), s.conn, "CHECKPOINT")
		if err != nil {
			s.expectFault(err)
			s.checkFrozen()
		}
		return err == nil
	}
	return s.transact(s.transaction())
}

func (s *simulation) transact(body string) bool {
	s.step++
	sql := fmt.Sprintf("BEGIN; %s; INSERT INTO steps VALUES (%d); COMMIT", body, s.step)
	_, err := runSQL(s.Context(), s.conn, sql)
	if err != nil {
		mustRun(s.T, s.conn, "ROLLBACK")
	}
	if sqlerr.Is(err, sqlerr.DiskFull) || sqlerr.Is(err, sqlerr.IOError) {
		s.expectFault(err)
		s.inDoubt = sql
		s.checkFrozen()
		return false
	}
	_, want := runSQL(s.Context(), s.model, sql)
	if want != nil {
		mustRun(s.T, s.model, "ROLLBACK")
	}
	if fmt.Sprint(err) != fmt.Sprint(want) || want != nil && !slices.Contains(expectedRefusals, sqlerr.From(want).Code) {
		s.Fatalf("%s: got %v, and the model %v", sql, err, want)
	}
	return true
}

// checkFrozen demands that a failed write is not seen, that all else is, and that no later write succeeds.
func (s *simulation) checkFrozen() {
	_, err := runSQL(s.Context(), s.conn, "INSERT INTO steps VALUES (-1)")
	s.expectFault(err)
	s.engine.RetrySinks(s.Context())
	s.compare()
}

func (s *simulation) compare() {
	s.Helper()
	for _, query := range simulatedReads {
		got, err := runSQL(s.Context(), s.conn, query)
		want, wantErr := runSQL(s.Context(), s.model, query)
		if fmt.Sprint(err) != fmt.Sprint(wantErr) || err != nil && !sqlerr.Is(err, sqlerr.UndefinedTable) {
			s.Fatalf("after step %d, %s: got %v, and the model %v", s.step, query, err, wantErr)
		}
		s.expectRows(query, got, want)
	}
}

func (s *simulation) expectRows(query string, got, want []string) {
	s.Helper()
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		s.Fatalf("after step %d, %s:\ngot  %.2000s\nwant %.2000s", s.step, query, fmt.Sprint(got), fmt.Sprint(want))
	}
}

// finish checks the sinks, and that the views have the batch answers.
func (s *simulation) finish() {
	s.open(false)
	s.recover()
	s.transact(s.lastEvent())
	mustRun(s.T, s.conn, "CHECKPOINT")
	for _, pair := range batchAnswers {
		s.expectRows(pair[0], mustRun(s.T, s.conn, pair[0]), mustRun(s.T, s.conn, pair[1]))
	}
	if hidden, _ := filepath.Glob(filepath.Join(s.dir, "*", ".*")); len(hidden) > 0 {
		s.Errorf("the sinks have left %q", hidden)
	}
	s.must(s.engine.Close())
}

func pick[T any](random *rand.Rand, among ...T) T { return among[random.IntN(len(among))] }
