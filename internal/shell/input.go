package shell

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
)

const (
	readBytes = 64 << 10
	// endOfCopy is the line that ends the data of a COPY FROM STDIN.
	endOfCopy = `\.`
)

// interruptible gives up a read when its context is done, which a pipe or a terminal doesn't do.
type interruptible struct {
	ctx    context.Context
	from   io.Reader
	buffer []byte // Not the caller's, since a read that was given up may still fill it.
}

func (r *interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	if r.buffer == nil {
		r.buffer = make([]byte, readBytes)
	}
	var n int
	done := make(chan error, 1)
	buffer := r.buffer[:min(len(p), len(r.buffer))]
	go func() {
		var err error
		n, err = r.from.Read(buffer)
		done <- err
	}()
	select {
	case err := <-done:
		return copy(p, buffer[:n]), err
	case <-r.ctx.Done():
		return 0, r.ctx.Err()
	}
}

// copySection reads the data of one COPY, and leaves what follows it for the script.
type copySection struct {
	from      *bufio.Reader
	lineCount *int // The script's, if the data is part of it.
	unread    []byte
	midLine   bool
	lines     int
	isBinary  bool // It then runs to the end of the input, since any bytes can be a value.
	err       error
}

func (c *copySection) Read(p []byte) (n int, err error) {
	for n < len(p) {
		if len(c.unread) == 0 {
			if c.err != nil || n > 0 && c.from.Buffered() == 0 {
				break
			}
			c.nextLine()
		}
		copied := copy(p[n:], c.unread)
		n, c.unread = n+copied, c.unread[copied:]
	}
	if len(c.unread) > 0 {
		return n, nil
	}
	return n, c.err
}

// nextLine reads a line, or as much of one as the buffer holds.
func (c *copySection) nextLine() {
	atLineStart := !c.midLine
	c.unread, c.err = c.from.ReadSlice('\n')
	if c.midLine = errors.Is(c.err, bufio.ErrBufferFull); c.midLine {
		c.err = nil
		return
	}
	if c.lineCount != nil {
		*c.lineCount++
	}
	const binarySecondLine = "\xff\r\n"
	if c.lines++; c.lines == 2 {
		c.isBinary = string(c.unread) == binarySecondLine
	}
	if atLineStart && !c.isBinary && string(bytes.TrimRight(c.unread, "\r\n")) == endOfCopy {
		c.unread, c.err = nil, io.EOF
	}
}
