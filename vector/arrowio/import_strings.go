package arrowio

import (
	"bytes"
	"math"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/jsonb"
	"github.com/flowsql/flowsql/vector/pgtext"
)

var errStringBounds = sqlerr.New(sqlerr.DataCorrupted, "a string lies outside its buffer")

func (c column) strings() (v *vector.Vector, err error) {
	isText := false // Whether all values are known to be valid text.
	switch c.data.DataType().ID() {
	case arrow.STRING, arrow.BINARY:
		v, isText, err = offsetStrings[int32](c)
	case arrow.LARGE_STRING, arrow.LARGE_BINARY:
		v, isText, err = offsetStrings[int64](c)
	case arrow.STRING_VIEW, arrow.BINARY_VIEW:
		v, err = c.viewStrings()
	case arrow.FIXED_SIZE_BINARY:
		v = c.fixedStrings()
	default:
		err = c.mismatch()
	}
	if err != nil || c.typ.Kind == vector.Bytea || c.typ.Kind == vector.Text && isText {
		return v, err
	}
	for row := range v.Len() {
		if v.IsNull(row) {
			continue
		}
		if err := pgtext.ValidateText(v.Bytes(row)); err != nil {
			return nil, sqlerr.From(err).WithHint("To read any bytes, declare the column as bytea.")
		}
		if c.typ.Kind == vector.JSON {
			if err := jsonb.Validate(v.Bytes(row)); err != nil {
				return nil, err
			}
		}
	}
	return v, nil
}

func (c column) buffer(i int) []byte {
	if buffer := c.data.Buffers()[i]; buffer != nil {
		return buffer.Bytes()
	}
	return nil
}

// offsetStrings makes views of strings that lie end to end, which lets one pass check them all as text.
func offsetStrings[Offset int32 | int64](c column) (v *vector.Vector, isText bool, err error) {
	offsets := reinterpret[Offset](c.buffer(1))[c.data.Offset():][:c.data.Len()+1]
	first, last := int(offsets[0]), int(offsets[c.data.Len()])
	if first < 0 || first > last || last > len(c.buffer(2)) {
		return nil, false, errStringBounds
	}
	if last-first > math.MaxInt32 {
		return nil, false, sqlerr.New(sqlerr.ProgramLimitExceeded, "a column has more than 2 GB of strings in one batch")
	}
	all, views := c.buffer(2)[first:last], make([]vector.View, c.data.Len())
	isText = c.typ.Kind == vector.Text && utf8.Valid(all) && bytes.IndexByte(all, 0) < 0
	for i := range views {
		start, end := int(offsets[i])-first, int(offsets[i+1])-first
		if start > end || end > len(all) {
			return nil, false, errStringBounds
		}
		views[i] = vector.ViewOf(all[start:end], 0, start)
		isText = isText && (start == len(all) || utf8.RuneStart(all[start]))
	}
	return vector.OfViews(c.typ, views, [][]byte{all}, c.valid), isText, nil
}

// viewStrings shares the views unless one is not as vector.View promises: Arrow leaves those of NULLs undefined.
func (c column) viewStrings() (*vector.Vector, error) {
	buffers := make([][]byte, len(c.data.Buffers())-2)
	for i := range buffers {
		buffers[i] = c.buffer(i + 2)
	}
	views, copied := valuesOf[vector.View](c), false
	for i, header := range valuesOf[[4]uint32](c) {
		size, buffer, offset := int(header[0]), int(header[2]), int(header[3])
		var sound vector.View
		switch {
		case size <= vector.MaxInline, buffer < len(buffers) && offset+size <= len(buffers[buffer]):
			sound = vector.ViewOf(views[i].Bytes(buffers), buffer, offset)
		case c.valid.IsValid(i):
			return nil, errStringBounds
		}
		if sound != views[i] {
			if !copied {
				views, copied = append([]vector.View(nil), views...), true
			}
			views[i] = sound
		}
	}
	return vector.OfViews(c.typ, views, buffers, c.valid), nil
}

func (c column) fixedStrings() *vector.Vector {
	width := c.data.DataType().(*arrow.FixedSizeBinaryType).ByteWidth
	views := make([]vector.View, c.data.Len())
	var arena vector.Arena
	for i := range views {
		views[i] = arena.Add(c.buffer(1)[(c.data.Offset()+i)*width:][:width])
	}
	return vector.OfViews(c.typ, views, arena.Buffers(), c.valid)
}
