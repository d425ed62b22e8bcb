package property

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"pgregory.net/rapid"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/internal/client"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/pgtext"
)

// result is the rows of a statement, each as its values' text with bars between.
type result struct {
	client.Discard
	hasOp bool
	rows  []string
}

func (r *result) Start(header client.Header) error {
	r.hasOp = header.Columns[0].Name == "op"
	return nil
}

func (r *result) Rows(batch *vector.Batch) error {
	lines := make([][]byte, batch.Rows)
	for _, column := range batch.Columns {
		format := pgtext.NewFormatter(column, time.UTC)
		for i := range lines {
			if lines[i] = append(lines[i], '|'); column.IsNull(i) {
				lines[i] = append(lines[i], "NULL"...)
			} else {
				lines[i] = format(lines[i], i)
			}
		}
	}
	for _, line := range lines {
		r.rows = append(r.rows, string(line[1:]))
	}
	return nil
}

func run(conn client.Conn, sql string) (*result, error) {
	rows := &result{}
	return rows, conn.Run(context.Background(), sql, rows)
}

// bag counts the copies of each row.
type bag map[string]int

func bagOf(rows []string) bag {
	b := bag{}
	for _, row := range rows {
		b[row]++
	}
	return b
}

// fold applies a continuous query's output in order.
func (b bag) fold(output *result) error {
	for _, row := range output.rows {
		op := "+"
		if output.hasOp {
			op, row, _ = strings.Cut(row, "|")
		}
		switch {
		case op == "+":
			b[row]++
		case b[row] == 0:
			return fmt.Errorf("%s was withdrawn before it was added, in:\n%s", row, strings.Join(output.rows, "\n"))
		case b[row] == 1:
			delete(b, row)
		default:
			b[row]--
		}
	}
	return nil
}

// differences lists the rows of which two bags have unequal numbers.
func differences(got, want bag) string {
	all := maps.Clone(got)
	maps.Copy(all, want)
	var list strings.Builder
	for _, row := range slices.Sorted(maps.Keys(all)) {
		if got[row] != want[row] {
			fmt.Fprintf(&list, "%s: got %d, want %d\n", row, got[row], want[row])
		}
	}
	return list.String()
}

func drawOptions(t *rapid.T) flowsql.Options {
	return flowsql.Options{
		BatchSize: rapid.SampledFrom([]int{vector.DefaultBatchSize, 1, 2, 3, 7}).Draw(t, "batch size"),
		Threads:   rapid.IntRange(1, 4).Draw(t, "threads"),
	}
}

// session is a fresh engine on a manual clock. It keeps its statements, to show them on a failure.
type session struct {
	t           *rapid.T
	conn        client.Conn
	script      []string
	hasLateRows bool
}

func newSession(t *rapid.T, options flowsql.Options) *session {
	s := &session{t: t, script: []string{fmt.Sprintf("-- batch size %d, threads %d", options.BatchSize, options.Threads)}}
	conn, err := client.Embed(options, file.Nowhere(), client.Options{OnNotice: func(notice *sqlerr.Error) {
		s.hasLateRows = s.hasLateRows || strings.Contains(notice.Message, "too late")
	}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := conn.Close(); err != nil {
			t.Error(err)
		}
	})
	s.conn = conn
	s.do("ADVANCE CLOCK TO " + timestamp(0))
	return s
}

func (s *session) fail(format string, args ...any) {
	s.t.Fatalf("%s\nafter:\n%s", fmt.Sprintf(format, args...), strings.Join(s.script, "\n"))
}

// do runs statements that must succeed, and returns the rows of all.
func (s *session) do(statements ...string) *result {
	rows := &result{}
	for _, sql := range statements {
		s.script = append(s.script, sql+";")
		if err := s.conn.Run(context.Background(), sql, rows); err != nil {
			s.fail("%v", err)
		}
	}
	return rows
}

// offer runs statements up to the first that the engine refuses as not supported.
func (s *session) offer(statements ...string) (refusal error) {
	for _, sql := range statements {
		s.script = append(s.script, sql+";")
		if _, err := run(s.conn, sql); err != nil {
			if sqlerr.From(err).Code != sqlerr.FeatureNotSupported {
				s.fail("%v", err)
			}
			return fmt.Errorf("%w, in: %s", err, sql)
		}
	}
	return nil
}

// read returns the rows of a batch query, and leaves it out of the script.
func (s *session) read(query string) bag {
	rows, err := run(s.conn, query)
	if err != nil {
		s.fail("%v, in: %s", err, query)
	}
	return bagOf(rows.rows)
}

// fetch folds a cursor's new output into a bag, and returns that output.
func (s *session) fetch(cursor string, into bag) *result {
	output := s.do("FETCH ALL FROM " + cursor)
	if err := into.fold(output); err != nil {
		s.fail("cursor %s: %v", cursor, err)
	}
	return output
}

func (s *session) expect(what string, got, want bag) {
	if !maps.Equal(got, want) {
		s.fail("%s differs:\n%s", what, differences(got, want))
	}
}
