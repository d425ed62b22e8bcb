package pgwire

import (
	"context"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/flowsql/flowsql"
)

// query runs the statements of a Query message, up to the first that fails.
func (s *session) query(text string) error {
	s.conn.Deallocate("")
	s.closePortal("")
	// One context serves them all, so that a cancel between two is not lost.
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	s.interrupt.Store(&cancel)
	defer s.interrupt.Store(nil)

	if result := s.conn.Recall(ctx, text); result != nil {
		s.out.send(rowDescription(result.Columns, nil))
		return s.runPortal(&portal{ctx: ctx, cancel: cancel, state: recalled, result: result}, noLimit)
	}
	statements, err := s.conn.Parse(text)
	switch {
	case err != nil:
		return locate(err, text)
	case len(statements) == 0:
		s.out.send(&pgproto3.EmptyQueryResponse{})
	case len(statements) > 1:
		s.beginGroup()
	}
	for _, statement := range statements {
		s.sendHeldTag()
		if err := s.runStatement(ctx, statement); err != nil {
			return locate(err, text)
		}
	}
	return nil
}

func (s *session) runStatement(ctx context.Context, statement *flowsql.Statement) error {
	p := newPortal(ctx, statement)
	defer p.close()
	return s.runPortal(p, noLimit)
}
