// Package gofunction makes SQL functions of Go functions that take one row at a time.
// Several workers may call those at once.
package gofunction

import (
	"cmp"
	"errors"
	"iter"
	"strings"

	"github.com/flowsql/flowsql/internal/govalue"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/textfn/rowwise"
)

// signature is the layouts of a function's arguments and result.
type signature[A, R any] struct {
	name   string
	args   *govalue.Layout[A]
	result *govalue.Layout[R]
}

func signatureOf[A, R any](name string, isTable bool) (*signature[A, R], error) {
	args, argsErr := govalue.LayoutOf[A]()
	result, err := govalue.LayoutOf[R]()
	if err = cmp.Or(argsErr, err); err == nil && (len(result.Fields) == 0 || len(result.Fields) > 1 && !isTable) {
		err = sqlerr.New(sqlerr.InvalidFunctionDefinition, "function %s must return one value", name)
	}
	return &signature[A, R]{strings.ToLower(name), args, result}, err
}

func (s *signature[A, R]) resultType() vector.Type {
	if s.result.Fields[0].Name == "" || len(s.result.Fields) == 1 {
		return s.result.Fields[0].Type
	}
	return vector.RecordOf(s.result.Fields)
}

func (s *signature[A, R]) define(class function.Class, bind func(*function.Call)) function.Function {
	overload := function.Overload{Result: function.Is(s.resultType().Kind), SeesNulls: s.args.HasOptional() || class == function.Aggregate}
	for _, field := range s.args.Fields {
		overload.Args = append(overload.Args, function.Is(field.Type.Kind))
	}
	overload.Bind = func(call *function.Call) error {
		call.Result = s.resultType()
		bind(call)
		return nil
	}
	return function.Function{Name: s.name, Class: class, Overloads: []function.Overload{overload}}
}

// blame makes a Go error the fault of a row's values, which on_error = 'skip' can set aside.
func (s *signature[A, R]) blame(err error) error {
	if _, hasCode := errors.AsType[*sqlerr.Error](err); err == nil || hasCode {
		return err
	}
	return sqlerr.New(sqlerr.DataException, "%s: %v", s.name, err)
}

// Scalar returns a function that gives a value for each row.
func Scalar[A, R any](name string, compute func(A) (R, error)) (function.Function, error) {
	s, err := signatureOf[A, R](name, false)
	if err != nil {
		return function.Function{}, err
	}
	kernel := func(_ *function.Context, columns []*vector.Vector, n int) (_ *vector.Vector, err error) {
		out, args, result := []*vector.Builder{vector.NewBuilder(s.resultType())}, new(A), new(R)
		for row := 0; row < n && err == nil; row++ {
			if !s.args.Load(args, columns, row) {
				out[0].AppendNull()
			} else if *result, err = compute(*args); err == nil {
				err = s.result.Store(out, result)
			}
		}
		return out[0].Vector(), s.blame(err)
	}
	return s.define(function.Scalar, func(call *function.Call) { call.NewKernel = func() function.Kernel { return kernel } }), nil
}

// Table returns a function that gives any number of rows for each.
func Table[A, R any](name string, rows func(A) iter.Seq2[R, error]) (function.Function, error) {
	s, err := signatureOf[A, R](name, true)
	if err != nil {
		return function.Function{}, err
	}
	newExpander := func() function.Expander {
		args, result := new(A), new(R)
		return rowwise.Expand(s.resultType(), 0, func(row *function.Row, out *rowwise.Set) (err error) {
			if !s.args.Load(args, row.Args, row.Index) {
				return nil
			}
			for *result, err = range rows(*args) {
				if err == nil {
					err = s.result.Store(out.Columns, result)
				}
				if err != nil {
					return s.blame(err)
				}
				if err := out.EndRow(); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return s.define(function.SetReturning, func(call *function.Call) { call.NewExpander = newExpander }), nil
}
