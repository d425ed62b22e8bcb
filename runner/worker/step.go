package worker

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/flowsql/flowsql/exec"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
)

// step takes all that is queued, and returns after a bounded amount of further work. With none to do it may wait for its sources.
func (s *Session) step(ctx context.Context, now int64, patienceMillis int32) error {
	if s.isContinuous {
		s.flow.Feed(nil, now)
	}
	for isFirst := true; isFirst || len(s.queued) > 0; isFirst = false {
		if err := s.stepOnce(ctx); err != nil {
			return err
		}
	}
	if s.state == exec.Idle && patienceMillis > 0 {
		select {
		case <-s.wake:
		case <-time.After(time.Duration(patienceMillis) * time.Millisecond):
		case <-ctx.Done():
		}
	}
	return nil
}

// stepOnce gives the flow the queued rows only once it has dealt with the timers that were due before they came.
func (s *Session) stepOnce(ctx context.Context) (err error) {
	if _, s.state, err = s.flow.Step(ctx); err != nil {
		return err
	}
	if err := s.ship(ctx); err != nil || s.state == exec.Working || len(s.queued) == 0 {
		return err
	}
	for _, f := range s.queued {
		if err := s.deliver(f); err != nil {
			return err
		}
	}
	s.queued = nil
	return s.stepOnce(ctx)
}

func (s *Session) deliver(f Frame) error {
	switch f.Kind {
	case Level:
		return s.flow.Advance(int(f.A), f.Value)
	case Rows:
		batch, isPartial, err := f.Batch()
		if err != nil {
			return err
		}
		return s.flow.Receive(exec.Shipment{Exchange: int(f.A), IsPartial: isPartial, Batches: []*vector.Batch{batch}})
	}
	return violation("a frame of kind %q has come after Open", f.Kind)
}

// ship answers with the rows of the last step, and then with the levels that it has raised.
func (s *Session) ship(ctx context.Context) error {
	shipments, levels := s.flow.Sent()
	for _, shipment := range shipments {
		for _, batch := range shipment.Batches {
			if shipment.Exchange == plan.ResultExchange {
				s.results += int64(batch.Rows)
			}
		}
		var err error
		switch {
		case shipment.Exchange != plan.ResultExchange || s.outlet == nil && !s.fragment.Discards:
			err = s.shipRows(shipment)
		case s.outlet != nil:
			err = s.outlet.add(ctx, shipment.Batches)
		}
		if err != nil {
			return err
		}
	}
	for _, exchange := range slices.Sorted(maps.Keys(levels)) {
		if last, wasSent := s.levels[exchange]; wasSent && last >= levels[exchange] {
			continue
		}
		s.levels[exchange] = levels[exchange]
		if err := s.reply(Frame{Header: Header{Kind: Level, A: int32(exchange), Value: levels[exchange]}}); err != nil {
			return err
		}
	}
	return nil
}

// shipRows joins batches again that the shuffle has cut small.
func (s *Session) shipRows(shipment exec.Shipment) error {
	for batches := shipment.Batches; len(batches) > 0; {
		n, rows := 0, 0
		for ; n < len(batches) && rows < s.flow.BatchSize/2+1; n++ {
			rows += batches[n].Rows
		}
		if err := s.shipBatch(shipment, vector.Concat(batches[:n])); err != nil {
			return err
		}
		batches = batches[n:]
	}
	return nil
}

// shipBatch halves a batch of wide rows, since runners take a frame for one small record.
func (s *Session) shipBatch(to exec.Shipment, batch *vector.Batch) error {
	const usualPayload = 1 << 20
	payload, err := encodeRows(batch, to.IsPartial)
	if half := batch.Rows / 2; err == nil && len(payload) > usualPayload && half > 0 {
		if err := s.shipBatch(to, batch.Slice(0, half)); err != nil {
			return err
		}
		return s.shipBatch(to, batch.Slice(half, batch.Rows))
	}
	first, next := to.Worker, to.Worker+1
	if to.Worker == exec.Everyone {
		first, next = 0, s.place.Parallelism
	}
	for worker := first; worker < next && err == nil; worker++ {
		err = s.reply(Frame{Header{Rows, int32(to.Exchange), int32(worker), int64(batch.Rows)}, payload})
	}
	return err
}
