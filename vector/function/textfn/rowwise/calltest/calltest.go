// Package calltest checks functions against a file of calls, one on a line:
//
//	left('naïve', 3) => 'naï'
//	->('[1]'::jsonb, 5) => NULL
//	unnest('{1,2}'::int4[]) => '1' | '2'
//	repeat('x', 2000000000) => ERROR 54000
//
// A ⏎ stands for a newline, and a line that starts with "# " is a comment. It is for tests only.
package calltest

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/cast"
	"github.com/flowsql/flowsql/vector/pgtext"
)

var (
	context  = &function.Context{Zone: time.UTC}
	argument = regexp.MustCompile(`(NULL|true|false|-?\d+|'(?:[^']|'')*')(?:::(\w+)((?:\[\])*))?`)
)

// Run checks each call with constant arguments, with flat ones, and with only the first flat.
func Run(t *testing.T, path string, functions []function.Function) {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	registry := function.NewRegistry(functions)
	for i, line := range strings.Split(string(content), "\n") {
		if line == "" || strings.HasPrefix(line, "# ") {
			continue
		}
		written, want, _ := strings.Cut(strings.ReplaceAll(line, "⏎", "\n"), " =>")
		for _, flat := range []int{0, 1, len(written)} {
			got, err := evaluate(registry, written, flat)
			if err != nil {
				got = "ERROR " + string(sqlerr.From(err).Code)
			}
			if got != strings.TrimSpace(want) {
				t.Errorf("%s:%d: %s\n\tgot %s with %d flat arguments (error: %v)", path, i+1, line, got, flat, err)
				break
			}
		}
	}
}

// evaluate computes two equal rows and shows the second, so that a kernel's use of row numbers is tested.
func evaluate(registry *function.Registry, written string, flat int) (string, error) {
	const n = 2
	name, rest, _ := strings.Cut(written, "(")
	var args []*vector.Vector
	var types []vector.Type
	for _, parts := range argument.FindAllStringSubmatch(rest, -1) {
		arg, err := literal(parts[1], parts[2], len(parts[3])/len("[]"))
		if err != nil {
			return "", err
		}
		args, types = append(args, arg), append(types, arg.Type())
	}
	call, err := registry.Resolve(name, types)
	for i := 0; i < len(args) && err == nil; i++ {
		if args[i], err = cast.New(types[i], call.Args[i], false)(context, args[i:i+1], 1); err == nil && i < flat {
			args[i] = args[i].Flatten(n)
		}
	}
	if err != nil {
		return "", err
	}
	if call.NewExpander != nil {
		return expand(call.NewExpander(), args, n)
	}
	result, err := call.NewKernel()(context, args, n)
	if err != nil {
		return "", err
	}
	if !result.Type().Equal(call.Result) {
		return "", sqlerr.Bug("the result is %s, not %s", result.Type(), call.Result)
	}
	return show(result, n-1), nil
}

func literal(written, typeName string, dimensions int) (*vector.Vector, error) {
	kind, _ := vector.KindNamed(typeName)
	value, quoted := strings.CutPrefix(written, "'")
	switch {
	case quoted:
		value = strings.ReplaceAll(strings.TrimSuffix(value, "'"), "''", "'")
	case written == "true" || written == "false":
		kind = vector.Bool
	case written != "NULL":
		kind = vector.Int4
	}
	t := kind.Type()
	for range dimensions {
		t = vector.ArrayOf(t)
	}
	out := vector.NewBuilder(t)
	if written == "NULL" {
		out.AppendNull()
	} else if err := pgtext.NewParser(t, context.Zone)([]byte(value), out); err != nil {
		return nil, err
	}
	return out.Vector().AsConstant(), nil
}

func expand(expander function.Expander, args []*vector.Vector, n int) (string, error) {
	var shown []string
	err := expander(context, args, n, func(sources []uint32, out *vector.Batch) error {
		for row, source := range sources {
			var columns []string
			for _, column := range out.Columns {
				columns = append(columns, show(column, row))
			}
			if int(source) == n-1 {
				shown = append(shown, strings.Join(columns, ", "))
			}
		}
		return nil
	})
	return strings.Join(shown, " | "), err
}

func show(v *vector.Vector, row int) string {
	if v.IsNull(row) {
		return "NULL"
	}
	return "'" + string(pgtext.NewFormatter(v, context.Zone)(nil, row)) + "'"
}
