package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/internal/shell"
	"github.com/flowsql/flowsql/internal/slt"
)

const maxBatchSize = 1 << 20

type sltCommand struct {
	runner   slt.Runner
	url      string
	skipList string
	engine   flowsql.Options
}

func newSLTCommand() *cobra.Command {
	s := &sltCommand{runner: slt.Runner{Failures: os.Stdout}}
	cmd := &cobra.Command{
		Use:   "slt [flags] PATH...",
		Short: "Run sqllogictest files",
		Long: `Run sqllogictest files, or those below a directory, each on a fresh engine or in a
scratch schema of a server. Results may be in SQLite's format or have a row a line.`,
		Example: `  flowsql slt testdata/sqllogic
  flowsql slt --batch-size 1 --threads 4 testdata/sqllogic/streaming
  flowsql slt --connect postgres://postgres@127.0.0.1/postgres --complete new.slt`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error { return s.run(cmd.Context(), paths) },
	}
	flags := cmd.Flags()
	flags.StringVar(&s.url, "connect", "", "use the FlowSQL or PostgreSQL server at `URL`")
	flags.StringVar(&s.skipList, "skip", "", "leave out the records that the file `LIST` names as FILE:LINE")
	flags.BoolVar(&s.runner.Complete, "complete", false, "rewrite the expected results that differ")
	flags.DurationVar(&s.runner.Timeout, "timeout", slt.DefaultTimeout, "fail a record that takes longer")
	flags.Var(countFlag{&s.engine.BatchSize, maxBatchSize}, "batch-size", "put `N` rows in a batch, which must not change a result")
	addEngineFlags(cmd, &s.engine)
	return cmd
}

func (s *sltCommand) run(ctx context.Context, paths []string) error {
	if s.runner.Timeout <= 0 {
		return errors.New("--timeout must be positive")
	}
	scripts, err := slt.Find(paths...)
	if err == nil && s.skipList != "" {
		s.runner.Skip, err = slt.ReadSkipList(s.skipList)
	}
	if err != nil {
		return err
	}
	if s.runner.Target = slt.Embedded(s.engine); s.url != "" {
		s.runner.Target = slt.Remote(s.url)
	}
	ctx, release := untilSignal(ctx)
	defer release()

	var total slt.Counts
	for i := 0; i < len(scripts) && ctx.Err() == nil; i++ {
		counts, err := s.runner.Run(ctx, scripts[i])
		if err != nil {
			fmt.Println(err)
			counts.Failed = max(counts.Failed, 1)
		}
		total.Add(counts)
	}
	printSummary(total)
	switch {
	case ctx.Err() != nil:
		return errInterrupted
	case total.Failed > 0:
		return shell.ErrReported
	}
	return nil
}

func printSummary(total slt.Counts) {
	if total.Skipped > 0 {
		fmt.Printf("%d skipped\n", total.Skipped)
	}
	if total.Rewritten > 0 {
		fmt.Printf("%d rewritten\n", total.Rewritten)
	}
	fmt.Printf("%d passed, %d failed\n", total.Passed, total.Failed)
}
