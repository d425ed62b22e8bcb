package storage

import (
	"iter"
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// valueBytes stands for the fixed part of any value, where an estimate will do.
const valueBytes = 16

// payload estimates the bytes of a column's long strings and array elements.
// Unlike Vector.Size it leaves out the rest of the buffers that they lie in.
func payload(v *vector.Vector) int {
	size := 0
	switch v.Type().Layout() {
	case vector.Views:
		for _, view := range vector.Values[vector.View](v) {
			if view.Len() > vector.MaxInline {
				size += view.Len()
			}
		}
	case vector.Spans:
		elementBytes := v.Child(0).Size() / max(v.Child(0).Len(), 1)
		for _, span := range vector.Values[vector.Span](v) {
			size += int(span.Len) * elementBytes
		}
	case vector.Records:
		for f := range v.Type().Fields {
			size += payload(v.Child(f))
		}
	}
	return size
}

func payloadOf(batch *vector.Batch) (size int) {
	for _, column := range batch.Columns {
		size += payload(column)
	}
	return size
}

// conform returns n rows as flat columns of exactly the given types, whose layouts they must have.
func conform(columns []*vector.Vector, n int, types []vector.Type) *vector.Batch {
	if len(columns) != len(types) {
		panic(sqlerr.Bug("%d columns were given for %d", len(columns), len(types)))
	}
	columns = slices.Clone(columns)
	for i, t := range types {
		column := columns[i].Flatten(n)
		if column.Type().Layout() != t.Layout() || column.Len() != n {
			panic(sqlerr.Bug("%d values of %s were given for %d of %s", column.Len(), column.Type(), n, t))
		}
		// Equal types may still differ in the names of fields.
		if t.Fields != nil || !t.Equal(column.Type()) {
			column = column.WithType(t)
		}
		columns[i] = column
	}
	return &vector.Batch{Columns: columns, Rows: n}
}

// gather returns some columns of n rows, which come as runs within batches.
func gather(types []vector.Type, columns []int, n int, runs iter.Seq2[*vector.Batch, []uint32]) *vector.Batch {
	var all *vector.BatchBuilder
	for batch, run := range runs {
		if len(run) == n {
			return batch.Select(columns).Take(run)
		}
		if all == nil {
			all = vector.NewBatchBuilder(vector.Gather(types, columns))
		}
		for i, column := range columns {
			all.Columns[i].AppendRows(batch.Columns[column], run)
		}
	}
	if all == nil {
		return vector.EmptyBatch(vector.Gather(types, columns))
	}
	gathered := all.Batch()
	gathered.Rows = n
	return gathered
}

// allColumns returns 0, 1, 2 and so on, one for each type.
func allColumns(types []vector.Type) []int {
	columns := make([]int, len(types))
	for i := range columns {
		columns[i] = i
	}
	return columns
}
