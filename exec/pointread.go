package exec

import (
	"slices"

	"github.com/flowsql/flowsql/planner"
	"github.com/flowsql/flowsql/storage"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/function"
)

// PointReader runs a point read any number of times, for one goroutine at a time.
type PointReader struct {
	*planner.PointRead
	sought, results *expr.Program // Nil where it would give just its input.
}

// NewPointReader compiles a point read. It keeps the context.
func NewPointReader(read *planner.PointRead, ctx *function.Context) (r *PointReader, err error) {
	r = &PointReader{PointRead: read}
	if !areJust(read.Sought, read.Params) {
		r.sought, err = expr.Compile(ctx, read.Params, nil, read.Sought)
	}
	if err == nil && (len(read.Steps) > 0 || !areJust(read.Results, read.Columns)) {
		r.results, err = expr.Compile(ctx, slices.Concat(read.Columns, read.Params), read.Steps, read.Results)
	}
	return r, err
}

func areJust(values []*expr.Expr, columns []expr.Column) bool {
	return slices.EqualFunc(values, columns, func(e *expr.Expr, c expr.Column) bool { return e.Op == expr.OpColumn && e.Column == c.ID })
}

// Run returns the result's row, or nil. It may fail where a flow would not, as on a value that the key's type cannot hold.
func (r *PointReader) Run(txn *storage.Txn, params []*vector.Vector) (*vector.Batch, error) {
	params = params[:len(r.Params)]
	key := params
	if r.sought != nil {
		computed, err := r.sought.Run(&vector.Batch{Columns: params, Rows: 1})
		if err != nil {
			return nil, err
		}
		key = computed.Columns
	}
	ids := txn.Lookup(r.Relation.Storage, r.Key, key, 1)
	if ids[0] < 0 {
		return nil, nil
	}
	row := txn.Fetch(r.Relation.Storage, ids, r.Indexes)
	if r.results == nil {
		return row, nil
	}
	return r.results.Run(beside(row, params...))
}
