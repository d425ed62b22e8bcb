// Command flowsql runs SQL on an embedded engine or a server, serves PostgreSQL's
// protocol, and runs sqllogictest scripts. docs/cli.md is its manual.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/pprof"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/flowsql/flowsql/internal/output"
	"github.com/flowsql/flowsql/internal/shell"
	"github.com/flowsql/flowsql/internal/sqlerr"
)

const (
	exitFailed      = 1
	exitInterrupted = 130
)

// errInterrupted ends a command that a signal has stopped.
var errInterrupted = errors.New("interrupted")

func main() {
	keepHeapFloor()
	os.Exit(exitCode(execute()))
}

func execute() (err error) {
	root := newRootCommand()
	root.AddCommand(newDemoCommand(), newServeCommand(), newBackupCommand(), newSubmitCommand(), newWorkerCommand(), newSLTCommand())
	root.SilenceErrors, root.SilenceUsage = true, true
	addCompletion(root)

	var profile *os.File
	isUnderstood := false
	profilePath := root.PersistentFlags().String("cpuprofile", "", "write a CPU profile to `FILE`")
	root.PersistentFlags().Lookup("cpuprofile").Hidden = true
	root.PersistentPreRunE = func(*cobra.Command, []string) (err error) {
		if isUnderstood = true; *profilePath == "" {
			return nil
		}
		if profile, err = os.Create(*profilePath); err != nil {
			return err
		}
		return pprof.StartCPUProfile(profile)
	}

	cmd, err := root.ExecuteC()
	if err != nil && !isUnderstood {
		return withUsage(cmd, err)
	}
	if profile != nil {
		pprof.StopCPUProfile()
		err = errors.Join(err, profile.Close())
	}
	return err
}

// withUsage says what to do about a mistake in the command line.
func withUsage(cmd *cobra.Command, err error) error {
	cause, advice := strings.TrimSpace(err.Error()), ""
	switch {
	case cmd.HasParent():
		advice = "Usage: " + cmd.UseLine() + "\n"
	case strings.HasPrefix(cause, "unknown command"):
		advice = "SQL goes after -c, a file of SQL after -f, a data directory after --data, and a server's URL after --connect.\n"
	}
	return fmt.Errorf("%s\n%sSee '%s --help'", cause, advice, cmd.CommandPath())
}

// exitCode shows an error, unless that has been done.
func exitCode(err error) int {
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errInterrupted):
		return exitInterrupted
	case errors.Is(err, shell.ErrReported):
		return exitFailed
	}
	if sqlErr, ok := err.(*sqlerr.Error); ok { // One that is wrapped has words before it.
		fmt.Fprint(os.Stderr, output.Error(sqlErr, output.Source{}))
	} else {
		fmt.Fprintln(os.Stderr, "flowsql:", err)
	}
	return exitFailed
}

// untilSignal returns a context that a signal to stop ends. A second signal ends the process.
func untilSignal(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, release := signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, release)
	return ctx, release
}
