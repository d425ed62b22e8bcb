package flowsql

import (
	"slices"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/library"
)

var functionKinds = map[function.Class]string{
	function.Scalar: "scalar", function.SetReturning: "set-returning", function.Aggregate: "aggregate",
	function.OrderedSet: "ordered-set", function.Analytic: "window",
}

// listFunctions gives a row for each signature of each name in the registry.
func listFunctions(add func(...any)) {
	for _, f := range library.Registry().All() {
		for _, name := range slices.Concat([]string{f.Name}, f.Aliases) {
			var listed []string
			for _, overload := range f.Overloads {
				signature := overload.Describe(name)
				if slices.Contains(listed, signature) {
					continue
				}
				listed = append(listed, signature)
				definition := definitionOf(f, overload)
				kind := functionKinds[definition.Class]
				if function.IsOperator(name) {
					kind = "operator"
				}
				add(name, signature, kind, definition.Category, definition.Summary)
			}
		}
	}
}

// definitionOf returns the entry that describes an overload. Families share names such as to_char,
// and only a call tells which of them it belongs to.
func definitionOf(f *function.Function, overload function.Overload) *function.Function {
	var args []vector.Type
	for _, pattern := range overload.Args {
		args = append(args, typeMatching(pattern))
	}
	if call, err := library.Registry().Resolve(f.Name, args); err == nil {
		return call.Function
	}
	return f
}

func typeMatching(pattern function.Pattern) vector.Type {
	for kind := range vector.Array {
		switch pattern {
		case function.Is(kind):
			return kind.Type()
		case function.ArrayOf(kind):
			return vector.ArrayOf(kind.Type())
		}
	}
	if pattern.Kind() == vector.Array {
		return vector.ArrayOf(vector.Int4.Type())
	}
	return vector.Int4.Type()
}
