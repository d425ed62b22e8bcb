package sql

import (
	"strconv"
	"strings"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/sql/internal/lexer"
)

func (r *reader) typeName() *ast.TypeName {
	r.refuseClause("setof")
	t := r.standardType()
	if t == nil {
		pos := r.pos()
		r.require(isFunctionName(r.tok))
		t = r.genericType(pos, r.dotted(r.next()))
	} else if (t.Name == "bpchar" || t.Name == "bit") && t.Modifiers == nil {
		t.Modifiers = []int{1}
	}
	t.ArrayDims = r.arrayDims()
	return t
}

// arrayDims reads [][3] or ARRAY[3]. PostgreSQL ignores the sizes.
func (r *reader) arrayDims() (dims int) {
	if r.accept("array") {
		if r.accept("[") {
			r.smallInt()
			r.expect("]")
		}
		return 1
	}
	for ; r.accept("["); dims++ {
		if !r.tok.Is("]") {
			r.smallInt()
		}
		r.expect("]")
	}
	return dims
}

// genericType reads the modifiers of a type that is known only by its name.
func (r *reader) genericType(pos ast.Pos, name []string) *ast.TypeName {
	t := &ast.TypeName{Pos: pos, Modifiers: optionalParenList(r, r.typeModifier)}
	t.Schema, t.Name = schemaAndName(pos, name)
	return t
}

func (r *reader) typeModifier() int {
	pos := r.pos()
	literal, ok := r.expr().(*ast.Literal)
	if !ok || literal.Kind == ast.Null || literal.Kind == ast.Bool {
		failAt(pos, sqlerr.SyntaxError, "type modifiers must be simple constants or identifiers")
	}
	n, err := strconv.ParseInt(literal.Text, 10, 32)
	if err != nil && literal.Kind == ast.Integer {
		failAt(pos, sqlerr.NumericValueOutOfRange, "value %q is out of range for type integer", literal.Text)
	} else if err != nil {
		failAt(pos, sqlerr.InvalidTextRepresentation, "invalid input syntax for type integer: %q", literal.Text)
	}
	return int(n)
}

// length reads (n), if it comes next, as a list of modifiers.
func (r *reader) length() []int {
	if !r.tok.Is("(") {
		return nil
	}
	return []int{parenthesized(r, r.smallInt)}
}

// standardTypes maps the keywords that start a type to PostgreSQL's names for those types.
var standardTypes = map[string]string{
	"smallint": "int2", "int": "int4", "integer": "int4", "bigint": "int8", "boolean": "bool",
	"real": "float4", "float": "float8", "double": "float8",
	"numeric": "numeric", "decimal": "numeric", "dec": "numeric",
	"char": "bpchar", "character": "bpchar", "nchar": "bpchar", "national": "bpchar", "varchar": "varchar",
	"bit": "bit", "time": "time", "timestamp": "timestamp", "interval": "interval",
}

func (r *reader) seesStandardType() bool {
	return r.tok.Class == lexer.ColumnName && standardTypes[r.tok.Text] != "" || r.sees("double", "precision")
}

// standardType reads a type that is spelled with keywords, or returns nil.
func (r *reader) standardType() *ast.TypeName {
	if !r.seesStandardType() {
		return nil
	}
	t := &ast.TypeName{Pos: r.pos(), Name: standardTypes[r.tok.Text]}
	switch r.next() {
	case "double":
		r.expect("precision")
	case "float":
		r.floatPrecision(t)
	case "numeric", "decimal", "dec":
		t.Modifiers = optionalParenList(r, r.typeModifier)
	case "national":
		r.expectAny("char", "character")
		fallthrough
	case "char", "character", "nchar", "bit":
		if r.accept("varying") {
			t.Name = map[string]string{"bpchar": "varchar", "bit": "varbit"}[t.Name]
		}
		t.Modifiers = r.length()
	case "varchar":
		t.Modifiers = r.length()
	case "time", "timestamp":
		t.Modifiers = r.length()
		r.timeZoneSuffix(t)
	case "interval":
		if t.Modifiers = r.length(); t.Modifiers == nil {
			r.intervalFields(t)
		}
	}
	return t
}

func (r *reader) floatPrecision(t *ast.TypeName) {
	const float4Bits, float8Bits = 24, 53
	switch bits := r.length(); {
	case bits == nil:
	case bits[0] < 1:
		failAt(t.Pos, sqlerr.InvalidParameterValue, "precision for type float must be at least 1 bit")
	case bits[0] > float8Bits:
		failAt(t.Pos, sqlerr.InvalidParameterValue, "precision for type float must be less than %d bits", float8Bits+1)
	case bits[0] <= float4Bits:
		t.Name = "float4"
	}
}

func (r *reader) timeZoneSuffix(t *ast.TypeName) {
	if r.accept("with", "time") {
		r.expect("zone")
		t.Name += "tz"
	} else {
		r.acceptPhrase("without", "time", "zone")
	}
}

var intervalUnits = []string{"year", "month", "day", "hour", "minute", "second"}

// laterFields lists what may follow TO after each field of an interval.
var laterFields = map[string][]string{
	"year": {"month"}, "day": {"hour", "minute", "second"}, "hour": {"minute", "second"}, "minute": {"second"},
}

func (r *reader) intervalFields(t *ast.TypeName) {
	last := r.acceptAny(intervalUnits...)
	t.Fields = last
	if later := laterFields[last]; later != nil && r.accept("to") {
		last = r.expectAny(later...)
		t.Fields += " to " + last
	}
	if last == "second" {
		t.Modifiers = r.length()
	}
}

// seesStandardTypeLiteral tells TIMESTAMP '...' from a column named timestamp.
func (r *reader) seesStandardTypeLiteral() bool {
	if !r.seesStandardType() {
		return false
	}
	switch next := r.peek(1); r.tok.Text {
	case "double":
		return true
	case "national":
		return next.IsAny("char", "character")
	default:
		return next.Kind == lexer.String || next.IsAny("(", "varying", "without") || next.Is("with") && r.peek(2).Is("time")
	}
}

func (r *reader) standardTypeLiteral() *ast.Cast {
	literal := r.typedLiteral(r.standardType())
	switch t, text := literal.Type, literal.Arg.(*ast.Literal); {
	case t.Name != "interval":
	case r.tok.IsAny(otherIntervalUnits...) && isBareNumber(text.Text):
		text.Text += " " + r.next()
	case t.Modifiers == nil:
		r.intervalFields(t)
	}
	return literal
}

// otherIntervalUnits may follow INTERVAL '7' in Flink and Spark. PostgreSQL takes them for an alias, and the number for seconds.
var otherIntervalUnits = []string{
	"years", "quarter", "quarters", "months", "week", "weeks", "days", "hours", "minutes", "seconds",
	"millisecond", "milliseconds", "microsecond", "microseconds", "nanosecond", "nanoseconds",
}

func isBareNumber(text string) bool {
	digits := strings.TrimLeft(strings.TrimSpace(text), "+-")
	return digits != "" && strings.Trim(digits, "0123456789.") == ""
}

// seesTypeLiteralTail reports whether a string comes next, perhaps after modifiers in parentheses.
func (r *reader) seesTypeLiteralTail() bool {
	if r.tok.Is("(") && r.tok.Span > 1 {
		return r.peek(int(r.tok.Span)+1).Kind == lexer.String
	}
	return r.tok.Kind == lexer.String
}

func (r *reader) typedLiteral(t *ast.TypeName) *ast.Cast {
	return &ast.Cast{Pos: t.Pos, Arg: stringLiteral(r.pos(), r.expectKind(lexer.String)), Type: t}
}
