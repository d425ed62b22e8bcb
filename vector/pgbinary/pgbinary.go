// Package pgbinary reads and writes values of every type in PostgreSQL's binary format.
//
// Numbers are big-endian, and dates and timestamps count from 2000-01-01. Nothing keeps
// or changes the bytes it is given. A Parser, and an Encoder with its formatters, belong to one goroutine.
package pgbinary

import (
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
)

const (
	epochDays    = 10957 // From 1970 to 2000.
	epochMicros  = epochDays * datetime.MicrosPerDay
	jsonbVersion = 1
)

// NullLength stands for a NULL where the length of a value would.
const NullLength = -1

// OID returns the number by which a client knows a type. A literal that nothing gave a type is text.
func OID(t vector.Type) uint32 {
	if t.Kind == vector.Unknown {
		t = vector.Text.Type()
	}
	return t.OID()
}
