package kafka

import (
	"context"
	"encoding/json"
	"slices"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/format/message"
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
		if !slices.ContainsFunc(d.Columns, func(f vector.Field) bool { return f.Name == name }) {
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

// follower is one run of a mirror.
type follower struct {
	*reader
	to        connector.Copy
	envelopes *envelopes
	key       []int
	wake      chan struct{}
	trouble   atomic.Pointer[error]
	splits    []connector.Split
}

func (f *follower) Wake() { signal(f.wake) }

func (f *follower) Report(trouble error) {
	if trouble != nil {
		f.trouble.Store(&trouble)
		f.Wake()
	}
}

func (m *mirror) Run(ctx context.Context, offset []byte, to connector.Copy) error {
	scan := connector.Scan{SkipErrors: true} // The copy decides what becomes of a bad row.
	f := &follower{to: to, wake: make(chan struct{}, 1)}
	for i := range m.columns {
		scan.Columns = append(scan.Columns, i)
	}
	for _, name := range m.key {
		f.key = append(f.key, slices.IndexFunc(m.columns, func(c vector.Field) bool { return c.Name == name }))
	}
	offsets := map[string][]byte{}
	if offset != nil && (json.Unmarshal(offset, &offsets) != nil || json.Unmarshal(offset, &scan.Offsets) != nil) {
		return connector.Permanent{Cause: connector.Errorf(connector.BadData, "the stored offsets of the topic are damaged")}
	}
	f.reader = m.newReader(scan, f)
	f.envelopes = m.newEnvelopes(f.decoder.schemas)
	f.tasks.Go(f.supervise)
	defer f.Close()
	// The table first shows rows once it has all that the topics had.
	for isShown, reached := offset != nil, map[*partition]bool{}; ; {
		fresh, err := f.Splits()
		if f.splits = append(f.splits, fresh...); err != nil {
			return err
		}
		hasMoved := false
		for _, split := range f.splits {
			next, _, err := split.(*partition).take()
			if err != nil {
				return err
			} else if next == nil {
				continue
			}
			p := next.partition
			if err := f.apply(next.records); err != nil {
				return err
			}
			if offsets[p.name], hasMoved = p.bookmarkAt(next.next), true; next.next >= p.end {
				reached[p] = true
			}
		}
		if isShown = isShown || hasMoved && len(reached) == len(f.splits); isShown && hasMoved {
			encoded, _ := json.Marshal(offsets) // Such a map always has a JSON form.
			if err := to.Commit(encoded); err != nil {
				return err
			}
		}
		if hasMoved && ctx.Err() == nil {
			continue
		}
		if trouble := f.trouble.Load(); trouble != nil {
			return *trouble
		}
		select {
		case <-f.wake:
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
func (f *follower) apply(records []*kgo.Record) error {
	var pending changes
	f.envelopes.reset()
	for _, record := range records {
		event, err := f.envelopes.read(record)
		if err == nil && event.truncates && len(f.splits) > 1 {
			err = connector.Errorf(connector.NotSupported, "a truncation is not supported among several partitions").
				WithHint("Nothing says which rows of the other partitions came before it.")
		}
		switch {
		case err != nil:
			err = f.to.Reject(message.Rejection(record.Value, err, placeOf(record)))
		case event.truncates:
			if err = f.flush(&pending); err == nil {
				err = f.to.Clear()
			}
		case event.unchanged != nil:
			if err = f.flush(&pending); err == nil {
				err = f.patch(record, event)
			}
		default:
			pending.add(record, event.removed, true)
			pending.add(record, event.added, false)
		}
		if err != nil {
			return err
		}
	}
	return f.flush(&pending)
}

func (f *follower) decode(c changes) (message.Decoded, error) {
	decoded, err := f.decoder.rows(c.records, c.rows)
	for i := 0; i < len(decoded.Rejected) && err == nil; i++ {
		err = f.to.Reject(decoded.Rejected[i])
	}
	return decoded, err
}

// flush makes the last change to each key.
func (f *follower) flush(c *changes) error {
	if len(c.rows) == 0 {
		return nil
	}
	defer func() { *c = changes{} }()
	decoded, err := f.decode(*c)
	if err != nil || decoded.Rows.Rows == 0 {
		return err
	}
	keys := decoded.Rows.Select(f.key)
	ids, lasts := vector.NewKeyTable(keys.Types()).Insert(keys.Columns, vector.Hash(keys.Columns, keys.Rows))
	for row, id := range ids {
		lasts[id] = uint32(row)
	}
	slices.Sort(lasts)
	var added, removed []uint32
	for _, row := range lasts {
		if c.isRemoval[decoded.Messages[row]] {
			removed = append(removed, row)
		} else {
			added = append(added, row)
		}
	}
	if removed != nil {
		err = f.to.Remove(keys.Filter(removed))
	}
	if added != nil && err == nil {
		err = f.to.Add(decoded.Rows.Filter(added))
	}
	return err
}

// patch adds a row for which Debezium lacked some values, since the update left them as they were.
func (f *follower) patch(record *kgo.Record, e event) error {
	var c changes
	c.add(record, e.removed, true)
	c.add(record, e.added, false)
	decoded, err := f.decode(c)
	if err != nil || decoded.Rows.Rows < len(c.rows) {
		return err
	}
	oldKey, row := decoded.Rows.Slice(0, 1).Select(f.key), decoded.Rows.Slice(len(c.rows)-1, len(c.rows))
	old, err := f.to.Find(oldKey)
	if err != nil {
		return err
	}
	if old.Columns[f.key[0]].IsNull(0) {
		cause := connector.Errorf(connector.BadData, "Debezium did not send the value of column %q, and the table has no earlier one", f.columns[e.unchanged[0]].Name).
			WithHint("In the source database, set the table's REPLICA IDENTITY to FULL.")
		return f.to.Reject(message.Rejection(record.Value, cause, placeOf(record)))
	}
	row = &vector.Batch{Columns: slices.Clone(row.Columns), Rows: 1}
	for _, column := range e.unchanged {
		row.Columns[column] = old.Columns[column]
	}
	if err := f.to.Remove(oldKey); err != nil {
		return err
	}
	return f.to.Add(row)
}
