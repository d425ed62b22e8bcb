package ast

// Name is the name of a relation or another object in a schema.
type Name struct {
	Pos
	Catalog, Schema, Name string
}

// String returns the parts that were written, joined by dots and not quoted.
func (n Name) String() string {
	switch {
	case n.Catalog != "":
		return n.Catalog + "." + n.Schema + "." + n.Name
	case n.Schema != "":
		return n.Schema + "." + n.Name
	}
	return n.Name
}

// Query is a statement that starts with SELECT, VALUES, TABLE or a WITH before
// one of them, and also any query inside another statement. Source.Text is set
// on a query that is a statement or stands directly in one, such as a view's body.
//
// Parentheses are flattened as in PostgreSQL: (SELECT 1 ORDER BY 1) LIMIT 1 is
// one Query. TABLE t is SELECT * FROM t.
type Query struct {
	Source
	With     *With
	Body     QueryBody
	OrderBy  []SortKey
	Limit    Expr // LIMIT ALL is a NULL literal.
	Offset   Expr
	WithTies bool
	Locking  string // "FOR UPDATE", "FOR SHARE" and so on, or empty.
	Emit     *Emit  // Only on an outermost query.
}

// QueryBody is a *Select, *Values or *SetOp.
type QueryBody interface {
	Node
	queryBody()
}

// With is a WITH clause.
type With struct {
	Pos
	Recursive bool
	CTEs      []*CTE
}

// CTE is one entry of a WITH clause.
type CTE struct {
	Pos
	Name            string
	Columns         []string
	Materialized    bool
	NotMaterialized bool
	Statement       Statement // A *Query, *Insert, *Update or *Delete.
}

// Select is a SELECT up to its WINDOW clause. A statement's SELECT ... INTO t
// arrives as a CreateTable.
type Select struct {
	Pos
	Distinct      bool
	DistinctOn    []Expr // If there are any, Distinct is set too.
	Targets       []Target
	From          []TableRef // The items between commas.
	Where         Expr
	GroupBy       []Expr
	GroupDistinct bool
	Having        Expr
	Windows       []*Window
}

// Target is an item of a select list or of RETURNING.
type Target struct {
	Expr  Expr
	Alias string
}

// Values is a VALUES list. Its rows may differ in length.
type Values struct {
	Pos
	Rows [][]Expr
}

// SetOpKind is UNION, INTERSECT or EXCEPT.
type SetOpKind uint8

// The set operations.
const (
	Union SetOpKind = iota
	Intersect
	Except
)

// SetOp combines the rows of two queries.
type SetOp struct {
	Pos
	Kind        SetOpKind
	All         bool
	Left, Right *Query
}

// SortKey is an item of ORDER BY. USING < and USING > arrive as ASC and DESC.
type SortKey struct {
	Expr       Expr
	Desc       bool
	NullsFirst bool // Equal to Desc unless the key says otherwise.
}

// TableRef is an item of FROM.
type TableRef interface {
	Node
	tableRef()
}

// Alias renames an item of FROM and its columns. Name is empty if none was given.
type Alias struct {
	Name    string
	Columns []string
}

// Table is a relation or CTE, by name.
type Table struct {
	Pos
	Name   Name
	AsOf   Expr // FOR SYSTEM_TIME AS OF
	Alias  Alias
	Sample *Sample
}

// File is a path or glob in quotes.
type File struct {
	Pos
	Path   string
	AsOf   Expr // FOR SYSTEM_TIME AS OF
	Alias  Alias
	Sample *Sample
}

// Derived is a subquery in FROM. It has an alias, unless it is a WindowTable's Input.
type Derived struct {
	Pos
	Lateral bool
	Query   *Query
	Alias   Alias
}

// TableFunc is a function in FROM.
type TableFunc struct {
	Pos
	Lateral     bool
	Funcs       []Expr // One *Call or *Cast, or several from ROWS FROM (...).
	Ordinality  bool
	Alias       Alias
	ColumnTypes []*TypeName // For AS t(a int, b text): the type of each of Alias.Columns.
}

// JoinKind tells which unmatched rows a join keeps.
type JoinKind uint8

// The kinds of join.
const (
	InnerJoin JoinKind = iota // Also CROSS JOIN, which has no condition.
	LeftJoin
	RightJoin
	FullJoin
)

// Join joins two items of FROM.
type Join struct {
	Pos
	Kind        JoinKind
	Natural     bool
	AsOf        bool // ASOF [LEFT] JOIN
	Left, Right TableRef
	On          Expr
	Using       []string
	UsingAlias  string // USING (...) AS name
	Alias       Alias  // (a JOIN b ...) AS name
}

// WindowKind names a way to assign rows to windows in event time.
type WindowKind uint8

// The window functions of FROM, with the Args of each.
const (
	Tumble   WindowKind = iota // size[, offset]
	Hop                        // slide, size[, offset]
	Session                    // gap
	Cumulate                   // step, size[, offset]
)

// WindowTable is TUMBLE, HOP, SESSION or CUMULATE in FROM, in any spelling.
type WindowTable struct {
	Pos
	Kind        WindowKind
	Input       TableRef // A *Table, *File, *Derived or *WindowTable.
	PartitionBy []Expr   // Only for Session.
	Time        *ColumnRef
	Args        []Expr // In positional order; the parser has checked how many there are.
	Alias       Alias
}

// EmitWhen tells which form an EMIT clause takes.
type EmitWhen uint8

// The forms of EMIT.
const (
	EmitChanges        EmitWhen = iota // CHANGES, or STREAM alone.
	EmitAfterWatermark                 // Also FINAL and ON WINDOW CLOSE; see Early and Late.
	EmitPace                           // See Pace.
	EmitTrigger                        // See Trigger.
)

// EmitMode tells how the panes of a window relate.
type EmitMode uint8

// The accumulation modes.
const (
	DefaultMode EmitMode = iota // None was written.
	Accumulating
	Discarding
	Retracting
)

// Emit is an EMIT clause. An interval in it is a string Literal, a Cast or a
// Param, and a count or percentile is a number Literal or a Param.
type Emit struct {
	Pos
	When        EmitWhen
	Early, Late *Trigger // Paces.
	Pace        *Trigger
	Trigger     *Trigger
	Mode        EmitMode
	Lateness    Expr
}

// TriggerKind tells the forms of a Trigger apart.
type TriggerKind uint8

// The kinds of trigger. A pace is a PeriodTrigger, DelayTrigger or CountTrigger,
// and is understood to repeat.
const (
	WatermarkTrigger TriggerKind = iota // Value is the percentile, or nil.
	PeriodTrigger                       // PERIOD Value, or the pace EVERY Value.
	DelayTrigger                        // DELAY Value, or the pace AFTER DELAY Value.
	CountTrigger                        // COUNT Value, or the pace EVERY Value ROWS.
	RepeatTrigger                       // REPEAT(Children[0]) [UNTIL Until]
	SequenceTrigger
	AnyTrigger
	AllTrigger
)

// Trigger is a trigger or a pace.
type Trigger struct {
	Pos
	Kind     TriggerKind
	Value    Expr
	Children []*Trigger
	Until    *Trigger
}

func (*Select) queryBody() {}
func (*Values) queryBody() {}
func (*SetOp) queryBody()  {}

func (*Table) tableRef()       {}
func (*File) tableRef()        {}
func (*Derived) tableRef()     {}
func (*TableFunc) tableRef()   {}
func (*Join) tableRef()        {}
func (*WindowTable) tableRef() {}
