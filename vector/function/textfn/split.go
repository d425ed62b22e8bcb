package textfn

import (
	"bytes"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/textfn/rowwise"
)

// splitter calls add with each field of a row's first argument, or with nil for a NULL field.
type splitter func(cache *patterns, row *function.Row, add func(field []byte) error) error

func splitting() []function.Function {
	null, noFlags := vector.Nulls(text.Type(), 1).AsConstant(), constant("")
	return []function.Function{
		define("string_to_array", "The fields between delimiters, with those equal to the third argument as NULL.",
			rowwise.WithDefaults(seeingNulls(splitToArray(splitAtDelimiter, 1)), null)...),
		defineSet("string_to_table", "As string_to_array, with a row for each field.",
			rowwise.WithDefaults(seeingNulls(splitToTable(splitAtDelimiter, 1)), null)...),
		define("regexp_split_to_array", "The fields between the matches of a regular expression.",
			rowwise.WithDefaults(splitToArray(splitAtMatches, 3), noFlags)...),
		defineSet("regexp_split_to_table", "As regexp_split_to_array, with a row for each field.",
			rowwise.WithDefaults(splitToTable(splitAtMatches, 3), noFlags)...),
	}
}

func appendField(out *vector.Builder, field []byte) {
	if field == nil {
		out.AppendNull()
	} else {
		out.AppendBytes(field)
	}
}

// splitToArray returns an overload that is NULL if any of the first strict arguments is.
func splitToArray(split splitter, strict int) function.Overload {
	return withPatterns(func(cache *patterns) function.Kernel {
		return func(ctx *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
			out, valid := vector.NewBuilder(textArray), vector.ValidInAll(n, args[:strict]...)
			add := func(field []byte) error {
				appendField(out.Child(0), field)
				if out.Child(0).Size() > rowwise.MaxBatchSize {
					return rowwise.ErrTooLarge
				}
				return nil
			}
			for row := (&function.Row{Context: ctx, Args: args}); row.Index < n; row.Index++ {
				if valid.IsValid(row.Index) {
					if err := split(cache, row, add); err != nil {
						return nil, err
					}
				}
				out.EndNested()
			}
			return out.Vector().WithValidity(valid), nil
		}
	}, function.ArrayOf(text), text, text, text)
}

func splitToTable(split splitter, strict int) function.Overload {
	return binding(func(call *function.Call) {
		call.NewExpander = func() function.Expander {
			cache := &patterns{function: call.Function.Name}
			return rowwise.Expand(text.Type(), strict, func(row *function.Row, out *rowwise.Set) error {
				return split(cache, row, func(field []byte) error {
					appendField(out.Columns[0], field)
					return out.EndRow()
				})
			})
		}
	}, function.Is(text), text, text, text)
}

// splitAtDelimiter makes a field of each character if the delimiter is NULL, and one field if it is empty.
func splitAtDelimiter(_ *patterns, row *function.Row, add func([]byte) error) error {
	rest, delimiter := row.Bytes(0), row.Bytes(1)
	for more := len(rest) > 0; more; {
		var field []byte
		switch {
		case row.IsNull(1):
			size := characters.prefix(rest, 1)
			field, rest, more = rest[:size], rest[size:], size < len(rest)
		case len(delimiter) == 0:
			field, more = rest, false
		default:
			field, rest, more = bytes.Cut(rest, delimiter)
		}
		if !row.IsNull(2) && bytes.Equal(field, row.Bytes(2)) {
			field = nil
		}
		if err := add(field); err != nil {
			return err
		}
	}
	return nil
}

func splitAtMatches(cache *patterns, row *function.Row, add func([]byte) error) error {
	p, err := cache.search(row, 2, 1)
	s, start := row.Bytes(0), 0
	for err == nil && p.Next() {
		// An empty match splits nothing at either end, or just after another match.
		if from, to := p.Group(0); from < len(s) && to > start {
			err, start = add(s[start:from]), to
		}
	}
	if err != nil {
		return err
	}
	return add(s[start:])
}
