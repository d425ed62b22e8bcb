package flowsql

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/flowsql/flowsql/internal/govalue"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/arrowio"
)

// Rows is a result that is read a row at a time, with Next and Scan, or as Arrow's Records.
// It closes itself at its end or on an error. It belongs to one goroutine.
type Rows struct {
	ctx     context.Context
	result  *Result // Nil once it is closed.
	owned   *Conn   // The connection that ends with it, or nil.
	columns []vector.Field
	hidden  int // 1 if the result's first column is an op that is not shown.
	err     error

	batch   *vector.Batch
	row     int
	getters []func(row int) any // For the batch; made on demand.
}

func newRows(ctx context.Context, result *Result) *Rows {
	return &Rows{ctx: ctx, result: result, columns: result.Columns}
}

func (r *Rows) hideOp() {
	if r.result.query.root.Op.(*plan.Write).ShowsOp {
		r.hidden = 1
	}
}

// Columns returns the names and types of the columns.
func (r *Rows) Columns() []vector.Field { return slices.Clone(r.columns[r.hidden:]) }

func (r *Rows) nextBatch() bool {
	for r.result != nil {
		batch, err := r.result.Next(r.ctx)
		if err != nil {
			if !errors.Is(err, io.EOF) {
				r.err = err
			}
			r.err = cmp.Or(r.err, r.Close())
		} else if r.batch, r.row, r.getters = batch, 0, nil; batch.Rows > 0 {
			return true
		}
	}
	return false
}

// Next waits for the next row. It returns false at the end, or on an error, which Err then returns.
func (r *Rows) Next() bool {
	if r.row++; r.batch != nil && r.row < r.batch.Rows {
		return true
	}
	return r.nextBatch()
}

// Values returns the row. Each value is nil, a bool, an int64, a float64, a []byte or a time.Time, or else
// a string with the text that PostgreSQL would show, as for a numeric, an interval, an array or an infinite time.
func (r *Rows) Values() []any {
	if r.batch == nil {
		return nil
	}
	if r.getters == nil {
		for _, column := range r.batch.Columns[r.hidden:] {
			r.getters = append(r.getters, govalue.Getter(column, r.result.conn.Zone()))
		}
	}
	values := make([]any, len(r.getters))
	for i, get := range r.getters {
		values[i] = get(r.row)
	}
	return values
}

// Scan copies the row into variables, converting as database/sql does. For a NULL, give a pointer to a pointer, or a sql.Null.
func (r *Rows) Scan(to ...any) error {
	values := r.Values()
	if len(values) != len(to) {
		return sqlerr.New(sqlerr.InvalidParameterValue, "Scan was given %d variables for %d values", len(to), len(values))
	}
	for i, value := range values {
		if err := govalue.Assign(to[i], value); err != nil {
			return sqlerr.New(sqlerr.DatatypeMismatch, "column %q: %v", r.columns[r.hidden+i].Name, err)
		}
	}
	return nil
}

// Weight returns -1 if the row of a subscription is withdrawn, and otherwise 1.
func (r *Rows) Weight() int {
	if r.hidden == 1 && r.batch != nil && r.batch.Columns[0].Bytes(r.row)[0] == '-' {
		return -1
	}
	return 1
}

// Schema returns that of Records.
func (r *Rows) Schema() *arrow.Schema { return arrowio.SchemaOf(r.columns, arrowio.Portable) }

// Records yields the rows that Next has not given, and then any error. Changes have the column op, also those of a subscription.
// A record may be kept, needs no Release, and must not be changed. Leaving the loop closes the rows.
func (r *Rows) Records() iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		schema := r.Schema()
		for r.Next() {
			record, err := arrowio.Export(r.batch.Slice(r.row, r.batch.Rows), schema)
			if r.row = r.batch.Rows; !yield(record, err) || err != nil {
				r.err = cmp.Or(err, r.Close())
				return
			}
		}
		if r.err != nil {
			yield(nil, r.err)
		}
	}
}

// Err returns the error that ended the rows, or nil.
func (r *Rows) Err() error { return r.err }

// Close ends the statement. It may be called again.
func (r *Rows) Close() error {
	if r.result == nil {
		return nil
	}
	r.result.Close()
	if r.result, r.batch = nil, nil; r.owned != nil {
		return r.owned.Close()
	}
	return nil
}
