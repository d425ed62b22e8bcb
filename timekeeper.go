package flowsql

import (
	"context"

	"github.com/flowsql/flowsql/window"
)

// keepTime does what the clock alone causes: it fires the timers of views, and removes rows that are past their retention.
func (e *Engine) keepTime(ctx context.Context) {
	for {
		// A commit between these two lines finds the alarm unset, and so rearms it.
		e.alarm.Store(window.MaxTime)
		e.alarm.Store(e.nextAlarm())
		select {
		case <-e.clock.after(e.alarm.Load()):
			// It writes nothing that could conflict, and has no client to tell.
			if e.tick(ignore) != nil && e.store.Err() != nil {
				return
			}
		case <-e.rearm:
		case <-ctx.Done():
			return
		}
	}
}

// rearmIfEarlier follows each commit, which may have set a timer.
func (e *Engine) rearmIfEarlier() {
	if e.nextAlarm() < e.alarm.Load() {
		signal(e.rearm)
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
	if due, expires := e.store.NextExpiry(); expires && due <= e.clock.now() {
		if err := e.store.Expire(e.clock.now()); err != nil {
			return err
		}
		e.checkpoints.request(false)
	}
	for _, v := range e.currentViews() {
		if v.sink != nil {
			signal(v.sink.nudge) // Its patience follows the clock, which may have been moved by hand.
		}
	}
	return e.commit(e.store.Begin(), &e.clock, nil, notice)
}
