package catalog

import (
	"cmp"
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// Privilege is a set of privileges.
type Privilege uint16

// The privileges, in the order in which PostgreSQL prints them.
const (
	Insert Privilege = 1 << iota
	Select
	Update
	Delete
	Truncate
	References // Like Trigger, it comes only with ALL and allows nothing.
	Trigger
	Usage
	Create
	Temporary
	Connect
	Execute

	TablePrivileges    = Insert | Select | Update | Delete | Truncate | References | Trigger
	SequencePrivileges = Select | Update | Usage
	SchemaPrivileges   = Usage | Create
	DatabasePrivileges = Create | Temporary | Connect
)

// PrivilegeNames has the name of each bit.
var PrivilegeNames = []string{"INSERT", "SELECT", "UPDATE", "DELETE", "TRUNCATE", "REFERENCES", "TRIGGER", "USAGE", "CREATE", "TEMPORARY", "CONNECT", "EXECUTE"}

// PrivilegeNamed returns the privilege with a name in upper case, or zero.
func PrivilegeNamed(name string) Privilege {
	if name == "TEMP" {
		return Temporary
	}
	if i := slices.Index(PrivilegeNames, name); i >= 0 {
		return 1 << i
	}
	return 0
}

// Grant is what one role, or PUBLIC, may do to an object.
type Grant struct {
	To         OID
	Privileges Privilege
}

// Access says who owns an object and who may use it. It is immutable. The zero value is the admin's alone.
type Access struct {
	Role   OID     // The owner, or zero for the admin.
	Grants []Grant // Nil stands for every privilege to the owner. It may name roles that are gone.
}

// OwnerOID returns the role that owns the object.
func (a Access) OwnerOID() OID { return cmp.Or(a.Role, AdminOID) }

// IsOwnedBy reports whether a role may alter or drop the object.
func (a Access) IsOwnedBy(role Role) bool { return role.IsAdmin || role.OID == a.OwnerOID() }

// List returns the grants, given all the privileges that there are on such an object.
func (a Access) List(all Privilege) []Grant {
	if a.Grants == nil {
		return []Grant{{a.OwnerOID(), all}}
	}
	return a.Grants
}

// Held returns those of all the privileges that a role has.
func (a Access) Held(role Role, all Privilege) (held Privilege) {
	if role.IsAdmin {
		return all
	}
	for _, grant := range a.List(all) {
		if grant.To == role.OID || grant.To == PublicOID && role.Exists() || grant.To == ReadAllOID && role.ReadsAll {
			held |= grant.Privileges
		}
	}
	return held
}

// Changed returns the access after some privileges are granted to a role, and others revoked.
func (a Access) Changed(to OID, granted, revoked, all Privilege) Access {
	grants := append([]Grant{}, a.List(all)...)
	i := slices.IndexFunc(grants, func(g Grant) bool { return g.To == to })
	if i < 0 {
		i, grants = len(grants), append(grants, Grant{To: to})
	}
	if grants[i].Privileges = grants[i].Privileges&^revoked | granted; grants[i].Privileges == 0 {
		grants = slices.Delete(grants, i, i+1)
	}
	return Access{Role: a.Role, Grants: grants}
}

// GivenTo returns the access under another owner, who takes over the privileges of the former one.
func (a Access) GivenTo(owner OID) Access {
	former := a.OwnerOID()
	if i := slices.IndexFunc(a.Grants, func(g Grant) bool { return g.To == former }); i >= 0 {
		held := a.Grants[i].Privileges
		a = a.Changed(former, 0, held, 0).Changed(owner, held, 0, 0)
	}
	a.Role = owner
	return a
}

// Privileges returns all that can be granted on the relation.
func (r *Relation) Privileges() Privilege {
	switch r.Kind {
	case Sequence:
		return SequencePrivileges
	case Function:
		return Execute
	}
	return TablePrivileges
}

// Granted returns the relation's Access. At first anyone may call a function.
func (r *Relation) Granted() Access {
	if r.Kind == Function && r.Access.Grants == nil {
		return Access{r.Access.Role, []Grant{{PublicOID, Execute}, {r.Access.OwnerOID(), Execute}}}
	}
	return r.Access
}

// Held returns a role's privileges on the relation.
func (r *Relation) Held(role Role) Privilege {
	held := r.Granted().Held(role, r.Privileges())
	if role.ReadsAll && r.Kind != Function && !r.IsTemporary() || IsSystemSchema(r.Schema) {
		held |= Select
	}
	return held
}

// Check refuses a role that has none of some privileges on the relation.
func (r *Relation) Check(role Role, anyOf Privilege) error {
	if r.Held(role)&anyOf == 0 {
		return ErrDenied(string(r.Kind), r.Name)
	}
	return nil
}

// ErrDenied refuses the use of an object.
func ErrDenied(kind, name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied for %s %s", kind, name)
}

// CheckFiles refuses a role that may not name files or create connectors.
func CheckFiles(role Role) error {
	if !role.IsAdmin {
		return sqlerr.New(sqlerr.InsufficientPrivilege, "must be superuser to name a file or create a connector").
			WithHint(`Anyone can COPY from STDIN and to STDOUT, as psql's \copy does.`)
	}
	return nil
}

// HeldOnSchema returns a role's privileges on the named schema.
func (c *Catalog) HeldOnSchema(role Role, name string) Privilege {
	if role.IsAdmin || name == c.TemporarySchema {
		return SchemaPrivileges
	}
	var held Privilege
	if schema := c.Schema(name); schema != nil {
		held = schema.Access.Held(role, SchemaPrivileges)
	}
	if role.ReadsAll || IsSystemSchema(name) {
		held |= Usage
	}
	return held
}

// CheckSchema refuses a user who lacks a privilege on a schema that exists.
func (c *Catalog) CheckSchema(name string, privilege Privilege) error {
	if c.HeldOnSchema(c.User, name)&privilege == 0 && c.Schema(name) != nil {
		return ErrDenied("schema", name)
	}
	return nil
}

const databaseKey = "database"

// Database returns who may use the database. At first anyone may connect and make temporary relations.
func (c *Catalog) Database() Access {
	if access, isSet := c.Txn.Get(databaseKey).(Access); isSet {
		return access
	}
	return Access{Grants: []Grant{{PublicOID, Temporary | Connect}, {AdminOID, DatabasePrivileges}}}
}

// PutDatabase changes who may use the database.
func (c *Catalog) PutDatabase(access Access) { c.Txn.Put(databaseKey, access) }

// CheckDatabase refuses a user who lacks a privilege on the database.
func (c *Catalog) CheckDatabase(privilege Privilege) error {
	if !c.User.IsAdmin && c.Database().Held(c.User, DatabasePrivileges)&privilege == 0 {
		return ErrDenied("database", DatabaseName)
	}
	return nil
}

// Need is a right on which a plan rests: to read a relation, to call a function or, if that is zero, files.
type Need struct {
	Relation OID
	Through  OID // The view whose owner must have the right, or zero for the query's user.
}

// CheckNeeds refuses a plan that a user could not make now. A relation that is gone is the plan's own concern.
func (c *Catalog) CheckNeeds(user Role, needs []Need) (err error) {
	for i := 0; i < len(needs) && err == nil; i++ {
		reader := c.ReaderThrough(needs[i].Through, user)
		if needs[i].Relation == 0 {
			err = CheckFiles(reader)
		} else if r := c.ByOID(needs[i].Relation); r != nil {
			err = r.Check(reader, Select|Execute)
		}
	}
	return err
}

// ReaderThrough returns the owner of a view, with whose rights it reads. If there is no such view it returns the user.
func (c *Catalog) ReaderThrough(view OID, user Role) Role {
	if view == 0 {
		return user
	}
	if r := c.ByOID(view); r != nil {
		return c.RoleByOID(r.Access.OwnerOID())
	}
	return user
}
