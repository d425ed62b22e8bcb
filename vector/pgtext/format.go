package pgtext

import (
	"encoding/hex"
	"strconv"
	"time"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/decimal"
	"github.com/flowsql/flowsql/vector/geometry"
)

// Formatter appends the text of a row that is not NULL. It allocates only to grow dst.
type Formatter func(dst []byte, row int) []byte

// NewFormatter returns the formatter of a flat or constant vector. A timestamptz is shown in the given zone.
func NewFormatter(v *vector.Vector, zone *time.Location) Formatter {
	switch v.Type().Kind {
	case vector.Bool:
		return formatWith(v, appendBool)
	case vector.Int2:
		return formatInts[int16](v)
	case vector.Int4:
		return formatInts[int32](v)
	case vector.Int8:
		return formatInts[int64](v)
	case vector.Float4:
		return formatWith(v, func(dst []byte, x float32) []byte { return AppendFloat(dst, float64(x), 32) })
	case vector.Float8:
		return formatWith(v, func(dst []byte, x float64) []byte { return AppendFloat(dst, x, 64) })
	case vector.Numeric:
		return formatNumerics(v)
	case vector.Bytea:
		return func(dst []byte, row int) []byte { return hex.AppendEncode(append(dst, `\x`...), v.Bytes(row)) }
	case vector.Geometry:
		return func(dst []byte, row int) []byte { return geometry.AppendHex(dst, v.Bytes(row)) }
	case vector.Date:
		return formatWith(v, datetime.AppendDate)
	case vector.Time:
		return formatWith(v, datetime.AppendTime)
	case vector.Timestamp:
		return formatWith(v, datetime.AppendTimestamp)
	case vector.TimestampTZ:
		offsets := datetime.OffsetsOf(zone)
		return formatWith(v, offsets.AppendTimestampTZ)
	case vector.Interval:
		return formatWith(v, datetime.AppendInterval)
	case vector.UUID:
		return formatWith(v, AppendUUID)
	case vector.Array:
		if v.Type().Alias.CountsFromZero() {
			return newListFormatter(v)
		}
		return newArrayFormatter(v, zone)
	case vector.Record:
		return newRecordFormatter(v, zone)
	}
	return func(dst []byte, row int) []byte { return append(dst, v.Bytes(row)...) }
}

func formatWith[T vector.Value](v *vector.Vector, appendValue func([]byte, T) []byte) Formatter {
	values, mask := vector.Values[T](v), v.Mask()
	return func(dst []byte, row int) []byte { return appendValue(dst, values[row&mask]) }
}

func formatInts[T int16 | int32 | int64](v *vector.Vector) Formatter {
	values, mask := vector.Values[T](v), v.Mask()
	return func(dst []byte, row int) []byte { return strconv.AppendInt(dst, int64(values[row&mask]), 10) }
}

func formatNumerics(v *vector.Vector) Formatter {
	if !v.Type().IsNarrow() {
		return formatWith(v, func(dst []byte, d decimal.Decimal) []byte { return d.Append(dst) })
	}
	scale := int(v.Type().Scale)
	return formatWith(v, func(dst []byte, unscaled int64) []byte { return decimal.AppendNarrow(dst, unscaled, scale) })
}

func appendBool(dst []byte, truth bool) []byte {
	if truth {
		return append(dst, 't')
	}
	return append(dst, 'f')
}
