package shell

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/chzyer/readline"
	"golang.org/x/term"

	"github.com/flowsql/flowsql/internal/output"
)

const (
	historyLimit = 5000
	usualWidth   = 80
	mostListed   = 80 // Completions.

	// After the first of these, a terminal puts marks around what is pasted.
	markPastes, unmarkPastes = "\x1b[?2004h", "\x1b[?2004l"
	pasteStart, pasteEnd     = "\x1b[200~", "\x1b[201~"
	deleteKey                = "\x1b[3~"
	// pastedTab, which is no character, takes a tab through readline without completing anything.
	pastedTab = '\ufdd0'
)

// editor reads lines from the terminal, with history and completion.
type editor struct {
	lines    *readline.Instance
	painter  *painter
	keys     io.ReadCloser
	complete func(before, after string) completion

	completes  atomic.Bool // Tab completes in the line that is being read.
	isEmpty    atomic.Bool // That line is.
	isPasted   bool        // The last key was a pasted tab.
	completing sync.Mutex  // Is held while readline's goroutine uses the connection.
}

func newEditor(historyFile string, complete func(before, after string) completion) (e *editor, err error) {
	e = &editor{complete: complete, painter: &painter{to: screen(), width: screenWidth}}
	e.keys = readline.NewCancelableStdin(&keyboard{from: readline.Stdin, lineIsEmpty: &e.isEmpty})
	raw, marks := &readline.RawMode{}, io.Discard
	if output.ScreenOf(screen()) != nil {
		marks = screen()
	}
	e.lines, err = readline.NewEx(&readline.Config{
		HistoryFile:            privateFile(historyFile),
		HistoryLimit:           historyLimit,
		HistorySearchFold:      true,
		DisableAutoSaveHistory: true,
		EOFPrompt:              `\q`,
		Stdin:                  e.keys,
		Stdout:                 e.painter,
		AutoComplete:           e,
		Listener:               e,
		Painter:                e.painter,
		FuncGetWidth:           screenWidth,
		FuncFilterInputRune:    e.filter,
		FuncMakeRaw: func() error {
			_, _ = io.WriteString(marks, markPastes) // The prompt meets any failure too.
			return raw.Enter()
		},
		FuncExitRaw: func() error {
			_, _ = io.WriteString(marks, unmarkPastes)
			return raw.Exit()
		},
	})
	return e, err
}

func (e *editor) read(prompt string, completes bool) (string, error) {
	e.completes.Store(completes)
	e.painter.promptWidth.Store(int64(len(prompt)))
	e.lines.SetPrompt(prompt)
	return e.lines.Readline()
}

// remember adds to the history, where a failure to write must not get in the way of the statement.
func (e *editor) remember(entries []string) {
	// An empty entry moves readline back to the end of the history. Else it would save the recalled line in place of ours.
	for _, entry := range slices.Concat([]string{""}, entries) {
		_ = e.lines.SaveHistory(entry)
	}
}

func (e *editor) close() {
	e.completing.Lock()
	defer e.completing.Unlock()
	e.completes.Store(false)
	_ = e.keys.Close()  // Or readline would wait for one more.
	_ = e.lines.Close() // It only restores the terminal, which may be gone.
}

func (e *editor) filter(key rune) (rune, bool) {
	if e.isPasted = key == pastedTab; e.isPasted {
		key = '\t'
	}
	return key, true
}

func (e *editor) tabIsText() bool { return e.isPasted || !e.completes.Load() }

// Do inserts a tab that is text. Completion is left to OnChange, which can also replace what has been typed.
func (e *editor) Do([]rune, int) ([][]rune, int) {
	if e.tabIsText() {
		return [][]rune{{'\t'}}, 0
	}
	return nil, 0
}

// OnChange follows each key. At a tab it completes as far as the choices agree, or else lists them.
func (e *editor) OnChange(line []rune, cursor int, key rune) ([]rune, int, bool) {
	if e.isEmpty.Store(len(line) == 0); key != '\t' {
		return nil, 0, false
	}
	e.completing.Lock()
	defer e.completing.Unlock()
	if e.tabIsText() {
		return nil, 0, false
	}
	before, after := string(line[:cursor]), string(line[cursor:])
	found := e.complete(before, after)
	if agreed := found.agreed(); len(agreed) > len(found.typed) || len(found.choices) == 1 {
		if strings.HasPrefix(after, " ") {
			agreed = strings.TrimSuffix(agreed, " ")
		}
		before = strings.TrimSuffix(before, found.typed) + agreed
		return []rune(before + after), len([]rune(before)), true
	}
	if len(found.choices) > 0 {
		list := output.Columns(found.choices[:min(len(found.choices), mostListed)], screenWidth())
		if more := len(found.choices) - mostListed; more > 0 {
			list += fmt.Sprintf("(and %d more)\n", more)
		}
		_, _ = io.WriteString(e.lines.Stdout(), list) // The prompt meets any failure too.
	}
	return nil, 0, false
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
