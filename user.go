package flowsql

import (
	"cmp"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/settings"
	"github.com/flowsql/flowsql/internal/sqlerr"
)

// RequiresPassword reports whether a server must authenticate its clients. Otherwise a name that is no user's is a guest, who acts as the admin.
func (e *Engine) RequiresPassword() bool { return e.requiresPassword }

// Verifier returns the SCRAM verifier of a user's password, or "" if there is no such user or password.
func (e *Engine) Verifier(user string) string { return e.committed().Role(user).Verifier }

// committed returns the definitions as of the latest commit.
func (e *Engine) committed() *catalog.Catalog {
	return &catalog.Catalog{Txn: e.store.Begin(), System: e.system}
}

// logIn settles whose the connection is, and returns its settings.
func (c *Conn) logIn() (*settings.Settings, error) {
	cat, name := c.engine.committed(), cmp.Or(c.options.User, catalog.AdminName)
	if c.login = cat.Role(name); !c.login.Exists() && !c.engine.requiresPassword {
		c.login = catalog.Role{OID: catalog.AdminOID, Name: name, IsAdmin: true, CanLogin: true}
	}
	if cat.User = c.login; !c.login.CanLogin {
		return nil, sqlerr.New(sqlerr.InvalidAuthorization, "role %q is not permitted to log in", name)
	}
	if err := cat.CheckDatabase(catalog.Connect); err != nil {
		return nil, sqlerr.From(err).WithDetail("User does not have CONNECT privilege.")
	}
	initial, err := settings.New(name, c.options.Settings)
	if err != nil {
		return nil, err
	}
	user, err := c.userUnder(initial, cat)
	return initial.WithSuperuser(user.IsAdmin), err
}

// userUnder returns the role whose rights apply under some settings. With an error it returns the zero value, which has none.
func (c *Conn) userUnder(s *settings.Settings, cat *catalog.Catalog) (user catalog.Role, err error) {
	// A snapshot from before an ALTER or DROP USER must not keep what that took away.
	if user = c.login; user.OID != catalog.AdminOID {
		user = c.engine.committed().RoleByOID(user.OID)
	}
	session, role := s.Users()
	if session != c.login.Name {
		if user, err = become(cat, user, session, "session authorization"); err != nil {
			return user, err
		}
	}
	if role != "" && role != user.Name {
		return become(cat, user, role, "role")
	}
	return user, nil
}

func become(cat *catalog.Catalog, from catalog.Role, name, setting string) (catalog.Role, error) {
	switch role := cat.Role(name); {
	case !role.Exists():
		return role, sqlerr.New(sqlerr.InvalidParameterValue, "role %q does not exist", name)
	case from.IsAdmin, setting == "role" && from.ReadsAll && role.OID == catalog.ReadAllOID:
		return role, nil
	}
	return catalog.Role{}, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied to set %s %q", setting, name)
}

// authorize refuses new settings that name a user whom the connection may not become.
func (c *Conn) authorize(next *connSettings) (err error) {
	if next.settings, err = c.authorized(c.settings, next.settings); err == nil {
		next.lasting, err = c.authorized(c.lasting, next.lasting)
	}
	return err
}

// authorized returns the next settings, with is_superuser as their user has it.
func (c *Conn) authorized(former, next *settings.Settings) (*settings.Settings, error) {
	session, role := former.Users()
	if nextSession, nextRole := next.Users(); nextSession == session && nextRole == role {
		return next, nil
	}
	cat := c.engine.committed()
	if c.txn != nil && c.txn.rows != nil {
		cat.Txn = c.txn.rows
	}
	user, err := c.userUnder(next, cat)
	return next.WithSuperuser(user.IsAdmin), err
}

// aboutView returns a notice from another's view as the connection may see it. Its detail can quote any row that the view reads.
func (c *Conn) aboutView(notice *Error) *Error {
	if user, _ := c.userUnder(c.settings, c.engine.committed()); !user.IsAdmin {
		return notice.WithDetail("")
	}
	return notice
}
