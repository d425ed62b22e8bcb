package lower

import (
	"slices"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector/expr"
)

// shareStreams reads and decodes an external stream once, however often the query names it.
func (l *lowering) shareStreams() {
	reads := map[catalog.OID][]*plan.Node{}
	var streams []catalog.OID
	var sideInputs []*plan.Read // They are read ahead of the others.
	l.Root.Walk(func(node *plan.Node) {
		switch op := node.Op.(type) {
		case *plan.Read:
			if id := op.Relation.OID; op.Relation.Kind == catalog.Stream && op.Relation.Source != nil {
				if reads[id] = append(reads[id], node); len(reads[id]) == 2 {
					streams = append(streams, id)
				}
			}
		case *plan.Join:
			if op.SideInput {
				sideInputs = append(sideInputs, streamsOf(node.Inputs[1])...)
			}
		}
	})
	for _, id := range streams {
		if !slices.ContainsFunc(sideInputs, func(read *plan.Read) bool { return read.Relation.OID == id }) {
			l.share(reads[id])
		}
	}
}

// share has one Read stand for several of the same relation.
func (l *lowering) share(nodes []*plan.Node) {
	all := &plan.Read{Relation: nodes[0].Op.(*plan.Read).Relation}
	subplan := &plan.Subplan{Root: plan.New(all), Name: all.Relation.Name}
	subplan.Root.Rows = nodes[0].Rows
	for _, node := range nodes {
		read := node.Op.(*plan.Read)
		shared := &plan.Shared{Plan: subplan, Columns: read.Columns}
		for i, index := range read.Indexes {
			if !slices.Contains(all.Indexes, index) {
				all.Indexes, all.Columns = append(all.Indexes, index), append(all.Columns, l.Columns.Renew([]expr.Column{read.Columns[i]})...)
			}
			shared.Sources = append(shared.Sources, all.Columns[slices.Index(all.Indexes, index)])
		}
		node.Op = shared
	}
}
