package postgres

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/jackc/pglogrepl"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/codec"
)

// position is a mirror's offset, which data directories hold as JSON.
// The slot is never confirmed beyond the stored LSN, so a slot that is ahead of it has lost changes.
type position struct {
	LSN   pglogrepl.LSN
	Shape []byte
	Types []columnType
}

// errStale says that the log cannot bring the copy up to date.
var errStale = errors.New("the copy needs a new snapshot")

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
	scan := connector.Scan{Columns: codec.AllColumns(r.columns), SkipErrors: true}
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
