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
	sought, results *expr.Program
}

// NewPointReader compiles a point read. It keeps the context.
func NewPointReader(read *planner.PointRead, ctx *function.Context) (*PointReader, error) {
	sought, err := expr.Compile(ctx, read.Params, nil, read.Sought)
	if err != nil {
		return nil, err
	}
	results, err := expr.Compile(ctx, slices.Concat(read.Columns, read.Params), read.Steps, read.Results)
	return &PointReader{read, sought, results}, err
}

// Run returns the result's row, or nil. It may fail where a flow would not, as on a value that the key's type cannot hold.
func (r *PointReader) Run(txn *storage.Txn, params []*vector.Vector) (*vector.Batch, error) {
	params = params[:len(r.Params)]
	key, err := r.sought.Run(&vector.Batch{Columns: params, Rows: 1})
	if err != nil {
		return nil, err
	}
	ids := txn.Lookup(r.Relation.Storage, r.Key, key.Columns, 1)
	if ids[0] < 0 {
		return nil, nil
	}
	return r.results.Run(beside(txn.Fetch(r.Relation.Storage, ids, r.Indexes), params...))
}
