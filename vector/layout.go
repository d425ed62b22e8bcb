package vector

import (
	"unsafe"

	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/decimal"
)

// Layout names the Go type that holds a SQL type's values. Kernels switch on it once per batch.
type Layout uint8

// The layouts.
const (
	Bools Layout = iota
	Int16s
	Int32s
	Int64s
	Float32s
	Float64s
	Decimals
	Intervals
	UUIDs
	Views
	Spans
	Records
)

// Value is the set of Go types that vectors hold. None contains a pointer.
type Value interface {
	bool | int16 | int32 | int64 | float32 | float64 | decimal.Decimal | datetime.Interval | [16]byte | View | Span
}

// Span is an array value: Len rows of the child vector, from Start.
type Span struct{ Start, Len uint32 }

var kindLayouts = [...]Layout{
	Unknown: Views, Bool: Bools, Int2: Int16s, Int4: Int32s, Int8: Int64s, Float4: Float32s, Float8: Float64s,
	Numeric: Decimals, Text: Views, Varchar: Views, Char: Views, Bytea: Views, Date: Int32s, Time: Int64s,
	Timestamp: Int64s, TimestampTZ: Int64s, Interval: Intervals, UUID: UUIDs, JSON: Views, JSONB: Views,
	Array: Spans, Record: Records, Geometry: Views,
}

var layoutWidths = [...]int{
	Bools: 1, Int16s: 2, Int32s: 4, Int64s: 8, Float32s: 4, Float64s: 8,
	Decimals: int(unsafe.Sizeof(decimal.Decimal{})), Intervals: 16, UUIDs: 16, Views: 16, Spans: 8, Records: 0,
}

// Layout returns how values of the type are held.
func (t Type) Layout() Layout {
	if t.IsNarrow() {
		return Int64s
	}
	return kindLayouts[t.Kind]
}

func (t Type) width() int { return layoutWidths[t.Layout()] }

// allocate returns zeroed memory that is aligned for any Value.
func allocate(size int) []byte {
	return reinterpret[byte](make([]uint64, (size+7)/8))[:size]
}

// reinterpret gives the same memory another element type.
func reinterpret[To, From any](from []From) []To {
	var (
		t To
		f From
	)
	if len(from) == 0 {
		return nil
	}
	size := len(from) * int(unsafe.Sizeof(f)) / int(unsafe.Sizeof(t))
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(from))), size)
}
