package client

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
)

const copyChunkBytes = 64 << 10

// exchange reads a server's answer to one query message.
type exchange struct {
	*remote
	ctx      context.Context
	abandon  func() // Has the server stop the statement.
	text     string
	to       Receiver
	retracts bool

	completed int // Statements of the text that have ended.
	types     []vector.Type
	rows      *vector.BatchBuilder // Received and not yet delivered; nil if there are none.
	rowCount  int
	copied    []byte
	err       error // The first; after it the rest of the answer is only drained.
}

func (x *exchange) run() error {
	for {
		if x.conn.Frontend().ReadBufferLen() == 0 {
			x.deliver() // The next message may be long in coming.
		}
		message, err := x.conn.ReceiveMessage(context.Background())
		if err != nil {
			x.deliver()
			return x.lose(err)
		}
		switch m := message.(type) {
		case *pgproto3.ReadyForQuery:
			return x.err
		case *pgproto3.RowDescription:
			x.start(m)
		case *pgproto3.DataRow:
			x.addRow(m.Values)
		case *pgproto3.CopyData:
			if x.copied = append(x.copied, m.Data...); len(x.copied) >= copyChunkBytes {
				x.deliver()
			}
		case *pgproto3.CopyInResponse:
			if err := x.copyIn(); err != nil {
				return err
			}
		case *pgproto3.CommandComplete:
			x.deliver()
			if string(m.CommandTag) == "DECLARE CURSOR" {
				x.noteCursor()
			}
			x.completed++
			x.tell(func() error { return x.to.End(string(m.CommandTag)) })
		case *pgproto3.NoticeResponse:
			x.deliver()
			x.options.notify(fromServer(pgconn.ErrorResponseToPgError((*pgproto3.ErrorResponse)(m)), x.text))
		case *pgproto3.ErrorResponse:
			x.deliver()
			if x.err == nil {
				x.err = fromServer(pgconn.ErrorResponseToPgError(m), x.text)
			}
		}
	}
}

// tell calls the receiver, unless something has failed.
func (x *exchange) tell(call func() error) {
	if x.err != nil {
		return
	}
	if x.err = call(); x.err != nil {
		x.abandon()
	}
}

func (x *exchange) start(description *pgproto3.RowDescription) {
	header := Header{Columns: make([]vector.Field, len(description.Fields)), Zone: time.UTC, Continuous: x.isContinuous()}
	if zone, err := datetime.LoadZone(x.conn.ParameterStatus("TimeZone")); err == nil {
		header.Zone = zone
	}
	x.types = make([]vector.Type, len(description.Fields))
	for i, field := range description.Fields {
		x.types[i] = vector.Text.Type()
		declared, known := vector.TypeOfOID(field.DataTypeOID)
		if !known {
			declared = x.types[i]
		}
		header.Columns[i] = vector.Field{Name: string(field.Name), Type: declared}
	}
	header.Retracts = x.retracts && len(header.Columns) > 0 && header.Columns[0].Name == "op"
	x.tell(func() error { return x.to.Start(header) })
}

// isContinuous looks for EMIT in the current statement or its cursor, since the protocol has no word for it.
func (x *exchange) isContinuous() bool {
	if text := strings.ToLower(x.text); !strings.Contains(text, "emit") && !strings.Contains(text, "fetch") {
		return false
	}
	switch statement := x.current().(type) {
	case *ast.Query:
		return statement.Emit != nil
	case *ast.Fetch:
		return x.continuous[statement.Cursor]
	}
	return false
}

func (x *exchange) noteCursor() {
	if declared, ok := x.current().(*ast.Declare); ok {
		x.continuous[declared.Name] = declared.Query.Emit != nil
	}
}

// current returns the statement that is being answered, or nil if only the server can parse it.
func (x *exchange) current() ast.Statement {
	statements, err := sql.Parse(x.text)
	if err != nil || x.completed >= len(statements) {
		return nil
	}
	return statements[x.completed]
}

func (x *exchange) addRow(values [][]byte) {
	if len(values) != len(x.types) {
		x.tell(func() error {
			return sqlerr.New(sqlerr.ProtocolViolation, "the server sent a row of %d values for %d columns", len(values), len(x.types))
		})
		return
	}
	if x.rows == nil {
		x.rows = vector.NewBatchBuilder(x.types)
	}
	for i, value := range values {
		if value == nil {
			x.rows.Columns[i].AppendNull()
		} else {
			x.rows.Columns[i].AppendBytes(value)
		}
	}
	if x.rowCount++; x.rowCount == vector.DefaultBatchSize {
		x.deliver()
	}
}

// deliver hands on the rows or COPY data that have gathered.
func (x *exchange) deliver() {
	if x.rows != nil {
		batch := x.rows.Batch()
		batch.Rows, x.rows, x.rowCount = x.rowCount, nil, 0
		x.tell(func() error { return x.to.Rows(batch) })
	}
	if len(x.copied) > 0 {
		x.tell(func() error { return x.to.Copy(x.copied) })
		x.copied = x.copied[:0]
	}
}

// copyIn sends the data of a COPY FROM STDIN. It returns an error only if the connection is lost.
func (x *exchange) copyIn() error {
	data, err := x.options.copyData()
	chunk := make([]byte, copyChunkBytes)
	for err == nil {
		var n int
		if n, err = data.Read(chunk); n > 0 {
			if err := x.send(&pgproto3.CopyData{Data: chunk[:n]}); err != nil {
				return err
			}
		}
		if err == nil {
			err = x.ctx.Err()
		}
	}
	if errors.Is(err, io.EOF) {
		return x.send(&pgproto3.CopyDone{})
	}
	if x.err == nil {
		x.err = sqlerr.From(err)
	}
	return x.send(&pgproto3.CopyFail{Message: sqlerr.From(err).Message})
}
