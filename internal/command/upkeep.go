package command

import (
	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/storage"
	"github.com/flowsql/flowsql/vector"
)

func (s *Session) truncate(c *ast.Truncate) error {
	for _, name := range c.Tables {
		table, err := s.existing(name)
		if err != nil {
			return err
		}
		if table.Storage == 0 || table.Query != nil || table.IsExternal() {
			return sqlerr.New(sqlerr.WrongObjectType, "%q is not a stored table or stream", table.Name)
		}
		if err := table.Check(s.Catalog.User, catalog.Truncate); err != nil {
			return err
		}
		s.Catalog.Require(table.OID)
		if err := s.empty(table); err != nil {
			return err
		}
		if c.RestartIdentity {
			for _, sequence := range owned(s.Catalog, table, catalog.Sequence) {
				if err := s.checkOwns(sequence); err != nil {
					return err
				}
				sequence = sequence.Clone()
				sequence.Counter = sequence.Counter.Restarted()
				s.Catalog.Put(sequence)
			}
		}
	}
	return nil
}

// empty deletes a table's rows, so that the continuous queries on it go on. A stream
// cannot withdraw rows or take its watermark back, so it starts anew and they end.
func (s *Session) empty(table *catalog.Relation) error {
	txn := s.Catalog.Txn
	if isStream(table) {
		txn.Drop(table.Storage)
		table = table.Clone()
		table.Storage = s.newStorage(table)
		s.Catalog.Put(table)
		return s.restartReaders(table)
	}
	scan := txn.Scan(table.Storage)
	for piece := range scan.Len() {
		txn.Delete(table.Storage, vector.Values[int64](scan.Read(piece, []int{storage.RowID}).Columns[0]))
	}
	return nil
}

func bindAdvance(env *bind.Env, c *ast.AdvanceWatermark) (stream *catalog.Relation, to *vector.Vector, err error) {
	switch stream, err = env.Catalog.Resolve(c.Stream); {
	case err != nil:
		return nil, nil, err
	case !isStream(stream) || stream.Storage == 0:
		return nil, nil, sqlerr.New(sqlerr.WrongObjectType, "%q is not a stored stream", stream.Name).At(c.Stream.Position())
	case stream.Watermark == nil:
		return nil, nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "stream %q has no watermark", stream.Name).
			WithHint("Create it with a clause such as WATERMARK FOR ts AS MANUAL.").At(c.Stream.Position())
	}
	if err := stream.Check(env.Catalog.User, catalog.Insert); err != nil {
		return nil, nil, err
	}
	to, err = bind.Constant(env, c.To, stream.Columns[stream.Watermark.Column].Type.Unconstrained(), "ADVANCE WATERMARK")
	return stream, to, err
}

func (s *Session) advanceWatermark(c *ast.AdvanceWatermark) error {
	stream, to, err := bindAdvance(s.Env, c)
	if err != nil {
		return err
	}
	if to.IsNull(0) {
		return sqlerr.New(sqlerr.NullValueNotAllowed, "a watermark must not be null").At(c.To.Position())
	}
	s.Catalog.Require(stream.OID)
	s.Catalog.Txn.AdvanceWatermark(stream.Storage, vector.At[int64](to, 0))
	return nil
}

// analyze only checks the names: the store counts its rows and frees its space as it goes.
func (s *Session) analyze(c *ast.Analyze) error {
	for _, name := range c.Tables {
		if _, err := s.Catalog.Resolve(name); err != nil {
			return err
		}
	}
	return nil
}
