package command

import (
	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/storage"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
)

// edit is one statement that changes rows.
//
// All of a statement's queries see the rows as they were when it began, yet a subquery in RETURNING,
// or the rest of a statement with a change in WITH, runs after some writes. So writes are kept
// in a journal: such a query undoes them, reads, and makes them again. Row ids come out the same.
type edit struct {
	*Session
	env     bind.Env
	start   storage.Savepoint
	journal []func() error
	// touched are the rows that the statement may not change again.
	touched map[catalog.OID]rowSet
	// isLast says that no query will follow the writes, so that the journal need not keep their rows in memory.
	isLast   bool
	compound bool // Whether there is a change in WITH.
}

func newEdit(s *Session) *edit {
	e := &edit{Session: s, env: *s.Env, start: s.Catalog.Txn.Savepoint()}
	e.env.Run = func(query *bind.Bound) (*vector.Batch, error) {
		batches, err := e.collect(query)
		return concat(query.Fields(), batches), err
	}
	e.env.Modify = func(change *bind.Change) (*vector.Batch, error) {
		e.compound = true
		_, batches, err := e.apply(change)
		return returned(change, batches), err
	}
	return e
}

// write makes a write, and notes it in the journal.
func (e *edit) write(step func() error) error {
	if !e.isLast {
		e.journal = append(e.journal, step)
	}
	return step()
}

// each passes the batches of a query to use, which may write.
func (e *edit) each(query *bind.Bound, use func(*vector.Batch) error) error {
	if len(e.journal) == 0 {
		return e.Query(query, use)
	}
	batches, err := e.collect(query)
	for i := 0; err == nil && i < len(batches); i++ {
		err = use(batches[i])
	}
	return err
}

func (e *edit) collect(query *bind.Bound) (batches []*vector.Batch, err error) {
	if len(e.journal) > 0 {
		e.Catalog.Txn.RollbackTo(e.start)
	}
	err = e.Query(query, func(batch *vector.Batch) error {
		batches = append(batches, batch)
		return nil
	})
	for i := 0; err == nil && i < len(e.journal); i++ {
		err = e.journal[i]()
	}
	return batches, err
}

// through returns what a stage makes of some batches.
func (e *edit) through(stage *bind.Stage, batches []*vector.Batch) ([]*vector.Batch, error) {
	switch {
	case stage == nil || len(batches) == 0:
		return nil, nil
	case stage.HasSubqueries():
		return e.collect(stage.Query(vector.Concat(batches)))
	}
	program, err := expr.Compile(e.Context, stage.Input, []expr.Step{{Filter: stage.Filter}}, stage.Values)
	if err != nil {
		return nil, err
	}
	var results []*vector.Batch
	for _, batch := range batches {
		result, err := program.Run(batch)
		if err != nil {
			return nil, err
		}
		if result != nil {
			results = append(results, result)
		}
	}
	return results, nil
}

func (e *edit) touchedIn(table *catalog.Relation) rowSet {
	if e.touched == nil {
		e.touched = map[catalog.OID]rowSet{}
	}
	if e.touched[table.OID] == nil {
		e.touched[table.OID] = rowSet{}
	}
	return e.touched[table.OID]
}

// rowSet is a set of row ids, as the words of a sparse bitmap.
type rowSet map[int64]uint64

func (s rowSet) has(id int64) bool { return s[id>>6]&(1<<(id&63)) != 0 }
func (s rowSet) add(id int64)      { s[id>>6] |= 1 << (id & 63) }

func concat(fields []vector.Field, batches []*vector.Batch) *vector.Batch {
	if len(batches) == 0 {
		return vector.EmptyBatch(vector.TypesOf(fields))
	}
	return vector.Concat(batches)
}

// returned joins the batches that a change returns. It gives nil if there is no RETURNING.
func returned(change *bind.Change, batches []*vector.Batch) *vector.Batch {
	if change.Returning == nil {
		return nil
	}
	return concat(change.Returning.Fields, batches)
}
