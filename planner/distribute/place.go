package distribute

import (
	"maps"
	"slices"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/window"
)

// broadcastRows is the most that is sent to every worker, to spare the other side of a join its shuffle.
const broadcastRows = 1_000_000

// whyWhole names what in a continuous query would give other results if rows could overtake each other between workers.
func (c *cutter) whyWhole(root *plan.Node) (why string) {
	root.Walk(func(node *plan.Node) {
		if !c.isContinuous {
			return
		}
		if node.IsStatic() && isVolatile(node) {
			why = "it calls a volatile function on a table, of which workers would have different copies"
		}
		switch op := node.Op.(type) {
		case *plan.Read:
			if op.Cuts != plan.Never {
				why = "which rows are late, or which panes fire, after a join or an aggregation depends on the order of all rows"
			}
		case *plan.Limit:
			if !node.IsStatic() {
				why = "a LIMIT takes the first rows of all"
			}
		case *plan.TopN:
			if op.InTimeOrder {
				why = "a ranking takes rows in the order of their event times"
			}
		case *plan.Analytic:
			if op.InTimeOrder {
				why = "a window function takes rows in the order of their event times"
			}
		case *plan.Join:
			if op.SideInput && node.Inputs[1].Unbounded {
				why = "a side input changes"
			}
		}
	})
	return why
}

func isVolatile(node *plan.Node) (found bool) {
	node.Expressions(func(_ int, e **expr.Expr) { found = found || (*e).Volatility() == function.Volatile })
	return found
}

// isRepeatable reports whether each worker should compute a node for itself. In a continuous query that holds
// of all tables: each worker has then read its own before any stream, and a checkpoint finds none under way.
func (c *cutter) isRepeatable(node *plan.Node) bool {
	if c.isContinuous {
		return node.IsStatic()
	}
	return !node.Contains(func(below *plan.Node) bool {
		_, isRead := below.Op.(*plan.Read)
		return isRead && below.Rows > float64(c.FewRows) || isVolatile(below)
	})
}

// place returns the part that ends in a node, and adds the stages before it.
func (c *cutter) place(node *plan.Node) part {
	if c.isRepeatable(node) {
		return part{node: node, where: onEach}
	}
	switch op := node.Op.(type) {
	case *plan.Read:
		divided := new(*op)
		divided.Division = c.Divide(op)
		return part{node: over(node, divided), where: spread, isPinned: c.isContinuous}
	case *plan.Values, *plan.Recursive:
		return part{node: node, where: onOne, isPinned: c.isContinuous}
	case *plan.Shared:
		return c.placeShared(op, node)
	case *plan.Flatten:
		return c.placeFlatten(node)
	case *plan.Join:
		return c.placeJoin(op, node)
	case *plan.GroupByKey:
		return c.placeGroup(op, node)
	case *plan.TopN:
		input := c.place(node.Input())
		if len(op.Partition) == 0 && op.Rank.ID == 0 && !c.isContinuous {
			best := &plan.TopN{Keys: op.Keys, Count: window.Shift(op.Count, op.Offset), Ties: op.Ties}
			input = c.narrowed(input, best)
		}
		return c.partitioned(node, input, op.Partition)
	case *plan.Analytic:
		return c.partitioned(node, c.place(node.Input()), op.Partition)
	case *plan.Sessionize:
		return c.partitioned(node, c.place(node.Input()), op.Partition)
	case *plan.Limit:
		return c.partitioned(node, c.narrowed(c.place(node.Input()), &plan.Limit{Count: window.Shift(op.Count, op.Offset)}), nil)
	case *plan.Sort:
		if !op.EachStep || c.IsOrdered {
			return c.partitioned(node, c.place(node.Input()), nil)
		}
		return c.place(node.Input())
	case *plan.ClockFilter:
		return c.partitioned(node, c.place(node.Input()), nil)
	}
	input := c.place(node.Input())
	if input.node = over(node, node.Op, input.node); input.where == onEach {
		input.where = onOne
	}
	return input
}

// narrowed has each worker drop the rows that cannot be among the first, before they are gathered.
func (c *cutter) narrowed(p part, op plan.Operator) part {
	if p.where == spread {
		p.node = over(p.node, op, p.node)
	}
	return p
}

// partitioned places an operator that needs all the rows of a key together. Rows that are on one worker stay there, and keep their order.
func (c *cutter) partitioned(node *plan.Node, input part, keys []*expr.Expr) part {
	if len(keys) == 0 || input.where != spread {
		input = c.gathered(input)
	} else {
		input = c.keyed(input, keys)
	}
	input.node = over(node, node.Op, input.node)
	return input
}

func (c *cutter) placeShared(op *plan.Shared, node *plan.Node) part {
	p, isPlaced := c.shared[op.Plan]
	if !isPlaced {
		p = c.place(op.Plan.Root)
		p.node, p.isPinned = plan.New(&plan.Shared{Plan: &plan.Subplan{Root: p.node, Name: op.Plan.Name}}), true
		c.shared[op.Plan] = p
	}
	reader := new(*op)
	reader.Plan = p.node.Op.(*plan.Shared).Plan
	p.node, p.keys = over(node, reader), renamed(p.keys, expr.Refs(op.Sources), op.Columns)
	return p
}

// renamed returns keys as they are after an operator that gives each of some values as a new column.
func renamed(keys []expr.ColumnSet, values []*expr.Expr, as []expr.Column) (after []expr.ColumnSet) {
	for _, held := range keys {
		columns := expr.ColumnSet{}
		for i, value := range values {
			columns[as[i].ID] = held[value.Column]
		}
		after = append(after, columns)
	}
	return after
}

func (c *cutter) placeFlatten(node *plan.Node) part {
	inputs, whole := make([]part, len(node.Inputs)), make([][]*expr.Expr, len(node.Inputs))
	for i, input := range node.Inputs {
		// By all its columns, a row's withdrawal takes the way that the row took.
		inputs[i], whole[i] = c.place(input), expr.Refs(input.Output())
	}
	isSpread := slices.ContainsFunc(inputs, func(p part) bool { return p.where == spread })
	for i, input := range inputs {
		if !isSpread {
			inputs[i] = c.gathered(input)
		} else if input.where != spread {
			inputs[i] = c.keyed(input, whole[i])
		}
	}
	return c.joined(node, inputs, whole)
}

func (c *cutter) placeGroup(op *plan.GroupByKey, node *plan.Node) part {
	input, send := c.place(node.Input()), &plan.Send{Route: plan.ByKey}
	var values []*expr.Expr
	for _, key := range op.Keys {
		values = append(values, key.Expr)
	}
	// A percentile is of the event times of all keys.
	if send.Keys = values; len(values) == 0 || op.Serial && c.IsOrdered || op.Strategy.Trigger.Has(window.MostlyInTime) {
		send = &plan.Send{}
	}
	// A hop's keys are those of a row's first window, and change in the combiner.
	if input.where == spread && (!input.isKeyedBy(send.Keys) || op.Spread.Count != nil) {
		if op.Lifted {
			send.Combine, op = op, new(*op)
			op.Lifted = false
		}
		input = c.sent(input, send)
	} else if input.where == onEach {
		input.where = onOne
	}
	input.node, input.keys = over(node, op, input.node), renamed(input.keys, values, expr.Assigned(op.Keys))
	return input
}

func (c *cutter) placeJoin(op *plan.Join, node *plan.Node) part {
	indexed := 1
	if op.Method == plan.IndexLeft {
		indexed = 0
	}
	other := 1 - indexed
	sides, keys := make([]part, 2), make([][]*expr.Expr, 2)
	if sides[indexed] = (part{node: node.Inputs[indexed], where: onEach}); !op.SideInput {
		sides[indexed] = c.place(node.Inputs[indexed])
	}
	for _, key := range op.Keys {
		keys[0], keys[1] = append(keys[0], key.Sides[0]), append(keys[1], key.Sides[1])
	}
	// With a copy of the index on each worker, none would know which of its rows have no match at all.
	canCopy := op.Method == plan.IndexRight && op.Kind != plan.FullJoin || op.Method == plan.IndexLeft && op.Kind == plan.InnerJoin
	rows := node.Inputs[indexed].Rows
	if canCopy && (sides[indexed].where == onEach || len(op.Keys) == 0 || rows < min(broadcastRows, node.Inputs[other].Rows/4)) {
		return c.placeLookup(node, indexed, sides[indexed])
	}
	if sides[indexed].where == spread && len(op.Keys) > 0 {
		sides[indexed] = c.keyed(sides[indexed], keys[indexed])
	}
	sides[other] = c.place(node.Inputs[other])
	isSpread := len(op.Keys) > 0 && (sides[0].where == spread || sides[1].where == spread)
	for _, side := range []int{indexed, other} {
		if isSpread {
			sides[side] = c.keyed(sides[side], keys[side])
		} else {
			sides[side] = c.gathered(sides[side])
		}
	}
	p := c.joined(node, sides, keys)
	for i := 0; isSpread && op.Kind != plan.FullJoin && i < len(op.Keys); i++ {
		if p.keys = append(p.keys, maps.Clone(sides[0].keys[i])); op.Kind == plan.InnerJoin {
			maps.Copy(p.keys[i], sides[1].keys[i])
		}
	}
	return p
}

// placeLookup brings all of a join's indexed side to wherever the rows of the other are.
func (c *cutter) placeLookup(node *plan.Node, indexed int, index part) part {
	broadcast := &plan.Send{Route: plan.ToAll}
	if index.where != onEach {
		index = c.sent(index, broadcast)
	}
	rows := c.place(node.Inputs[1-indexed])
	if rows.where != spread {
		rows.where, broadcast.Route = onOne, plan.ToOne
	}
	index.where = rows.where
	sides, keys := []part{rows, rows}, make([][]*expr.Expr, 2)
	sides[indexed], keys[1-indexed] = index, expr.Refs(rows.node.Output())
	p := c.joined(node, sides, keys)
	p.keys = sides[1-indexed].keys
	return p
}
