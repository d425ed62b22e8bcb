package jsonfn

import (
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/textfn/rowwise"
	"github.com/flowsql/flowsql/vector/jsonb"
)

func editing() []function.Function {
	changing := func(compute rowwise.Appender, args ...function.Pattern) function.Overload {
		return appending(producing(vector.JSONB, compute), isJSONB, append([]function.Pattern{isJSONB}, args...)...)
	}
	lax := overload(rowwise.Append(vector.JSONB, 2, producing(vector.JSONB, setPathLax)), isJSONB, isJSONB, textArray, isJSONB, boolean, text)
	lax.SeesNulls = true
	return []function.Function{
		define("||", "Merges two objects, or joins two values as arrays.", changing(concatenate, isJSONB)),
		define("-", "Removes the keys or string elements given, or the element at an index.",
			changing(removeName, text), changing(removeNames, textArray), changing(removeIndex, int4)),
		define("#-", "Removes the part at a path.", changing(removePath, textArray)),
		define("jsonb_set", "Replaces the part at a path. Unless given false, it adds a last step that is missing.",
			rowwise.WithDefaults(changing(setPath, textArray, isJSONB, boolean), vector.Scalar(vector.Bool.Type(), true))...),
		define("jsonb_set_lax", "As jsonb_set, but a NULL value means 'use_json_null', or else the given "+
			"'delete_key', 'return_target' or 'raise_exception'.",
			rowwise.WithDefaults(lax, vector.Scalar(vector.Bool.Type(), true), vector.OfStrings(vector.Text.Type(), "use_json_null").AsConstant())...),
		define("jsonb_insert", "Adds a key, or an element before the one at a path, or with true after it.",
			rowwise.WithDefaults(changing(insertPath, textArray, isJSONB, boolean), vector.Scalar(vector.Bool.Type(), false))...),
	}
}

func concatenate(dst []byte, row *function.Row) ([]byte, error) {
	kind := jsonb.Array
	if jsonb.KindOf(row.Bytes(0)) == jsonb.Object && jsonb.KindOf(row.Bytes(1)) == jsonb.Object {
		kind = jsonb.Object
	}
	opening, closing := bracketsOf(kind)
	dst = append(dst, opening)
	for arg := range row.Args {
		items := row.Bytes(arg)
		if jsonb.KindOf(items) == kind {
			items = items[1 : len(items)-1]
		}
		if len(items) > 0 {
			dst = appendItem(dst, nil, items)
		}
	}
	return append(dst, closing), nil
}

func appendWithout(dst, doc []byte, unwanted func(index int, key, value []byte) bool) ([]byte, error) {
	if jsonb.KindOf(doc).IsScalar() {
		return nil, invalidParameter("cannot delete from scalar")
	}
	dst, index := append(dst, doc[0]), 0
	for key, value := range jsonb.Items(doc) {
		if !unwanted(index, key, value) {
			dst = appendItem(dst, key, value)
		}
		index++
	}
	return append(dst, doc[len(doc)-1]), nil
}

func removeName(dst []byte, row *function.Row) ([]byte, error) {
	return appendWithout(dst, row.Bytes(0), func(_ int, key, value []byte) bool { return isNamed(key, value, row.Bytes(1)) })
}

func removeNames(dst []byte, row *function.Row) ([]byte, error) {
	names := listArg(row, 1)
	return appendWithout(dst, row.Bytes(0), func(_ int, key, value []byte) bool {
		for i := range names.len() {
			if name := names.at(i); name != nil && isNamed(key, value, name) {
				return true
			}
		}
		return false
	})
}

func removeIndex(dst []byte, row *function.Row) ([]byte, error) {
	doc, target := row.Bytes(0), int(function.Arg[int32](row, 1))
	if jsonb.KindOf(doc) == jsonb.Object {
		return nil, invalidParameter("cannot delete from object using integer index")
	}
	if target < 0 {
		target += jsonb.Len(doc)
	}
	return appendWithout(dst, doc, func(index int, _, _ []byte) bool { return index == target })
}

// action is what an edit does to the item at the end of its path.
type action uint8

const (
	remove action = iota
	replace
	insertBefore
	insertAfter
)

// edit is a change at a path. It changes nothing if a step before the last is missing.
type edit struct {
	action
	path    textList
	value   []byte
	creates bool // Adds the value if the last step is missing.
}

func removePath(dst []byte, row *function.Row) ([]byte, error) {
	return (&edit{remove, listArg(row, 1), nil, false}).apply(dst, row.Bytes(0))
}

func setPath(dst []byte, row *function.Row) ([]byte, error) {
	return (&edit{replace, listArg(row, 1), row.Bytes(2), function.Arg[bool](row, 3)}).apply(dst, row.Bytes(0))
}

func setPathLax(dst []byte, row *function.Row) ([]byte, error) {
	switch {
	case row.IsNull(3):
		return nil, nil
	case row.IsNull(4):
		return nil, errNullTreatment
	case !row.IsNull(2):
		return setPath(dst, row)
	}
	switch string(row.Bytes(4)) {
	case "use_json_null":
		return (&edit{replace, listArg(row, 1), []byte("null"), function.Arg[bool](row, 3)}).apply(dst, row.Bytes(0))
	case "delete_key":
		return removePath(dst, row)
	case "return_target":
		return append(dst, row.Bytes(0)...), nil
	case "raise_exception":
		return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "JSON value must not be null")
	}
	return nil, errNullTreatment
}

var errNullTreatment = invalidParameter(`null_value_treatment must be "delete_key", "return_target", "use_json_null", or "raise_exception"`)

func insertPath(dst []byte, row *function.Row) ([]byte, error) {
	e := edit{insertBefore, listArg(row, 1), row.Bytes(2), true}
	if function.Arg[bool](row, 3) {
		e.action = insertAfter
	}
	return e.apply(dst, row.Bytes(0))
}

func (e *edit) apply(dst, doc []byte) ([]byte, error) {
	switch scalar := jsonb.KindOf(doc).IsScalar(); {
	case scalar && e.action == remove:
		return nil, invalidParameter("cannot delete path in scalar")
	case scalar:
		return nil, invalidParameter("cannot set path in scalar")
	case e.path.len() == 0, !e.creates && len(doc) == len("{}"):
		return append(dst, doc...), nil
	}
	return e.appendEdited(dst, doc, 0)
}

// appendEdited appends the value that the path has reached after so many steps.
func (e *edit) appendEdited(dst, value []byte, level int) ([]byte, error) {
	step, last := e.path.at(level), level == e.path.len()-1
	if step == nil {
		return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "path element at position %d is null", level+1)
	}
	if jsonb.KindOf(value).IsScalar() {
		return append(dst, value...), nil
	}
	target, err := locate(value, step, level)
	if dst = append(dst, value[0]); last && e.creates && target < 0 {
		dst = e.appendCreated(dst, value, step)
	}
	index, items := 0, jsonb.Open(value)
	for ; err == nil && items.Next(); index++ {
		switch {
		case index != target:
			dst = appendItem(dst, items.Key, items.Value)
		case last:
			dst, err = e.appendTarget(dst, items.Key, items.Value)
		default:
			dst, err = e.appendEdited(startItem(dst, items.Key), items.Value, level+1)
		}
	}
	if err == nil && last && e.creates && target >= index {
		dst = e.appendCreated(dst, value, step)
	}
	return append(dst, value[len(value)-1]), err
}

// locate returns the index of the item that a step names, which is out of range if there is none.
func locate(container, step []byte, level int) (int, error) {
	if jsonb.KindOf(container) == jsonb.Object {
		index, members := 0, jsonb.Open(container)
		for members.Next() && !jsonb.StringEquals(members.Key, step) {
			index++
		}
		return index, nil
	}
	index, ok := parseIndex(step)
	if !ok {
		return 0, sqlerr.New(sqlerr.InvalidTextRepresentation, `path element at position %d is not an integer: "%s"`, level+1, step)
	}
	if index < 0 {
		index += jsonb.Len(container)
	}
	return index, nil
}

func (e *edit) appendCreated(dst, container, step []byte) []byte {
	if dst = startItem(dst, nil); jsonb.KindOf(container) == jsonb.Object {
		dst = append(jsonb.AppendString(dst, step), ':')
	}
	return append(dst, e.value...)
}

func (e *edit) appendTarget(dst, key, old []byte) ([]byte, error) {
	switch {
	case e.action == remove:
		return dst, nil
	case e.action == replace:
		return appendItem(dst, key, e.value), nil
	case key != nil:
		return nil, invalidParameter("cannot replace existing key").WithHint("Try using the function jsonb_set to replace key value.")
	case e.action == insertBefore:
		return appendItem(appendItem(dst, nil, e.value), nil, old), nil
	}
	return appendItem(appendItem(dst, nil, old), nil, e.value), nil
}
