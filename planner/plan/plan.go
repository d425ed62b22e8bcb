// Package plan is the dataflow plan: the one form in which a query passes from binding,
// through the rewrites, to execution.
//
// A plan is plain data. It belongs to the planner, which changes it in place, until it is
// finished; after that it is read-only and may be run any number of times.
package plan

import (
	"slices"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
)

// Node is an operator with its inputs.
type Node struct {
	Op     Operator
	Inputs []*Node
	Properties
}

// Properties say what a node's consumer may assume. Package lower derives them.
type Properties struct {
	Unbounded bool    // The input may never end.
	Retracts  bool    // Rows may be withdrawn.
	Streams   bool    // A continuous query reads a stream for it, and not only tables.
	Rows      float64 // An estimate, made by package rewrite.
	// State says what bounds the operator's state, for people. It is empty if there is none.
	State          string
	UnboundedState bool
	// Forgets lets the operator drop the keys that have not been touched for the query's state_ttl.
	Forgets bool
}

// Passed returns the properties of an operator that takes these rows one at a time.
func (p Properties) Passed() Properties {
	p.State, p.UnboundedState, p.Forgets = "", false, false
	return p
}

// IsStatic reports whether all the rows are there before any stream is read, and none is withdrawn.
func (p Properties) IsStatic() bool { return !p.Unbounded && !p.Retracts && !p.Streams }

// Operator is one of the structs in this package.
type Operator interface {
	// output returns the columns that the operator gives.
	output(inputs []*Node) []expr.Column
	// expressions visits all that the operator reads.
	expressions(visit Visitor)
}

// Visitor may replace an expression. A finished plan has only plain columns where input is the
// index of an input; where it is Inline, the operator evaluates the expression itself.
type Visitor func(input int, e **expr.Expr)

// Inline marks an expression that its operator evaluates.
const Inline = -1

// New returns a node.
func New(op Operator, inputs ...*Node) *Node { return &Node{Op: op, Inputs: inputs} }

// Output returns the node's columns, in the order in which its batches have them.
func (n *Node) Output() []expr.Column { return slices.Clip(n.Op.output(n.Inputs)) }

// Input returns the first input.
func (n *Node) Input() *Node { return n.Inputs[0] }

// Expressions visits each expression of the node's own operator that is not nil.
func (n *Node) Expressions(visit Visitor) {
	n.Op.expressions(func(input int, e **expr.Expr) {
		if *e != nil {
			visit(input, e)
		}
	})
}

// Reads returns the columns that the node's own operator reads.
func (n *Node) Reads() expr.ColumnSet {
	set := expr.ColumnSet{}
	n.Expressions(func(_ int, e **expr.Expr) { set.AddFrom(*e) })
	return set
}

// Substitute replaces columns in the node's own expressions.
func (n *Node) Substitute(values map[expr.ColumnID]*expr.Expr) {
	n.Expressions(func(_ int, e **expr.Expr) { *e = (*e).Substitute(values) })
}

// Walk visits each node once, inputs first, also those of shared subplans.
func (n *Node) Walk(visit func(*Node)) { n.walk(visit, map[*Subplan]bool{}) }

func (n *Node) walk(visit func(*Node), seen map[*Subplan]bool) {
	if shared, ok := n.Op.(*Shared); ok && !seen[shared.Plan] {
		seen[shared.Plan] = true
		shared.Plan.Root.walk(visit, seen)
	}
	for _, input := range n.Inputs {
		input.walk(visit, seen)
	}
	visit(n)
}

// Contains reports whether match holds of any node, also of those in shared subplans.
func (n *Node) Contains(match func(*Node) bool) (found bool) {
	n.Walk(func(node *Node) { found = found || match(node) })
	return found
}

// Subplans returns the plan's shared subplans, each before any that reads it.
func (n *Node) Subplans() []*Subplan {
	var all []*Subplan
	n.Walk(func(node *Node) {
		if shared, ok := node.Op.(*Shared); ok && !slices.Contains(all, shared.Plan) {
			all = append(all, shared.Plan)
		}
	})
	return all
}

// With returns a copy of a node's operator, with other inputs. The copy shares the operator's slices.
func With[Op any, Pointer interface {
	*Op
	Operator
}](op Pointer, inputs ...*Node) (Pointer, *Node) {
	copied := Pointer(new(*op))
	return copied, New(copied, inputs...)
}

// Rewrite replaces each node, inputs first, by what change makes of it.
func (n *Node) Rewrite(change func(*Node) *Node) {
	n.Walk(func(node *Node) {
		old := *node
		*node = *change(&old)
	})
}

// FreeColumns returns the columns that the plan reads but does not make: those of an outer query.
func (n *Node) FreeColumns() []expr.Column {
	var free []expr.Column
	known := expr.ColumnSet{}
	n.Walk(func(node *Node) {
		node.Expressions(func(_ int, e **expr.Expr) {
			(*e).Contains(func(part *expr.Expr) bool {
				if part.Op == expr.OpColumn && !known[part.Column] {
					known[part.Column], free = true, append(free, part.AsColumn())
				}
				return false
			})
		})
		if _, isFilter := node.Op.(*Filter); !isFilter {
			for _, column := range node.Output() {
				known[column.ID] = true
			}
		}
	})
	return free
}

// Columns hands out the columns of one plan.
type Columns struct{ last expr.ColumnID }

// New returns a column with a fresh id.
func (c *Columns) New(name string, t vector.Type) expr.Column {
	c.last++
	return expr.Column{ID: c.last, Name: name, Type: t}
}

// Assign returns the assignment of e to a fresh column.
func (c *Columns) Assign(name string, e *expr.Expr) expr.Assignment {
	return expr.Assignment{Column: c.New(name, e.Type), Expr: e}
}

// Renew returns fresh columns with the same names and types.
func (c *Columns) Renew(columns []expr.Column) []expr.Column {
	fresh := make([]expr.Column, len(columns))
	for i, column := range columns {
		fresh[i] = c.New(column.Name, column.Type)
	}
	return fresh
}

// SortKey is a key of an order.
type SortKey struct {
	Expr *expr.Expr
	vector.Order
}

func visitAll(visit Visitor, input int, exprs []*expr.Expr) {
	for i := range exprs {
		visit(input, &exprs[i])
	}
}

func visitKeys(visit Visitor, keys []SortKey) {
	for i := range keys {
		visit(0, &keys[i].Expr)
	}
}

// withOptional appends those of the columns that are in use.
func withOptional(columns []expr.Column, optional ...expr.Column) []expr.Column {
	for _, column := range optional {
		if column.ID != 0 {
			columns = append(columns, column)
		}
	}
	return columns
}

// passThrough is embedded by operators that give just their input's columns.
type passThrough struct{}

func (passThrough) output(inputs []*Node) []expr.Column { return inputs[0].Output() }

// Equal reports whether two keys are written alike.
func (k SortKey) Equal(other SortKey) bool { return k.Order == other.Order && k.Expr.Equal(other.Expr) }
