// Package columnar is what Parquet and Arrow files share: it matches a file's typed columns with
// a table's, converts their values, sets bad rows aside, and turns arrow-go's failures into errors.
//
// A Plan is immutable, and safe for concurrent use.
package columnar

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/flowsql/flowsql/connector/internal/cell"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/arrowio"
	"github.com/flowsql/flowsql/vector/function"
)

// Stored is a column of a file.
type Stored struct {
	vector.Field
	Arrow   arrow.DataType
	refusal error // Why it has no SQL type, which matters only if it is used.
}

// Describe returns the columns that have these fields.
func Describe(fields []arrow.Field) []Stored {
	columns, names := make([]Stored, len(fields)), make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	for i, name := range codec.DistinctNames(names) {
		t, err := arrowio.TypeOf(fields[i].Type)
		columns[i] = Stored{vector.Field{Name: name, Type: t}, fields[i].Type, err}
	}
	return columns
}

func (s Stored) isAlwaysNull() bool { return s.Arrow.ID() == arrow.NULL }

// Infer returns the first file's columns, with types that hold the values of all the files.
func Infer(files []codec.Input, describe func(codec.Input) ([]Stored, error)) ([]vector.Field, error) {
	var fields []vector.Field
	for n, file := range files {
		stored, err := describe(file)
		switch {
		case err != nil:
			return nil, err
		case n == 0 && len(stored) > codec.MaxColumns:
			return nil, codec.TooManyColumns(file)
		case n == 0 && len(stored) == 0:
			return nil, codec.NothingToInfer(file)
		case n == 0:
			for _, column := range stored {
				fields = append(fields, vector.Field{Name: column.Name})
			}
		}
		for i := range fields {
			index, err := find(file.Name, stored, fields[i].Name)
			if err != nil {
				return nil, err
			}
			if stored[index].isAlwaysNull() {
				continue
			}
			common, found := commonType(fields[i].Type, stored[index].Type)
			if !found {
				return nil, mismatch(file.Name, stored[index].Type, fields[i])
			}
			fields[i].Type = common
		}
	}
	for i := range fields {
		if fields[i].Type.Kind == vector.Unknown {
			fields[i].Type = vector.Text.Type()
		}
	}
	return fields, nil
}

// commonType is function.CommonType, for a type that may be unknown so far. It minds the names in records.
func commonType(known, other vector.Type) (vector.Type, bool) {
	if known.Kind == vector.Unknown {
		return other, true
	}
	common, found := function.CommonType([]vector.Type{known, other})
	return common, found && sameNames(known, other)
}

func sameNames(a, b vector.Type) bool {
	return slices.EqualFunc(a.Fields, b.Fields, func(x, y vector.Field) bool {
		return strings.EqualFold(x.Name, y.Name) && sameNames(x.Type, y.Type)
	})
}

// find returns the index of the column with a name.
func find(file string, stored []Stored, name string) (int, error) {
	names := make([]string, len(stored))
	for i, column := range stored {
		names[i] = column.Name
	}
	i := codec.FindName(names, name)
	if i < 0 {
		return 0, sqlerr.New(sqlerr.UndefinedColumn, "column %q is not in the file", name).
			WithDetail("The file has %s.", cell.Excerpt([]byte(strings.Join(names, ", ")))).Suggest(name, names).In("%s", file)
	}
	if stored[i].refusal != nil {
		return 0, sqlerr.From(stored[i].refusal).WithHint("Declare the other columns, and leave this one out.").In("%s, column %s", file, name)
	}
	return i, nil
}

func mismatch(file string, stored vector.Type, wanted vector.Field) *sqlerr.Error {
	return sqlerr.New(sqlerr.DatatypeMismatch, "column %q is of type %s, but the file has %s", wanted.Name, wanted.Type, stored).
		WithHint("Declare the column with a type that holds the values of every file.").In("%s", file)
}
