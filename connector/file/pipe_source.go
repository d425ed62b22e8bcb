package file

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/format"
	"github.com/flowsql/flowsql/connector/internal/block"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/vector"
)

// pipeSource is the rows of a pipe. A batch query waits for their end, and a continuous one takes them as they come.
type pipeSource struct {
	pipe     *pipe
	decoder  *decoder
	columns  []vector.Field
	inferred bool
}

// samplePatience is how long inference waits for more rows, once there is one.
const samplePatience = 500 * time.Millisecond

func newPipeSource(ctx context.Context, p *pipe, d connector.Definition) (_ connector.Source, err error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.isTaken {
		return nil, p.errTaken()
	}
	s := &pipeSource{pipe: p, columns: d.Columns, inferred: d.IsInferred || d.Columns == nil}
	telling := p.name
	if !d.Options.Has("format") && !format.IsFileName(telling) {
		for err == nil && firstByte(p.buffer) == 0 && !p.hasEnded && len(p.buffer) < block.Size {
			_, err = p.receive(ctx.Done(), nil)
		}
		if telling = ".csv"; firstByte(p.buffer) == '{' || firstByte(p.buffer) == '[' {
			telling = ".json"
		}
	}
	if err == nil {
		s.decoder, err = newDecoder(telling, d.Options)
	}
	if err == nil && s.columns == nil {
		s.columns, err = s.infer(ctx)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (s *pipeSource) infer(ctx context.Context) ([]vector.Field, error) {
	p, linesToFirstRow := s.pipe, 1
	switch s.decoder.format {
	case "text":
		return s.decoder.Infer(nil)
	case "csv":
		linesToFirstRow++
	}
	var timeout <-chan time.Time
	for hasCome := true; hasCome && !p.hasEnded && len(p.buffer) <= block.Size; {
		if timeout == nil && bytes.Count(p.buffer, []byte("\n")) >= linesToFirstRow {
			timeout = time.After(samplePatience)
		}
		var err error
		if hasCome, err = p.receive(ctx.Done(), timeout); err != nil {
			return nil, err
		}
	}
	if !p.hasEnded && len(p.buffer) <= block.Size && !format.IsColumnar(s.decoder.format) {
		if columns, err := s.decoder.Infer([]codec.Input{inMemory(p.name, wholeLines(p.buffer))}); err == nil {
			return columns, nil
		}
	}
	// The format reads as much as it would of a file.
	return s.decoder.Infer([]codec.Input{{Name: p.name, Stream: &pipeReader{pipe: p, cancelled: ctx.Done, isLooking: true}}})
}

func (s *pipeSource) Columns() []vector.Field { return s.columns }

// EstimateRows guesses high, so that a join does not hold the pipe's rows in memory.
func (s *pipeSource) EstimateRows() int64 { return connector.UnknownRows }

func (s *pipeSource) take(scan connector.Scan, cancelled func() <-chan struct{}) (*pipeReader, error) {
	if len(scan.Offsets) > 0 { // What it now holds does not go on from what it held then.
		return nil, s.pipe.errTaken()
	}
	return s.pipe.take(cancelled)
}

func (s *pipeSource) readToEnd(from io.Reader, scan connector.Scan) (codec.Morsels, error) {
	return s.decoder.Open(codec.Input{Name: s.pipe.name, Stream: from}, codec.NewRequest(scan, s.columns, s.inferred))
}

func (s *pipeSource) Open(scan connector.Scan) ([]connector.Split, error) {
	r, err := s.take(scan, scan.Cancelled)
	if err != nil {
		return nil, err
	}
	start := sync.OnceValues(func() (codec.Morsels, error) { return s.readToEnd(r, scan) })
	return []connector.Split{&split{name: s.pipe.name, start: start, cancel: func() {}, release: func() { _ = r.Close() }}}, nil
}

func (s *pipeSource) Follow(scan connector.Scan, watcher connector.Watcher) (connector.Feed, error) {
	f := newFeed(watcher)
	if len(scan.Ended) > 0 {
		f.publish(nil, io.EOF)
		return f, nil
	}
	out := f.newPump(s.pipe.name)
	r, err := s.take(scan, out.ctx.Done)
	if err != nil {
		f.Close()
		return nil, err
	}
	lines := &pipeLines{source: s, reader: r, scan: scan}
	lines.text = growing{decoder: s.decoder, scan: &fileScan{request: codec.NewRequest(scan, s.columns, s.inferred)}}
	f.publish([]connector.Split{out}, io.EOF)
	f.start(func() error {
		out.run(lines)
		return r.Close()
	})
	return f, nil
}

// pipeLines gives a morsel as soon as a record has arrived.
type pipeLines struct {
	source  *pipeSource
	reader  *pipeReader
	scan    connector.Scan
	text    growing
	dropped int64         // The bytes before the pipe's buffer.
	blocks  codec.Morsels // Takes over if the records are not lines.
}

func (l *pipeLines) ReadAt(p []byte, offset int64) (int, error) {
	return bytes.NewReader(l.reader.buffer).ReadAt(p, offset-l.dropped)
}

func (l *pipeLines) Next() (connector.Morsel, error) {
	for r := l.reader; l.blocks == nil; {
		morsel, err := connector.Morsel(nil), errNotLinewise
		if !format.IsColumnar(l.source.decoder.format) {
			morsel, _, err = l.text.next(codec.FileInput(r.name, l, l.dropped+int64(len(r.buffer))), r.hasEnded)
		}
		switch {
		case errors.Is(err, errNotLinewise) && l.text.layout == nil:
			l.blocks, err = l.source.readToEnd(r, l.scan)
		case morsel != nil:
			if l.text.isSettled() {
				r.buffer, l.dropped = r.buffer[l.text.at.Offset-l.dropped:], l.text.at.Offset
			}
			return morsel, nil
		case err == nil && r.hasEnded:
			err = io.EOF
		case err == nil:
			for due := max(len(r.arrivals), 1); err == nil && due > 0; due-- {
				_, err = r.receive(r.cancelled(), nil)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return l.blocks.Next()
}
