package sql

import (
	"strings"

	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/sql/internal/lexer"
)

func (r *reader) begin() ast.Statement {
	s := &ast.Transaction{Kind: ast.Begin}
	if r.previous() == "start" {
		r.expect("transaction")
		s.Kind = ast.StartTransaction
	} else {
		r.acceptAny("work", "transaction")
	}
	if r.tok.Kind != lexer.End {
		s.Modes = r.transactionModes("")
	}
	return s
}

func (r *reader) endTransaction() ast.Statement {
	s, word := &ast.Transaction{Kind: ast.Commit}, r.previous()
	if word == "rollback" || word == "abort" {
		s.Kind = ast.Rollback
	}
	if r.tok.Is("prepared") {
		r.refuse(strings.ToUpper(word) + " PREPARED")
	}
	r.acceptAny("work", "transaction")
	if word == "rollback" && r.accept("to") {
		r.acceptNoise("savepoint")
		s.Kind, s.Savepoint = ast.RollbackTo, r.name()
	} else if r.accept("and") {
		s.Chain = !r.accept("no")
		r.expect("chain")
	}
	return s
}

func (r *reader) savepoint() ast.Statement {
	if r.previous() == "savepoint" {
		return &ast.Transaction{Kind: ast.Savepoint, Savepoint: r.name()}
	}
	r.acceptNoise("savepoint")
	return &ast.Transaction{Kind: ast.Release, Savepoint: r.name()}
}

// transactionModes reads one or more modes, with or without commas, as the parameters that they set.
func (r *reader) transactionModes(prefix string) (modes []ast.Setting) {
	for first := true; first || r.accept(",") || r.tok.Kind != lexer.End; first = false {
		name, value := r.transactionMode()
		modes = append(modes, ast.Setting{Name: prefix + name, Values: []string{value}})
	}
	return modes
}

func (r *reader) transactionMode() (name, value string) {
	switch {
	case r.acceptPhrase("isolation", "level"):
		return "transaction_isolation", r.isolationLevel()
	case r.accept("read", "only"):
		return "transaction_read_only", "on"
	case r.acceptPhrase("read", "write"):
		return "transaction_read_only", "off"
	case r.acceptPhrase("not", "deferrable"):
		return "transaction_deferrable", "off"
	}
	r.expect("deferrable")
	return "transaction_deferrable", "on"
}

func (r *reader) isolationLevel() string {
	switch {
	case r.accept("read"):
		return "read " + r.expectAny("committed", "uncommitted")
	case r.acceptPhrase("repeatable", "read"):
		return "repeatable read"
	}
	return r.expectAny("serializable")
}

func (r *reader) set() ast.Statement {
	s := &ast.Set{}
	if !r.seesAssignedName() && !r.peek(1).IsAny("authorization", "characteristics") {
		s.Local = r.acceptAny("local", "session") == "local"
	}
	switch {
	case r.seesAssignedName():
		s.Settings = []ast.Setting{r.assignedSetting()}
	case r.sees("transaction", "snapshot"), r.tok.IsAny("constraints", "catalog"), r.sees("xml", "option"):
		r.refuseAny("SET ", []string{"transaction snapshot", "constraints", "catalog", "xml option"})
	case r.accept("transaction"):
		s.Local, s.Settings = true, r.transactionModes("")
	case r.accept("session", "characteristics"):
		r.expect("as", "transaction")
		s.Settings = r.transactionModes("default_")
	default:
		s.Settings = []ast.Setting{r.specialSetting()}
	}
	return s
}

func (r *reader) seesAssignedName() bool { return r.peek(1).IsAny("=", "to", ".", "from") }

func (r *reader) assignedSetting() ast.Setting {
	setting := ast.Setting{Name: r.dottedParameter()}
	r.refuseClause("from", "current")
	if r.expectAny("=", "to"); !r.accept("default") {
		setting.Values = list(r, r.simpleValue)
	}
	return setting
}

// specialSetting reads a form of SET that has neither = nor TO.
func (r *reader) specialSetting() (setting ast.Setting) {
	switch {
	case r.acceptPhrase("time", "zone"):
		return ast.Setting{Name: "timezone", Values: r.timeZone()}
	case r.acceptPhrase("session", "authorization"):
		setting.Name = "session_authorization"
	case r.accept("names"):
		setting.Name = "client_encoding"
	case r.accept("schema"):
		setting.Name = "search_path"
	case r.accept("role"):
		setting.Name = "role"
	default:
		r.name()
		r.fail()
	}
	if !r.accept("default") && (setting.Name != "client_encoding" || r.tok.Kind != lexer.End) {
		setting.Values = []string{r.simpleValue()}
	}
	return setting
}

func (r *reader) timeZone() []string {
	switch {
	case r.acceptAny("default", "local") != "":
		return nil
	case r.tok.Is("interval"):
		literal := r.standardTypeLiteral()
		text := literal.Arg.(*ast.Literal).Text
		if literal.Type.Fields == "hour" && strings.Trim(text, "+-0123456789") == "" {
			text += " hours"
		}
		return []string{"INTERVAL '" + text + "'"}
	}
	r.require(r.tok.Kind != lexer.Word || isPlainName(r.tok))
	return []string{r.simpleValue()}
}

func (r *reader) dottedParameter() string {
	return strings.ToLower(strings.Join(r.dotted(r.name()), "."))
}

// parameter reads what SHOW or RESET names.
func (r *reader) parameter() string {
	switch {
	case r.accept("all"):
		return "all"
	case r.accept("time", "zone"):
		return "timezone"
	case r.accept("transaction", "isolation", "level"):
		return "transaction_isolation"
	case r.accept("session", "authorization"):
		return "session_authorization"
	}
	return r.dottedParameter()
}

func (r *reader) reset() ast.Statement { return &ast.Reset{Name: r.parameter()} }

func (r *reader) show() ast.Statement {
	if r.accept("materialized", "views") {
		return &ast.Show{Name: "views"}
	}
	if !r.accept("create") {
		return &ast.Show{Name: r.parameter()}
	}
	if isLabel(r.peek(1)) { // SHOW CREATE TABLE t: the name alone says which object it is.
		r.objectKind("SHOW CREATE ")
	}
	return &ast.ShowCreate{Name: r.qualifiedName()}
}
