package sql

import (
	"strings"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/sql/internal/lexer"
)

// objectKind reads a kind of object, or refuses it as the given command.
func (r *reader) objectKind(command string) ast.ObjectKind {
	if r.acceptPhrase("materialized", "view") {
		return ast.MaterializedViewObject
	}
	word := r.acceptAny("table", "stream", "view", "sink", "index", "sequence", "schema")
	if word == "" {
		r.refuseAny(command, otherObjects)
	}
	return ast.ObjectKind(strings.ToUpper(word))
}

func (r *reader) objectName(kind ast.ObjectKind) ast.Name {
	if kind == ast.SchemaObject {
		return ast.Name{Pos: r.pos(), Name: r.name()}
	}
	return r.qualifiedName()
}

func (r *reader) drop() ast.Statement {
	if r.seesRole() {
		return r.dropRole()
	}
	if r.accept("function") {
		return r.dropFunction()
	}
	s := &ast.Drop{Kind: r.objectKind("DROP ")}
	if s.Kind == ast.IndexObject {
		r.accept("concurrently")
	}
	s.IfExists = r.ifExists()
	s.Names = list(r, func() ast.Name { return r.objectName(s.Kind) })
	s.Cascade = r.cascade()
	return s
}

func (r *reader) comment() ast.Statement {
	if r.expect("on"); r.accept("function") {
		return &ast.CommentOnFunction{Function: r.signature(), Comment: r.commentText()}
	}
	s := &ast.Comment{}
	switch {
	case r.accept("column"):
		pos, parts := r.pos(), r.dotted(r.name())
		last := len(parts) - 1
		if last == 0 {
			failAt(pos, sqlerr.SyntaxError, "column name must be qualified")
		}
		s.Kind, s.Name, s.Member = ast.ColumnObject, nameOf(pos, parts[:last]), parts[last]
	case r.accept("constraint"):
		s.Kind, s.Member = ast.ConstraintObject, r.name()
		r.expect("on")
		s.Name = r.qualifiedName()
	default:
		s.Kind = r.objectKind("COMMENT ON ")
		s.Name = r.objectName(s.Kind)
	}
	s.Comment = r.commentText()
	return s
}

func (r *reader) commentText() string {
	if r.expect("is"); r.accept("null") {
		return ""
	}
	return r.expectKind(lexer.String)
}

func (r *reader) alter() ast.Statement {
	if r.seesRole() {
		return r.defineRole(false)
	}
	if r.accept("function") {
		return r.alterFunction()
	}
	if r.sees("default", "privileges") {
		panic(sqlerr.Unsupported("ALTER DEFAULT PRIVILEGES").At(r.pos().Position()).
			WithHint("To let a user read every relation, later ones too, use GRANT pg_read_all_data TO name."))
	}
	s := &ast.Alter{Kind: r.objectKind("ALTER "), IfExists: r.ifExists()}
	if s.Kind == ast.TableObject {
		s.Name = r.relation()
	} else {
		s.Name = r.objectName(s.Kind)
	}
	switch pos := r.pos(); {
	case r.accept("rename"):
		s.Actions = []*ast.AlterAction{r.rename(pos)}
	case r.accept("set", "schema"):
		s.Actions = []*ast.AlterAction{{Pos: pos, Kind: ast.SetSchema, NewName: r.name()}}
	default:
		s.Actions = list(r, func() *ast.AlterAction { return r.alterAction(s) })
	}
	return s
}

func (r *reader) rename(pos ast.Pos) *ast.AlterAction {
	action := &ast.AlterAction{Pos: pos, Kind: ast.Rename}
	if r.accept("constraint") {
		action.Kind, action.Name = ast.RenameConstraint, r.name()
	} else if r.accept("column") || !r.tok.Is("to") {
		action.Kind, action.Name = ast.RenameColumn, r.name()
	}
	r.expect("to")
	action.NewName = r.name()
	return action
}

// The actions that PostgreSQL has and FlowSQL doesn't, by their first words.
var (
	otherActions = []string{
		"alter constraint", "as", "attach", "cache", "cluster", "cycle", "depends", "detach", "disable",
		"enable", "force", "increment", "inherit", "maxvalue", "minvalue", "no", "not of", "of", "options",
		"owned by", "replica identity", "reset", "restart", "set", "start", "validate constraint",
	}
	otherColumnActions = []string{
		"add generated", "drop expression", "drop identity", "options", "reset", "restart", "set compression",
		"set generated", "set statistics", "set storage", "set",
	}
)

func (r *reader) alterAction(s *ast.Alter) *ast.AlterAction {
	a := &ast.AlterAction{Pos: r.pos()}
	switch {
	case r.sees("set", "("), r.sees("reset", "("):
		if a.Kind = ast.SetOptions; r.next() == "reset" {
			a.Kind = ast.ResetOptions
		}
		a.Options = r.optionList()
	case r.sees("set", "watermark", "for"), r.sees("add", "watermark", "for"):
		r.skip(1)
		a.Kind, a.Watermark = ast.SetWatermark, r.watermark()
	case r.accept("add"):
		r.addToTable(a, s.Name)
	case r.accept("drop"):
		if a.Kind = ast.DropColumn; r.acceptAny("constraint", "column") == "constraint" {
			a.Kind = ast.DropConstraint
		}
		a.IfExists, a.Name, a.Cascade = r.ifExists(), r.name(), r.cascade()
	case !r.peek(1).Is("constraint") && r.accept("alter"):
		r.alterColumn(a)
	case r.acceptPhrase("owner", "to"):
		a.Kind, a.NewName = ast.SetOwner, r.label()
	default:
		r.refuseAny("ALTER "+string(s.Kind)+" ... ", otherActions)
	}
	return a
}

func (r *reader) addToTable(a *ast.AlterAction, table ast.Name) {
	if r.seesTableConstraint() {
		a.Kind, a.Constraints = ast.AddConstraint, []*ast.Constraint{r.tableConstraint()}
		return
	}
	r.accept("column")
	a.Kind, a.IfNotExists = ast.AddColumn, r.ifNotExists()
	a.Column, a.Constraints = r.columnDef(table)
}

func (r *reader) alterColumn(a *ast.AlterAction) {
	r.accept("column")
	a.Name = r.name()
	switch {
	case r.accept("set", "default"):
		a.Kind, a.Expr = ast.SetDefault, r.stored(r.expr)
	case r.accept("drop", "default"):
		a.Kind = ast.SetDefault
	case r.accept("set", "not", "null"):
		a.Kind = ast.SetNotNull
	case r.accept("drop", "not", "null"):
		a.Kind = ast.DropNotNull
	case r.accept("type"), r.accept("set", "data", "type"):
		a.Kind, a.Type = ast.SetType, r.typeName()
		r.refuseClause("collate")
		if r.accept("using") {
			a.Expr = r.stored(r.expr)
		}
	default:
		r.refuseAny("ALTER COLUMN ... ", otherColumnActions)
	}
}
