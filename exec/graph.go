package exec

import (
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/window"
)

// add makes the vertices of a plan, and returns that of its root.
func (f *Flow) add(node *plan.Node, shared map[*plan.Subplan]*vertex) (*vertex, error) {
	v, inputs := &vertex{node: node, progress: atStart}, node.Inputs
	switch op := node.Op.(type) {
	case *plan.Shared:
		if shared[op.Plan] == nil {
			root, err := f.add(op.Plan.Root, shared)
			if err != nil {
				return nil, err
			}
			shared[op.Plan] = root
		}
		v.inputs, f.isTree = []*vertex{shared[op.Plan]}, false
	case *plan.Recursive:
		inputs = inputs[:1] // Each round of the other is a flow of its own.
	}
	for _, input := range inputs {
		from, err := f.add(input, shared)
		if err != nil {
			return nil, err
		}
		v.inputs = append(v.inputs, from)
	}
	for port, from := range v.inputs {
		from.outputs = append(from.outputs, edge{v, port})
	}
	node.Expressions(func(_ int, e **expr.Expr) { f.watchesClock = f.watchesClock || (*e).Volatility() != function.Immutable })
	v.index, v.leads, f.vertices = len(f.vertices), v.inputs, append(f.vertices, v)
	err := f.implement(v)
	v.isFused = v.newTransform != nil
	return v, err
}

// implement gives a vertex its source, transform or shards.
func (f *Flow) implement(v *vertex) error {
	node := v.node
	switch op := node.Op.(type) {
	case *plan.Read, *plan.Values, *plan.WorkTable:
		return f.addSource(v)
	case *plan.Shared:
		v.newTransform = selecting(positions(op.Plan.Root, expr.Refs(op.Sources)))
	case *plan.Flatten:
		f.addFlatten(v, op)
	case *plan.ParDo:
		v.newTransform = func() (transform, error) { return f.newParDo(op, node.Input()) }
	case *plan.WindowInto:
		v.newTransform = func() (transform, error) { return f.newWindowInto(op, v), nil }
	case *plan.Expand:
		f.addExpand(v, op)
	case *plan.GroupByKey:
		f.addGroupByKey(v, op)
	case *plan.Join:
		return f.addJoin(v, op)
	case *plan.TopN:
		f.shardBy(v, func() operator { return f.newTopNOperator(op, v) }, op.Partition)
	case *plan.Analytic:
		f.shardBy(v, func() operator { return f.newAnalytic(op, v) }, op.Partition)
	case *plan.Sessionize:
		f.shardBy(v, func() operator { return newSessionize(op, node) }, op.Partition)
	case *plan.ClockFilter:
		filter, err := f.newClockFilter(op, node.Input())
		v.setOperator(filter)
		return err
	case *plan.Sort:
		v.setOperator(f.newSort(op, v))
	case *plan.Limit:
		v.setOperator(&limiter{skip: op.Offset, left: op.Count})
		if !node.Retracts && op.Count != plan.NoLimit {
			v.enough = window.Shift(op.Count, op.Offset)
		}
	case *plan.Recursive:
		v.setOperator(f.newRecursion(op, node))
	case *plan.Receive:
		v.inbox = &inbox{level: NotStarted}
	case *plan.Send:
		f.addSend(v, op)
	case *plan.Own:
		v.newTransform = func() (transform, error) { return f.newOwn(op, node.Input()), nil }
	case *plan.Write:
		v.setOperator(&writer{columns: positions(node.Input(), op.Values)})
	default:
		return sqlerr.Bug("a finished plan has a %T", op)
	}
	return nil
}

func (f *Flow) addFlatten(v *vertex, op *plan.Flatten) {
	columns := make([][]int, len(op.Sources))
	for port, sources := range op.Sources {
		columns[port] = positions(v.node.Inputs[port], sources)
	}
	v.newTransform = selecting(columns...)
	if v.node.IsStatic() {
		// People expect the rows of a UNION ALL in the order of its parts.
		v.wants = func(port int) bool { return port == 0 || v.inputs[port-1].ended }
	}
}

// selecting returns the transform that picks, for each input, some of its columns.
func selecting(columns ...[]int) func() (transform, error) {
	return func() (transform, error) {
		return func(port int, in *vector.Batch, emit emitter) error { return emit(in.Select(columns[port])) }, nil
	}
}

func (v *vertex) setOperator(only operator) { v.shards = []*shard{{operator: only}} }

// shardBy gives a vertex an operator for each thread, unless it has too little work to share, and the keys of each input.
func (f *Flow) shardBy(v *vertex, newOperator func() operator, keys ...[]*expr.Expr) {
	rows := 0.0
	for port, values := range keys {
		v.keys, rows = append(v.keys, positions(v.node.Inputs[port], values)), rows+v.node.Inputs[port].Rows
	}
	shards := min(f.Pool.threads, KeyGroups)
	if group, ok := v.node.Op.(*plan.GroupByKey); ok && group.Serial || len(keys[0]) == 0 || rows < float64(4*f.BatchSize) {
		shards = 1
	}
	for range shards {
		v.shards = append(v.shards, &shard{operator: newOperator()})
	}
}

// positions returns where in a node's batches the given plain columns are.
func positions(node *plan.Node, values []*expr.Expr) []int {
	columns, places := node.Output(), make([]int, len(values))
	for i, value := range values {
		if places[i] = expr.Position(columns, value.Column); places[i] < 0 {
			panic(sqlerr.Bug("%s is not in the operator's input", value))
		}
	}
	return places
}

// position is positions for one value, of which nil gives -1.
func position(node *plan.Node, value *expr.Expr) int {
	if value == nil {
		return -1
	}
	return positions(node, []*expr.Expr{value})[0]
}

// sortColumns returns where in a node's batches the keys are, and their directions.
func sortColumns(node *plan.Node, keys []plan.SortKey) (columns []int, orders []vector.Order) {
	for _, key := range keys {
		columns, orders = append(columns, position(node, key.Expr)), append(orders, key.Order)
	}
	return columns, orders
}

func typesOf(node *plan.Node) []vector.Type { return expr.ColumnTypes(node.Output()) }

// grown returns the slice with at least n elements, the new ones being fill.
func grown[T any](slice []T, n int, fill T) []T {
	if n <= len(slice) {
		return slice
	}
	from := len(slice)
	slice = vector.Grow(slice, n)
	for i := from; i < n; i++ {
		slice[i] = fill
	}
	return slice
}

// beside returns a batch's rows with more columns after its own.
func beside(batch *vector.Batch, more ...*vector.Vector) *vector.Batch {
	return &vector.Batch{Columns: slices.Concat(batch.Columns, more), Rows: batch.Rows, Weights: batch.Weights}
}

// distinctIDs sorts ids in place, and returns each once.
func distinctIDs(ids []uint32) []uint32 {
	slices.Sort(ids)
	return slices.Compact(ids)
}
