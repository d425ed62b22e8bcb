package worker

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/function/library"
)

// Fragment is a stage of a job, with all that its workers need to know. A runner only carries it.
type Fragment struct {
	Version int
	Plan    json.RawMessage
	Dir     string // Where relative paths start.
	Zone    string
	Now     int64 // A batch query's time.

	IsSingle     bool
	Threads      int   `json:",omitzero"` // Of a single worker. By default it has one for each core.
	BatchSize    int   `json:",omitzero"`
	MemoryLimit  int64 `json:",omitzero"`
	Checkpoints  bool  `json:",omitzero"`
	SkipsErrors  bool  `json:",omitzero"`
	StateTTL     int64 `json:",omitzero"`
	SkipsHistory bool  `json:",omitzero"`

	// The result goes to the Sink, or is only counted, or else is sent as the rows of plan.ResultExchange.
	Sink     *Sink `json:",omitzero"`
	Discards bool  `json:",omitzero"`
}

func decodeFragment(data []byte, codec catalog.Codec) (*Fragment, *plan.Node, error) {
	f := &Fragment{}
	if err := json.Unmarshal(data, f); err != nil {
		return nil, nil, violation("a fragment cannot be read: %v", err)
	}
	if f.Version != Version {
		return nil, nil, sqlerr.New(sqlerr.FeatureNotSupported, "the job is for version %d of the worker protocol, and this worker speaks version %d", f.Version, Version).
			WithHint("Use the same FlowSQL for the workers as for submit.")
	}
	codec.Files = file.Anywhere(f.Dir)
	root, err := plan.Decode(f.Plan, codec)
	if err != nil {
		return nil, nil, err
	}
	if _, isWhole := root.Op.(*plan.Write); !isWhole {
		return nil, nil, violation("a fragment's plan has no Write at its root")
	}
	for _, name := range Functions(root) {
		if library.Registry().Lookup(name) == nil {
			return nil, nil, sqlerr.New(sqlerr.UndefinedFunction, "the workers' binary has no function %s", name).
				WithHint("Ship a binary that registers it, with --worker.")
		}
	}
	return f, root, nil
}

// Functions returns the names of all that a plan calls.
func Functions(root *plan.Node) (names []string) {
	root.Walk(func(node *plan.Node) {
		node.Expressions(func(_ int, e **expr.Expr) {
			(*e).Contains(func(part *expr.Expr) bool {
				if part.Op == expr.OpCall {
					names = append(names, part.Name)
				}
				return false
			})
		})
		switch op := node.Op.(type) {
		case *plan.Expand:
			for _, call := range op.Calls {
				names = append(names, call.Name)
			}
		case *plan.GroupByKey:
			for _, call := range op.Aggregates {
				names = append(names, call.Name)
			}
		case *plan.Analytic:
			for _, call := range op.Calls {
				names = append(names, call.Name)
			}
		}
	})
	return names
}

// fingerprint tells a plan from one whose state would mean something else. It leaves out where the rows come from, and how many there are.
func fingerprint(root *plan.Node, zone string) []byte {
	digest := sha256.New()
	digest.Write([]byte(zone))
	root.Walk(func(node *plan.Node) {
		name, details := planner.Describe(node)
		digest.Write(fmt.Appendln(nil, name, details, expr.ColumnTypes(node.Output())))
		switch op := node.Op.(type) { // What a description leaves out.
		case *plan.GroupByKey:
			digest.Write(fmt.Appendln(nil, op.Strategy.Mode, op.Strategy.Lateness))
		case *plan.Analytic:
			for _, call := range op.Calls {
				digest.Write(fmt.Appendln(nil, call.Frame))
			}
		}
	})
	return digest.Sum(nil)
}
