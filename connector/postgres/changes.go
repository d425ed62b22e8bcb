package postgres

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/pgtext"
)

// changes gathers steps, each of which sets or removes the row with a key, and hands the copy only the last for each key.
type changes struct {
	to      connector.Copy
	table   string
	fields  []vector.Field
	key     []int
	isKey   []bool
	parsers []pgtext.Parser

	columns []*vector.Builder // A row for each step. A removal has only its key.
	removes []bool
	// unsent has, for each column, the steps whose value is a large one that the update left as it was.
	unsent [][]unsent
}

type unsent struct {
	step   uint32
	oldKey uint32 // The step that has the key of the row before the update: this one, or the removal before it.
}

func newChanges(m *mirror, to connector.Copy) *changes {
	c := &changes{to: to, table: m.name, fields: m.columns, key: placesOf(m.key, m.columns)}
	for i, field := range c.fields {
		c.isKey, c.parsers = append(c.isKey, slices.Contains(c.key, i)), append(c.parsers, pgtext.NewParser(field.Type, time.UTC))
	}
	c.reset()
	return c
}

func (c *changes) reset() {
	c.columns, c.removes, c.unsent = nil, c.removes[:0], make([][]unsent, len(c.fields))
	for _, field := range c.fields {
		c.columns = append(c.columns, vector.NewBuilder(field.Type))
	}
}

// record takes a change. An insert has no tuple before, nor has an update that keeps its key, and a delete has none after.
func (c *changes) record(layout []int, before, after []cell) error {
	oldKey := uint32(len(c.removes))
	if len(before) > 0 {
		c.removes = append(c.removes, true)
		for i, place := range layout {
			// A key that cannot be read stays NULL. Its row was set aside when it came.
			if !c.isKey[i] || before[place].kind != pglogrepl.TupleDataTypeText || c.parsers[i](before[place].text, c.columns[i]) != nil {
				c.columns[i].Grow(len(c.removes))
			}
		}
	}
	if len(after) > 0 {
		if err := c.set(layout, before, after, oldKey); err != nil {
			return err
		}
	}
	if len(c.removes) >= 4*vector.DefaultBatchSize {
		return c.flush()
	}
	return nil
}

// set turns a row that is set aside into a removal, so that no older version of it stays.
func (c *changes) set(layout []int, before, after []cell, oldKey uint32) error {
	step := len(c.removes)
	c.removes = append(c.removes, false)
	for i, place := range layout {
		value := after[place]
		if value.kind == pglogrepl.TupleDataTypeToast && len(before) > 0 && before[place].kind == pglogrepl.TupleDataTypeText {
			value = before[place]
		}
		switch value.kind {
		case pglogrepl.TupleDataTypeToast:
			c.unsent[i] = append(c.unsent[i], unsent{uint32(step), oldKey})
		case pglogrepl.TupleDataTypeText:
			if err := c.parsers[i](value.text, c.columns[i]); err == nil {
				continue
			} else if err := c.reject(step, i, err, value.text); err != nil {
				return err
			}
		}
		c.columns[i].AppendNull()
	}
	return nil
}

func (c *changes) reject(step, column int, err error, text []byte) error {
	cause, isKnown := errors.AsType[*connector.Error](err)
	if !isKnown {
		return err
	}
	if c.removes[step] {
		return nil
	}
	c.removes[step] = true
	return c.to.Reject(connector.Rejection{Cause: cause.In("%s, column %s", c.table, c.fields[column].Name), Row: fmt.Sprintf("%.500s", text)})
}

func (c *changes) flush() error {
	if len(c.removes) == 0 {
		return nil
	}
	defer c.reset()
	rows := &vector.Batch{Rows: len(c.removes)}
	for _, column := range c.columns {
		rows.Columns = append(rows.Columns, column.Vector())
	}
	keys := rows.Select(c.key)
	ids, lasts := vector.NewKeyTable(keys.Types()).Insert(keys.Columns, vector.Hash(keys.Columns, keys.Rows))
	previous := make([]uint32, len(ids)) // The step before with the same key, or itself.
	for step, id := range ids {
		previous[step], lasts[id] = lasts[id], uint32(step)
	}
	if err := c.fillUnsent(rows, keys, previous); err != nil {
		return err
	}
	slices.Sort(lasts)
	var added, removed []uint32
	hasKey := vector.ValidInAll(keys.Rows, keys.Columns...)
	for _, step := range lasts {
		if !c.removes[step] {
			added = append(added, step)
		} else if hasKey.IsValid(int(step)) {
			removed = append(removed, step)
		}
	}
	if err := c.to.Remove(keys.Filter(removed)); err != nil {
		return err
	}
	return c.to.Add(rows.Filter(added))
}

var errUnsent = connector.Errorf(connector.BadData, "PostgreSQL did not send a large value that an update left as it was, and the row was set aside before")

// fillUnsent takes each value that was not sent from the row's previous step, or else from the copy.
func (c *changes) fillUnsent(rows, keys *vector.Batch, previous []uint32) (err error) {
	var stored *vector.Batch
	for i, gaps := range c.unsent {
		if gaps == nil {
			continue
		}
		if stored == nil {
			if stored, err = c.to.Find(keys); err != nil {
				return err
			}
		}
		both, sources := vector.Concat([]*vector.Batch{rows.Select([]int{i}), stored.Select([]int{i})}).Columns[0], vector.Sequence(0, rows.Rows)
		for _, gap := range gaps {
			if sources[gap.step] = uint32(rows.Rows) + gap.oldKey; previous[gap.oldKey] != gap.oldKey {
				sources[gap.step] = sources[previous[gap.oldKey]]
			}
			if both.IsNull(int(sources[gap.step])) {
				if err := c.reject(int(gap.step), i, errUnsent, nil); err != nil {
					return err
				}
			}
		}
		rows.Columns[i] = both.Take(sources)
	}
	return nil
}
