package file

import (
	"context"
	"io"
	"sync/atomic"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/format"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/connector/internal/wait"
	"github.com/flowsql/flowsql/vector"
)

// Load reads what COPY FROM names: a file, a directory, a pattern, a URL or a pipe. It passes each file's split to use, and then closes it.
func (a Access) Load(path string, options map[string]string, columns []vector.Field, scan connector.Scan, use func(connector.Split) error) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if scan.Context != nil {
		defer wait.CancelOn(scan.Context.Done, cancel)()
	}
	if _, err := format.ForPath(path, options); err != nil {
		return err
	}
	from, err := storeOf(a, path, connector.NewOptions(options))
	if err != nil {
		return err
	}
	if _, isBucket := from.(bucket); isBucket {
		options = withoutStoreOptions(options)
	} else {
		from = loadedDisk{disk{a}}
	}
	if err := forAnyFormat(path, func(name string) error {
		_, _, err := copyReaderFor(name, from, options, columns)
		return err
	}); err != nil {
		return err
	}
	entries, err := listSome(ctx, from, path)
	if err != nil {
		return err
	}
	for _, e := range entries {
		reader, files, err := copyReaderFor(e.path, from, options, columns)
		if err != nil {
			return err
		}
		next := files.newSplit(ctx, e, scan, func(in codec.Input) (codec.Morsels, error) {
			return reader.Open(in, codec.NewRequest(scan, columns, false))
		})
		err = use(next)
		if _ = next.Close(); err != nil { // It was only read.
			return err
		}
	}
	return nil
}

func copyReaderFor(path string, from store, options map[string]string, columns []vector.Field) (codec.Opener, opener, error) {
	completed, err := format.ForPath(path, options)
	if err != nil {
		return nil, opener{}, err
	}
	given := connector.NewOptions(completed)
	files := opener{from, format.CompressionFrom(given), format.IsColumnar(completed["format"]), new(atomic.Int32)}
	reader, err := format.NewCopyReader(given, columns)
	return reader, files, err
}

// loadedDisk also opens pipes and devices, which COPY reads just once.
type loadedDisk struct{ disk }

func (d loadedDisk) list(ctx context.Context, path string) ([]entry, error) {
	if p, err := d.pipeAt(path); p != nil || path == standardInput {
		return []entry{{path: path}}, err
	}
	return d.disk.list(ctx, path)
}

func (d loadedDisk) open(ctx context.Context, e entry, held *atomic.Int32) (codec.Input, func(), error) {
	if e.info != nil && e.info.Mode().IsRegular() {
		return d.disk.open(ctx, e, held)
	}
	var (
		stream io.ReadCloser
		err    error
	)
	if p := d.pipes.standard(e.path); p != nil {
		stream, err = p.take(ctx.Done)
	} else {
		stream, err = d.Open(e.path)
	}
	if err != nil {
		return codec.Input{}, nil, err
	}
	return codec.Input{Name: e.path, Stream: stream}, func() { _ = stream.Close() }, nil
}
