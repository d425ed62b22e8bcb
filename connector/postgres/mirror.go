package postgres

import (
	"context"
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

const startAnew = "Drop the table in FlowSQL and create it again."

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
			return withHint(err, noPrivilege, "Have the table's owner create a publication of it, and name that in the option publication.")
		}
	}
	sender, err := m.server.connect(ctx, replication)
	if err != nil {
		return withHint(err, noPrivilege, "In PostgreSQL, give the user the attribute REPLICATION.")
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
