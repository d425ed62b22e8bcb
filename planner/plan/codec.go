package plan

import (
	"encoding/json"
	"reflect"
	"strconv"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/packed"
)

// codecVersion rises when a build writes what an earlier one would misread.
const codecVersion = 1

// document is a stored plan. Whatever a pointer leads to is an object, and the pointer is its index.
// So what was shared stays shared, and nothing nests deeply. An object points only to earlier ones, and the last is the root.
//
// A struct has its fields under their Go names, but for those that are zero. Those names and the numbers of
// enumerations are thus part of the format: they may be added to, and a new field's zero must mean what its absence did.
type document[Value any] struct {
	Version int             `json:"version"`
	Objects []object[Value] `json:"objects"`
}

type object[Value any] struct {
	Kind  string `json:"kind"`
	Value Value  `json:"value"`
}

// objectKinds has the stored name of all that a plan points to.
var objectKinds = map[string]any{
	"node": (*Node)(nil), "subplan": (*Subplan)(nil), "lookup": (*Lookup)(nil), "as_of": (*AsOf)(nil), "expression": (*expr.Expr)(nil),
	"relation": (*catalog.Relation)(nil), "vector": (*vector.Vector)(nil), "batch": (*vector.Batch)(nil),

	"read": (*Read)(nil), "values": (*Values)(nil), "shared": (*Shared)(nil), "recursive": (*Recursive)(nil), "work_table": (*WorkTable)(nil),
	"filter": (*Filter)(nil), "project": (*Project)(nil), "par_do": (*ParDo)(nil), "expand": (*Expand)(nil), "flatten": (*Flatten)(nil),
	"window_into": (*WindowInto)(nil), "sessionize": (*Sessionize)(nil), "clock_filter": (*ClockFilter)(nil), "group_by_key": (*GroupByKey)(nil),
	"join": (*Join)(nil), "sort": (*Sort)(nil), "limit": (*Limit)(nil), "top_n": (*TopN)(nil), "analytic": (*Analytic)(nil), "write": (*Write)(nil),
	"send": (*Send)(nil), "receive": (*Receive)(nil), "own": (*Own)(nil),
}

var kindNames = func() map[reflect.Type]string {
	names := map[reflect.Type]string{}
	for name, example := range objectKinds {
		names[reflect.TypeOf(example)] = name
	}
	return names
}()

// Encode returns a finished plan as JSON, with the definitions of the relations that it reads.
func Encode(root *Node) (_ []byte, err error) {
	defer sqlerr.Recover(&err)
	e := encoder{indexes: map[any]int{}}
	e.pointer(root)
	return json.Marshal(document[any]{codecVersion, e.objects})
}

type encoder struct {
	objects []object[any]
	indexes map[any]int
}

func (e *encoder) pointer(p any) int {
	if index, isKnown := e.indexes[p]; isKnown {
		return index
	}
	o := object[any]{Kind: kindNames[reflect.TypeOf(p)]}
	if o.Kind == "" {
		panic(sqlerr.Bug("a plan cannot store a %T", p))
	}
	var bytes packed.Writer
	switch p := p.(type) {
	case *catalog.Relation:
		data, err := new(catalog.Codec).Encode(p)
		if err != nil {
			panic(sqlerr.From(err))
		}
		o.Value = json.RawMessage(data)
	case *vector.Vector:
		rows := p.Len()
		if bytes.Bool(p.IsConstant()) {
			rows = 1
		}
		bytes.Batch(&vector.Batch{Columns: []*vector.Vector{p}, Rows: rows})
		o.Value = bytes
	case *vector.Batch:
		bytes.Batch(p)
		o.Value = bytes
	default:
		o.Value = e.value(reflect.ValueOf(p).Elem())
	}
	e.indexes[p], e.objects = len(e.objects), append(e.objects, o)
	return len(e.objects) - 1
}

// value returns what encoding/json is to write.
func (e *encoder) value(v reflect.Value) any {
	switch kind := v.Kind(); {
	case (kind == reflect.Pointer || kind == reflect.Interface || kind == reflect.Slice) && v.IsNil():
		return nil
	case kind == reflect.Pointer, kind == reflect.Interface:
		return e.pointer(v.Interface())
	case kind == reflect.Slice, kind == reflect.Array:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = e.value(v.Index(i))
		}
		return items
	case v.Type() == reflect.TypeFor[vector.Type]():
		var bytes packed.Writer
		bytes.Type(v.Interface().(vector.Type))
		return bytes
	case kind == reflect.Struct:
		fields := map[string]any{}
		for i := range v.NumField() {
			if !v.Field(i).IsZero() {
				fields[v.Type().Field(i).Name] = e.value(v.Field(i))
			}
		}
		return fields
	case v.CanFloat(): // As text, since JSON has no infinity.
		return strconv.FormatFloat(v.Float(), 'g', -1, 64)
	case v.CanInt(), v.CanUint(), kind == reflect.Bool, kind == reflect.String:
		return v.Interface()
	}
	panic(sqlerr.Bug("a plan cannot store a %s", v.Type()))
}

// Decode returns the plan that Encode was given. It reads no catalog and no file.
func Decode(data []byte, codec catalog.Codec) (_ *Node, err error) {
	defer sqlerr.Recover(&err)
	var stored document[json.RawMessage]
	if err := catalog.Unmarshal(data, codecVersion, &stored); err != nil {
		return nil, err
	}
	d := decoder{codec: &codec}
	for _, o := range stored.Objects {
		d.objects = append(d.objects, reflect.ValueOf(d.object(o)))
	}
	var root *Node
	d.point(reflect.ValueOf(&root).Elem(), len(d.objects)-1)
	return root, nil
}

type decoder struct {
	codec   *catalog.Codec
	objects []reflect.Value
}

func require(holds bool, format string, args ...any) {
	if !holds {
		panic(sqlerr.New(sqlerr.DataCorrupted, "a stored plan cannot be read: "+format, args...).
			WithHint("It is damaged, or a newer FlowSQL wrote it."))
	}
}

func unmarshal[T any](data json.RawMessage) (value T) {
	err := json.Unmarshal(data, &value)
	require(err == nil, "%v", err)
	return value
}

func (d *decoder) object(o object[json.RawMessage]) any {
	example, isKnown := objectKinds[o.Kind]
	require(isKnown, "the kind %q is unknown", o.Kind)
	switch example.(type) {
	case *catalog.Relation:
		relation, err := d.codec.Decode(o.Value)
		if err != nil {
			panic(sqlerr.From(err))
		}
		return relation
	case *vector.Vector:
		bytes := unmarshal[packed.Reader](o.Value)
		isConstant, batch := bytes.Bool(), bytes.Batch()
		require(len(batch.Columns) == 1 && (!isConstant || batch.Rows == 1), "a constant is malformed")
		if isConstant {
			return batch.Columns[0].AsConstant()
		}
		return batch.Columns[0]
	case *vector.Batch:
		bytes := unmarshal[packed.Reader](o.Value)
		return bytes.Batch()
	}
	p := reflect.New(reflect.TypeOf(example).Elem())
	d.fill(p.Elem(), o.Value)
	return p.Interface()
}

func (d *decoder) point(v reflect.Value, index int) {
	require(index >= 0 && index < len(d.objects) && d.objects[index].Type().AssignableTo(v.Type()), "object %d is no %s", index, v.Type())
	v.Set(d.objects[index])
}

func (d *decoder) fill(v reflect.Value, data json.RawMessage) {
	switch kind := v.Kind(); {
	case string(data) == "null":
	case kind == reflect.Pointer, kind == reflect.Interface:
		d.point(v, unmarshal[int](data))
	case kind == reflect.Slice, kind == reflect.Array:
		items := unmarshal[[]json.RawMessage](data)
		if kind == reflect.Slice {
			v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
		}
		require(len(items) == v.Len(), "a %s has %d items", v.Type(), len(items))
		for i, item := range items {
			d.fill(v.Index(i), item)
		}
	case v.Type() == reflect.TypeFor[vector.Type]():
		bytes := unmarshal[packed.Reader](data)
		v.Set(reflect.ValueOf(bytes.Type()))
	case kind == reflect.Struct:
		for name, value := range unmarshal[map[string]json.RawMessage](data) {
			field := v.FieldByName(name)
			require(field.CanSet(), "the field %q of %s is unknown", name, v.Type())
			d.fill(field, value)
		}
	case v.CanFloat():
		number, err := strconv.ParseFloat(unmarshal[string](data), 64)
		require(err == nil, "%v", err)
		v.SetFloat(number)
	default:
		err := json.Unmarshal(data, v.Addr().Interface())
		require(err == nil, "%v", err)
	}
}
