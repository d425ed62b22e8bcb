package command

import (
	"strings"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector/function/library"
)

// granting is one GRANT or REVOKE.
type granting struct {
	*Session
	*ast.Grant
	grantees []catalog.OID
}

func (s *Session) grant(c *ast.Grant) error {
	g := &granting{Session: s, Grant: c}
	for _, name := range c.Grantees {
		role, err := s.roleNamed(name)
		if name == "public" {
			role.OID = catalog.PublicOID
		} else if err != nil {
			return err
		}
		g.grantees = append(g.grantees, role.OID)
	}
	change := g.onNamedRelation
	switch {
	case c.InSchemas:
		change = g.onAllIn
	case c.Kind == ast.SchemaObject:
		change = g.onSchema
	case c.Kind == ast.DatabaseObject:
		change = g.onDatabase
	}
	for _, signature := range c.Functions {
		if err := g.onFunction(signature); err != nil {
			return err
		}
	}
	for _, name := range c.Names {
		if err := change(name); err != nil {
			return err
		}
	}
	return nil
}

func (g *granting) onNamedRelation(name ast.Name) error {
	r, err := g.Catalog.Resolve(name)
	switch {
	case err != nil:
		return err
	case catalog.IsSystemSchema(r.Schema):
		return errSystemGrant
	case r.Kind == catalog.Index:
		return sqlerr.New(sqlerr.WrongObjectType, "%q is an index", r.Name)
	case isSink(r):
		return sqlerr.New(sqlerr.WrongObjectType, "%q is a sink", r.Name)
	case g.Kind == ast.SequenceObject && r.Kind != catalog.Sequence:
		return errNotA(catalog.Sequence, r)
	}
	return g.onRelation(r)
}

func (g *granting) onFunction(signature ast.Signature) error {
	f, err := g.existingFunction(signature)
	switch {
	case sqlerr.Is(err, sqlerr.UndefinedFunction) && library.Registry().Lookup(signature.Name.Name) != nil:
		return sqlerr.Unsupported("changing the privileges on a built-in function")
	case err != nil:
		return err
	}
	return g.onRelation(f)
}

var errSystemGrant = sqlerr.Unsupported("changing the privileges on a system schema or its relations").WithDetail("Every user may read them.")

func (g *granting) onAllIn(name ast.Name) error {
	if _, err := g.schemaNamed(name); err != nil {
		return err
	}
	if err := g.Catalog.CheckSchema(name.Name, catalog.Usage); err != nil {
		return err
	}
	for _, r := range relationsIn(g.Catalog, name.Name) {
		kind := ast.TableObject
		if r.Kind == catalog.Sequence || r.Kind == catalog.Function {
			kind = ast.ObjectKind(keywordOf(r.Kind))
		}
		if r.Kind != catalog.Index && !isSink(r) && kind == g.Kind {
			if err := g.onRelation(r); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g *granting) onRelation(r *catalog.Relation) error {
	return g.change(string(r.Kind), r.Name, r.Granted(), r.Privileges(), func(access catalog.Access) {
		r = r.Clone()
		r.Access = access
		g.Catalog.Put(r)
	})
}

func (g *granting) schemaNamed(name ast.Name) (*catalog.Schema, error) {
	if catalog.IsSystemSchema(name.Name) {
		return nil, errSystemGrant
	}
	schema, problem := g.existingSchema(name.Name)
	if problem != nil {
		return nil, problem
	}
	return schema, nil
}

func (g *granting) onSchema(name ast.Name) error {
	schema, err := g.schemaNamed(name)
	if err != nil {
		return err
	}
	return g.change("schema", schema.Name, schema.Access, catalog.SchemaPrivileges, func(access catalog.Access) {
		g.Catalog.PutSchema(&catalog.Schema{Name: schema.Name, Comment: schema.Comment, Access: access})
	})
}

func (g *granting) onDatabase(name ast.Name) error {
	if name.Name != catalog.DatabaseName {
		return sqlerr.New(sqlerr.InvalidCatalogName, "database %q does not exist", name.Name)
	}
	return g.change("database", name.Name, g.Catalog.Database(), catalog.DatabasePrivileges, g.Catalog.PutDatabase)
}

// change passes an object's new access to put, if the user owns it. As in PostgreSQL, one who may only use it gets a warning.
func (g *granting) change(kind, name string, access catalog.Access, all catalog.Privilege, put func(catalog.Access)) error {
	granted, err := g.privileges(kind, all)
	if err != nil {
		return err
	}
	var revoked catalog.Privilege
	warning := sqlerr.New(sqlerr.PrivilegeNotGranted, "no privileges were granted for %q", name)
	if g.Revoke {
		granted, revoked, warning = 0, granted, sqlerr.New(sqlerr.PrivilegeNotRevoked, "no privileges could be revoked for %q", name)
	}
	if user := g.Catalog.User; !access.IsOwnedBy(user) {
		if access.Held(user, all) == 0 {
			return catalog.ErrDenied(kind, name)
		}
		g.Notice(warning)
		return nil
	}
	for _, to := range g.grantees {
		access = access.Changed(to, granted, revoked, all)
	}
	put(access)
	return nil
}

// privileges returns those that the statement names, of all that a kind of object has.
func (g *granting) privileges(kind string, all catalog.Privilege) (named catalog.Privilege, err error) {
	if g.Privileges == nil {
		return all, nil
	}
	for _, name := range g.Privileges {
		privilege := catalog.PrivilegeNamed(name)
		switch {
		case name == "REFERENCES", name == "TRIGGER":
			return 0, sqlerr.Unsupported("the privilege %s", name)
		case privilege == 0:
			return 0, sqlerr.New(sqlerr.SyntaxError, "unrecognized privilege type %q", strings.ToLower(name))
		case privilege&all == 0:
			return 0, sqlerr.New(sqlerr.InvalidGrantOperation, "invalid privilege type %s for %s", name, kind)
		}
		named |= privilege
	}
	return named, nil
}
