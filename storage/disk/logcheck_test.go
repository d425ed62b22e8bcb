package disk_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/storage/disk"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The log of 700 small writes ends within its third block, and is followed by zeros.
func TestAFaultBeforeAcknowledgedWritesIsRefused(t *testing.T) {
	const writes = 700
	original := t.TempDir()
	dir, err := disk.Open(nil, original, func(*disk.Dir) error { return nil })
	must(t, err)
	defer func() { must(t, dir.Close()) }()
	value := func(i int) []byte { return fmt.Appendf(nil, "value %-80d", i) }
	for i := range writes {
		var batch disk.Batch
		batch.Set(fmt.Append(nil, "key", i), value(i))
		must(t, dir.Write(&batch, true))
	}
	for _, damaged := range []int{-1, 0, 300, writes - 30, writes - 4, writes - 1} {
		crashed := t.TempDir()
		must(t, os.CopyFS(crashed, os.DirFS(original)))
		if damaged < writes-3 { // As after a loss of power.
			must(t, os.Remove(filepath.Join(crashed, "SYNCED")))
		}
		logs, _ := filepath.Glob(filepath.Join(crashed, "store", "*.log"))
		content, err := os.ReadFile(logs[len(logs)-1])
		must(t, err)
		must(t, os.WriteFile(logs[len(logs)-1], bytes.Replace(content, value(damaged), value(writes), 1), 0o600))
		reopened, err := disk.Open(nil, crashed, nil)
		if damaged < 0 {
			must(t, err)
			must(t, reopened.Read(fmt.Append(nil, "key", writes-1), func([]byte) {}))
			must(t, reopened.Close())
		} else if !sqlerr.Is(err, sqlerr.DataCorrupted) {
			t.Errorf("with write %d damaged, got %v", damaged, err)
		}
	}
}
