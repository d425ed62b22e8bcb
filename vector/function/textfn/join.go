package textfn

import (
	"bytes"
	"math"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/textfn/rowwise"
	"github.com/flowsql/flowsql/vector/pgtext"
)

func joining() []function.Function {
	isText, textPair := function.Is(text), function.Signature(concatenate(text), text, text, text)
	return []function.Function{
		define("||", "Joins two strings, or a string and another value as text.",
			textPair, castingToText(textPair, isText, function.Any), castingToText(textPair, function.Any, isText),
			function.Signature(concatenate(bytea), bytea, bytea, bytea)),
		define("concat", "Joins the text of all the arguments that are not NULL.", printing(concat, 0, function.Any)),
		define("concat_ws", "As concat, with the first argument as a separator.", printing(concatWithSeparator, 1, isText, function.Any)),
		define("format", "Fills in %s with a value, %I with a quoted identifier and %L with a quoted literal.",
			rowwise.Appending(format, text, text), printing(format, 1, isText, function.Any)),
	}
}

// castingToText returns an overload over text as one that takes other arguments, and has them cast.
func castingToText(overload function.Overload, args ...function.Pattern) function.Overload {
	bind := overload.Bind
	overload.Args, overload.Bind = args, func(call *function.Call) error {
		for i := range call.Args {
			call.Args[i] = text.Type()
		}
		return bind(call)
	}
	return overload
}

func concatenate(kind vector.Kind) function.Kernel {
	return func(_ *function.Context, args []*vector.Vector, n int) (*vector.Vector, error) {
		a, b, out, valid := columnOf(args[0]), columnOf(args[1]), rowwise.NewStrings(n), vector.ValidInAll(n, args...)
		var value []byte
		for i := range n {
			if !valid.IsValid(i) {
				continue
			}
			value = append(append(value[:0], a.at(i)...), b.at(i)...)
			if err := out.Set(i, value); err != nil {
				return nil, err
			}
		}
		return out.Vector(kind, valid), nil
	}
}

// printing returns a variadic overload whose Appender gets each argument as it would be printed.
func printing(compute rowwise.Appender, strict int, args ...function.Pattern) function.Overload {
	onText := rowwise.Append(text, strict, compute)
	overload := function.Signature(func(ctx *function.Context, args []*vector.Vector, n int) (_ *vector.Vector, err error) {
		printed := make([]*vector.Vector, len(args))
		for i, arg := range args {
			if printed[i], err = printColumn(ctx, arg); err != nil {
				return nil, err
			}
		}
		return onText(ctx, printed, n)
	}, text)
	overload.Args, overload.Variadic, overload.SeesNulls = args, true, true
	return overload
}

func printColumn(ctx *function.Context, v *vector.Vector) (*vector.Vector, error) {
	if v.Type().Kind.IsString() {
		return v, nil
	}
	formatter := pgtext.NewFormatter(v, ctx.Zone)
	printed, err := rowwise.Append(text, 1, func(dst []byte, row *function.Row) ([]byte, error) {
		return formatter(dst, row.Index), nil
	})(ctx, []*vector.Vector{v}, v.Len())
	if err == nil && v.IsConstant() {
		printed = printed.AsConstant()
	}
	return printed, err
}

func concat(dst []byte, row *function.Row) ([]byte, error) {
	return appendJoined(dst, row, 0, nil), nil
}

func concatWithSeparator(dst []byte, row *function.Row) ([]byte, error) {
	return appendJoined(dst, row, 1, row.Bytes(0)), nil
}

func appendJoined(dst []byte, row *function.Row, firstArg int, separator []byte) []byte {
	var before []byte
	for arg := firstArg; arg < len(row.Args) && len(dst) <= rowwise.MaxValueSize; arg++ {
		if !row.IsNull(arg) {
			dst, before = append(append(dst, before...), row.Bytes(arg)...), separator
		}
	}
	return dst
}

func formatError(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
}

const percentHint = `For a single "%%" use "%%%%".`

// template is a format string that is being read. A specifier is %[n$][-][width | *[n$]]type.
type template struct {
	rest    []byte
	row     *function.Row
	lastArg int
	err     error // The first error; reading may go on after it, to no effect.
}

func format(dst []byte, row *function.Row) ([]byte, error) {
	t := template{rest: row.Bytes(0), row: row}
	for t.err == nil && len(dst) <= rowwise.MaxValueSize {
		literal, rest, found := bytes.Cut(t.rest, []byte("%"))
		switch dst, t.rest = append(dst, literal...), rest; {
		case !found:
			return dst, nil
		case t.accept('%'):
			dst = append(dst, '%')
		default:
			dst = t.appendSpecified(dst)
		}
	}
	return dst, t.err
}

func (t *template) fail(err error) {
	if t.err == nil {
		t.err = err
	}
}

func (t *template) accept(c byte) bool {
	found := len(t.rest) > 0 && t.rest[0] == c
	if found {
		t.rest = t.rest[1:]
	}
	return found
}

func (t *template) number() (value int) {
	for ; len(t.rest) > 0 && isDigit(t.rest[0]); t.rest = t.rest[1:] {
		if value = 10*value + int(t.rest[0]-'0'); value > math.MaxInt32 {
			t.fail(sqlerr.New(sqlerr.NumericValueOutOfRange, "number is out of range"))
			return 0
		}
	}
	return value
}

// position reads n$, or returns 0 if that is not next.
func (t *template) position() int {
	before := t.rest
	n := t.number()
	if len(t.rest) == len(before) || !t.accept('$') {
		t.rest = before
		return 0
	}
	if n == 0 {
		t.fail(formatError("format specifies argument 0, but arguments are numbered from 1"))
	}
	return n
}

// argument returns the argument at a position, or for 0 the next one. It returns nil for NULL.
func (t *template) argument(position int) []byte {
	if t.lastArg++; position > 0 {
		t.lastArg = position
	}
	if t.lastArg >= len(t.row.Args) {
		t.fail(formatError("too few arguments for format()"))
	}
	if t.err != nil || t.row.IsNull(t.lastArg) {
		return nil
	}
	return t.row.Bytes(t.lastArg)
}

// width reads the flags and the width, which is negative for padding on the right.
func (t *template) width() (width int) {
	leftAligned := false
	for t.accept('-') {
		leftAligned = true
	}
	if !t.accept('*') {
		width = t.number()
	} else if given := t.argument(t.position()); given != nil {
		parsed, err := pgtext.ParseInt(given, 32)
		width = int(parsed)
		t.fail(err)
	}
	if leftAligned && width > 0 {
		return -width
	}
	return width
}

func (t *template) appendSpecified(dst []byte) []byte {
	position, width, start := t.position(), t.width(), len(dst)
	switch {
	case t.accept('s'):
		dst = append(dst, t.argument(position)...)
	case t.accept('L'):
		dst = appendLiteral(dst, t.argument(position))
	case t.accept('I'):
		name := t.argument(position)
		if name == nil {
			t.fail(sqlerr.New(sqlerr.NullValueNotAllowed, "null values cannot be formatted as an SQL identifier"))
		}
		dst = appendIdentifier(dst, name)
	case len(t.rest) == 0:
		t.fail(formatError("unterminated format() type specifier").WithHint(percentHint))
	default:
		t.fail(formatError(`unrecognized format() type specifier "%.1s"`, t.rest).WithHint(percentHint))
	}
	end, padding := len(dst), max(width, -width)-characters.count(dst[start:])
	dst, err := appendRepeated(dst, []byte(" "), padding)
	if t.fail(err); err == nil && width > 0 && padding > 0 {
		copy(dst[start+padding:], dst[start:end])
		for i := range padding {
			dst[start+i] = ' '
		}
	}
	return dst
}
