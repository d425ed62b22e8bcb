package catalog

import (
	"sync"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// Counter is a sequence's state. As in PostgreSQL it stands outside transactions,
// so a value is never handed out twice. It is safe for concurrent use.
type Counter struct {
	Start, Increment, Min, Max int64
	Cycle                      bool

	mutex  sync.Mutex
	last   int64
	isSet  bool // Whether last holds anything.
	isUsed bool // Whether last has been handed out.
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
	return nil
}

// Resized returns a copy for another integer type, given the greatest value of each.
// A limit that was the old type's becomes the new one's.
func (c *Counter) Resized(from, to int64) *Counter {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	resized := &Counter{Start: c.Start, Increment: c.Increment, Min: c.Min, Max: c.Max, Cycle: c.Cycle, last: c.last, isSet: c.isSet, isUsed: c.isUsed}
	if c.Max == from {
		resized.Max = to
	}
	if c.Min == -from-1 {
		resized.Min = -to - 1
	}
	return resized
}
