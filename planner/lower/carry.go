package lower

import (
	"slices"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
)

// mark returns a column of node with the watermark that each row's partition had before it, or nil
// if its rows are not those of a stream. Judging rows by that keeps results apart from batching.
func (l *lowering) mark(node *plan.Node) *expr.Expr {
	return l.carry(node, func(source *plan.Node) *expr.Expr {
		read, ok := source.Op.(*plan.Read)
		if !ok || read.Relation.Kind != catalog.Stream || read.Relation.Watermark == nil {
			return nil
		}
		if read.Mark.ID == 0 {
			read.Mark = l.Columns.New("watermark", vector.Int8.Type())
		}
		return read.Mark.Ref()
	})
}

// markOrCut is mark, but where there is none it has the streams' steps end where the order of rows can matter.
func (l *lowering) markOrCut(node *plan.Node, cuts plan.Cuts) *expr.Expr {
	mark := l.mark(node)
	if mark == nil || cuts == plan.AtEachRow && mergesWithItself(node) {
		for _, read := range streamsOf(node) {
			read.Cuts = max(read.Cuts, cuts)
		}
	}
	return mark
}

func streamsOf(node *plan.Node) (reads []*plan.Read) {
	node.Walk(func(source *plan.Node) {
		if read, ok := source.Op.(*plan.Read); ok && read.Relation.Kind == catalog.Stream {
			reads = append(reads, read)
		}
	})
	return reads
}

// mergesWithItself reports whether a stream reaches a union by two ways, so that a step's rows come out of order.
func mergesWithItself(root *plan.Node) (found bool) {
	root.Walk(func(node *plan.Node) {
		if _, isUnion := node.Op.(*plan.Flatten); !isUnion {
			return
		}
		inputOf := map[catalog.OID]int{}
		for i, input := range node.Inputs {
			for _, read := range streamsOf(input) {
				other, isSeen := inputOf[read.Relation.OID]
				found, inputOf[read.Relation.OID] = found || isSeen && other != i, i
			}
		}
	})
	return found
}

// eventTime returns a column of node with the time by which its rows were last put in windows, or nil.
func (l *lowering) eventTime(node *plan.Node) *expr.Expr {
	return l.carry(node, func(source *plan.Node) *expr.Expr {
		if into, ok := source.Op.(*plan.WindowInto); ok && !into.KeepsUntimed && into.EventTime.Op == expr.OpColumn {
			return into.EventTime
		}
		return nil
	})
}

// carry has node give a column that origin finds at or below it, or returns nil.
func (l *lowering) carry(node *plan.Node, origin func(*plan.Node) *expr.Expr) *expr.Expr {
	if column := origin(node); column != nil {
		return column
	}
	switch op := node.Op.(type) {
	case *plan.Filter, *plan.Expand, *plan.WindowInto:
		return l.carry(node.Input(), origin)
	case *plan.Project:
		column := l.carry(node.Input(), origin)
		if column != nil && expr.Position(node.Output(), column.Column) < 0 {
			op.Assignments = append(slices.Clip(op.Assignments), column.AsColumn().Keep())
		}
		return column
	case *plan.Shared:
		if source := l.carry(op.Plan.Root, origin); source != nil {
			column := l.Columns.New(source.Name, source.Type)
			op.Columns, op.Sources = append(slices.Clip(op.Columns), column), append(slices.Clip(op.Sources), source.AsColumn())
			return column.Ref()
		}
	case *plan.Flatten:
		return l.carryThroughFlatten(op, node, origin)
	case *plan.Join:
		left, right := node.Inputs[0], node.Inputs[1]
		if op.Kind != plan.FullJoin && (op.SideInput || !right.Streams) {
			return l.carry(left, origin)
		} else if op.Kind == plan.InnerJoin && !left.Streams {
			return l.carry(right, origin)
		}
	}
	return nil
}

func (l *lowering) carryThroughFlatten(op *plan.Flatten, node *plan.Node, origin func(*plan.Node) *expr.Expr) *expr.Expr {
	var column expr.Column
	sources := make([]*expr.Expr, len(node.Inputs))
	for i, input := range node.Inputs {
		if sources[i] = l.carry(input, origin); sources[i] != nil {
			column = l.Columns.New(sources[i].Name, sources[i].Type)
		}
	}
	if column.ID == 0 {
		return nil
	}
	for i, source := range sources {
		if source == nil {
			source = expr.Constant(vector.Scalar(column.Type, int64(plan.NoMark)))
		}
		op.Sources[i] = append(slices.Clip(op.Sources[i]), source)
	}
	op.Columns = append(slices.Clip(op.Columns), column)
	return column.Ref()
}
