package sql

import (
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/sql/internal/bridge"
	"github.com/flowsql/flowsql/sql/internal/lexer"
)

func (r *reader) writeFromList() {
	items := 0
	r.writeList(func() {
		items++
		r.checkHeight(items)
		r.writeJoins()
	})
	r.height += items // A planner joins them one on top of another.
}

// writeJoins writes an item of FROM with the joins after it. It returns the
// outermost join, or nil if there is none.
func (r *reader) writeJoins() *ast.Join {
	outer, joins := r.nest(), 0
	top := r.writeFromItem()
	for join := r.joinKeywords(); join != nil; join = r.joinKeywords() {
		joins++
		r.checkHeight(joins)
		r.writeJoin(join)
		top = join.Join
	}
	r.unnest(outer, joins)
	return top
}

// openJoin is a join of which only the keywords have been read.
type openJoin struct {
	*ast.Join
	conditionless bool
}

var joinKinds = map[string]ast.JoinKind{"left": ast.LeftJoin, "right": ast.RightJoin, "full": ast.FullJoin}

func (r *reader) seesAsOfJoin() bool {
	return r.tok.Is("asof") && r.peek(1).IsAny("join", "left", "inner")
}

// joinKeywords reads up to and including JOIN, or returns nil.
func (r *reader) joinKeywords() *openJoin {
	if !r.tok.IsAny("join", "inner", "left", "right", "full", "cross", "natural") && !r.seesAsOfJoin() {
		return nil
	}
	join := &ast.Join{Pos: r.pos()}
	if r.acceptPhrase("cross", "join") {
		return &openJoin{Join: join, conditionless: true}
	}
	join.AsOf = r.accept("asof")
	join.Natural = r.accept("natural")
	if join.Kind = joinKinds[r.acceptAny("inner", "left", "right", "full")]; join.Kind != ast.InnerJoin {
		r.accept("outer")
	}
	r.expect("join")
	return &openJoin{Join: join, conditionless: join.Natural}
}

// writeJoin writes every kind of join as JOIN with a condition, because TiDB has
// no FULL JOIN, and regroups a join that has no condition.
func (r *reader) writeJoin(join *openJoin) {
	r.draft.Note("JOIN", join.Join)
	if join.conditionless {
		r.writeFromItem()
		r.draft.Note("ON ?", bridge.Absent{})
		return
	}
	if r.writeJoins(); r.writeClause("on") {
		return
	}
	r.expect("using", "(")
	r.draft.Write("USING (")
	r.writeList(func() { r.draft.Name(r.name(), nil) })
	r.closeParen()
	if r.accept("as") {
		join.UsingAlias = r.name()
	}
}

// writeFromItem writes one operand of a join. If that is itself a join in
// parentheses, without an alias, it returns that join.
func (r *reader) writeFromItem() *ast.Join {
	pos := r.pos()
	lateral := r.accept("lateral")
	switch {
	case r.seesSubquery(), lateral && r.tok.Is("("):
		derived := &ast.Derived{Pos: pos, Lateral: lateral}
		r.writeSubquery(derived)
		derived.Alias = r.alias()
	case r.tok.Is("("):
		return r.writeParenthesizedJoin()
	case r.seesFunction(), lateral:
		r.draft.Name("#", r.tableFunction(pos, lateral))
	case r.tok.Kind == lexer.String:
		file := &ast.File{Pos: pos, Path: r.next()}
		file.AsOf, file.Alias = r.versionAndAlias()
		r.draft.Name("#", file)
	default:
		table := &ast.Table{Pos: pos, Name: r.relation()}
		table.AsOf, table.Alias = r.versionAndAlias()
		r.draft.Name(table.Name.Name, table)
	}
	return nil
}

func (r *reader) writeParenthesizedJoin() *ast.Join {
	r.expect("(")
	r.draft.Write("(")
	join := r.writeJoins()
	r.require(join != nil)
	r.closeParen()
	if join.Alias = r.alias(); join.Alias.Name != "" {
		return nil
	}
	return join
}

// versionAndAlias reads FOR SYSTEM_TIME AS OF and an alias, in either order.
func (r *reader) versionAndAlias() (asOf ast.Expr, alias ast.Alias) {
	alias = r.alias()
	if r.accept("for", "system_time") {
		r.expect("as", "of")
		if asOf = r.exprIn(restricted); alias.Name == "" {
			alias = r.alias()
		}
	}
	r.refuseClause("tablesample")
	return asOf, alias
}

func (r *reader) seesBareAlias() bool {
	return isColumnName(r.tok) && !r.seesEmit() && !r.seesAsOfJoin()
}

func (r *reader) alias() ast.Alias {
	if !r.accept("as") && !r.seesBareAlias() {
		return ast.Alias{}
	}
	return ast.Alias{Name: r.name(), Columns: optionalParenList(r, r.name)}
}

// seesFunction tells a function in FROM from a relation.
func (r *reader) seesFunction() bool {
	if r.sees("rows", "from") || r.sees("table", "(") || r.sees("collation", "for") ||
		r.tok.Kind == lexer.Word && isValueFunction(r.tok.Text) {
		return true
	}
	n := 1
	for r.peek(n).Is(".") {
		n += 2
	}
	if n == 1 && !isFunctionName(r.tok) {
		return r.peek(1).Is("(") && r.tok.Kind == lexer.Word && specialSyntax(r.tok.Text) != nil
	}
	return r.peek(n).Is("(") || r.tok.Class == lexer.FunctionName
}

func (r *reader) tableFunction(pos ast.Pos, lateral bool) ast.TableRef {
	if r.seesWindowTable() {
		table := r.windowTable()
		table.Alias = r.alias()
		return table
	}
	f := &ast.TableFunc{Pos: pos, Lateral: lateral}
	switch {
	case r.accept("rows", "from"):
		f.Funcs = parenList(r, r.functionInFrom)
	case r.accept("table"):
		f.Funcs = []ast.Expr{parenthesized(r, r.functionInFrom)}
	default:
		f.Funcs = []ast.Expr{r.functionInFrom()}
	}
	f.Ordinality = r.accept("with", "ordinality")
	r.functionAlias(f)
	return f
}

func (r *reader) functionInFrom() ast.Expr {
	start := r.at
	if !r.seesFunction() {
		r.qualifiedName()
		r.fail()
	}
	e := r.operand()
	call, isCall := e.(*ast.Call)
	if !r.tokens[start].Is("cast") && (!isCall || call.Over != nil || call.Filter != nil || call.WithinGroup) {
		r.skip(start - r.at)
		r.fail()
	}
	return e
}

// functionAlias reads an alias whose columns may have types, and then needs no name.
func (r *reader) functionAlias(f *ast.TableFunc) {
	if !r.accept("as") && !r.seesBareAlias() {
		return
	}
	if !r.tok.Is("(") {
		f.Alias.Name = r.name()
	}
	typed := f.Alias.Name == "" || !r.peek(2).IsAny(",", ")")
	f.Alias.Columns = optionalParenList(r, func() string {
		name := r.name()
		if typed {
			f.ColumnTypes = append(f.ColumnTypes, r.typeName())
		}
		return name
	})
}
