package exec

import (
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/window"
)

// untouched finds the ids that nothing has touched for state_ttl. A nil one finds none.
type untouched struct {
	ttl       int64
	touchedAt []int64 // By id; MinTime if it has no timer.
	timers    window.Timers
	changed   *changedIDs
}

// newUntouched returns nil unless a node's state would grow without bound, and the flow has a limit for it.
func (f *Flow) newUntouched(node *plan.Node) *untouched {
	if f.StateTTL == 0 || !node.Forgets {
		return nil
	}
	f.watchesClock = true
	return &untouched{ttl: f.StateTTL}
}

func (u *untouched) touch(ids []uint32, now int64) {
	if u == nil || now == window.MinTime {
		return
	}
	u.changed.mark(ids...)
	for _, id := range ids {
		if u.touchedAt = grown(u.touchedAt, int(id)+1, window.MinTime); u.touchedAt[id] == window.MinTime {
			u.timers.Set(window.Shift(now, u.ttl), id)
		}
		u.touchedAt[id] = now
	}
}

// expired returns each id whose time has come, once. Its owner may have freed it already.
func (u *untouched) expired(now int64) []uint32 {
	if u == nil {
		return nil
	}
	var ids []uint32
	for _, id := range u.timers.AppendDue(nil, now) {
		if deadline := window.Shift(u.touchedAt[id], u.ttl); deadline > now {
			u.timers.Set(deadline, id)
		} else {
			ids, u.touchedAt[id] = append(ids, id), window.MinTime
		}
	}
	u.changed.mark(ids...)
	return ids
}

func (u *untouched) next() int64 {
	if u == nil {
		return window.MaxTime
	}
	return u.timers.Next()
}

func (u *untouched) size() int {
	if u == nil {
		return 0
	}
	return 8*cap(u.touchedAt) + u.timers.Size()
}
