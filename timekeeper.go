package flowsql

import "github.com/flowsql/flowsql/window"

// keepTime does what the clock alone causes: it fires the timers of views, and removes rows that are past their retention.
func (e *Engine) keepTime() {
	for {
		// A commit between these two lines finds the alarm unset, and so rearms it.
		e.alarm.Store(window.MaxTime)
		e.alarm.Store(e.nextAlarm())
		select {
		case <-e.clock.after(e.alarm.Load()):
			_ = e.tick(func(*Error) {}) // It writes nothing that could conflict, and has no client to tell.
		case <-e.rearm:
		case <-e.closing:
			return
		}
	}
}

func (e *Engine) nextAlarm() int64 {
	next, expires := e.store.NextExpiry()
	if !expires {
		next = window.MaxTime
	}
	for _, v := range e.currentViews() {
		next = min(next, v.timer.Load())
	}
	return next
}

// tick brings the stored relations up to the engine's clock.
func (e *Engine) tick(notice func(*Error)) error {
	e.store.Expire(e.clock.now())
	return e.commit(e.store.Begin(), &e.clock, nil, notice)
}
