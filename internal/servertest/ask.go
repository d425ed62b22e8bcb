package servertest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/flowsql/flowsql/internal/testenv"
)

// Ask returns rows as enginetest does, from any server that speaks PostgreSQL's protocol, over a connection of its own.
func Ask(ctx context.Context, url, statements string) (string, error) {
	conn, err := pgconn.Connect(ctx, url)
	if err != nil {
		return "", err
	}
	results, err := conn.Exec(ctx, statements).ReadAll()
	var rows []string
	for _, result := range results {
		for _, row := range result.Rows {
			values := make([]string, len(row))
			for i, value := range row {
				if values[i] = string(value); value == nil {
					values[i] = "NULL"
				}
			}
			rows = append(rows, strings.Join(values, " "))
		}
	}
	return strings.Join(rows, "; "), errors.Join(err, conn.Close(ctx))
}

// Await asks until a query gives the wanted rows, for up to a minute.
func Await(t testing.TB, url, query, want string) {
	t.Helper()
	testenv.Await(t, 10*time.Millisecond, time.Minute, func() error {
		if got, err := Ask(t.Context(), url, query); got != want || err != nil {
			return fmt.Errorf("%s: got %q (error %v), want %q", query, got, err, want)
		}
		return nil
	})
}
