package sql

import (
	"github.com/flowsql/flowsql/internal/sqlerr"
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
		r.writeDerived(&ast.Derived{Pos: pos, Lateral: lateral})
	case r.tok.Is("("):
		return r.writeParenthesizedJoin()
	case r.seesFunction(), lateral:
		r.draft.Name("#", r.tableFunction(pos, lateral))
	case r.tok.Kind == lexer.String:
		file := &ast.File{Pos: pos, Path: r.next()}
		file.AsOf, file.Alias = r.versionAndAlias()
		file.Sample = r.sample()
		r.draft.Name("#", file)
	default:
		table := &ast.Table{Pos: pos, Name: r.relation()}
		table.AsOf, table.Alias = r.versionAndAlias()
		table.Sample = r.sample()
		r.draft.Name(table.Name.Name, table)
	}
	return nil
}

func (r *reader) writeDerived(derived *ast.Derived) {
	what, example := "subquery", "SELECT"
	if r.peek(1).Is("values") {
		what, example = "VALUES", "VALUES"
	}
	r.writeSubquery(derived)
	if derived.Alias = r.alias(); derived.Alias.Name == "" {
		panic(sqlerr.New(sqlerr.SyntaxError, "%s in FROM must have an alias", what).
			WithHint("Put any name after it, as in FROM (%s ...) AS t.", example).At(derived.Position()))
	}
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
	return asOf, alias
}

// sample reads TABLESAMPLE, if it comes next.
func (r *reader) sample() *ast.Sample {
	if !r.accept("tablesample") {
		return nil
	}
	sample := &ast.Sample{Pos: r.pos(), Method: r.qualifiedName(), Args: parenList(r, r.expr)}
	if r.accept("repeatable") {
		sample.Seed = parenthesized(r, r.expr)
	}
	return sample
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

// seesFunction tells a function from a relation or a column.
func (r *reader) seesFunction() bool {
	n := 1
	for r.peek(n).Is(".") {
		n += 2
	}
	return r.peek(n).Is("(") && !r.tok.Is("only") || r.sees("rows", "from") ||
		r.tok.Class == lexer.FunctionName || r.tok.Class == lexer.Reserved && isValueFunction(r.tok.Text)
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
		f.Funcs = parenList(r, r.bareCall)
	case r.accept("table"):
		f.Funcs = []ast.Expr{parenthesized(r, r.bareCall)}
	default:
		f.Funcs = []ast.Expr{r.bareCall()}
	}
	f.Ordinality = r.accept("with", "ordinality")
	r.functionAlias(f)
	return f
}

// bareCall parses a call that can have no WITHIN GROUP, FILTER or OVER.
func (r *reader) bareCall() ast.Expr {
	section, pos := r.draft.Begin(), r.pos()
	if r.tok.Kind != lexer.Word || r.tok.Is("grouping") || !r.writeSpecialCall() {
		r.require(isFunctionName(r.tok) || isColumnName(r.tok) && r.peek(1).Is("."))
		r.writeCall(pos, r.dotted(r.next()))
	}
	return r.draft.Expr(section)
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
