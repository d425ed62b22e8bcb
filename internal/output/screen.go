package output

import (
	"io"
	"os"

	"golang.org/x/term"
)

const usualWidth, usualHeight = 80, 24

// Screen is a terminal whose cursor can be moved. A nil Screen is a pipe or a file.
type Screen struct {
	size      func() (width, height int)
	hasColour bool
	// hush stops the echo of what is typed, which would land in a picture that is being redrawn.
	hush func() (restore func())
}

// ScreenOf returns the screen that a writer draws on, or nil.
func ScreenOf(w io.Writer) *Screen {
	file, ok := w.(*os.File)
	if !ok || !isTerminal(file) || os.Getenv("TERM") == "dumb" || !enableEscapes(file) {
		return nil
	}
	return &Screen{
		hasColour: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "",
		hush:      func() func() { return stopEcho(file) },
		size: func() (int, int) {
			if width, height, err := term.GetSize(int(file.Fd())); err == nil && width > 0 && height > 0 {
				return width, height
			}
			return usualWidth, usualHeight
		},
	}
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// style says whether text may have attributes.
type style bool

const (
	bold  = "\x1b[1m"
	faint = "\x1b[2m"
	red   = "\x1b[1;31m"
)

func (s *Screen) style() style { return style(s != nil && s.hasColour) }

func (s style) apply(attribute, text string) string {
	if !s || text == "" {
		return text
	}
	return attribute + text + "\x1b[0m"
}
