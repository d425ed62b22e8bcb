// Package rowwise has the loops that the string, array and JSON functions share: making
// strings within a size limit, making sets of rows in batches, and filling in default arguments.
//
// What it makes keeps scratch space, so it belongs to one goroutine, as any kernel does.
package rowwise

import (
	"math"
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
)

// The limits on the strings that one call of a kernel makes, in bytes.
const (
	MaxValueSize = 256 << 20
	MaxBatchSize = 1 << 30
)

// AllArguments is the number of strict arguments of a function that is NULL if any argument is.
const AllArguments = math.MaxInt

// ErrTooLarge refuses a result beyond those limits.
var ErrTooLarge = sqlerr.New(sqlerr.ProgramLimitExceeded, "requested length too large").
	WithDetail("A function can make %d MB for one row, and %d MB for a batch of rows.", MaxValueSize>>20, MaxBatchSize>>20).
	WithHint("If many rows are this large, have WHERE pick fewer at a time.")

// Strings is a column of strings in the making.
type Strings struct {
	views []vector.View
	arena vector.Arena
	size  int
}

// NewStrings returns n empty strings.
func NewStrings(n int) Strings { return Strings{views: make([]vector.View, n)} }

// Set copies a value into row i.
func (s *Strings) Set(i int, value []byte) error {
	if s.size += len(value); len(value) > MaxValueSize || s.size > MaxBatchSize {
		return ErrTooLarge
	}
	s.views[i] = s.arena.Add(value)
	return nil
}

// Vector returns the column.
func (s *Strings) Vector(kind vector.Kind, valid vector.Bitmap) *vector.Vector {
	return vector.OfViews(kind.Type(), s.views, s.arena.Buffers(), valid)
}

// Appender appends a row's result to dst, which is empty but not nil. It returns nil for NULL.
type Appender func(dst []byte, row *function.Row) ([]byte, error)

// Append returns the kernel of a function that makes a string. Rows in which any of the first
// strict arguments is NULL are NULL, and are not computed.
func Append(result vector.Kind, strict int, compute Appender) function.Kernel {
	return func(ctx *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
		out, valid := NewStrings(n), vector.ValidInAll(n, args[:min(strict, len(args))]...)
		scratch, row := make([]byte, 0, 256), &function.Row{Context: ctx, Args: args}
		for row.Index = range n {
			if !valid.IsValid(row.Index) {
				continue
			}
			value, err := compute(scratch[:0], row)
			switch {
			case err != nil:
			case value == nil:
				valid = WithNull(valid, row.Index, n)
			default:
				scratch, err = value, out.Set(row.Index, value)
			}
			if err != nil {
				return nil, err
			}
		}
		return out.Vector(result, valid), nil
	}
}

// Appending returns the overload of an Appender that is NULL if any argument is.
func Appending(compute Appender, result vector.Kind, args ...vector.Kind) function.Overload {
	return function.Signature(Append(result, len(args), compute), result, args...)
}

// Compute returns the kernel of a function that makes a fixed-width value, or NULL if any argument is.
func Compute[T vector.Value](result vector.Kind, compute func(row *function.Row) (T, error)) function.Kernel {
	return function.PerRow(result.Type(), func(row *function.Row, out *vector.Builder) error {
		value, err := compute(row)
		vector.Append(out, value)
		return err
	})
}

// WithNull marks row i as NULL in a bitmap of n rows, which it makes if there is none yet.
func WithNull(valid vector.Bitmap, i, n int) vector.Bitmap {
	if valid == nil {
		valid = vector.AllValid(n)
	}
	valid.SetNull(i)
	return valid
}

// Set takes the rows of a set-returning function. Append a value to each column, then call EndRow.
type Set struct {
	Columns []*vector.Builder

	types   []vector.Type
	row     *function.Row
	sources []uint32
	emit    func(rows []uint32, out *vector.Batch) error
}

// EndRow adds the row, and passes on the batch if it is full.
func (s *Set) EndRow() error {
	if s.sources = append(s.sources, uint32(s.row.Index)); len(s.sources) < vector.DefaultBatchSize {
		return nil
	}
	return s.flush()
}

func (s *Set) flush() error {
	sources, batch := s.sources, &vector.Batch{Rows: len(s.sources)}
	for _, column := range s.Columns {
		batch.Columns = append(batch.Columns, column.Vector())
	}
	s.Columns, s.sources = vector.NewBatchBuilder(s.types).Columns, nil
	return s.emit(sources, batch)
}

// Expand returns the expander of a function that is called for each row in which none of the
// first strict arguments is NULL. A result that is a record has a column for each field.
func Expand(result vector.Type, strict int, compute func(row *function.Row, out *Set) error) function.Expander {
	types := []vector.Type{result}
	if result.Kind == vector.Record {
		types = vector.TypesOf(result.Fields)
	}
	return func(ctx *function.Context, args []*vector.Vector, n int, emit func([]uint32, *vector.Batch) error) error {
		row, valid := &function.Row{Context: ctx, Args: args}, vector.ValidInAll(n, args[:min(strict, len(args))]...)
		out := &Set{Columns: vector.NewBatchBuilder(types).Columns, types: types, row: row, emit: emit}
		for row.Index = range n {
			if !valid.IsValid(row.Index) {
				continue
			}
			if err := compute(row, out); err != nil {
				return err
			}
		}
		if len(out.sources) == 0 {
			return nil
		}
		return out.flush()
	}
}

// WithDefaults returns an overload, after the shorter ones in which constants stand for its last arguments.
func WithDefaults(full function.Overload, defaults ...*vector.Vector) []function.Overload {
	var overloads []function.Overload
	for i := range defaults {
		short, omitted := full, defaults[i:]
		short.Args = full.Args[:len(full.Args)-len(omitted)]
		short.Bind = func(call *function.Call) error {
			err := full.Bind(call)
			supply(call, omitted)
			return err
		}
		overloads = append(overloads, short)
	}
	return append(overloads, full)
}

// supply makes a bound call add constants to its arguments.
func supply(call *function.Call, constants []*vector.Vector) {
	if newKernel := call.NewKernel; newKernel != nil {
		call.NewKernel = func() function.Kernel {
			kernel := newKernel()
			return func(ctx *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
				return kernel(ctx, slices.Concat(args, constants), n)
			}
		}
	}
	if newExpander := call.NewExpander; newExpander != nil {
		call.NewExpander = func() function.Expander {
			expander := newExpander()
			return func(ctx *function.Context, args []*vector.Vector, n int, emit func([]uint32, *vector.Batch) error) error {
				return expander(ctx, slices.Concat(args, constants), n, emit)
			}
		}
	}
}
