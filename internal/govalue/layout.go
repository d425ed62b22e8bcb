// Package govalue moves values between columns and Go's own types, for the Go API.
//
// A Layout is immutable. Values are copied both ways, so none shares memory with a column.
package govalue

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/pgtext"
)

// Layout is a Go type as columns: one for a plain value, and one for each field of a struct.
// Reflection finds it once, so a row then costs no more than a call for each column.
type Layout[T any] struct {
	Fields []vector.Field // A plain value's has no name.
	parts  []part
}

// part is where one column's value lies within a T.
type part struct {
	offset uintptr
	access
}

type access struct {
	kind  vector.Kind
	load  func(to unsafe.Pointer, from *vector.Vector, row int)
	store func(to *vector.Builder, from unsafe.Pointer) error
	// isOptional marks a pointer, which is nil for NULL.
	isOptional bool
}

func accessOf[G any](kind vector.Kind, load func(*vector.Vector, int) G, store func(*vector.Builder, G) error) map[reflect.Type]access {
	return map[reflect.Type]access{
		reflect.TypeFor[G](): {
			kind:  kind,
			load:  func(to unsafe.Pointer, from *vector.Vector, row int) { *(*G)(to) = load(from, row) },
			store: func(to *vector.Builder, from unsafe.Pointer) error { return store(to, *(*G)(from)) },
		},
		reflect.TypeFor[*G](): {
			kind: kind, isOptional: true,
			load: func(to unsafe.Pointer, from *vector.Vector, row int) {
				if *(**G)(to) = nil; !from.IsNull(row) {
					*(**G)(to) = new(load(from, row))
				}
			},
			store: func(to *vector.Builder, from unsafe.Pointer) error {
				if value := *(**G)(from); value != nil {
					return store(to, *value)
				}
				to.AppendNull()
				return nil
			},
		},
	}
}

func converted[G any, V vector.Value](kind vector.Kind, in func(V) G, out func(G) V) map[reflect.Type]access {
	return accessOf(kind, func(v *vector.Vector, row int) G { return in(vector.At[V](v, row)) },
		func(b *vector.Builder, value G) error { vector.Append(b, out(value)); return nil })
}

func same[V vector.Value](kind vector.Kind) map[reflect.Type]access {
	return accessOf(kind, vector.At[V], func(b *vector.Builder, value V) error { vector.Append(b, value); return nil })
}

var accesses = []map[reflect.Type]access{
	same[bool](vector.Bool), same[int16](vector.Int2), same[int32](vector.Int4), same[int64](vector.Int8),
	same[float32](vector.Float4), same[float64](vector.Float8),
	converted(vector.Int8, func(n int64) int { return int(n) }, func(n int) int64 { return int64(n) }),
	converted(vector.TimestampTZ, func(t int64) time.Time { return time.UnixMicro(t).UTC() }, time.Time.UnixMicro),
	converted(vector.Interval, durationOf, func(d time.Duration) datetime.Interval { return datetime.Interval{Micros: d.Microseconds()} }),
	accessOf(vector.Bytea, func(v *vector.Vector, row int) []byte { return slices.Clone(v.Bytes(row)) },
		func(b *vector.Builder, value []byte) error { b.AppendBytes(value); return nil }),
	accessOf(vector.Text, func(v *vector.Vector, row int) string { return string(v.Bytes(row)) },
		func(b *vector.Builder, value string) error {
			b.AppendString(value)
			return pgtext.ValidateText(unsafe.Slice(unsafe.StringData(value), len(value)))
		}),
}

// durationOf takes a day for 24 hours and a month for 30 days, as comparisons do. It fails the statement if that is too long.
func durationOf(i datetime.Interval) time.Duration {
	if nanos := (30*float64(i.Months)+float64(i.Days))*float64(24*time.Hour) + 1e3*float64(i.Micros); math.Abs(nanos) >= math.MaxInt64 {
		panic(sqlerr.New(sqlerr.DatetimeFieldOverflow, "an interval of over 292 years does not fit in a time.Duration"))
	}
	return time.Duration(30*int64(i.Months)+int64(i.Days))*24*time.Hour + time.Duration(i.Micros)*time.Microsecond
}

func find(t reflect.Type) (access, bool) {
	for _, byType := range accesses {
		if a, found := byType[t]; found {
			return a, true
		}
	}
	return access{}, false
}

// LayoutOf refuses a type that has no columns to match.
func LayoutOf[T any]() (*Layout[T], error) {
	t, l := reflect.TypeFor[T](), &Layout[T]{}
	fields := []reflect.StructField{{Type: t}}
	if _, isPlain := find(t); !isPlain && t.Kind() == reflect.Struct {
		fields = slices.Collect(t.Fields())
	}
	for _, field := range fields {
		a, found := find(field.Type)
		if !found {
			return nil, sqlerr.Unsupported("the Go type %s", field.Type).
				WithHint("Use bool, int, int16, int32, int64, float32, float64, string, []byte, time.Time or time.Duration, a pointer to one, or a struct of those.")
		}
		l.Fields, l.parts = append(l.Fields, vector.Field{Name: strings.ToLower(field.Name), Type: a.kind.Type()}), append(l.parts, part{field.Offset, a})
	}
	return l, nil
}

// HasOptional reports whether any column may be NULL.
func (l *Layout[T]) HasOptional() bool {
	return slices.ContainsFunc(l.parts, func(p part) bool { return p.isOptional })
}

// Load sets a value from a row. It reports false if that has a NULL which the value cannot hold.
func (l *Layout[T]) Load(to *T, columns []*vector.Vector, row int) bool {
	for i, p := range l.parts {
		if !p.isOptional && columns[i].IsNull(row) {
			return false
		}
		p.load(unsafe.Add(unsafe.Pointer(to), p.offset), columns[i], row)
	}
	return true
}

// Store appends a value to columns.
func (l *Layout[T]) Store(to []*vector.Builder, from *T) error {
	for i, p := range l.parts {
		if err := p.store(to[i], unsafe.Add(unsafe.Pointer(from), p.offset)); err != nil {
			return err
		}
	}
	return nil
}
