package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/flowsql/flowsql/internal/client"
	"github.com/flowsql/flowsql/vector"
)

// view is a query's materialized view, and what checking it has found.
type view struct {
	name, query string
	answer      []string // The last batch answer, sorted.
	mostRows    int
	changes     int   // Rounds that changed the answer. With none, the check says little.
	err         error // The first failure, after which it is left alone.
}

func readViews(dir string) ([]*view, error) {
	views := make([]*view, 22)
	for i := range views {
		query, err := os.ReadFile(filepath.Join(dir, fmt.Sprintf("q%02d.sql", i+1)))
		if errors.Is(err, fs.ErrNotExist) {
			query, err = os.ReadFile(filepath.Join(dir, fmt.Sprintf("q%d.sql", i+1)))
		}
		if err != nil {
			return nil, err
		}
		views[i] = &view{name: fmt.Sprint("q", i+1), query: string(query)}
	}
	return views, nil
}

func (v *view) create(conn client.Conn) {
	_, v.err = execute(conn, "CREATE MATERIALIZED VIEW "+v.name+" AS "+v.query)
}

func (v *view) check(conn client.Conn, round int) {
	if v.err != nil {
		return
	}
	got, viewErr := execute(conn, "SELECT * FROM "+v.name)
	want, batchErr := execute(conn, v.query)
	slices.Sort(got.rows)
	slices.Sort(want.rows)
	if err := errors.Join(viewErr, batchErr, difference(got.rows, want.rows)); err != nil {
		v.err = fmt.Errorf("round %d: %w", round, err)
	}
	if round > 0 && !slices.Equal(want.rows, v.answer) {
		v.changes++
	}
	v.answer, v.mostRows = want.rows, max(v.mostRows, len(want.rows))
}

// difference names the first row that only one of two sorted lists has.
func difference(view, batch []string) error {
	for len(view) > 0 && len(batch) > 0 && view[0] == batch[0] {
		view, batch = view[1:], batch[1:]
	}
	switch {
	case len(view) > 0 && (len(batch) == 0 || view[0] < batch[0]):
		return fmt.Errorf("the view has the extra row %s", view[0])
	case len(batch) > 0:
		return fmt.Errorf("the view lacks the row %s", batch[0])
	}
	return nil
}

// outcome is the rows that statements returned, as text, and the number that they inserted or deleted.
type outcome struct {
	client.Discard
	rows     []string
	affected int
}

func execute(conn client.Conn, sql string) (*outcome, error) {
	o := &outcome{}
	return o, conn.Run(context.Background(), sql, o)
}

func (o *outcome) Rows(batch *vector.Batch) error {
	for _, values := range client.Texts(batch, client.Header{Zone: time.UTC}, "NULL") {
		o.rows = append(o.rows, strings.Join(values, "|"))
	}
	return nil
}

func (o *outcome) End(tag string) error {
	for _, format := range []string{"INSERT 0 %d", "DELETE %d"} {
		var rows int
		if _, err := fmt.Sscanf(tag, format, &rows); err == nil {
			o.affected += rows
		}
	}
	return nil
}
