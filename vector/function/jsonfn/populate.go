package jsonfn

import (
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/textfn/rowwise"
	"github.com/flowsql/flowsql/vector/jsonb"
)

func populating(kind vector.Kind) []function.Function {
	name, record := kind.String(), function.Is(vector.Record)
	populate := function.Overload{Args: []function.Pattern{function.Any, function.Is(kind)}, Result: record, SeesNulls: true, Bind: bindPopulate}
	overloads := []function.Overload{populate}
	if kind == vector.JSON {
		// PostgreSQL takes a third argument, and ignores it.
		populate.Args = []function.Pattern{function.Any, function.Is(kind), function.Is(vector.Bool)}
		overloads = append(overloads, populate)
	}
	return []function.Function{
		{Name: name + "_populate_record", Overloads: overloads, Summary: "Sets a record's fields from the keys of an object."},
		{
			Name: name + "_populate_recordset", Overloads: overloads, Class: function.SetReturning,
			Summary: "Sets a record's fields from each object of an array.",
		},
	}
}

func bindPopulate(call *function.Call) error {
	if call.Given[0].Kind != vector.Record {
		return sqlerr.New(sqlerr.DatatypeMismatch, "first argument of %s must be a row type", call.Function.Name)
	}
	call.Args[0], call.Result = call.Given[0], call.Given[0]
	if call.Function.Class == function.SetReturning {
		call.NewExpander = func() function.Expander { return rowwise.Expand(call.Result, 0, (&populator{Call: call}).records) }
	} else {
		call.NewKernel = func() function.Kernel { return function.PerRowWithNulls(call.Result, (&populator{Call: call}).record) }
	}
	return nil
}

type populator struct {
	*function.Call
	decoders []Decoder // Made for the first row, which brings the time zone.
	columns  []*vector.Builder
}

func (p *populator) record(row *function.Row, out *vector.Builder) error {
	if row.IsNull(1) {
		out.AppendRow(row.Args[0], row.Index)
		return nil
	}
	p.columns = p.columns[:0]
	for i := range p.Result.Fields {
		p.columns = append(p.columns, out.Child(i))
	}
	if err := p.appendFields(p.columns, row, row.Bytes(1)); err != nil {
		return err
	}
	out.EndNested()
	return nil
}

func (p *populator) records(row *function.Row, out *rowwise.Set) error {
	if row.IsNull(1) {
		return nil
	}
	if jsonb.KindOf(row.Bytes(1)) != jsonb.Array {
		return invalidParameter("expected a JSON array of objects, but found a JSON %s", jsonb.KindOf(row.Bytes(1)))
	}
	for items := jsonb.Open(row.Bytes(1)); items.Next(); {
		if err := p.appendFields(out.Columns, row, items.Value); err != nil {
			return err
		}
		if err := out.EndRow(); err != nil {
			return err
		}
	}
	return nil
}

// appendFields takes each field from the object, or if that lacks it, from the row's record.
func (p *populator) appendFields(columns []*vector.Builder, row *function.Row, object []byte) error {
	if jsonb.KindOf(object) != jsonb.Object {
		return invalidParameter("expected a JSON object, but found a JSON %s", jsonb.KindOf(object))
	}
	for i, field := range p.Result.Fields {
		if i == len(p.decoders) {
			p.decoders = append(p.decoders, NewDecoder(field.Type, row.Zone, jsonb.Field))
		}
		if value := jsonb.Field(object, []byte(field.Name)); value == nil && !row.IsNull(0) {
			columns[i].AppendRow(row.Args[0].Child(i), row.Index&row.Args[0].Mask())
		} else if err := p.decoders[i](value, columns[i]); err != nil {
			return err
		}
	}
	return nil
}
