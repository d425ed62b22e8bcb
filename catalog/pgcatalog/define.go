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
		return slices.Concat(objectFunctions(), referenceFunctions(), roleFunctions(), activityFunctions())
	})
}

// call is a row's arguments: each an int64, a bool, nil for NULL, or else its text.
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
	o := function.Overload{Result: function.Is(result.Kind), SeesNulls: strings.Contains(signature, "?")}
	if result.Kind == vector.Array {
		o.Result = function.ArrayOf(result.Element().Kind)
	}
	for _, param := range params {
		kind := typeNamed(strings.TrimSuffix(param, "?")).Kind
		if param == "relation" {
			kind = vector.Text
		}
		o.Args = append(o.Args, function.Is(kind))
	}
	o.Bind = func(bound *function.Call) error {
		bound.Result, bound.NewKernel = result, func() function.Kernel { return newKernel(params, result, compute) }
		return nil
	}
	return o
}

func newKernel(params []string, result vector.Type, compute answer) function.Kernel {
	parse := pgtext.NewParser(result, time.UTC)
	return function.PerRowWithNulls(result, func(r *function.Row, out *vector.Builder) (err error) {
		c := call{args: make([]any, len(params))}
		if c.Session, err = sessionOf(r.Context); err != nil {
			return err
		}
		for i, param := range params {
			if c.args[i] = argument(r, i); c.args[i] == nil && !strings.HasSuffix(param, "?") {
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

func argument(r *function.Row, i int) any {
	switch kind := r.Args[i].Type().Kind; {
	case r.IsNull(i):
		return nil
	case kind == vector.Int8:
		return function.Arg[int64](r, i)
	case kind == vector.Int4:
		return int64(function.Arg[int32](r, i))
	case kind == vector.Bool:
		return function.Arg[bool](r, i)
	}
	return string(pgtext.NewFormatter(r.Args[i], r.Zone)(nil, r.Index))
}
