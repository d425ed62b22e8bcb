package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/connector/file"
	flow "github.com/flowsql/flowsql/exec"
	"github.com/flowsql/flowsql/internal/client"
	"github.com/flowsql/flowsql/internal/output"
	"github.com/flowsql/flowsql/internal/shell"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/runner"
	"github.com/flowsql/flowsql/runner/flink"
	"github.com/flowsql/flowsql/runner/spark"
)

type submitCommand struct {
	steps     []step
	engine    string
	format    string
	flink     flink.Options // Spark's are some of them.
	submitter runner.Submitter
}

var flinkOnlyFlags = []string{"from-savepoint", "checkpoint-dir", "checkpoint-interval", "detach", "jar"}

func newSubmitCommand() *cobra.Command {
	s := &submitCommand{flink: flink.Options{Status: showStatus, Settings: map[string]string{}}}
	s.submitter = runner.Submitter{Parallelism: min(runtime.GOMAXPROCS(0), flow.KeyGroups), Status: showStatus, Notice: showNotice}
	cmd := &cobra.Command{
		Use:   "submit --runner flink|spark -f FILE",
		Short: "Run SQL on Apache Flink or Apache Spark",
		Long: `Run SQL on Apache Flink or Apache Spark.

Checks the whole script first. Then it runs each query and COPY in turn, and last
all the sinks as one job, which Ctrl-C stops with a savepoint. Every worker must
see the same files under the same paths. Flink is found by FLINK_HOME, and Spark
by spark-submit.`,
		Example: `  flowsql submit --runner flink -f job.sql
  flowsql submit --runner flink --master 127.0.0.1:8081 --parallelism 8 -f job.sql
  flowsql submit --runner spark -c "SELECT k, count(*) FROM 'events/*.parquet' GROUP BY k"`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if i := slices.IndexFunc(flinkOnlyFlags, cmd.Flags().Changed); i >= 0 && s.engine == "spark" {
				return fmt.Errorf("--%s is for --runner flink", flinkOnlyFlags[i])
			}
			return s.run(cmd.Context())
		},
	}
	flags := cmd.Flags()
	addCommandFlag(cmd, &s.steps)
	flags.FuncP("file", "f", "run the SQL in `FILE`, or on standard input for -; may be repeated", s.addFile)
	flags.StringVar(&s.engine, "runner", "", "run on `ENGINE`: flink or spark")
	flags.StringVar(&s.flink.Master, "master", "", "use the cluster at `ADDRESS` (default the engine's local mode)")
	flags.Var(countFlag{&s.submitter.Parallelism, flow.KeyGroups}, "parallelism", "run each stage in `N` workers")
	flags.Var((*sizeFlag)(&s.submitter.Fragment.MemoryLimit), "memory-limit", "keep each worker's state within `SIZE` (default half of its machine's memory)")
	flags.StringVar(&s.format, "format", "table", "show rows as `FORMAT`: "+strings.Join(output.Formats(), ", "))
	flags.StringVar(&s.submitter.Binary, "worker", "", "ship `BINARY` to the cluster (default this one)")
	flags.Func("conf", "give the engine a setting of its own, as `KEY=VALUE`; may be repeated", s.addSetting)
	flags.StringVar(&s.flink.Savepoint, "from-savepoint", "", "go on from the savepoint or checkpoint at `PATH`")
	flags.StringVar(&s.flink.CheckpointDir, "checkpoint-dir", "flowsql-checkpoints", "keep checkpoints and savepoints in `DIR`, which the whole cluster reaches")
	flags.DurationVar(&s.flink.CheckpointInterval, "checkpoint-interval", flowsql.DefaultCheckpointInterval, "commit the sinks every `TIME`")
	flags.BoolVar(&s.submitter.Detaches, "detach", false, "leave the sinks running on the cluster, and return")
	flags.StringVar(&s.flink.Jar, "jar", "", "use `JAR` as the Flink job (default one that Maven builds, once)")
	return cmd
}

func showStatus(text string)          { fmt.Fprintln(os.Stderr, "flowsql:", output.Harmless(text)) }
func showNotice(notice *sqlerr.Error) { fmt.Fprint(os.Stderr, output.Notice(notice)) }

func (s *submitCommand) addSetting(pair string) error {
	key, value, hasValue := strings.Cut(pair, "=")
	if s.flink.Settings[key] = value; !hasValue {
		return errors.New("expected KEY=VALUE")
	}
	return nil
}

// addFile reads the script at once, since it is run twice, and may be a pipe.
func (s *submitCommand) addFile(path string) (err error) {
	var script []byte
	if path == "-" {
		script, err = io.ReadAll(os.Stdin)
	} else {
		script, err = os.ReadFile(path)
	}
	s.steps = append(s.steps, func(ctx context.Context, sh *shell.Shell) error {
		return sh.RunFile(ctx, path, bytes.NewReader(script))
	})
	return err
}

func (s *submitCommand) findEngine() (runner.Engine, error) {
	switch s.engine {
	case "flink":
		return flink.Find(s.flink)
	case "spark":
		return spark.Find(spark.Options{Master: s.flink.Master, Parallelism: s.submitter.Parallelism, Settings: s.flink.Settings})
	}
	return nil, errors.New("give --runner flink or --runner spark")
}

func (s *submitCommand) run(ctx context.Context) (err error) {
	to := &s.submitter
	switch {
	case len(s.steps) == 0:
		return errors.New("give the SQL with -f or -c")
	case to.Detaches && s.flink.Master == "":
		return errors.New("--detach needs --master, since a local job ends with this command")
	case s.flink.CheckpointInterval <= 0:
		return errors.New("--checkpoint-interval must be positive")
	}
	if to.Engine, err = s.findEngine(); err != nil {
		return err
	}
	if to.Binary, err = workerBinary(to.Binary); err != nil {
		return err
	}
	if to.Fragment.Dir, err = os.Getwd(); err != nil {
		return err
	}
	to.Fragment.Discards = s.format == "null"
	ctx, release := untilSignal(ctx)
	defer release()
	defer to.Close()
	for _, to.OnlyChecks = range []bool{true, false} {
		if err := runSteps(ctx, s.steps, s.format, s.connect); err != nil {
			return err
		}
		if !to.HasSinks() && (s.flink.Savepoint != "" || to.Detaches) {
			return errors.New("--from-savepoint and --detach are for a script with CREATE SINK")
		}
	}
	if !to.HasSinks() {
		return nil
	}
	return to.RunSinks(ctx)
}

func workerBinary(given string) (string, error) {
	if given == "" {
		return os.Executable()
	}
	found, err := exec.LookPath(given)
	if err != nil {
		return "", err
	}
	return filepath.Abs(found)
}

func (s *submitCommand) connect(options client.Options) (client.Conn, error) {
	if options.Runner = &s.submitter; !s.submitter.OnlyChecks {
		return client.Embed(flowsql.Options{Threads: 1}, file.Anywhere(""), options)
	}
	options.OnNotice = nil
	conn, err := client.Embed(flowsql.Options{Threads: 1}, file.Anywhere(""), options)
	return checking{conn}, err
}

// checking is the connection on which a script is tried, and shows only what is refused.
type checking struct{ client.Conn }

func (c checking) Run(ctx context.Context, text string, _ client.Receiver) error {
	if err := c.Conn.Run(ctx, text, client.Discard{}); !errors.Is(err, runner.ErrChecked) {
		return err
	}
	return nil
}
