package kafka

import (
	"context"
	"encoding/json"
	"slices"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/changelog"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/connector/internal/format/message"
	"github.com/flowsql/flowsql/connector/internal/wait"
	"github.com/flowsql/flowsql/vector"
)

// mirror is a table that follows Debezium's changes. Its offset is a JSON object with each partition's bookmark.
type mirror struct {
	*source
	key      []string
	decimals string // How JSON without a schema spells them, or "" if that was not said.
}

func newMirror(s *source, d connector.Definition) *mirror {
	if d.IsStream || len(d.Key) == 0 || d.Columns == nil {
		d.Options.Fail(connector.Errorf(connector.BadOption, "Debezium's changes need a table with declared columns and a primary key").
			WithHint("Use CREATE TABLE name (id bigint PRIMARY KEY, ...). To read the envelopes themselves, use the format json or avro."))
	}
	for _, name := range d.Key {
		if codec.IndexOf(d.Columns, name) < 0 {
			d.Options.Fail(connector.Errorf(connector.BadOption, "column %q named in key does not exist", name))
		} else if isMetadata(vector.Field{Name: name}) && name != "_topic" {
			d.Options.Fail(connector.Errorf(connector.BadOption, "column %q cannot be in the primary key", name).WithHint("Use the key of the table that Debezium follows."))
		}
	}
	m := &mirror{source: s, key: d.Key}
	if s.registry == nil {
		m.decimals = d.Options.Choice("decimals", "base64", "string")
	}
	return m
}

func (m *mirror) Key() []string               { return m.key }
func (*mirror) Release(context.Context) error { return nil }

// run is one call of Run.
type run struct {
	*reader
	to        connector.Copy
	envelopes *envelopes
	key       []int
	wake      chan struct{}
	trouble   atomic.Pointer[error]
	splits    []connector.Split
}

func (r *run) Wake() { wait.Wake(r.wake) }

func (r *run) Report(trouble error) {
	if trouble != nil {
		r.trouble.Store(&trouble)
		r.Wake()
	}
}

func (m *mirror) Run(ctx context.Context, offset []byte, to connector.Copy) error {
	scan := connector.Scan{Columns: codec.AllColumns(m.columns), SkipErrors: true} // The copy decides what becomes of a bad row.
	r := &run{to: to, wake: make(chan struct{}, 1)}
	for _, name := range m.key {
		r.key = append(r.key, codec.IndexOf(m.columns, name))
	}
	offsets := map[string][]byte{}
	if offset != nil && (json.Unmarshal(offset, &offsets) != nil || json.Unmarshal(offset, &scan.Offsets) != nil) {
		return connector.Permanent{Cause: connector.Errorf(connector.BadData, "the stored offsets of the topic are damaged")}
	}
	r.reader = m.newReader(scan, r)
	r.envelopes = m.newEnvelopes(r.decoder.schemas)
	r.tasks.Go(r.supervise)
	defer r.Close()
	// The table first shows rows once it has all that the topics had.
	for isShown, reached := offset != nil, map[*partition]bool{}; ; {
		fresh, err := r.Splits()
		if r.splits = append(r.splits, fresh...); err != nil {
			return err
		}
		hasMoved := false
		for _, split := range r.splits {
			next, _, err := split.(*partition).take()
			if err != nil {
				return err
			} else if next == nil {
				continue
			}
			p := next.partition
			if err := r.apply(next.records); err != nil {
				return err
			}
			if offsets[p.name], hasMoved = p.bookmarkAt(next.next), true; next.next >= p.end {
				reached[p] = true
			}
		}
		if isShown = isShown || hasMoved && len(reached) == len(r.splits); isShown && hasMoved {
			encoded, _ := json.Marshal(offsets) // Such a map always has a JSON form.
			if err := to.Commit(encoded); err != nil {
				return err
			}
		}
		if hasMoved && ctx.Err() == nil {
			continue
		}
		if trouble := r.trouble.Load(); trouble != nil {
			return *trouble
		}
		select {
		case <-r.wake:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// changes is some rows to add and keys to remove, in order.
type changes struct {
	records   []*kgo.Record
	rows      [][]byte // As JSON.
	isRemoval []bool
}

func (c *changes) add(record *kgo.Record, row []byte, isRemoval bool) {
	if row != nil {
		c.records, c.rows, c.isRemoval = append(c.records, record), append(c.rows, row), append(c.isRemoval, isRemoval)
	}
}

// apply makes the changes of one partition's records.
func (r *run) apply(records []*kgo.Record) error {
	var pending changes
	r.envelopes.reset()
	for _, record := range records {
		event, err := r.envelopes.read(record)
		if err == nil && event.truncates && len(r.splits) > 1 {
			err = connector.Errorf(connector.NotSupported, "a truncation is not supported among several partitions").
				WithHint("Nothing says which rows of the other partitions came before it.")
		}
		switch {
		case err != nil:
			err = r.to.Reject(message.Rejection(record.Value, err, placeOf(record)))
		case event.truncates:
			if err = r.flush(&pending); err == nil {
				err = r.to.Clear()
			}
		case event.unchanged != nil:
			if err = r.flush(&pending); err == nil {
				err = r.patch(record, event)
			}
		default:
			pending.add(record, event.removed, true)
			pending.add(record, event.added, false)
		}
		if err != nil {
			return err
		}
	}
	return r.flush(&pending)
}

func (r *run) decode(c changes) (message.Decoded, error) {
	decoded, err := r.decoder.rows(c.records, c.rows)
	for i := 0; i < len(decoded.Rejected) && err == nil; i++ {
		err = r.to.Reject(decoded.Rejected[i])
	}
	return decoded, err
}

// flush makes the last change to each key.
func (r *run) flush(c *changes) error {
	if len(c.rows) == 0 {
		return nil
	}
	defer func() { *c = changes{} }()
	decoded, err := r.decode(*c)
	if err != nil || decoded.Rows.Rows == 0 {
		return err
	}
	keys := decoded.Rows.Select(r.key)
	var added, removed []uint32
	for _, row := range changelog.LastOfEachKey(keys) {
		if c.isRemoval[decoded.Messages[row]] {
			removed = append(removed, row)
		} else {
			added = append(added, row)
		}
	}
	if removed != nil {
		err = r.to.Remove(keys.Filter(removed))
	}
	if added != nil && err == nil {
		err = r.to.Add(decoded.Rows.Filter(added))
	}
	return err
}

// patch adds a row for which Debezium lacked some values, since the update left them as they were.
func (r *run) patch(record *kgo.Record, e event) error {
	var c changes
	c.add(record, e.removed, true)
	c.add(record, e.added, false)
	decoded, err := r.decode(c)
	if err != nil || decoded.Rows.Rows < len(c.rows) {
		return err
	}
	oldKey, row := decoded.Rows.Slice(0, 1).Select(r.key), decoded.Rows.Slice(len(c.rows)-1, len(c.rows))
	old, err := r.to.Find(oldKey)
	if err != nil {
		return err
	}
	if old.Columns[r.key[0]].IsNull(0) {
		cause := connector.Errorf(connector.BadData, "Debezium did not send the value of column %q, and the table has no earlier one", r.columns[e.unchanged[0]].Name).
			WithHint("In the source database, set the table's REPLICA IDENTITY to FULL.")
		return r.to.Reject(message.Rejection(record.Value, cause, placeOf(record)))
	}
	row = &vector.Batch{Columns: slices.Clone(row.Columns), Rows: 1}
	for _, column := range e.unchanged {
		row.Columns[column] = old.Columns[column]
	}
	if err := r.to.Remove(oldKey); err != nil {
		return err
	}
	return r.to.Add(row)
}
