package flowsql

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strconv"
	"time"

	"github.com/flowsql/flowsql/connector/format"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// Result is a running statement.
type Result struct {
	Columns []vector.Field // Nil unless it returns rows. The column op is among them.
	// Continuous is set if rows come as they happen, so that each batch should be shown at once.
	Continuous bool
	// Retracts is set for a continuous query whose column op may withdraw rows.
	Retracts bool
	// Copy is set for COPY TO STDOUT, and turns the rows into its lines.
	Copy *format.Encoder

	conn      *Conn
	text      string
	deadline  time.Time
	next      func(context.Context) (*vector.Batch, error) // Nil once there are no more rows.
	query     *query                                       // What Close must end, or nil.
	release   func()                                       // What else Close must free, or nil.
	tag       string
	isCounted bool // The tag ends with the number of rows.
	isEndless bool
	isShown   bool // It is the statement that its connection shows as active.
	rows      int64
}

func tagged(tag string) *Result { return &Result{tag: tag} }

func resultOf(tag string, columns []vector.Field, batches ...*vector.Batch) *Result {
	return &Result{tag: tag, Columns: columns, next: func(context.Context) (batch *vector.Batch, err error) {
		for batch == nil || batch.Rows == 0 {
			if len(batches) == 0 {
				return nil, io.EOF
			}
			batch, batches = batches[0], batches[1:]
		}
		return batch, nil
	}}
}

// textResult returns rows of text under the given names.
func textResult(tag string, names []string, rows [][]string) *Result {
	batch := &vector.Batch{Rows: len(rows)}
	for i := range names {
		column := vector.NewBuilder(vector.Text.Type())
		for _, row := range rows {
			column.AppendString(row[i])
		}
		batch.Columns = append(batch.Columns, column.Vector())
	}
	return resultOf(tag, textFields(names...), batch)
}

func textFields(names ...string) []vector.Field {
	fields := make([]vector.Field, len(names))
	for i, name := range names {
		fields[i] = vector.Field{Name: name, Type: vector.Text.Type()}
	}
	return fields
}

// Next waits for some rows. At the end it returns io.EOF. Any other error ends the statement, and fails the open transaction.
func (r *Result) Next(ctx context.Context) (*vector.Batch, error) {
	ctx, cancel := withDeadline(ctx, r.deadline)
	defer cancel()
	batch, err := r.read(ctx)
	if errors.Is(err, io.EOF) {
		err = cmp.Or(r.conn.keepAdvances(), err) // Rows are computed as they are read.
	}
	if err == nil || errors.Is(err, io.EOF) {
		return batch, err
	}
	return nil, r.conn.failed(err)
}

// read is Next within the engine, where an error is for the statement in hand to report.
func (r *Result) read(ctx context.Context) (batch *vector.Batch, err error) {
	defer sqlerr.Recover(&err)
	if r.next == nil {
		return nil, io.EOF
	}
	if batch, err = r.next(ctx); err != nil {
		r.Close()
		return nil, err
	}
	r.rows += int64(batch.Rows)
	return batch, nil
}

// each passes on all the remaining rows, and closes the result.
func (r *Result) each(ctx context.Context, emit func(*vector.Batch) error) error {
	defer r.Close()
	for {
		batch, err := r.read(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = emit(batch)
		}
		if err != nil {
			return err
		}
	}
}

// Tag returns the command tag, such as "SELECT 3", once Next has returned io.EOF.
func (r *Result) Tag() string {
	if r.isCounted {
		return r.tag + " " + strconv.FormatInt(r.rows, 10)
	}
	return r.tag
}

// Suspend says that the client wants no more rows for now, so its connection shows as idle.
func (r *Result) Suspend() {
	if r.isShown {
		r.isShown = false
		r.conn.showIdle()
	}
}

// Resume undoes Suspend, and gives the statement its whole statement_timeout again.
func (r *Result) Resume() {
	r.conn.showActive(r.text)
	r.isShown, r.deadline = true, r.conn.deadline()
}

// Close ends the statement and frees its state. It may be called again.
func (r *Result) Close() {
	if r.next = nil; r.query != nil {
		r.conn.closeQuery(r.query)
	}
	if r.release != nil {
		r.release()
	}
	r.Suspend()
}
