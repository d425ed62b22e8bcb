// Package vector holds SQL values in columns, in Arrow's memory layout, and has the
// kernels that work on any type: gathering, hashing, comparing, sorting and grouping.
//
// A Vector or Batch is immutable once its maker has handed it on, so any number of
// goroutines may read it and anyone may keep it; the collector frees it. A Builder and
// a KeyTable are mutable and belong to one goroutine at a time.
//
// The value under a NULL is arbitrary, but always safe to read.
package vector

import "unsafe"

// Vector is a column of values of one type.
//
// It is flat, or constant: one row that stands for every row of a batch. Constants appear
// only as the arguments and results of functions. The columns of a Batch are flat.
type Vector struct {
	typ      Type
	rows     int
	constant bool
	valid    Bitmap
	data     []byte
	buffers  [][]byte  // The bytes of long strings.
	children []*Vector // An array's elements, or a record's fields.
}

// Make returns a vector of n zero values and the slice through which its maker fills it.
// T must match the type's layout.
func Make[T Value](t Type, n int) (*Vector, []T) {
	values := make([]T, n)
	return Of(t, values, nil), values
}

// Of wraps values without copying them.
func Of[T Value](t Type, values []T, valid Bitmap) *Vector {
	var zero T
	if int(unsafe.Sizeof(zero)) != t.width() {
		panic("vector: values do not match the layout of " + t.String())
	}
	return &Vector{typ: t, rows: len(values), valid: valid, data: reinterpret[byte](values)}
}

// OfViews wraps strings without copying them.
func OfViews(t Type, views []View, buffers [][]byte, valid Bitmap) *Vector {
	v := Of(t, views, valid)
	v.buffers = buffers
	return v
}

// OfStrings copies values into a vector.
func OfStrings(t Type, values ...string) *Vector {
	b := NewBuilder(t)
	for _, value := range values {
		b.AppendString(value)
	}
	return b.Vector()
}

// OfArrays returns a vector of arrays, each a span of elements.
func OfArrays(spans []Span, elements *Vector, valid Bitmap) *Vector {
	v := Of(ArrayOf(elements.typ), spans, valid)
	v.children = []*Vector{elements}
	return v
}

// OfRecords returns a vector of n records, given a flat vector for each field.
func OfRecords(t Type, n int, fields []*Vector, valid Bitmap) *Vector {
	return &Vector{typ: t, rows: n, valid: valid, children: fields}
}

// Nulls returns a vector of n NULLs.
func Nulls(t Type, n int) *Vector {
	b := NewBuilder(t)
	b.Grow(n)
	return b.Vector()
}

// Scalar returns a constant.
func Scalar[T Value](t Type, value T) *Vector { return Of(t, []T{value}, nil).AsConstant() }

// Values returns the vector's own values, of which a constant has one. T must match its layout.
func Values[T Value](v *Vector) []T { return reinterpret[T](v.data) }

// At returns the value in row i of a flat or constant vector.
func At[T Value](v *Vector, i int) T { return Values[T](v)[i&v.Mask()] }

// Type returns the type of the values.
func (v *Vector) Type() Type { return v.typ }

// Len returns the number of rows, which is 1 for a constant.
func (v *Vector) Len() int { return v.rows }

// IsConstant reports whether the vector's one row stands for every row.
func (v *Vector) IsConstant() bool { return v.constant }

// Mask lets one loop serve flat and constant vectors: row i is at index i & v.Mask().
func (v *Vector) Mask() int {
	if v.constant {
		return 0
	}
	return -1
}

// Validity returns the bitmap of rows that are not NULL, which may be nil if all are.
func (v *Vector) Validity() Bitmap { return v.valid }

// IsNull reports whether row i of a flat or constant vector is NULL.
func (v *Vector) IsNull(i int) bool { return v.valid != nil && !v.valid.IsValid(i&v.Mask()) }

// Bytes returns the string in row i of a flat or constant vector. Do not change it.
func (v *Vector) Bytes(i int) []byte { return Values[View](v)[i&v.Mask()].Bytes(v.buffers) }

// Buffers returns what a string vector's views refer to.
func (v *Vector) Buffers() [][]byte { return v.buffers }

// Child returns the elements of an array vector (i is 0), or a field of a record vector.
// A child is flat, and the rows of it that belong to a NULL parent are arbitrary.
func (v *Vector) Child(i int) *Vector { return v.children[i] }

// AsConstant returns the first row as a constant.
func (v *Vector) AsConstant() *Vector {
	c := v.Slice(0, 1)
	c.constant = true
	return c
}

// WithValidity returns the same values with other rows marked as NULL.
func (v *Vector) WithValidity(valid Bitmap) *Vector {
	c := *v
	c.valid = valid
	return &c
}

// WithType returns the same values as another type of the same layout.
func (v *Vector) WithType(t Type) *Vector {
	c := *v
	c.typ, c.children = t, nil
	for i, child := range v.children {
		c.children = append(c.children, child.WithType(t.Fields[i].Type))
	}
	return &c
}

// Slice returns rows [from, to) as a flat vector that shares v's memory.
func (v *Vector) Slice(from, to int) *Vector {
	width := v.typ.width()
	s := &Vector{
		typ: v.typ, rows: to - from, valid: v.valid.slice(from, to),
		data: v.data[from*width : to*width : to*width], buffers: v.buffers, children: v.children,
	}
	if v.typ.Kind == Record {
		s.children = make([]*Vector, len(v.children))
		for i, child := range v.children {
			s.children[i] = child.Slice(from, to)
		}
	}
	return s
}

// Size returns the bytes of memory that the vector keeps alive.
func (v *Vector) Size() int {
	size := len(v.data) + 8*len(v.valid)
	for _, buffer := range v.buffers {
		size += len(buffer)
	}
	for _, child := range v.children {
		size += child.Size()
	}
	return size
}
