package aggregate

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/internal/vectortest"
)

const poolSize = 30 // A trial adds and withdraws rows from a pool of this size.

// signatures returns the domains of each list of arguments to try on a function.
func signatures(name string) (all [][]vectortest.Domain) {
	float := vector.Float8.Type()
	half, finite := vectortest.NewDomain(float, "0.5"), vectortest.NewDomain(float, "-3", "0", "1", "8")
	for _, d := range append(vectortest.Domains(), finite) {
		switch {
		case d.Type.Kind == vector.Array && name == "array_agg": // Which wants them all of one shape.
		case strings.HasPrefix(name, "percentile_"):
			all = append(all, []vectortest.Domain{half, d})
		case name == "approx_percentile":
			all = append(all, []vectortest.Domain{d, half})
		case name == "string_agg":
			all = append(all, []vectortest.Domain{d, vectortest.NewDomain(d.Type, d.Values[1].Text)})
		case name == "json_agg" || name == "jsonb_agg": // Values that tie but print differently could come in any order.
			all = append(all, []vectortest.Domain{vectortest.NewDomain(d.Type, d.Values[0].Text, d.Values[len(d.Values)-1].Text)})
		case strings.HasSuffix(name, "_object_agg"): // Equal keys come in any order, so they need equal values.
			all = append(all, []vectortest.Domain{finite, vectortest.NewDomain(d.Type, d.Values[len(d.Values)-1].Text)})
		case strings.HasPrefix(name, "arg_"):
			all = append(all, []vectortest.Domain{finite, d}, []vectortest.Domain{d, finite})
		default:
			all = append(all, []vectortest.Domain{d})
		}
	}
	if !strings.Contains(name, "percentile") && !strings.HasSuffix(name, "_object_agg") {
		all = append(all, nil, []vectortest.Domain{finite, finite})
	}
	return all
}

// TestHistoryDoesNotMatter puts each aggregate through random additions, withdrawals, merges and
// resets. A group must give what a plain accumulator makes of the rows that it is left with.
func TestHistoryDoesNotMatter(t *testing.T) {
	for seed, f := range Functions() {
		t.Run(f.Name, func(t *testing.T) {
			r, tried := vectortest.Seeded(seed), 0
			for _, domains := range signatures(f.Name) {
				var types []vector.Type
				for _, d := range domains {
					types = append(types, d.Type)
				}
				if _, err := registry.Resolve(f.Name, types); err != nil {
					continue
				}
				for variant := range 8 {
					newTrial(t, r, f.Name, domains, variant).run()
					tried++
				}
			}
			if tried == 0 {
				t.Fatal("no signature fits")
			}
		})
	}
}

type trial struct {
	*testing.T
	*rand.Rand
	call    *function.Call
	options function.AccumulatorOptions
	args    *vector.Batch    // The pool.
	input   []*vector.Vector // The pool with its sort key and filter.
	groups  [4][]uint32      // The rows of the pool that each group holds.
}

func newTrial(t *testing.T, r *rand.Rand, name string, domains []vectortest.Domain, variant int) *trial {
	columns := make([]*vector.Vector, len(domains))
	for i, d := range domains {
		if columns[i], _ = d.Column(r, poolSize); len(d.Values) == 1 {
			columns[i] = d.Vector(r, slices.Repeat(d.Values, poolSize))
		}
	}
	call, args := bind(t, name, columns...)
	tr := &trial{T: t, Rand: r, call: call, args: &vector.Batch{Columns: args, Rows: poolSize}, input: slices.Clone(args)}
	tr.options = function.AccumulatorOptions{
		Context: testContext, Retracts: variant&1 != 0, Filter: variant&2 != 0,
		Distinct: variant&4 != 0 && len(args) > 0 && call.Function.Class == function.Aggregate && name != "single_value",
	}
	if call.OrderMatters {
		tr.input, tr.options.OrderBy = append(tr.input, args[0]), call.Args[:1]
		tr.options.Orders = []vector.Order{{Descending: r.IntN(2) == 0}}
	}
	if tr.options.Filter {
		filter, _ := vectortest.NewDomain(vector.Bool.Type(), "f", "t", "t").Column(r, poolSize)
		tr.input = append(tr.input, filter)
	}
	return tr
}

func (t *trial) run() {
	a := New(t.call, t.options)
	a.Grow(len(t.groups))
	for range 12 {
		into, from := uint32(t.IntN(len(t.groups))), uint32(t.IntN(len(t.groups)))
		switch combiner, combines := a.(Combiner); t.IntN(7) {
		case 0:
			a.Reset([]uint32{into})
			t.groups[into] = nil
		case 1:
			if combines && into != from {
				check(t.T, combiner.Combine([]uint32{into}, []uint32{from}))
			} else {
				check(t.T, a.Merge([]uint32{into}, a.State([]uint32{from})))
			}
			t.groups[into] = append(t.groups[into], t.groups[from]...)
		case 2: // As a partial aggregate does, whose withdrawals may be of rows that it never saw.
			partial, all := New(t.call, t.options), vector.Sequence(0, len(t.groups))
			partial.Grow(len(all))
			t.change(partial)
			check(t.T, a.Merge(all, partial.State(all)))
		default:
			t.change(a)
		}
		for group := range t.groups {
			t.verify(a, uint32(group))
		}
	}
}

func (t *trial) change(a function.Accumulator) {
	var rows []uint32
	var weights []int8
	groups := vectortest.Rows(t.Rand, t.IntN(16), len(t.groups))
	for _, group := range groups {
		held, row, weight := t.groups[group], uint32(t.IntN(poolSize)), int8(1)
		if t.options.Retracts && len(held) > 0 && t.IntN(5) < 2 {
			at := t.IntN(len(held))
			row, weight = held[at], -1
			t.groups[group] = slices.Delete(held, at, at+1)
		} else {
			t.groups[group] = append(held, row)
		}
		rows, weights = append(rows, row), append(weights, weight)
	}
	if !slices.Contains(weights, -1) {
		weights = nil
	}
	check(t.T, a.Add(groups, (&vector.Batch{Columns: t.input}).Take(rows).Columns, weights))
}

// counted applies FILTER, ORDER BY and DISTINCT to a group's rows.
func (t *trial) counted(group uint32) []uint32 {
	rows := slices.Clone(t.groups[group])
	if t.options.Filter {
		passing := vector.TrueRows(t.input[len(t.input)-1], poolSize)
		rows = slices.DeleteFunc(rows, func(row uint32) bool { return !slices.Contains(passing, row) })
	}
	orders := make([]vector.Order, len(t.args.Columns))
	copy(orders, t.options.Orders)
	compare := vector.CompareRows(t.args.Columns, t.args.Columns, orders)
	slices.SortFunc(rows, func(i, j uint32) int { return compare(int(i), int(j)) })
	if t.options.Distinct {
		rows = slices.CompactFunc(rows, func(i, j uint32) bool { return compare(int(i), int(j)) == 0 })
	}
	return rows
}

func (t *trial) verify(a function.Accumulator, group uint32) {
	rows := t.args.Take(t.counted(group))
	want, wantErr := fold(t.call, function.AccumulatorOptions{Context: testContext}, rows.Columns, rows.Rows)
	got, err := a.Result([]uint32{group})
	if err == nil && wantErr == nil && got.Type().Equal(t.call.Result) {
		// Which of several equal values is picked, 1.0 or 1.00, is not promised. Under DISTINCT
		// that can change the scale to which a quotient is rounded.
		precision := got.Type()
		if t.options.Distinct && precision.Kind == vector.Numeric {
			precision = vector.Float8.Type()
		}
		if vector.Compare(got, want, vector.Order{})(0, 0) == 0 ||
			alike(precision, vectortest.Print(got)[0], vectortest.Print(want)[0]) {
			return
		}
	}
	if err != nil && wantErr != nil {
		return
	}
	show := func(v *vector.Vector, err error) string {
		if err != nil {
			return err.Error()
		}
		return fmt.Sprint(vectortest.Print(v), "::", v.Type())
	}
	var inputs []string
	for _, column := range rows.Columns {
		inputs = append(inputs, show(column, nil))
	}
	t.Fatalf("%+v over %s:\n got %s\nwant %s", t.options, inputs, show(got, err), show(want, wantErr))
}
