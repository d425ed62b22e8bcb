package exec

import "github.com/flowsql/flowsql/planner/plan"

// OperatorStats is what one node of the plan has done.
type OperatorStats struct {
	Node            *plan.Node
	RowsIn, RowsOut int64
	IsSource        bool
	StateBytes      int64
	PeakBytes       int64 // Known only with Env.MeasuresPeaks.
	SpilledBytes    int64
	Watermark       int64
	Inputs          []int // Their places among the operators.
	// Stage is shared by the operators that take a batch one after another, in one pass. It counts from 0.
	Stage int
}

// PartitionStats is how far one partition of a stream has come.
type PartitionStats struct {
	Relation, Name  string
	Watermark       int64
	IsIdle, IsEnded bool
}

// Operators describes each node, after its inputs.
func (f *Flow) Operators() []OperatorStats {
	stats := make([]OperatorStats, len(f.vertices))
	stages := 0
	for i, v := range f.vertices {
		stats[i] = OperatorStats{
			Node: v.node, RowsIn: v.rowsIn.Load(), RowsOut: v.rowsOut.Load(), IsSource: v.source != nil,
			StateBytes: v.stateSize(), PeakBytes: v.peakBytes, SpilledBytes: v.disk.length, Watermark: v.watermark,
		}
		for _, input := range v.inputs {
			stats[i].Inputs = append(stats[i].Inputs, input.index)
		}
		if v.isFused {
			stats[i].Stage = stats[v.streamedInput().index].Stage
		} else {
			stats[i].Stage, stages = stages, stages+1
		}
	}
	return stats
}

// streamedInput returns the input whose rows pass straight through a transform, or the first if several do.
func (v *vertex) streamedInput() *vertex {
	if join, ok := v.node.Op.(*plan.Join); ok && join.Method == plan.IndexLeft {
		return v.inputs[1]
	}
	return v.inputs[0]
}

// Partitions describes each partition that has a watermark.
func (f *Flow) Partitions() []PartitionStats {
	var stats []PartitionStats
	for _, s := range f.sources {
		for _, p := range s.partitions {
			if s.tracks {
				stats = append(stats, PartitionStats{s.relation.Name, p.split.Name(), p.tracker.Watermark(), s.isIdle(p), p.isEnded()})
			}
		}
	}
	return stats
}

// Watermark returns that of the result.
func (f *Flow) Watermark() int64 { return f.vertices[len(f.vertices)-1].watermark }

// FollowsClock reports whether the result's watermark is now moving with the clock.
func (f *Flow) FollowsClock() bool { return f.vertices[len(f.vertices)-1].rises }
