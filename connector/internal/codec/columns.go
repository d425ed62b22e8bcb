package codec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// AllColumns returns the Scan.Columns that ask for every field.
func AllColumns(fields []vector.Field) []int {
	columns := make([]int, len(fields))
	for i := range columns {
		columns[i] = i
	}
	return columns
}

// IndexOf returns the index of the field with exactly that name, or -1.
func IndexOf(fields []vector.Field, name string) int {
	return slices.IndexFunc(fields, func(f vector.Field) bool { return f.Name == name })
}

// Names returns the names of the fields.
func Names(fields []vector.Field) []string {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	return names
}

// FindName returns the index of the name that equals wanted, or else of the
// first that equals it but for case. It returns -1 if there is neither.
func FindName(names []string, wanted string) int {
	found := -1
	for i, name := range names {
		if name == wanted {
			return i
		}
		if found < 0 && strings.EqualFold(name, wanted) {
			found = i
		}
	}
	return found
}

// RequireDistinctNames refuses columns that a reader could not tell apart.
func RequireDistinctNames(columns []vector.Field) error {
	names := Names(columns)
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			return sqlerr.New(sqlerr.DuplicateColumn, "column %q specified more than once", name).
				WithHint("Give each column a name of its own with AS.")
		}
	}
	return nil
}

// DistinctNames renames the second "a" to "a_2", and so on.
func DistinctNames(given []string) []string {
	names, uses := make([]string, len(given)), map[string]int{}
	for i, name := range given {
		for names[i] = name; uses[names[i]] > 0; {
			uses[name]++
			names[i] = fmt.Sprintf("%s_%d", name, uses[name])
		}
		uses[names[i]]++
	}
	return names
}

// MaxColumns is the most columns that a file may give a table, as in PostgreSQL.
const MaxColumns = 1600

// TooManyColumns is the error for a file with more than MaxColumns.
func TooManyColumns(in Input) error {
	return sqlerr.New(sqlerr.TooManyColumns, "tables can have at most %d columns", MaxColumns).
		WithHint("Declare the columns that you need.").In("%s", in.Name)
}

// NothingToInfer is the error for a file that does not show its columns.
func NothingToInfer(in Input) error {
	return sqlerr.New(sqlerr.BadCopyFileFormat, "cannot infer the columns of %q, which has no data", in.Name).
		WithHint("Declare the columns.")
}
