package pgcatalog

import (
	"slices"
	"strings"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
)

// standing is what a user may do to an object.
type standing struct {
	held    catalog.Privilege
	isOwner bool // Only an owner can grant.
}

// inquiry finds a user's standing with the object that a call names. It returns nil for an OID that is nobody's.
type inquiry func(c call, user catalog.Role) (*standing, error)

func privilegeFunctions() []function.Function {
	const onColumns = catalog.Select | catalog.Insert | catalog.Update | catalog.References
	object, column := []string{"text", "oid"}, []string{"text text", "text int4", "oid text", "oid int4"}
	has := func(name, what string, objects []string, all catalog.Privilege, inquire inquiry) function.Function {
		return aboutUser("has_"+name+"_privilege", "Tells whether a user, by default the current one, has any of some privileges on "+what+".", objects,
			func(c call, user catalog.Role) (any, error) {
				found, err := inquire(c, user)
				if found == nil {
					return nil, err
				}
				return found.allowsAny(c.text(len(c.args)-1), all)
			})
	}
	return []function.Function{
		has("table", "a relation", object, catalog.TablePrivileges, withRelation),
		has("any_column", "any column of a relation", object, onColumns, withRelation),
		has("column", "a column", column, onColumns, withColumn),
		has("sequence", "a sequence", object, catalog.SequencePrivileges, withSequence),
		has("schema", "a schema", object, catalog.SchemaPrivileges, withSchema),
		has("database", "the database", object, catalog.DatabasePrivileges, withDatabase),
		aboutUser("pg_has_role", "Tells whether a user, by default the current one, has the rights of a role.", object, hasRole),
	}
}

// aboutUser defines a function that takes a user or none, then an object in one of some forms, and then a list of privileges.
func aboutUser(name, summary string, objects []string, compute func(c call, user catalog.Role) (any, error)) function.Function {
	var signatures []string
	for _, user := range []string{"", "text ", "oid "} {
		for _, object := range objects {
			signatures = append(signatures, user+object+" text -> bool")
		}
	}
	withoutUser := len(strings.Fields(objects[0])) + 1
	return define(name, summary, func(c call) (any, error) {
		if len(c.args) == withoutUser {
			return compute(c, c.Catalog.User)
		}
		user, err := c.roleIn(0)
		if err != nil {
			return nil, err
		}
		return compute(call{c.Session, c.args[1:]}, user)
	}, signatures...)
}

// roleIn returns the role that an argument names. One that is only a number has the rights of PUBLIC.
func (c call) roleIn(i int) (catalog.Role, error) {
	name, isName := c.arg(i).(string)
	role := c.roleWith(c.number(i))
	if isName {
		role = c.roleNamed(name)
	}
	switch {
	case role.Exists():
		return role, nil
	case !isName || name == "public":
		return catalog.Role{OID: catalog.PublicOID}, nil
	}
	return c.Catalog.ResolveRole(name)
}

// eachPrivilege reports whether holds is true of any name in a list. It must know them all.
func eachPrivilege(list string, holds func(name string, withOption bool) (is, isKnown bool)) (any, error) {
	anyHolds := false
	for item := range strings.SplitSeq(list, ",") {
		name, withOption := strings.CutSuffix(strings.Replace(strings.ToUpper(strings.TrimSpace(item)), " ADMIN ", " GRANT ", 1), " WITH GRANT OPTION")
		is, isKnown := holds(name, withOption)
		if !isKnown {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "unrecognized privilege type: %q", strings.TrimSpace(item))
		}
		anyHolds = anyHolds || is
	}
	return anyHolds, nil
}

func (s *standing) allowsAny(list string, all catalog.Privilege) (any, error) {
	return eachPrivilege(list, func(name string, withOption bool) (bool, bool) {
		privilege := catalog.PrivilegeNamed(name) & all
		return withOption && s.isOwner || !withOption && s.held&privilege != 0, privilege != 0
	})
}

func hasRole(c call, user catalog.Role) (any, error) {
	role, err := c.roleIn(0)
	if err != nil {
		return nil, err
	}
	isMember := role.OID == user.OID || role.OID == catalog.ReadAllOID && user.ReadsAll
	return eachPrivilege(c.text(1), func(name string, withOption bool) (bool, bool) {
		return user.IsAdmin || isMember && !withOption, name == "MEMBER" || name == "USAGE"
	})
}

// namedRelation returns the relation that the first argument names or numbers, or nil.
func (c call) namedRelation() (*catalog.Relation, error) {
	if name, isName := c.arg(0).(string); isName {
		oid, err := c.lookUp(vector.RegClass, name)
		return c.relationWith(oid), err
	}
	return c.relationWith(c.number(0)), nil
}

func withRelation(c call, user catalog.Role) (*standing, error) {
	r, err := c.namedRelation()
	if r == nil {
		return nil, err
	}
	return &standing{r.Held(user), r.Access.IsOwnedBy(user)}, nil
}

func withSequence(c call, user catalog.Role) (*standing, error) {
	if r, _ := c.namedRelation(); r != nil && r.Kind != catalog.Sequence {
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%q is not a sequence", r.Name)
	}
	return withRelation(c, user)
}

func withColumn(c call, user catalog.Role) (*standing, error) {
	r, err := c.namedRelation()
	name, isName := c.arg(1).(string)
	switch {
	case r == nil:
		return nil, err
	case slices.ContainsFunc(r.Columns, func(column catalog.Column) bool { return column.Name == name || int64(column.Number) == c.number(1) }):
		return withRelation(c, user)
	case isName:
		return nil, sqlerr.New(sqlerr.UndefinedColumn, "column %q of relation %q does not exist", name, r.Name)
	}
	return nil, nil
}

func withSchema(c call, user catalog.Role) (*standing, error) {
	name, isName := c.arg(0).(string)
	oid := c.number(0)
	if isName {
		oid = schemaOID(name)
	}
	if schema := c.schemaWith(oid); schema != nil {
		return &standing{c.Catalog.HeldOnSchema(user, schema.Name), schema.Access.IsOwnedBy(user)}, nil
	}
	if isName {
		return nil, sqlerr.New(sqlerr.InvalidSchemaName, "schema %q does not exist", name)
	}
	return nil, nil
}

func withDatabase(c call, user catalog.Role) (*standing, error) {
	switch name, isName := c.arg(0).(string); {
	case name == catalog.DatabaseName || c.number(0) == databaseOID:
		return &standing{c.Catalog.Database().Held(user, catalog.DatabasePrivileges), user.IsAdmin}, nil
	case isName:
		return nil, sqlerr.New(sqlerr.InvalidCatalogName, "database %q does not exist", name)
	}
	return nil, nil
}
