package flowsql

import (
	"context"
	"io"
	"iter"
	"strconv"
	"sync"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/storage/disk"
	"github.com/flowsql/flowsql/vector"
)

var backupColumns = []vector.Field{{Name: "key", Type: vector.Bytea.Type()}, {Name: "value", Type: vector.Bytea.Type()}}

// backup is the statement BACKUP: the format's version under an empty key, and then the data directory's entries at one moment.
func (c *Conn) backup() (*Result, error) {
	e := c.engine
	switch {
	case !c.catalog().User.IsAdmin:
		return nil, sqlerr.New(sqlerr.InsufficientPrivilege, "must be superuser to make a backup")
	case !e.store.IsDurable():
		return nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the database is in memory, and has no directory to copy").
			WithHint("Start FlowSQL with --data DIR.")
	}
	b := &backup{}
	b.next, b.stop = iter.Pull2(e.store.Export())
	// The store cannot close under an open export.
	forget := context.AfterFunc(e.lifetime, b.close)
	version := &vector.Batch{Rows: 1, Columns: []*vector.Vector{
		vector.OfStrings(vector.Bytea.Type(), ""), vector.OfStrings(vector.Bytea.Type(), strconv.Itoa(disk.Version)),
	}}
	return &Result{
		tag: "BACKUP", Columns: backupColumns, release: func() { forget(); b.close() },
		next: func(ctx context.Context) (rows *vector.Batch, err error) {
			if rows, version = version, nil; rows != nil || ctx.Err() != nil {
				return rows, context.Cause(ctx)
			}
			return b.read()
		},
	}, nil
}

type backup struct {
	mutex sync.Mutex
	next  func() (disk.Entry, error, bool) // Nil once it is closed.
	stop  func()
}

func (b *backup) read() (*vector.Batch, error) {
	const batchBytes = 1 << 20
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.next == nil {
		return nil, errClosed
	}
	keys, values := vector.NewBuilder(vector.Bytea.Type()), vector.NewBuilder(vector.Bytea.Type())
	for keys.Len() < vector.DefaultBatchSize && values.Size() < batchBytes {
		entry, err, ok := b.next()
		if err != nil {
			return nil, err
		} else if !ok {
			break
		}
		keys.AppendBytes(entry.Key)
		values.AppendBytes(entry.Value)
	}
	if keys.Len() == 0 {
		return nil, io.EOF
	}
	return &vector.Batch{Columns: []*vector.Vector{keys.Vector(), values.Vector()}, Rows: keys.Len()}, nil
}

func (b *backup) close() {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.stop()
	b.next = nil
}
