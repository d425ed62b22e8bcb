package operators

import (
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
)

// relation is one of the six comparisons: whether it holds when the left operand
// is below the right one, equal to it, and above it.
type relation struct{ below, equal, above bool }

// mirrored returns the relation that holds with the operands swapped.
func (r relation) mirrored() relation { return relation{r.above, r.equal, r.below} }

// ignoresOrder reports whether r is = or <>.
func (r relation) ignoresOrder() bool { return r.below == r.above }

// holds reports whether the relation holds, given a number below, at or above zero.
func (r relation) holds(order int) bool {
	return order < 0 && r.below || order == 0 && r.equal || order > 0 && r.above
}

// comparison fills out from a flat vector and one that is flat or constant.
type comparison func(out []bool, a, b *vector.Vector, r relation)

func comparisons() []function.Function {
	return []function.Function{
		relation{equal: true}.function("=", "Tests for equality."),
		relation{below: true, above: true}.function("<>", "Tests for inequality.", "!="),
		relation{below: true}.function("<", "Tests whether the left operand is less."),
		relation{below: true, equal: true}.function("<=", "Tests whether the left operand is less or equal."),
		relation{above: true}.function(">", "Tests whether the left operand is greater. NaN is above every number."),
		relation{above: true, equal: true}.function(">=", "Tests whether the left operand is greater or equal."),
		{
			Name: "not", Category: comparisonCategory, Summary: "Negates a condition.",
			Overloads: []function.Overload{prefix(vector.Bool, negateTruths)},
		},
	}
}

const comparisonCategory = "Comparison"

func negateTruths(out, a, _ []bool) error {
	for i, truth := range a[:len(out)] {
		out[i] = !truth
	}
	return nil
}

// plainComparisons are for the kinds whose comparison depends on nothing but the kind.
// A varchar is compared as text.
var plainComparisons = []struct {
	kind    vector.Kind
	compare comparison
}{
	{vector.Bool, compareAny},
	{vector.Int2, compareNumbers[int16]},
	{vector.Int4, compareNumbers[int32]},
	{vector.Int8, compareNumbers[int64]},
	{vector.Float4, compareNumbers[float32]},
	{vector.Text, compareStrings},
	{vector.Char, comparePadded},
	{vector.Bytea, compareStrings},
	{vector.Date, compareNumbers[int32]},
	{vector.Time, compareNumbers[int64]},
	{vector.Timestamp, compareNumbers[int64]},
	{vector.TimestampTZ, compareNumbers[int64]},
	{vector.Interval, compareAny},
	{vector.UUID, compareAny},
	{vector.JSONB, compareAny},
	{vector.Geometry, compareStrings},
}

func (r relation) function(symbol, summary string, aliases ...string) function.Function {
	overloads := withMixedFloats(function.Signature(r.kernel(compareNumbers[float64]), vector.Bool, vector.Float8, vector.Float8))
	overloads = append(overloads, bound(r.bindNumerics, vector.Bool, vector.Numeric, vector.Numeric))
	for _, plain := range plainComparisons {
		overloads = append(overloads, function.Signature(r.kernel(plain.compare), vector.Bool, plain.kind, plain.kind))
	}
	overloads = append(overloads,
		bound(r.bindRecords, vector.Bool, vector.Record, vector.Record),
		function.Overload{
			Args: []function.Pattern{function.AnyArray, function.AnyArray}, Result: function.Is(vector.Bool), Bind: r.bindArrays,
		})
	return function.Function{Name: symbol, Aliases: aliases, Category: comparisonCategory, Summary: summary, Overloads: overloads}
}

// kernel moves a constant to the right, so that a comparison has only two cases.
func (r relation) kernel(compare comparison) function.Kernel {
	return func(_ *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
		out := make([]bool, n)
		if args[0].IsConstant() {
			compare(out, args[1].Flatten(n), args[0], r.mirrored())
		} else {
			compare(out, args[0], args[1], r)
		}
		return vector.Of(vector.Bool.Type(), out, vector.ValidInAll(n, args...)), nil
	}
}

func compareAny(out []bool, a, b *vector.Vector, r relation) {
	compare, mask := vector.Compare(a, b, vector.Order{}), b.Mask()
	for i := range out {
		out[i] = r.holds(compare(i, i&mask))
	}
}

func requireOrder(t vector.Type) error {
	if t.IsOrdered() {
		return nil
	}
	return sqlerr.New(sqlerr.UndefinedFunction, "could not identify a comparison function for type %s", vector.JSON).
		WithHint("Cast it to jsonb.")
}

func (r relation) bindArrays(call *function.Call) error {
	call.NewKernel = stateless(r.kernel(compareAny))
	return requireOrder(call.Args[0])
}

// bindRecords compares whole records, in which NULL equals NULL. The binder takes apart rows that are written out.
func (r relation) bindRecords(call *function.Call) error {
	a, b := call.Given[0], call.Given[1]
	if a.Kind == b.Kind && len(a.Fields) != len(b.Fields) {
		return sqlerr.New(sqlerr.SyntaxError, "unequal number of entries in row expressions")
	}
	common, found := function.CommonType(call.Given)
	if !found {
		return function.Undefined(call.Function.Name, firstMismatch(a, b))
	}
	call.Args[0], call.Args[1], call.NewKernel = common, common, stateless(r.kernel(compareAny))
	return requireOrder(common)
}

// firstMismatch returns the first pair of fields that have no common type.
func firstMismatch(a, b vector.Type) []vector.Type {
	for i := range a.Fields {
		pair := []vector.Type{a.Fields[i].Type, b.Fields[i].Type}
		if _, found := function.CommonType(pair); !found {
			return pair
		}
	}
	return []vector.Type{a, b}
}
