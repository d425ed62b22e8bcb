//go:build unix

package differential

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

// trial is a statement, with what SQL leaves open about its outcome.
type trial struct {
	sql     string
	ordered bool // Its ORDER BY settles the place of every row.
	// byValue is set if any of several equal numbers, such as 1.0 and 1.00, may stand for them all,
	// and floats may be added in any order.
	byValue bool
	// mayFail is set if a part that fails need not be evaluated.
	mayFail bool
}

// mostRows stops a query that would never end.
const mostRows = 1 << 20

type outcome struct {
	columns []string
	rows    []string
	err     *pgconn.PgError
}

func run(t *testing.T, conn *pgconn.PgConn, trial trial) outcome {
	var o outcome
	results := conn.Exec(t.Context(), trial.sql)
	for results.NextResult() {
		reader := results.ResultReader()
		fields := reader.FieldDescriptions()
		for _, field := range fields {
			o.columns = append(o.columns, fmt.Sprintf("%s %d", field.Name, field.DataTypeOID))
		}
		for reader.NextRow() {
			cells := make([]string, len(fields))
			for i, value := range reader.Values() {
				if cells[i] = string(value); value == nil {
					cells[i] = "∅"
				} else if trial.byValue {
					cells[i] = canonical(cells[i], fields[i].DataTypeOID)
				}
			}
			if o.rows = append(o.rows, strings.Join(cells, " | ")); len(o.rows) > mostRows {
				t.Fatalf("%s: more than %d rows from %s", trial.sql, mostRows, conn.Conn().RemoteAddr())
			}
		}
	}
	if err := results.Close(); err != nil && !errors.As(err, &o.err) {
		t.Fatalf("%s: %v", trial.sql, err)
	}
	if !trial.ordered {
		slices.Sort(o.rows)
	}
	return o
}

func canonical(number string, oid uint32) string {
	switch {
	case oid == pgtype.NumericOID && strings.Contains(number, "."):
		return strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
	case oid == pgtype.Float4OID, oid == pgtype.Float8OID:
		value, _ := strconv.ParseFloat(number, 64)
		return fmt.Sprint(math.Round(value*1e4) + 0)
	}
	return number
}

// compare describes how two outcomes differ, or returns "".
func compare(want, got outcome) string {
	sides := func(want, got any) string { return fmt.Sprintf("  PostgreSQL: %v\n  FlowSQL:    %v", want, got) }
	switch {
	case want.err != nil && got.err != nil && want.err.Code == got.err.Code:
		return ""
	case want.err != nil || got.err != nil:
		return sides(want, got)
	case !slices.Equal(want.columns, got.columns):
		return sides(want.columns, got.columns)
	case slices.Equal(want.rows, got.rows):
		return ""
	}
	for len(want.rows) > 0 && len(got.rows) > 0 && want.rows[0] == got.rows[0] {
		want.rows, got.rows = want.rows[1:], got.rows[1:]
	}
	return sides(want, got)
}

func (o outcome) String() string {
	if o.err != nil {
		return o.err.Code + " " + o.err.Message
	}
	return fmt.Sprintf("%q (%d rows)", o.rows[:min(len(o.rows), 3)], len(o.rows))
}
