package exec

import (
	"slices"

	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/window"
)

// sessionGroups is the part of a groupByKey whose groups are sessions, which grow and merge.
type sessionGroups struct {
	*window.Sessions
	// merges are those that the accumulators have yet to follow, in order.
	merges []merge
	// later, by session, links the absorbed sessions whose panes its next one must withdraw, in order of time.
	later []uint32
	// vacated is keys that may have no session left.
	vacated []uint32
}

type merge struct{ into, from uint32 }

// place tells the panes what a row has done to its session.
func (s *sessionGroups) place(panes *window.Panes, id, absorbed uint32) {
	w := s.Window(id)
	switch {
	case !panes.IsOpen(id):
		s.later = grown(s.later, s.Limit(), window.None)
		panes.Open(id, w)
	case w != panes.Window(id):
		panes.Reshape(id, w, absorbed)
	}
	if absorbed != window.None {
		s.merges = append(s.merges, merge{id, absorbed})
	}
}

// mergeSessions moves the aggregates of absorbed sessions into those that now hold their rows.
func (g *groupByKey) mergeSessions() error {
	s := g.sessions
	if s == nil || len(s.merges) == 0 {
		return nil
	}
	into, from, final := make([]uint32, len(s.merges)), make([]uint32, len(s.merges)), map[uint32]uint32{}
	for i, m := range slices.Backward(s.merges) {
		if last, isAbsorbed := final[m.into]; isAbsorbed {
			m.into = last
		}
		into[i], from[i], final[m.from] = m.into, m.from, m.into
	}
	for _, a := range g.accumulators {
		if err := a.Merge(into, a.State(from)); err != nil {
			return err
		}
	}
	g.reset(from)
	for _, m := range s.merges {
		rest := m.from
		if !g.isShown[m.from] {
			rest, s.later[m.from] = s.later[m.from], window.None
			s.Free(m.from)
		}
		last := m.into
		for s.later[last] != window.None {
			last = s.later[last]
		}
		s.later[last] = rest
	}
	s.merges = s.merges[:0]
	return nil
}

// takeAbsorbed appends the sessions whose panes a session's next must withdraw. Their ids are free once that is done.
func (s *sessionGroups) takeAbsorbed(absorbed []uint32, id uint32) []uint32 {
	for s != nil && s.later[id] != window.None {
		next := s.later[id]
		s.later[id], id, absorbed = window.None, next, append(absorbed, next)
		s.Free(id)
	}
	return absorbed
}

func (s *sessionGroups) free(ids []uint32) {
	for _, id := range ids {
		s.Close(id)
		s.Free(id)
		s.vacated = append(s.vacated, s.Key(id))
	}
}

// freeKeys deletes the keys without sessions. It waits for the end of a step, since rows in hand may still name them.
func (s *sessionGroups) freeKeys(table *vector.KeyTable) {
	if s == nil || len(s.vacated) == 0 {
		return
	}
	table.Delete(slices.DeleteFunc(distinctIDs(s.vacated), s.HasAny))
	s.vacated = s.vacated[:0]
}
