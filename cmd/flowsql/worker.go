package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/flowsql/flowsql/runner/worker"
)

func newWorkerCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "worker",
		Short: "Run one stage of a job for Flink or Spark",
		Long: `Run one stage of a job for Flink or Spark.

A runner starts it, and talks to it in frames on standard input and output.`,
		Example: "  flowsql submit --runner flink -f job.sql    # starts its workers by itself",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if stdinIsTerminal() {
				return cmd.Help()
			}
			return worker.Serve(cmd.Context(), os.Stdin, os.Stdout, defaultMemoryLimit())
		},
	}
}
