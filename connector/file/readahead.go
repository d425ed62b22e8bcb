package file

import (
	"io"
	"sync"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// readAhead fills one buffer in the background while the other is being read.
// They start small and grow, so that a look at a file's start costs little.
type readAhead struct {
	full    chan filled
	free    chan []byte
	stop    chan struct{}
	filler  sync.WaitGroup
	current filled
	taken   int
}

type filled struct {
	data []byte
	err  error // Follows the data.
}

const firstBuffer = 256 << 10

func newReadAhead(from io.Reader, largest int) *readAhead {
	r := &readAhead{full: make(chan filled, 2), free: make(chan []byte, 2), stop: make(chan struct{})}
	r.free <- nil
	r.filler.Go(func() {
		for size := firstBuffer; ; size = min(2*size, largest) {
			select {
			case <-r.stop:
				return
			case buffer := <-r.free:
				if cap(buffer) < size {
					buffer = make([]byte, size)
				}
				next := fill(from, buffer[:size])
				if r.full <- next; next.err != nil {
					return
				}
			}
		}
	})
	return r
}

func fill(from io.Reader, buffer []byte) (f filled) {
	defer sqlerr.Recover(&f.err)
	for n := 0; len(f.data) < len(buffer) && f.err == nil; f.data = buffer[:len(f.data)+n] {
		n, f.err = from.Read(buffer[len(f.data):])
	}
	return f
}

func (r *readAhead) Read(p []byte) (int, error) {
	for r.taken == len(r.current.data) {
		if r.current.err != nil {
			return 0, r.current.err
		}
		r.free <- r.current.data
		r.current, r.taken = <-r.full, 0
	}
	n := copy(p, r.current.data[r.taken:])
	r.taken += n
	return n, nil
}

func (r *readAhead) close() {
	close(r.stop)
	r.filler.Wait()
}
