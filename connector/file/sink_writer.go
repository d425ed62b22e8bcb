package file

import (
	"context"
	"strings"
	"time"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/format"
	"github.com/flowsql/flowsql/connector/internal/changelog"
	"github.com/flowsql/flowsql/internal/sqlerr"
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
	file    Output
	encoder format.Writer
	size    int64
	err     error // Tells the disk's faults from those of the rows, whatever the encoder makes of them.
}

func (p *part) Write(data []byte) (n int, err error) {
	n, p.err = p.file.Write(data)
	p.size += int64(n)
	return n, p.err
}

func (w *sinkWriter) Patience() time.Duration { return w.rollInterval }

func (w *sinkWriter) Write(ctx context.Context, rows *vector.Batch) (isFull bool, err error) {
	if rows.Rows == 0 {
		return false, nil
	}
	if w.part == nil {
		if err := w.startPart(ctx); err != nil {
			return false, err
		}
	}
	if w.output.ShowsOp {
		rows = changelog.WithOp(rows)
	}
	if err := w.part.encoder.Write(rows); err != nil {
		return false, w.errEncoding(err)
	}
	return w.part.size >= w.rollSize, nil
}

func (w *sinkWriter) startPart(ctx context.Context) (err error) {
	p := &part{name: w.hiddenNameAt(w.first)}
	if p.file, err = w.dir.create(ctx, p.name); err != nil {
		return err
	}
	w.part = p
	if p.encoder, err = w.newEncoder(p); err != nil {
		return w.errEncoding(err)
	}
	return nil
}

func (w *sinkWriter) errEncoding(err error) error {
	if w.part.err != nil {
		return w.part.err
	}
	cause := sqlerr.From(err)
	return connector.Permanent{Cause: cause.WithHint("%s", strings.TrimSpace(cause.Hint+
		" The row is already in the sink's outbox, so this needs CREATE OR REPLACE SINK, which writes all rows again."))}
}

func (w *sinkWriter) Prepare(_ context.Context, position int64) (token []byte, err error) {
	if w.part == nil {
		w.first = position
		return nil, nil
	}
	if err := w.part.encoder.Close(); err != nil {
		return nil, w.errEncoding(err)
	}
	if err := w.part.file.Commit(); err != nil {
		return nil, err
	}
	w.first, w.prepared, w.part = position, w.part.name, nil
	return []byte(w.prepared), nil
}

func (w *sinkWriter) Commit(ctx context.Context) error {
	if w.prepared == "" {
		return nil
	}
	err := w.show(ctx, w.prepared)
	if err != nil && sqlerr.From(err).Code == sqlerr.UndefinedFile { // Someone has removed it, and Open would take it for committed.
		return connector.Permanent{Cause: err}
	}
	if err == nil {
		err = w.dir.sync()
	}
	if err != nil {
		return err
	}
	w.prepared = ""
	return nil
}

func (w *sinkWriter) Close() {
	if w.part != nil {
		w.part.file.Abort()
		w.part = nil
	}
}
