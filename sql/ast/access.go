package ast

// In these statements a role is a name, or one of the words public, current_user, current_role and session_user.

// DefineRole is CREATE or ALTER of a USER or ROLE. A nil option was not given.
type DefineRole struct {
	Source
	IsNew             bool
	Name              string
	IsAdmin, CanLogin *bool
	Password          *string // Empty for NULL.
	InRoles           []string
}

// DropRole is DROP USER or DROP ROLE.
type DropRole struct {
	Source
	Names    []string
	IfExists bool
}

// The kinds of object that only Grant has.
const (
	DatabaseObject ObjectKind = "DATABASE"
	FunctionObject ObjectKind = "FUNCTION"
)

// Grant is GRANT or REVOKE of privileges.
type Grant struct {
	Source
	Revoke     bool
	Privileges []string // In upper case; nil for ALL.
	Kind       ObjectKind
	InSchemas  bool // ON ALL ... IN SCHEMA: the Names are schemas.
	Names      []Name
	Functions  []Signature // In place of Names.
	Grantees   []string
}

// GrantRole is GRANT or REVOKE of membership in roles.
type GrantRole struct {
	Source
	Revoke         bool
	Roles, Members []string
}
