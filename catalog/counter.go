package catalog

import (
	"crypto/rand"
	"sync"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector/packed"
)

// Counter is a sequence's state. As in PostgreSQL it stands outside transactions,
// so a value is never handed out twice. It is safe for concurrent use.
type Counter struct {
	ID                         string // Tells it from every other, also of the same sequence.
	Start, Increment, Min, Max int64
	Cycle                      bool

	mutex   sync.Mutex
	last    int64
	isSet   bool   // Whether last holds anything.
	isUsed  bool   // Whether last has been handed out.
	changes uint64 // Tells which of two states is the later.
}

// Restarted returns a new counter with the same options, which has handed out nothing.
func (c *Counter) Restarted() *Counter {
	return &Counter{ID: rand.Text(), Start: c.Start, Increment: c.Increment, Min: c.Min, Max: c.Max, Cycle: c.Cycle}
}

// State returns how far the counter has come.
func (c *Counter) State() []byte {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	var state packed.Writer
	state.Uint(c.changes)
	state.Int(c.last)
	state.Bool(c.isSet)
	state.Bool(c.isUsed)
	return state
}

// SetState restores a State of a counter with this ID. It ignores one older than its own, so states may come in any order.
func (c *Counter) SetState(state []byte) (err error) {
	defer sqlerr.Recover(&err)
	r := packed.Reader(state)
	changes, last, isSet, isUsed := r.Uint(), r.Int(), r.Bool(), r.Bool()
	if len(r) > 0 {
		return packed.ErrDamaged
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if changes >= c.changes {
		c.changes, c.last, c.isSet, c.isUsed = changes, last, isSet, isUsed
	}
	return nil
}

// Next returns the next value of the sequence of that name.
func (c *Counter) Next(name string) (int64, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	first, limit, side := c.Min, c.Max, "maximum"
	room, stride := uint64(c.Max-c.last), uint64(c.Increment)
	if c.Increment < 0 {
		first, limit, side = c.Max, c.Min, "minimum"
		room, stride = uint64(c.last-c.Min), uint64(-c.Increment)
	}
	switch {
	case !c.isSet:
		c.last = c.Start
	case !c.isUsed:
	case stride <= room:
		c.last += c.Increment
	case c.Cycle:
		c.last = first
	default:
		return 0, sqlerr.New(sqlerr.SequenceGeneratorLimitExceeded, "nextval: reached %s value of sequence %q (%d)", side, name, limit)
	}
	c.isSet, c.isUsed = true, true
	c.changes++
	return c.last, nil
}

// Last returns the last value handed out, if there is one.
func (c *Counter) Last() (value int64, isUsed bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.last, c.isUsed
}

// Set makes value the last one handed out or, unless isUsed, the next.
func (c *Counter) Set(name string, value int64, isUsed bool) error {
	if value < c.Min || value > c.Max {
		return sqlerr.New(sqlerr.NumericValueOutOfRange, "setval: value %d is out of bounds for sequence %q (%d..%d)", value, name, c.Min, c.Max)
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.last, c.isSet, c.isUsed = value, true, isUsed
	c.changes++
	return nil
}

// Resized returns a copy for another integer type, given the greatest value of each.
// A limit that was the old type's becomes the new one's.
func (c *Counter) Resized(from, to int64) *Counter {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	resized := c.Restarted()
	resized.last, resized.isSet, resized.isUsed = c.last, c.isSet, c.isUsed
	if c.Max == from {
		resized.Max = to
	}
	if c.Min == -from-1 {
		resized.Min = -to - 1
	}
	return resized
}
