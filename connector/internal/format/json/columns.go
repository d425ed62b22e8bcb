package json

import (
	"bytes"
	"strings"

	"github.com/flowsql/flowsql/connector/internal/cell"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function/jsonfn"
	"github.com/flowsql/flowsql/vector/jsonb"
)

// schema says which column a key belongs to. The table has a slot for each column, another for
// keys that match it only in another case, and one into which all unwanted values fall.
type schema struct {
	plan          *cell.Plan
	exact, folded map[string]int // Indexes of the source's columns.
}

func newSchema(plan *cell.Plan, names []string) *schema {
	s := &schema{plan: plan, exact: map[string]int{}, folded: map[string]int{}}
	for i := len(names) - 1; i >= 0; i-- {
		s.exact[names[i]], s.folded[strings.ToLower(names[i])] = i, i
	}
	return s
}

func (s *schema) looseSlot(column int) int { return len(s.plan.Columns) + column }
func (s *schema) unwantedSlot() int        { return 2 * len(s.plan.Columns) }
func (s *schema) slots() int               { return s.unwantedSlot() + 1 }

// columnOf returns a key's index in the plan, or -1.
func (s *schema) columnOf(key string) (column int, exact bool) {
	if source, found := s.exact[key]; found {
		return s.plan.Find(source), true
	}
	if source, found := s.folded[strings.ToLower(key)]; found {
		return s.plan.Find(source), false
	}
	return -1, false
}

// loses reports whether a scan of all that a file has would leave out a key, since the sample did not show it.
func (s *schema) loses(g *glue) bool {
	return s.plan.Inferred && len(s.plan.Columns) == len(s.exact) && !g.wanted && g.cell >= 0
}

func lateKey(key string) error {
	return sqlerr.New(sqlerr.BadCopyFileFormat, "key %q is not among the inferred columns", cell.Excerpt([]byte(key))).
		WithHint("The columns were inferred from the first rows. Declare them, with this key or without it.")
}

// takesJSON reports whether a type is read from a value's JSON, and not from the text that it stands for.
func takesJSON(t vector.Type) bool {
	return t.Kind == vector.JSON || t.Kind == vector.JSONB || t.Kind == vector.Array || t.Kind == vector.Record
}

func (d *decoder) convert(t *cell.Table, column int, cells []cell.Cell) *vector.Vector {
	if d.loose {
		for row, c := range t.Slot(d.looseSlot(column)) {
			if cells[row] == (cell.Cell{}) {
				cells[row] = c
			}
		}
	}
	typ := t.Columns[column].Type
	if t.Inferred && (typ.Kind.IsNumber() || typ.Kind == vector.Bool) {
		for row, c := range cells {
			// Only a string with escapes is kept beyond the block's end.
			isString := !c.IsNull() && (t.Text[c.Start-1] == '"' || int(c.Start) > t.End)
			if isString && !t.Fail(row, column, cell.Misfit(typ.Kind, t.Bytes(c))) {
				break
			}
		}
	}
	if typ.Kind != vector.Array && typ.Kind != vector.Record {
		return cell.Convert(t, column, cells)
	}
	out, add := vector.NewBuilder(typ), jsonfn.NewDecoder(typ, t.Zone, member)
	for row, c := range cells {
		if c.IsNull() {
			out.AppendNull()
		} else if err := add(t.Bytes(c), out); err != nil && !t.Fail(row, column, err) {
			break
		}
	}
	out.Grow(len(cells))
	return out.Borrow()
}

// member returns the value of the last key that is the name, or else that is the name in another case.
func member(object, name []byte) []byte {
	value := jsonb.Field(object, name)
	if value != nil {
		return value
	}
	for items := jsonb.Open(object); items.Next(); {
		if bytes.EqualFold(items.Key[1:len(items.Key)-1], name) {
			value = items.Value
		}
	}
	return value
}
