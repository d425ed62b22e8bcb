package shell

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"

	"github.com/chzyer/readline"
	"golang.org/x/term"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/internal/output"
	"github.com/flowsql/flowsql/sql"
)

const (
	historyLimit = 5000
	usualWidth   = 80
)

// plainWords are what a newcomer types for a command.
var plainWords = map[string]string{"help": `\?`, "quit": `\q`, "exit": `\q`}

// repl reads statements from the terminal.
type repl struct {
	*Shell
	editor  *readline.Instance
	pending splitter
	entry   []string // The lines typed since the last first prompt.
}

// Interact runs what is typed at the process's terminal, until the user leaves or ctx is done.
// An interrupt stops only the statement. History is kept in the given file, unless that is empty.
func (s *Shell) Interact(ctx context.Context, historyFile string) error {
	// Between statements an interrupt must do nothing, rather than end the process.
	ignored := make(chan os.Signal, 1)
	signal.Notify(ignored, os.Interrupt)
	defer signal.Stop(ignored)

	editor, err := readline.NewEx(&readline.Config{
		HistoryFile:            privateFile(historyFile),
		HistoryLimit:           historyLimit,
		HistorySearchFold:      true,
		DisableAutoSaveHistory: true,
		EOFPrompt:              `\q`,
		Stdout:                 screen(),
		FuncGetWidth:           screenWidth,
	})
	if err != nil {
		return err
	}
	closeEditor := func() { _ = editor.Close() } // It only restores the terminal, which may be gone.
	defer closeEditor()
	defer context.AfterFunc(ctx, closeEditor)()

	r := &repl{Shell: s, editor: editor}
	s.interactive, s.copyData = true, r.readCopyData
	s.tell("FlowSQL. End a statement with a semicolon. \\? shows help and \\q quits.\n")
	for ctx.Err() == nil {
		if err := r.step(ctx); err != nil && (!errors.Is(err, ErrReported) || s.conn.Lost()) {
			return err
		}
	}
	return ErrQuit
}

// step reads one line and runs what it completes.
func (r *repl) step(ctx context.Context) error {
	r.editor.SetPrompt(r.prompt())
	line, err := r.editor.Readline()
	switch {
	case errors.Is(err, readline.ErrInterrupt):
		r.pending, r.entry = splitter{}, nil
		return nil
	case errors.Is(err, io.EOF):
		return ErrQuit
	case err != nil:
		return err
	}
	ctx, release := signal.NotifyContext(ctx, os.Interrupt)
	defer release()
	trimmed := strings.TrimSpace(line)
	if command, ok := plainWords[strings.ToLower(strings.TrimSuffix(trimmed, ";"))]; ok && r.pending.isEmpty() {
		line = command
	}
	if isCommand(line) && (r.pending.isEmpty() || trimmed == `\q`) {
		r.remember(line)
		return r.command(ctx, output.Source{Text: line})
	}
	r.entry = append(r.entry, line)
	statements := r.pending.add(line+"\n", len(r.entry))
	if r.pending.isEmpty() {
		r.remember(r.entry...)
		r.entry = nil
	} else {
		r.remember()
	}
	return r.runAll(ctx, statements)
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

// remember adds lines to the history, where a failure to write must not get in the way of the statement.
func (r *repl) remember(lines ...string) {
	// An empty entry moves readline back to the end of the history. Else it would save the recalled line in place of ours.
	_ = r.editor.SaveHistory("")
	for _, entry := range historyEntries(lines) {
		_ = r.editor.SaveHistory(entry)
	}
}

// historyEntries joins a statement's lines, since an entry is one line, unless that might change its meaning. It masks secrets.
func historyEntries(lines []string) []string {
	lines = strings.Split(sql.Redact(strings.Join(lines, "\n")), "\n")
	needsItsEnding := func(line string) bool {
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
	r.editor.SetPrompt(">> ")
	var data strings.Builder
	for {
		line, err := r.editor.Readline()
		switch {
		case errors.Is(err, io.EOF) || err == nil && line == endOfCopy:
			return strings.NewReader(data.String()), nil
		case err != nil:
			return nil, context.Canceled
		}
		data.WriteString(line + "\n")
	}
}

// screen returns where the prompt can be seen, though the results may be redirected.
func screen() *os.File {
	if term.IsTerminal(int(os.Stdout.Fd())) {
		return os.Stdout
	}
	return os.Stderr
}

func screenWidth() int {
	if width, _, err := term.GetSize(int(screen().Fd())); err == nil && width > 0 {
		return width
	}
	return usualWidth
}

// privateFile creates the history before readline would, readable by all. It returns "" if there can be none.
func privateFile(path string) string {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil || file.Close() != nil {
		return ""
	}
	return path
}
