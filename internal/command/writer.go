package command

import (
	"slices"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
)

// writer completes, checks and stores the rows of one table or stream.
type writer struct {
	*edit
	table *catalog.Relation
	// defaults makes whole rows of the given columns. It is nil if those are whole already.
	defaults *expr.Program
	// generate gives whole rows, with their generated columns computed. It is nil if there are none.
	generate *expr.Program
	checks   *checker
	stamps   bool // Whether the commit fills the arrival column.
}

// newWriter returns a writer of whole rows.
func (e *edit) newWriter(table *catalog.Relation) (*writer, error) {
	w := &writer{edit: e, table: table}
	var err error
	if w.checks, err = newChecker(e.lasting(), table); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(table.Columns, func(c catalog.Column) bool { return c.Generated != nil }) {
		return w, nil
	}
	columns := bind.RowColumns(table)
	values := expr.Refs(columns)
	for i, column := range table.Columns {
		if column.Generated != nil {
			if values[i], err = bindGenerated(e.lasting(), table, &column); err != nil {
				return nil, err
			}
		}
	}
	w.generate, err = expr.Compile(e.Context, columns, nil, values)
	return w, err
}

// newInserter returns a writer of rows that have only the given columns.
func (e *edit) newInserter(table *catalog.Relation, given []int) (*writer, error) {
	w, err := e.newWriter(table)
	if err != nil || len(given) == len(table.Columns) && slices.IsSorted(given) {
		return w, err
	}
	arrival := bind.ArrivalColumn(table)
	w.stamps = arrival >= 0 && !slices.Contains(given, arrival)
	columns := bind.RowColumns(table)
	values := expr.Refs(columns)
	for i := range table.Columns {
		if !slices.Contains(given, i) {
			if values[i], err = bind.Default(e.lasting(), &table.Columns[i]); err != nil {
				return nil, err
			}
		}
	}
	w.defaults, err = expr.Compile(e.Context, vector.Gather(columns, given), nil, values)
	return w, err
}

// complete returns rows of the given columns as they will be stored, or the constraint that one breaks.
func (w *writer) complete(batch *vector.Batch) (*vector.Batch, error) {
	batch, err := w.widen(batch)
	if err != nil {
		return nil, err
	}
	return w.finish(batch)
}

func (w *writer) widen(batch *vector.Batch) (*vector.Batch, error) {
	switch {
	case batch.Rows == 0:
		return vector.EmptyBatch(vector.TypesOf(w.table.Fields())), nil
	case w.defaults == nil:
		return batch, nil
	}
	return w.defaults.Run(batch)
}

// finish is complete, for whole rows. It passes on any columns that follow the table's.
func (w *writer) finish(batch *vector.Batch) (*vector.Batch, error) {
	if batch.Rows == 0 {
		return batch, nil
	}
	if w.generate != nil {
		rows, err := w.generate.Run(batch)
		if err != nil {
			return nil, err
		}
		batch = &vector.Batch{Columns: append(rows.Columns, batch.Columns[len(rows.Columns):]...), Rows: batch.Rows}
	}
	return batch, w.checks.check(batch)
}

// store adds finished rows, and ignores any columns that follow the table's.
func (w *writer) store(batch *vector.Batch) error {
	if batch.Rows == 0 {
		return nil
	}
	batch = &vector.Batch{Columns: batch.Columns[:len(w.table.Columns)], Rows: batch.Rows}
	insert := w.Catalog.Txn.Insert
	if w.stamps {
		insert = w.Catalog.Txn.InsertStamped
	}
	return w.write(func() error {
		w.Catalog.Require(w.table.OID)
		return ExplainDuplicate(w.Catalog, w.Context.Zone, insert(w.table.Storage, batch))
	})
}

func (e *edit) delete(table *catalog.Relation, ids []int64) error {
	return e.write(func() error {
		e.Catalog.Txn.Delete(table.Storage, ids)
		return nil
	})
}
