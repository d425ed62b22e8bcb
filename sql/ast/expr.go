// Package ast is FlowSQL's syntax tree: what a statement says, before any name
// is looked up. Its shape follows PostgreSQL's raw parse tree.
//
// Names are unquoted, case-folded and cut to 63 bytes. Parentheses leave no
// node. Every node is a pointer to a plain struct, and an absent part is nil or
// zero. Trees are cached and shared between goroutines, so treat them as read-only.
package ast

// Pos is a byte offset into the parsed text, counted from 1. An operator is at
// its symbol or first keyword, and anything else at its first token.
type Pos int

// Position returns the offset in the form that sqlerr wants.
func (p Pos) Position() int { return int(p) }

// Node is any part of the tree that knows where it was written.
type Node interface{ Position() int }

// Expr is a value expression.
type Expr interface {
	Node
	expr()
}

// LiteralKind tells how a constant was written.
type LiteralKind uint8

// The kinds of literal, with what Literal.Text holds for each.
const (
	Null    LiteralKind = iota // Nothing.
	Bool                       // "true" or "false".
	Integer                    // Any number of digits, perhaps after a minus sign.
	Decimal                    // A number with a point or an exponent, perhaps after a minus sign.
	String                     // The value, with its escapes resolved.
)

// Literal is a constant.
type Literal struct {
	Pos
	Kind LiteralKind
	Text string
}

// Param is $1, $2 and so on.
type Param struct {
	Pos
	Number int
}

// ColumnRef is a name with any qualifiers before it.
type ColumnRef struct {
	Pos
	Parts []string
}

// Star is * or t.*.
type Star struct {
	Pos
	Qualifier []string
}

// Operator is a prefix or binary operator under PostgreSQL's name for it: != is
// "<>", LIKE and ILIKE are "~~" and "~~*" (negated, "!~~" and "!~~*") with an
// ESCAPE as like_escape(pattern, escape), and SIMILAR TO is "~" or "!~" with
// similar_to_escape(pattern[, escape]).
type Operator struct {
	Pos
	Schema string // From OPERATOR(schema.op).
	Name   string
	Left   Expr // Nil for a prefix operator.
	Right  Expr
}

// LogicOp is AND or OR.
type LogicOp uint8

// The connectives.
const (
	And LogicOp = iota
	Or
)

// Logic joins two or more conditions.
type Logic struct {
	Pos
	Op   LogicOp
	Args []Expr
}

// Not is NOT Arg.
type Not struct {
	Pos
	Arg Expr
}

// IsTest is what follows IS [NOT].
type IsTest uint8

// The tests.
const (
	IsNull IsTest = iota
	IsTrue
	IsFalse
	IsUnknown
)

// Is is Arg IS [NOT] NULL, TRUE, FALSE or UNKNOWN.
type Is struct {
	Pos
	Arg  Expr
	Not  bool
	Test IsTest
}

// IsDistinct is Left IS [NOT] DISTINCT FROM Right.
type IsDistinct struct {
	Pos
	Left, Right Expr
	Not         bool
}

// Between is Arg [NOT] BETWEEN [SYMMETRIC] Low AND High.
type Between struct {
	Pos
	Arg, Low, High Expr
	Not, Symmetric bool
}

// InList is Arg [NOT] IN (List).
type InList struct {
	Pos
	Arg  Expr
	List []Expr
	Not  bool
}

// Quantified is Left Op ANY (Array) or Left Op ALL (Array).
type Quantified struct {
	Pos
	Op          string
	All         bool
	Left, Array Expr
}

// SubqueryKind tells how a subquery's rows become a value.
type SubqueryKind uint8

// The kinds of subquery.
const (
	ScalarSubquery SubqueryKind = iota // (query)
	ExistsSubquery                     // EXISTS (query)
	ArraySubquery                      // ARRAY(query)
	AnySubquery                        // Left Op ANY (query). IN is "=", and NOT IN is that inside Not.
	AllSubquery                        // Left Op ALL (query)
)

// Subquery is a query used as a value.
type Subquery struct {
	Pos
	Kind  SubqueryKind
	Left  Expr
	Op    string
	Query *Query
}

// Case is CASE [Arg] WHEN ... [ELSE Else] END.
type Case struct {
	Pos
	Arg   Expr
	Whens []When
	Else  Expr
}

// When is one arm of a Case.
type When struct{ Cond, Result Expr }

// Cast is Arg::Type, CAST(Arg AS Type), or a typed literal such as DATE '2020-01-01'.
type Cast struct {
	Pos
	Arg  Expr
	Type *TypeName
}

// TypeName is a type as written, but with the standard's spellings replaced by
// PostgreSQL's internal names: int4 for integer, bpchar(1) for char. So the Name
// "char" is the one-byte type, which can only be written in quotes.
type TypeName struct {
	Pos
	Schema    string
	Name      string
	Modifiers []int  // Length, or precision and scale; for times and intervals, the digits of a second.
	Fields    string // An interval's fields in lower case, such as "minute" or "year to month".
	ArrayDims int
}

// Call is a function call.
//
// The standard's special syntax arrives under PostgreSQL's internal names:
// extract(field, x), substring(s, from[, for]), position(s, sought),
// overlay(s, new, from[, for]), btrim, ltrim and rtrim(s[, characters]),
// timezone(zone, x), overlaps(start1, end1, start2, end2), coalesce, nullif,
// greatest, least, grouping, normalize, is_normalized, and the functions written
// without parentheses, such as current_date and user.
//
// In GROUP BY, a window such as TUMBLE(ts, size) is a Call too.
type Call struct {
	Pos
	Schema      string
	Name        string
	Args        []Expr
	ArgNames    []string // Nil, or one for each argument: "a" for a => 1, "" if positional.
	Star        bool     // f(*)
	Distinct    bool
	Variadic    bool      // The last argument follows VARIADIC.
	OrderBy     []SortKey // From inside the parentheses, or from WITHIN GROUP.
	WithinGroup bool
	Filter      Expr
	Over        *Window
}

// Window is what follows OVER, or one entry of a WINDOW clause.
type Window struct {
	Pos
	Name        string // The name that a WINDOW clause gives it.
	Base        string // The window that it builds on: OVER w, or OVER (w ...).
	Bare        bool   // OVER w, without parentheses, which takes w's frame too.
	PartitionBy []Expr
	OrderBy     []SortKey
	Frame       *Frame
}

// Frame is a window's frame clause. Without BETWEEN, End is CURRENT ROW.
type Frame struct {
	Mode       FrameMode
	Start, End Bound
	Exclude    Exclusion
}

// FrameMode is the unit of a frame's offsets.
type FrameMode uint8

// The frame modes.
const (
	RangeFrame FrameMode = iota
	RowsFrame
	GroupsFrame
)

// Bound is one end of a Frame.
type Bound struct {
	Kind   BoundKind
	Offset Expr // For Preceding and Following.
}

// BoundKind places a Bound.
type BoundKind uint8

// The kinds of bound, from first to last.
const (
	UnboundedPreceding BoundKind = iota
	Preceding
	CurrentRow
	Following
	UnboundedFollowing
)

// Exclusion is a frame's EXCLUDE clause.
type Exclusion uint8

// The exclusions.
const (
	ExcludeNoOthers Exclusion = iota
	ExcludeCurrentRow
	ExcludeGroup
	ExcludeTies
)

// Array is ARRAY[Elements]. The inner brackets of ARRAY[[1], [2]] are Arrays too.
type Array struct {
	Pos
	Elements []Expr
}

// Row is ROW(a, b) or (a, b).
type Row struct {
	Pos
	Fields   []Expr
	Explicit bool // Written with ROW.
}

// Subscript is Arg followed by a run of brackets: a[1][2:3] is one node.
type Subscript struct {
	Pos
	Arg     Expr
	Indexes []Index
}

// Index is [Upper] or, if Slice, [Lower:Upper], where either may be nil.
type Index struct {
	Slice        bool
	Lower, Upper Expr
}

// Field is (Arg).Name, or (Arg).* if Star.
type Field struct {
	Pos
	Arg  Expr
	Name string
	Star bool
}

// Collate is Arg COLLATE Collation.
type Collate struct {
	Pos
	Arg       Expr
	Collation Name
}

// Default is the keyword DEFAULT. It parses wherever an expression does.
type Default struct{ Pos }

// GroupingKind tells the forms of a GroupingSet apart.
type GroupingKind uint8

// The kinds of grouping set.
const (
	EmptySet GroupingKind = iota // ()
	Rollup
	Cube
	GroupingSets
)

// GroupingSet appears only in GROUP BY and in the Items of GROUPING SETS.
// There, and in ROLLUP and CUBE, a list (a, b) is a Row that is not Explicit.
type GroupingSet struct {
	Pos
	Kind  GroupingKind
	Items []Expr
}

func (*Literal) expr()     {}
func (*Param) expr()       {}
func (*ColumnRef) expr()   {}
func (*Star) expr()        {}
func (*Operator) expr()    {}
func (*Logic) expr()       {}
func (*Not) expr()         {}
func (*Is) expr()          {}
func (*IsDistinct) expr()  {}
func (*Between) expr()     {}
func (*InList) expr()      {}
func (*Quantified) expr()  {}
func (*Subquery) expr()    {}
func (*Case) expr()        {}
func (*Cast) expr()        {}
func (*Call) expr()        {}
func (*Array) expr()       {}
func (*Row) expr()         {}
func (*Subscript) expr()   {}
func (*Field) expr()       {}
func (*Collate) expr()     {}
func (*Default) expr()     {}
func (*GroupingSet) expr() {}
