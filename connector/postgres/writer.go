package postgres

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/format"
	"github.com/flowsql/flowsql/connector/internal/changelog"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/vector"
)

// The temporary tables through which rows reach a table with a key.
const stagedRows, stagedKeys = "pg_temp.flowsql_rows", "pg_temp.flowsql_keys"

// flushSize is the bytes of rows at which they are sent on, within the transaction.
const flushSize = 8 << 20

// writer has one transaction for each commit.
type writer struct {
	*sink
	conn
	target, progress string // Quoted names.
	keyPlaces        []int  // Nil if rows are only appended.
	insert, remove   string // Statements that apply what is staged.

	claim
	inTransaction bool
	added         []*vector.Batch // Of a query that withdraws nothing.
	addedSize     int
	net           *net // Of one that does.
}

// claim is a sink's row of the progress table.
type claim struct {
	Position int64
	Epoch    int64 // Counts writers. Only the latest can commit.
}

func (s *sink) newWriter(ctx context.Context, c conn) (*writer, error) {
	t, err := c.describe(ctx, s.name)
	if err != nil {
		return nil, err
	}
	names := codec.Names(s.output.Columns)
	if _, err := t.find(names); err != nil {
		return nil, err
	}
	key, err := s.keyOf(t)
	if err != nil {
		return nil, err
	}
	w := &writer{sink: s, conn: c, target: t.quoted(), progress: quote(t.Schema) + "." + progressTable}
	w.insert = fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT * FROM %s", w.target, quoteAll(names), stagedRows)
	setup := w.stage(stagedRows, names)
	if key != nil {
		w.keyPlaces, setup = placesOf(key, s.output.Columns), setup+w.stage(stagedKeys, key)
		w.insert += onConflict(key, names)
		w.remove = fmt.Sprintf("DELETE FROM %s WHERE (%s) IN (TABLE %s)", w.target, quoteAll(key), stagedKeys)
	}
	if s.output.Retracts {
		w.net = newNet(s.output.Columns)
	}
	if _, err := c.describe(ctx, w.progress); codeOf(err) == undefinedTable { // IF NOT EXISTS alone would need the right to create.
		setup += "CREATE TABLE IF NOT EXISTS " + w.progress + " (sink text PRIMARY KEY, position bigint NOT NULL, epoch bigint NOT NULL);"
	}
	// The engine forgets rows once they are committed, so that must mean on disk. A writer that has vanished must lose its locks.
	_, err = c.exec(ctx, setup+`SET idle_in_transaction_session_timeout = '5min';
		SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`)
	return w, err
}

func (w *writer) stage(name string, columns []string) string {
	return fmt.Sprintf("CREATE TEMPORARY TABLE %s ON COMMIT DELETE ROWS AS SELECT %s FROM %s WITH NO DATA;", name, quoteAll(columns), w.target)
}

func onConflict(key, names []string) string {
	clause := " ON CONFLICT (" + quoteAll(key) + ") DO "
	others := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(key, name) })
	if len(others) == 0 {
		return clause + "NOTHING"
	}
	return clause + "UPDATE SET " + joinEach(others, ", ", func(name string) string { return quote(name) + " = excluded." + quote(name) })
}

// takeOver waits for the row's lock, so it sees any commit that a former writer has under way, and bars all later ones.
func (w *writer) takeOver(ctx context.Context) error {
	_, err := w.get(ctx, &w.claim, "INSERT INTO "+w.progress+" AS p VALUES ($1, 0, 1) ON CONFLICT (sink) DO UPDATE SET epoch = p.epoch + 1 RETURNING to_json(p)", w.output.ID)
	return err
}

func (*writer) Patience() time.Duration { return 0 }
func (w *writer) Close()                { w.close() }

func (w *writer) Write(ctx context.Context, rows *vector.Batch) (isFull bool, err error) {
	if w.net != nil {
		w.net.add(rows)
		return false, nil
	}
	w.added = append(w.added, rows)
	for _, column := range rows.Columns {
		w.addedSize += column.Size()
	}
	if w.addedSize >= flushSize {
		err = w.flush(ctx)
	}
	return false, judge(err)
}

func (w *writer) Prepare(ctx context.Context, position int64) (token []byte, err error) {
	w.Position = position
	return nil, judge(w.flush(ctx))
}

func (w *writer) Commit(ctx context.Context) error {
	claimed, err := w.exec(ctx, fmt.Sprintf("UPDATE %s SET position = %d WHERE sink = %s AND epoch = %d", w.progress, w.Position, literal(w.output.ID), w.Epoch))
	if err != nil {
		return err
	}
	if claimed == 0 {
		return connector.Errorf(connector.NotReady, "another writer has taken the sink's place in %s", w.progress)
	}
	_, err = w.exec(ctx, "COMMIT")
	w.inTransaction = false
	return judge(err)
}

// judge marks an error as permanent if the rows are its cause.
func judge(err error) error {
	if code := codeOf(err); len(code) > 2 && slices.Contains([]connector.Code{"0A", "21", "22", "23", "44", "54", "P0"}, code[:2]) {
		return connector.Permanent{Cause: err}
	}
	return err
}

func (w *writer) flush(ctx context.Context) error {
	if !w.inTransaction {
		if _, err := w.exec(ctx, "BEGIN"); err != nil {
			return err
		}
		w.inTransaction = true
	}
	if w.net != nil {
		added, removed, err := w.net.take(w.keyPlaces)
		if err != nil {
			return err
		}
		// Without statistics PostgreSQL would scan the whole table for a few keys.
		if err := w.apply(ctx, stagedKeys, w.keyPlaces, removed, "ANALYZE "+stagedKeys+"; "+w.remove); err != nil {
			return err
		}
		return w.upsert(ctx, added)
	}
	if len(w.added) == 0 {
		return nil
	}
	rows := vector.Concat(w.added)
	if w.added, w.addedSize = nil, 0; w.keyPlaces == nil {
		return w.copyIn(ctx, w.target, w.output.Columns, rows)
	}
	return w.upsert(ctx, rows.Filter(changelog.LastOfEachKey(rows.Select(w.keyPlaces))))
}

func (w *writer) upsert(ctx context.Context, rows *vector.Batch) error {
	hasKey := vector.ValidInAll(rows.Rows, rows.Select(w.keyPlaces).Columns...)
	for row := range rows.Rows {
		if !hasKey.IsValid(row) {
			return connector.Errorf(notNullViolation, "a row for %s has a NULL in its key", w.target).WithHint("Filter such rows out, or use coalesce.")
		}
	}
	return w.apply(ctx, stagedRows, codec.AllColumns(w.output.Columns), rows, w.insert)
}

// apply stages some columns of the rows, and runs statements that read them.
func (w *writer) apply(ctx context.Context, staged string, columns []int, rows *vector.Batch, statements string) error {
	if rows.Rows == 0 {
		return nil
	}
	if err := w.copyIn(ctx, staged, vector.Gather(w.output.Columns, columns), rows.Select(columns)); err != nil {
		return err
	}
	_, err := w.exec(ctx, statements+"; DELETE FROM "+staged)
	return err
}

func (w *writer) copyIn(ctx context.Context, table string, fields []vector.Field, rows *vector.Batch) error {
	const rowsAtOnce = 32 * vector.DefaultBatchSize
	encoder, err := format.NewEncoder(nil, fields, w.output.Zone)
	if err != nil {
		return err
	}
	for from := 0; from < rows.Rows; from += rowsAtOnce {
		lines, _, err := encoder.Encode(rows.Slice(from, min(from+rowsAtOnce, rows.Rows)))
		if err != nil {
			return err
		}
		if _, err := w.pg.CopyFrom(ctx, bytes.NewReader(lines), "COPY "+table+" ("+quoteAll(codec.Names(fields))+") FROM STDIN"); err != nil {
			return translate(err)
		}
	}
	return nil
}
