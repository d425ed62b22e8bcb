package bind

import (
	"strings"
	"testing"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function/library"
)

func TestOnlyMissingNamesHaveHints(t *testing.T) {
	check := func(table hints, exists func(string) bool) {
		seen := map[string]bool{}
		for names := range table {
			for name := range strings.FieldsSeq(names) {
				if seen[name] || exists(name) {
					t.Errorf("%s exists, or has two hints", name)
				}
				seen[name] = true
			}
		}
	}
	check(otherFunctions, func(name string) bool { return library.Registry().Lookup(name) != nil })
	check(otherTypes, func(name string) bool {
		_, found := vector.TypeNamed(name)
		return found
	})
}
