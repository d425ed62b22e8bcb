package exec

import (
	"math"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
)

// Scanned returns how many rows the relations and series have given, and about how many they will have
// given by their ends. That is zero if it is not known.
func (f *Flow) Scanned() (rows, total int64) {
	// A source that outruns its estimate by more than this has shown it to be useless.
	const tolerance = 1.1
	isKnown := true
	for _, v := range f.vertices {
		expected, isScan := expectedRows(v.node)
		if !isScan {
			continue
		}
		read := v.rowsOut.Load()
		if rows += read; v.ended {
			total += read
		} else {
			total += max(read, int64(expected))
			isKnown = isKnown && expected > 0 && float64(read) <= expected*tolerance
		}
	}
	if !isKnown {
		return rows, 0
	}
	return rows, total
}

// expectedRows returns zero for a scan of unknown length.
func expectedRows(node *plan.Node) (rows float64, isScan bool) {
	switch op := node.Op.(type) {
	case *plan.Read:
		if op.Relation.Source != nil && node.Rows == connector.UnknownRows {
			return 0, true
		}
		return node.Rows, true
	case *plan.Expand:
		if values, isLeaf := node.Input().Op.(*plan.Values); isLeaf {
			return float64(values.Batch.Rows) * seriesLength(op.Calls), true
		}
	}
	return 0, false
}

// seriesLength returns zero for anything but one generate_series over constant integers.
func seriesLength(calls []plan.Expansion) float64 {
	if len(calls) != 1 || calls[0].Name != "generate_series" {
		return 0
	}
	args := [...]float64{0, 0, 1}
	for i, arg := range calls[0].Args {
		switch {
		case arg.Op != expr.OpConstant || arg.Value.IsNull(0):
			return 0
		case arg.Type.Kind == vector.Int4:
			args[i] = float64(vector.At[int32](arg.Value, 0))
		case arg.Type.Kind == vector.Int8:
			args[i] = float64(vector.At[int64](arg.Value, 0))
		default:
			return 0
		}
	}
	if length := math.Floor((args[1]-args[0])/args[2]) + 1; length > 0 && length < 1<<50 {
		return length
	}
	return 0
}
