package flowsql

import (
	"slices"

	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/library"
)

var functionKinds = map[function.Class]string{
	function.Scalar: "scalar", function.SetReturning: "set-returning", function.Aggregate: "aggregate",
	function.OrderedSet: "ordered-set", function.Analytic: "window",
}

// listFunctions gives a row for each signature of each name in the registry.
func listFunctions(add func(...any)) {
	for _, name := range library.Registry().Names() {
		var listed []string
		for _, f := range library.Registry().Definitions(name) {
			kind := functionKinds[f.Class]
			if function.IsOperator(name) {
				kind = "operator"
			}
			for _, overload := range f.Overloads {
				if signature := overload.Describe(name); !slices.Contains(listed, signature) {
					listed = append(listed, signature)
					add(name, signature, kind, f.Category, f.Summary)
				}
			}
		}
	}
}
