// Package timefn has PostgreSQL's functions and operators on dates, times and intervals,
// and TimescaleDB's time_bucket. The calendar itself is in package datetime.
//
// Results are fresh vectors. A kernel keeps compiled fields and templates, so it belongs to one goroutine.
package timefn

import (
	"slices"
	"time"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/function"
)

// Functions returns the date and time functions and operators.
func Functions() []function.Function {
	functions := slices.Concat(operators(), clockFunctions(), extractFunctions(), binFunctions(), makeFunctions(),
		intervalFunctions(), zoneFunctions(), periodFunctions(), templateFunctions())
	for i := range functions {
		functions[i].Category = "Dates and times"
	}
	return functions
}

func define(name, summary string, overloads ...function.Overload) function.Function {
	return function.Function{Name: name, Summary: summary, Overloads: overloads}
}

// perRow returns the overload of a function whose work outweighs a call for each row.
func perRow[R vector.Value](compute func(*function.Row) (R, error), result vector.Kind, args ...vector.Kind) function.Overload {
	return function.Signature(function.PerRow(result.Type(), appending(compute)), result, args...)
}

func appending[R vector.Value](compute func(*function.Row) (R, error)) func(*function.Row, *vector.Builder) error {
	return func(row *function.Row, out *vector.Builder) error {
		value, err := compute(row)
		vector.Append(out, value)
		return err
	}
}

// offsetsFor returns the offsets by which values of a kind are read: none unless it has a time zone.
func offsetsFor(kind vector.Kind, ctx *function.Context) *datetime.Offsets {
	zone := time.UTC
	if kind == vector.TimestampTZ {
		zone = ctx.Zone
	}
	offsets := datetime.OffsetsOf(zone)
	return &offsets
}

// offsetsNamed returns the offsets of the zone that argument i names.
func offsetsNamed(row *function.Row, i int) (*datetime.Offsets, error) {
	zone, err := datetime.LookupZone(string(row.Bytes(i)))
	offsets := datetime.OffsetsOf(zone)
	return &offsets, err
}
