package govalue

import (
	"database/sql"
	"database/sql/driver"
	"encoding/hex"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/pgtext"
)

// Getter returns the function that gives a column's values as database/sql has them: nil, bool, int64, float64,
// []byte, time.Time, or for any other type, and for an infinite time, the text that PostgreSQL would show.
func Getter(v *vector.Vector, zone *time.Location) func(row int) any {
	format := pgtext.NewFormatter(v, zone)
	text := func(row int) any { return string(format(nil, row)) }
	get := text
	switch v.Type().Kind {
	case vector.Bool:
		get = func(row int) any { return vector.At[bool](v, row) }
	case vector.Int2:
		get = func(row int) any { return int64(vector.At[int16](v, row)) }
	case vector.Int4:
		get = func(row int) any { return int64(vector.At[int32](v, row)) }
	case vector.Int8:
		get = func(row int) any { return vector.At[int64](v, row) }
	case vector.Float4:
		get = func(row int) any { return float64(vector.At[float32](v, row)) }
	case vector.Float8:
		get = func(row int) any { return vector.At[float64](v, row) }
	case vector.Bytea:
		get = func(row int) any { return append([]byte{}, v.Bytes(row)...) }
	case vector.Date:
		get = func(row int) any {
			if days := vector.At[int32](v, row); days != math.MinInt32 && days != math.MaxInt32 {
				return time.Unix(int64(days)*24*60*60, 0).UTC()
			}
			return text(row)
		}
	case vector.Timestamp, vector.TimestampTZ:
		if v.Type().Kind == vector.Timestamp {
			zone = time.UTC
		}
		get = func(row int) any {
			if t := vector.At[int64](v, row); t != math.MinInt64 && t != math.MaxInt64 {
				return time.UnixMicro(t).In(zone)
			}
			return text(row)
		}
	}
	return func(row int) any {
		if v.IsNull(row) {
			return nil
		}
		return get(row)
	}
}

func assign[T any](to *T, value any) error {
	var scanned sql.Null[T]
	err := scanned.Scan(value)
	if *to = scanned.V; err == nil && !scanned.Valid {
		return fmt.Errorf("a %T cannot hold NULL; scan into a pointer to a pointer, or a sql.Null", *to)
	}
	return err
}

// Assign stores what a Getter gave in the variable that to points to, by database/sql's rules.
func Assign(to, value any) error {
	switch to := to.(type) {
	case sql.Scanner:
		return to.Scan(value)
	case *any:
		*to = value
		return nil
	case *bool:
		return assign(to, value)
	case *int:
		return assign(to, value)
	case *int16:
		return assign(to, value)
	case *int32:
		return assign(to, value)
	case *int64:
		return assign(to, value)
	case *float32:
		return assign(to, value)
	case *float64:
		return assign(to, value)
	case *string:
		return assign(to, value)
	case *time.Time:
		return assign(to, value)
	case *[]byte:
		if *to = nil; value == nil {
			return nil
		}
		return assign(to, value)
	}
	pointer := reflect.ValueOf(to)
	if pointer.Kind() != reflect.Pointer || pointer.Elem().Kind() != reflect.Pointer {
		return fmt.Errorf("cannot scan into a %T", to)
	}
	if pointer.Elem().SetZero(); value == nil {
		return nil
	}
	pointer.Elem().Set(reflect.New(pointer.Type().Elem().Elem()))
	return Assign(pointer.Elem().Interface(), value)
}

// Parameter returns a Go value as one row of a type. It goes by way of text, as a driver's would.
func Parameter(value any, t vector.Type, zone *time.Location) (*vector.Vector, error) {
	text, isNull, err := textOf(value, t)
	switch {
	case err != nil:
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "%v", err)
	case isNull:
		return vector.Nulls(t, 1), nil
	}
	row := vector.NewBuilder(t)
	if err := pgtext.NewParser(t, zone)([]byte(text), row); err != nil {
		return nil, err
	}
	return row.Vector(), nil
}

var elementQuoter = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func isValuer(value any) bool {
	_, is := value.(driver.Valuer)
	return is
}

func textOf(value any, t vector.Type) (text string, isNull bool, err error) {
	if pointer := reflect.ValueOf(value); pointer.Kind() == reflect.Pointer && !pointer.IsNil() && !isValuer(value) {
		return textOf(pointer.Elem().Interface(), t)
	}
	if length, ok := value.(sql.Null[time.Duration]); ok && length.Valid {
		value = length.V
	}
	if length, ok := value.(time.Duration); ok && t.Kind == vector.Interval {
		return fmt.Sprint(length.Microseconds(), " microseconds"), false, nil
	}
	if !isValuer(value) && t.Kind == vector.Array && reflect.ValueOf(value).Kind() == reflect.Slice {
		return arrayText(reflect.ValueOf(value), t.Element())
	}
	if value, err = driver.DefaultParameterConverter.ConvertValue(value); err != nil {
		return "", false, err
	}
	switch value := value.(type) {
	case nil:
		return "", true, nil
	case time.Time:
		return value.Format("2006-01-02 15:04:05.999999-07:00:00"), false, nil
	case []byte:
		if t.Kind == vector.Bytea {
			return `\x` + hex.EncodeToString(value), value == nil, nil
		}
		return string(value), value == nil, nil
	}
	return fmt.Sprint(value), false, nil
}

func arrayText(list reflect.Value, of vector.Type) (text string, isNull bool, err error) {
	elements := slices.Repeat([]string{"NULL"}, list.Len())
	for i := range elements {
		switch element, isNull, err := textOf(list.Index(i).Interface(), of); {
		case err != nil:
			return "", false, err
		case !isNull:
			elements[i] = `"` + elementQuoter.Replace(element) + `"`
		}
	}
	return "{" + strings.Join(elements, ",") + "}", list.IsNil(), nil
}
