package jsonfn

import (
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/textfn/rowwise"
	"github.com/flowsql/flowsql/vector/jsonb"
)

func containing() []function.Function {
	has := test(text, func(row *function.Row) bool { return hasKey(row.Bytes(0), row.Bytes(1)) })
	hasAny := test(textArray, func(row *function.Row) bool { return anyKey(row, true) })
	hasAll := test(textArray, func(row *function.Row) bool { return !anyKey(row, false) })
	return []function.Function{
		define("@>", "Whether the first value contains the second.",
			test(isJSONB, func(row *function.Row) bool { return contains(row.Bytes(0), row.Bytes(1)) })),
		define("<@", "Whether the first value is contained in the second.",
			test(isJSONB, func(row *function.Row) bool { return contains(row.Bytes(1), row.Bytes(0)) })),
		define("?", "Whether a string is one of the outermost keys or elements.", has),
		define("?|", "Whether any of the strings is an outermost key or element.", hasAny),
		define("?&", "Whether all of the strings are outermost keys or elements.", hasAll),
		define("jsonb_exists", "The operator ?, for drivers that take it for a parameter.", has),
		define("jsonb_exists_any", "The operator ?|, for drivers that take it for a parameter.", hasAny),
		define("jsonb_exists_all", "The operator ?&, for drivers that take it for a parameter.", hasAll),
	}
}

func test(second function.Pattern, holds func(row *function.Row) bool) function.Overload {
	kernel := rowwise.Compute(vector.Bool, func(row *function.Row) (bool, error) { return holds(row), nil })
	return overload(kernel, boolean, isJSONB, second)
}

func contains(whole, part []byte) bool {
	// Only at the top may an array contain a bare scalar.
	if jsonb.KindOf(whole) == jsonb.Array && jsonb.KindOf(part).IsScalar() {
		return anyItemCovers(whole, nil, part)
	}
	return covers(whole, part)
}

// covers reports whether two values are of one kind, and each item of part is covered by one of whole.
func covers(whole, part []byte) bool {
	switch kind := jsonb.KindOf(whole); {
	case kind != jsonb.KindOf(part):
		return false
	case kind.IsScalar():
		return jsonb.Compare(whole, part) == 0
	}
	for key, value := range jsonb.Items(part) {
		if !anyItemCovers(whole, key, value) {
			return false
		}
	}
	return true
}

func anyItemCovers(whole, key, part []byte) bool {
	for itemKey, item := range jsonb.Items(whole) {
		if string(itemKey) == string(key) && covers(item, part) {
			return true
		}
	}
	return false
}

// isNamed reports whether a member has that key, or an element is that string.
func isNamed(key, value, name []byte) bool {
	if key != nil {
		return jsonb.StringEquals(key, name)
	}
	return jsonb.KindOf(value) == jsonb.String && jsonb.StringEquals(value, name)
}

func hasKey(doc, name []byte) bool {
	for key, value := range jsonb.Items(doc) {
		if isNamed(key, value, name) {
			return true
		}
	}
	return isNamed(nil, doc, name)
}

// anyKey reports whether any of the listed keys is present, or whether any is absent.
func anyKey(row *function.Row, present bool) bool {
	names := listArg(row, 1)
	for i := range names.len() {
		if name := names.at(i); name != nil && hasKey(row.Bytes(0), name) == present {
			return true
		}
	}
	return false
}
