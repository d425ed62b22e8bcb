package bind

import (
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/library"
)

// polymorphic are the functions whose first argument must bring a type of its own.
var polymorphic = []string{
	"array_dims", "array_fill", "array_length", "array_lower", "array_ndims", "array_to_json", "array_to_string", "array_upper",
	"cardinality", "generate_subscripts", "trim_array", "to_json", "to_jsonb",
	"json_populate_record", "json_populate_recordset", "jsonb_populate_record", "jsonb_populate_recordset",
}

// rivalled are the functions, by number of arguments, that PostgreSQL also has for a type that FlowSQL lacks.
// A first argument without a type could mean either.
var rivalled = map[string]int{"age": 1, "bit_count": 1, "trunc": 1, "unnest": 1}

var containments = []string{"@>", "<@", "&&"}

// checkStrictly refuses the calls that PostgreSQL does, where the library would take them or give a poorer error.
func checkStrictly(name string, args []vector.Type, at ast.Node) {
	if len(args) == 0 {
		return
	}
	first, last := args[0], args[len(args)-1]
	isUntyped := first.Kind == vector.Unknown
	switch {
	case isUntyped && slices.Contains(polymorphic, name):
		_, err := library.Registry().Resolve(name, args)
		check(at, err)
		refuse(at, sqlerr.New(sqlerr.DatatypeMismatch, "could not determine polymorphic type because input has type unknown").
			WithHint("Cast the first argument of %s.", name))
	case isUntyped && (rivalled[name] == len(args) || last.Kind == vector.Unknown && slices.Contains(containments, name)):
		refuse(at, function.Ambiguous(name, args))
	case isUntyped && (name == "get_bit" || name == "set_bit") && len(args) > 1 && args[1].Kind != vector.Int8:
		refuse(at, sqlerr.Unsupported("a bit string").WithHint("Cast the first argument of %s to bytea.", name))
	case (name == "round" || name == "trunc") && len(args) == 2 && (first.Kind == vector.Float4 || first.Kind == vector.Float8):
		refuse(at, function.Undefined(name, args).WithHint("Only a numeric has decimal places: write %s(x::numeric, n).", name))
	case name == "+" && len(args) == 2 && (first.Kind.IsString() && (last.Kind.IsString() || last.Kind == vector.Unknown) || isUntyped && last.Kind.IsString()):
		refuse(at, function.Undefined(name, args).WithHint("To join strings, write ||. To add them as numbers, cast them, as in x::numeric."))
	case (name == "+" || name == "-") && first.Kind.IsTimestamp() && last.Kind.IsNumber():
		refuse(at, function.Undefined(name, args).WithHint("Give the number a unit, as in x %s n * INTERVAL '1 day'.", name))
	case name == "@@" && len(args) == 2 && (isUntyped || first.Kind.IsString()):
		refuse(at, sqlerr.Unsupported("text search").WithHint("Use LIKE or a regular expression."))
	case first.Kind == vector.Array && last.Kind == vector.Array && (slices.Contains(comparisons, name) || slices.Contains(containments, name)):
		x, _ := elementOf(first)
		if y, _ := elementOf(last); x.Kind != y.Kind {
			refuse(at, function.Undefined(name, args))
		}
	}
}
