package pgcatalog

import (
	"slices"
	"strings"
	"time"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/library"
	"github.com/flowsql/flowsql/vector/pgtext"
)

func init() {
	library.Include(func() []function.Function {
		return slices.Concat(objectFunctions(), describingFunctions(), referenceFunctions(), roleFunctions(), activityFunctions())
	})
}

// call is a row's arguments: each an int64, a bool, nil for NULL, a list of such, or else its text.
type call struct {
	*Session
	args []any
}

// number returns an argument, or zero if there is none.
func (c call) number(i int) int64 {
	n, _ := c.arg(i).(int64)
	return n
}

func (c call) text(i int) string {
	text, _ := c.arg(i).(string)
	return text
}

func (c call) arg(i int) any {
	if i < len(c.args) {
		return c.args[i]
	}
	return nil
}

// answer computes a function's value for one row, in the form that a row has it.
type answer func(c call) (any, error)

// define returns a function with some signatures, each such as "oid int4? -> text". A NULL argument makes the result
// NULL, unless a question mark follows its type. Any argument of type regclass may also be a name, as text.
func define(name, summary string, compute answer, signatures ...string) function.Function {
	f := function.Function{Name: name, Summary: summary, Category: "Catalog"}
	for _, signature := range signatures {
		f.Overloads = append(f.Overloads, overload(signature, compute))
		if strings.Contains(signature, "regclass ") {
			f.Overloads = append(f.Overloads, overload(strings.Replace(signature, "regclass ", "relation ", 1), compute))
		}
	}
	return f
}

func volatile(f function.Function) function.Function {
	f.Volatility = function.Volatile
	return f
}

// always answers with one value.
func always(value any) answer { return func(call) (any, error) { return value, nil } }

func overload(signature string, compute answer) function.Overload {
	words := strings.Fields(signature)
	params, result := words[:len(words)-2], typeNamed(words[len(words)-1])
	o := function.Overload{Result: patternOf(result), SeesNulls: strings.Contains(signature, "?")}
	for _, param := range params {
		if param == "relation" {
			param = "text"
		}
		o.Args = append(o.Args, patternOf(typeNamed(strings.TrimSuffix(param, "?"))))
	}
	o.Bind = func(bound *function.Call) error {
		bound.Result, bound.NewKernel = result, func() function.Kernel { return newKernel(params, result, compute) }
		return nil
	}
	return o
}

func patternOf(t vector.Type) function.Pattern {
	if t.Kind == vector.Array {
		return function.ArrayOf(t.Element().Kind)
	}
	return function.Is(t.Kind)
}

// elementwise lets a function of one value also take an array of them.
func elementwise(compute answer) answer {
	return func(c call) (_ any, err error) {
		elements, isArray := c.arg(0).([]any)
		if !isArray {
			return compute(c)
		}
		for i := 0; i < len(elements) && err == nil; i++ {
			if elements[i] != nil {
				elements[i], err = compute(call{c.Session, elements[i : i+1]})
			}
		}
		return elements, err
	}
}

func newKernel(params []string, result vector.Type, compute answer) function.Kernel {
	parse := pgtext.NewParser(result, time.UTC)
	return function.PerRowWithNulls(result, func(r *function.Row, out *vector.Builder) (err error) {
		c := call{args: make([]any, len(params))}
		if c.Session, err = sessionOf(r.Context); err != nil {
			return err
		}
		for i, param := range params {
			if c.args[i] = valueAt(r.Args[i], r.Index, r.Zone); c.args[i] == nil && !strings.HasSuffix(param, "?") {
				out.AppendNull()
				return nil
			}
			if param == "relation" {
				if c.args[i], err = c.resolve(vector.RegClass, c.text(i)); err != nil {
					return err
				}
			}
		}
		value, err := compute(c)
		if err != nil {
			return err
		}
		return appendValue(out, parse, value)
	})
}

func valueAt(v *vector.Vector, row int, zone *time.Location) any {
	switch kind := v.Type().Kind; {
	case v.IsNull(row):
		return nil
	case kind == vector.Int8:
		return vector.At[int64](v, row)
	case kind == vector.Int4:
		return int64(vector.At[int32](v, row))
	case kind == vector.Bool:
		return vector.At[bool](v, row)
	case kind == vector.Array:
		span := vector.At[vector.Span](v, row)
		elements := make([]any, span.Len)
		for i := range elements {
			elements[i] = valueAt(v.Child(0), int(span.Start)+i, zone)
		}
		return elements
	}
	return string(pgtext.NewFormatter(v, zone)(nil, row))
}
