// Package changelog is what connectors do with rows that stand for changes: mark each with its sign, or keep the last for each key.
// It has no state, and leaves the batches that it is given as they are.
package changelog

import (
	"slices"

	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

var (
	op    = vector.Field{Name: "op", Type: vector.Text.Type()}
	signs = vector.OfStrings(op.Type, "+", "-")
)

// WithOpColumn returns the columns of a sink that shows op: that one, and then the query's.
func WithOpColumn(columns []vector.Field) ([]vector.Field, error) {
	if codec.IndexOf(columns, op.Name) >= 0 {
		return nil, sqlerr.New(sqlerr.DuplicateColumn, "column %q specified more than once", op.Name).
			WithHint("The rows of this sink start with a column op of their own. Rename the query's with AS.")
	}
	return slices.Concat([]vector.Field{op}, columns), nil
}

// WithOp returns rows that have the columns of WithOpColumn, and no weights.
func WithOp(rows *vector.Batch) *vector.Batch {
	picks := make([]uint32, rows.Rows)
	for i, weight := range rows.Weights {
		if weight < 0 {
			picks[i] = 1
		}
	}
	return &vector.Batch{Columns: slices.Concat([]*vector.Vector{signs.Take(picks)}, rows.Columns), Rows: rows.Rows}
}

// LastOfEachKey returns the index of the last row with each key, in ascending order.
func LastOfEachKey(keys *vector.Batch) []uint32 {
	ids, lasts := vector.NewKeyTable(keys.Types()).Insert(keys.Columns, vector.Hash(keys.Columns, keys.Rows))
	for row, id := range ids {
		lasts[id] = uint32(row)
	}
	slices.Sort(lasts)
	return lasts
}
