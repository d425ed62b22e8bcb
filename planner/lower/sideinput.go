package lower

import (
	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/planner/plan"
)

// findSideInputs makes a side input of each side of a join that reads only such, and refuses any that is left over.
func (l *lowering) findSideInputs() {
	if !l.Root.AwaitsJoin() {
		return
	}
	var joined []*plan.Node
	l.Root.Walk(func(node *plan.Node) {
		op, ok := node.Op.(*plan.Join)
		if !ok || !op.IsPlain() || op.Kind == plan.FullJoin || isSideInput(node.Inputs[0]) == isSideInput(node.Inputs[1]) {
			return
		}
		if isSideInput(node.Inputs[0]) && op.Kind == plan.InnerJoin {
			node.Inputs[0], node.Inputs[1] = node.Inputs[1], node.Inputs[0]
		}
		if op.SideInput = isSideInput(node.Inputs[1]) && changes(node.Inputs[0]); op.SideInput {
			joined = append(joined, node.Inputs[1])
		}
	})
	for _, side := range joined {
		side.Walk(func(node *plan.Node) {
			if read, ok := node.Op.(*plan.Read); ok {
				read.AwaitsJoin = false
			}
		})
	}
	if l.Root.AwaitsJoin() {
		l.refuse("Join it to a stream, on the right of the join.", "a relation read FOR SYSTEM_TIME AS OF now() must be the side input of a join")
	}
}

func isSideInput(node *plan.Node) bool { return node.AwaitsJoin() && !changes(node) }

// changes reports whether a plan reads a stream or a stored table other than as a side input.
func changes(node *plan.Node) bool {
	return node.Contains(func(source *plan.Node) bool {
		read, ok := source.Op.(*plan.Read)
		return ok && !read.AwaitsJoin && (read.Relation.Storage != 0 || read.Relation.Kind == catalog.Stream)
	})
}
