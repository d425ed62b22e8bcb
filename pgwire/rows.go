package pgwire

import (
	"encoding/binary"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/pgbinary"
	"github.com/flowsql/flowsql/vector/pgtext"
)

const maxRowBytes = 1 << 30

func errRowTooLarge(size int) error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "a row of %d bytes is too large to send", size)
}

func rowDescription(columns []vector.Field, codes formats) *pgproto3.RowDescription {
	fields := make([]pgproto3.FieldDescription, len(columns))
	for i, column := range columns {
		fields[i] = pgproto3.FieldDescription{
			Name: []byte(cString(column.Name)), DataTypeOID: pgbinary.OID(column.Type),
			TableOID: column.Origin.Relation, TableAttributeNumber: column.Origin.Column,
			DataTypeSize: max(column.Type.Length(), -1), TypeModifier: column.Type.Modifier(), Format: codes.of(i),
		}
	}
	return &pgproto3.RowDescription{Fields: fields}
}

// sendRows writes a DataRow for each row, straight into the outbox. Types and formats are chosen once for the batch.
func sendRows(out *outbox, batch *vector.Batch, codes formats, zone *time.Location) error {
	type column struct {
		valid  vector.Bitmap
		format pgtext.Formatter
	}
	var encoder pgbinary.Encoder
	columns := make([]column, len(batch.Columns))
	for i, v := range batch.Columns {
		if codes.of(i) == pgproto3.BinaryFormat {
			columns[i] = column{v.Validity(), encoder.Formatter(v)}
		} else {
			columns[i] = column{v.Validity(), pgtext.NewFormatter(v, zone)}
		}
	}
	for row := range batch.Rows {
		start := len(out.buffer)
		buffer := binary.BigEndian.AppendUint16(append(out.buffer, 'D', 0, 0, 0, 0), uint16(len(columns)))
		for _, c := range columns {
			buffer = pgbinary.AppendField(buffer, c.valid, c.format, row)
		}
		if err := encoder.Err(); err != nil {
			return err
		}
		if len(buffer)-start > maxRowBytes {
			return errRowTooLarge(len(buffer) - start)
		}
		binary.BigEndian.PutUint32(buffer[start+1:], uint32(len(buffer)-start-1))
		out.buffer = buffer
		out.flushIfFull()
	}
	return nil
}
