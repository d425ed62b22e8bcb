package aggregate

import "github.com/flowsql/flowsql/vector"

// picker keeps each group's first row by a ranking, over appends. An empty group's row is NULL.
type picker struct {
	ranking
	best *vector.BatchBuilder
	// leaders has, during one call, the row that has so far beaten each group's own.
	// Only the last of them is copied in.
	leaders []uint32
}

func (p *picker) Grow(n int) {
	p.leaders = growLinks(p.leaders, n)
	for _, column := range p.best.Columns {
		column.Grow(n)
	}
}

func (p *picker) Add(groups []uint32, args []*vector.Vector, _ []int8) error {
	groups, args, _ = dropNulls(len(args), groups, args, nil)
	best := p.best.Borrow().Columns
	withBest, withLeader := p.comparer(args, best), p.comparer(args, args)
	var changed []uint32
	for row, group := range groups {
		if leader := p.leaders[group]; leader != vector.NoRow {
			if withLeader(row, int(leader)) < 0 {
				p.leaders[group] = uint32(row)
			}
		} else if best[0].IsNull(int(group)) || withBest(row, int(group)) < 0 {
			p.leaders[group], changed = uint32(row), append(changed, group)
		}
	}
	p.best.Put(changed, args, p.takeLeaders(changed))
	return nil
}

func (p *picker) Combine(into, from []uint32) error {
	best := p.best.Borrow()
	compare, values := p.comparer(best.Columns, best.Columns), best.Columns[0]
	var changed []uint32
	for i, group := range into {
		holder, rival := p.leaderOf(group), p.leaderOf(from[i])
		if values.IsNull(rival) || !values.IsNull(holder) && compare(rival, holder) >= 0 {
			continue
		}
		if p.leaders[group] == vector.NoRow {
			changed = append(changed, group)
		}
		p.leaders[group] = uint32(rival)
	}
	p.best.Put(changed, best.Take(p.takeLeaders(changed)).Columns, vector.Sequence(0, len(changed)))
	return nil
}

func (p *picker) leaderOf(group uint32) int {
	if leader := p.leaders[group]; leader != vector.NoRow {
		return int(leader)
	}
	return int(group)
}

func (p *picker) takeLeaders(groups []uint32) []uint32 {
	leaders := vector.Gather(p.leaders, groups)
	for _, group := range groups {
		p.leaders[group] = vector.NoRow
	}
	return leaders
}

func (p *picker) State(groups []uint32) []*vector.Vector { return p.best.Borrow().Take(groups).Columns }

func (p *picker) Merge(groups []uint32, state []*vector.Vector) error {
	return p.Add(groups, state, nil)
}

func (p *picker) Result(groups []uint32) (*vector.Vector, error) {
	return p.best.Columns[0].Take(groups), nil
}

func (p *picker) Reset(groups []uint32) {
	for _, column := range p.best.Columns {
		column.PutNulls(groups)
	}
}

func (p *picker) Size() int { return p.best.Size() + sizeOf(p.leaders) }
