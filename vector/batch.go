package vector

// DefaultBatchSize is the number of rows at which a batch's columns still fit in a core's cache.
const DefaultBatchSize = 2048

// Batch is some rows, held as flat columns of equal length.
type Batch struct {
	Columns []*Vector
	// Rows is kept apart because a batch may have no columns, as under count(*).
	Rows int
	// Weights has +1 for each row that is added and -1 for each that is withdrawn.
	// Nil means that all are added, so a query without retractions pays nothing.
	Weights []int8
}

// EmptyBatch returns a batch without rows.
func EmptyBatch(types []Type) *Batch { return NewBatchBuilder(types).Batch() }

// Weight returns the weight of row i.
func (b *Batch) Weight(i int) int8 {
	if b.Weights == nil {
		return 1
	}
	return b.Weights[i]
}

// Take returns the given rows, in that order.
func (b *Batch) Take(rows []uint32) *Batch {
	out := &Batch{Columns: make([]*Vector, len(b.Columns)), Rows: len(rows)}
	for i, column := range b.Columns {
		out.Columns[i] = column.Take(rows)
	}
	if b.Weights != nil {
		out.Weights = Gather(b.Weights, rows)
	}
	return out
}

// Filter returns the given rows, which are in ascending order without repeats.
func (b *Batch) Filter(rows []uint32) *Batch {
	if len(rows) == b.Rows {
		return b
	}
	return b.Take(rows)
}

// Slice returns rows [from, to), sharing b's memory.
func (b *Batch) Slice(from, to int) *Batch {
	if to-from == b.Rows {
		return b
	}
	out := &Batch{Columns: make([]*Vector, len(b.Columns)), Rows: to - from}
	for i, column := range b.Columns {
		out.Columns[i] = column.Slice(from, to)
	}
	if b.Weights != nil {
		out.Weights = b.Weights[from:to:to]
	}
	return out
}

// Select returns the given columns, in that order.
func (b *Batch) Select(columns []int) *Batch {
	return &Batch{Columns: Gather(b.Columns, columns), Rows: b.Rows, Weights: b.Weights}
}

// WithWeight returns the same rows, all with one weight.
func (b *Batch) WithWeight(weight int8) *Batch {
	out := &Batch{Columns: b.Columns, Rows: b.Rows}
	if weight != 1 {
		out.Weights = make([]int8, b.Rows)
		for i := range out.Weights {
			out.Weights[i] = weight
		}
	}
	return out
}

// Types returns the types of the columns.
func (b *Batch) Types() []Type {
	types := make([]Type, len(b.Columns))
	for i, column := range b.Columns {
		types[i] = column.typ
	}
	return types
}

// Grow extends a plain slice to at least n elements, of which the new ones are zero unless it once had them.
func Grow[T any](values []T, n int) []T {
	if n > cap(values) { // Doubling copies less than append's gentler growth.
		values = append(make([]T, 0, max(n, 2*cap(values))), values...)
	}
	return values[:max(n, len(values))]
}

// Gather returns the elements of a plain slice at the given indexes.
func Gather[T any, Index uint32 | int](values []T, indexes []Index) []T {
	out := make([]T, len(indexes))
	for i, index := range indexes {
		out[i] = values[index]
	}
	return out
}

// TypesOf returns the types of the fields.
func TypesOf(fields []Field) []Type {
	types := make([]Type, len(fields))
	for i, field := range fields {
		types[i] = field.Type
	}
	return types
}

// Concat returns the rows of one or more batches as one.
func Concat(batches []*Batch) *Batch {
	if len(batches) == 1 {
		return batches[0]
	}
	all := NewBatchBuilder(batches[0].Types())
	for _, b := range batches {
		all.Append(b)
	}
	return all.Batch()
}

// BatchBuilder is a Builder for each column of a batch.
type BatchBuilder struct {
	Columns []*Builder
	rows    int
	weights []int8
}

// NewBatchBuilder returns a builder without rows.
func NewBatchBuilder(types []Type) *BatchBuilder {
	b := &BatchBuilder{Columns: make([]*Builder, len(types))}
	for i, t := range types {
		b.Columns[i] = NewBuilder(t)
	}
	return b
}

// Len returns the number of rows.
func (b *BatchBuilder) Len() int { return b.rows }

// Size returns the bytes of memory in use.
func (b *BatchBuilder) Size() int {
	size := len(b.weights)
	for _, column := range b.Columns {
		size += column.Size()
	}
	return size
}

// Append adds a batch's rows, with their weights.
func (b *BatchBuilder) Append(batch *Batch) {
	for i, column := range b.Columns {
		column.AppendVector(batch.Columns[i])
	}
	if batch.Weights != nil || b.weights != nil {
		for len(b.weights) < b.rows {
			b.weights = append(b.weights, 1)
		}
		for i := range batch.Rows {
			b.weights = append(b.weights, batch.Weight(i))
		}
	}
	b.rows += batch.Rows
}

// Put sets row at[i] to row rows[i] of the columns, as Builder.Put does. It is not for use with weights.
func (b *BatchBuilder) Put(at []uint32, columns []*Vector, rows []uint32) {
	for i, column := range b.Columns {
		column.Put(at, columns[i], rows)
	}
	for _, row := range at {
		b.rows = max(b.rows, int(row)+1)
	}
}

// Batch returns the rows so far, as Builder.Vector does.
func (b *BatchBuilder) Batch() *Batch { return b.batch(true) }

// Borrow returns the rows so far, as Builder.Borrow does.
func (b *BatchBuilder) Borrow() *Batch { return b.batch(false) }

func (b *BatchBuilder) batch(stable bool) *Batch {
	out := &Batch{Columns: make([]*Vector, len(b.Columns)), Rows: b.rows, Weights: b.weights}
	for i, column := range b.Columns {
		out.Columns[i] = column.vector(stable)
	}
	return out
}
