package expr

import (
	"fmt"
	"strings"
	"time"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/pgtext"
)

// String returns the expression much as it is written in SQL.
func (e *Expr) String() string {
	switch e.Op {
	case OpColumn:
		return e.Name
	case OpConstant:
		return literal(e.Value, 0)
	case OpCall:
		return e.formatCall()
	case OpCast:
		return e.Args[0].operand() + "::" + e.Type.String()
	case OpAnd:
		return join(e.Args, " AND ", (*Expr).operand)
	case OpOr:
		return join(e.Args, " OR ", (*Expr).operand)
	case OpCase:
		var text strings.Builder
		for i := 0; i+1 < len(e.Args); i += 2 {
			fmt.Fprintf(&text, " WHEN %s THEN %s", e.Args[i], e.Args[i+1])
		}
		return fmt.Sprintf("CASE%s ELSE %s END", &text, e.Args[len(e.Args)-1])
	case OpCoalesce:
		return "coalesce(" + List(e.Args) + ")"
	case OpIsNull:
		return e.Args[0].operand() + " IS NULL"
	case OpNotDistinct:
		return join(e.Args, " IS NOT DISTINCT FROM ", (*Expr).operand)
	case OpIn:
		values := make([]string, e.Value.Len())
		for i := range values {
			values[i] = literal(e.Value, i)
		}
		return e.Args[0].operand() + " IN (" + strings.Join(values, ", ") + ")"
	case OpAny:
		return fmt.Sprintf("%s %s ANY (%s)", e.Args[0].operand(), e.Name, e.Args[1])
	case OpAll:
		return fmt.Sprintf("%s %s ALL (%s)", e.Args[0].operand(), e.Name, e.Args[1])
	case OpRecord:
		return "ROW(" + List(e.Args) + ")"
	case OpField:
		return fmt.Sprintf("(%s).%s", e.Args[0], e.Args[0].Type.Fields[e.Index].Name)
	case OpTooManyRows:
		return "error('more than one row')"
	}
	return fmt.Sprintf("$%d", e.Index)
}

// List returns the expressions with commas between them.
func List(exprs []*Expr) string { return join(exprs, ", ", (*Expr).String) }

func (e *Expr) formatCall() string {
	switch {
	case e.Name == "not":
		return "NOT " + e.Args[0].operand()
	case !function.IsOperator(e.Name):
		return e.Name + "(" + List(e.Args) + ")"
	case len(e.Args) == 1:
		return e.Name + e.Args[0].operand()
	}
	return join(e.Args, " "+e.Name+" ", (*Expr).operand)
}

// operand is String, with parentheses around anything that has an operator of its own.
func (e *Expr) operand() string {
	if e.Op == OpAnd || e.Op == OpOr || e.Op >= OpIsNull && e.Op <= OpAll ||
		e.Op == OpCall && (e.Name == "not" || function.IsOperator(e.Name)) {
		return "(" + e.String() + ")"
	}
	return e.String()
}

func join(exprs []*Expr, separator string, format func(*Expr) string) string {
	parts := make([]string, len(exprs))
	for i, e := range exprs {
		parts[i] = format(e)
	}
	return strings.Join(parts, separator)
}

func literal(v *vector.Vector, row int) string {
	switch {
	case v.IsNull(row):
		return "NULL"
	case v.Type().Kind == vector.Bool:
		return fmt.Sprint(vector.At[bool](v, row))
	}
	text := string(pgtext.NewFormatter(v, time.UTC)(nil, row))
	if v.Type().Kind.IsNumber() {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}
