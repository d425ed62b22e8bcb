package command

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/storage"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
)

// rewrite stores a table's new definition, with new storage for the rows that values make of the old ones.
// It checks the constraints on the named column, if there is one.
func (s *Session) rewrite(old, table *catalog.Relation, values []*expr.Expr, changed string) error {
	if err := s.checkHistory(old); err != nil { // Its new storage will have lost nothing.
		return err
	}
	program, err := expr.Compile(s.Context, bind.RowColumns(old), nil, values)
	if err != nil {
		return err
	}
	affected := table.Clone()
	affected.Checks = slices.DeleteFunc(affected.Checks, func(c catalog.Check) bool { return !mentions(c.Condition, changed) })
	checks, err := newChecker(s.lasting(), affected)
	if err != nil {
		return err
	}
	checks.isOld = true
	txn := s.Catalog.Txn
	table.Storage = s.newStorage(table)
	err = txn.Copy(old.Storage, table.Storage, func(rows *vector.Batch) (*vector.Batch, error) {
		batch, err := program.Run(rows)
		if err == nil && batch != nil {
			err = checks.check(batch)
		}
		return batch, cmp.Or(err, s.canceled())
	})
	if duplicate, isDuplicate := errors.AsType[*storage.Duplicate](err); isDuplicate {
		return s.errDuplicated(table, duplicate)
	} else if err != nil {
		return err
	}
	txn.RequireUnchanged(old.Storage)
	txn.Drop(old.Storage)
	s.Catalog.Put(table)
	return s.restartReaders(table)
}

// checkRows checks the rows that a table has against a definition's NOT NULL and CHECK constraints.
func (s *Session) checkRows(table *catalog.Relation) error {
	checks, err := newChecker(s.lasting(), table)
	if err != nil {
		return err
	}
	checks.isOld = true
	s.Catalog.Txn.RequireUnchanged(table.Storage)
	scan, columns := s.Catalog.Txn.Scan(table.Storage), allColumns(table)
	for piece := range scan.Len() {
		if err := cmp.Or(checks.check(scan.Read(piece, columns)), s.canceled()); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) canceled() error {
	select {
	case <-s.Context.Done:
		return sqlerr.From(context.Canceled)
	default:
		return nil
	}
}
