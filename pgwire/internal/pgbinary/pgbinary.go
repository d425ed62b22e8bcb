// Package pgbinary reads and writes values of every type in PostgreSQL's binary format.
//
// Numbers are big-endian, and dates and timestamps count from 2000-01-01. Nothing keeps
// or changes the bytes it is given. An Encoder and its formatters belong to one goroutine.
package pgbinary

import (
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
)

const (
	epochDays    = 10957 // From 1970 to 2000.
	epochMicros  = epochDays * datetime.MicrosPerDay
	jsonbVersion = 1
	nullLength   = -1
)

// OID returns the number by which a client knows a type. A literal that nothing gave a type is text.
func OID(t vector.Type) uint32 {
	if t.Kind == vector.Unknown {
		t = vector.Text.Type()
	}
	return t.OID()
}

// Size returns the bytes in each value of a type, or -1 if that varies.
func Size(t vector.Type) int16 {
	switch t.Kind {
	case vector.Bool:
		return 1
	case vector.Int2:
		return 2
	case vector.Int4, vector.Float4, vector.Date:
		return 4
	case vector.Int8, vector.Float8, vector.Time, vector.Timestamp, vector.TimestampTZ:
		return 8
	case vector.Interval, vector.UUID:
		return 16
	}
	return -1
}
