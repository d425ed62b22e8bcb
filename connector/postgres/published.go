package postgres

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/codec"
)

// published is how a table's changes reach the log and its publication.
type published struct {
	*table
	columns []column // The mirror's.

	System      string // Tells the cluster from others.
	Publication string // Changes when the publication does, in a way that concerns the table. It is "" without one.
	IsComplete  bool   // It has every kind of change.
	HasChildren bool   // By inheritance.
	Leaves      []leaf
}

// leaf is a table that holds rows: the mirror's own, or a partition at any depth.
type leaf struct {
	OID         uint32
	Name        string
	File        uint32 // Changes when the table is rewritten.
	Attachment  string // Changes when a partition is attached again.
	IsLogged    bool
	IsPublished bool // Under its own name, and with no filter.
	HasFullRows bool // REPLICA IDENTITY FULL.
	Identity    []string
}

const describePublished = `
WITH tree AS (SELECT $1::oid AS oid UNION SELECT relid FROM pg_partition_tree($1::oid)),
	listed AS MATERIALIZED (SELECT schemaname, tablename FROM pg_publication_tables p WHERE pubname = $2 AND to_jsonb(p) ->> 'rowfilter' IS NULL)
SELECT json_build_object('System', (SELECT system_identifier::text FROM pg_control_system()),
	'Publication', (
		SELECT concat_ws(' ', p.oid, p.xmin, array(SELECT oid FROM pg_publication_rel WHERE prpubid = p.oid AND prrelid IN (TABLE tree) ORDER BY 1))
		FROM pg_publication p WHERE pubname = $2),
	'IsComplete', (SELECT pubinsert AND pubupdate AND pubdelete AND pubtruncate FROM pg_publication WHERE pubname = $2),
	'HasChildren', EXISTS (SELECT FROM pg_inherits WHERE inhparent = $1::oid AND inhrelid NOT IN (TABLE tree)),
	'Leaves', (
		SELECT json_agg(json_build_object('OID', c.oid::int8, 'Name', c.oid::regclass, 'File', relfilenode::int8,
			'Attachment', (SELECT min(xmin::text) FROM pg_inherits WHERE inhrelid = c.oid),
			'IsLogged', relkind = 'r' AND relpersistence = 'p', 'IsPublished', (nspname, relname) IN (TABLE listed), 'HasFullRows', relreplident = 'f',
			'Identity', (` + indexColumns + `CASE relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END)) ORDER BY c.oid)
		FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid IN (TABLE tree) AND relkind <> 'p'))`

// describe returns the table as it is now, or why it cannot be followed.
func (m *mirror) describe(ctx context.Context, c conn) (*published, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	t, err := c.describe(ctx, m.name)
	if err != nil {
		return nil, err
	}
	p := &published{table: t}
	if p.columns, err = t.find(codec.Names(m.columns)); err != nil {
		return nil, connector.Permanent{Cause: withHint(err, undefinedColumn, startAnew)}
	}
	if _, err := c.get(ctx, p, describePublished, fmt.Sprint(t.OID), m.publication); err != nil {
		return nil, err
	}
	if err := p.checkFollowable(m.key); err != nil {
		return nil, err
	}
	if !m.ownsPublication {
		err = p.checkPublication(m.publication)
	}
	return p, err
}

func (p *published) checkFollowable(key []string) error {
	if p.HasChildren {
		return connector.Errorf(connector.NotSupported, "following %s, from which other tables inherit, is not supported", p.quoted()).
			WithHint("Follow each of those tables.")
	}
	for _, c := range p.columns {
		if c.IsGenerated {
			return connector.Errorf(connector.NotSupported, "following the generated column %q is not supported", c.Name).
				WithHint("Logical replication leaves it out. Compute it in a view.")
		}
	}
	if !slices.ContainsFunc([][]string{p.PrimaryKey, p.IdentityKey}, func(unique []string) bool { return unique != nil && hasAll(key, unique) }) {
		return connector.Errorf(connector.NotReady, "(%s) is not the key of the PostgreSQL table %s", quoteAll(key), p.quoted()).
			WithHint("Declare its primary key or none.")
	}
	for _, l := range p.Leaves {
		if !l.IsLogged {
			return connector.Errorf(connector.NotSupported, "following %s, whose changes are not in PostgreSQL's log, is not supported", l.Name).
				WithHint("Only ordinary tables that are not UNLOGGED can be followed.")
		}
		if !l.HasFullRows && !hasAll(l.Identity, key) {
			return connector.Errorf(connector.NotReady, "the replica identity of the PostgreSQL table %s lacks the key (%s)", l.Name, quoteAll(key)).
				WithHint("In PostgreSQL, run ALTER TABLE %s REPLICA IDENTITY FULL, or DEFAULT if that is its primary key.", l.Name)
		}
	}
	return nil
}

func (p *published) checkPublication(name string) error {
	if p.Publication == "" {
		return connector.Errorf(connector.NotFound, "PostgreSQL has no publication %q", name).
			WithHint("Leave the option out, or in PostgreSQL run CREATE PUBLICATION %s FOR TABLE %s.", quote(name), p.quoted())
	}
	if !p.IsComplete || slices.ContainsFunc(p.Leaves, func(l leaf) bool { return !l.IsPublished }) {
		return connector.Errorf(connector.NotReady, "the publication %q lacks some of the changes to %s", name, p.quoted()).
			WithHint("It needs the table, with inserts, updates, deletes and truncations, no WHERE, and publish_via_partition_root off.")
	}
	return nil
}

// shape sums up what can add, remove or rewrite rows, or hide changes, without a word in the log. A copy is good only while it stays the same.
func (p *published) shape() []byte {
	sum := fmt.Append(nil, p.System, " ", p.OID, " ", p.Publication)
	for _, c := range p.columns {
		sum = fmt.Append(sum, " ", c.Version)
	}
	for _, l := range p.Leaves {
		sum = fmt.Append(sum, " ", l.OID, " ", l.Attachment)
	}
	hash := sha256.Sum256(sum)
	return hash[:16]
}

func (p *published) types() []columnType {
	types := make([]columnType, len(p.columns))
	for i, c := range p.columns {
		types[i] = c.Type
	}
	return types
}

func (p *published) hasLeaf(oid uint32) bool {
	return slices.ContainsFunc(p.Leaves, func(l leaf) bool { return l.OID == oid })
}
