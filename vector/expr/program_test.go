package expr

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/internal/vectortest"
)

var (
	testContext = &function.Context{Zone: time.UTC}
	integers    = vectortest.NewDomain(vector.Int4.Type(), "0", "1", "2", "3") // A value is its own rank.
	lists       = vectortest.NewDomain(vector.ArrayOf(vector.Int8.Type()), "{}", "{1}", "{1,2}", "{2,NULL}")
	listValues  = [][]int{{}, {1}, {1, 2}, {2, null}}
)

// The oracle holds any value in an int: a boolean is 0 or 1, and a list is its rank.
const null = 1 << 20

// term is an expression with the oracle that computes it for one row. The oracle sets
// row.failed on a division by zero, and computes only what SQL's rules of laziness demand.
type term struct {
	*Expr
	of func(*oracleRow) int
}

type oracleRow struct {
	values []int
	failed bool
}

type generator struct {
	*rand.Rand
	numbers []term // The columns, and terms made earlier, so that some repeat.
	list    term
}

func columnTerm(c Column) term {
	return term{c.Ref(), func(row *oracleRow) int { return row.values[c.ID-1] }}
}

func truth(b bool) int { return int(toByte(b)) }

func strictCall(name string, a, b term, f func(row *oracleRow, x, y int) int) term {
	return term{MustCall(name, a.Expr, b.Expr), func(row *oracleRow) int {
		if x, y := a.of(row), b.of(row); x != null && y != null {
			return f(row, x, y)
		}
		return null
	}}
}

func (g *generator) number(depth int) term {
	if depth <= 0 || g.IntN(5) == 0 {
		switch n := g.IntN(12); {
		case n < 3:
			return term{Scalar(vector.Int4, int32(n)), func(*oracleRow) int { return n }}
		case n == 3:
			return term{Null(integers.Type), func(*oracleRow) int { return null }}
		}
		return g.numbers[g.IntN(len(g.numbers))]
	}
	a, b, c := g.number(depth-1), g.number(depth-1), g.number(depth-2)
	var made term
	switch g.IntN(5) {
	case 0:
		made = strictCall("-", a, b, func(_ *oracleRow, x, y int) int { return x - y })
	case 1:
		made = strictCall("/", a, b, func(row *oracleRow, x, y int) int {
			if y == 0 {
				row.failed = true
				return 0
			}
			return x / y
		})
	case 2:
		made = term{&Expr{Op: OpCoalesce, Type: a.Type, Args: []*Expr{a.Expr, b.Expr, c.Expr}}, func(row *oracleRow) int {
			for _, arg := range []term{a, b, c} {
				if x := arg.of(row); x != null {
					return x
				}
			}
			return null
		}}
	case 3:
		p, q := g.condition(depth-1), g.condition(depth-1)
		made = term{&Expr{Op: OpCase, Type: a.Type, Args: []*Expr{p.Expr, a.Expr, q.Expr, b.Expr, c.Expr}}, func(row *oracleRow) int {
			switch {
			case p.of(row) == 1:
				return a.of(row)
			case q.of(row) == 1:
				return b.of(row)
			}
			return c.of(row)
		}}
	default:
		pair := &Expr{Op: OpRecord, Type: vector.RecordOf([]vector.Field{{Type: a.Type}, {Type: b.Type}}), Args: []*Expr{a.Expr, b.Expr}}
		p := g.condition(depth - 1)
		made = term{&Expr{Op: OpField, Index: 1, Type: b.Type, Args: []*Expr{If(p.Expr, pair, Null(pair.Type))}}, func(row *oracleRow) int {
			if p.of(row) != 1 {
				return null
			}
			a.of(row)
			return b.of(row)
		}}
	}
	g.numbers = append(g.numbers, made)
	return made
}

// connectOracle is OR of n operands if decisive is 1, and AND if it is 0.
func connectOracle(decisive, n int, operand func(int) int) int {
	result := 1 - decisive
	for i := range n {
		switch operand(i) {
		case decisive:
			return decisive
		case null:
			result = null
		}
	}
	return result
}

func amongOracle(decisive, x int, list []int) int {
	return connectOracle(decisive, len(list), func(i int) int {
		if x == null || list[i] == null {
			return null
		}
		return truth(x == list[i])
	})
}

func (g *generator) condition(depth int) term {
	a, b, decisive := g.number(depth-1), g.number(depth-1), g.IntN(2)
	switch choice := g.IntN(9); {
	case choice < 3 && depth > 0:
		args := []term{g.condition(depth - 1), g.condition(depth - 1), g.condition(depth - 2)}
		return term{Predicate([]Op{OpAnd, OpOr}[decisive], args[0].Expr, args[1].Expr, args[2].Expr), func(row *oracleRow) int {
			return connectOracle(decisive, len(args), func(i int) int { return args[i].of(row) })
		}}
	case choice == 3:
		return term{Not(Predicate(OpIsNull, a.Expr)), func(row *oracleRow) int { return truth(a.of(row) != null) }}
	case choice == 4:
		return term{Predicate(OpNotDistinct, a.Expr, b.Expr), func(row *oracleRow) int { return truth(a.of(row) == b.of(row)) }}
	case choice == 5:
		e, values := Predicate(OpIn, a.Expr), integers.Draw(g.Rand, 1+g.IntN(3))
		e.Value = integers.Vector(g.Rand, values)
		return term{e, func(row *oracleRow) int { return amongOracle(1, a.of(row), ranks(values)) }}
	case choice == 6:
		e := Predicate([]Op{OpAll, OpAny}[decisive], a.Expr, g.list.Expr)
		e.Name = "="
		return term{e, func(row *oracleRow) int {
			if x, list := a.of(row), g.list.of(row); list != null {
				return amongOracle(decisive, x, listValues[list])
			}
			return null
		}}
	}
	return strictCall("<=", a, b, func(_ *oracleRow, x, y int) int { return truth(x <= y) })
}

func ranks(values []vectortest.Value) []int {
	ranks := make([]int, len(values))
	for i, value := range values {
		ranks[i] = value.Rank
	}
	return ranks
}

func TestProgramAgreesWithRowByRowEvaluation(t *testing.T) {
	for seed := range 3000 {
		g := &generator{Rand: vectortest.Seeded(seed)}
		in := &vector.Batch{Rows: g.IntN([]int{4, 100}[seed%2])}
		rows := make([]oracleRow, in.Rows)
		var input []Column
		for i, d := range []vectortest.Domain{lists, integers, integers} {
			v, values := d.Column(g.Rand, in.Rows)
			input, in.Columns = append(input, Column{ID: ColumnID(i + 1), Name: fmt.Sprint("c", i), Type: d.Type}), append(in.Columns, v)
			for row := range rows {
				rows[row].values = append(rows[row].values, values[row].Rank)
			}
		}
		for range rows {
			in.Weights = append(in.Weights, int8(2*g.IntN(2)-1))
		}
		g.list, g.numbers = columnTerm(input[0]), []term{columnTerm(input[1]), columnTerm(input[2])}

		first, assigned, column := g.condition(1), g.number(2), Column{ID: 4, Name: "c3", Type: integers.Type}
		g.numbers = append(g.numbers, columnTerm(column))
		second, number, condition := g.condition(1), g.number(3), g.condition(2)
		steps := []Step{{Filter: first.Expr}, {Assignment: Assignment{column, assigned.Expr}}, {Filter: second.Expr}}
		outputs := []*Expr{number.Expr, Cast(condition.Expr, integers.Type)}

		var want []string
		failed := false
		for i := range rows {
			row := &rows[i]
			if first.of(row) == 1 {
				if row.values = append(row.values, assigned.of(row)); second.of(row) == 1 {
					want = append(want, fmt.Sprint(printed(number.of(row)), printed(condition.of(row)), in.Weights[i]))
				}
			}
			failed = failed || row.failed
		}

		got, err := run(t, input, steps, outputs, in)
		// A filter drops a row at a NULL operand of AND, and so may miss the oracle's later failure.
		if failed && err == nil && (first.Op == OpAnd || second.Op == OpAnd) {
			continue
		}
		if failed != sqlerr.Is(err, sqlerr.DivisionByZero) || !failed && !slices.Equal(got, want) {
			t.Fatalf("seed %d: WHERE %s; c3 := %s; WHERE %s; SELECT %s\n got %q, %v\nwant %q, failed: %t",
				seed, first, assigned, second, List(outputs), got, err, want, failed)
		}
	}
}

func printed(x int) []string {
	if x == null {
		return []string{vectortest.Null.Text}
	}
	return []string{fmt.Sprint(x)}
}

func run(t *testing.T, input []Column, steps []Step, outputs []*Expr, in *vector.Batch) (rows []string, err error) {
	p, err := Compile(testContext, input, steps, outputs)
	if err != nil {
		t.Fatal(err)
	}
	out, err := p.Run(in)
	if out == nil {
		return nil, err
	}
	if selected, err := p.Select(in); err != nil || !slices.Equal(vector.Gather(in.Weights, selected), out.Weights) {
		t.Fatalf("Select gave %v, %v", selected, err)
	}
	a, b := vectortest.Print(out.Columns[0]), vectortest.Print(out.Columns[1])
	for i := range out.Rows {
		rows = append(rows, fmt.Sprint(a[i:i+1], b[i:i+1], out.Weights[i]))
	}
	return rows, nil
}
