package flowsql_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/internal/servertest"
	"github.com/flowsql/flowsql/internal/slt"
	"github.com/flowsql/flowsql/vector"
)

const scriptsDir = "testdata/sqllogic"

// TestSQLLogic demands one answer under every batch size and thread count, and over the wire.
// Run one script with -run TestSQLLogic/wire/streaming/triggers, say.
func TestSQLLogic(t *testing.T) {
	for _, batchSize := range firstIfShort(3, 1, vector.DefaultBatchSize) {
		for _, threads := range firstIfShort(4, 1) {
			t.Run(fmt.Sprintf("batch=%d,threads=%d", batchSize, threads), func(t *testing.T) {
				runScripts(t, func(*testing.T, string) slt.Target {
					return slt.Embedded(flowsql.Options{BatchSize: batchSize, Threads: threads})
				})
			})
		}
	}
	t.Run("wire", func(t *testing.T) {
		runScripts(t, func(t *testing.T, dir string) slt.Target {
			return slt.Remote(servertest.Start(t, file.Anywhere(dir)))
		})
	})
}

// firstIfShort keeps the run under the race detector brief. The case with the most concurrency goes first.
func firstIfShort[T any](cases ...T) []T {
	if testing.Short() {
		return cases[:1]
	}
	return cases
}

func runScripts(t *testing.T, target func(t *testing.T, dir string) slt.Target) {
	runScriptsIn(t, "", target)
}

func runScriptsIn(t *testing.T, family string, target func(t *testing.T, dir string) slt.Target) {
	// Scripts may write files beside themselves, so they run in a copy.
	root := t.TempDir()
	if err := os.CopyFS(root, os.DirFS(scriptsDir)); err != nil {
		t.Fatal(err)
	}
	scripts, err := slt.Find(filepath.Join(root, family))
	if err != nil {
		t.Fatal(err)
	}
	for _, script := range scripts {
		name := filepath.ToSlash(strings.TrimPrefix(script, root+string(filepath.Separator)))
		t.Run(name, func(t *testing.T) {
			before := goleak.IgnoreCurrent()
			t.Cleanup(func() { goleak.VerifyNone(t, before) })
			var failures strings.Builder
			runner := slt.Runner{Target: target(t, filepath.Dir(script)), Failures: &failures}
			counts, err := runner.Run(t.Context(), script)
			if err != nil {
				t.Error(err)
			}
			if counts.Failed > 0 {
				t.Errorf("%d passed, %d failed\n%s", counts.Passed, counts.Failed, strings.ReplaceAll(failures.String(), root, scriptsDir))
			}
		})
	}
}
