package command

import (
	"fmt"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
)

func (e *edit) runChange(statement ast.Statement) (*Outcome, error) {
	change, err := bind.Modification(&e.env, statement)
	if err != nil {
		return nil, err
	}
	e.isLast = change.Verb == bind.Insert && change.Conflict == nil && change.Returning == nil
	count, rows, err := e.apply(change)
	if err != nil {
		return nil, err
	}
	outcome := &Outcome{Tag: fmt.Sprint(change.Verb, " ", count), Rows: rows}
	if change.Verb == bind.Insert {
		outcome.Tag = fmt.Sprint("INSERT 0 ", count)
	}
	if change.Returning != nil {
		outcome.Columns = append([]vector.Field{}, change.Returning.Fields...)
	}
	return outcome, nil
}

// runQuery runs a query that has a change in its WITH clause.
func (e *edit) runQuery(syntax *ast.Query) (*Outcome, error) {
	if syntax.Emit != nil {
		return nil, sqlerr.Unsupported("INSERT, UPDATE or DELETE in the WITH clause of a continuous query").At(syntax.Emit.Position())
	}
	query, err := bind.Query(&e.env, syntax)
	if err != nil {
		return nil, err
	}
	outcome := &Outcome{Columns: append([]vector.Field{}, query.Fields()...)}
	if outcome.Rows, err = e.collect(query); err != nil {
		return nil, err
	}
	count := 0
	for _, batch := range outcome.Rows {
		count += batch.Rows
	}
	outcome.Tag = fmt.Sprint("SELECT ", count)
	return outcome, nil
}

// apply makes a change. It returns the number of rows changed, and what RETURNING makes of them.
func (e *edit) apply(change *bind.Change) (count int, rows []*vector.Batch, err error) {
	changed := func(batch *vector.Batch) {
		if count += batch.Rows; change.Returning != nil && batch.Rows > 0 {
			rows = append(rows, batch)
		}
	}
	switch change.Verb {
	case bind.Insert:
		err = e.insert(change, changed)
	case bind.Update:
		err = e.update(change, changed)
	case bind.Delete:
		err = e.remove(change, func(batch *vector.Batch) error { changed(batch); return nil })
	}
	if err == nil {
		rows, err = e.through(change.Returning, rows)
	} else if change.Table.Check(e.Catalog.User, catalog.Select) != nil {
		err = sqlerr.From(err).WithDetail("") // It would show the row.
	}
	return count, rows, err
}

func (e *edit) insert(change *bind.Change, changed func(*vector.Batch)) error {
	w, err := e.newInserter(change.Table, change.Given)
	if err != nil {
		return err
	}
	put := func(batch *vector.Batch) error {
		batch, err := w.complete(batch)
		switch {
		case err != nil:
			return err
		case change.Conflict != nil:
			return w.upsert(change.Conflict, batch, changed)
		}
		changed(batch)
		return w.store(batch)
	}
	switch c := change.Conflict; {
	case change.Values != nil:
		return put(change.Values)
	case c != nil && c.Update != nil && c.Update.HasSubqueries():
		// Each run of the subqueries replays the journal, so let there be few.
		batch, err := e.env.Run(change.Query)
		if err != nil {
			return err
		}
		return put(batch)
	}
	return e.each(change.Query, put)
}

// update removes all the old rows before it adds a new one, so keys need only be unique at the statement's end.
func (e *edit) update(change *bind.Change, changed func(*vector.Batch)) error {
	w, err := e.newWriter(change.Table)
	if err != nil {
		return err
	}
	var batches []*vector.Batch
	err = e.remove(change, func(batch *vector.Batch) error {
		batch, err := w.finish(batch)
		batches = append(batches, batch)
		return err
	})
	for i := 0; err == nil && i < len(batches); i++ {
		changed(batches[i])
		err = w.store(batches[i])
	}
	return err
}

// remove deletes the rows that a change picks, and passes on the columns that follow their ids.
func (e *edit) remove(change *bind.Change, use func(*vector.Batch) error) error {
	return e.each(change.Query, func(batch *vector.Batch) error {
		if change.Joined || e.compound {
			batch = untouched(batch, e.touchedIn(change.Table))
		}
		if batch.Rows == 0 {
			return nil
		}
		if err := e.delete(change.Table, vector.Values[int64](batch.Columns[0])); err != nil {
			return err
		}
		return use(&vector.Batch{Columns: batch.Columns[1:], Rows: batch.Rows})
	})
}

// untouched returns the rows whose ids, in the first column, are new to the set, and adds them to it.
func untouched(batch *vector.Batch, touched rowSet) *vector.Batch {
	rows := make([]uint32, 0, batch.Rows)
	for i, id := range vector.Values[int64](batch.Columns[0]) {
		if !touched.has(id) {
			touched.add(id)
			rows = append(rows, uint32(i))
		}
	}
	return batch.Filter(rows)
}
