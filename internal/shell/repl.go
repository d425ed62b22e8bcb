package shell

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"

	"github.com/chzyer/readline"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/internal/output"
	"github.com/flowsql/flowsql/sql"
)

// plainWords are what a newcomer, or a user of another shell, types for a command.
var plainWords = map[string]string{
	"help": `\?`, "quit": `\q`, "exit": `\q`, ".help": `\?`, ".quit": `\q`, ".exit": `\q`, ".tables": `\d`,
}

// Session configures the REPL.
type Session struct {
	HistoryFile string   // Empty for none.
	Greeting    string   // Whole lines, shown before the first prompt.
	Shortcuts   []string // Statements that are run by typing their number, from 1.
}

// repl reads statements from the terminal.
type repl struct {
	*Shell
	editor    *editor
	shortcuts []string
	entry     []string // The lines typed since the last first prompt.
}

// Interact runs what is typed at the process's terminal, until the user leaves or ctx is done.
// An interrupt stops only the statement.
func (s *Shell) Interact(ctx context.Context, session Session) (err error) {
	// Between statements an interrupt must do nothing, rather than end the process.
	ignored := make(chan os.Signal, 1)
	signal.Notify(ignored, os.Interrupt)
	defer signal.Stop(ignored)

	r := &repl{Shell: s, shortcuts: session.Shortcuts}
	r.editor, err = newEditor(session.HistoryFile, func(before, after string) completion {
		return complete(ctx, s.conn, s.pending.text.String(), before, after)
	})
	if err != nil {
		return err
	}
	defer r.editor.close()
	defer context.AfterFunc(ctx, r.editor.close)()

	s.interactive, s.copyData, s.pending = true, r.readCopyData, &splitter{}
	s.printer.Fits, s.printer.IsLive = true, true
	s.tell("%sEnd a statement with a semicolon. Tab completes, \\? shows help and \\q quits.\n", session.Greeting)
	for ctx.Err() == nil {
		if err := r.step(ctx); err != nil && (!errors.Is(err, ErrReported) || s.conn.Lost()) {
			return err
		}
	}
	return ErrQuit
}

// step reads one line and runs what it completes.
func (r *repl) step(ctx context.Context) error {
	line, err := r.editor.read(r.prompt(), true)
	switch {
	case ctx.Err() != nil: // A line that comes now was never entered.
		return ErrQuit
	case errors.Is(err, readline.ErrInterrupt):
		r.pending, r.entry = &splitter{}, nil
		return nil
	case errors.Is(err, io.EOF) || strings.TrimSpace(line) == `\q`: // Even an open quote can be left.
		return ErrQuit
	case err != nil:
		return err
	case r.pending.isEmpty():
		line = r.expand(line)
	}
	ctx, release := signal.NotifyContext(ctx, os.Interrupt)
	defer release()
	text, command := r.pending.cutCommand(line + "\n")
	r.entry = append(r.entry, line)
	statements := r.pending.add(text, len(r.entry))
	if r.pending.isEmpty() || command != "" {
		r.editor.remember(historyEntries(r.entry))
		r.entry = nil
	} else {
		r.editor.remember(nil)
	}
	return r.runLine(ctx, statements, output.Source{Text: command})
}

// expand returns what a word or a number stands for, or else the line itself.
func (r *repl) expand(line string) string {
	word := strings.ToLower(strings.TrimSuffix(strings.TrimSpace(line), ";"))
	if n, err := strconv.Atoi(word); err == nil && 1 <= n && n <= len(r.shortcuts) {
		r.tell("%s\n", r.shortcuts[n-1])
		return r.shortcuts[n-1]
	}
	if command, ok := plainWords[word]; ok {
		return command
	}
	return line
}

func (r *repl) prompt() string {
	prompt := "flowsql="
	if !r.pending.isEmpty() {
		prompt = "flowsql-"
	}
	switch r.conn.Status() {
	case flowsql.InTransaction:
		return prompt + "*> "
	case flowsql.Failed:
		return prompt + "!> "
	}
	return prompt + "> "
}

// historyEntries joins a statement's lines, since an entry is one line, unless that might change its meaning. It masks secrets.
func historyEntries(lines []string) []string {
	lines = strings.Split(sql.Redact(strings.Join(lines, "\n")), "\n")
	needsItsEnding := func(line string) bool {
		line = line[:commandStart(line)]
		return strings.Contains(line, "--") || strings.ContainsAny(line, `$\`) ||
			strings.Count(line, `'`)%2 == 1 || strings.Count(line, `"`)%2 == 1
	}
	if slices.ContainsFunc(lines, needsItsEnding) {
		return lines
	}
	trimmed := make([]string, len(lines))
	for i, line := range lines {
		trimmed[i] = strings.TrimSpace(line)
	}
	return []string{strings.Join(trimmed, " ")}
}

// readCopyData takes all the lines first, so that none is mistaken for SQL if the COPY fails early.
func (r *repl) readCopyData() (io.Reader, error) {
	r.tell("Enter the rows, then %s on a line of its own.\n", endOfCopy)
	var data strings.Builder
	for {
		line, err := r.editor.read(">> ", false)
		switch {
		case errors.Is(err, io.EOF) || err == nil && line == endOfCopy:
			return strings.NewReader(data.String()), nil
		case err != nil:
			return nil, context.Canceled
		}
		data.WriteString(line + "\n")
	}
}
