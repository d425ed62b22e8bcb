package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/flowsql/flowsql/internal/output"
	"github.com/flowsql/flowsql/internal/sqlerr"
)

const (
	usualWatchSeconds = 2
	mostWatchSeconds  = 1e6
)

// current ends the unfinished statement and returns it, or else returns the last one.
func (s *Shell) current(ctx context.Context, c call) (output.Source, error) {
	if statements := s.pending.finish(); len(statements) > 0 {
		if err := s.runAll(ctx, statements[:len(statements)-1]); err != nil {
			return output.Source{}, err
		}
		s.last = statements[len(statements)-1]
	}
	if s.last.Text == "" {
		return s.last, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%s has no statement to run", c.name).
			WithHint("Put one before it, as in SELECT now() %s", c.name)
	}
	return s.last, nil
}

func (s *Shell) repeat(ctx context.Context, c call) error {
	statement, err := s.current(ctx, c)
	if err != nil {
		return err
	}
	return s.run(ctx, statement, hintsFor(statement.Text))
}

func (s *Shell) repeatExpanded(ctx context.Context, c call) error {
	defer func(usual output.Expansion) { s.printer.Expand = usual }(s.printer.Expand)
	s.printer.Expand = output.Expanded
	return s.repeat(ctx, c)
}

// watch repeats a statement until it fails, has run often enough, or is interrupted.
func (s *Shell) watch(ctx context.Context, c call) error {
	interval, count, err := watchPace(c.arguments)
	if err != nil {
		s.pending.finish() // As in psql, it is not left to run into the next statement.
		return err
	}
	statement, err := s.current(ctx, c)
	if err != nil {
		return err
	}
	for hints := hintsFor(statement.Text); ; {
		start := time.Now()
		hints.Title = fmt.Sprintf("%s (every %s)", start.Format(time.DateTime), interval)
		if err := s.run(ctx, statement, hints); err != nil {
			return err
		}
		if count--; count == 0 {
			return nil
		}
		select {
		case <-time.After(interval - time.Since(start)):
		case <-ctx.Done():
			s.tell("\n") // The terminal has echoed ^C.
			return ErrReported
		}
	}
}

// watchPace reads psql's arguments: the seconds, alone or as i=, and the count as c=.
func watchPace(arguments []string) (interval time.Duration, count int, err error) {
	seconds, count := float64(usualWatchSeconds), math.MaxInt
	for _, argument := range arguments {
		switch name, value, isNamed := strings.Cut(argument, "="); {
		case !isNamed:
			seconds, err = strconv.ParseFloat(argument, 64)
		case name == "i" || name == "interval":
			seconds, err = strconv.ParseFloat(value, 64)
		case name == "c" || name == "count":
			count, err = strconv.Atoi(value)
		default:
			err = strconv.ErrSyntax
		}
		if isInRange := count > 0 && seconds >= 0 && seconds <= mostWatchSeconds; err != nil || !isInRange {
			return 0, 0, sqlerr.New(sqlerr.InvalidParameterValue, `\watch cannot take %q`, argument).
				WithHint(`\watch 0.5 c=10 runs a statement ten times, half a second apart.`)
		}
	}
	return time.Duration(seconds * float64(time.Second)), count, nil
}

// currentText returns what current would, and leaves it unfinished.
func (s *Shell) currentText() string {
	if s.pending.isEmpty() && s.last.Text != "" {
		return s.last.Text + ";"
	}
	return strings.TrimSpace(s.pending.text.String())
}

func (s *Shell) print(context.Context, call) error { return s.write(s.currentText() + "\n") }

func (s *Shell) reset(context.Context, call) error {
	s.pending.finish()
	return nil
}

// edit runs the current statement as the user's editor leaves it, unless that is as it was.
func (s *Shell) edit(ctx context.Context, _ call) error {
	if !s.interactive {
		return sqlerr.Unsupported(`\e outside the REPL`)
	}
	before := s.currentText() + "\n"
	after, err := edited(before)
	if err != nil {
		return sqlerr.New(sqlerr.IOError, "could not edit the statement: %v", err).WithHint("The variable EDITOR names the editor.")
	}
	if after == before {
		return nil
	}
	s.pending.finish()
	return s.RunFile(ctx, "", strings.NewReader(after))
}

func edited(text string) (_ string, err error) {
	dir, err := os.MkdirTemp("", "flowsql")
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	path, usual := filepath.Join(dir, "statement.sql"), "vi"
	if runtime.GOOS == "windows" {
		usual = "notepad"
	}
	words := strings.Fields(cmp.Or(strings.TrimSpace(os.Getenv("EDITOR")), usual))
	editor := exec.Command(words[0], append(words[1:], path)...)
	editor.Stdin, editor.Stdout, editor.Stderr = os.Stdin, screen(), os.Stderr
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		return "", err
	}
	if err := editor.Run(); err != nil {
		return "", err
	}
	saved, err := os.ReadFile(path)
	return string(saved), err
}
