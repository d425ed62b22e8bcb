package expr

import (
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/cast"
	"github.com/flowsql/flowsql/vector/function/library"
)

// node is a compiled expression. Its value is kept in a slot of the frame.
type node struct {
	slot    int
	compute func(*frame) (*vector.Vector, error)
	// cheap nodes cannot fail, and cost less for all rows than narrowing to some would.
	cheap bool
	expr  *Expr // Without its arguments.
	args  []*node
}

// compiler gives equal subexpressions one node, so that each is computed once.
type compiler struct {
	columns map[ColumnID]*node
	known   map[nodeKey][]*node
	slots   int
	err     error
}

// nodeKey narrows the search for an equal node.
type nodeKey struct {
	op     Op
	name   string
	digest uint64
}

func newCompiler(input []Column) *compiler {
	c := &compiler{columns: make(map[ColumnID]*node, len(input)), known: map[nodeKey][]*node{}, slots: len(input)}
	for i, column := range input {
		c.columns[column.ID] = &node{slot: i, cheap: true}
	}
	return c
}

func (c *compiler) compile(e *Expr) *node {
	if e.Op == OpColumn {
		if n := c.columns[e.Column]; n != nil {
			return n
		}
		return c.fail(sqlerr.Bug("column %s (%d) is not in the operator's input", e.Name, e.Column))
	}
	n := &node{expr: e.WithArgs(nil), cheap: isCheap(e)}
	key := nodeKey{op: e.Op, name: e.Name}
	if e.Op == OpConstant {
		key.digest = vector.Hash([]*vector.Vector{e.Value}, 1)[0]
	}
	for _, arg := range e.Args {
		compiled := c.compile(arg)
		n.args, n.cheap = append(n.args, compiled), n.cheap && compiled.cheap
		key.digest = key.digest*1021 + uint64(compiled.slot)
	}
	volatile := n.expr.Volatility() == function.Volatile
	for _, other := range c.known[key] {
		isSameCall := e.Occurrence != 0 && e.Occurrence == other.expr.Occurrence
		if (!volatile || isSameCall) && slices.Equal(n.args, other.args) && n.expr.Equal(other.expr) {
			return other
		}
	}
	n.slot, c.slots = c.slots, c.slots+1
	n.compute = c.computation(e, n.args, volatile)
	c.known[key] = append(c.known[key], n)
	return n
}

func (c *compiler) fail(err error) *node {
	if c.err == nil {
		c.err = err
	}
	return &node{}
}

func isCheap(e *Expr) bool {
	switch e.Op {
	case OpConstant, OpAnd, OpOr, OpIsNull:
		return true
	}
	return e.IsCall("not", "=", "<>", "<", "<=", ">", ">=")
}

func (c *compiler) computation(e *Expr, args []*node, volatile bool) func(*frame) (*vector.Vector, error) {
	switch e.Op {
	case OpConstant:
		return func(*frame) (*vector.Vector, error) { return e.Value, nil }
	case OpAnd, OpOr:
		return func(f *frame) (*vector.Vector, error) { return connective(f, args, e.Op == OpOr) }
	case OpCase:
		return func(f *frame) (*vector.Vector, error) { return choose(f, args, e.Type) }
	case OpCoalesce:
		return func(f *frame) (*vector.Vector, error) { return coalesce(f, args, e.Type) }
	}
	kernel, err := newKernel(e)
	if err != nil {
		c.fail(err)
	}
	return func(f *frame) (*vector.Vector, error) {
		values, err := f.valuesOf(args)
		if err != nil {
			return nil, err
		}
		if volatile || slices.ContainsFunc(values, func(v *vector.Vector) bool { return !v.IsConstant() }) {
			return kernel(f.ctx, values, f.n)
		}
		value, err := kernel(f.ctx, values, 1)
		if err != nil {
			return nil, err
		}
		return value.AsConstant(), nil
	}
}

func newKernel(e *Expr) (function.Kernel, error) {
	switch e.Op {
	case OpCall:
		return newCall(e.Name, TypesOf(e.Args))
	case OpCast:
		return cast.New(e.Args[0].Type, e.Type, e.Explicit), nil
	case OpIsNull:
		return isNull, nil
	case OpNotDistinct:
		return notDistinct, nil
	case OpIn:
		return newMembership(e.Value), nil
	case OpAny, OpAll:
		return newQuantifier(e)
	case OpRecord:
		return newRecord(e.Type), nil
	case OpField:
		return newField(e.Index), nil
	case OpTooManyRows:
		return tooManyRows, nil
	}
	return nil, sqlerr.New(sqlerr.UndefinedParameter, "there is no parameter $%d", e.Index)
}

// newCall returns a function's kernel. It casts any argument that is not of the type
// that the function wants, whose memory the kernel would otherwise misread.
func newCall(name string, given []vector.Type) (function.Kernel, error) {
	call, err := library.Registry().Resolve(name, given)
	if err != nil {
		return nil, err
	}
	if call.NewKernel == nil {
		return nil, sqlerr.Bug("%s is not a scalar function", name)
	}
	kernel := call.NewKernel()
	for i, want := range call.Args {
		if given[i].Equal(want) {
			continue
		}
		convert, inner := cast.New(given[i], want, false), kernel
		kernel = func(ctx *function.Context, args []*vector.Vector, n int) (_ *vector.Vector, err error) {
			args = slices.Clone(args)
			if args[i], err = convert(ctx, args[i:i+1], n); err != nil {
				return nil, err
			}
			return inner(ctx, args, n)
		}
	}
	return kernel, nil
}
