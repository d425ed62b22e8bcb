package exec

import (
	"maps"
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
)

// recursion is WITH RECURSIVE. It runs one round in a step, so that a LIMIT above can end an endless one.
type recursion struct {
	*Flow
	op    *plan.Recursive
	first []int      // The columns of the first input.
	round *plan.Node // A Write of the second.
	seen  *vector.KeyTable
	work  []*vector.Batch // The last round's rows.
	// workBytes is the size of work, and of the rows that the round under way reads.
	workBytes int
}

func (f *Flow) newRecursion(op *plan.Recursive, node *plan.Node) *recursion {
	write := &plan.Write{Names: make([]string, len(op.Columns)), Values: op.Sources[1]}
	return &recursion{
		Flow: f, op: op, first: positions(node.Input(), op.Sources[0]), round: plan.New(write, node.Inputs[1]),
		seen: vector.NewKeyTable(expr.ColumnTypes(op.Columns)),
	}
}

func (r *recursion) step(s *step) error {
	for _, p := range s.mail {
		r.add(s, p.Select(r.first))
	}
	if s.ended && len(s.mail) == 0 && len(r.work) > 0 {
		read := &tables{rows: r.tables.rows, work: map[expr.ColumnID][]*vector.Batch{}}
		maps.Copy(read.work, r.tables.work)
		read.work[r.op.Columns[0].ID], r.work = r.work, nil
		env, readBytes := r.Env, r.workBytes
		env.heldOutside = r.held()
		round, err := start(r.round, env, read)
		if err != nil {
			return err
		}
		defer round.Close()
		err = round.Drain(r.ctx, func(batch *vector.Batch) error {
			if r.add(s, batch); r.MemoryLimit > 0 && r.held() > r.MemoryLimit {
				return r.outOfMemory()
			}
			return nil
		})
		if err != nil && sqlerr.From(err).Code == sqlerr.OutOfMemory && r.held() > round.held()-env.heldOutside {
			return r.outOfMemory() // The round took only the last of the room.
		} else if err != nil {
			return err
		}
		r.workBytes -= readBytes
	}
	s.isBusy = s.ended && len(r.work) > 0
	return nil
}

func (r *recursion) add(s *step, batch *vector.Batch) {
	if !r.op.All {
		_, created := r.seen.Insert(batch.Columns, vector.Hash(batch.Columns, batch.Rows))
		slices.Sort(created)
		batch = batch.Filter(created)
	}
	if batch.Rows > 0 {
		r.work, r.workBytes = append(r.work, batch), r.workBytes+bytesOf(batch)
		s.emit(batch)
	}
}

func (r *recursion) size() int { return r.seen.Size() + r.workBytes }
