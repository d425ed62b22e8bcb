package command

import (
	"regexp"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/password"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql"
	"github.com/flowsql/flowsql/sql/ast"
)

var (
	reservedRoles = []string{"public", "none", "current_user", "current_role", "session_user"}
	md5Verifier   = regexp.MustCompile(`^md5[0-9a-f]{32}$`)
)

func errNotAdmin(action string) error {
	return sqlerr.New(sqlerr.InsufficientPrivilege, "must be superuser to %s", action)
}

// roleNamed returns the role that a name, or a word such as current_user, stands for.
func (s *Session) roleNamed(name string) (catalog.Role, error) {
	switch name {
	case "current_user", "current_role":
		name = s.Catalog.User.Name
		if role := s.Catalog.RoleByOID(s.Catalog.User.OID); role.Exists() {
			return role, nil
		}
	case "session_user":
		if name, _ = s.Context.Setting("session_authorization"); name == s.Catalog.User.Name {
			return s.roleNamed("current_user")
		}
	}
	if role := s.Catalog.Role(name); !role.Exists() && name == s.Catalog.User.Name && s.Catalog.User.Exists() {
		return s.Catalog.RoleByOID(s.Catalog.User.OID), nil // A guest acts as the admin.
	}
	return s.Catalog.ResolveRole(name)
}

func (s *Session) createRole(c *ast.DefineRole) error {
	switch {
	case !s.Catalog.User.IsAdmin:
		return errNotAdmin("create a role")
	case slices.Contains(reservedRoles, c.Name) || strings.HasPrefix(c.Name, "pg_"):
		return errReservedRole(c.Name)
	case s.Catalog.Role(c.Name).Exists():
		return sqlerr.New(sqlerr.DuplicateObject, "role %q already exists", c.Name)
	}
	if err := s.putRole(catalog.Role{OID: s.NewOID(), Name: c.Name}, c); err != nil || c.InRoles == nil {
		return err
	}
	return s.grantRole(&ast.GrantRole{Roles: c.InRoles, Members: []string{c.Name}})
}

func errReservedRole(name string) error {
	return sqlerr.New(sqlerr.ReservedName, "role name %q is reserved", name)
}

func (s *Session) alterRole(c *ast.DefineRole) error {
	role, err := s.roleNamed(c.Name)
	switch user := s.Catalog.User; {
	case err != nil:
		return err
	case role.OID == catalog.ReadAllOID:
		return errReservedRole(role.Name)
	case !user.IsAdmin && (role.OID != user.OID || c.IsAdmin != nil || c.CanLogin != nil):
		return errNotAdmin("change anything but your own password")
	}
	return s.putRole(role, c)
}

// putRole stores a role with a statement's options.
func (s *Session) putRole(role catalog.Role, c *ast.DefineRole) (err error) {
	if c.IsAdmin != nil {
		role.IsAdmin = *c.IsAdmin
	}
	if c.CanLogin != nil {
		role.CanLogin = *c.CanLogin
	}
	if role.OID == catalog.AdminOID && (!role.IsAdmin || !role.CanLogin) {
		return sqlerr.Unsupported("taking SUPERUSER or LOGIN from %s", catalog.AdminName)
	}
	if c.Password != nil {
		if role.Verifier, err = verifierOf(*c.Password); err != nil {
			return err
		}
	}
	s.Catalog.PutRole(role)
	return nil
}

// verifierOf also takes a verifier that the client has made, as psql's \password does.
func verifierOf(text string) (string, error) {
	if _, isVerifier := password.Parse(text); isVerifier || text == "" {
		return text, nil
	}
	if md5Verifier.MatchString(text) {
		return "", sqlerr.Unsupported("an MD5 password").WithHint("Give the password itself, or a SCRAM-SHA-256 verifier.")
	}
	return password.Verifier(text)
}

func (s *Session) dropRoles(c *ast.DropRole) error {
	if !s.Catalog.User.IsAdmin {
		return errNotAdmin("drop a role")
	}
	for _, name := range c.Names {
		if slices.Contains(reservedRoles, name) {
			return sqlerr.New(sqlerr.InvalidParameterValue, "cannot use special role specifier in DROP ROLE")
		}
		role, err := s.Catalog.ResolveRole(name)
		if err != nil {
			err = s.skipIf(c.IfExists, sqlerr.From(err))
		} else if err = s.checkDroppable(role); err == nil {
			s.Catalog.RemoveRole(role)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) checkDroppable(role catalog.Role) error {
	switch role.OID {
	case catalog.AdminOID, catalog.ReadAllOID:
		return sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot drop role %s because it is required by the database system", role.Name)
	case s.Catalog.User.OID:
		return sqlerr.New(sqlerr.ObjectInUse, "current user cannot be dropped")
	}
	var owned []string
	for _, schema := range s.Catalog.Schemas() {
		if schema.Access.Role == role.OID {
			owned = append(owned, "owner of schema "+sql.QuoteName(schema.Name))
		}
	}
	for _, r := range s.Catalog.Definitions() {
		if r.Access.Role == role.OID && r.Owner == 0 {
			owned = append(owned, "owner of "+describe(s.Catalog, r))
		}
	}
	if owned == nil {
		return nil
	}
	return sqlerr.New(sqlerr.DependentObjectsStillExist, "role %q cannot be dropped because some objects depend on it", role.Name).
		WithDetail("%s", strings.Join(owned, "\n")).WithHint("Drop them, or give them to another user with ALTER ... OWNER TO.")
}

func (s *Session) grantRole(c *ast.GrantRole) error {
	for _, name := range c.Roles {
		if name == catalog.ReadAllName {
			continue
		}
		if _, err := s.Catalog.ResolveRole(name); err != nil && !strings.HasPrefix(name, "pg_") {
			return err
		}
		return sqlerr.Unsupported("membership in a role other than %s", catalog.ReadAllName).WithHint("Grant the privileges to each user.")
	}
	if !s.Catalog.User.IsAdmin {
		return errNotAdmin("grant or revoke a role")
	}
	for _, name := range c.Members {
		member, err := s.roleNamed(name)
		if err != nil {
			return err
		}
		if member.OID == catalog.ReadAllOID {
			return sqlerr.New(sqlerr.InvalidGrantOperation, "role %q cannot be a member of itself", name)
		}
		member.ReadsAll = !c.Revoke
		s.Catalog.PutRole(member)
	}
	return nil
}
