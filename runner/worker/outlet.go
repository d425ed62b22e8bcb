package worker

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/connector/registry"
	"github.com/flowsql/flowsql/exec"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/packed"
)

// Sink is where a stage's result goes.
type Sink struct {
	Relation json.RawMessage // As catalog.Codec has it.
	// KeepsPrepared says that the system can commit prepared rows after a crash. Otherwise checkpoints hold them until it has.
	KeepsPrepared bool
	// Upserts has the rows between two checkpoints netted. A key's withdrawal and its new row
	// may come from different workers, in either order, and only at a checkpoint are both there.
	Upserts bool
}

// slot is one writer of a sink, as the system knows it. Worker n writes as slot n,
// and finishes the last commit of each slot that has no worker since the job got smaller.
type slot struct {
	number   int
	id       string
	prepared connector.Prepared
	logged   []*vector.Batch // The prepared rows, if the system may lose them.
	waiting  []*vector.Batch // Those that no writer has had.
}

// outlet commits a sink's rows in two phases: it prepares them at a checkpoint, and shows them once that is complete. A nil one does nothing.
type outlet struct {
	*Sink
	relation *catalog.Relation
	files    file.Access
	own      *slot
	others   []*slot
	writer   connector.Writer
	position int64 // After the rows that the writer has had.
	// preparedAt is the checkpoint that the prepared rows wait for, and endedAt the first that came after all rows. Zero is none.
	preparedAt, endedAt int64
}

func openOutlet(ctx context.Context, f *Fragment, place exec.Place, restored []*slot) (_ *outlet, err error) {
	files := file.Anywhere(f.Dir)
	decoded, err := (&catalog.Codec{Files: files}).Decode(f.Sink.Relation)
	if err != nil {
		return nil, err
	}
	relation := decoded.(*catalog.Relation)
	o := &outlet{Sink: f.Sink, relation: relation, files: files, own: &slot{number: place.Worker, id: fmt.Sprint(relation.Output.ID, "w", place.Worker)}}
	for _, s := range restored {
		if s.number == place.Worker {
			o.own = s
		} else if s.number%place.Workers == place.Worker {
			o.others = append(o.others, s)
		}
	}
	for _, s := range append(slices.Clip(o.others), o.own) {
		if err := o.recover(ctx, s); err != nil {
			o.close()
			return nil, passing{err}
		}
	}
	for _, s := range o.others {
		o.own.waiting, s.waiting = append(o.own.waiting, s.waiting...), nil
	}
	return o, nil
}

// recover opens a slot's writer, and sees to it that the rows which the checkpoint has prepared are committed.
func (o *outlet) recover(ctx context.Context, s *slot) (err error) {
	o.close()
	output := o.relation.Output
	output.ID = s.id
	sink := registry.NewLazy(connector.Definition{ID: s.id, Files: o.files}, o.relation.ConnectorOptions()).Sink(output)
	if o.writer, o.position, err = sink.Open(ctx, s.prepared); err != nil {
		return err
	}
	missing := s.prepared.Position - o.position
	if missing != 0 && missing != countRows(s.logged) {
		return connector.Permanent{Cause: sqlerr.New(sqlerr.ObjectNotInPrerequisiteState,
			"the sink's system has %d rows from this writer, and the checkpoint has %d", o.position, s.prepared.Position).
			WithHint("The job went on after this savepoint. Restore its latest savepoint or checkpoint, or start anew.")}
	}
	if missing > 0 {
		if err := o.write(ctx, s.logged); err != nil {
			return err
		}
		if s.prepared.Token, err = o.writer.Prepare(ctx, o.position); err != nil {
			return err
		}
		if err := o.writer.Commit(ctx); err != nil {
			return err
		}
	}
	s.prepared.IsCommitted, s.logged = true, nil
	return nil
}

func countRows(batches []*vector.Batch) (rows int64) {
	for _, batch := range batches {
		rows += int64(batch.Rows)
	}
	return rows
}

func (o *outlet) write(ctx context.Context, batches []*vector.Batch) error {
	for _, batch := range batches {
		if _, err := o.writer.Write(ctx, batch); err != nil { // Though it is full, only a checkpoint can commit.
			return passing{err}
		}
		o.position += int64(batch.Rows)
	}
	return nil
}

func (o *outlet) add(ctx context.Context, batches []*vector.Batch) error {
	if o.own.waiting = append(o.own.waiting, batches...); !o.KeepsPrepared || o.preparedAt != 0 {
		return nil
	}
	return o.writeWaiting(ctx)
}

func (o *outlet) writeWaiting(ctx context.Context) error {
	rows := o.own.waiting
	if o.own.waiting = nil; o.Upserts {
		withdrawn, added := exec.NetChanges(rows)
		rows = nil
		for _, batch := range withdrawn {
			rows = append(rows, batch.WithWeight(-1))
		}
		rows = append(rows, added...)
	}
	if !o.KeepsPrepared {
		o.own.logged = rows
	}
	return o.write(ctx, rows)
}

// prepare readies the rows so far for a checkpoint. While an earlier one's wait for their commit, the checkpoint holds them instead.
func (o *outlet) prepare(ctx context.Context, checkpoint int64, hasEnded bool) error {
	if o == nil {
		return nil
	}
	if hasEnded && o.endedAt == 0 {
		o.endedAt = checkpoint
	}
	if o.preparedAt != 0 {
		return nil
	}
	if err := o.writeWaiting(ctx); err != nil || o.position == o.own.prepared.Position {
		return err
	}
	token, err := o.writer.Prepare(ctx, o.position)
	if err != nil {
		return passing{err}
	}
	o.own.prepared, o.preparedAt = connector.Prepared{Position: o.position, Token: token}, checkpoint
	return nil
}

// commit shows the rows that a complete checkpoint has prepared. After the last, it shows those that it holds too.
func (o *outlet) commit(ctx context.Context, checkpoint int64) error {
	for o != nil && o.preparedAt != 0 && o.preparedAt <= checkpoint {
		err := o.writer.Commit(ctx)
		if err != nil { // A transaction may have timed out while the checkpoint was under way.
			err = o.recover(ctx, o.own)
		}
		if err != nil {
			return passing{err}
		}
		o.own.prepared.IsCommitted, o.own.logged, o.preparedAt = true, nil, 0
		if o.endedAt != 0 && o.endedAt <= checkpoint {
			if err := o.prepare(ctx, checkpoint, true); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o *outlet) close() {
	if o.writer != nil {
		o.writer.Close()
		o.writer = nil
	}
}

func (o *outlet) save(w *packed.Writer) {
	if o == nil {
		w.Count(0)
		return
	}
	w.Count(1 + len(o.others))
	for _, s := range append(slices.Clip(o.others), o.own) {
		w.Count(s.number)
		w.Text(s.id)
		w.Int(s.prepared.Position)
		w.Bytes(s.prepared.Token)
		w.Bool(s.prepared.IsCommitted)
		for _, batches := range [][]*vector.Batch{s.logged, s.waiting} {
			w.Count(len(batches))
			for _, batch := range batches {
				w.Batch(batch)
			}
		}
	}
}

func readSlot(r *packed.Reader) *slot {
	s := &slot{number: r.Count(), id: r.Text(), prepared: connector.Prepared{Position: r.Int(), Token: r.Bytes(), IsCommitted: r.Bool()}}
	for _, batches := range []*[]*vector.Batch{&s.logged, &s.waiting} {
		for range r.Len() {
			*batches = append(*batches, r.Batch())
		}
	}
	return s
}
