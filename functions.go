package flowsql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/library"
)

var functionKinds = map[function.Class]string{
	function.Scalar: "scalar", function.SetReturning: "set-returning", function.Aggregate: "aggregate",
	function.OrderedSet: "ordered-set", function.Analytic: "window",
}

// listFunctions gives a row for each signature of each name in the registry, and for each function written in SQL.
func (e *Engine) listFunctions(_ observer, add func(...any)) {
	for _, f := range e.committed().Functions() {
		kind, result := function.Scalar, f.Columns[0].Type.Name()
		if f.Routine.ReturnsSet {
			kind = function.SetReturning
		}
		if f.ReturnsRows() {
			result = "record"
		}
		add(f.Name, fmt.Sprintf("%s(%s) → %s", f.Name, strings.ReplaceAll(f.Routine.ParamTypes(), ",", ", "), result), functionKinds[kind], "SQL", f.Comment)
	}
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
