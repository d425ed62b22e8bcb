package expr

import (
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/cast"
)

// Step is one step of a Program: a filter, or else an assignment.
type Step struct {
	Filter *Expr
	Assignment
}

// Program runs filters and assignments over a batch in one pass.
//
// Kernels always see dense vectors. A filter, or an arm of a CASE, only narrows a selection,
// and a column is gathered through it when something first reads it. So no kernel can fail
// on a row that the query excluded, and a column that is not read is never copied.
type Program struct {
	ctx     *function.Context
	inputs  int
	steps   []compiledStep
	outputs []*node
	slots   int
}

type compiledStep struct {
	node     *node
	isFilter bool
}

// Compile returns the program that runs the steps over batches of the input columns, then computes the outputs.
func Compile(ctx *function.Context, input []Column, steps []Step, outputs []*Expr) (*Program, error) {
	c := newCompiler(input)
	p := &Program{ctx: ctx, inputs: len(input)}
	for _, step := range steps {
		for _, condition := range step.Filter.Operands(OpAnd) {
			p.steps = append(p.steps, compiledStep{node: c.compile(condition), isFilter: true})
		}
		if step.Filter == nil {
			n := c.compile(step.Expr)
			c.columns[step.Column.ID] = n
			p.steps = append(p.steps, compiledStep{node: n})
		}
	}
	for _, output := range outputs {
		p.outputs = append(p.outputs, c.compile(output))
	}
	p.slots = c.slots
	return p, c.err
}

// Run returns the outputs of the rows that pass the filters, or nil if none does.
func (p *Program) Run(in *vector.Batch) (*vector.Batch, error) {
	f, err := p.runSteps(in)
	if err != nil || f.n == 0 {
		return nil, err
	}
	out := &vector.Batch{Columns: make([]*vector.Vector, len(p.outputs)), Rows: f.n, Weights: in.Weights}
	for i, output := range p.outputs {
		value, err := f.value(output)
		if err != nil {
			return nil, err
		}
		out.Columns[i] = value.Flatten(f.n)
	}
	if in.Weights != nil && f.parent != nil {
		out.Weights = vector.Gather(in.Weights, f.rowsInInput())
	}
	return out, nil
}

// Select returns the rows that pass the filters.
func (p *Program) Select(in *vector.Batch) ([]uint32, error) {
	f, err := p.runSteps(in)
	if err != nil {
		return nil, err
	}
	return f.rowsInInput(), nil
}

func (p *Program) runSteps(in *vector.Batch) (*frame, error) {
	f := &frame{ctx: p.ctx, n: in.Rows, values: make([]*vector.Vector, p.slots)}
	copy(f.values, in.Columns[:p.inputs])
	for _, step := range p.steps {
		if f.n == 0 {
			break
		}
		value, err := f.value(step.node)
		if err != nil {
			return nil, err
		}
		if step.isFilter {
			f = f.narrow(vector.TrueRows(value, f.n))
		}
	}
	return f, nil
}

// Evaluate computes an expression that reads no columns.
func Evaluate(ctx *function.Context, e *Expr) (*vector.Vector, error) {
	if e.Op == OpConstant {
		return e.Value, nil
	}
	if e.Op == OpCast && e.Args[0].Op == OpConstant { // Each literal of an INSERT is one, and a program costs more than the cast.
		value, err := cast.New(e.Args[0].Type, e.Type, e.Explicit)(ctx, []*vector.Vector{e.Args[0].Value}, 1)
		if err != nil {
			return nil, err
		}
		return value.AsConstant(), nil
	}
	p, err := Compile(ctx, nil, nil, []*Expr{e})
	if err != nil {
		return nil, err
	}
	out, err := p.Run(&vector.Batch{Rows: 1})
	if err != nil {
		return nil, err
	}
	return out.Columns[0].AsConstant(), nil
}

// frame is some of a batch's rows, with the values computed for them so far.
type frame struct {
	ctx    *function.Context
	n      int
	values []*vector.Vector // By slot.
	parent *frame
	rows   [][]uint32 // The frame's rows in its parent, its grandparent and so on, as far as they were needed.
}

func (f *frame) narrow(rows []uint32) *frame {
	if len(rows) == f.n {
		return f
	}
	return &frame{ctx: f.ctx, n: len(rows), values: make([]*vector.Vector, len(f.values)), parent: f, rows: [][]uint32{rows}}
}

// value returns a node's value: known here, gathered from a wider frame, or else computed.
func (f *frame) value(n *node) (*vector.Vector, error) {
	if v := f.values[n.slot]; v != nil {
		return v, nil
	}
	for wider, depth := f.parent, 0; wider != nil; wider, depth = wider.parent, depth+1 {
		if v := wider.values[n.slot]; v != nil {
			f.values[n.slot] = v.Take(f.rowsAt(depth))
			return f.values[n.slot], nil
		}
	}
	v, err := n.compute(f)
	f.values[n.slot] = v
	return v, err
}

func (f *frame) rowsAt(depth int) []uint32 {
	wider := f.parent
	for d := 1; d <= depth; d, wider = d+1, wider.parent {
		if d == len(f.rows) {
			f.rows = append(f.rows, vector.Gather(wider.rows[0], f.rows[d-1]))
		}
	}
	return f.rows[depth]
}

func (f *frame) rowsInInput() []uint32 {
	depth := -1
	for wider := f.parent; wider != nil; wider = wider.parent {
		depth++
	}
	if depth < 0 {
		return vector.Sequence(0, f.n)
	}
	return f.rowsAt(depth)
}

func (f *frame) valuesOf(nodes []*node) ([]*vector.Vector, error) {
	values := make([]*vector.Vector, len(nodes))
	for i, n := range nodes {
		var err error
		if values[i], err = f.value(n); err != nil {
			return nil, err
		}
	}
	return values, nil
}
