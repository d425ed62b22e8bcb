package window

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// owner counts rows as an aggregation would, in tumbling windows or sessions of length 10.
type owner struct {
	*Panes
	sessions *Sessions // Nil for tumbling windows.
	ids      map[Window]uint32
	unseen   map[uint32]int // By group: the rows since its last pane.
	accepted int
	emitted  int
	panes    []string
}

func newOwner(strategy Strategy, kind Kind) *owner {
	o := &owner{Panes: NewPanes(strategy), ids: map[Window]uint32{}, unseen: map[uint32]int{}}
	if kind == Session {
		o.sessions = NewSessions(10)
	}
	return o
}

func (o *owner) tumble(at int64) uint32 {
	w := Window{at / 10 * 10, at/10*10 + 10}
	if Expired(w.End, o.Watermark(), o.strategy.Lateness) {
		return None
	}
	if _, found := o.ids[w]; !found {
		var id uint32
		for o.IsOpen(id) {
			id++
		}
		o.ids[w] = id
		o.Open(id, w)
	}
	return o.ids[w]
}

func (o *owner) session(at int64) uint32 {
	if TooLateForSession(at, o.Watermark(), o.strategy.Lateness) {
		return None
	}
	id, absorbed := o.sessions.Add(0, at)
	if w := o.sessions.Window(id); !o.IsOpen(id) {
		o.Open(id, w)
	} else if w != o.Window(id) {
		o.Reshape(id, w, absorbed)
	}
	if absorbed != None {
		o.unseen[id], o.unseen[absorbed] = o.unseen[id]+o.unseen[absorbed], 0
		o.sessions.Free(absorbed)
	}
	return id
}

// play runs one event: r is a row, w the watermark and c the clock, each with its time;
// s ends a step and e the input. It records each pane as event:window:timing#index=new rows.
func (o *owner) play(event string) (firings []Firing) {
	at, _ := strconv.ParseInt(event[1:], 10, 64)
	switch event[0] {
	case 'r':
		assign := o.tumble
		if o.sessions != nil {
			assign = o.session
		}
		if id := assign(at); id != None {
			o.unseen[id]++
			o.accepted++
			o.Add(id, 1)
		}
		o.ObserveEventTime(at)
	case 'w':
		o.AdvanceWatermark(at)
	case 'c':
		o.AdvanceClock(at)
	case 's':
		o.EndStep()
	case 'e':
		o.Finish()
	}
	firings = o.TakeFirings()
	for _, f := range firings {
		if f.Emit {
			o.panes = append(o.panes, fmt.Sprintf("%s:%d-%d:%s#%d=%d", event, f.Window.Start, f.Window.End, f.Timing, f.Index, o.unseen[f.Group]))
			o.emitted, o.unseen[f.Group] = o.emitted+o.unseen[f.Group], 0
		}
		if f.Expired && o.sessions != nil {
			o.sessions.Close(f.Group)
			o.sessions.Free(f.Group)
		}
		if f.Expired {
			delete(o.ids, f.Window)
		}
	}
	return firings
}

func leaf(kind TriggerKind, amount int64) Trigger { return Trigger{Kind: kind, Amount: amount} }

func of(kind TriggerKind, children ...Trigger) Trigger {
	return Trigger{Kind: kind, Children: children}
}

func TestTriggers(t *testing.T) {
	never, watermark, everyRow := leaf(Never, 0), leaf(Watermark, 0), leaf(Count, 1)
	for _, test := range []struct {
		kind          Kind
		strategy      Strategy
		events, panes string
	}{
		{Tumble, Strategy{Trigger: OnTime()}, "r25 r11 r1 r2 w9 w20 r3 e",
			"w20:0-10:on_time#0=2 w20:10-20:on_time#0=1 e:20-30:on_time#0=1"},
		{Tumble, Strategy{Trigger: of(AfterWatermark, leaf(Period, 5), everyRow), Lateness: 5}, "c1 r1 c4 r2 c5 c10 r3 w10 c15 r4 w15 r5",
			"c5:0-10:early#0=2 w10:0-10:on_time#1=1 r4:0-10:late#2=1"},
		{Tumble, Strategy{Trigger: of(AfterWatermark, leaf(Count, 2), leaf(Count, 2)), Lateness: 5}, "r1 w10 r2 r3 r4 w15",
			"w10:0-10:on_time#0=1 r3:0-10:late#1=2 w15:0-10:late#2=1"},
		{Tumble, Strategy{Trigger: of(AfterWatermark, everyRow, never)}, "r1 w10", "r1:0-10:early#0=1"},
		{Tumble, Strategy{Trigger: of(AfterWatermark, everyRow, never), AlwaysOnTime: true}, "r1 w10",
			"r1:0-10:early#0=1 w10:0-10:on_time#1=0"},
		{Tumble, Strategy{Trigger: Forever(leaf(Delay, 5))}, "c1 r1 c5 r2 c6 c8 r3 c12 c13", "c6:0-10:early#0=2 c13:0-10:early#1=1"},
		{Tumble, Strategy{Trigger: Forever(leaf(Count, 3)), Lateness: 5, AlwaysOnTime: true}, "r1 r2 w10 r3 r4 r5",
			"w10:0-10:on_time#0=2 r5:0-10:late#1=3"},
		{Tumble, Strategy{Trigger: leaf(Changes, 0)}, "r11 r1 r2 s s r3 w10 s",
			"s:0-10:early#0=2 s:10-20:early#0=1 w10:0-10:on_time#1=1"},
		{Tumble, Strategy{Trigger: leaf(Count, 2)}, "r1 r2 r3 r4 r5 e", "r2:0-10:early#0=2 e:0-10:on_time#1=3"},
		{Tumble, Strategy{Trigger: of(Sequence, of(Repeat, leaf(Period, 5), watermark), Forever(watermark)), Lateness: 9},
			"r1 c5 r2 w10 c10 r3 r4", "c5:0-10:early#0=1 w10:0-10:on_time#1=1 r3:0-10:late#2=1 r4:0-10:late#3=1"},
		{Tumble, Strategy{Trigger: Forever(of(Any, leaf(Count, 2), leaf(Delay, 5)))}, "r1 r2 c3 r3 c5 c8", "r2:0-10:early#0=2 c8:0-10:early#1=1"},
		{Tumble, Strategy{Trigger: Forever(of(All, leaf(Count, 2), leaf(Delay, 5)))}, "r1 c5 r2 r3 r4 c10", "r2:0-10:early#0=2 c10:0-10:early#1=2"},
		{Tumble, Strategy{Trigger: Trigger{Kind: MostlyInTime, Percentile: 100}}, "r5 r2 r12 r13 r3 e",
			"r13:0-10:early#0=2 e:0-10:on_time#1=1 e:10-20:on_time#0=2"},
		{Session, Strategy{Trigger: OnTime()}, "r0 r18 r9 r28 w10 w28 r27 e", "w28:0-28:on_time#0=3 e:28-38:on_time#0=1"},
		{Session, Strategy{Trigger: Forever(leaf(Count, 3))}, "r18 r18 r18 r18 r0 r9", "r18:18-28:early#0=3 r9:0-28:early#1=3"},
		{Session, Strategy{Trigger: Forever(leaf(Delay, 5))}, "r18 c2 r0 c4 r9 c5 c7", "c5:0-28:early#0=3"},
		{Session, Strategy{Trigger: of(AfterWatermark, never, everyRow), Lateness: 50}, "r0 w12 r1 r5 w15",
			"w12:0-10:on_time#0=1 r1:0-11:late#1=1 w15:0-15:on_time#2=1"},
		{Session, Strategy{Trigger: of(Sequence, everyRow, watermark)}, "r0 r0 r1", "r0:0-10:early#0=1 r1:0-11:early#1=2"},
	} {
		o := newOwner(test.strategy, test.kind)
		for event := range strings.FieldsSeq(test.events) {
			o.play(event)
		}
		if got := strings.Join(o.panes, " "); got != test.panes {
			t.Errorf("%s %s on %s:\n got %s\nwant %s", test.kind, test.strategy.Trigger, test.events, got, test.panes)
		}
	}
}

func randomTrigger(r *rand.Rand, depth int) Trigger {
	if depth == 0 || r.IntN(4) == 0 {
		return Trigger{Kind: Watermark + TriggerKind(r.IntN(5)), Amount: 1 + r.Int64N(4), Percentile: 75}
	}
	return of(Repeat+TriggerKind(r.IntN(4)), randomTrigger(r, depth-1), randomTrigger(r, depth-1))
}

func TestNoTriggerLosesARowOrKeepsAWindow(t *testing.T) {
	for seed := range 1000 {
		r := seeded(seed)
		triggers := []Trigger{randomTrigger(r, 3), leaf(Changes, 0), of(AfterWatermark, randomTrigger(r, 0), leaf(Count, 2))}
		strategy := Strategy{Trigger: triggers[max(r.IntN(5)-2, 0)], Lateness: 12 * r.Int64N(3), AlwaysOnTime: r.IntN(2) == 0}
		o := newOwner(strategy, []Kind{Tumble, Session}[r.IntN(2)])
		for now := range 80 {
			firings := o.play([]string{
				fmt.Sprint("r", 4*now+r.IntN(60)), fmt.Sprint("w", 4*now+r.IntN(30)), fmt.Sprint("c", now), "s",
			}[max(r.IntN(6)-2, 0)])
			if !slices.IsSortedFunc(firings, func(a, b Firing) int { return int(a.Window.End - b.Window.End) }) && o.guides == nil {
				t.Fatalf("seed %d: firings out of order: %v", seed, firings)
			}
			for id := range uint32(len(o.flags)) {
				if o.IsOpen(id) && Expired(o.Window(id).End, o.Watermark(), strategy.Lateness) {
					t.Fatalf("seed %d: %v is open at watermark %d", seed, o.Window(id), o.Watermark())
				}
			}
		}
		if o.play("e"); o.emitted != o.accepted {
			t.Fatalf("seed %d: %s emitted %d of %d rows", seed, strategy.Trigger, o.emitted, o.accepted)
		}
	}
}

func TestAGrowingSessionSetsFewTimers(t *testing.T) {
	o := newOwner(Strategy{Trigger: Trigger{Kind: MostlyInTime, Percentile: 90}}, Session)
	for at := range 1000 {
		o.play(fmt.Sprint("r", at))
	}
	if timers := len(o.guides[0].waiting.entries); timers > 2 {
		t.Errorf("one session has %d timers", timers)
	}
}

func TestTheGlobalWindowEndsWithTheInput(t *testing.T) {
	p := NewPanes(Strategy{Trigger: OnTime()})
	p.Open(0, Global)
	p.AddEach([]uint32{0, 0})
	p.AdvanceWatermark(MaxTime - 1)
	p.Finish()
	if got, want := p.TakeFirings(), (Firing{Window: Global, Timing: OnTimePane, Emit: true, Expired: true}); !slices.Equal(got, []Firing{want}) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
