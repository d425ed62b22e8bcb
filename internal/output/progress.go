package output

import (
	"fmt"
	"strings"
	"sync/atomic"
	"time"
)

// progressDelay is how long a statement runs before its progress is shown.
const progressDelay = 500 * time.Millisecond

// progress is how far a statement has come.
type progress struct {
	start       time.Time
	rows, total atomic.Int64 // Read from the sources. A total of zero is unknown.
	received    atomic.Int64 // Rows of the result, which is all that a server lets on.
}

func (p *progress) frame(room, _ int) []string {
	return []string{shorten(p.line(room, time.Since(p.start)), room-1)}
}

func (p *progress) line(room int, elapsed time.Duration) string {
	rows, total := p.rows.Load(), p.total.Load()
	if rows == 0 {
		rows, total = p.received.Load(), 0
	}
	figures := fmt.Sprintf("%.1f s", elapsed.Seconds())
	if rows > 0 {
		figures = rounded(rows) + " rows, " + figures
	}
	if total == 0 {
		spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
		return fmt.Sprintf("%c %s", spinner[int(elapsed/frameInterval)%len(spinner)], figures)
	}
	const otherColumns, longestBar = 32, 40
	share := min(float64(rows)/float64(total), 0.99) // The total is an estimate, and there is work after the scan.
	length := max(min(room-otherColumns, longestBar), 0)
	done := int(share * float64(length))
	return fmt.Sprintf("%3d%% %s%s %s", int(share*100), strings.Repeat("█", done), strings.Repeat("░", length-done), figures)
}

// rounded writes a count in a few characters.
func rounded(n int64) string {
	switch {
	case n >= 1e9:
		return fmt.Sprintf("%.2fB", float64(n)/1e9)
	case n >= 1e6:
		return fmt.Sprintf("%.1fM", float64(n)/1e6)
	}
	return fmt.Sprint(n)
}
