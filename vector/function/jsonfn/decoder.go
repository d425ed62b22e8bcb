package jsonfn

import (
	"time"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/jsonb"
	"github.com/flowsql/flowsql/vector/pgtext"
)

// Decoder appends valid JSON, or nil for NULL, as a value of some type.
// It appends one row even if it fails, and belongs to one goroutine.
type Decoder func(value []byte, out *vector.Builder) error

// NewDecoder returns the decoder of a type. Arrays and records are made of JSON's arrays and
// objects, in which member finds the value for a field. Any other type is read from a value's text.
func NewDecoder(t vector.Type, zone *time.Location, member func(object, name []byte) []byte) Decoder {
	var (
		parse   = pgtext.NewParser(t, zone)
		names   [][]byte
		parts   []Decoder
		scratch []byte
	)
	for _, field := range t.Fields {
		names, parts = append(names, []byte(field.Name)), append(parts, NewDecoder(field.Type, zone, member))
	}
	return func(value []byte, out *vector.Builder) (err error) {
		defer out.Grow(out.Len() + 1)
		if value == nil {
			return nil
		}
		switch kind := jsonb.KindOf(value); {
		case kind == jsonb.Null:
			return nil
		case kind == jsonb.Array && t.Kind == vector.Array:
			return decodeArray(value, parts[0], out)
		case kind == jsonb.Object && t.Kind == vector.Record:
			defer out.EndNested()
			for i, decode := range parts {
				if failure := decode(member(value, names[i]), out.Child(i)); err == nil {
					err = failure
				}
			}
			return err
		case kind == jsonb.String && t.Kind != vector.JSON && t.Kind != vector.JSONB:
			if scratch, err = jsonb.AppendUnquoted(scratch[:0], value); err != nil {
				return err
			}
			return parse(scratch, out)
		case t.Kind == vector.Array || t.Kind == vector.Record:
			return sqlerr.New(sqlerr.InvalidTextRepresentation, "cannot read a JSON %s as type %s", kind, t)
		}
		return parse(value, out)
	}
}

func decodeArray(array []byte, decode Decoder, out *vector.Builder) error {
	defer out.EndNested()
	for items := jsonb.Open(array); items.Next(); {
		if err := decode(items.Value, out.Child(0)); err != nil {
			return err
		}
	}
	return nil
}
