package operators

import (
	"context"
	"crypto/rand"
	"math"
	"strings"
	"time"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/pgtext"
)

func settings() []function.Function {
	text := vector.Text.Type()
	currentSetting := function.PerRow(text, appendSetting)
	functions := []function.Function{
		{
			Name: "version", Summary: "Returns the version of PostgreSQL that FlowSQL follows.",
			Overloads: []function.Overload{function.Signature(fixedText("PostgreSQL 15.0 (FlowSQL)"), vector.Text)},
		}, {
			Name: "current_database", Aliases: []string{"current_catalog"}, Summary: "Returns the name of the database.",
			Overloads: []function.Overload{function.Signature(fixedText("flowsql"), vector.Text)},
		}, {
			Name: "current_setting", Summary: "Returns a setting. If there is no such setting and the flag is true, returns NULL.",
			Overloads: []function.Overload{
				function.Signature(currentSetting, vector.Text, vector.Text),
				function.Signature(currentSetting, vector.Text, vector.Text, vector.Bool),
			},
		}, {
			Name: "current_user", Aliases: []string{"current_role", "user"}, Summary: "Returns the name of the user whose rights apply.",
			Overloads: []function.Overload{fromSetting("current_user", vector.Text)},
		}, {
			Name: "session_user", Summary: "Returns the name of the connection's user, whatever `SET ROLE` has chosen.",
			Overloads: []function.Overload{fromSetting("session_authorization", vector.Text)},
		}, {
			Name: "current_schema", Summary: "Returns the first schema of the search path that exists.",
			Overloads: []function.Overload{fromSetting("current_schema", vector.Text)},
		}, {
			Name: "pg_backend_pid", Summary: "Returns the number of the connection.",
			Overloads: []function.Overload{fromSetting("backend_pid", vector.Int4)},
		}, {
			Name: "pg_typeof", Summary: "Returns the name of the argument's type.",
			Overloads: []function.Overload{
				{Args: []function.Pattern{function.Any}, Result: function.Is(vector.Text), SeesNulls: true, Bind: bindTypeOf},
			},
		}, {
			Name: "pg_sleep", Summary: "Waits for that many seconds, and returns an empty string.", Volatility: function.Volatile,
			Overloads: []function.Overload{function.Signature(function.PerRow(text, sleep), vector.Text, vector.Float8)},
		}, {
			Name: "gen_random_uuid", Summary: "Returns a random UUID, of version 4.", Volatility: function.Volatile,
			Overloads: []function.Overload{function.Signature(randomUUIDs, vector.UUID)},
		},
	}
	for i := range functions {
		functions[i].Category = "System"
	}
	return functions
}

func fixedText(value string) function.Kernel {
	return func(*function.Context, []*vector.Vector, int) (*vector.Vector, error) {
		return vector.OfStrings(vector.Text.Type(), value).AsConstant(), nil
	}
}

func setting(ctx *function.Context, name string) (value string, found bool) {
	if ctx.Setting == nil {
		return "", false
	}
	return ctx.Setting(strings.ToLower(name))
}

// fromSetting returns the overload that reads one setting, and gives NULL if that is missing or empty.
func fromSetting(name string, result vector.Kind) function.Overload {
	return function.Signature(func(ctx *function.Context, _ []*vector.Vector, _ int) (*vector.Vector, error) {
		out := vector.NewBuilder(result.Type())
		if value, found := setting(ctx, name); !found || value == "" {
			out.AppendNull()
		} else if err := pgtext.NewParser(result.Type(), ctx.Zone)([]byte(value), out); err != nil {
			return nil, err
		}
		return out.Vector().AsConstant(), nil
	}, result)
}

func appendSetting(row *function.Row, out *vector.Builder) error {
	switch value, found := setting(row.Context, string(row.Bytes(0))); {
	case found:
		out.AppendString(value)
	case len(row.Args) > 1 && function.Arg[bool](row, 1):
		out.AppendNull()
	default:
		return sqlerr.New(sqlerr.UndefinedObject, `unrecognized configuration parameter "%s"`, row.Bytes(0))
	}
	return nil
}

func bindTypeOf(call *function.Call) error {
	call.Args[0], call.NewKernel = call.Given[0], stateless(fixedText(call.Given[0].Name()))
	return nil
}

func sleep(row *function.Row, out *vector.Builder) error {
	const longest = math.MaxInt64 / 2
	if seconds := function.Arg[float64](row, 0); seconds > 0 {
		select {
		case <-time.After(time.Duration(min(seconds*float64(time.Second), longest))):
		case <-row.Done:
			return sqlerr.From(context.Canceled)
		}
	}
	out.AppendString("")
	return nil
}

func randomUUIDs(_ *function.Context, _ []*vector.Vector, n int) (*vector.Vector, error) {
	random := make([]byte, 16*n)
	if _, err := rand.Read(random); err != nil {
		return nil, err
	}
	out, ids := vector.Make[[16]byte](vector.UUID.Type(), n)
	for i := range ids {
		ids[i] = [16]byte(random[16*i:])
		ids[i][6] = ids[i][6]&0x0f | 0x40 // The version.
		ids[i][8] = ids[i][8]&0x3f | 0x80 // The variant.
	}
	return out, nil
}
