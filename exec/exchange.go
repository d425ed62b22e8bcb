package exec

import (
	"math"
	"slices"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/window"
)

// Place says which worker of which stage a flow is. The zero value is a whole query on one machine.
type Place struct {
	Worker, Workers int // In its own stage.
	Parallelism     int // The workers of every stage that has more than one.
}

func (p Place) isStage() bool { return p.Workers > 0 }

// A level is an exchange's progress as one number that only rises, so that the least of several senders' is that of all.
// Between these two it is the watermark, in microseconds.
const (
	NotStarted = math.MinInt64 // A sender has yet to read what comes before its streams.
	Ended      = math.MaxInt64
)

func (p progress) level() int64 {
	if p.ended {
		return Ended
	}
	return min(max(p.watermark, NotStarted+1), Ended-1)
}

func progressAt(level int64) progress {
	switch level {
	case Ended:
		return atEnd
	case NotStarted + 1:
		level = window.MinTime
	case Ended - 1:
		level = window.MaxTime
	}
	return progress{watermark: level, loaded: true}
}

// Shipment is rows on their way from one stage to another.
type Shipment struct {
	Exchange int
	Worker   int // Who gets them, or Everyone.
	// IsPartial says that they are partial aggregates.
	IsPartial bool
	Batches   []*vector.Batch
}

// Everyone is the Worker of a Shipment that all the workers of the next stage get.
const Everyone = -1

// inbox is Receive.
type inbox struct {
	rows, partials []*vector.Batch
	level          int64
}

// Receive queues rows for the next step.
func (f *Flow) Receive(s Shipment) error {
	v, err := f.receiver(s.Exchange)
	if err != nil || f.vertices[len(f.vertices)-1].ended {
		return err
	}
	if f.isDue = true; s.IsPartial {
		v.inbox.partials = append(v.inbox.partials, s.Batches...)
		return nil
	}
	for _, batch := range s.Batches {
		if !slices.EqualFunc(batch.Types(), typesOf(v.node), func(a, b vector.Type) bool { return a.Layout() == b.Layout() }) {
			return sqlerr.New(sqlerr.ProtocolViolation, "the rows of exchange %d do not have its columns", s.Exchange)
		}
		v.inbox.rows = appendSlices(v.inbox.rows, batch, f.BatchSize)
	}
	return nil
}

// Advance gives an exchange the least level of its senders, which holds after the rows that are queued.
func (f *Flow) Advance(exchange int, level int64) error {
	v, err := f.receiver(exchange)
	if err == nil && level > v.inbox.level {
		v.inbox.level, f.isDue = level, true
	}
	return err
}

func (f *Flow) receiver(exchange int) (*vertex, error) {
	for _, v := range f.vertices {
		if op, ok := v.node.Op.(*plan.Receive); ok && op.Exchange == exchange {
			return v, nil
		}
	}
	return nil, sqlerr.New(sqlerr.ProtocolViolation, "this stage does not read exchange %d", exchange)
}

// awaitsSenders holds a continuous flow until all before it have settled, so that it settles with them, as one flow would.
func (f *Flow) awaitsSenders() bool {
	return f.isContinuous && f.Place.isStage() && slices.ContainsFunc(f.vertices, func(v *vertex) bool {
		return v.inbox != nil && !v.loaded && v.inbox.level == NotStarted
	})
}

func (f *Flow) runInbox(v *vertex) error {
	if f.isContinuous && !f.isSettled {
		v.loaded = true
		return nil
	}
	rows, partials := v.inbox.rows, v.inbox.partials
	v.inbox.rows, v.inbox.partials = nil, nil
	if err := f.push(v, rows, nil); err != nil {
		return err
	}
	// A restored flow is further than its senders' first words.
	if v.inbox.level > NotStarted && v.inbox.level >= v.level() {
		v.progress = progressAt(v.inbox.level)
		f.isDue = f.isDue || v.ended
	}
	return f.runTasks(len(partials), func(task int, l *lane) error {
		l.post(v.outputs[0].to, partialsPort, partials[task])
		return nil
	}, func(worker, _ int) int { return worker })
}

// sender is Send, for one worker of the next stage.
type sender struct{ mail []parcel }

func (f *Flow) addSend(v *vertex, op *plan.Send) {
	workers := 1
	if op.Route == plan.ByKey {
		workers = f.Place.Parallelism
	}
	for range workers {
		v.shards = append(v.shards, &shard{operator: &sender{}})
	}
	v.keys = [][]int{positions(v.node.Input(), op.Keys), firstColumns(len(op.Keys))}
	if op.Combine != nil {
		v.newCombiner = func() *combiner { return f.newCombiner(op.Combine, v.node.Input()) }
	}
}

func (o *sender) step(s *step) error {
	o.mail = append(o.mail, s.mail...)
	return nil
}

func (*sender) size() int                  { return 0 }
func (*sender) stateTables() []*stateTable { return nil }

// Sent returns the rows that the last step has for other stages, and the level of each exchange after them.
func (f *Flow) Sent() (shipments []Shipment, levels map[int]int64) {
	levels = map[int]int64{}
	for _, v := range f.vertices {
		op, isSend := v.node.Op.(*plan.Send)
		if !isSend {
			continue
		}
		if v.ended || f.isContinuous && v.shards[0].last.isSettled {
			levels[op.Exchange] = v.level()
		}
		for worker, s := range v.shards {
			if op.Route == plan.ToAll {
				worker = Everyone
			}
			var byPort [2][]*vector.Batch
			for _, p := range s.operator.(*sender).mail {
				byPort[p.port] = append(byPort[p.port], p.Batch)
			}
			s.operator.(*sender).mail = nil
			for port, batches := range byPort {
				if len(batches) > 0 {
					shipments = append(shipments, Shipment{op.Exchange, worker, port == partialsPort, batches})
				}
			}
		}
	}
	return shipments, levels
}

func (f *Flow) newOwn(op *plan.Own, input *plan.Node) transform {
	keys := positions(input, op.Keys)
	first, next := keyGroupsOf(f.Place.Worker, f.Place.Workers)
	return func(_ int, in *vector.Batch, emit emitter) error {
		var rows []uint32
		for row, hash := range vector.Hash(vector.Gather(in.Columns, keys), in.Rows) {
			if group := int(keyGroupOf(hash)); first <= group && group < next {
				rows = append(rows, uint32(row))
			}
		}
		return emit(in.Filter(rows))
	}
}

func (s *source) division() *plan.Division {
	if read, ok := s.vertex.node.Op.(*plan.Read); ok && s.Place.Workers > 1 {
		return &read.Division
	}
	return &plan.Division{}
}

// readsNothing reports whether other workers read all of the relation.
func (s *source) readsNothing() bool {
	return s.Place.isStage() && s.Place.Worker >= s.division().Readers(s.Place.Workers)
}

func (s *source) isOthers(split connector.Split) bool {
	d := s.division()
	return d.BySplit && d.Owner(split.Name(), s.Place.Workers) != s.Place.Worker
}

// dropOthers forgets the restored partitions that other workers now read.
func (s *source) dropOthers() {
	s.partitions = slices.DeleteFunc(s.partitions, func(p *partition) bool { return s.isOthers(p.split) })
}

// ownPart returns what this worker reads of some splits, and closes the rest.
func (s *source) ownPart(splits []connector.Split) (own []connector.Split) {
	for _, split := range splits {
		switch {
		case s.isOthers(split):
			_ = split.Close() // It was never read, so nothing is lost.
		case s.division().ByMorsel:
			own = append(own, &takingTurns{Split: split, place: s.Place, turn: s.division().Owner(split.Name(), s.Place.Workers)})
		default:
			own = append(own, split)
		}
	}
	return own
}

// takingTurns is one worker's morsels of a split.
type takingTurns struct {
	connector.Split
	place Place
	turn  int
}

func (t *takingTurns) Next() (connector.Morsel, error) {
	for {
		morsel, err := t.Split.Next()
		isOwn := t.turn%t.place.Workers == t.place.Worker
		if t.turn++; isOwn || err != nil {
			return morsel, err
		}
	}
}
