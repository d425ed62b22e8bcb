package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/internal/client"
	"github.com/flowsql/flowsql/internal/output"
	"github.com/flowsql/flowsql/internal/shell"
)

// step is the work of one -c or -f.
type step func(context.Context, *shell.Shell) error

type rootCommand struct {
	steps []step
	// scriptsStdin says that standard input holds SQL, and so no table.
	scriptsStdin bool
	format       string
	url          string
	engine       flowsql.Options
}

func newRootCommand() *cobra.Command {
	r := &rootCommand{}
	cmd := &cobra.Command{
		Use:   "flowsql",
		Short: "Streaming SQL in PostgreSQL's dialect",
		Long: `Streaming SQL in PostgreSQL's dialect.

Runs each -c and -f in order, or else standard input, up to the first error.
At a terminal it starts the REPL. The engine is embedded, unless --connect names
a server, and in memory, unless --data names a directory.`,
		Example: `  flowsql demo
  flowsql --data mydb
  flowsql -c "SELECT count(*) FROM 'trips/*.csv'"
  flowsql --format csv -f schema.sql -c "SELECT k, sum(v) FROM s GROUP BY k EMIT CHANGES"
  flowsql --connect postgres://127.0.0.1:5433/flowsql`,
		Version: builtVersion(),
		RunE:    func(cmd *cobra.Command, _ []string) error { return r.run(cmd.Context()) },
	}
	flags := cmd.Flags()
	addCommandFlag(cmd, &r.steps)
	flags.FuncP("file", "f", "run the SQL in `FILE`, or on standard input for -; may be repeated", func(path string) error {
		r.steps, r.scriptsStdin = append(r.steps, fileStep(path)), r.scriptsStdin || path == "-" || path == "/dev/stdin"
		return nil
	})
	flags.StringVar(&r.format, "format", "table", "show rows as `FORMAT`: "+strings.Join(output.Formats(), ", "))
	flags.StringVar(&r.url, "connect", "", "use the server at `URL`, such as postgres://127.0.0.1:5433/flowsql")
	addEngineFlags(cmd, &r.engine)
	addDataFlags(cmd, &r.engine)
	return cmd
}

// version is set by .ci/release.
var version string

// builtVersion returns that, or else the tag or the commit that the Go tool has stamped on the build.
func builtVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(version, info.Main.Version)
	}
	return version
}

func addCommandFlag(cmd *cobra.Command, steps *[]step) {
	cmd.Flags().FuncP("command", "c", "run `SQL`; may be repeated", func(text string) error {
		*steps = append(*steps, func(ctx context.Context, s *shell.Shell) error { return s.RunCommand(ctx, text) })
		return nil
	})
}

func addFileFlag(cmd *cobra.Command, steps *[]step, usage string) {
	cmd.Flags().FuncP("file", "f", usage, func(path string) error {
		*steps = append(*steps, fileStep(path))
		return nil
	})
}

func fileStep(path string) step {
	return func(ctx context.Context, s *shell.Shell) error { return runFile(ctx, s, path) }
}

func runFile(ctx context.Context, s *shell.Shell, path string) error {
	if path == "-" {
		return s.RunStdin(ctx)
	}
	script, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(s.RunFile(ctx, path, script), script.Close())
}

func (r *rootCommand) run(ctx context.Context) error {
	if threads := r.engine.Threads; threads > 0 && threads < runtime.GOMAXPROCS(0) {
		runtime.GOMAXPROCS(threads) // Or the collector would take the cores that the user is keeping free.
	}
	r.scriptsStdin = r.scriptsStdin || len(r.steps) == 0
	ctx, steps, release := orStdin(ctx, r.steps, shell.Session{HistoryFile: historyFile(), Greeting: r.greeting()})
	defer release()
	return runSteps(ctx, steps, r.format, func(options client.Options) (client.Conn, error) {
		if r.url != "" {
			if stdinIsTerminal() {
				options.AskPassword = askPassword
			}
			return client.Dial(ctx, r.url, options)
		}
		files := file.Anywhere("")
		if !r.scriptsStdin {
			files = files.WithStdin(os.Stdin, ctx.Done())
		}
		return client.Embed(r.engine, files, options)
	})
}

func (r *rootCommand) greeting() string {
	place := "in memory. Nothing is kept without --data"
	switch {
	case r.url != "":
		place = "connected to a server"
	case r.engine.DataDir != "":
		place = "on the database in " + output.Harmless(r.engine.DataDir)
	}
	return fmt.Sprintf("FlowSQL %s, %s.\n", builtVersion(), place)
}

// orStdin returns the steps, or if there are none the REPL or the script on standard input, with a context that a signal ends.
func orStdin(ctx context.Context, steps []step, session shell.Session) (context.Context, []step, context.CancelFunc) {
	if len(steps) == 0 && stdinIsTerminal() {
		ctx, release := signal.NotifyContext(ctx, syscall.SIGTERM) // The REPL has its own use for an interrupt.
		return ctx, []step{func(ctx context.Context, s *shell.Shell) error { return s.Interact(ctx, session) }}, release
	}
	if len(steps) == 0 {
		steps = []step{fileStep("-")}
	}
	ctx, release := untilSignal(ctx)
	return ctx, steps, release
}

func stdinIsTerminal() bool { return term.IsTerminal(int(os.Stdin.Fd())) }

// runSteps runs steps on one connection, up to the first error or \q.
func runSteps(ctx context.Context, steps []step, format string, connect func(client.Options) (client.Conn, error)) error {
	s, err := shell.Open(ctx, shell.Options{Format: format, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}, connect)
	if err != nil {
		return err
	}
	for i := 0; i < len(steps) && err == nil; i++ {
		err = steps[i](ctx, s)
	}
	if err == nil {
		err = s.Finish(ctx)
	}
	closeErr := s.Close()
	switch {
	case err == nil || errors.Is(err, shell.ErrQuit):
		return closeErr
	case ctx.Err() != nil:
		return errInterrupted
	}
	return err
}

// askPassword reads in raw mode, so that Ctrl-C can't leave the terminal without its echo.
func askPassword(user string) (password string, err error) {
	usual, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return "", err
	}
	defer closeInto(&err, func() error { return term.Restore(int(os.Stdin.Fd()), usual) })
	terminal := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{os.Stdin, os.Stderr}, "")
	if password, err = terminal.ReadPassword("Password for user " + output.Harmless(user) + ": "); errors.Is(err, io.EOF) {
		_, _ = io.WriteString(terminal, "\n") // Nothing more is written.
		return "", errInterrupted
	}
	return password, err
}

func historyFile() string {
	if path, set := os.LookupEnv("FLOWSQL_HISTORY"); set {
		return path
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, ".flowsql_history")
}
