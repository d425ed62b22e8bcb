// Package shell runs SQL from an argument, a file or a terminal on one connection, and shows the results.
//
// As in psql, each statement is sent once its semicolon has been read and is a transaction of its
// own, a backslash outside quotes starts a command of the shell, and the data of a
// COPY FROM STDIN follows the statement. A Shell belongs to one goroutine.
package shell

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/internal/client"
	"github.com/flowsql/flowsql/internal/output"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql"
	"github.com/flowsql/flowsql/sql/ast"
)

var (
	// ErrReported stands for an error that the shell has already shown.
	ErrReported = errors.New("a statement failed")
	// ErrQuit says that the input asked to leave, which is no failure.
	ErrQuit = errors.New("quit")
)

// Options configure a Shell.
type Options struct {
	Format         string // One of output.Formats.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Shell is a connection with a way to show its results.
type Shell struct {
	conn     client.Conn
	printer  *output.Printer
	stdin    *bufio.Reader
	stdout   io.Writer
	pending  *splitter                 // The current input's unfinished statement.
	copyData func() (io.Reader, error) // Where the current input has the data of a COPY.

	last        output.Source // The statement that was last run.
	depth       int           // Of scripts that \i has started.
	interactive bool
	timing      bool
}

// Open returns a shell on the connection that connect makes. When ctx is done, a wait for standard input ends.
func Open(ctx context.Context, options Options, connect func(client.Options) (client.Conn, error)) (*Shell, error) {
	printer, err := output.NewPrinter(options.Format, options.Stdout, options.Stderr)
	if err != nil {
		return nil, err
	}
	s := &Shell{printer: printer, stdout: options.Stdout}
	s.stdin = bufio.NewReaderSize(&interruptible{ctx: ctx, from: options.Stdin}, readBytes)
	s.conn, err = connect(client.Options{
		OnNotice:         func(notice *sqlerr.Error) { s.tell("%s", output.Notice(notice)) },
		OnProgress:       printer.Progress,
		FindsRetractions: output.ScreenOf(options.Stdout) != nil,
		CopyIn: func() (io.Reader, error) {
			printer.HideProgress() // The data may be typed.
			return s.copyData()
		},
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Close closes the connection.
func (s *Shell) Close() error { return s.conn.Close() }

// Finish waits for the work that would be cut short by Close.
func (s *Shell) Finish(ctx context.Context) error { return client.Finish(ctx, s.conn) }

// RunCommand runs SQL up to its first error. The data of a COPY is on standard input.
func (s *Shell) RunCommand(ctx context.Context, text string) error {
	return s.runScript(ctx, "", bufio.NewReader(strings.NewReader(text)), s.stdin)
}

// RunFile runs a script up to its first error, which it reports with the name and the line.
func (s *Shell) RunFile(ctx context.Context, name string, script io.Reader) error {
	lines := bufio.NewReaderSize(script, readBytes)
	return s.runScript(ctx, name, lines, lines)
}

// RunStdin runs the script on standard input, each statement as soon as it has arrived.
func (s *Shell) RunStdin(ctx context.Context) error { return s.runScript(ctx, "", s.stdin, s.stdin) }

// runScript may be called for a script within another, or within the REPL.
func (s *Shell) runScript(ctx context.Context, name string, lines, data *bufio.Reader) error {
	outerPending, outerData := s.pending, s.copyData
	defer func() { s.pending, s.copyData = outerPending, outerData }()
	number := 0
	s.pending = &splitter{name: name}
	s.copyData = func() (io.Reader, error) {
		section := &copySection{from: data}
		if data == lines {
			section.lineCount = &number
		}
		return section, nil
	}
	for atEnd := false; !atEnd; {
		line, err := lines.ReadString('\n')
		if atEnd = errors.Is(err, io.EOF); err != nil && !atEnd {
			return err
		}
		if number++; number == 1 {
			line = strings.TrimPrefix(line, "\ufeff")
		}
		text, command := s.pending.cutCommand(line)
		if err := s.runLine(ctx, s.pending.add(text, number), output.Source{Name: name, Text: command, FirstLine: number}); err != nil {
			return err
		}
	}
	return s.runAll(ctx, s.pending.finish())
}

// runLine runs the statements that a line has completed, and then its command if it has one.
func (s *Shell) runLine(ctx context.Context, statements []output.Source, command output.Source) error {
	if err := s.runAll(ctx, statements); err != nil || command.Text == "" {
		return err
	}
	return s.command(ctx, command)
}

func (s *Shell) runAll(ctx context.Context, statements []output.Source) error {
	for _, statement := range statements {
		s.last = statement
		if err := s.run(ctx, statement, hintsFor(statement.Text)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Shell) run(ctx context.Context, statement output.Source, hints output.Hints) error {
	start := time.Now()
	s.printer.Begin(hints)
	err := s.conn.Run(ctx, statement.Text, receiver{s.printer, s, statement.Text})
	wasLive := s.printer.ShowsLive()
	s.printer.Abandon()
	switch isStopped := s.interactive && ctx.Err() != nil; {
	case err == nil:
	case isStopped && wasLive && s.conn.Status() != flowsql.Failed && sqlerr.Is(sqlerr.From(err), sqlerr.QueryCanceled):
		err = ErrReported // The table says that it has stopped, and nothing is lost.
	case isStopped && !wasLive:
		s.tell("\n") // The terminal has echoed ^C.
		fallthrough
	default:
		err = s.report(err, statement)
	}
	if s.timing {
		s.tell("Time: %.3f ms\n", time.Since(start).Seconds()*1000)
	}
	return err
}

func (s *Shell) report(err error, source output.Source) error {
	if s.interactive && source.Name == "" {
		source.FirstLine = 1
	}
	shown := *sqlerr.From(err)
	source.Text, shown.Position = sql.RedactAt(source.Text, shown.Position)
	s.printer.Report(&shown, source)
	return ErrReported
}

// tell writes whole lines to standard error.
func (s *Shell) tell(format string, args ...any) { s.printer.Tell(fmt.Sprintf(format, args...)) }

// receiver explains to a person why the prompt doesn't come back.
type receiver struct {
	*output.Printer
	shell     *Shell
	statement string
}

func (r receiver) Start(header client.Header) error {
	if header.Continuous && r.shell.interactive && !r.GoesLive(header) && !isFetchAll(r.statement) {
		r.shell.tell("Rows appear as they are emitted. Ctrl-C stops the query.\n")
	}
	return r.Printer.Start(header)
}

// isFetchAll recognizes the one statement that reads a continuous query and doesn't wait.
func isFetchAll(text string) bool {
	statements, err := sql.Parse(text)
	if err != nil || len(statements) != 1 {
		return false
	}
	fetch, ok := statements[0].(*ast.Fetch)
	return ok && fetch.All
}
