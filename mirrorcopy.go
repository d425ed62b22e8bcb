package flowsql

import (
	"context"
	"slices"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/exec"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/storage"
	"github.com/flowsql/flowsql/vector"
)

// storedCopy is the connector.Copy of one run of a mirror.
type storedCopy struct {
	*mirror
	txn          *storage.Txn // Nil between commits.
	added        int64
	hasCommitted bool
}

func (c *storedCopy) fill(ctx context.Context) (err error) {
	defer sqlerr.Recover(&err)
	return c.relation.Mirror.Run(ctx, c.offset, c)
}

func (c *storedCopy) begin() *storage.Txn {
	if c.txn == nil {
		c.txn = c.engine.store.Begin()
	}
	return c.txn
}

func (c *storedCopy) lookUp(keys *vector.Batch) []int64 {
	return c.begin().Lookup(c.relation.Storage, 0, keys.Columns, keys.Rows)
}

func (c *storedCopy) Add(rows *vector.Batch) (err error) {
	defer sqlerr.Recover(&err)
	if c.added += int64(rows.Rows); len(c.relation.Keys) > 0 && rows.Rows > 0 {
		key := c.relation.Keys[0].Columns
		if valid := vector.ValidInAll(rows.Rows, rows.Select(key).Columns...); valid != nil {
			for row := range rows.Rows {
				if !valid.IsValid(row) {
					return connector.Permanent{Cause: sqlerr.New(sqlerr.NotNullViolation, "a row for %q has a NULL in its key", c.relation.Name)}
				}
			}
		}
		rows = c.displace(rows.Filter(oneOfEachKey(rows.Select(key), c.relation.Kind == catalog.Table)), key)
	}
	return c.begin().Insert(c.relation.Storage, rows)
}

// oneOfEachKey returns the first row with each key, or the last, in ascending order.
func oneOfEachKey(keys *vector.Batch, isLast bool) []uint32 {
	ids, firsts := vector.NewKeyTable(keys.Types()).Insert(keys.Columns, vector.Hash(keys.Columns, keys.Rows))
	if isLast {
		for row, id := range ids {
			firsts[id] = uint32(row)
		}
	}
	slices.Sort(firsts)
	return firsts
}

// displace settles the clashes of rows with those that are stored, and returns the rows to insert.
func (c *storedCopy) displace(rows *vector.Batch, key []int) *vector.Batch {
	held := c.lookUp(rows.Select(key))
	if c.relation.Kind == catalog.Table {
		c.txn.Delete(c.relation.Storage, held)
		return rows
	}
	return rows.Filter(slices.DeleteFunc(vector.Sequence(0, rows.Rows), func(row uint32) bool { return held[row] >= 0 }))
}

func (c *storedCopy) Remove(keys *vector.Batch) (err error) {
	defer sqlerr.Recover(&err)
	c.added += int64(keys.Rows)
	c.begin().Delete(c.relation.Storage, c.lookUp(keys))
	return nil
}

func (c *storedCopy) Find(keys *vector.Batch) (_ *vector.Batch, err error) {
	defer sqlerr.Recover(&err)
	var held []int64
	places := make([]uint32, keys.Rows)
	for i, id := range c.lookUp(keys) {
		if places[i] = vector.NoRow; id >= 0 {
			places[i], held = uint32(len(held)), append(held, id)
		}
	}
	columns := make([]int, len(c.relation.Columns))
	for i := range columns {
		columns[i] = i
	}
	found := c.txn.Fetch(c.relation.Storage, held, columns)
	rows := &vector.Batch{Rows: keys.Rows}
	for _, column := range found.Columns {
		rows.Columns = append(rows.Columns, column.TakeOrNull(places))
	}
	return rows, nil
}

func (c *storedCopy) Clear() (err error) {
	defer sqlerr.Recover(&err)
	scan := c.begin().Scan(c.relation.Storage)
	for piece := range scan.Len() {
		c.txn.Delete(c.relation.Storage, vector.Values[int64](scan.Read(piece, []int{storage.RowID}).Columns[0]))
	}
	return nil
}

func (c *storedCopy) Reject(row connector.Rejection) error {
	if !c.relation.Policy.SkipErrors {
		return connector.Permanent{Cause: row.Cause}
	}
	c.rejected.Add(1)
	c.engine.rejected.add(c.id, catalog.AdminOID, c.relation.Name, c.engine.clock.now(), exec.Rejected{Rows: 1, Sample: []connector.Rejection{row}})
	return nil
}

func (c *storedCopy) Commit(offset []byte) (err error) {
	defer sqlerr.Recover(&err)
	txn := c.begin()
	if c.txn = nil; txn.HasWrites() || !slices.Equal(offset, c.offset) {
		offset = slices.Clone(offset)
		txn.Note(offsetNote(c.relation.Storage), offset)
		if err := c.engine.commit(txn, &c.engine.clock, nil, ignore); err != nil {
			return err
		}
	}
	c.rows.Add(c.added)
	c.offset, c.added, c.hasCommitted = offset, 0, true
	c.trouble.Store(nil)
	c.settle()
	return nil
}
