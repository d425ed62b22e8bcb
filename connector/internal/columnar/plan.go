package columnar

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/cell"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/arrowio"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/cast"
	"github.com/flowsql/flowsql/vector/pgtext"
)

// MaxRows is the most rows that a row group or a record batch may have, since it is decoded whole.
const MaxRows = 1 << 26

// Plan says which of a file's columns a scan decodes, and what they become.
type Plan struct {
	Columns []Column
	output  []int // Indexes into Columns.
	context *function.Context
	skip    bool
}

// Column is a column of the table, with its place in the file.
type Column struct {
	vector.Field
	Index int         // Among the file's columns.
	Read  vector.Type // The type of its values before they are cast.
}

// NewPlan matches the columns by name. All must be in the file, whichever the scan uses.
func NewPlan(file string, stored []Stored, request codec.Request) (*Plan, error) {
	all := make([]Column, len(request.Fields))
	for i := range all {
		var err error
		if all[i], err = Match(file, stored, request, i); err != nil {
			return nil, err
		}
	}
	p := &Plan{context: request.Context, skip: request.SkipErrors}
	if p.context == nil {
		p.context = &function.Context{Zone: request.Zone}
	}
	decoded, output := request.Decoded()
	p.Columns, p.output = vector.Gather(all, decoded), output
	return p, nil
}

// Match finds one of the request's fields in a file, and checks that it can be read as the field's type.
func Match(file string, stored []Stored, request codec.Request, source int) (Column, error) {
	field := request.Fields[source]
	index, err := find(file, stored, field.Name)
	if err != nil {
		return Column{}, err
	}
	from := stored[index]
	c := Column{field, index, readAs(from.Type, field.Type)}
	fixed, _ := from.Arrow.(*arrow.FixedSizeBinaryType)
	switch common, found := commonType(field.Type, from.Type); {
	case from.isAlwaysNull(), field.Type.Kind == vector.UUID && fixed != nil && fixed.ByteWidth == 16:
		c.Read = field.Type
	case request.Inferred && (!found || !common.Equal(field.Type)):
		return c, mismatch(file, from.Type, field) // Nobody asked for values to be rounded or parsed.
	case !canStore(c.Read, field.Type):
		return c, mismatch(file, from.Type, field)
	}
	return c, nil
}

// readAs lets the declared type decide between text and bytes, since many writers do not say which they mean.
func readAs(stored, declared vector.Type) vector.Type {
	switch {
	case stored.Kind == vector.Array && declared.Kind == vector.Array:
		return vector.ArrayOf(readAs(stored.Element(), declared.Element()))
	case stored.Kind == vector.Record && declared.Kind == vector.Record && len(stored.Fields) == len(declared.Fields):
		fields := make([]vector.Field, len(stored.Fields))
		for i, field := range stored.Fields {
			fields[i] = vector.Field{Name: field.Name, Type: readAs(field.Type, declared.Fields[i].Type)}
		}
		return vector.RecordOf(fields)
	case stored.Kind != vector.Text && stored.Kind != vector.Bytea:
		return stored
	case declared.Kind == vector.Bytea:
		return declared
	case declared.Kind == vector.Geometry: // Bytes are WKB.
		return stored
	}
	return vector.Text.Type()
}

// canStore allows the casts of an assignment, and reading text as any type.
func canStore(from, to vector.Type) bool {
	if from.Kind == vector.Array && to.Kind == vector.Array && function.Coercion(from, to) != function.Never {
		return canStore(from.Element(), to.Element())
	}
	return function.Coercion(from, to) >= function.Assignment || from.Kind == vector.Text && function.Coercion(from, to) != function.Never
}

// Values are some rows of a column: an array, or else a vector of the type Column.Read.
type Values struct {
	Array  arrow.Array
	Vector *vector.Vector
}

func (v Values) slice(from, to int, t vector.Type) (*vector.Vector, error) {
	if v.Array == nil {
		return v.Vector.Slice(from, to), nil
	}
	return arrowio.ImportArray(array.NewSlice(v.Array, int64(from), int64(to)), t)
}

// Piece is some rows of a file, with Values for each of a plan's columns.
type Piece struct {
	Place      string // What messages call the rows that RowsBefore counts from.
	RowsBefore int64
	Rows       int
	Values     []Values
}

// Convert returns the rows of a piece as the scan wants them.
func (p *Plan) Convert(piece Piece) (connector.Chunk, error) {
	c := converter{Plan: p, Piece: piece, casts: make([]function.Kernel, len(p.Columns))}
	for i, column := range p.Columns {
		c.casts[i] = cast.New(column.Read, column.Type, false)
	}
	if err := c.addRows(0, piece.Rows); err != nil {
		return connector.Chunk{}, err
	}
	if len(c.chunk.Batches) > 1 {
		c.chunk.Batches = []*vector.Batch{vector.Concat(c.chunk.Batches)}
	}
	return c.chunk, nil
}

type converter struct {
	*Plan
	Piece
	casts []function.Kernel
	chunk connector.Chunk
}

// addRows converts rows [from, to). Conversions fail as a whole, so it finds the bad rows by halving.
func (c *converter) addRows(from, to int) error {
	if from == to {
		return nil
	}
	batch, column, err := c.convert(from, to)
	switch {
	case err == nil:
		c.chunk.Batches = append(c.chunk.Batches, batch.Select(c.output))
		return nil
	case sqlerr.Is(err, sqlerr.DataCorrupted), sqlerr.Is(err, sqlerr.ProgramLimitExceeded):
		return sqlerr.From(err).In("%s, column %s", c.Place, c.Columns[column].Name)
	case to-from > 1:
		if err := c.addRows(from, (from+to)/2); err != nil {
			return err
		}
		return c.addRows((from+to)/2, to)
	}
	cause := sqlerr.From(err).In("%s, row %d, column %s", c.Place, c.RowsBefore+int64(to), c.Columns[column].Name)
	if !c.skip {
		return cause
	}
	c.chunk.Rejected = append(c.chunk.Rejected, connector.Rejection{Cause: cause, Row: c.show(from)})
	return nil
}

func (c *converter) convert(from, to int) (batch *vector.Batch, failed int, err error) {
	batch = &vector.Batch{Columns: make([]*vector.Vector, len(c.Columns)), Rows: to - from}
	for i, column := range c.Columns {
		v, err := c.Values[i].slice(from, to, column.Read)
		if err == nil {
			batch.Columns[i], err = c.casts[i](c.context, []*vector.Vector{v}, batch.Rows)
		}
		if err != nil {
			return nil, i, err
		}
	}
	return batch, 0, nil
}

// show returns a row's values as the file has them, with a question mark for any that cannot be read.
func (c *converter) show(row int) string {
	var text []byte
	for i, column := range c.Columns {
		if i > 0 {
			text = append(text, ',')
		}
		if v, err := c.Values[i].slice(row, row+1, column.Read); err != nil {
			text = append(text, '?')
		} else if !v.IsNull(0) {
			text = pgtext.NewFormatter(v, c.context.Zone)(text, 0)
		}
	}
	return cell.Excerpt(text)
}
