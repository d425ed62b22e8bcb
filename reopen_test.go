package flowsql_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/internal/client"
	"github.com/flowsql/flowsql/internal/slt"
)

var (
	firstSeed   = flag.Uint64("seed", 1, "the seed of the tests of recovery")
	reopenShare = flag.Float64("reopen", 0.15, "the share of a script's statements before which the database is opened again")
)

// TestSQLLogicAcrossRestarts demands the same answers of a database that crashes, or is closed, between statements.
func TestSQLLogicAcrossRestarts(t *testing.T) {
	runScripts(t, func(t *testing.T, _ string) slt.Target {
		return slt.Custom(func(dir string) (client.Conn, error) {
			random := rand.New(rand.NewPCG(*firstSeed, uint64(crc32.ChecksumIEEE([]byte(t.Name())))))
			r := &restarting{random: random, disk: vfs.NewCrashableMem(), files: file.Anywhere(dir)}
			return r, r.open()
		})
	})
}

// restarting is a connection whose engine is replaced now and then.
type restarting struct {
	client.Conn
	random *rand.Rand
	disk   *vfs.MemFS
	files  file.Access
	engine *flowsql.Engine
	inner  *flowsql.Conn
}

func (r *restarting) open() (err error) {
	options := flowsql.Options{Threads: 1 + r.random.IntN(4), Files: r.files, CheckpointInterval: time.Hour}
	if r.engine, err = flowsql.Open(options.On(r.disk, r.engine)); err != nil {
		return err
	}
	if r.Conn, err = client.Attach(r.engine, r.files, client.Options{}); err != nil {
		return err
	}
	old := r.inner
	if r.inner = r.engine.OnlyConn(); old != nil {
		r.inner.TakeOver(old)
	}
	return nil
}

func (r *restarting) Run(ctx context.Context, text string, to client.Receiver) error {
	if r.inner.CanMove() && r.random.Float64() < *reopenShare {
		if err := r.restart(); err != nil {
			return fmt.Errorf("restarting: %w", err)
		}
	}
	return r.Conn.Run(ctx, text, to)
}

func (r *restarting) restart() error {
	if r.random.IntN(3) > 0 {
		r.engine.Abandon(func() { r.disk = crashed(r.disk, r.random) })
	} else if err := r.Close(); err != nil {
		return err
	}
	return r.open()
}

func (r *restarting) Close() error { return errors.Join(r.Conn.Close(), r.engine.Close()) }

// crashed returns the files as a power cut leaves them: with none, some or all of what was not synced.
func crashed(files *vfs.MemFS, random *rand.Rand) *vfs.MemFS {
	// The clone draws as often as it likes, which must not change what the caller draws next.
	own := rand.New(rand.NewPCG(random.Uint64(), 0))
	return files.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * random.IntN(3), RNG: own})
}
