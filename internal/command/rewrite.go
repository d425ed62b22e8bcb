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
	"github.com/flowsql/flowsql/vector/expr"
)

// rewrite stores a table's new definition, with new storage for the rows that values make of the old ones.
// It checks the constraints on the named column, if there is one. A stream keeps its watermarks among its rows.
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
	scan, columns := txn.Scan(old.Storage), allColumns(old)
	for piece := range scan.Len() {
		batch, err := program.Run(scan.Read(piece, columns))
		if err == nil && batch != nil {
			if err = checks.check(batch); err == nil {
				err = txn.Insert(table.Storage, batch)
			}
		}
		if duplicate, isDuplicate := errors.AsType[*storage.Duplicate](err); isDuplicate {
			return s.errDuplicated(table, duplicate)
		}
		if err := cmp.Or(err, s.canceled()); err != nil {
			return err
		}
		if watermark, found := scan.Watermark(piece); found {
			txn.AdvanceWatermark(table.Storage, watermark)
		}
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
