package expr

import (
	"slices"
	"testing"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/internal/vectortest"
)

func compute(t *testing.T, input []Column, in *vector.Batch, outputs ...*Expr) (columns [][]string) {
	t.Helper()
	p, err := Compile(testContext, input, nil, outputs)
	if err != nil {
		t.Fatal(err)
	}
	out, err := p.Run(in)
	if err != nil {
		t.Fatal(err)
	}
	for _, column := range out.Columns {
		columns = append(columns, vectortest.Print(column))
	}
	return columns
}

func TestFormsWorkOnEveryLayout(t *testing.T) {
	const n = 70
	for seed, d := range vectortest.Domains() {
		r := vectortest.Seeded(seed)
		for range 10 {
			a, x := d.Column(r, n)
			constant, y := d.Column(r, 1)
			column := Column{ID: 1, Type: d.Type}
			same, among := Predicate(OpNotDistinct, column.Ref(), Constant(constant)), Predicate(OpIn, column.Ref())
			among.Value = constant
			got := compute(t, []Column{column}, &vector.Batch{Columns: []*vector.Vector{a}, Rows: n},
				If(same, Constant(constant), column.Ref()),
				&Expr{Op: OpCoalesce, Type: d.Type, Args: []*Expr{column.Ref(), Constant(constant)}}, among)
			for i := range n {
				want := []string{x[i].Text, x[i].Text, "f"}
				if x[i].Rank == y[0].Rank {
					want[0], want[2] = y[0].Text, "t"
				}
				if x[i] == vectortest.Null {
					want[1] = y[0].Text
				}
				if x[i] == vectortest.Null || y[0] == vectortest.Null {
					want[2] = vectortest.Null.Text
				}
				if got := []string{got[0][i], got[1][i], got[2][i]}; !slices.Equal(got, want) {
					t.Fatalf("%s: %v and %v gave %q, want %q", d.Type, x[i], y[0], got, want)
				}
			}
		}
	}
}

func TestLookalikesAreComputedApart(t *testing.T) {
	r, numerics := vectortest.Seeded(0), vectortest.NewDomain(vector.ArrayOf(vector.Numeric.Type()), "{1}|{1.0}")
	named := func(name string) *Expr {
		t := vector.RecordOf([]vector.Field{{Name: name, Type: vector.Bool.Type()}})
		return MustCall("to_json", &Expr{Op: OpRecord, Type: t, Args: []*Expr{Bool(true)}})
	}
	for _, pair := range [][]*Expr{
		{Constant(numerics.Vector(r, numerics.Values[:1])), Constant(numerics.Vector(r, numerics.Values[1:]))},
		{named("a"), named("b")},
		{MustCall("random"), MustCall("random")},
	} {
		if got := compute(t, nil, &vector.Batch{Rows: 1}, pair...); got[0][0] == got[1][0] {
			t.Errorf("%s gave %q", List(pair), got)
		}
	}
}

func TestCompileRefusesWhatCannotRun(t *testing.T) {
	for code, e := range map[sqlerr.Code]*Expr{
		sqlerr.InternalError:      Column{ID: 1, Name: "missing"}.Ref(),
		sqlerr.UndefinedParameter: {Op: OpParameter, Index: 1},
	} {
		if _, err := Evaluate(testContext, e); !sqlerr.Is(err, code) {
			t.Errorf("%s: got %v, want SQLSTATE %s", e, err, code)
		}
	}
}

func TestSubstituteLeavesTheOriginalAlone(t *testing.T) {
	a, b := Column{ID: 1, Name: "a", Type: integers.Type}, Column{ID: 2, Name: "b", Type: integers.Type}
	e := And(Bool(true), MustCall("<", a.Ref(), b.Ref()), Not(Predicate(OpIsNull, a.Ref())))
	changed := e.Substitute(Definitions([]Assignment{{a, MustCall("-", b.Ref())}}))
	if got, want := List([]*Expr{e, changed}), "(a < b) AND (NOT (a IS NULL)), ((-b) < b) AND (NOT ((-b) IS NULL))"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if onlyB := SetOf([]Column{b}); onlyB.Covers(e) || !onlyB.Covers(changed) {
		t.Error("only the changed expression should read nothing but b")
	}
}
