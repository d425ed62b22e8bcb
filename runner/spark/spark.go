// Package spark runs batch jobs on Apache Spark. The Python beside it lays their stages out on mapInArrow, and knows nothing of SQL.
package spark

import (
	"cmp"
	"context"
	_ "embed" // For the driver.
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/runner"
)

//go:embed driver.py
var driver []byte

// Options say where and how jobs run.
type Options struct {
	Master      string // As spark-submit takes it. Without one, Spark runs in its local mode.
	Parallelism int
	Settings    map[string]string // Spark's own, over all others.
}

type engine struct {
	Options
	submit string
}

// Find returns the Spark whose spark-submit is on the PATH.
func Find(options Options) (runner.Engine, error) {
	submit, err := exec.LookPath("spark-submit")
	if err != nil {
		return nil, sqlerr.New(sqlerr.UndefinedFile, "Spark is not found: spark-submit is not on the PATH").
			WithHint("Install Java 17 or later, and run `pip install 'pyspark[sql]'`.")
	}
	return &engine{options, submit}, nil
}

func (*engine) Accepts(query *runner.Query) error {
	if query.IsContinuous {
		return sqlerr.Unsupported("a continuous query on Spark").WithHint("Use --runner flink, or a query without EMIT and COPY in place of CREATE SINK.")
	}
	return nil
}

func (e *engine) Driver(_ context.Context, socket, dir string) (*exec.Cmd, error) {
	script := filepath.Join(dir, "driver.py")
	if err := os.WriteFile(script, driver, 0o600); err != nil {
		return nil, err
	}
	// A row is a frame of some thousand rows.
	settings := map[string]string{
		"spark.sql.execution.arrow.maxRecordsPerBatch": "16", "spark.sql.inMemoryColumnarStorage.batchSize": "16",
		"spark.sql.warehouse.dir": dir, "spark.ui.showConsoleProgress": "false",
	}
	if e.Master == "" {
		maps.Copy(settings, map[string]string{"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1", "spark.ui.enabled": "false"})
	}
	maps.Copy(settings, e.Options.Settings)
	args := []string{"--master", cmp.Or(e.Master, fmt.Sprintf("local[%d]", e.Parallelism)), "--deploy-mode", "client", "--name", "FlowSQL"}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		args = append(args, "--conf", key+"="+settings[key])
	}
	return exec.Command(e.submit, append(args, script, socket)...), nil
}

// Settings has none, since Spark's hold for the driver's whole life.
func (*engine) Settings(context.Context, *runner.Job) (map[string]string, error) { return nil, nil }
