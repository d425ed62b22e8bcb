package pgwire

import (
	"context"
	"io"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/connector/format"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// copyFormats returns the format of a COPY as a whole, and of each column.
func copyFormats(columns int, isBinary bool) (byte, []uint16) {
	if isBinary {
		return pgproto3.BinaryFormat, slices.Repeat([]uint16{pgproto3.BinaryFormat}, columns)
	}
	return pgproto3.TextFormat, make([]uint16, columns)
}

func (s *session) startCopyOut(result *flowsql.Result) {
	overall, each := copyFormats(len(result.Columns), result.Copy.IsBinary())
	s.out.send(&pgproto3.CopyOutResponse{OverallFormat: overall, ColumnFormatCodes: each})
	if header := result.Copy.Header(); header != nil {
		s.out.sendCopyData(header)
	}
}

// sendCopyLines sends each row in a message of its own, as clients expect.
func (s *session) sendCopyLines(encoder *format.Encoder, batch *vector.Batch) error {
	data, ends, err := encoder.Encode(batch)
	if err != nil {
		return err
	}
	start := 0
	for _, end := range ends {
		if end-start > maxRowBytes {
			return errRowTooLarge(end - start)
		}
		s.out.sendCopyData(data[start:end])
		start = end
	}
	return nil
}

func (s *session) endCopyOut(encoder *format.Encoder) {
	if trailer := encoder.Trailer(); trailer != nil {
		s.out.sendCopyData(trailer)
	}
	s.out.send(&pgproto3.CopyDone{})
}

// startCopyIn asks the client for the data of the running statement, whose context ends any wait for it.
func (s *session) startCopyIn(ctx context.Context, columns int, isBinary bool) (io.Reader, error) {
	overall, each := copyFormats(columns, isBinary)
	s.out.send(&pgproto3.CopyInResponse{OverallFormat: overall, ColumnFormatCodes: each})
	s.out.flush()
	s.copyIn = &copyReader{ctx: ctx, in: s.in}
	// This passes the Sync that a driver sends with Execute, which must get no answer even if the COPY fails unread.
	s.copyIn.fill()
	return s.copyIn, s.out.err
}

// endCopyIn takes the inbox back from a worker that may still be reading for a statement that has failed.
func (s *session) endCopyIn() {
	if s.copyIn != nil {
		s.copyIn.close()
		s.copyIn = nil
	}
}

// copyReader is the data of a COPY FROM STDIN. The engine may read it from any goroutine.
type copyReader struct {
	ctx context.Context
	in  *inbox

	mu   sync.Mutex
	data []byte
	err  error
}

func (r *copyReader) Read(into []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.fill(); len(r.data) == 0 {
		return 0, r.err
	}
	n := copy(into, r.data)
	r.data = r.data[n:]
	return n, nil
}

// fill waits for data or its end.
func (r *copyReader) fill() {
	for len(r.data) == 0 && r.err == nil {
		var message pgproto3.FrontendMessage
		if message, r.err = r.in.await(r.ctx); r.err != nil {
			return
		}
		switch m := message.(type) {
		case *pgproto3.CopyData:
			r.data = m.Data
		case *pgproto3.CopyDone:
			r.err = io.EOF
		case *pgproto3.CopyFail:
			r.err = sqlerr.New(sqlerr.QueryCanceled, "COPY from stdin failed: %s", m.Message)
		case *pgproto3.Flush, *pgproto3.Sync:
			// A driver may send these before it knows that the statement is a COPY.
		default:
			r.err = violation("unexpected message during COPY from stdin")
		}
	}
}

// close waits for a Read, which the end of the statement's context has interrupted, and fails those to come.
func (r *copyReader) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.data, r.err = nil, context.Canceled
}
