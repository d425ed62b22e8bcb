package sql

import (
	"slices"
	"strings"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/sql/internal/lexer"
)

// windowSignature describes TUMBLE, HOP, SESSION or CUMULATE.
type windowSignature struct {
	kind     ast.WindowKind
	params   []string // Flink's names for the arguments after the input.
	required int      // How many of them must be given.
	usage    string
}

var windowSignatures = map[string]windowSignature{
	"tumble":   {ast.Tumble, []string{"timecol", "size", "offset"}, 2, "TUMBLE(input, time_column, size [, offset])"},
	"hop":      {ast.Hop, []string{"timecol", "slide", "size", "offset"}, 3, "HOP(input, time_column, slide, size [, offset])"},
	"session":  {ast.Session, []string{"timecol", "gap"}, 2, "SESSION(input [PARTITION BY key, ...], time_column, gap)"},
	"cumulate": {ast.Cumulate, []string{"timecol", "step", "size", "offset"}, 3, "CUMULATE(input, time_column, step, size [, offset])"},
}

func (s windowSignature) fail(at ast.Node, problem string) {
	name, _, _ := strings.Cut(s.usage, "(")
	panic(sqlerr.New(sqlerr.SyntaxError, "%s %s", name, problem).WithHint("Write %s.", s.usage).At(at.Position()))
}

func (r *reader) seesWindowTable() bool {
	n := 0
	if r.sees("table", "(") {
		n = 2
	}
	_, known := windowSignatures[r.peek(n).Text]
	return known && isLabel(r.peek(n)) && r.peek(n+1).Is("(")
}

// windowArguments holds the arguments after a window function's input, as written.
type windowArguments struct {
	positional []ast.Expr
	named      []namedArgument
}

type namedArgument struct {
	ast.Ident
	value ast.Expr
}

// windowTable reads a window function in FROM, without its alias.
func (r *reader) windowTable() *ast.WindowTable {
	if r.accept("table") {
		return parenthesized(r, r.windowTable)
	}
	table := &ast.WindowTable{Pos: r.pos()}
	signature := windowSignatures[r.next()]
	table.Kind = signature.kind
	var args windowArguments
	r.expect("(")
	for first := true; first || r.accept(","); first = false {
		r.windowArgument(table, &args)
	}
	r.expect(")")
	if table.Kind == ast.Session {
		takeSessionKeys(table, &args)
	} else if table.PartitionBy != nil {
		signature.fail(table.PartitionBy[0], "does not take PARTITION BY")
	}
	values := signature.arrange(table, args)
	columns := descriptorColumns(values[0])
	if table.Time, _ = columns[0].(*ast.ColumnRef); table.Time == nil || len(columns) > 1 {
		signature.fail(values[0], "needs the name of one column for the event time")
	}
	table.Args = values[1:]
	return table
}

func (r *reader) windowArgument(table *ast.WindowTable, args *windowArguments) {
	name := ast.Ident{Pos: r.pos()}
	if isLabel(r.tok) && r.seesArgumentName() {
		name.Name = strings.ToLower(r.tok.Text)
		r.skip(2)
	} else if args.named != nil {
		failAt(name.Pos, sqlerr.SyntaxError, "positional argument cannot follow named argument")
	}
	switch {
	case table.Input == nil && (name.Name == "" || name.Name == "data"):
		table.Input = r.windowInput()
		if r.acceptPhrase("partition", "by") {
			table.PartitionBy = partitionKeys(r.expr())
		}
	case name.Name == "":
		args.positional = append(args.positional, r.expr())
	default:
		args.named = append(args.named, namedArgument{name, r.expr()})
	}
}

func (r *reader) windowInput() ast.TableRef {
	if !r.seesWindowTable() {
		r.accept("table")
	}
	switch pos := r.pos(); {
	case r.seesWindowTable():
		return r.windowTable()
	case r.tok.Is("("):
		return &ast.Derived{Pos: pos, Query: parenthesized(r, r.query)}
	case r.tok.Kind == lexer.String:
		return &ast.File{Pos: pos, Path: r.next()}
	default:
		return &ast.Table{Pos: pos, Name: r.qualifiedName()}
	}
}

func partitionKeys(e ast.Expr) []ast.Expr {
	if row, ok := e.(*ast.Row); ok && !row.Explicit {
		return row.Fields
	}
	return []ast.Expr{e}
}

func isDescriptor(e ast.Expr) bool {
	call, ok := e.(*ast.Call)
	return ok && call.Name == "descriptor" && len(call.Args) > 0
}

// descriptorColumns returns the columns of DESCRIPTOR(...), or else e alone.
func descriptorColumns(e ast.Expr) []ast.Expr {
	if isDescriptor(e) {
		return e.(*ast.Call).Args
	}
	return []ast.Expr{e}
}

// takeSessionKeys moves the keys of SESSION out of its arguments. Nothing marks
// the end of PARTITION BY a, b, but the time and the gap come after it.
func takeSessionKeys(table *ast.WindowTable, args *windowArguments) {
	if i := slices.IndexFunc(args.named, func(a namedArgument) bool { return a.Name == "key" }); i >= 0 {
		table.PartitionBy = append(table.PartitionBy, descriptorColumns(args.named[i].value)...)
		args.named = slices.Delete(args.named, i, i+1)
	}
	switch extra := len(args.positional) + len(args.named) - 2; {
	case extra <= 0 || extra > len(args.positional):
	case table.PartitionBy != nil:
		table.PartitionBy = append(table.PartitionBy, args.positional[:extra]...)
		args.positional = args.positional[extra:]
	case len(args.positional) == 3 && isDescriptor(args.positional[1]): // Calcite puts the keys after the time.
		table.PartitionBy = descriptorColumns(args.positional[1])
		args.positional = slices.Delete(args.positional, 1, 2)
	}
}

// arrange puts the arguments in positional order, and checks that those required are there.
func (s windowSignature) arrange(table *ast.WindowTable, args windowArguments) []ast.Expr {
	values := make([]ast.Expr, len(s.params))
	if copy(values, args.positional) < len(args.positional) {
		s.fail(args.positional[len(values)], "has too many arguments")
	}
	for _, arg := range args.named {
		i := slices.Index(s.params, arg.Name)
		if i < 0 || values[i] != nil {
			s.fail(arg, "has an unknown or repeated argument "+QuoteName(arg.Name))
		}
		values[i] = arg.value
	}
	if table.Input == nil || slices.Contains(values[:s.required], nil) {
		s.fail(table, "has too few arguments")
	}
	return slices.DeleteFunc(values, func(e ast.Expr) bool { return e == nil })
}

// watermark reads WATERMARK FOR column AS ....
func (r *reader) watermark() *ast.Watermark {
	w := &ast.Watermark{Pos: r.pos()}
	r.expect("watermark", "for")
	w.Column = r.name()
	r.expect("as")
	start := r.pos()
	switch {
	case r.tok.Is("percentile") && isNumber(r.peek(1)):
		r.skip(1)
		w.Kind, w.Value = ast.PercentileWatermark, r.number()
	case r.tok.Is("manual") && (r.peek(1).IsAny(",", ")") || r.peek(1).Kind == lexer.End):
		r.skip(1)
		w.Kind = ast.ManualWatermark
	default:
		w.Kind, w.Value = watermarkFormula(w.Column, r.expr(), start)
	}
	w.Text = r.textFrom(start)
	return w
}

func watermarkFormula(column string, formula ast.Expr, pos ast.Pos) (ast.WatermarkKind, ast.Expr) {
	isColumn := func(e ast.Expr) bool {
		ref, ok := e.(*ast.ColumnRef)
		return ok && len(ref.Parts) == 1 && ref.Parts[0] == column
	}
	if isColumn(formula) {
		return ast.DelayWatermark, nil
	}
	if op, ok := formula.(*ast.Operator); ok && op.Name == "-" && isColumn(op.Left) {
		return ast.DelayWatermark, op.Right
	}
	if call, ok := formula.(*ast.Call); ok && call.Args == nil && (call.Name == "now" || call.Name == "current_timestamp") {
		return ast.ClockWatermark, nil
	}
	panic(sqlerr.Unsupported("this form of watermark").At(pos.Position()).
		WithHint("After AS write %s - INTERVAL '...', PERCENTILE p, MANUAL or now().", QuoteName(column)))
}

func (r *reader) advance() ast.Statement {
	if r.acceptPhrase("clock", "to") {
		return &ast.AdvanceClock{To: r.expr()}
	}
	r.expect("watermark", "for")
	stream := r.qualifiedName()
	r.expect("to")
	return &ast.AdvanceWatermark{Stream: stream, To: r.expr()}
}
