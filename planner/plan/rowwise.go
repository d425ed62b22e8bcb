package plan

import (
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/window"
)

// Filter keeps the rows for which a condition is true. It ends up in a ParDo.
type Filter struct {
	passThrough
	Condition *expr.Expr
}

func (f *Filter) expressions(visit Visitor) { visit(Inline, &f.Condition) }

// Where filters input by all the conditions, if there are any.
func Where(input *Node, conditions ...*expr.Expr) *Node {
	condition := expr.And(conditions...)
	if condition.IsBool(true) {
		return input
	}
	return New(&Filter{Condition: condition}, input)
}

// Project computes columns. One that is passed on keeps its id. It ends up in a ParDo.
type Project struct{ Assignments []expr.Assignment }

func (p *Project) output([]*Node) []expr.Column { return expr.Assigned(p.Assignments) }

func (p *Project) expressions(visit Visitor) {
	for i := range p.Assignments {
		visit(Inline, &p.Assignments[i].Expr)
	}
}

// Extend adds computed columns to all of input's.
func Extend(input *Node, assignments ...expr.Assignment) *Node {
	if len(assignments) == 0 {
		return input
	}
	return New(&Project{Assignments: append(expr.KeepAll(input.Output()), assignments...)}, input)
}

// Narrow keeps only the given columns of input.
func Narrow(input *Node, columns []expr.Column) *Node {
	return New(&Project{Assignments: expr.KeepAll(columns)}, input)
}

// ParDo is adjacent filters and projections, fused into one pass.
type ParDo struct {
	Steps   []expr.Step
	Columns []expr.Column
}

func (p *ParDo) output([]*Node) []expr.Column { return p.Columns }

func (p *ParDo) expressions(visit Visitor) {
	for i := range p.Steps {
		visit(Inline, &p.Steps[i].Filter)
		visit(Inline, &p.Steps[i].Expr)
	}
}

// Expand repeats each row for the results of set-returning functions. Several functions
// advance in step, and those that end first are padded with NULLs.
type Expand struct {
	Calls      []Expansion
	Ordinality expr.Column // If it is in use, counts each row's results from 1.
}

// Expansion is one call of a set-returning function.
type Expansion struct {
	Name    string
	Args    []*expr.Expr
	Columns []expr.Column
}

func (e *Expand) output(inputs []*Node) []expr.Column {
	columns := inputs[0].Output()
	for _, call := range e.Calls {
		columns = append(columns, call.Columns...)
	}
	return withOptional(columns, e.Ordinality)
}

func (e *Expand) expressions(visit Visitor) {
	for _, call := range e.Calls {
		visitAll(visit, 0, call.Args)
	}
}

// WindowColumns are the columns that windowing adds. Any may be out of use.
type WindowColumns struct {
	Start, End expr.Column
	Time       expr.Column // The window's last microsecond.
}

// List returns those that are in use.
func (w WindowColumns) List() []expr.Column { return withOptional(nil, w.Start, w.End, w.Time) }

// WindowInto repeats each row for each of its windows. Rows without an event time are in none.
//
// Sessions cannot be known from one row. Package lower moves them into a GroupByKey or a
// Sessionize, and leaves here only the removal of rows, with no columns added.
type WindowInto struct {
	Spec      window.Spec
	Calendar  bool // Windows follow the clocks of the query's time zone.
	EventTime *expr.Expr
	Partition []*expr.Expr // The keys within which rows form sessions.
	Columns   WindowColumns
	// Count, if it is in use, gives a row only once, in its first window, with the number of its windows.
	Count expr.Column

	// DropsLate leaves a row out of the windows that it is too late for. It is judged by
	// the input's watermark, or by its Mark if that is given and further ahead.
	DropsLate bool
	Lateness  int64
	Mark      *expr.Expr
	// KeepsUntimed passes on rows without an event time, for a join that needs only the late ones gone.
	KeepsUntimed bool
}

func (w *WindowInto) output(inputs []*Node) []expr.Column {
	return withOptional(append(inputs[0].Output(), w.Columns.List()...), w.Count)
}

func (w *WindowInto) expressions(visit Visitor) {
	visit(0, &w.EventTime)
	visit(0, &w.Mark)
	visitAll(visit, 0, w.Partition)
}

// Sessionize adds its session's window to each row, and revises that as sessions merge and split.
type Sessionize struct {
	Gap       int64
	EventTime *expr.Expr // Never NULL.
	Partition []*expr.Expr
	Columns   WindowColumns
	// Watermarked frees a session once the watermark is Lateness past its end.
	Watermarked bool
	Lateness    int64
}

func (s *Sessionize) output(inputs []*Node) []expr.Column {
	return append(inputs[0].Output(), s.Columns.List()...)
}

func (s *Sessionize) expressions(visit Visitor) {
	visit(0, &s.EventTime)
	visitAll(visit, 0, s.Partition)
}

// ClockFilter keeps the rows for which "Time Operator Threshold" holds, and adds or
// withdraws them as the clock changes that. Both values are timestamps of one type.
type ClockFilter struct {
	passThrough
	Time      *expr.Expr
	Operator  string     // One of < <= > >=.
	Threshold *expr.Expr // Reads only the clock, and does not fall as that rises.
}

func (c *ClockFilter) expressions(visit Visitor) {
	visit(0, &c.Time)
	visit(Inline, &c.Threshold)
}

// Flatten gives the rows of all its inputs.
type Flatten struct {
	Columns []expr.Column
	Sources [][]*expr.Expr // For each input, the value of each column.
}

func (f *Flatten) output([]*Node) []expr.Column { return f.Columns }

func (f *Flatten) expressions(visit Visitor) {
	for input, sources := range f.Sources {
		visitAll(visit, input, sources)
	}
}

// Write is the root of a plan. It hands rows to the client, a file, a table or a view.
type Write struct {
	Names      []string
	Values     []*expr.Expr
	Continuous bool
	// ShowsOp asks for a first column, op, that tells added rows from withdrawn ones.
	ShowsOp bool
}

func (w *Write) output([]*Node) []expr.Column {
	columns := make([]expr.Column, len(w.Values))
	for i, value := range w.Values {
		columns[i] = expr.Column{Name: w.Names[i], Type: value.Type}
	}
	return columns
}

func (w *Write) expressions(visit Visitor) { visitAll(visit, 0, w.Values) }

// Rename gives the columns from of input as the columns to, and no others.
func Rename(input *Node, from, to []expr.Column) *Node {
	project := &Project{}
	for i, column := range to {
		project.Assignments = append(project.Assignments, expr.Assignment{Column: column, Expr: from[i].Ref()})
	}
	return New(project, input)
}
