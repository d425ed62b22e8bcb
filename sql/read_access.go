package sql

import (
	"strings"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/sql/internal/lexer"
)

func (r *reader) seesRole() bool {
	return r.tok.IsAny("user", "role") && (!r.sees("user", "mapping") || !r.peek(2).IsAny("for", "if"))
}

func (r *reader) roleName() string {
	r.require(isName(r.tok, lexer.ColumnName, lexer.FunctionName) || r.tok.IsAny("current_user", "current_role", "session_user"))
	return r.next()
}

var otherRoleOptions = []string{
	"admin", "bypassrls", "connection limit", "createdb", "createrole", "in database", "noinherit", "rename", "replication",
	"reset", "role", "set", "sysid", "unencrypted password", "user", "valid until",
}

func (r *reader) defineRole(isNew bool) ast.Statement {
	isUser := r.next() == "user"
	if !isNew && r.tok.Is("all") {
		r.refuse("ALTER ROLE ALL")
	}
	s := &ast.DefineRole{IsNew: isNew, Name: r.roleName()}
	for r.accept("with"); r.tok.Kind != lexer.End; {
		r.roleOption(s)
	}
	if isNew && s.CanLogin == nil {
		s.CanLogin = &isUser
	}
	return s
}

func (r *reader) roleOption(s *ast.DefineRole) {
	switch pos := r.pos(); {
	case r.tok.IsAny("superuser", "nosuperuser"):
		setOnce(pos, &s.IsAdmin, r.next() == "superuser")
	case r.tok.IsAny("login", "nologin"):
		setOnce(pos, &s.CanLogin, r.next() == "login")
	case r.accept("password", "null"):
		setOnce(pos, &s.Password, "")
	case r.accept("password"), r.acceptPhrase("encrypted", "password"):
		setOnce(pos, &s.Password, r.expectKind(lexer.String))
	case s.IsNew && (r.accept("in", "role") || r.accept("in", "group")):
		s.InRoles = append(s.InRoles, list(r, r.roleName)...)
	// These say what holds of every role.
	case r.acceptAny("inherit", "nobypassrls", "nocreatedb", "nocreaterole", "noreplication") != "":
	case r.sees("connection", "limit", "-") && r.peek(3).Text == "1":
		r.skip(4)
	default:
		r.refuseAny("the role option ", otherRoleOptions)
	}
}

func setOnce[T any](pos ast.Pos, option **T, value T) {
	if *option != nil {
		failAt(pos, sqlerr.SyntaxError, "conflicting or redundant options")
	}
	*option = &value
}

func (r *reader) dropRole() ast.Statement {
	r.skip(1)
	return &ast.DropRole{IfExists: r.ifExists(), Names: list(r, r.roleName)}
}

func (r *reader) grant() ast.Statement {
	s := &ast.Grant{Revoke: r.previous() == "revoke"}
	r.refuseClause("grant", "option", "for")
	r.refuseClause("admin", "option", "for")
	var words []string
	if r.accept("all") {
		r.accept("privileges")
	} else {
		words = list(r, r.label)
	}
	if r.tok.Is("(") {
		r.refuse("a privilege on a column")
	}
	if words != nil && !r.tok.Is("on") {
		return &ast.GrantRole{Revoke: s.Revoke, Roles: words, Members: r.grantees(s.Revoke)}
	}
	for _, word := range words {
		s.Privileges = append(s.Privileges, strings.ToUpper(word))
	}
	r.expect("on")
	r.grantedObjects(s)
	s.Grantees = r.grantees(s.Revoke)
	return s
}

var otherGrantedObjects = []string{
	"all procedures", "all routines", "domain", "foreign data wrapper", "foreign server",
	"language", "large object", "parameter", "procedure", "routine", "tablespace", "type",
}

func (r *reader) grantedObjects(s *ast.Grant) {
	s.Kind = ast.TableObject
	switch {
	case r.peek(1).IsAny("to", "from", ",", "."): // The word is a relation's name.
	case r.accept("all", "tables"):
		s.InSchemas = true
	case r.accept("all", "sequences"):
		s.Kind, s.InSchemas = ast.SequenceObject, true
	case r.accept("all", "functions"):
		s.Kind, s.InSchemas = ast.FunctionObject, true
	case r.accept("function"):
		s.Kind, s.Functions = ast.FunctionObject, list(r, r.signature)
		return
	case r.acceptAny("table", "stream", "view") != "", r.accept("materialized", "view"):
	case r.tok.IsAny("sequence", "schema", "database"):
		s.Kind = ast.ObjectKind(strings.ToUpper(r.next()))
	default:
		r.refuseAny("a privilege on ", otherGrantedObjects)
	}
	named := s.Kind
	if s.InSchemas {
		r.expect("in", "schema")
	}
	if s.InSchemas || s.Kind == ast.DatabaseObject {
		named = ast.SchemaObject
	}
	s.Names = list(r, func() ast.Name { return r.objectName(named) })
}

func (r *reader) grantees(isRevoke bool) []string {
	if isRevoke {
		r.expect("from")
	} else {
		r.expect("to")
	}
	names := list(r, func() string {
		r.accept("group")
		return r.roleName()
	})
	r.refuseClause("with", "grant", "option")
	r.refuseClause("with", "admin", "option")
	if r.refuseClause("granted", "by"); isRevoke {
		r.cascade() // No grant depends on another.
	}
	return names
}
