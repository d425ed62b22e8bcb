package library

import (
	"slices"
	"testing"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
)

func TestEveryFunctionIsDescribed(t *testing.T) {
	for _, f := range slices.Concat(families()...) {
		if f.Category == "" || f.Summary == "" || len(f.Overloads) == 0 {
			t.Errorf("%s lacks a category, a summary or overloads", f.Name)
		}
	}
}

// A plan holds only names and types, so binding a call's own Args must change nothing.
func TestResolvingAgainGivesTheSameCall(t *testing.T) {
	text := vector.Text.Type()
	samples := []vector.Type{
		vector.NumericOf(15, 2), vector.NumericOf(3, 3), {Kind: vector.Char, Size: 3},
		vector.ArrayOf(text), vector.ArrayOf(vector.Int4.Type()), vector.RecordOf([]vector.Field{{Name: "a", Type: text}}),
	}
	for kind := range vector.PlainKinds {
		samples = append(samples, kind.Type())
	}
	for _, f := range Registry().All() {
		for _, args := range sampleArguments(f, samples) {
			call, err := Registry().Resolve(f.Name, args)
			if err != nil {
				continue
			}
			again, err := Registry().Resolve(f.Name, call.Args)
			if err != nil {
				t.Errorf("%s%v: %v", f.Name, args, err)
			} else if !slices.EqualFunc(again.Args, call.Args, vector.Type.Equal) || !again.Result.Equal(call.Result) {
				t.Errorf("%s%v: first %v → %s, then %v → %s", f.Name, args, call.Args, call.Result, again.Args, again.Result)
			}
		}
	}
}

// sampleArguments returns each sample and each pair of them, if the function may take that many.
func sampleArguments(f *function.Function, samples []vector.Type) [][]vector.Type {
	var lists [][]vector.Type
	takesTwo := slices.ContainsFunc(f.Overloads, func(o function.Overload) bool { return len(o.Args) == 2 || o.Variadic })
	for _, a := range samples {
		lists = append(lists, []vector.Type{a})
		for i := 0; takesTwo && i < len(samples); i++ {
			lists = append(lists, []vector.Type{a, samples[i]})
		}
	}
	return lists
}

func BenchmarkNewRegistry(b *testing.B) {
	for b.Loop() {
		function.NewRegistry(families()...)
	}
}
