package command

import (
	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
)

// addLike adds the columns of another relation, and returns the constraints that are to follow them.
func (s *Session) addLike(table *catalog.Relation, like ast.Like) (constraints []*ast.Constraint, err error) {
	model, err := s.Catalog.Resolve(like.Table)
	if err != nil {
		return nil, err
	}
	if model.Kind == catalog.Index || model.Kind == catalog.Sequence || isSink(model) {
		return nil, sqlerr.New(sqlerr.WrongObjectType, "relation %q is invalid in LIKE clause", model.Name).At(like.Table.Position())
	}
	if err := model.Check(s.Catalog.User, catalog.Select); err != nil {
		return nil, err
	}
	for _, column := range model.Columns {
		if err := s.addColumnLike(table, column, like); err != nil {
			return nil, err
		}
	}
	for _, check := range model.Checks {
		if like.Constraints {
			constraints = append(constraints, &ast.Constraint{Kind: ast.Check, Name: check.Name, Check: check.Condition})
		}
	}
	for _, key := range model.Keys {
		if like.Indexes && !key.IndexOnly {
			copied := &ast.Constraint{Kind: ast.Unique, Columns: vector.Gather(model.ColumnNames(), key.Columns)}
			if key.Primary {
				copied.Kind = ast.PrimaryKey
			}
			constraints = append(constraints, copied)
		}
	}
	return constraints, nil
}

func (s *Session) addColumnLike(table *catalog.Relation, model catalog.Column, like ast.Like) error {
	column, err := appendColumn(table, catalog.Column{Name: model.Name, Type: model.Type, NotNull: model.NotNull})
	if err != nil {
		return err
	}
	if like.Comments {
		column.Comment = model.Comment
	}
	switch {
	case like.Generated && model.Generated != nil:
		column.Generated = model.Generated
	case like.Defaults && model.Default != nil:
		return s.setDefault(table, column, model.Default)
	case like.Identity && isIdentity(&model):
		column.Identity = model.Identity
		return s.addSequence(table, column, s.Catalog.ByOID(model.Sequence).Counter.Restarted())
	}
	return nil
}

// copyIndexes makes the indexes that LIKE includes, other than those of constraints.
func (s *Session) copyIndexes(table *catalog.Relation, likes []ast.Like) error {
	for _, like := range likes {
		model := s.Catalog.Find(like.Table)
		for _, index := range owned(s.Catalog, model, catalog.Index) {
			if !like.Indexes || hasConstraint(model, index.Name) {
				continue
			}
			syntax, err := parseIndex(index)
			if err != nil {
				return err
			}
			syntax.Name, syntax.Table = "", ast.Name{Schema: table.Schema, Name: table.Name}
			if err := s.createIndex(syntax); err != nil {
				return unplaced(err)
			}
		}
	}
	return nil
}
