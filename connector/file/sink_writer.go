package file

import (
	"bufio"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/format"
	"github.com/flowsql/flowsql/vector"
)

type sinkWriter struct {
	*sink
	first    int64  // The position of the next file's first row.
	part     *part  // Nil until there are rows.
	prepared string // The hidden name of the file that awaits Commit, which is also the token.
}

// part is a hidden file that is being written.
type part struct {
	name    string
	file    *os.File
	buffer  *bufio.Writer
	encoder format.Writer
	size    int64
	err     error // Tells the disk's faults from those of the rows, whatever the encoder makes of them.
}

const partBuffer = 64 << 10

func (p *part) Write(data []byte) (n int, err error) {
	n, p.err = p.buffer.Write(data)
	p.size += int64(n)
	return n, p.err
}

func (w *sinkWriter) Patience() time.Duration { return w.rollInterval }

func (w *sinkWriter) Write(_ context.Context, rows *vector.Batch) (isFull bool, err error) {
	if rows.Rows == 0 {
		return false, nil
	}
	if w.part == nil {
		if err := w.startPart(); err != nil {
			return false, err
		}
	}
	if w.output.ShowsOp {
		rows = withOp(rows)
	}
	if err := w.part.encoder.Write(rows); err != nil {
		return false, w.errEncoding(err)
	}
	return w.part.size >= w.rollSize, nil
}

func (w *sinkWriter) startPart() (err error) {
	p := &part{name: w.hiddenNameAt(w.first)}
	if p.file, err = w.access.tree.OpenFile(w.inDirectory(p.name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); err != nil {
		return w.errWriting(err)
	}
	w.part, p.buffer = p, bufio.NewWriterSize(p.file, partBuffer)
	if p.encoder, err = w.newEncoder(p); err != nil {
		return w.errEncoding(err)
	}
	return nil
}

func (w *sinkWriter) errEncoding(err error) error {
	if w.part.err != nil {
		return w.errWriting(w.part.err)
	}
	return connector.Permanent{Cause: err}
}

var signs = vector.OfStrings(opColumn.Type, "+", "-")

func withOp(rows *vector.Batch) *vector.Batch {
	picks := make([]uint32, rows.Rows)
	for i, weight := range rows.Weights {
		if weight < 0 {
			picks[i] = 1
		}
	}
	return &vector.Batch{Columns: slices.Concat([]*vector.Vector{signs.Take(picks)}, rows.Columns), Rows: rows.Rows}
}

func (w *sinkWriter) Prepare(_ context.Context, position int64) (token []byte, err error) {
	if w.part == nil {
		w.first = position
		return nil, nil
	}
	if err := w.part.encoder.Close(); err != nil {
		return nil, w.errEncoding(err)
	}
	for _, step := range []func() error{w.part.buffer.Flush, w.part.file.Sync, w.part.file.Close, func() error { return w.sync(w.dir) }} {
		if err := step(); err != nil {
			return nil, w.errWriting(err)
		}
	}
	w.first, w.prepared, w.part = position, w.part.name, nil
	return []byte(w.prepared), nil
}

func (w *sinkWriter) Commit(context.Context) error {
	if w.prepared == "" {
		return nil
	}
	err := w.show(w.prepared)
	if errors.Is(err, fs.ErrNotExist) { // Someone has removed it, and Open would take it for committed.
		return connector.Permanent{Cause: w.errWriting(err)}
	}
	if err == nil {
		err = w.sync(w.dir)
	}
	if err != nil {
		return w.errWriting(err)
	}
	w.prepared = ""
	return nil
}

// Close leaves a file that it cannot remove to the next Open.
func (w *sinkWriter) Close() {
	if w.part != nil {
		_ = w.part.file.Close()
		_ = w.access.tree.Remove(w.inDirectory(w.part.name))
		w.part = nil
	}
}
