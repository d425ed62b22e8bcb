package catalog

import (
	"fmt"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// The roles that every database has. The OIDs are PostgreSQL's, but for that of PUBLIC.
const (
	PublicOID OID = 1

	AdminOID  OID = 10
	AdminName     = "flowsql"

	ReadAllOID  OID = 6181
	ReadAllName     = "pg_read_all_data"
)

// Role is a user, or a role that cannot log in. The zero value may do nothing.
type Role struct {
	OID               OID // Never used twice, so what was granted to a dropped role is nobody's.
	Name              string
	IsAdmin, CanLogin bool
	ReadsAll          bool   // It is pg_read_all_data, or a member of it.
	Verifier          string // Of its password, if it has one.
}

// Exists reports whether r is not the zero value.
func (r Role) Exists() bool { return r.OID != 0 }

func roleKey(name string) string { return "role\x00" + name }
func roleOIDKey(oid OID) string  { return fmt.Sprint("role oid\x00", oid) }

// Bootstrap makes what an empty database has, given the verifier of the admin's password.
func (c *Catalog) Bootstrap(verifier string) {
	c.PutRole(Role{OID: AdminOID, Name: AdminName, IsAdmin: true, CanLogin: true, Verifier: verifier})
	c.PutRole(Role{OID: ReadAllOID, Name: ReadAllName, ReadsAll: true})
	c.PutSchema(&Schema{Name: PublicSchema, Access: Access{Grants: []Grant{{AdminOID, SchemaPrivileges}, {PublicOID, Usage}}}})
}

// Role returns the named role, or the zero value.
func (c *Catalog) Role(name string) Role {
	role, _ := c.Txn.Get(roleKey(name)).(Role)
	return role
}

// RoleByOID returns the role with that OID, or the zero value.
func (c *Catalog) RoleByOID(oid OID) Role {
	role, _ := c.Txn.Get(roleOIDKey(oid)).(Role)
	return role
}

// ResolveRole is Role, with an error if there is none.
func (c *Catalog) ResolveRole(name string) (Role, error) {
	role := c.Role(name)
	if !role.Exists() {
		return role, sqlerr.New(sqlerr.UndefinedObject, "role %q does not exist", name)
	}
	return role, nil
}

// Roles returns all the roles, in order of name.
func (c *Catalog) Roles() (roles []Role) {
	for _, value := range c.Txn.Range(roleKey("")) {
		roles = append(roles, value.(Role))
	}
	return roles
}

// PutRole adds or replaces a role.
func (c *Catalog) PutRole(role Role) {
	c.Txn.Put(roleKey(role.Name), role)
	c.Txn.Put(roleOIDKey(role.OID), role)
}

// RemoveRole removes a role that owns nothing. The transaction conflicts with one that gives it something.
func (c *Catalog) RemoveRole(role Role) {
	c.shake(roleOIDKey(role.OID))
	c.Txn.Remove(roleKey(role.Name))
	c.Txn.Remove(roleOIDKey(role.OID))
}

// RequireRole makes the transaction fail to commit if another has altered or dropped the role.
func (c *Catalog) RequireRole(oid OID) {
	if oid != AdminOID { // Nothing can take its rights away.
		c.Txn.Require(roleOIDKey(oid))
	}
}

// LeanOnRole is Lean, for the role that has just come to own an object.
func (c *Catalog) LeanOnRole(object, role OID) {
	if c.RequireRole(role); role != AdminOID {
		c.Txn.Put(leanKey(roleOIDKey(role), object), true)
	}
}
