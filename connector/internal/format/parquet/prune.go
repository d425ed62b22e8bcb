package parquet

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/connector/internal/columnar"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/arrowio"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/cast"
)

// groupsWithin returns the row groups that may have a row for which all the bounds hold.
func (f *footer) groupsWithin(request codec.Request) (groups []rowGroup, err error) {
	defer columnar.GuardRead(&err, formatName, f.in.Name)
	groups = slices.Clone(f.groups)
	for _, bound := range request.Bounds {
		column, err := columnar.Match(f.in.Name, f.stored, request, bound.Column)
		if err != nil {
			return nil, err
		}
		if !bound.Value.IsNull(0) && bound.Value.Type().Equal(column.Type) && keepsOrder(column.Read, column.Type) {
			groups = slices.DeleteFunc(groups, func(group rowGroup) bool { return f.excludes(group, column, bound) })
		}
	}
	return groups, nil
}

// keepsOrder reports whether the least and the greatest value are still that after a cast.
func keepsOrder(from, to vector.Type) bool {
	return from.Equal(to) || (from.Kind.IsInteger() || from.Kind == vector.Numeric) && to.Kind.IsNumber()
}

func (f *footer) excludes(group rowGroup, column columnar.Column, bound connector.Bound) bool {
	if f.flatLeaf(column.Index) == nil {
		return false
	}
	meta, err := f.meta.RowGroup(group.index).ColumnChunk(f.fields[column.Index].ColIndex)
	if err != nil {
		return false
	}
	statistics, err := meta.Statistics() // Nil if the file's writer is known to get them wrong.
	if err != nil || statistics == nil {
		return false
	}
	if !statistics.HasMinMax() {
		return statistics.HasNullCount() && statistics.NullCount() == int64(group.rows)
	}
	extremes := f.extremes(column, statistics.EncodeMin(), statistics.EncodeMax())
	if extremes == nil {
		return false
	}
	compare := vector.Compare(extremes, bound.Value, vector.Order{})
	least, greatest := compare(0, 0), compare(1, 0)
	if column.Read.Kind == vector.Float4 || column.Read.Kind == vector.Float8 {
		// Statistics leave NaN out, which in SQL is the greatest value. Old writers let it spoil the least.
		if greatest = 1; isNaN(extremes, 0) || isNaN(extremes, 1) {
			return false
		}
	}
	switch bound.Operator {
	case "<":
		return least >= 0
	case "<=":
		return least > 0
	case ">":
		return greatest <= 0
	case ">=":
		return greatest < 0
	}
	return bound.Operator == "=" && (least > 0 || greatest < 0)
}

func isNaN(v *vector.Vector, row int) bool {
	if v.Type().Kind == vector.Float4 {
		return math.IsNaN(float64(vector.At[float32](v, row)))
	}
	return math.IsNaN(vector.At[float64](v, row))
}

// extremes returns a vector of two values in the plain encoding, or nil if they are of no use.
func (f *footer) extremes(column columnar.Column, least, greatest []byte) *vector.Vector {
	leaf := f.flatLeaf(column.Index)
	if leaf.PhysicalType() == parquet.Types.ByteArray && (column.Read.Kind == vector.Text || column.Read.Kind == vector.Bytea) {
		return vector.OfStrings(column.Type, string(least), string(greatest))
	}
	fixed := fixedType(leaf, f.stored[column.Index].Arrow)
	if fixed == nil {
		return nil
	}
	v, err := arrowio.ImportArray(arrayOf(fixed, 2, nil, slices.Concat(least, greatest)), column.Read)
	if err == nil {
		v, err = cast.New(column.Read, column.Type, false)(&function.Context{}, []*vector.Vector{v}, 2)
	}
	if err != nil {
		return nil
	}
	return v
}
