package vector

import (
	"slices"
	"unsafe"
)

// Builder is a column that grows and whose rows can be overwritten. It serves both to
// make a Vector and as an operator's state. It copies what it is given, so it keeps no
// other vector alive.
type Builder struct {
	typ      Type
	width    int
	rows     int
	valid    Bitmap // Nil until the first NULL; bits past the last row are set.
	data     []byte
	arena    Arena
	children []*Builder
	closed   int // Elements that belong to arrays already ended.
	garbage  int // Bytes of elements that overwritten arrays have left behind.
}

// NewBuilder returns an empty column.
func NewBuilder(t Type) *Builder {
	b := &Builder{typ: t, width: t.width()}
	for _, field := range t.Fields {
		b.children = append(b.children, NewBuilder(field.Type))
	}
	return b
}

// Type returns the type of the values.
func (b *Builder) Type() Type { return b.typ }

// Len returns the number of rows.
func (b *Builder) Len() int { return b.rows }

// Size returns the bytes of memory in use.
func (b *Builder) Size() int {
	size := cap(b.data) + 8*len(b.valid) + b.arena.size
	for _, child := range b.children {
		size += child.Size()
	}
	return size
}

// Vector returns the rows so far. Later appends leave it as it is; Put does not.
func (b *Builder) Vector() *Vector { return b.vector(true) }

// Borrow returns the rows at no cost, as a vector that is valid until b next changes.
// What Take makes of it stays valid for good.
func (b *Builder) Borrow() *Vector { return b.vector(false) }

func (b *Builder) vector(stable bool) *Vector {
	v := &Vector{typ: b.typ, rows: b.rows, valid: b.valid, data: slices.Clip(b.data), buffers: b.arena.Buffers()}
	if stable {
		v.valid = slices.Clone(b.valid)
	}
	for _, child := range b.children {
		// Take shares an array's elements, so they must not change under it.
		v.children = append(v.children, child.vector(stable || b.typ.Kind == Array))
	}
	return v
}

// Take returns the given rows as a vector that later changes to b leave as it is.
func (b *Builder) Take(rows []uint32) *Vector { return b.Borrow().Take(rows) }

// Append adds a value of a type that is neither a string nor nested.
func Append[T Value](b *Builder, value T) {
	b.extend(1)
	reinterpret[T](b.data)[b.rows-1] = value
}

// AppendBytes adds a string.
func (b *Builder) AppendBytes(value []byte) { Append(b, b.arena.Add(value)) }

// AppendString adds a string.
func (b *Builder) AppendString(value string) {
	b.AppendBytes(unsafe.Slice(unsafe.StringData(value), len(value)))
}

// AppendNull adds a NULL.
func (b *Builder) AppendNull() { b.Grow(b.rows + 1) }

// Child returns the builder of an array's elements (i is 0), or of a record's field.
// Append to it, then call EndNested.
func (b *Builder) Child(i int) *Builder { return b.children[i] }

// EndNested adds the array or record made of what was appended to the children since the last one.
func (b *Builder) EndNested() {
	if b.typ.Kind == Record {
		b.extend(1)
		return
	}
	Append(b, Span{Start: uint32(b.closed), Len: uint32(b.children[0].rows - b.closed)})
	b.closed = b.children[0].rows
}

// Grow adds NULLs until there are n rows.
func (b *Builder) Grow(n int) {
	from := b.rows
	if n <= from {
		return
	}
	b.extend(n - from)
	for i := from; i < n; i++ {
		b.setNull(i)
	}
	if b.typ.Kind == Record {
		for _, child := range b.children {
			child.Grow(n)
		}
	}
}

// AppendVector adds all the rows of a flat vector of the same layout.
func (b *Builder) AppendVector(v *Vector) {
	if v.valid != nil || v.buffers != nil || v.children != nil || b.typ.Kind == Record {
		b.AppendRows(v, Sequence(0, v.rows))
		return
	}
	from := len(b.data)
	b.extend(v.rows)
	copy(b.data[from:], v.data)
}

// AppendRow adds row i of a flat or constant vector of the same layout.
func (b *Builder) AppendRow(v *Vector, i int) { b.AppendRows(v, []uint32{uint32(i & v.Mask())}) }

// AppendRows adds the given rows of a flat vector of the same layout.
func (b *Builder) AppendRows(v *Vector, rows []uint32) {
	from := b.rows
	b.extend(len(rows))
	move(b.width, b.data[from*b.width:], nil, v.data, rows)
	if v.valid != nil {
		for i, row := range rows {
			if !v.valid.IsValid(int(row)) {
				b.setNull(from + i)
			}
		}
	}
	switch b.typ.Layout() {
	case Views:
		views := reinterpret[View](b.data)
		for i := from; i < b.rows; i++ {
			b.adoptString(&views[i], i, v)
		}
	case Spans:
		for i := from; i < b.rows; i++ {
			b.adoptArray(i, v)
		}
	case Records:
		for i, child := range b.children {
			child.AppendRows(v.children[i], rows)
		}
	}
}

// Put sets row at[i] to row rows[i] of a flat vector. It grows b to hold them, with NULLs in any gaps.
func (b *Builder) Put(at []uint32, v *Vector, rows []uint32) {
	if len(at) == 0 {
		return
	}
	fresh := len(at)
	for fresh > 0 && int(at[fresh-1]) == int(at[len(at)-1])-(len(at)-fresh) && int(at[fresh-1]) >= b.rows {
		fresh--
	}
	// Ids are mostly handed out in order, and then there is no need to make NULLs first.
	if fresh > 0 {
		b.overwrite(at[:fresh], v, rows[:fresh])
	}
	if fresh < len(at) && int(at[fresh]) == b.rows {
		b.AppendRows(v, rows[fresh:])
	} else if fresh < len(at) {
		b.overwrite(at[fresh:], v, rows[fresh:])
	}
}

func (b *Builder) overwrite(at []uint32, v *Vector, rows []uint32) {
	b.Grow(int(slices.Max(at)) + 1)
	if v.valid != nil || b.valid != nil {
		for i, row := range rows {
			if !v.valid.IsValid(int(row)) {
				b.setNull(int(at[i]))
			} else if b.valid != nil {
				b.valid.SetValid(int(at[i]))
			}
		}
	}
	switch b.typ.Layout() {
	case Views:
		views, values := reinterpret[View](b.data), Values[View](v)
		for i, row := range rows {
			view := &views[at[i]]
			if view.size > MaxInline {
				b.arena.release(view)
			}
			*view = values[row]
			b.adoptString(view, int(at[i]), v)
		}
		b.collect()
	case Spans:
		for i, row := range rows {
			b.garbage += b.referenced(int(at[i]), int(at[i])+1)
			reinterpret[Span](b.data)[at[i]] = Values[Span](v)[row]
			b.adoptArray(int(at[i]), v)
		}
		b.collect()
	case Records:
		for i, child := range b.children {
			child.overwrite(at, v.children[i], rows)
		}
	default:
		move(b.width, b.data, at, v.data, rows)
	}
}

// PutNulls sets the given rows to NULL.
func (b *Builder) PutNulls(at []uint32) { b.Put(at, Nulls(b.typ, 1), make([]uint32, len(at))) }

// extend adds n valid rows of zeros.
func (b *Builder) extend(n int) {
	b.rows += n
	size := b.rows * b.width
	if size > cap(b.data) {
		grown := allocate(max(size, 2*cap(b.data), 32))
		mapPages(grown[:len(b.data)])
		copy(grown, b.data)
		b.data = grown
	}
	b.data = b.data[:size]
	for b.valid != nil && 64*len(b.valid) < b.rows {
		b.valid = append(b.valid, ^uint64(0))
	}
}

func (b *Builder) setNull(i int) {
	if b.valid == nil {
		b.valid = AllValid(b.rows)
	}
	b.valid.SetNull(i)
}

// adoptString copies in what row i, a view just taken from v, still refers to there.
func (b *Builder) adoptString(view *View, i int, v *Vector) {
	if !b.valid.IsValid(i) {
		*view = View{}
	} else if view.size > MaxInline {
		b.arena.move(view, v.buffers[view.buffer][view.offset:view.offset+view.size])
	}
}

// adoptArray is adoptString for a span.
func (b *Builder) adoptArray(i int, v *Vector) {
	span := &reinterpret[Span](b.data)[i]
	if !b.valid.IsValid(i) {
		*span = Span{}
		return
	}
	elements := Sequence(int(span.Start), int(span.Start+span.Len))
	span.Start = uint32(b.children[0].rows)
	b.children[0].AppendRows(v.children[0], elements)
	b.closed = b.children[0].rows
}

// referenced returns the bytes that rows [from, to) hold outside b.data.
func (b *Builder) referenced(from, to int) (size int) {
	switch b.typ.Layout() {
	case Views:
		for _, view := range reinterpret[View](b.data)[from:to] {
			if view.size > MaxInline {
				size += int(view.size)
			}
		}
	case Spans:
		for _, span := range reinterpret[Span](b.data)[from:to] {
			size += int(span.Len)*b.children[0].width + b.children[0].referenced(int(span.Start), int(span.Start+span.Len))
		}
	case Records:
		for _, child := range b.children {
			size += (to-from)*child.width + child.referenced(from, to)
		}
	}
	return size
}

// collect rebuilds the column once much of it is garbage, which makes its cost constant per write.
func (b *Builder) collect() {
	// Spare capacity can be half of the size, so garbage is measured against a third.
	const worthCollecting = 1 << 16
	if b.garbage+b.arena.garbage > max(b.Size()/3, worthCollecting) {
		rebuilt := NewBuilder(b.typ)
		rebuilt.AppendRows(b.Borrow(), Sequence(0, b.rows))
		*b = *rebuilt
	}
}
