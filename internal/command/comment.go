package command

import (
	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/sql/ast"
)

func (s *Session) comment(c *ast.Comment) error {
	if c.Kind == ast.SchemaObject {
		schema, err := s.ownSchema(c.Name.Name)
		if err != nil {
			return err
		}
		s.Catalog.PutSchema(&catalog.Schema{Name: c.Name.Name, Comment: c.Comment, Access: schema.Access})
		return nil
	}
	r, err := s.ownRelation(c.Name)
	if err != nil {
		return err
	}
	r = r.Clone()
	comment, err := commentOf(r, c)
	if err != nil {
		return err
	}
	*comment = c.Comment
	s.Catalog.Put(r)
	return nil
}

// commentOf returns where in a relation the comment belongs.
func commentOf(r *catalog.Relation, c *ast.Comment) (*string, error) {
	switch {
	case c.Kind == ast.ColumnObject:
		i, err := columnOf(r, c.Member)
		if err != nil {
			return nil, err
		}
		return &r.Columns[i].Comment, nil
	case c.Kind == ast.ConstraintObject && hasKeyConstraint(r, c.Member):
		return &r.Keys[keyIndex(r, c.Member)].Comment, nil
	case c.Kind == ast.ConstraintObject && hasConstraint(r, c.Member):
		return &r.Checks[checkIndex(r, c.Member)].Comment, nil
	case c.Kind == ast.ConstraintObject:
		return nil, errNoConstraint(r, c.Member)
	case r.Kind != kindOf(c.Kind):
		return nil, errNotA(kindOf(c.Kind), r)
	}
	return &r.Comment, nil
}
