package property

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// neverLate is a lateness that no drawn change exceeds.
const neverLate = " ALLOWED LATENESS '1 day'"

// scenario is a query on an engine that already has some rows, and the changes to come.
type scenario struct {
	*session
	query query
	steps [][]string
}

func drawScenario(t *rapid.T, q query) scenario {
	h := newHistory(q.sources)
	past, steps := h.steps(t, 0, 4), h.steps(t, 0, 14)
	s := newSession(t, drawOptions(t))
	for _, source := range q.sources {
		s.do(source.definition())
	}
	s.do(slices.Concat(past...)...)
	return scenario{s, q, steps}
}

func drawLeaves(t *rapid.T) []source {
	return pick(t, [][]source{tables, streams, slices.Concat(tables, streams)})
}

// After every step, a cursor, a materialized view and a cursor over that view all have the batch answer.
func TestChangesAddUpToTheBatchAnswer(t *testing.T) {
	for _, top := range forms {
		t.Run(top.name, func(t *testing.T) {
			checkUnlessRefused(t, func(t *rapid.T) error {
				return drawScenario(t, drawQuery(t, top, forms, drawLeaves(t))).checkChanges()
			})
		})
	}
}

func (s scenario) checkChanges() (refusal error) {
	continuous := s.query.sql + " EMIT CHANGES"
	if s.query.mayBeLate && rapid.Bool().Draw(s.t, "allow lateness") {
		// The views below keep their own lateness, but the batch answer reads them too.
		continuous, s.query.mayBeLate = continuous+neverLate, len(s.query.views) > 0
	}
	refusal = s.offer(append(s.query.views,
		"DECLARE direct CURSOR FOR "+continuous,
		"CREATE MATERIALIZED VIEW answer AS "+continuous,
		"DECLARE through_view CURSOR FOR SELECT * FROM answer EMIT CHANGES")...)
	if refusal != nil {
		return refusal
	}
	direct, throughView := bag{}, bag{}
	for _, step := range append([][]string{nil}, s.steps...) {
		s.do(step...)
		s.fetch("direct", direct)
		s.fetch("through_view", throughView)
		view := s.read("SELECT * FROM answer")
		s.expect("the cursor over the view", throughView, view)
		if s.hasLateRows && s.query.mayBeLate {
			continue
		}
		batch := s.read(s.query.sql)
		s.expect("the cursor", direct, batch)
		s.expect("the view", view, batch)
		if s.hasLateRows {
			s.fail("a row was said to be too late, though none was behind its watermark")
		}
	}
	return nil
}
