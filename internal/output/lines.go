package output

import (
	"fmt"
	"io"
	"slices"

	"github.com/flowsql/flowsql/connector/format"
	"github.com/flowsql/flowsql/internal/client"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/pgtext"
)

// csvLayout writes what COPY would with a header.
type csvLayout struct {
	to      io.Writer
	encoder *format.Encoder
	heading []byte // Until it is written. It waits for a row, so that a query which fails at once prints nothing.
}

func newCSV(w io.Writer, header client.Header) (layout, error) {
	encoder, err := format.NewEncoder(map[string]string{"format": "csv", "header": "true"}, header.Columns, header.Zone)
	if err != nil {
		return nil, err
	}
	c := &csvLayout{to: w, encoder: encoder, heading: encoder.Header()}
	if header.Continuous {
		err = c.writeHeading()
	}
	return c, err
}

func (c *csvLayout) writeHeading() error {
	_, err := c.to.Write(c.heading)
	c.heading = nil
	return err
}

func (c *csvLayout) add(batch *vector.Batch) error {
	if err := c.writeHeading(); err != nil {
		return err
	}
	data, _, err := c.encoder.Encode(batch)
	if err == nil {
		_, err = c.to.Write(data)
	}
	return err
}

func (c *csvLayout) finish(int64) error { return c.writeHeading() }

// jsonLayout writes an object a line.
type jsonLayout struct {
	to      io.Writer
	header  client.Header
	encoder *format.Encoder
	types   []vector.Type // Those for which the encoder was made.
}

func newJSON(w io.Writer, header client.Header) (layout, error) {
	header.Columns = withDistinctNames(header.Columns)
	return &jsonLayout{to: w, header: header}, nil
}

// withDistinctNames numbers the repeats of a name, of which a reader of JSON would keep only one.
func withDistinctNames(columns []vector.Field) []vector.Field {
	columns = slices.Clone(columns)
	given, used := map[string]bool{}, map[string]bool{}
	for _, column := range columns {
		given[column.Name] = true
	}
	for i, column := range columns {
		name := column.Name
		for n := 2; used[name] || name != column.Name && given[name]; n++ {
			name = fmt.Sprintf("%s_%d", column.Name, n)
		}
		columns[i].Name, used[name] = name, true
	}
	return columns
}

func (j *jsonLayout) add(batch *vector.Batch) error {
	typed := &vector.Batch{Columns: slices.Clone(batch.Columns), Rows: batch.Rows}
	for i, column := range batch.Columns {
		if declared := j.header.Columns[i].Type; column.Type().Kind == vector.Text && !declared.Kind.IsString() {
			typed.Columns[i] = j.parse(column, declared)
		}
	}
	if types := typed.Types(); j.encoder == nil || !slices.EqualFunc(types, j.types, vector.Type.Equal) {
		fields := slices.Clone(j.header.Columns)
		for i := range fields {
			fields[i].Type = types[i]
		}
		encoder, err := format.NewEncoder(map[string]string{"format": "json"}, fields, j.header.Zone)
		if err != nil {
			return err
		}
		j.encoder, j.types = encoder, types
	}
	data, _, err := j.encoder.Encode(typed)
	if err == nil {
		_, err = j.to.Write(data)
	}
	return err
}

// parse turns a server's text back into values. A column that the type can't hold stays text.
func (j *jsonLayout) parse(text *vector.Vector, t vector.Type) *vector.Vector {
	if t.Kind == vector.Array { // The protocol doesn't give the dimensions.
		dimensions := 1
		for row := range text.Len() {
			if !text.IsNull(row) {
				dimensions = max(dimensions, pgtext.Dimensions(text.Bytes(row)))
			}
		}
		for range min(dimensions, pgtext.MaxDimensions) - 1 {
			t = vector.ArrayOf(t)
		}
	}
	parse, values := pgtext.NewParser(t, j.header.Zone), vector.NewBuilder(t)
	for row := range text.Len() {
		if text.IsNull(row) {
			values.AppendNull()
		} else if parse(text.Bytes(row), values) != nil {
			return text
		}
	}
	return values.Vector()
}

func (*jsonLayout) finish(int64) error { return nil }

// count shows only how many rows came.
type count struct{ to io.Writer }

func (count) add(*vector.Batch) error { return nil }

func (c count) finish(rows int64) error {
	_, err := fmt.Fprintln(c.to, rows)
	return err
}
