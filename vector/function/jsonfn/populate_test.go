package jsonfn

import (
	"strings"
	"testing"
	"time"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/internal/vectortest"
	"github.com/flowsql/flowsql/vector/pgtext"
)

// populate calls a function with a record of (n numeric(3,1), t text, a int[], j json), which is NULL if it is "".
func populate(name, record, document string) (rows []string, err error) {
	t := vector.RecordOf([]vector.Field{
		{Name: "n", Type: vector.NumericOf(3, 1)}, {Name: "t", Type: vector.Text.Type()},
		{Name: "a", Type: vector.ArrayOf(vector.Int4.Type())}, {Name: "j", Type: vector.JSON.Type()},
	})
	base := vector.NewBuilder(t)
	if record == "" {
		base.AppendNull()
	} else if err := pgtext.NewParser(t, time.UTC)([]byte(record), base); err != nil {
		return nil, err
	}
	call, err := function.NewRegistry(Functions()).Resolve(name, []vector.Type{t, vector.JSON.Type()})
	if err != nil {
		return nil, err
	}
	ctx, args := &function.Context{Zone: time.UTC}, []*vector.Vector{base.Vector(), vector.OfStrings(vector.JSON.Type(), document)}
	if call.NewExpander != nil {
		err = call.NewExpander()(ctx, args, 1, func(_ []uint32, out *vector.Batch) error {
			rows = vectortest.Print(vector.OfRecords(t, out.Rows, out.Columns, nil))
			return nil
		})
		return rows, err
	}
	out, err := call.NewKernel()(ctx, args, 1)
	if err != nil {
		return nil, err
	}
	return vectortest.Print(out), nil
}

func TestPopulate(t *testing.T) {
	for _, c := range []struct{ suffix, record, document, want string }{
		{"record", "", `{"n": 1.25, "t": [1], "a": [1, null], "j": "x", "other": 0}`, `(1.3,[1],"{1,NULL}","""x""")`},
		{"record", "(1,old,{2},3)", ` {"t": null, "N": 5, "a": "{7}"}`, "(1.0,,{7},3)"},
		{"record", "", `{"n": 100}`, "22003"},
		{"record", "", `{"a": 1}`, "22P02"},
		{"record", "", `[]`, "22023"},
		{"recordset", "", `[{"n": "2"}, {}]`, "(2.0,,,) (,,,)"},
		{"recordset", "(1,old,,)", `[{"t": "new"}, {}]`, "(1.0,new,,) (1.0,old,,)"},
		{"recordset", "", `[]`, ""},
		{"recordset", "", `{}`, "22023"},
		{"recordset", "", `[null]`, "22023"},
	} {
		rows, err := populate("json_populate_"+c.suffix, c.record, c.document)
		if err != nil {
			rows = []string{string(sqlerr.From(err).Code)}
		}
		if got := strings.Join(rows, " "); got != c.want {
			t.Errorf("%+v: got %s (%v)", c, got, err)
		}
	}
}
