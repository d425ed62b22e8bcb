// Package distribute cuts a finished plan into stages, for a runner to spread over workers.
//
// A stage is all the operators that lie the same number of shuffles from the sources. It is a plan of its own, in which
// each shuffle is a Send or a Receive. Each of its workers runs that plan on a range of the key groups. The cuts do not
// depend on the number of workers, so that state fits when that changes.
package distribute

import (
	"cmp"
	"maps"
	"slices"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector/expr"
)

// Options say what the runner needs of the stages.
type Options struct {
	// IsOrdered has one worker make the result, so that it has the order that the query promises.
	IsOrdered bool
	// HasOneWriter has one worker give the result, in any order.
	HasOneWriter bool
	// FewRows is the size of a relation that every worker of a batch query may as well read whole.
	FewRows int
	// Divide says how workers share a relation.
	Divide func(*plan.Read) plan.Division
}

// Stage is a fragment of a plan.
type Stage struct {
	Root     *plan.Node
	IsSingle bool // It has one worker, whatever the job's parallelism.
	// Inputs and Outputs are its exchanges, in ascending order. A join's indexed side comes before its other.
	Inputs, Outputs []int
}

// Cut returns the stages, each after those that it reads, and leaves the plan as it is.
// If all must run in one worker, it also says why.
func Cut(root *plan.Node, options Options) (stages []Stage, whyWhole string) {
	c := &cutter{Options: options, isContinuous: root.Op.(*plan.Write).Continuous, shared: map[*plan.Subplan]part{}, sends: map[stageID][]*plan.Node{}}
	result := part{node: root, where: onOne}
	if whyWhole = c.whyWhole(root); whyWhole == "" {
		result = c.place(root.Input())
		if options.HasOneWriter || result.where == onEach {
			result = c.gathered(result)
		}
		result.node = over(root, root.Op, result.node)
	}
	c.addSend(result, &plan.Send{Exchange: plan.ResultExchange})
	for _, id := range slices.SortedFunc(maps.Keys(c.sends), stageID.compare) {
		stages = append(stages, c.stage(id))
	}
	return stages, whyWhole
}

type cutter struct {
	Options
	isContinuous bool
	exchanges    int
	shared       map[*plan.Subplan]part
	sends        map[stageID][]*plan.Node
}

type stageID struct {
	depth int
	where where
}

func (a stageID) compare(b stageID) int {
	return cmp.Or(cmp.Compare(a.depth, b.depth), cmp.Compare(a.where, b.where))
}

// where says which workers have a node's rows.
type where uint8

const (
	onOne  where = iota
	spread       // Each row is on one of them.
	onEach       // Any worker can compute them all, and each that needs them does.
)

// part is a subtree that runs in one stage.
type part struct {
	node  *plan.Node
	where where
	depth int
	// isPinned keeps it from running in a deeper stage: it reads a stream, or has a subplan that other parts read too.
	isPinned bool
	// keys has, for each key by which spread rows were last sent, the columns that hold it.
	keys []expr.ColumnSet
}

// over returns a copy of a node with another operator and other inputs.
func over(like *plan.Node, op plan.Operator, inputs ...*plan.Node) *plan.Node {
	return &plan.Node{Op: op, Inputs: inputs, Properties: like.Properties}
}

func (c *cutter) addSend(from part, send *plan.Send) {
	id := stageID{from.depth, from.where}
	c.sends[id] = append(c.sends[id], &plan.Node{Op: send, Inputs: []*plan.Node{from.node}, Properties: from.node.Passed()})
}

// sent returns a part's rows as the next stage has them.
func (c *cutter) sent(from part, send *plan.Send) part {
	c.exchanges++
	send.Exchange = c.exchanges
	c.addSend(from, send)
	receive := &plan.Node{Op: &plan.Receive{Exchange: send.Exchange, Columns: from.node.Output()}, Properties: from.node.Passed()}
	to := part{node: receive, where: spread, depth: from.depth + 1, keys: keysIn(send.Keys)}
	if send.Route == plan.ToOne {
		to.where = onOne
	}
	return to
}

func keysIn(keys []*expr.Expr) (columns []expr.ColumnSet) {
	for _, key := range keys {
		columns = append(columns, expr.ColumnSet{key.Column: true})
	}
	return columns
}

// gathered returns a part's rows on one worker.
func (c *cutter) gathered(p part) part {
	if p.where == spread {
		return c.sent(p, &plan.Send{})
	}
	p.where = onOne
	return p
}

// isKeyedBy asks for just those keys, and not for some of them, since state is stored by the hash of all.
func (p part) isKeyedBy(keys []*expr.Expr) bool {
	return p.where == spread && len(keys) > 0 && slices.EqualFunc(p.keys, keys, func(held expr.ColumnSet, key *expr.Expr) bool { return held[key.Column] })
}

// keyed returns a part's rows spread by the keys.
func (c *cutter) keyed(p part, keys []*expr.Expr) part {
	switch {
	case p.where == onEach:
		own := &plan.Node{Op: &plan.Own{Keys: keys}, Inputs: []*plan.Node{p.node}, Properties: p.node.Passed()}
		return part{node: own, where: spread, keys: keysIn(keys)}
	case p.isKeyedBy(keys):
		return p
	}
	return c.sent(p, &plan.Send{Route: plan.ByKey, Keys: keys})
}

// joined returns the part in which a node reads the given ones, which are all on one worker or all spread.
// One that cannot run as late as the others is sent on, by its keys.
func (c *cutter) joined(node *plan.Node, inputs []part, keys [][]*expr.Expr) part {
	all := part{node: over(node, node.Op), where: inputs[0].where}
	for _, input := range inputs {
		all.depth = max(all.depth, input.depth)
	}
	for i, input := range inputs {
		if input.isPinned && input.depth < all.depth {
			send := &plan.Send{}
			if all.where == spread {
				send.Route, send.Keys = plan.ByKey, keys[i]
			}
			inputs[i] = c.sent(input, send)
		}
		all.node.Inputs, all.isPinned = append(all.node.Inputs, inputs[i].node), all.isPinned || inputs[i].isPinned
	}
	return all
}

func (c *cutter) stage(id stageID) Stage {
	sends := c.sends[id]
	// The Flatten only gives the plan one root. Were it static, it would have its inputs run one after another.
	all := &plan.Node{Op: &plan.Flatten{Sources: make([][]*expr.Expr, len(sends))}, Inputs: sends, Properties: plan.Properties{Unbounded: true}}
	stage := Stage{Root: plan.New(&plan.Write{Continuous: c.isContinuous}, all), IsSingle: id.where == onOne}
	stage.Root.Walk(func(node *plan.Node) {
		switch op := node.Op.(type) {
		case *plan.Receive:
			stage.Inputs = append(stage.Inputs, op.Exchange)
		case *plan.Send:
			stage.Outputs = append(stage.Outputs, op.Exchange)
		}
	})
	slices.Sort(stage.Inputs)
	slices.Sort(stage.Outputs)
	return stage
}
