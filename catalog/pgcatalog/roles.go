package pgcatalog

import (
	"fmt"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/vector/function"
)

const adminName = catalog.DatabaseName

func roleOID(name string) int64 {
	if name == adminName {
		return adminOID
	}
	return derivedOID("role", name)
}

func (s *Session) roleNames() []string {
	if s.User == adminName {
		return []string{adminName}
	}
	return []string{adminName, s.User}
}

// roleWith returns the name of the user with an OID, or "".
func (s *Session) roleWith(oid int64) string {
	for _, name := range s.roleNames() {
		if roleOID(name) == oid {
			return name
		}
	}
	return ""
}

func (s *Session) owner(*catalog.Relation) string     { return adminName }
func (s *Session) schemaOwner(*catalog.Schema) string { return adminName }

// grants returns a relation's access list as PostgreSQL prints it, or nil if only its owner has access.
func (s *Session) grants(*catalog.Relation) []string     { return nil }
func (s *Session) schemaGrants(*catalog.Schema) []string { return nil }

// mayUse reports whether the user has any privilege on a relation.
func (s *Session) mayUse(*catalog.Relation) bool { return true }

func listRoles(s *Session, add func(row)) {
	for _, name := range s.roleNames() {
		add(row{"oid": roleOID(name), "rolname": name, "rolsuper": true, "rolcreaterole": true})
	}
}

func listUsers(s *Session, add func(row)) {
	listRoles(s, func(role row) {
		add(row{"usesysid": role["oid"], "usename": role["rolname"], "usesuper": role["rolsuper"]})
	})
}

func listTablePrivileges(*Session, func(row)) {}

func roleFunctions() []function.Function {
	return []function.Function{
		define("pg_get_userbyid", "Returns the name of the user with an OID.", func(c call) (any, error) {
			if name := c.roleWith(c.number(0)); name != "" {
				return name, nil
			}
			return fmt.Sprintf("unknown (OID=%d)", c.number(0)), nil
		}, "oid -> name"),
	}
}
