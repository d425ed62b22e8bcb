package flowsql_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/internal/slt"
	"github.com/flowsql/flowsql/storage/disk"
)

func TestEveryFormatOpensWhole(t *testing.T) {
	for version := 1; version <= disk.Version; version++ {
		dir := t.TempDir()
		if err := os.CopyFS(dir, os.DirFS(filepath.Join("testdata/formats", strconv.Itoa(version)))); err != nil {
			t.Fatal(err)
		}
		var failures strings.Builder
		runner := slt.Runner{Target: slt.Embedded(flowsql.Options{DataDir: filepath.Join(dir, "db"), Threads: 3}), Failures: &failures}
		if counts, err := runner.Run(t.Context(), filepath.Join(dir, "check.slt")); err != nil || counts.Failed > 0 || counts.Passed == 0 {
			t.Errorf("format %d: %v, %+v\n%s", version, err, counts, &failures)
		}
	}
}
