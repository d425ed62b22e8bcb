package exec

import (
	"slices"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/function"
)

func (f *Flow) addJoin(v *vertex, op *plan.Join) error {
	shape := newJoinShape(op, v.node)
	v.lag = max(op.Expiry[0].Holds, op.Expiry[1].Holds)
	if op.Method == plan.IndexLeft || op.Method == plan.IndexRight {
		f.addLookupJoin(v, shape)
		return nil
	}
	if op.SideInput {
		v.leads, f.byCommit = v.inputs[:1], true
	}
	var keys [2][]*expr.Expr
	for _, key := range op.Keys {
		keys[0], keys[1] = append(keys[0], key.Sides[0]), append(keys[1], key.Sides[1])
	}
	if op.AsOf != nil {
		v.wants = func(port int) bool { return port == 1 || v.inputs[1].ended || !v.node.Inputs[1].IsStatic() }
		f.shardBy(v, func() operator { return newAsOfJoin(shape, v.node) }, keys[0], keys[1])
		return nil
	}
	var err error
	f.shardBy(v, func() operator {
		var condition, besidesFence *expr.Program
		if condition, besidesFence, err = shape.compile(f.Context); op.Method == plan.IndexEachWindow {
			return f.newWindowJoin(shape, condition, v.node)
		}
		return f.newDeltaJoin(shape, condition, besidesFence, v.node)
	}, keys[0], keys[1])
	return err
}

// joinShape says where a join finds its keys and columns, and makes its rows. It is immutable.
type joinShape struct {
	*plan.Join
	keys      [2][]int
	keyTypes  []vector.Type
	types     [2][]vector.Type
	outputs   []joinColumn
	reads     []joinColumn // Those of the condition.
	readNames []expr.Column
	fence     fenceShape
}

// joinColumn is a column of a side, or else the marker.
type joinColumn struct{ side, index int }

const markerSide = 2

// pairs is rows of the two sides, by their places in columns.
type pairs struct {
	columns [2][]*vector.Vector
	rows    [2][]uint32
	// isWhole marks a side whose columns are a batch's, and so may be passed on uncopied.
	isWhole [2]bool
}

func (p *pairs) len() int { return max(len(p.rows[0]), len(p.rows[1])) }

func newJoinShape(op *plan.Join, node *plan.Node) *joinShape {
	shape := &joinShape{Join: op, types: [2][]vector.Type{typesOf(node.Inputs[0]), typesOf(node.Inputs[1])}}
	for _, key := range op.Keys {
		shape.keyTypes = append(shape.keyTypes, key.Sides[0].Type)
		for side := range 2 {
			shape.keys[side] = append(shape.keys[side], position(node.Inputs[side], key.Sides[side]))
		}
	}
	sides := [2][]expr.Column{node.Inputs[0].Output(), node.Inputs[1].Output()}
	locate := func(columns []expr.Column) []joinColumn {
		places := make([]joinColumn, len(columns))
		for i, column := range columns {
			places[i].side = markerSide
			for side := range sides {
				if index := expr.Position(sides[side], column.ID); index >= 0 {
					places[i] = joinColumn{side, index}
				}
			}
		}
		return places
	}
	shape.addFence(node)
	shape.readNames = expr.ColumnSet{}.AddFrom(shape.Condition).Filter(slices.Concat(sides[0], sides[1]))
	shape.outputs, shape.reads = locate(node.Output()), locate(shape.readNames)
	return shape
}

// compile returns the programs of the condition, and of what a fence leaves of it. Each is nil if there is none.
func (j *joinShape) compile(ctx *function.Context) (condition, besidesFence *expr.Program, err error) {
	var programs [2]*expr.Program
	for i, filter := range [2]*expr.Expr{j.Condition, j.fence.rest} {
		if filter != nil && err == nil {
			programs[i], err = expr.Compile(ctx, j.readNames, []expr.Step{{Filter: filter}}, nil)
		}
	}
	return programs[0], programs[1], err
}

// matchable returns the rows of a side whose keys can equal any.
func (j *joinShape) matchable(side int, batch *vector.Batch) (rows, others []uint32) {
	var strict []*vector.Vector
	for i, key := range j.Keys {
		if !key.NullsMatch {
			strict = append(strict, batch.Columns[j.keys[side][i]])
		}
	}
	valid := vector.ValidInAll(batch.Rows, strict...)
	if valid == nil {
		return vector.Sequence(0, batch.Rows), nil
	}
	for row := range batch.Rows {
		if valid.IsValid(row) {
			rows = append(rows, uint32(row))
		} else {
			others = append(others, uint32(row))
		}
	}
	return rows, others
}

// keepsAlone reports whether the result has rows of a side by themselves, when they have a match or when they have none.
func (j *joinShape) keepsAlone(side int, isMatched bool) bool {
	switch {
	case j.Kind == plan.FullJoin:
		return !isMatched
	case side == 1 || j.Kind == plan.InnerJoin:
		return false
	}
	return j.Kind == plan.MarkJoin || isMatched == (j.Kind == plan.SemiJoin)
}

// watches reports whether it matters which rows of a side have a match.
func (j *joinShape) watches(side int) bool {
	return j.keepsAlone(side, true) || j.keepsAlone(side, false)
}

// passing returns the pairs that meet a condition.
func (j *joinShape) passing(f *Flow, condition *expr.Program, p *pairs) ([]uint32, error) {
	operands := j.gather(j.reads, p, nil)
	if !f.SkipsErrors {
		return condition.Select(operands)
	}
	var kept []uint32
	err := f.skippingErrors(operands, 0, func(part *vector.Batch, first int) error {
		rows, err := condition.Select(part)
		for _, row := range rows {
			kept = append(kept, uint32(first)+row)
		}
		return err
	})
	return kept, err
}

// alone returns the result's rows for some of one side's, given whether each has a match.
func (j *joinShape) alone(side int, columns []*vector.Vector, rows []uint32, matched []bool) *vector.Batch {
	p := &pairs{}
	p.columns[side], p.rows[side] = columns, rows
	return j.gather(j.outputs, p, matched)
}

// gather returns the given columns of pairs. A side without rows is all NULLs.
func (j *joinShape) gather(columns []joinColumn, p *pairs, markers []bool) *vector.Batch {
	out := &vector.Batch{Columns: make([]*vector.Vector, len(columns)), Rows: p.len()}
	var isSame [2]bool
	for side, rows := range p.rows {
		isSame[side] = p.isWhole[side] && len(p.columns[side]) > 0 && isIdentity(rows, p.columns[side][0].Len())
	}
	for i, at := range columns {
		switch {
		case at.side == markerSide:
			out.Columns[i] = vector.Of(vector.Bool.Type(), markers, nil)
		case len(p.rows[at.side]) == 0:
			out.Columns[i] = vector.Nulls(j.types[at.side][at.index], out.Rows)
		case isSame[at.side]:
			out.Columns[i] = p.columns[at.side][at.index]
		default:
			out.Columns[i] = p.columns[at.side][at.index].Take(p.rows[at.side])
		}
	}
	return out
}
