package expr

import (
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
)

// This file has the kernels of the forms that are syntax in SQL, and so are not in the function library.

func nullFlags(v *vector.Vector, n int) []bool {
	flags := make([]bool, n)
	if v.Validity() != nil {
		for row := range flags {
			flags[row] = v.IsNull(row)
		}
	}
	return flags
}

func isNull(_ *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
	return vector.Of(vector.Bool.Type(), nullFlags(args[0], n), nil), nil
}

func notDistinct(_ *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
	out, same := vector.Make[bool](vector.Bool.Type(), n)
	compare, aMask, bMask := vector.Compare(args[0], args[1], vector.Order{}), args[0].Mask(), args[1].Mask()
	for row := range same {
		same[row] = compare(row&aMask, row&bMask) == 0
	}
	return out, nil
}

// newMembership returns the kernel of IN with a list of constants.
func newMembership(list *vector.Vector) function.Kernel {
	table, keys := vector.NewKeyTable([]vector.Type{list.Type()}), []*vector.Vector{list}
	table.Insert(keys, vector.Hash(keys, list.Len()))
	listHasNull := len(rowsWhere(nullFlags(list, list.Len()), true)) > 0
	return func(_ *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
		found, valid := make([]bool, n), vector.ValidInAll(n, args...)
		if listHasNull && valid == nil {
			valid = vector.AllValid(n)
		}
		for row, id := range table.Find(args, vector.Hash(args, n)) {
			found[row] = id != vector.NoRow
			if listHasNull && !found[row] {
				valid.SetNull(row)
			}
		}
		return vector.Of(vector.Bool.Type(), found, valid), nil
	}
}

// newQuantifier returns the kernel of x op ANY (array) or x op ALL (array).
func newQuantifier(e *Expr) (function.Kernel, error) {
	element := e.Args[1].Type
	for element.Kind == vector.Array {
		element = element.Element()
	}
	operator, err := newCall(e.Name, []vector.Type{e.Args[0].Type, element})
	if err != nil {
		return nil, err
	}
	decisive := e.Op == OpAny
	return func(ctx *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
		decided, sawNull := make([]bool, n), nullFlags(args[1], n)
		owners, elements := vector.Sequence(0, n), args[1].Flatten(n)
		for elements.Type().Kind == vector.Array {
			owners, elements = unnest(owners, elements)
		}
		if len(owners) > 0 {
			results, err := operator(ctx, []*vector.Vector{args[0].Take(owners), elements}, len(owners))
			if err != nil {
				return nil, err
			}
			for i, row := range owners {
				sawNull[row] = sawNull[row] || results.IsNull(i)
				decided[row] = decided[row] || !results.IsNull(i) && vector.At[bool](results, i) == decisive
			}
		}
		return verdicts(decided, sawNull, decisive), nil
	}, nil
}

// unnest returns the elements of flat arrays, each with the owner of its array.
func unnest(owners []uint32, arrays *vector.Vector) ([]uint32, *vector.Vector) {
	var elementOwners, rows []uint32
	for i, span := range vector.Values[vector.Span](arrays) {
		for k := uint32(0); k < span.Len && !arrays.IsNull(i); k++ {
			elementOwners, rows = append(elementOwners, owners[i]), append(rows, span.Start+k)
		}
	}
	return elementOwners, arrays.Child(0).Take(rows)
}

func newRecord(t vector.Type) function.Kernel {
	return func(_ *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
		fields := make([]*vector.Vector, len(args))
		for i, arg := range args {
			fields[i] = arg.Flatten(n)
		}
		return vector.OfRecords(t, n, fields, nil), nil
	}
}

func newField(index int) function.Kernel {
	return func(_ *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
		field := args[0].Child(index)
		return field.WithValidity(vector.ValidInAll(n, args[0], field)), nil
	}
}

func tooManyRows(*function.Context, []*vector.Vector, int) (*vector.Vector, error) {
	return nil, sqlerr.New(sqlerr.CardinalityViolation, "more than one row returned by a subquery used as an expression")
}
