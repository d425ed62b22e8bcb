package pgcatalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/vector/function"
)

// shownOID gives a guest, who acts as the admin under another name, a number of its own.
func shownOID(role catalog.Role) int64 {
	if role.OID == catalog.AdminOID && role.Name != catalog.AdminName {
		return derivedOID("role", role.Name)
	}
	return int64(role.OID)
}

// roles returns the catalog's, and the connection's own if it is a guest.
func (s *Session) roles() []catalog.Role {
	if s.Login.OID == catalog.AdminOID && !s.Catalog.Role(s.Login.Name).Exists() {
		return append(s.Catalog.Roles(), s.Login)
	}
	return s.Catalog.Roles()
}

func (s *Session) findRole(matches func(catalog.Role) bool) catalog.Role {
	roles := s.roles()
	if i := slices.IndexFunc(roles, matches); i >= 0 {
		return roles[i]
	}
	return catalog.Role{}
}

func (s *Session) roleNamed(name string) catalog.Role {
	return s.findRole(func(role catalog.Role) bool { return role.Name == name })
}

func (s *Session) roleWith(oid int64) catalog.Role {
	return s.findRole(func(role catalog.Role) bool { return shownOID(role) == oid })
}

func (s *Session) ownerIn(access catalog.Access) string {
	return s.Catalog.RoleByOID(access.OwnerOID()).Name
}
func (s *Session) owner(r *catalog.Relation) string          { return s.ownerIn(r.Access) }
func (s *Session) schemaOwner(schema *catalog.Schema) string { return s.ownerIn(schema.Access) }

func (s *Session) grants(r *catalog.Relation) []string          { return s.accessList(r.Access) }
func (s *Session) schemaGrants(schema *catalog.Schema) []string { return s.accessList(schema.Access) }

// accessList returns the grants as PostgreSQL prints them, or nil if none has been made or revoked.
func (s *Session) accessList(access catalog.Access) []string {
	const letters = "arwdDxtUCTcX"
	if access.Grants == nil {
		return nil
	}
	items := []string{}
	for _, grant := range access.Grants {
		to := s.Catalog.RoleByOID(grant.To)
		if !to.Exists() && grant.To != catalog.PublicOID {
			continue
		}
		item := quoteInList(to.Name) + "="
		for i := range letters {
			if grant.Privileges&(1<<i) != 0 {
				item += letters[i : i+1]
			}
		}
		items = append(items, item+"/"+quoteInList(s.ownerIn(access)))
	}
	return items
}

func quoteInList(name string) string {
	if strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789_") == "" {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// mayUse reports whether the user owns a relation or has any privilege on it.
func (s *Session) mayUse(r *catalog.Relation) bool {
	return r.Access.IsOwnedBy(s.Catalog.User) || r.Held(s.Catalog.User) != 0
}

func listRoles(s *Session, add func(row)) {
	for _, role := range s.roles() {
		add(row{"oid": shownOID(role), "rolname": role.Name, "rolsuper": role.IsAdmin, "rolcreaterole": role.IsAdmin, "rolcanlogin": role.CanLogin})
	}
}

func listUsers(s *Session, add func(row)) {
	for _, role := range s.roles() {
		if role.CanLogin {
			add(row{"usesysid": shownOID(role), "usename": role.Name, "usesuper": role.IsAdmin})
		}
	}
}

func listMembers(s *Session, add func(row)) {
	for _, role := range s.Catalog.Roles() {
		if role.ReadsAll && role.OID != catalog.ReadAllOID {
			add(row{"roleid": catalog.ReadAllOID, "member": role.OID, "grantor": catalog.AdminOID})
		}
	}
}

// listTablePrivileges has the grants that are by or to the user, or to PUBLIC.
func listTablePrivileges(s *Session, add func(row)) {
	user := s.Catalog.User
	for _, r := range s.standardTables() {
		for _, grant := range r.Access.List(catalog.TablePrivileges) {
			grantee := s.Catalog.RoleByOID(grant.To).Name
			if grant.To == catalog.PublicOID {
				grantee = "PUBLIC"
			} else if grantee == "" || grant.To != user.OID && !r.Access.IsOwnedBy(user) {
				continue
			}
			for i, name := range catalog.PrivilegeNames {
				if grant.Privileges&(1<<i) != 0 {
					add(row{
						"grantor": s.owner(r), "grantee": grantee, "table_schema": r.Schema, "table_name": r.Name, "privilege_type": name,
						"is_grantable": yesOrNo(grant.To == r.Access.OwnerOID()), "with_hierarchy": yesOrNo(name == "SELECT"),
					})
				}
			}
		}
	}
}

func roleFunctions() []function.Function {
	return append(privilegeFunctions(), define("pg_get_userbyid", "Returns the name of the user with an OID.", func(c call) (any, error) {
		if role := c.roleWith(c.number(0)); role.Exists() {
			return role.Name, nil
		}
		return fmt.Sprintf("unknown (OID=%d)", c.number(0)), nil
	}, "oid -> name"))
}
