package avro

import (
	"encoding/binary"
	"math"
	"strconv"
	"sync"

	"github.com/hamba/avro/v2"

	"github.com/flowsql/flowsql/connector/internal/block"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector/jsonb"
	"github.com/flowsql/flowsql/vector/pgtext"
)

// cursor is a record on its way to JSON. After an error it reads zeros.
type cursor struct {
	in, out []byte
	limit   int // On the length of out, since an array of nulls takes no input.
	depth   int
	err     error
}

// step moves one value.
type step func(c *cursor)

var cursors = sync.Pool{New: func() any { return new(cursor) }}

// AppendJSON appends the record that data holds, with nothing after it.
func (s *Schema) AppendJSON(dst, data []byte) ([]byte, error) {
	c := cursors.Get().(*cursor)
	*c = cursor{in: data, out: dst, limit: len(dst) + block.MaxRecord}
	if s.read(c); len(c.in) > 0 {
		c.malformed("bytes follow its last field")
	}
	dst, err := c.out, c.err
	*c = cursor{}
	cursors.Put(c)
	return dst, err
}

func (c *cursor) fail(err error) {
	if err != nil && c.err == nil {
		c.err, c.in = err, nil
	}
}

func (c *cursor) malformed(why string) {
	if c.err == nil {
		c.fail(sqlerr.New(sqlerr.DataException, "invalid Avro record: %s", why))
	}
}

// set takes the result of a function that appends to out.
func (c *cursor) set(out []byte, err error) {
	c.out = out
	c.fail(err)
}

func (c *cursor) long() int64 {
	n, size := binary.Varint(c.in)
	if size <= 0 {
		c.malformed("a number is cut short or too long")
		return 0
	}
	c.in = c.in[size:]
	return n
}

func (c *cursor) take(size int64) (value []byte) {
	if size < 0 || size > int64(len(c.in)) {
		c.malformed("a value reaches past its end")
		return nil
	}
	value, c.in = c.in[:size], c.in[size:]
	return value
}

func (c *cursor) bytes() []byte { return c.take(c.long()) }

// index reads which of n things a value is, or gives -1.
func (c *cursor) index(n int) int {
	i := c.long()
	if i < 0 || i >= int64(n) || c.err != nil {
		c.malformed("a union or an enum has no such member")
		return -1
	}
	return int(i)
}

func (c *cursor) float(x float64, bits int) {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		c.out = append(pgtext.AppendFloat(append(c.out, '"'), x, bits), '"')
	} else {
		c.out = pgtext.AppendFloat(c.out, x, bits)
	}
}

// items moves the blocks of an array or a map.
func (c *cursor) items(brackets string, item step) {
	c.out = append(c.out, brackets[0])
	start := len(c.out)
	for count := c.long(); count != 0; count = c.long() {
		if count < 0 {
			count = -count
			c.long() // The block's size.
		}
		for ; count > 0 && c.err == nil; count-- {
			if len(c.out) > start {
				c.out = append(c.out, ',')
			}
			if item(c); len(c.out) > c.limit {
				c.malformed("it is too large")
			}
		}
	}
	c.out = append(c.out, brackets[1])
}

func readString(c *cursor) { c.out = jsonb.AppendString(c.out, c.bytes()) }

var primitives = map[avro.Type]step{
	avro.Null:   func(c *cursor) { c.out = append(c.out, "null"...) },
	avro.Int:    func(c *cursor) { c.out = strconv.AppendInt(c.out, c.long(), 10) },
	avro.Long:   func(c *cursor) { c.out = strconv.AppendInt(c.out, c.long(), 10) },
	avro.String: readString,
	avro.Boolean: func(c *cursor) {
		if b := c.take(1); b != nil {
			c.out = strconv.AppendBool(c.out, b[0] != 0)
		}
	},
	avro.Float: func(c *cursor) {
		if b := c.take(4); b != nil {
			c.float(float64(math.Float32frombits(binary.LittleEndian.Uint32(b))), 32)
		}
	},
	avro.Double: func(c *cursor) {
		if b := c.take(8); b != nil {
			c.float(math.Float64frombits(binary.LittleEndian.Uint64(b)), 64)
		}
	},
}

// compiler has the steps of records by name, since one may hold itself.
type compiler map[string]step

func (known compiler) compile(s avro.Schema) step {
	s = resolve(s)
	if clock, isClock := clockOf(s); isClock {
		return func(c *cursor) { c.set(clock.AppendJSON(c.out, c.long())) }
	}
	if s.Type() == avro.Bytes || s.Type() == avro.Fixed {
		return compileBytes(s)
	}
	switch s := s.(type) {
	case *avro.RecordSchema:
		return known.compileRecord(s)
	case *avro.EnumSchema:
		symbols := s.Symbols()
		return func(c *cursor) {
			if i := c.index(len(symbols)); i >= 0 {
				c.out = jsonb.AppendString(c.out, symbols[i])
			}
		}
	case *avro.UnionSchema:
		var members []step
		for _, member := range s.Types() {
			members = append(members, known.compile(member))
		}
		return func(c *cursor) {
			if i := c.index(len(members)); i >= 0 {
				members[i](c)
			}
		}
	case *avro.ArraySchema:
		item := known.compile(s.Items())
		return func(c *cursor) { c.items("[]", item) }
	case *avro.MapSchema:
		value := known.compile(s.Values())
		entry := func(c *cursor) {
			readString(c)
			c.out = append(c.out, ':')
			value(c)
		}
		return func(c *cursor) { c.items("{}", entry) }
	}
	return primitives[s.Type()]
}

func compileBytes(s avro.Schema) step {
	read := (*cursor).bytes
	if fixed, isFixed := s.(*avro.FixedSchema); isFixed {
		read = func(c *cursor) []byte { return c.take(int64(fixed.Size())) }
	}
	if d := decimalOf(s); d != nil {
		return func(c *cursor) { c.set(AppendDecimal(c.out, read(c), d.Scale())) }
	}
	if isUUID(s) {
		return func(c *cursor) {
			if id := read(c); id != nil {
				c.out = append(pgtext.AppendUUID(append(c.out, '"'), [16]byte(id)), '"')
			}
		}
	}
	return func(c *cursor) { c.out = AppendBytes(c.out, read(c)) }
}

func (known compiler) compileRecord(s *avro.RecordSchema) step {
	if isVariableDecimal(s) {
		return func(c *cursor) {
			scale := c.long()
			c.set(AppendDecimal(c.out, c.bytes(), int(scale)))
		}
	}
	if read := known[s.FullName()]; read != nil {
		return read
	}
	keys, values := make([][]byte, len(s.Fields())), make([]step, len(s.Fields()))
	known[s.FullName()] = func(c *cursor) {
		if c.depth++; c.depth > jsonb.MaxDepth || len(c.out) > c.limit {
			c.malformed("it is too large")
		}
		c.out = append(c.out, '{')
		for i := 0; i < len(keys) && c.err == nil; i++ {
			c.out = append(c.out, keys[i]...)
			values[i](c)
		}
		c.out, c.depth = append(c.out, '}'), c.depth-1
	}
	for i, f := range s.Fields() {
		if i > 0 {
			keys[i] = []byte{','}
		}
		keys[i], values[i] = append(jsonb.AppendString(keys[i], f.Name()), ':'), known.compile(f.Type())
	}
	return known[s.FullName()]
}
