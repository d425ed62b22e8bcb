package sql

import (
	"slices"
	"strings"

	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/sql/internal/lexer"
)

// statement reads any statement, and records its place and text.
func (r *reader) statement() ast.Statement {
	r.height = 0
	takesSecrets := r.tok.IsAny("create", "alter", "copy", "explain", "fetch", "move")
	s := r.withSource(r.command)
	if takesSecrets {
		s.Origin().Text = Redact(s.SQL())
	}
	return s
}

func (r *reader) withSource(rule func() ast.Statement) ast.Statement {
	start := r.pos()
	s := rule()
	*s.Origin() = ast.Source{Pos: start, Text: r.textFrom(start)}
	return s
}

func (r *reader) command() ast.Statement {
	if r.tok.IsAny("select", "values", "table", "with", "(", "insert", "update", "delete") {
		return r.queryOrChangeOrInto()
	}
	r.require(r.tok.Kind == lexer.Word)
	rule := commandRule(r.tok.Text)
	if rule == nil {
		r.refuseAny("", otherCommands)
	}
	r.skip(1)
	return rule(r)
}

// commandRule returns the rule for what follows a statement's first word, or nil.
func commandRule(word string) func(*reader) ast.Statement {
	switch word {
	case "create":
		return (*reader).create
	case "alter":
		return (*reader).alter
	case "drop":
		return (*reader).drop
	case "grant", "revoke":
		return (*reader).grant
	case "comment":
		return (*reader).comment
	case "refresh":
		return (*reader).refresh
	case "truncate":
		return (*reader).truncate
	case "copy":
		return (*reader).copyStatement
	case "explain":
		return (*reader).explain
	case "declare":
		return (*reader).declare
	case "fetch", "move":
		return (*reader).fetch
	case "close":
		return (*reader).closeCursor
	case "prepare":
		return (*reader).prepare
	case "execute":
		return (*reader).execute
	case "deallocate":
		return (*reader).deallocate
	case "begin", "start":
		return (*reader).begin
	case "commit", "end", "rollback", "abort":
		return (*reader).endTransaction
	case "savepoint", "release":
		return (*reader).savepoint
	case "set":
		return (*reader).set
	case "reset":
		return (*reader).reset
	case "show":
		return (*reader).show
	case "discard":
		return (*reader).discard
	case "analyze", "analyse", "vacuum":
		return (*reader).analyze
	case "unlisten":
		return (*reader).unlisten
	case "advance":
		return (*reader).advance
	case "checkpoint":
		return func(*reader) ast.Statement { return &ast.Checkpoint{} }
	case "backup":
		return func(*reader) ast.Statement { return &ast.Backup{} }
	}
	return nil
}

// The commands and the kinds of object that PostgreSQL has and FlowSQL doesn't.
// Where one phrase starts another, the longer comes first.
var (
	otherCommands = []string{
		"call", "cluster", "do", "import foreign schema", "listen", "load", "lock",
		"merge", "notify", "reassign owned", "reindex", "security label",
	}
	otherObjects = []string{
		"access method", "aggregate", "cast", "collation", "constraint trigger", "conversion", "database",
		"default conversion", "default privileges", "domain", "event trigger", "extension",
		"foreign data wrapper", "foreign table", "group", "language", "large object",
		"operator class", "operator family", "operator", "owned", "policy", "procedural language",
		"procedure", "publication", "role", "routine", "rule", "server", "statistics", "subscription",
		"system", "tablespace", "text search", "transform", "trigger", "trusted language", "type",
		"user mapping", "user",
	}
)

// refuseAny refuses the phrase that comes next, or else fails with a syntax error.
func (r *reader) refuseAny(prefix string, phrases []string) {
	i := slices.IndexFunc(phrases, func(phrase string) bool { return r.sees(strings.Fields(phrase)...) })
	r.require(i >= 0)
	r.refuse(prefix + strings.ToUpper(phrases[i]))
}

// previous returns the word just passed.
func (r *reader) previous() string { return r.peek(-1).Text }

// queryOrChangeOrInto also takes SELECT ... INTO, which is CREATE TABLE AS by another name.
func (r *reader) queryOrChangeOrInto() ast.Statement {
	r.intoAt, r.into = r.at, nil
	s := r.queryOrChange()
	if r.into == nil {
		return s
	}
	r.into.Query = s.(*ast.Query)
	return r.into
}

func (r *reader) queryOrChange() ast.Statement {
	if r.seesChange() {
		return r.change()
	}
	return r.outermostQuery()
}

func (r *reader) explain() ast.Statement {
	s := &ast.Explain{}
	if r.tok.Is("(") && !r.seesSubquery() {
		s.Options = parenList(r, r.utilityOption)
	} else {
		if pos := r.pos(); r.acceptAny("analyze", "analyse") != "" {
			s.Options = append(s.Options, ast.Option{Pos: pos, Name: "analyze", Value: "true"})
		}
		if pos := r.pos(); r.accept("verbose") {
			s.Options = append(s.Options, ast.Option{Pos: pos, Name: "verbose", Value: "true"})
		}
	}
	r.require(r.tok.IsAny("select", "values", "table", "with", "(", "insert", "update", "delete", "merge",
		"create", "declare", "execute", "refresh"))
	s.Statement = r.statement()
	return s
}

func (r *reader) prepare() ast.Statement {
	if r.tok.Is("transaction") && r.peek(1).Kind == lexer.String {
		r.refuse("PREPARE TRANSACTION")
	}
	s := &ast.Prepare{Name: r.name(), Types: optionalParenList(r, r.typeName)}
	r.expect("as")
	s.Statement = r.withSource(r.queryOrChangeOrInto)
	return s
}

func (r *reader) execute() ast.Statement {
	return &ast.Execute{Name: r.name(), Args: optionalParenList(r, r.expr)}
}

func (r *reader) deallocate() ast.Statement {
	r.acceptNoise("prepare")
	return &ast.Deallocate{Name: r.nameOr("all")}
}

// acceptNoise passes an optional word, unless it is the last token and so must be a name.
func (r *reader) acceptNoise(word string) {
	if r.peek(1).Kind != lexer.End {
		r.accept(word)
	}
}

// nameOr reads a name, or returns "" for the given wildcard.
func (r *reader) nameOr(wildcard string) string {
	if r.accept(wildcard) {
		return ""
	}
	return r.name()
}

func (r *reader) declare() ast.Statement {
	s := &ast.Declare{Name: r.name()}
	for !r.accept("cursor") {
		switch r.expectAny("binary", "scroll", "no", "insensitive", "asensitive") {
		case "binary":
			s.Binary = true
		case "scroll":
			s.Scroll = true
		case "no":
			r.expect("scroll")
		}
	}
	if s.Hold = r.acceptPhrase("with", "hold"); !s.Hold {
		r.acceptPhrase("without", "hold")
	}
	r.expect("for")
	s.Query = r.outermostQuery()
	return s
}

func (r *reader) fetch() ast.Statement {
	s := &ast.Fetch{Move: r.previous() == "move", Count: 1}
	if next := r.peek(1); next.Kind != lexer.End && !next.Is("with") { // A last word is the cursor's name.
		r.fetchDirection(s)
	}
	r.acceptAny("from", "in")
	s.Cursor = r.name()
	s.Options = r.withOptions()
	return s
}

func (r *reader) fetchDirection(s *ast.Fetch) {
	switch r.acceptAny("next", "prior", "first", "last", "absolute", "relative", "forward", "backward") {
	case "next":
	case "prior":
		s.Direction = ast.Backward
	case "first":
		s.Direction = ast.Absolute
	case "last":
		s.Direction, s.Count = ast.Absolute, -1
	case "absolute":
		s.Direction, s.Count = ast.Absolute, r.signedInt()
	case "relative":
		s.Direction, s.Count = ast.Relative, r.signedInt()
	case "backward":
		s.Direction = ast.Backward
		fallthrough
	default:
		if r.accept("all") {
			s.All, s.Count = true, 0
		} else if r.seesSignedNumber() {
			s.Count = r.signedInt()
		}
	}
}

func (r *reader) closeCursor() ast.Statement { return &ast.Close{Cursor: r.nameOr("all")} }

func (r *reader) unlisten() ast.Statement { return &ast.Unlisten{Channel: r.nameOr("*")} }

func (r *reader) discard() ast.Statement {
	what := r.expectAny("all", "plans", "sequences", "temp", "temporary")
	return &ast.Discard{What: strings.ToUpper(strings.TrimSuffix(what, "orary"))}
}

func (r *reader) analyze() ast.Statement {
	s := &ast.Analyze{Vacuum: r.previous() == "vacuum"}
	if optionalParenList(r, r.utilityOption) == nil {
		for r.acceptAny("full", "freeze", "verbose", "analyze", "analyse") != "" {
		}
	}
	if r.tok.Kind != lexer.End {
		s.Tables = list(r, func() ast.Name {
			name := r.qualifiedName()
			optionalParenList(r, r.name)
			return name
		})
	}
	return s
}
