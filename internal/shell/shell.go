// Package shell runs SQL from an argument, a file or a terminal on one connection, and shows the results.
//
// As in psql, each statement is sent once its semicolon has been read and is a transaction of its
// own, a line that starts with a backslash is a command of the shell, and the data of a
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
	stderr   io.Writer
	copyData func() (io.Reader, error) // Where the current input has the data of a COPY.

	interactive bool
	timing      bool
}

// Open returns a shell on the connection that connect makes. When ctx is done, a wait for standard input ends.
func Open(ctx context.Context, options Options, connect func(client.Options) (client.Conn, error)) (*Shell, error) {
	printer, err := output.NewPrinter(options.Format, options.Stdout, options.Stderr)
	if err != nil {
		return nil, err
	}
	s := &Shell{printer: printer, stdout: options.Stdout, stderr: options.Stderr}
	s.stdin = bufio.NewReaderSize(&interruptible{ctx: ctx, from: options.Stdin}, readBytes)
	s.conn, err = connect(client.Options{
		OnNotice: func(notice *sqlerr.Error) { s.tell("%s", output.Notice(notice)) },
		CopyIn:   func() (io.Reader, error) { return s.copyData() },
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

func (s *Shell) runScript(ctx context.Context, name string, lines, data *bufio.Reader) error {
	number := 0
	s.copyData = func() (io.Reader, error) {
		section := &copySection{from: data}
		if data == lines {
			section.lineCount = &number
		}
		return section, nil
	}
	pending := splitter{name: name}
	for atEnd := false; !atEnd; {
		line, err := lines.ReadString('\n')
		if atEnd = errors.Is(err, io.EOF); err != nil && !atEnd {
			return err
		}
		if number++; number == 1 {
			line = strings.TrimPrefix(line, "\ufeff")
		}
		if isCommand(line) && pending.isEmpty() {
			err = s.command(ctx, output.Source{Name: name, Text: line, FirstLine: number})
		} else {
			err = s.runAll(ctx, pending.add(line, number))
		}
		if err != nil {
			return err
		}
	}
	return s.runAll(ctx, pending.finish())
}

func (s *Shell) runAll(ctx context.Context, statements []output.Source) error {
	for _, statement := range statements {
		if err := s.run(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

func (s *Shell) run(ctx context.Context, statement output.Source) error {
	start := time.Now()
	err := s.conn.Run(ctx, statement.Text, receiver{s.printer, s, statement.Text})
	if err != nil {
		s.printer.Abandon()
		if s.interactive && ctx.Err() != nil {
			s.tell("\n") // The terminal has echoed ^C.
		}
		err = s.report(err, statement)
	}
	if s.timing {
		s.tell("Time: %.3f ms\n", time.Since(start).Seconds()*1000)
	}
	return err
}

func (s *Shell) report(err error, source output.Source) error {
	if s.interactive {
		source.FirstLine = 1
	}
	shown := *sqlerr.From(err)
	source.Text, shown.Position = sql.RedactAt(source.Text, shown.Position)
	s.tell("%s", output.Error(&shown, source))
	return ErrReported
}

// tell writes to standard error, whose failure there is nowhere to report.
func (s *Shell) tell(format string, args ...any) { _, _ = fmt.Fprintf(s.stderr, format, args...) }

// receiver explains to a person why the prompt doesn't come back.
type receiver struct {
	*output.Printer
	shell     *Shell
	statement string
}

func (r receiver) Start(header client.Header) error {
	if header.Continuous && r.shell.interactive && !isFetchAll(r.statement) {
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
