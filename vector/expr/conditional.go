package expr

import "github.com/flowsql/flowsql/vector"

// connective computes AND, whose decisive value is false, or OR, whose decisive value is true.
// An operand that could fail or costs much sees only the rows that are still undecided.
func connective(f *frame, args []*node, decisive bool) (*vector.Vector, error) {
	decided := make([]bool, f.n)
	var sawNull []bool
	for i, arg := range args {
		scope, rows := f, []uint32(nil)
		if i > 0 && !arg.cheap {
			if rows = rowsWhere(decided, false); len(rows) == 0 {
				break
			}
			scope = f.narrow(rows)
		}
		v, err := scope.value(arg)
		if err != nil {
			return nil, err
		}
		values, mask := vector.Values[bool](v), v.Mask()
		if rows == nil && v.Validity() == nil {
			for row := range decided {
				// Written without || so that it compiles to no branch.
				decided[row] = toByte(decided[row])|toByte(values[row&mask] == decisive) != 0
			}
			continue
		}
		if rows == nil {
			rows = vector.Sequence(0, f.n)
		}
		if sawNull == nil && v.Validity() != nil {
			sawNull = make([]bool, f.n)
		}
		for j, row := range rows {
			if v.IsNull(j) {
				sawNull[row] = true
			} else if values[j&mask] == decisive {
				decided[row] = true
			}
		}
	}
	return verdicts(decided, sawNull, decisive), nil
}

// verdicts makes three-valued results in place: decisive where decided, else NULL if one was seen.
func verdicts(decided, sawNull []bool, decisive bool) *vector.Vector {
	var valid vector.Bitmap
	if sawNull != nil {
		valid = vector.AllValid(len(decided))
		for row := range decided {
			if sawNull[row] && !decided[row] {
				valid.SetNull(row)
			}
		}
	}
	for row := range decided {
		decided[row] = decided[row] == decisive
	}
	return vector.Of(vector.Bool.Type(), decided, valid)
}

func toByte(b bool) byte {
	if b {
		return 1
	}
	return 0
}

func rowsWhere(flags []bool, value bool) []uint32 {
	rows, count := make([]uint32, len(flags)+1), 0
	for row, flag := range flags {
		rows[count] = uint32(row)
		count += int(toByte(flag == value))
	}
	return rows[:count]
}

// mosaic assembles one vector from pieces, each computed for some of the rows that were still open.
type mosaic struct {
	pieces *vector.Builder
	source []uint32 // For each row, its place among the pieces.
	open   []uint32 // The rows without a value yet.
	scope  *frame   // The frame of those rows.
}

func newMosaic(f *frame, t vector.Type) *mosaic {
	return &mosaic{pieces: vector.NewBuilder(t), source: make([]uint32, f.n), open: vector.Sequence(0, f.n), scope: f}
}

// place gives the chosen open rows the rows of v in turn, and closes them.
func (m *mosaic) place(chosen []uint32, v *vector.Vector) {
	first, mask := uint32(m.pieces.Len()), uint32(v.Mask())
	m.pieces.AppendVector(v)
	taken := make([]bool, len(m.open))
	for i, at := range chosen {
		m.source[m.open[at]], taken[at] = first+uint32(i)&mask, true
	}
	rest := rowsWhere(taken, false)
	m.open, m.scope = vector.Gather(m.open, rest), m.scope.narrow(rest)
}

// finish gives the rows that are still open the value of otherwise.
func (m *mosaic) finish(otherwise *node) (*vector.Vector, error) {
	if len(m.open) > 0 {
		v, err := m.scope.value(otherwise)
		if err != nil || len(m.open) == len(m.source) {
			return v, err
		}
		m.place(vector.Sequence(0, len(m.open)), v)
	}
	return m.pieces.Take(m.source), nil
}

// choose computes CASE. Each condition and result sees only the rows that reach it.
func choose(f *frame, args []*node, t vector.Type) (*vector.Vector, error) {
	m := newMosaic(f, t)
	for ; len(args) > 1 && len(m.open) > 0; args = args[2:] {
		condition, err := m.scope.value(args[0])
		if err != nil {
			return nil, err
		}
		switch chosen := vector.TrueRows(condition, m.scope.n); len(chosen) {
		case 0:
		case m.scope.n:
			return m.finish(args[1])
		default:
			result, err := m.scope.narrow(chosen).value(args[1])
			if err != nil {
				return nil, err
			}
			m.place(chosen, result)
		}
	}
	return m.finish(args[len(args)-1])
}

func coalesce(f *frame, args []*node, t vector.Type) (*vector.Vector, error) {
	m := newMosaic(f, t)
	for _, arg := range args[:len(args)-1] {
		v, err := m.scope.value(arg)
		if err != nil {
			return nil, err
		}
		switch present := rowsWhere(nullFlags(v, m.scope.n), false); len(present) {
		case 0:
		case m.scope.n:
			return m.finish(arg)
		default:
			m.place(present, v.Take(present))
		}
	}
	return m.finish(args[len(args)-1])
}
