package avro

import (
	"encoding/hex"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/decimal"
)

// Clock is what an integer means that stands for a date, a time or a length of time.
type Clock struct {
	Kind  vector.Kind
	Nanos int64 // In one unit. A date counts days.
}

// The units of a Clock.
const (
	Nanosecond  = 1
	Microsecond = 1000
	Millisecond = 1000 * Microsecond
)

var clocks = map[string]Clock{
	"date":                   {Kind: vector.Date},
	"time-millis":            {vector.Time, Millisecond},
	"time-micros":            {vector.Time, Microsecond},
	"timestamp-millis":       {vector.TimestampTZ, Millisecond},
	"timestamp-micros":       {vector.TimestampTZ, Microsecond},
	"timestamp-nanos":        {vector.TimestampTZ, Nanosecond},
	"local-timestamp-millis": {vector.Timestamp, Millisecond},
	"local-timestamp-micros": {vector.Timestamp, Microsecond},
	"local-timestamp-nanos":  {vector.Timestamp, Nanosecond},

	"org.apache.kafka.connect.data.Date":      {Kind: vector.Date},
	"org.apache.kafka.connect.data.Time":      {vector.Time, Millisecond},
	"org.apache.kafka.connect.data.Timestamp": {vector.TimestampTZ, Millisecond},

	"io.debezium.time.Date":           {Kind: vector.Date},
	"io.debezium.time.Time":           {vector.Time, Millisecond},
	"io.debezium.time.MicroTime":      {vector.Time, Microsecond},
	"io.debezium.time.NanoTime":       {vector.Time, Nanosecond},
	"io.debezium.time.Timestamp":      {vector.Timestamp, Millisecond},
	"io.debezium.time.MicroTimestamp": {vector.Timestamp, Microsecond},
	"io.debezium.time.NanoTimestamp":  {vector.Timestamp, Nanosecond},
	"io.debezium.time.MicroDuration":  {vector.Interval, Microsecond},
	"io.debezium.time.NanoDuration":   {vector.Interval, Nanosecond},
}

// ClockNamed finds a logical type of Avro, or a semantic type of Kafka Connect or Debezium.
func ClockNamed(name string) (Clock, bool) {
	c, found := clocks[name]
	return c, found
}

// AppendJSON appends what n stands for, as a JSON string that SQL can read. Nanoseconds are rounded down.
func (c Clock) AppendJSON(dst []byte, n int64) ([]byte, error) {
	const (
		day      = 24 * 3600 * 1e6
		infinity = 9223372036825200000 // From here on, as Debezium has it.
		lastDay  = 100_000_000         // Well within what a timestamp holds.
	)
	dst = append(dst, '"')
	switch isDate := c.Kind == vector.Date; {
	case c.Kind.IsTimestamp() && n >= infinity, isDate && n == math.MaxInt32:
		return append(dst, `infinity"`...), nil
	case c.Kind.IsTimestamp() && n <= -infinity, isDate && n == math.MinInt32:
		return append(dst, `-infinity"`...), nil
	case isDate && n >= -lastDay && n <= lastDay:
		return append(datetime.AppendDate(dst, int32(n)), '"'), nil
	case isDate:
		return dst, c.errRange(n)
	}
	micros := n / 1000
	if factor := c.Nanos / Microsecond; factor > 0 {
		if limit := lastDay * day / factor; n > limit || n < -limit {
			return dst, c.errRange(n)
		}
		micros = n * factor
	} else if n%1000 < 0 {
		micros--
	}
	switch c.Kind {
	case vector.Time:
		if micros < 0 || micros > day {
			return dst, c.errRange(n)
		}
		dst = datetime.AppendTime(dst, micros)
	case vector.Interval:
		dst = append(strconv.AppendInt(dst, micros, 10), " microseconds"...)
	default:
		dst = datetime.AppendTimestampTZ(dst, micros, time.UTC) // A column without a zone ignores the offset.
	}
	return append(dst, '"'), nil
}

func (c Clock) errRange(n int64) error {
	return sqlerr.New(sqlerr.DataException, "%d is out of range for type %s", n, c.Kind)
}

// AppendDecimal appends a number, given its scale and its unscaled value in big-endian two's complement.
func AppendDecimal(dst, unscaled []byte, scale int) ([]byte, error) {
	const longest = 64 // Far more digits than a numeric holds, and few enough to print quickly.
	if len(unscaled) == 0 || len(unscaled) > longest {
		return dst, sqlerr.New(sqlerr.DataException, "a decimal of %d bytes is out of range", len(unscaled))
	}
	if len(unscaled) <= 8 {
		n := int64(int8(unscaled[0]))
		for _, b := range unscaled[1:] {
			n = n<<8 | int64(b)
		}
		if scale >= 0 && scale <= vector.MaxNarrowDigits && len(unscaled) < 8 {
			return decimal.AppendNarrow(dst, n, scale), nil
		}
		dst = strconv.AppendInt(dst, n, 10)
	} else {
		n := new(big.Int).SetBytes(unscaled)
		if int8(unscaled[0]) < 0 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))))
		}
		dst = n.Append(dst, 10)
	}
	if scale == 0 {
		return dst, nil
	}
	return strconv.AppendInt(append(dst, 'e'), -int64(scale), 10), nil
}

// AppendBytes appends bytes as a JSON string that a bytea column reads.
func AppendBytes(dst, value []byte) []byte {
	return append(hex.AppendEncode(append(dst, `"\\x`...), value), '"')
}
