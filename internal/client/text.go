package client

import (
	"context"
	"errors"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/pgtext"
)

// Ask runs a query of the client's own, and returns its rows as text, with "" for NULL.
// Its failure does not fail the open transaction.
func Ask(ctx context.Context, conn Conn, query string) ([][]string, error) {
	const savepoint = "SAVEPOINT flowsql_client"
	var answer textRows
	if conn.Status() != flowsql.InTransaction {
		err := conn.Run(ctx, query, &answer)
		return answer.rows, err
	}
	lasting := context.WithoutCancel(ctx)
	if err := conn.Run(lasting, savepoint, Discard{}); err != nil {
		return nil, err
	}
	err := conn.Run(ctx, query, &answer)
	if undoErr := conn.Run(lasting, "ROLLBACK TO "+savepoint+"; RELEASE "+savepoint, Discard{}); undoErr != nil {
		return nil, errors.Join(err, undoErr)
	}
	return answer.rows, err
}

type textRows struct {
	Discard
	header Header
	rows   [][]string
}

func (t *textRows) Start(header Header) error {
	t.header = header
	return nil
}

func (t *textRows) Rows(batch *vector.Batch) error {
	t.rows = append(t.rows, Texts(batch, t.header, "")...)
	return nil
}

// Texts returns the rows of a batch as PostgreSQL prints them.
func Texts(batch *vector.Batch, header Header, null string) [][]string {
	rows := make([][]string, batch.Rows)
	for i := range rows {
		rows[i] = make([]string, len(batch.Columns))
	}
	var text []byte
	for i, column := range batch.Columns {
		format := pgtext.NewFormatter(column, header.Zone)
		for row, cells := range rows {
			if cells[i] = null; !column.IsNull(row) {
				text = format(text[:0], row)
				cells[i] = string(text)
			}
		}
	}
	return rows
}
