package arrowio

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/decimal"
)

var errBatchTooLarge = sqlerr.New(sqlerr.ProgramLimitExceeded, "a column has more than 2 GB in one batch")

// export converts a flat vector to a type that arrowType gives for it.
func export(v *vector.Vector, to arrow.DataType) (arrow.ArrayData, error) {
	storage := to
	if extension, ok := to.(arrow.ExtensionType); ok {
		storage = extension.StorageType()
	}
	parts, children, err := exportParts(v, storage)
	if err != nil {
		return nil, err
	}
	buffers, nulls := make([]*memory.Buffer, 1, 1+len(parts)), 0
	if bits := reinterpret[byte](v.Validity()); bits != nil {
		buffers[0], nulls = memory.NewBufferBytes(bits), v.Len()-bitutil.CountSetBits(bits, 0, v.Len())
	}
	for _, part := range parts {
		buffers = append(buffers, memory.NewBufferBytes(part))
	}
	return array.NewData(to, v.Len(), buffers, children, nulls, 0), nil
}

// exportParts returns the buffers that follow the validity, and the children.
func exportParts(v *vector.Vector, to arrow.DataType) (buffers [][]byte, children []arrow.ArrayData, err error) {
	var values []byte
	switch t := to.(type) {
	case *arrow.StructType:
		children = make([]arrow.ArrayData, t.NumFields())
		for i := 0; i < len(children) && err == nil; i++ {
			children[i], err = export(v.Child(i).WithValidity(vector.ValidInAll(v.Len(), v, v.Child(i))), t.Field(i).Type)
		}
		return nil, children, err
	case *arrow.ListType:
		return exportArrays(v, t.Elem())
	case *arrow.StringType, *arrow.BinaryType:
		buffers, err = exportStrings(v)
		return buffers, nil, err
	case *arrow.StringViewType, *arrow.BinaryViewType:
		return append([][]byte{bytesOf[vector.View](v)}, v.Buffers()...), nil, nil
	case *arrow.Decimal128Type:
		values, err = exportDecimals(v, t)
	case *arrow.MonthDayNanoIntervalType:
		values, err = exportEach(v, exportInterval)
	case *arrow.Date32Type:
		values = withSymmetricInfinities(vector.Values[int32](v), datetime.DateMinusInfinity)
	case *arrow.TimestampType:
		values = withSymmetricInfinities(vector.Values[int64](v), datetime.TimestampMinusInfinity)
	case *arrow.BooleanType:
		values = make([]byte, (v.Len()+7)/8)
		for i, truth := range bytesOf[bool](v) {
			values[i>>3] |= truth << (i & 7)
		}
	default:
		values = bytesOf[int16](v) // Every other width is a multiple of this one.
	}
	return [][]byte{values}, nil, err
}

func bytesOf[T vector.Value](v *vector.Vector) []byte { return reinterpret[byte](vector.Values[T](v)) }

// withSymmetricInfinities gives minus infinity as the negated maximum. DuckDB takes the minimum for a real date.
func withSymmetricInfinities[T int32 | int64](values []T, minusInfinity T) []byte {
	if slices.Contains(values, minusInfinity) {
		values = slices.Clone(values)
		for i, value := range values {
			values[i] = max(value, minusInfinity+1)
		}
	}
	return reinterpret[byte](values)
}

func exportEach[From vector.Value, To any](v *vector.Vector, each func(From) (To, error)) ([]byte, error) {
	values, err := convertEach(vector.Values[From](v), v.Validity(), each)
	return reinterpret[byte](values), err
}

func exportArrays(v *vector.Vector, element arrow.DataType) ([][]byte, []arrow.ArrayData, error) {
	var used []uint32
	offsets := make([]int32, v.Len()+1)
	for i, span := range vector.Values[vector.Span](v) {
		for k := uint32(0); k < span.Len && !v.IsNull(i); k++ {
			used = append(used, span.Start+k)
		}
		if offsets[i+1] = int32(len(used)); len(used) > math.MaxInt32 {
			return nil, nil, errBatchTooLarge
		}
	}
	elements, err := export(v.Child(0).Take(used), element)
	return [][]byte{reinterpret[byte](offsets)}, []arrow.ArrayData{elements}, err
}

func exportStrings(v *vector.Vector) ([][]byte, error) {
	views, offsets, size := vector.Values[vector.View](v), make([]int32, v.Len()+1), 0
	for i := range views {
		if !v.IsNull(i) {
			size += views[i].Len()
		}
		offsets[i+1] = int32(size)
	}
	if size > math.MaxInt32 {
		return nil, errBatchTooLarge
	}
	all := make([]byte, size)
	for i := range views {
		copy(all[offsets[i]:offsets[i+1]], views[i].Bytes(v.Buffers()))
	}
	return [][]byte{reinterpret[byte](offsets), all}, nil
}

func exportDecimals(v *vector.Vector, to *arrow.Decimal128Type) ([]byte, error) {
	if v.Type().IsNarrow() {
		return exportEach(v, func(x int64) (decimal128.Num, error) { return decimal128.FromI64(x), nil })
	}
	return exportEach(v, func(d decimal.Decimal) (decimal128.Num, error) {
		d, err := d.Fit(int(to.Precision), int(to.Scale))
		if err != nil {
			return decimal128.Num{}, sqlerr.From(err).WithHint("Cast the column to a type such as numeric(38,2), or to double precision.")
		}
		return decimal128.New(d.Coefficient()), nil
	})
}

func exportInterval(x datetime.Interval) (arrow.MonthDayNanoInterval, error) {
	if x.Micros*1000/1000 != x.Micros {
		return arrow.MonthDayNanoInterval{}, errIntervalRange.WithDetail("Arrow holds up to 292 years' worth of hours.").WithHint("Use justify_hours().")
	}
	return arrow.MonthDayNanoInterval{Months: x.Months, Days: x.Days, Nanoseconds: x.Micros * 1000}, nil
}
