package file

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"io/fs"
	"sync"
	"time"

	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/internal/sqlerr"
)

const standardInput = "-"

// pipes remembers the pipes that have been looked at, since what was read from one cannot be read again.
type pipes struct {
	stdin     *pipe // Nil if SQL may not read it.
	interrupt <-chan struct{}
	named     sync.Map
}

// WithStdin lets SQL read r as the path "-". Closing interrupt ends any wait for a pipe.
func (a Access) WithStdin(r io.Reader, interrupt <-chan struct{}) Access {
	open := func() (io.ReadCloser, error) { return io.NopCloser(r), nil }
	a.pipes = &pipes{stdin: newPipe("standard input", open, interrupt), interrupt: interrupt}
	return a
}

func isStandardInput(path string) bool { return path == standardInput || path == "/dev/stdin" }

func (p *pipes) standard(path string) *pipe {
	if p == nil || !isStandardInput(path) {
		return nil
	}
	return p.stdin
}

// pipeAt returns the pipe that a path names, or nil.
func (a Access) pipeAt(path string) (*pipe, error) {
	if stdin := a.pipes.standard(path); stdin != nil {
		return stdin, nil
	}
	if isStandardInput(path) {
		return nil, sqlerr.New(sqlerr.InsufficientPrivilege, "standard input cannot be read here").
			WithHint("It needs an embedded engine, and the SQL in -c or in a file. To send rows to a server, use COPY ... FROM STDIN.")
	}
	if info, err := a.stat(path); a.pipes == nil || err != nil || info.Mode()&fs.ModeNamedPipe == 0 {
		return nil, nil
	}
	open := func() (io.ReadCloser, error) { return a.Open(path) }
	known, _ := a.pipes.named.LoadOrStore(path, newPipe(path, open, a.pipes.interrupt))
	return known.(*pipe), nil
}

// pipe is an input that can be read once. Until someone takes it, its start can be looked at any number of times.
type pipe struct {
	name      string
	interrupt <-chan struct{}
	start     func()
	arrivals  chan []byte
	err       error // Set before arrivals is closed.
	stop      chan struct{}

	mutex    sync.Mutex // Guards the rest, until the pipe is taken.
	isTaken  bool
	buffer   []byte
	hasEnded bool
}

func newPipe(name string, open func() (io.ReadCloser, error), interrupt <-chan struct{}) *pipe {
	p := &pipe{name: name, interrupt: interrupt, arrivals: make(chan []byte, 16), stop: make(chan struct{})}
	p.start = sync.OnceFunc(func() {
		go func() {
			defer close(p.arrivals)
			defer sqlerr.Recover(&p.err)
			p.err = p.relay(open)
		}()
	})
	return p
}

// relay does the waiting that cannot be interrupted.
func (p *pipe) relay(open func() (io.ReadCloser, error)) error {
	const slabSize, leastRoom = 1 << 20, 64 << 10
	opened, err := open()
	if err != nil {
		return err
	}
	defer func() { _ = opened.Close() }() // It is only read.
	raw := bufio.NewReader(opened)
	content := compressionAtStart(raw).Decompress(p.name, raw)
	for slab := []byte(nil); ; {
		if len(slab) < leastRoom {
			slab = make([]byte, slabSize)
		}
		n, err := content.Read(slab)
		select {
		case p.arrivals <- slab[:n:n]:
			slab = slab[n:]
		case <-p.stop:
			return nil
		}
		if _, isKnown := err.(*sqlerr.Error); isKnown {
			return err
		} else if err == io.EOF {
			return nil
		} else if err != nil {
			return translate(err, "read from", p.name)
		}
	}
}

// compressionAtStart waits for no more bytes than it needs.
func compressionAtStart(r *bufio.Reader) codec.Compression {
	first, _ := r.Peek(1) // The next read meets any error again.
	for magic, compression := range map[string]codec.Compression{"\x1f\x8b": codec.Gzip, "\x28\xb5\x2f\xfd": codec.Zstd} {
		if bytes.Equal(first, []byte(magic[:1])) {
			if start, _ := r.Peek(len(magic)); string(start) == magic {
				return compression
			}
		}
	}
	return codec.Uncompressed
}

// receive adds the next bytes to the buffer, and reports whether they or the end came before the timeout, which may be nil.
func (p *pipe) receive(cancelled <-chan struct{}, timeout <-chan time.Time) (hasCome bool, err error) {
	p.start()
	select {
	case data, isOpen := <-p.arrivals:
		if p.hasEnded = !isOpen; p.hasEnded {
			return true, p.err
		}
		if len(p.buffer) == 0 {
			p.buffer = data
		} else {
			p.buffer = append(p.buffer, data...)
		}
		return true, nil
	case <-timeout:
		return false, nil
	case <-cancelled:
	case <-p.interrupt:
	}
	return false, sqlerr.From(context.Canceled)
}

func (p *pipe) errTaken() error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%s can be read only once", p.name).
		WithHint("Keep its rows first, with CREATE TABLE name AS SELECT ..., and query that.")
}

// pipeReader reads a pipe from its start.
type pipeReader struct {
	*pipe
	cancelled func() <-chan struct{} // May be nil.
	isLooking bool                   // It leaves the bytes in the buffer.
	seen      int
}

// take returns the one reader that uses the bytes up.
func (p *pipe) take(cancelled func() <-chan struct{}) (*pipeReader, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.isTaken {
		return nil, p.errTaken()
	}
	p.isTaken = true
	return &pipeReader{pipe: p, cancelled: cancelled}, nil
}

func (r *pipeReader) Read(to []byte) (int, error) {
	for r.seen == len(r.buffer) {
		var cancelled <-chan struct{}
		if r.cancelled != nil {
			cancelled = r.cancelled()
		}
		if _, err := r.receive(cancelled, nil); err != nil {
			return 0, err
		}
		if r.hasEnded {
			return 0, io.EOF
		}
	}
	n := copy(to, r.buffer[r.seen:])
	if r.isLooking {
		r.seen += n
	} else {
		r.buffer = r.buffer[n:]
	}
	return n, nil
}

func (r *pipeReader) Close() error {
	close(r.stop)
	return nil
}
