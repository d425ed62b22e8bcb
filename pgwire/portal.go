package pgwire

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/pgbinary"
)

const (
	noLimit    = math.MaxInt
	maxPortals = 10_000
)

type portalState uint8

const (
	unstarted portalState = iota
	recalled              // It has its result, and has sent no rows.
	suspended
	done
	failed
)

// portal is a statement with its parameters, which runs in one or more stretches.
type portal struct {
	ctx       context.Context
	cancel    context.CancelFunc
	statement *flowsql.Statement
	params    []*vector.Vector
	prepared  *flowsql.Prepared // How the client was told of it. Nil in a simple query, which describes as it runs.
	formats   formats

	state  portalState
	result *flowsql.Result
	unsent *vector.Batch // What a row limit left of the last batch.
	tag    string
}

func newPortal(ctx context.Context, statement *flowsql.Statement) *portal {
	p := &portal{statement: statement}
	p.ctx, p.cancel = context.WithCancel(ctx)
	return p
}

func (p *portal) close() {
	if p.result != nil {
		p.result.Close()
	}
	p.result, p.unsent = nil, nil
	p.cancel()
}

func (s *session) closePortal(name string) {
	if p := s.portals[name]; p != nil {
		delete(s.portals, name)
		p.close()
	}
}

func (s *session) closePortals() {
	for name := range s.portals {
		s.closePortal(name)
	}
}

// runPortal sends up to limit rows, and then either suspends the portal or holds its completion.
func (s *session) runPortal(p *portal, limit int) error {
	defer s.endCopyIn()
	before, resumed := s.conn.Status(), p.state > recalled
	sent, err := s.advance(p, limit)
	switch {
	case err != nil:
		p.state = failed
		p.cancel() // First, for a worker may be waiting for the data of a COPY.
		p.close()
	case p.state == suspended:
		p.result.Suspend()
		s.out.send(&pgproto3.PortalSuspended{})
	default:
		p.close()
		if s.heldTag = p.tag; resumed {
			s.heldTag = withCount(p.tag, sent)
		}
	}
	if before != flowsql.Idle && s.conn.Status() == flowsql.Idle {
		s.closePortals() // They end with their transaction.
	}
	return err
}

func (s *session) advance(p *portal, limit int) (sent int, err error) {
	switch p.state {
	case unstarted:
		if err := s.start(p); err != nil {
			return 0, err
		}
	case suspended:
		p.result.Resume()
	case done:
		return 0, nil
	}
	sent, err = s.sendResult(p, limit)
	if !errors.Is(err, io.EOF) {
		return sent, err
	}
	if p.result.Copy != nil {
		s.endCopyOut(p.result.Copy)
	}
	p.state, p.tag = done, p.result.Tag()
	return sent, nil
}

// start executes the statement, and sends what precedes its rows.
func (s *session) start(p *portal) (err error) {
	if err := p.ctx.Err(); err != nil {
		return err
	}
	if p.result, err = s.conn.Execute(p.ctx, p.statement, p.params); err != nil {
		return err
	}
	p.state = suspended
	switch columns := p.result.Columns; {
	case p.result.Copy != nil:
		s.startCopyOut(p.result)
	case p.prepared != nil && !slices.EqualFunc(columns, p.prepared.Columns, looksSame):
		return errStalePlan
	case p.prepared == nil && columns != nil:
		s.out.send(rowDescription(columns, nil))
	}
	return nil
}

func looksSame(a, b vector.Field) bool {
	return a.Name == b.Name && pgbinary.OID(a.Type) == pgbinary.OID(b.Type)
}

// sendResult sends rows until it has sent limit, or the result ends with io.EOF or another error.
func (s *session) sendResult(p *portal, limit int) (sent int, err error) {
	if p.result.Continuous {
		s.in.listen()
		defer context.AfterFunc(s.in.ended, p.cancel)()
	}
	for sent < limit {
		if p.result.Continuous {
			s.out.flush()
		}
		if s.out.err != nil {
			return sent, s.out.err
		}
		batch, err := p.take(limit - sent)
		if err != nil {
			return sent, err
		}
		if p.result.Copy != nil {
			err = s.sendCopyLines(p.result.Copy, batch)
		} else {
			err = sendRows(&s.out, batch, p.formats, s.conn.Zone())
		}
		if err != nil {
			return sent, err
		}
		sent += batch.Rows
	}
	return sent, nil
}

// take waits for some rows, and returns no more than limit.
func (p *portal) take(limit int) (batch *vector.Batch, err error) {
	if batch, p.unsent = p.unsent, nil; batch == nil {
		if batch, err = p.result.Next(p.ctx); err != nil {
			return nil, err
		}
	}
	if batch.Rows > limit {
		batch, p.unsent = batch.Slice(0, limit), batch.Slice(limit, batch.Rows)
	}
	return batch, nil
}

// withCount replaces the count in a tag that has one, since each Execute counts only its own rows.
func withCount(tag string, rows int) string {
	if command := strings.TrimRight(tag, "0123456789"); command != tag {
		return command + strconv.Itoa(rows)
	}
	return tag
}
