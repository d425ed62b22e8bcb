package worker

import (
	"bytes"
	"context"

	"github.com/flowsql/flowsql/exec"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector/packed"
)

// checkpoint first does the work that state cannot hold, whose rows thus come before the runner's barrier.
func (s *Session) checkpoint(ctx context.Context, id int64) (err error) {
	for len(s.queued) > 0 || !s.flow.CanCheckpoint() {
		if err := s.stepOnce(ctx); err != nil {
			return err
		}
		if s.state == exec.Idle && !s.flow.CanCheckpoint() {
			return violation("a checkpoint has come before the level of every input")
		}
	}
	if err := s.outlet.prepare(ctx, id, s.state == exec.Done); err != nil {
		return err
	}
	var pieces []Frame
	own, isFull := s.flow.SaveKeyGroups(func(group int, piece []byte) {
		pieces = append(pieces, Frame{Header{Kind: Piece, A: int32(group)}, piece})
	})
	var w packed.Writer
	w.Count(Version)
	w.Bytes(s.fingerprint)
	w.Bytes(own)
	s.outlet.save(&w)
	head := Frame{Header{Kind: Head}, w}
	if isFull {
		head.A = 1
	}
	for _, f := range append([]Frame{head}, pieces...) {
		if err := s.reply(f); err != nil {
			return err
		}
	}
	return nil
}

// saved is a checkpoint, as the frames before Open give it.
type saved struct {
	heads  [][]byte
	pieces map[int][][]byte
	slots  []*slot
}

func (s *Session) takeSaved() (saved, error) {
	all := saved{pieces: map[int][][]byte{}}
	for _, f := range s.queued {
		switch r := packed.Reader(f.Payload); f.Kind {
		case Piece:
			all.pieces[int(f.A)] = append(all.pieces[int(f.A)], f.Payload)
		case Head:
			if r.Count() != Version || !bytes.Equal(r.Bytes(), s.fingerprint) {
				return all, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the savepoint is of another query, or of another plan for this one").
					WithHint("Submit the same SQL with the FlowSQL that made the savepoint, or start without it.")
			}
			all.heads = append(all.heads, r.Bytes())
			for range r.Len() {
				all.slots = append(all.slots, readSlot(&r))
			}
		default:
			return all, violation("a frame of kind %q has come before Open", f.Kind)
		}
	}
	s.queued = nil
	return all, nil
}
