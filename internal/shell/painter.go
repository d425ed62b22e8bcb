package shell

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"sync/atomic"

	"github.com/chzyer/readline"
	"github.com/rivo/uniseg"
)

// endOfPaint, which is no character, parts what the painter has written from what readline adds.
const endOfPaint = "\ufdd1"

// painter puts the cursor back in the line that readline draws. Readline's own way, a backspace for
// each character, falls short over wide ones, and in tmux goes too far up a line that has wrapped.
type painter struct {
	to          io.Writer
	width       func() int
	promptWidth atomic.Int64
}

// Paint returns the line, and what moves from its end to the cursor.
func (p *painter) Paint(line []rune, cursor int) []rune {
	if cursor == len(line) {
		return line
	}
	row, column := p.placeAfter(line[:cursor])
	lastRow, lastColumn := p.placeAfter(line)
	text := string(line)
	if lastColumn == 0 {
		text += " " // A terminal wraps only once there is more to show.
	}
	if text += strings.Repeat("\x1b[A", lastRow-row) + "\r"; column > 0 {
		text += fmt.Sprintf("\x1b[%dC", column)
	}
	return []rune(text + endOfPaint)
}

func (p *painter) placeAfter(text []rune) (row, column int) {
	width := p.width()
	shown := strings.Repeat(" ", int(p.promptWidth.Load())) + strings.ReplaceAll(string(text), "\t", strings.Repeat(" ", readline.TabWidth))
	for characters := uniseg.NewGraphemes(shown); characters.Next(); {
		switch column += characters.Width(); {
		case column == width:
			row, column = row+1, 0
		case column > width:
			row, column = row+1, characters.Width()
		}
	}
	return row, column
}

func (p *painter) Write(data []byte) (int, error) {
	painted, _, _ := bytes.Cut(data, []byte(endOfPaint))
	if _, err := p.to.Write(painted); err != nil {
		return 0, err
	}
	return len(data), nil
}
