package cast

import (
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
)

// betweenArrays converts only the elements in use: those of rows that were filtered out must not fail.
func betweenArrays(element conversion) conversion {
	return func(ctx *function.Context, v *vector.Vector) (*vector.Vector, error) {
		spans := make([]vector.Span, v.Len())
		var used []uint32
		for i, span := range vector.Values[vector.Span](v) {
			if v.IsNull(i) {
				continue
			}
			spans[i] = vector.Span{Start: uint32(len(used)), Len: span.Len}
			for offset := range span.Len {
				used = append(used, span.Start+offset)
			}
		}
		elements, err := element(ctx, v.Child(0).Take(used))
		if err != nil {
			return nil, err
		}
		return vector.OfArrays(spans, elements, v.Validity()), nil
	}
}

func betweenRecords(from, to vector.Type, explicit bool) conversion {
	conversions := make([]conversion, len(to.Fields))
	for i := range conversions {
		conversions[i] = newConversion(from.Fields[i].Type, to.Fields[i].Type, explicit)
	}
	return func(ctx *function.Context, v *vector.Vector) (_ *vector.Vector, err error) {
		fields := make([]*vector.Vector, len(conversions))
		for i, convert := range conversions {
			field := v.Child(i).WithValidity(vector.ValidInAll(v.Len(), v, v.Child(i)))
			if fields[i], err = convert(ctx, field); err != nil {
				return nil, err
			}
		}
		return vector.OfRecords(to, v.Len(), fields, v.Validity()), nil
	}
}
