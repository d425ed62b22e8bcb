package file

import (
	"cmp"
	"context"
	"io"
	"sync"
	"sync/atomic"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/format"
	"github.com/flowsql/flowsql/connector/internal/block"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/connector/internal/wait"
	"github.com/flowsql/flowsql/internal/sqlerr"
)

// opener turns the files of one read into the inputs of their format.
type opener struct {
	store       store
	compression codec.Compression // Empty if each file's name decides.
	isColumnar  bool
	held        *atomic.Int32
}

const (
	localBuffer  = 512 << 10
	remoteBuffer = 8 << 20
	// eagerObjects is how many objects of one read get large buffers.
	eagerObjects = 8
)

func (o opener) compressionOf(e entry) codec.Compression {
	return cmp.Or(o.compression, format.ImpliedCompression(e.path))
}

// open returns a file's content, and what frees it.
func (o opener) open(ctx context.Context, e entry) (codec.Input, func(), error) {
	if err := format.RefuseOtherCompression(e.path); err != nil {
		return codec.Input{}, nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	in, release, err := o.store.open(ctx, e, o.held)
	if err != nil {
		cancel()
		return in, nil, err
	}
	var stages []*readAhead
	stream := func(from io.Reader, buffer int) {
		stages = append(stages, newReadAhead(from, buffer))
		in = codec.Input{Name: in.Name, Stream: stages[len(stages)-1]}
	}
	compression := o.compressionOf(e)
	if in.IsRemote && (!o.isColumnar || compression != codec.Uncompressed) {
		if o.held.Load() <= eagerObjects {
			stream(in.FromStart(), remoteBuffer)
		} else {
			stream(in.FromStart(), localBuffer)
		}
	}
	if compression != codec.Uncompressed {
		stream(compression.Decompress(in.Name, in.FromStart()), localBuffer)
	}
	return in, func() {
		cancel()
		for i := len(stages) - 1; i >= 0; i-- { // Each may be waiting for the one before it.
			stages[i].close()
		}
		release()
	}, nil
}

// split is one file, which is not opened until its first morsel is asked for.
type split struct {
	name      string
	isBare    bool
	start     func() (codec.Morsels, error)
	release   func()
	cancel    context.CancelFunc
	cancelled func() <-chan struct{} // Nil unless reading may have to wait.
}

func (o opener) newSplit(ctx context.Context, e entry, scan connector.Scan, read func(codec.Input) (codec.Morsels, error)) *split {
	s := &split{name: e.path}
	if ctx, s.cancel = context.WithCancel(ctx); e.info == nil {
		s.cancelled = scan.Cancelled
	}
	s.start = sync.OnceValues(func() (_ codec.Morsels, err error) {
		var in codec.Input
		if in, s.release, err = o.open(ctx, e); err != nil {
			return nil, err
		}
		return read(in)
	})
	return s
}

func (s *split) Name() string { return s.name }

func (s *split) Next() (connector.Morsel, error) {
	morsel, err := s.next()
	switch {
	case !s.isBare:
		return morsel, err
	case morsel == nil:
		return nil, adviseDefinition(err)
	}
	return bareMorsel{morsel}, err
}

func (s *split) next() (connector.Morsel, error) {
	if s.cancelled != nil {
		defer wait.CancelOn(s.cancelled(), s.cancel)()
	}
	morsels, err := s.start()
	if err != nil {
		return nil, err
	}
	return morsels.Next()
}

func (s *split) Close() error {
	if s.cancel(); s.release != nil {
		s.release()
		s.release = nil
	}
	return nil
}

// resume makes morsels go on from an offset, unless that is nil.
func resume(morsels codec.Morsels, name string, offset []byte) error {
	if offset == nil {
		return nil
	}
	if records, isText := morsels.(*block.Records); isText {
		return records.Resume(offset)
	}
	return errChanged(name, "has fewer rows than were read from it")
}

func errChanged(name, how string) *sqlerr.Error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "file %q %s", name, how).
		WithHint("A stream's input may only be added to while a query reads it.")
}

// endedSplit has no more rows. Its error is io.EOF, or why they cannot be had.
type endedSplit struct {
	name string
	err  error
}

func (s endedSplit) Name() string                    { return s.name }
func (s endedSplit) Next() (connector.Morsel, error) { return nil, s.err }
func (endedSplit) Close() error                      { return nil }
