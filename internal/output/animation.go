package output

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	frameInterval = 100 * time.Millisecond

	eraseLine   = "\x1b[K"
	eraseBelow  = "\x1b[J"
	eraseScreen = "\x1b[H\x1b[2J"
)

// animation redraws the last lines of a screen, on a goroutine of its own. The cursor stays on the last of them.
type animation struct {
	to     io.Writer
	screen *Screen
	// frame returns lines that are narrower than the width, or nil to leave those that there are.
	frame func(width, height int) []string

	mutex         sync.Mutex // Also guards what frame reads.
	timer         *time.Timer
	shown         []string
	width, height int
	isStopped     bool
}

func animate(to io.Writer, screen *Screen, delay time.Duration, frame func(width, height int) []string) *animation {
	a := &animation{to: to, screen: screen, frame: frame}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.timer = time.AfterFunc(delay, a.tick)
	return a
}

func (a *animation) tick() {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.isStopped {
		return
	}
	// However costly a frame is, most of the time is left for the query.
	const idleShare = 4
	start := time.Now()
	a.draw()
	a.timer.Reset(max(frameInterval, idleShare*time.Since(start)))
}

func (a *animation) draw() {
	width, height := a.screen.size()
	lines := a.frame(width, height)
	if lines == nil || slices.Equal(lines, a.shown) && width == a.width && height == a.height {
		return
	}
	a.write(a.rewind() + strings.Join(lines, eraseLine+"\n") + eraseBelow)
	a.shown, a.width, a.height = lines, width, height
}

// rewind returns what moves the cursor to the start of the frame.
func (a *animation) rewind() string {
	if len(a.shown) <= 1 {
		return "\r"
	}
	// Terminals differ in how they rewrap lines, so after a resize the frame can't be found.
	if width, height := a.screen.size(); width != a.width || height != a.height {
		return eraseScreen
	}
	return fmt.Sprintf("\r\x1b[%dA", len(a.shown)-1)
}

func (a *animation) erase() {
	if a.shown != nil {
		a.write(a.rewind() + eraseBelow)
		a.shown = nil
	}
}

// write ignores a failure, which the next result or prompt meets too.
func (a *animation) write(text string) { _, _ = io.WriteString(a.to, text) }

// around makes way for other output. The next frame is drawn below it. A nil animation is in nobody's way.
func (a *animation) around(write func()) {
	if a != nil {
		a.mutex.Lock()
		defer a.mutex.Unlock()
		a.erase()
	}
	write()
}

// stop ends the animation, and takes it off the screen.
func (a *animation) stop() {
	if a != nil {
		a.around(func() {
			a.isStopped = true
			a.timer.Stop()
		})
	}
}
