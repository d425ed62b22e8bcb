package file

import (
	"context"
	"io"
	"sync"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/internal/sqlerr"
)

// feed passes on the splits that its goroutines find.
type feed struct {
	connector.Watcher
	ctx     context.Context // Ends with Close.
	cancel  context.CancelFunc
	workers sync.WaitGroup

	mutex sync.Mutex
	fresh []connector.Split
	err   error
}

func newFeed(watcher connector.Watcher) *feed {
	f := &feed{Watcher: watcher}
	f.ctx, f.cancel = context.WithCancel(context.Background())
	return f
}

// start runs work in the background. Its error ends the query.
func (f *feed) start(work func() error) {
	f.workers.Go(func() {
		var err error
		defer func() { f.publish(nil, err) }()
		defer sqlerr.Recover(&err)
		err = work()
	})
}

// publish offers some splits, and unless it is nil the error that follows them.
func (f *feed) publish(splits []connector.Split, err error) {
	if len(splits) == 0 && err == nil {
		return
	}
	f.mutex.Lock()
	if f.fresh = append(f.fresh, splits...); f.err == nil {
		f.err = err
	}
	f.mutex.Unlock()
	f.Wake()
}

func (f *feed) Splits() (splits []connector.Split, err error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	splits, f.fresh = f.fresh, nil
	return splits, f.err
}

func (f *feed) Close() {
	f.cancel()
	f.workers.Wait()
	for _, unused := range f.fresh {
		_ = unused.Close() // It was never read.
	}
}

// pump is a split that never waits, made of morsels that may.
type pump struct {
	name   string
	feed   *feed
	ctx    context.Context // Ends with Close.
	cancel context.CancelFunc
	ready  chan connector.Morsel
	err    error // Set before ready is closed.
}

func (f *feed) newPump(name string) *pump {
	p := &pump{name: name, feed: f, ready: make(chan connector.Morsel, 4)}
	p.ctx, p.cancel = context.WithCancel(f.ctx)
	return p
}

// run passes on the morsels, as fast as they are taken, until their end or Close.
func (p *pump) run(morsels codec.Morsels) {
	defer p.feed.Wake()
	defer close(p.ready)
	defer sqlerr.Recover(&p.err)
	for {
		var morsel connector.Morsel
		if morsel, p.err = morsels.Next(); p.err != nil {
			return
		}
		select {
		case p.ready <- morsel:
			p.feed.Wake()
		case <-p.ctx.Done():
			p.err = io.ErrClosedPipe
			return
		}
	}
}

func (p *pump) Name() string { return p.name }

func (p *pump) Next() (connector.Morsel, error) {
	select {
	case morsel, isOpen := <-p.ready:
		if !isOpen {
			return nil, p.err
		}
		return morsel, nil
	default:
		return nil, nil
	}
}

func (p *pump) Close() error {
	p.cancel()
	return nil
}
