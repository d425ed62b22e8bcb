package plan

import (
	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/window"
)

// Read gives the rows of a relation.
type Read struct {
	Relation *catalog.Relation
	Columns  []expr.Column
	Indexes  []int // For each column, its place in the relation, or storage.RowID.
	// Bounds hold of every row that the query wants, so the source may skip others.
	Bounds []connector.Bound
	// Lookup, if it is given, finds the only row that the query can want.
	Lookup *Lookup
	// Follow makes the read go on with what arrives, and track the relation's watermark.
	Follow bool
	// AwaitsJoin marks a side input that the query names outside any join, as in a subquery.
	AwaitsJoin bool
	// Preload asks for what the relation holds at the start to be read before any stream.
	Preload bool
	// Mark, if it is in use, gives each row the watermark that its partition had before it.
	Mark expr.Column
	Cuts Cuts
	// Division is set in a stage that has several workers.
	Division Division
}

// NoMark is the Mark of a row that is not a stream's.
const NoMark = window.MinTime + 1

// Cuts says where a step must end, for the sake of an operator that no Mark can reach.
type Cuts uint8

// The choices, from the cheapest.
const (
	Never Cuts = iota
	AtLateRows
	AtEachRow
)

// Lookup is a value of one of a table's unique keys.
type Lookup struct {
	Key    int // An index into Relation.UniqueKeys.
	Values []*vector.Vector
}

func (r *Read) output([]*Node) []expr.Column {
	return withOptional(r.Columns[:len(r.Columns):len(r.Columns)], r.Mark)
}
func (*Read) expressions(Visitor) {}

// AwaitsJoin reports whether the plan reads a side input that is not yet that of a join.
func (n *Node) AwaitsJoin() bool {
	return n.Contains(func(node *Node) bool {
		read, ok := node.Op.(*Read)
		return ok && read.AwaitsJoin
	})
}

// Values gives rows that are part of the plan.
type Values struct {
	Columns []expr.Column
	Batch   *vector.Batch
}

func (v *Values) output([]*Node) []expr.Column { return v.Columns }
func (*Values) expressions(Visitor)            {}

// OneRow returns the input of a SELECT without FROM.
func OneRow() *Node { return New(&Values{Batch: &vector.Batch{Rows: 1}}) }

// NoRows returns an empty input.
func NoRows(columns []expr.Column) *Node {
	return New(&Values{Columns: columns, Batch: vector.EmptyBatch(expr.ColumnTypes(columns))})
}

// Subplan is a part of the plan that is computed once, for several readers.
type Subplan struct {
	Root *Node
	Name string
}

// Shared gives the rows of a Subplan, under columns of its own.
type Shared struct {
	Plan    *Subplan
	Columns []expr.Column
	Sources []expr.Column // For each column, the subplan's.
}

func (s *Shared) output([]*Node) []expr.Column { return s.Columns }
func (*Shared) expressions(Visitor)            {}

// Recursive is WITH RECURSIVE. It gives its first input, and then runs its second over
// and over, on a WorkTable of the rows that the last round gave, until a round gives none.
type Recursive struct {
	Columns []expr.Column
	Sources [2][]*expr.Expr // For each input, the value of each column.
	All     bool            // Otherwise a row that has been given is not given again.
}

func (r *Recursive) output([]*Node) []expr.Column { return r.Columns }

func (r *Recursive) expressions(visit Visitor) {
	visitAll(visit, 0, r.Sources[0])
	visitAll(visit, 1, r.Sources[1])
}

// WorkTable gives the last round's rows of the Recursive whose first column is Of.
type WorkTable struct {
	Columns []expr.Column
	Of      expr.Column
}

func (w *WorkTable) output([]*Node) []expr.Column { return w.Columns }
func (*WorkTable) expressions(Visitor)            {}

// ReadsWorkTable reports whether the plan reads the WorkTable of a Recursive that lies outside it.
func (n *Node) ReadsWorkTable() bool { return len(n.WorkTables()) > 0 }

// WorkTables returns the Of of each WorkTable whose Recursive lies outside the plan.
func (n *Node) WorkTables() expr.ColumnSet {
	open := expr.ColumnSet{}
	n.Walk(func(node *Node) {
		switch op := node.Op.(type) {
		case *WorkTable:
			open[op.Of.ID] = true
		case *Recursive:
			delete(open, op.Columns[0].ID)
		}
	})
	return open
}
