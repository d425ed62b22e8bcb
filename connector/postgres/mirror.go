package postgres

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/vector"
)

// mirror follows a table: a snapshot from the point at which its slot starts, and then the slot's changes.
type mirror struct {
	*source
	key             []string
	slot            string
	publication     string
	ownsPublication bool
	checkInterval   time.Duration
}

// position is a mirror's offset, which data directories hold as JSON.
// The slot is never confirmed beyond the stored LSN, so a slot that is ahead of it has lost changes.
type position struct {
	LSN   pglogrepl.LSN
	Shape []byte
	Types []columnType
}

const startAnew = "Drop the table in FlowSQL and create it again."

// errStale says that the log cannot bring the copy up to date.
var errStale = errors.New("the copy needs a new snapshot")

func newMirror(s *source, d connector.Definition) *mirror {
	m := &mirror{source: s, key: d.Key, slot: "flowsql_" + strings.ToLower(d.ID), ownsPublication: !d.Options.Has("publication")}
	m.publication = d.Options.String("publication", m.slot)
	if m.checkInterval = d.Options.Duration("check_interval", 5*time.Second); m.checkInterval == 0 {
		d.Options.Fail(connector.Errorf(connector.BadOption, "check_interval must be more than zero"))
	}
	return m
}

func (m *mirror) Key() []string { return m.key }

// inspect finds the key, and tries all that a run will need, leaving nothing behind: the CREATE may yet be rolled back.
func (m *mirror) inspect(ctx context.Context, c conn, t *table) error {
	var level string
	if _, err := c.get(ctx, &level, "SELECT to_json(current_setting('wal_level'))"); err != nil {
		return err
	}
	if level != "logical" {
		return connector.Errorf(connector.NotReady, "PostgreSQL's wal_level is %q, and following a table needs \"logical\"", level).
			WithHint("In PostgreSQL, run ALTER SYSTEM SET wal_level = logical, and restart it.")
	}
	if err := m.chooseKey(t); err != nil {
		return err
	}
	if _, err := m.describe(ctx, c); err != nil {
		return err
	}
	if m.ownsPublication {
		if _, err := c.exec(ctx, "BEGIN; "+m.createPublication(t)+"; ROLLBACK"); err != nil {
			return withHint(err, "42501", "Have the table's owner create a publication of it, and name that in the option publication.")
		}
	}
	sender, err := m.server.connect(ctx, replication)
	if err != nil {
		return withHint(err, "42501", "In PostgreSQL, give the user the attribute REPLICATION.")
	}
	sender.close()
	return nil
}

func (m *mirror) chooseKey(t *table) error {
	if m.key == nil {
		if m.key = t.IdentityKey; m.key == nil {
			m.key = t.PrimaryKey
		}
	}
	if m.key == nil {
		return connector.Errorf(connector.NotReady, "the PostgreSQL table %s has no key by which to follow it", t.quoted()).
			WithHint("Give it a primary key that is not deferrable, or a unique index and REPLICA IDENTITY USING INDEX.")
	}
	columns, err := t.find(m.key)
	if err != nil {
		return err
	}
	for i, place := range placesOf(m.key, m.columns) {
		if place < 0 {
			return connector.Errorf(undefinedColumn, "following %s needs its key's column %q", t.quoted(), m.key[i]).WithHint("Declare that column too.")
		}
		if declared := m.columns[place].Type; declared.Kind != vector.Text && !columns[i].isKeptBy(declared) {
			return connector.Errorf(datatypeMismatch, "the key's column %q might not tell rows apart as %s", m.key[i], declared).
				WithHint("Declare it as %s.", columns[i].inferredType())
		}
	}
	return nil
}

func (m *mirror) createPublication(t *table) string {
	return "CREATE PUBLICATION " + quote(m.publication) + " FOR TABLE " + t.quoted()
}

// run is one call of Run.
type run struct {
	*mirror
	to      connector.Copy
	catalog conn
	table   *published
	at      position // As last committed.
}

func (m *mirror) Run(ctx context.Context, offset []byte, to connector.Copy) (err error) {
	r := &run{mirror: m, to: to}
	if r.catalog, err = m.server.connect(ctx, ordinary); err != nil {
		return err
	}
	defer r.catalog.close()
	if offset != nil {
		if err := json.Unmarshal(offset, &r.at); err != nil {
			return connector.Permanent{Cause: err}
		}
	}
	if err = r.checkTable(ctx); err == nil {
		err = r.checkSlot(ctx)
	}
	for {
		if errors.Is(err, errStale) {
			err = r.snapshot(ctx)
		}
		if err != nil {
			return err
		}
		err = r.stream(ctx)
	}
}

// checkTable looks for changes that only the catalog shows.
func (r *run) checkTable(ctx context.Context) (err error) {
	if r.table, err = r.describe(ctx, r.catalog); err != nil {
		return err
	}
	for i, former := range r.at.Types {
		if r.table.columns[i].Type != former {
			return r.changed(i, "has changed its type")
		}
	}
	if !bytes.Equal(r.table.shape(), r.at.Shape) {
		return errStale
	}
	return nil
}

func (r *run) changed(column int, how string) error {
	return connector.Permanent{Cause: connector.Errorf(datatypeMismatch, "the column %q of the PostgreSQL table %s %s",
		r.columns[column].Name, r.table.quoted(), how).WithHint(startAnew)}
}

// checkSlot finds a slot that is gone, invalidated or moved on, or a server that has gone back in time.
func (r *run) checkSlot(ctx context.Context) error {
	found, err := r.catalog.get(ctx, new(bool), `SELECT 'true' FROM pg_replication_slots
		WHERE slot_name = $1 AND wal_status <> 'lost' AND $2::pg_lsn BETWEEN confirmed_flush_lsn AND pg_current_wal_lsn()`, r.slot, r.at.LSN.String())
	if err == nil && !found {
		return errStale
	}
	return err
}

func (r *run) commit(at position) error {
	offset, err := json.Marshal(at)
	if err == nil {
		err = r.to.Commit(offset)
	}
	if err == nil {
		r.at = at
	}
	return err
}

// snapshot replaces the slot, and then all the rows in one commit.
func (r *run) snapshot(ctx context.Context) error {
	sender, err := r.server.connect(ctx, replication)
	if err != nil {
		return err
	}
	defer sender.close()
	if err := r.drop(ctx, sender); err != nil {
		return err
	}
	if r.ownsPublication { // It must be older than the slot, which sees the catalog as it was at each change.
		if _, err := r.catalog.exec(ctx, r.createPublication(r.table.table)); err != nil {
			return err
		}
	}
	if err := r.checkTable(ctx); !errors.Is(err, errStale) && err != nil {
		return err
	}
	// Unlike the changes, a snapshot would be filtered by a row security policy. With row_security off that is an error.
	const unhurried = "SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0; SET row_security = off"
	if _, err := sender.exec(ctx, unhurried+"; BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ"); err != nil {
		return err
	}
	slot, err := pglogrepl.CreateReplicationSlot(ctx, sender.pg, r.slot, "pgoutput", pglogrepl.CreateReplicationSlotOptions{SnapshotAction: "USE_SNAPSHOT"})
	if err != nil {
		return translate(err)
	}
	at := position{Shape: r.table.shape(), Types: r.table.types()}
	if at.LSN, err = pglogrepl.ParseLSN(slot.ConsistentPoint); err != nil {
		return err
	}
	if err := r.copyRows(ctx, sender); err != nil {
		// The slot is of no more use, and would hold the log for as long as the trouble lasts. Failing this, the next attempt drops it.
		sender.close()
		_ = r.Release(ctx)
		return err
	}
	// A table that has been rewritten looks empty to an older snapshot.
	after, err := r.describe(ctx, r.catalog)
	if err != nil {
		return err
	}
	if !slices.EqualFunc(after.Leaves, r.table.Leaves, func(a, b leaf) bool { return a.File == b.File }) {
		return connector.Errorf(connector.NotReady, "the PostgreSQL table %s was altered while it was being copied", r.table.quoted())
	}
	return r.commit(at)
}

func (r *run) copyRows(ctx context.Context, from conn) error {
	scan := connector.Scan{Columns: placesOf(namesOf(r.columns), r.columns), SkipErrors: true}
	rows, err := r.read(ctx, scan, func(ctx context.Context, out io.Writer) error { return r.copyOut(ctx, from, r.table.table, scan, out) })
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for err = r.to.Clear(); err == nil; {
		var morsel connector.Morsel
		if morsel, err = rows.Next(); err == nil {
			err = r.add(morsel)
		} else if errors.Is(err, io.EOF) {
			return nil
		}
	}
	return err
}

func (r *run) add(morsel connector.Morsel) error {
	chunk, err := morsel.Decode()
	if err != nil {
		return connector.Permanent{Cause: err}
	}
	for _, row := range chunk.Rejected {
		if err := r.to.Reject(row); err != nil {
			return err
		}
	}
	for _, batch := range chunk.Batches {
		if err := r.to.Add(batch); err != nil {
			return err
		}
	}
	return nil
}

func (m *mirror) Release(ctx context.Context) error {
	sender, err := m.server.connect(ctx, replication)
	if err == nil {
		defer sender.close()
		err = m.drop(ctx, sender)
	}
	hint := "Its slot keeps PostgreSQL's log from being freed. There, run SELECT pg_drop_replication_slot(" + literal(m.slot) + ")"
	if m.ownsPublication {
		hint += " and DROP PUBLICATION " + m.publication
	}
	return withHint(err, codeOf(err), hint+".")
}

// drop removes the slot, once its last reader has gone, and the mirror's own publication.
func (m *mirror) drop(ctx context.Context, sender conn) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := translate(pglogrepl.DropReplicationSlot(ctx, sender.pg, m.slot, pglogrepl.DropReplicationSlotOptions{Wait: true}))
	if codeOf(err) == connector.NotFound {
		err = nil
	}
	if err == nil && m.ownsPublication {
		_, err = sender.exec(ctx, "DROP PUBLICATION IF EXISTS "+quote(m.publication))
	}
	return err
}
