package exec

import (
	"math"

	"github.com/paulmach/orb"

	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/geometry"
)

// A join with a plan.Fence is an ordinary join whose condition has the containment in it, and gives the same rows in
// the same order. Where it has indexed the polygons and is given points, the index finds the pairs, which then
// have only the rest of the condition to meet. All else, such as a line that must be refused, goes the ordinary way.

// fenceShape says where a join with a fence finds its geometries.
type fenceShape struct {
	columns [2]int
	rest    *expr.Expr // The condition without the containment.
}

// addFence puts the containment back in the condition.
func (j *joinShape) addFence(node *plan.Node) {
	if !j.Fence.IsSet() {
		return
	}
	j.fence.rest = j.Condition
	for side, input := range node.Inputs {
		j.fence.columns[side] = position(input, j.Fence.Sides[side])
	}
	j.Join = new(*j.Join)
	j.SetConditions(append([]*expr.Expr{j.Fence.Condition()}, j.fence.rest.Operands(expr.OpAnd)...))
}

// indexPolygons indexes the given rows of the polygons' side, which have so many different keys.
// It returns nil if the keys alone leave few rows to test, or the index cannot answer for all.
func (j *joinShape) indexPolygons(columns []*vector.Vector, rows []uint32, keys int) *geometry.Index {
	const fewForEachKey = 4
	if len(j.Keys) > 0 && len(rows) <= fewForEachKey*keys {
		return nil
	}
	polygons := columns[j.fence.columns[j.Fence.Polygons]]
	return geometry.NewIndex(len(rows), func(i int) geometry.Value {
		if polygons.IsNull(int(rows[i])) {
			return nil
		}
		return polygons.Bytes(int(rows[i]))
	})
}

// pointsIn returns, in scratch's memory, the points that some rows of the side without the polygons have.
// One that is NULL or empty is NaN. It reports false if a row has another kind of geometry.
func (j *joinShape) pointsIn(columns []*vector.Vector, rows []uint32, scratch []orb.Point) (_ []orb.Point, areAll bool) {
	column, points := columns[j.fence.columns[1-j.Fence.Polygons]], vector.Grow(scratch, len(rows))
	views, buffers := vector.Values[vector.View](column), column.Buffers()
	for i, row := range rows {
		if column.IsNull(int(row)) {
			points[i] = orb.Point{math.NaN(), math.NaN()}
		} else if v := geometry.Value(views[row].Bytes(buffers)); v.Kind() == geometry.Point {
			points[i], _ = v.Point()
		} else {
			return points, false
		}
	}
	return points[:len(rows)], true
}

// buildFence indexes the polygons in the order of byKey.
func (j *lookupJoin) buildFence() {
	if !j.Fence.IsSet() {
		return
	}
	if j.polygons = j.indexPolygons(j.columns, j.byKey, j.keys.len()); j.polygons != nil {
		j.polygonDepth = j.polygons.Depth()
	}
}

// matchesOf returns about how many indexed rows a row with the key is paired with.
func (j *lookupJoin) matchesOf(key uint32) int {
	rows := int(j.starts[key+1] - j.starts[key])
	if j.polygons != nil {
		return min(rows, j.polygonDepth)
	}
	return rows
}

// pairUpPoints is pairUp for rows whose keys were found, and whose points are in p.points.
func (p *prober) pairUpPoints(side int, in *vector.Batch, hits, keys []uint32, emit emitter) error {
	own, others, limit := p.found.rows[side][:0], p.found.rows[p.indexed][:0], max(p.flow.BatchSize, in.Rows)
	flush := func() error {
		p.found.rows[side], p.found.rows[p.indexed], own, others = own, others, own[:0], others[:0]
		return p.flush(side, in, p.besidesFence, emit)
	}
	for i, places := range p.polygons.Containing(p.points) {
		row := hits[i]
		for _, place := range places {
			if other := p.byKey[place]; p.keyOf[other] == keys[row] {
				own, others = append(own, row), append(others, other)
			}
		}
		if len(own) >= limit {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	return flush()
}

// liveFence is a deltaJoin's index of its polygons, which any change to them discards. It is made anew only once
// the points since then would have paid for it, so polygons that change all the time cost little more than without it.
type liveFence struct {
	index   *geometry.Index
	slots   []uint32 // By place in the index.
	isTried bool
	points  int // Those that have come since the last change.
	scratch []orb.Point
}

func (j *deltaJoin) noteChange(side int, slots []uint32) {
	if side == j.Fence.Polygons && len(slots) > 0 {
		j.live = liveFence{}
	}
}

// isFenced reports whether there is an index for so many more rows of a side.
func (j *deltaJoin) isFenced(side, rows int) bool {
	const pointsPerBuild = 32
	if !j.Fence.IsSet() || side == j.Fence.Polygons {
		return false
	}
	if j.live.points += rows; j.live.points >= pointsPerBuild && !j.live.isTried {
		polygons, keys := &j.sides[1-side], 0
		for _, slot := range polygons.first {
			if slot != vector.NoRow {
				keys++
			}
			for ; slot != vector.NoRow; slot = polygons.next[slot] {
				j.live.slots = append(j.live.slots, slot)
			}
		}
		j.live.index, j.live.isTried = j.indexPolygons(polygons.columns().Columns, polygons.places(j.live.slots), keys), true
	}
	return j.live.index != nil
}

// pairUpPoints finds the pairs of rows that have the given ids, places in columns and keys, and reports whether it could.
func (f *finds) pairUpPoints(columns []*vector.Vector, ids, places, keys []uint32) bool {
	j, areAll := f.join, false
	if j.live.scratch, areAll = j.pointsIn(columns, places, j.live.scratch); !areAll {
		return false
	}
	f.condition = j.besidesFence
	for i, found := range j.live.index.Containing(j.live.scratch) {
		for _, place := range found {
			if partner := j.live.slots[place]; j.sides[1-f.side].key[partner] == keys[i] && f.add(ids[i], partner) && f.flush() != nil {
				return true
			}
		}
	}
	return true
}
