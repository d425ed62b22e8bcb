package exec

import (
	"errors"
	"io"
	"sync"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/window"
)

// partition is a split that is being read. Its morsels are decoded in any order, and used in theirs.
type partition struct {
	split       connector.Split
	ahead       []*decoding // Taken from the split, and not yet used.
	isExhausted bool
	isClosed    bool
	// reach is how many morsels a step decodes. It starts small, so that a LIMIT or one of many files costs little.
	reach    int
	tracker  *window.Tracker
	activeAt int64 // The clock time of its last row, or of the query's start.
	bookmark
}

// decoding is a morsel that the first worker to need it decodes.
type decoding struct {
	once    sync.Once
	morsel  connector.Morsel
	arrival int64
	chunk   connector.Chunk
	err     error
	// isOffered and isInUse keep many small steps from each sharing out the same work.
	isOffered, isInUse bool
	isEnd              bool // It has no rows, and follows the last of a split that has some to skip.
}

func (d *decoding) decode() {
	d.once.Do(func() {
		defer sqlerr.Recover(&d.err)
		if d.err == nil {
			d.chunk, d.err = d.morsel.Decode()
		}
		d.morsel = nil
	})
}

// lookAhead takes morsels from the split until there are n. An error takes its turn among them.
func (p *partition) lookAhead(n int) {
	for len(p.ahead) < n && !p.isExhausted {
		morsel, err := p.split.Next()
		if p.isExhausted = err != nil; errors.Is(err, io.EOF) || morsel == nil && err == nil {
			if p.isExhausted && p.toSkip.rows > 0 {
				p.ahead = append(p.ahead, &decoding{morsel: connector.Chunk{}, isEnd: true})
			}
			return
		}
		d := &decoding{morsel: morsel, err: err}
		if known, ok := morsel.(arrived); ok {
			d.arrival = known.at
		}
		p.ahead = append(p.ahead, d)
	}
}

func (p *partition) isEnded() bool { return p.isExhausted && len(p.ahead) == 0 }

func (p *partition) close() {
	if p.isClosed {
		return
	}
	for _, d := range p.ahead {
		d.once.Do(func() {}) // Waits for a worker that is decoding it, and keeps others from starting.
	}
	p.ahead, p.isExhausted, p.isClosed = nil, true, true
	_ = p.split.Close() // It was only read, so nothing is lost.
}
