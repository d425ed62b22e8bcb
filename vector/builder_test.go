package vector_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/internal/vectortest"
)

func eachDomain(t *testing.T, test func(t *testing.T, r *rand.Rand, d vectortest.Domain)) {
	for seed, d := range vectortest.Domains() {
		t.Run(d.Type.String(), func(t *testing.T) { test(t, vectortest.Seeded(seed), d) })
	}
}

func expectRows(t *testing.T, what string, got *vector.Vector, want []vectortest.Value) {
	t.Helper()
	if got, want := vectortest.Print(got), vectortest.Texts(want); !slices.Equal(got, want) {
		t.Fatalf("%s:\n got %q\nwant %q", what, got, want)
	}
}

func TestBuilderFollowsASlice(t *testing.T) {
	eachDomain(t, func(t *testing.T, r *rand.Rand, d vectortest.Domain) {
		for range 20 {
			b := vector.NewBuilder(d.Type)
			var model []vectortest.Value
			put := func(at uint32, value vectortest.Value) {
				for int(at) >= len(model) {
					model = append(model, vectortest.Null)
				}
				model[at] = value
			}
			taken, takenModel := b.Take(nil), model
			for range 30 {
				v, values := d.Column(r, 1+r.IntN(20))
				rows := vectortest.Rows(r, r.IntN(12), v.Len())
				at := vectortest.Rows(r, len(rows), len(model)+5)
				switch r.IntN(6) {
				case 0:
					b.AppendVector(v)
					model = append(model, values...)
				case 1:
					b.AppendRows(v, rows)
					b.AppendRow(v.AsConstant(), 7)
					b.AppendNull()
					model = append(append(model, vector.Gather(values, rows)...), values[0], vectortest.Null)
				case 2:
					b.PutNulls(at)
					for _, row := range at {
						put(row, vectortest.Null)
					}
				case 3:
					next := len(model) + r.IntN(2)
					copy(at[len(at)/2:], vector.Sequence(next, next+len(at)))
					fallthrough
				default:
					b.Put(at, v, rows)
					for i, row := range rows {
						put(at[i], values[row])
					}
				}
				expectRows(t, "the builder", b.Borrow(), model)
				expectRows(t, "rows taken earlier", taken, takenModel)
				rows = vectortest.Rows(r, len(model)/2, len(model))
				taken, takenModel = b.Take(rows), vector.Gather(model, rows)
			}
		}
	})
}

func TestAppendsLeaveAVectorAlone(t *testing.T) {
	eachDomain(t, func(t *testing.T, r *rand.Rand, d vectortest.Domain) {
		b := vector.NewBuilder(d.Type)
		var model []vectortest.Value
		for range 20 {
			before := b.Vector()
			v, values := d.Column(r, r.IntN(20))
			b.AppendVector(v)
			expectRows(t, "an earlier vector", before, model)
			model = append(model, values...)
		}
	})
}

func TestOverwrittenRowsAreCollected(t *testing.T) {
	text, r := vector.Text.Type(), vectortest.Seeded(0)
	long := strings.Repeat("x", 500)
	for _, d := range []vectortest.Domain{
		vectortest.NewDomain(text, "a", long, long+"y"),
		vectortest.NewDomain(vector.ArrayOf(vector.Bool.Type()), "{}", "{"+strings.Repeat("t,", 500)+"f}"),
		vectortest.NewDomain(vector.ArrayOf(text), "{}", "{"+long+"}"),
		vectortest.NewDomain(vector.RecordOf([]vector.Field{{Type: text}}), "(a)", "("+long+")"),
	} {
		b, model := vector.NewBuilder(d.Type), make([]vectortest.Value, 10)
		v, values := d.Column(r, 50)
		for range 3000 {
			rows := vectortest.Rows(r, len(model), v.Len())
			b.Put(vector.Sequence(0, len(model)), v, rows)
			model = vector.Gather(values, rows)
			if b.Size() > 1<<20 {
				t.Fatalf("ten rows of %s hold %d bytes", d.Type, b.Size())
			}
		}
		expectRows(t, d.Type.String(), b.Vector(), model)
	}
}

func TestTakeSliceAndFlatten(t *testing.T) {
	eachDomain(t, func(t *testing.T, r *rand.Rand, d vectortest.Domain) {
		for range 20 {
			v, values := d.Column(r, 1+r.IntN(200))
			from := r.IntN(v.Len() + 1)
			to := from + r.IntN(v.Len()-from+1)
			expectRows(t, "Slice", v.Slice(from, to), values[from:to])
			expectRows(t, "Flatten", v.AsConstant().Flatten(70), slices.Repeat(values[:1], 70))

			rows := vectortest.Rows(r, r.IntN(100), v.Len())
			want := vector.Gather(values, rows)
			expectRows(t, "Take", v.Take(rows), want)
			for i := 0; i < len(rows); i += 3 {
				rows[i], want[i] = vector.NoRow, vectortest.Null
			}
			expectRows(t, "TakeOrNull", v.TakeOrNull(rows), want)
		}
		expectRows(t, "TakeOrNull of nothing", vector.Nulls(d.Type, 0).TakeOrNull([]uint32{vector.NoRow}),
			[]vectortest.Value{vectortest.Null})
	})
}

func TestConcatKeepsWeights(t *testing.T) {
	two := &vector.Batch{Columns: []*vector.Vector{vector.OfStrings(vector.Text.Type(), "a", "b")}, Rows: 2}
	all := vector.Concat([]*vector.Batch{two, two.WithWeight(-1).Slice(1, 2), two.Filter([]uint32{0})})
	if got := vectortest.Print(all.Columns[0]); !slices.Equal(got, []string{"a", "b", "b", "a"}) ||
		!slices.Equal(all.Weights, []int8{1, 1, -1, 1}) {
		t.Errorf("got %q with weights %v", got, all.Weights)
	}
}

func TestTakenStringsOutliveTheirRows(t *testing.T) {
	const rows = 500
	b, all := vector.NewBuilder(vector.Text.Type()), vector.Sequence(0, rows)
	var taken []*vector.Vector
	textOf := func(round, row int) string { return fmt.Sprintf("round %d and row %0100d", round, row) }
	for round := range 100 {
		texts := make([]string, rows)
		for row := range texts {
			texts[row] = textOf(round, row)
		}
		b.Put(all, vector.OfStrings(b.Type(), texts...), all)
		taken = append(taken, b.Take([]uint32{uint32(round)}))
	}
	for round, v := range taken {
		if got := vectortest.Print(v)[0]; got != textOf(round, round) {
			t.Fatalf("round %d has become %q", round, got)
		}
	}
}
