package window

import "github.com/flowsql/flowsql/internal/treap"

// None stands for a session or group that is not there.
const None = treap.None

// Sessions merges rows into session windows. Keys are small integers that the caller
// chooses; sessions are small integers chosen here, and used again once freed.
type Sessions struct {
	gap    int64
	forest treap.Forest

	// By key.
	roots  []uint32 // The key's sessions, in order of time.
	latest []uint32 // The last of them, which is where most rows belong.

	// By session.
	windows []Window
	keys    []uint32
	free    []uint32
}

// NewSessions returns an empty set. A session is [first row, last row + gap).
func NewSessions(gap int64) *Sessions { return &Sessions{gap: gap} }

// Limit returns a number above every session in use.
func (s *Sessions) Limit() int { return len(s.windows) }

// Size returns the bytes of memory in use.
func (s *Sessions) Size() int { return s.forest.Size() + 8*cap(s.roots) + 20*cap(s.windows) }

// Window returns a session's bounds.
func (s *Sessions) Window(session uint32) Window { return s.windows[session] }

// Key returns a session's key.
func (s *Sessions) Key(session uint32) uint32 { return s.keys[session] }

// HasAny reports whether the key has a session.
func (s *Sessions) HasAny(key uint32) bool { return int(key) < len(s.roots) && s.roots[key] != None }

// Add returns the session that now holds a row. If the row bridged two sessions, absorbed
// is the later one, which the caller must Free when it has merged their state.
func (s *Sessions) Add(key uint32, t int64) (session, absorbed uint32) {
	s.makeRoom(key)
	end := t + s.gap
	session = s.latest[key]
	if session != None && s.windows[session].Start > t {
		session = s.forest.Last(s.roots[key], func(other uint32) bool { return s.windows[other].Start < end })
	}
	if session == None || s.windows[session].End <= t {
		return s.open(key, Window{t, end}), None
	}

	w := &s.windows[session]
	w.End = max(w.End, end)
	if w.Start <= t {
		return session, None
	}
	// Every session is at least a gap long, so a row can reach no more than two.
	before := s.forest.Previous(session)
	if before == None || s.windows[before].End <= t {
		w.Start = t
		return session, None
	}
	s.windows[before].End = w.End
	s.Close(session)
	return before, session
}

func (s *Sessions) makeRoom(key uint32) {
	for int(key) >= len(s.roots) {
		s.roots, s.latest = append(s.roots, None), append(s.latest, None)
	}
}

func (s *Sessions) open(key uint32, w Window) uint32 {
	session := uint32(len(s.windows))
	if last := len(s.free) - 1; last >= 0 {
		session, s.free = s.free[last], s.free[:last]
		s.windows[session], s.keys[session] = w, key
	} else {
		s.windows, s.keys = append(s.windows, w), append(s.keys, key)
	}
	s.forest.Insert(&s.roots[key], session, func(other uint32) bool { return s.windows[other].Start < w.Start })
	if latest := s.latest[key]; latest == None || s.windows[latest].Start < w.Start {
		s.latest[key] = session
	}
	return session
}

// Close stops a session from taking rows.
func (s *Sessions) Close(session uint32) {
	key := s.keys[session]
	if s.latest[key] == session {
		s.latest[key] = s.forest.Previous(session)
	}
	s.forest.Remove(&s.roots[key], session)
}

// Free lets the id of a closed or absorbed session be used again.
func (s *Sessions) Free(session uint32) { s.free = append(s.free, session) }
