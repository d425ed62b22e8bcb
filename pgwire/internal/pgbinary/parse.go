package pgbinary

import (
	"encoding/binary"
	"math"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/pgtext"
)

// Parse appends the value in data to out, whose type has no modifiers. After an error, out is of no use.
func Parse(data []byte, out *vector.Builder) error {
	t := out.Type()
	if size := t.Length(); size > 0 && !t.Kind.IsString() {
		if len(data) != int(size) {
			return malformed(t)
		}
		return parseFixed(data, out)
	}
	switch t.Kind {
	case vector.Bytea:
		out.AppendBytes(data)
		return nil
	case vector.Numeric:
		return parseNumeric(data, out)
	case vector.Array:
		return parseArray(data, out)
	case vector.Record:
		return sqlerr.Unsupported("input of anonymous composite types")
	case vector.JSONB:
		if len(data) == 0 || data[0] != jsonbVersion {
			return malformed(t)
		}
		data = data[1:]
	}
	return pgtext.NewParser(t, nil)(data, out) // The rest are their own text.
}

func malformed(t vector.Type) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidBinaryRepresentation, "incorrect binary data format for type %s", t)
}

func parseFixed(data []byte, out *vector.Builder) error {
	switch out.Type().Kind {
	case vector.Bool:
		vector.Append(out, data[0] != 0)
	case vector.Int2:
		vector.Append(out, int16At(data))
	case vector.Int4:
		vector.Append(out, int32At(data))
	case vector.Int8:
		if out.Type().Alias.IsOID() {
			vector.Append(out, int64(uint32(int32At(data))))
		} else {
			vector.Append(out, int64At(data))
		}
	case vector.Float4:
		vector.Append(out, math.Float32frombits(binary.BigEndian.Uint32(data)))
	case vector.Float8:
		vector.Append(out, math.Float64frombits(binary.BigEndian.Uint64(data)))
	case vector.Interval:
		vector.Append(out, datetime.Interval{Micros: int64At(data), Days: int32At(data[8:]), Months: int32At(data[12:])})
	case vector.UUID:
		vector.Append(out, [16]byte(data))
	case vector.Date:
		return addDate(int32At(data), out)
	case vector.Time:
		return addTime(int64At(data), out)
	default:
		return addTimestamp(int64At(data), out)
	}
	return nil
}

func addDate(date int32, out *vector.Builder) (err error) {
	if datetime.IsFiniteDate(date) {
		date, err = datetime.CheckDate(int64(date) + epochDays)
	}
	vector.Append(out, date)
	return err
}

func addTime(clock int64, out *vector.Builder) error {
	if clock < 0 || clock > datetime.MicrosPerDay {
		return sqlerr.New(sqlerr.DatetimeFieldOverflow, "time out of range")
	}
	vector.Append(out, clock)
	return nil
}

func addTimestamp(ts int64, out *vector.Builder) error {
	if datetime.IsFinite(ts) {
		if ts < datetime.MinTimestamp-epochMicros || ts > datetime.MaxTimestamp-epochMicros {
			return datetime.ErrTimestampRange
		}
		ts += epochMicros
	}
	vector.Append(out, ts)
	return nil
}

func int16At(data []byte) int16 { return int16(binary.BigEndian.Uint16(data)) }
func int32At(data []byte) int32 { return int32(binary.BigEndian.Uint32(data)) }
func int64At(data []byte) int64 { return int64(binary.BigEndian.Uint64(data)) }
