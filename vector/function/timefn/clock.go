package timefn

import (
	"time"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/function"
)

func clockFunctions() []function.Function {
	now := func(ctx *function.Context) int64 { return ctx.Now }
	timeOfDay := func(ctx *function.Context) int64 { return datetime.FloorMod(localNow(ctx), datetime.MicrosPerDay) }
	today := func(ctx *function.Context) int32 { return datetime.TimestampToDate(localNow(ctx)) }
	functions := []function.Function{
		define("now", "Returns the current instant, which is the same in every row.", reading(now, vector.TimestampTZ)),
		define("current_timestamp", "Returns now(), rounded to any given digits.",
			roundable(now, datetime.RoundTimestamp, vector.TimestampTZ)...),
		define("localtimestamp", "Returns the local date and time of now().",
			roundable(localNow, datetime.RoundTimestamp, vector.Timestamp)...),
		define("localtime", "Returns the local time of day of now().", roundable(timeOfDay, datetime.RoundTime, vector.Time)...),
		define("current_date", "Returns the local date of now().", reading(today, vector.Date)),
	}
	functions[0].Aliases = []string{"transaction_timestamp", "statement_timestamp"}
	for i := range functions {
		functions[i].Volatility = function.ReadsClock
	}
	wallClock := define("clock_timestamp", "Returns the instant at which it is called.",
		perRow(func(*function.Row) (int64, error) { return time.Now().UnixMicro(), nil }, vector.TimestampTZ))
	wallClock.Volatility = function.Volatile
	return append(functions, wallClock)
}

func localNow(ctx *function.Context) int64 { return datetime.ToLocal(ctx.Now, ctx.Zone) }

func reading[R vector.Value](read func(*function.Context) R, result vector.Kind) function.Overload {
	return function.Signature(func(ctx *function.Context, _ []*vector.Vector, _ int) (*vector.Vector, error) {
		return vector.Scalar(result.Type(), read(ctx)), nil
	}, result)
}

// roundable returns the overloads of a reading without and with a precision.
func roundable(read func(*function.Context) int64, round func(int64, int) int64, result vector.Kind) []function.Overload {
	return []function.Overload{reading(read, result), perRow(func(row *function.Row) (int64, error) {
		digits := function.Arg[int32](row, 0)
		if digits < 0 {
			return 0, sqlerr.New(sqlerr.InvalidParameterValue, "precision must not be negative")
		}
		return round(read(row.Context), int(digits)), nil
	}, result, vector.Int4)}
}
