package command

import (
	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql/ast"
)

func errNotOwner(kind, name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.InsufficientPrivilege, "must be owner of %s %s", kind, name)
}

func (s *Session) checkOwns(r *catalog.Relation) error {
	if !r.Access.IsOwnedBy(s.Catalog.User) {
		return errNotOwner(string(r.Kind), r.Name)
	}
	return nil
}

// ownRelation is existing, for a relation that the user must own.
func (s *Session) ownRelation(name ast.Name) (*catalog.Relation, error) {
	r, err := s.existing(name)
	if err != nil {
		return nil, err
	}
	return r, s.checkOwns(r)
}

// ownSchema is existingSchema, for a schema that the user must own.
func (s *Session) ownSchema(name string) (*catalog.Schema, *sqlerr.Error) {
	schema, problem := s.existingSchema(name)
	if problem == nil && !schema.Access.IsOwnedBy(s.Catalog.User) {
		return nil, errNotOwner("schema", name)
	}
	return schema, problem
}

// nextOwner returns the role to which an object is being given. Only an admin may give one away,
// as a view would read with the rights of its new owner.
func (s *Session) nextOwner(name string) (catalog.OID, error) {
	role, err := s.roleNamed(name)
	if err != nil {
		return 0, err
	}
	if user := s.Catalog.User; !user.IsAdmin && role.OID != user.OID {
		return 0, sqlerr.New(sqlerr.InsufficientPrivilege, "must be member of role %q", role.Name)
	}
	s.Catalog.LeanOnRole(s.NewOID(), role.OID)
	return role.OID, nil
}

// giveRelation changes the owner of a relation, and of its indexes and sequences.
func (s *Session) giveRelation(r *catalog.Relation, to string) error {
	owner, err := s.nextOwner(to)
	if err != nil || owner == r.Access.OwnerOID() {
		return err
	}
	if r.Owner != 0 {
		return sqlerr.New(sqlerr.FeatureNotSupported, "cannot change owner of %s %q", r.Kind, r.Name).WithHint("Change the owner of its table.")
	}
	s.Catalog.Shake(r.OID)
	for _, part := range s.Catalog.Definitions() {
		if part.OID == r.OID || part.Owner == r.OID {
			part = part.Clone()
			part.Access = part.Access.GivenTo(owner)
			s.Catalog.Put(part)
		}
	}
	return nil
}

func (s *Session) giveSchema(schema *catalog.Schema, to string) error {
	owner, err := s.nextOwner(to)
	if err == nil {
		s.Catalog.PutSchema(&catalog.Schema{Name: schema.Name, Comment: schema.Comment, Access: schema.Access.GivenTo(owner)})
	}
	return err
}
