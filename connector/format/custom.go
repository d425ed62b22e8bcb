package format

import (
	"errors"
	"io"
	"strings"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// Custom is a format that is read and written from start to end. Paths, compression and object storage are the file connector's business.
type Custom struct {
	Extensions []string // Such as ".geojson".
	// NewReader and NewWriter read the format's options, and report faults through Options.Fail. Either may be nil.
	NewReader func(options *connector.Options) Reader
	NewWriter func(w io.Writer, options *connector.Options, columns []vector.Field) (Writer, error)
}

// Reader is a Custom format with its options. It must be safe for concurrent use.
type Reader interface {
	// Infer returns the columns of a file.
	Infer(file io.Reader) ([]vector.Field, error)
	// Read returns a function that gives a file's next rows, with just these columns, and then io.EOF.
	Read(file io.Reader, columns []vector.Field) (next func() (*vector.Batch, error), err error)
}

// Register adds a format under a name that none has. It must not run beside any other use of the package.
func Register(name string, custom Custom) error {
	name = strings.ToLower(name)
	if _, exists := formats[name]; exists {
		return sqlerr.New(sqlerr.DuplicateObject, "the format %q already exists", name)
	}
	formats[name] = custom.format(name)
	for _, extension := range custom.Extensions {
		extensions[strings.ToLower(extension)] = name
	}
	return nil
}

func (c Custom) format(name string) format {
	return format{
		tableReader: func(options *connector.Options) codec.Reader {
			if c.NewReader == nil {
				options.Fail(sqlerr.Unsupported("reading the format %s", name))
				return nil
			}
			return customReader{c.NewReader(options)}
		},
		writer: func(w io.Writer, options *connector.Options, columns []vector.Field) (codec.Writer, error) {
			if c.NewWriter == nil {
				return nil, sqlerr.Unsupported("writing the format %s", name)
			}
			writer, err := c.NewWriter(w, options, columns)
			if err == nil {
				err = options.Finish()
			}
			return writer, err
		},
	}
}

type customReader struct{ custom Reader }

func (r customReader) Infer(files []codec.Input) ([]vector.Field, error) {
	columns, err := r.custom.Infer(files[0].FromStart())
	return columns, within(files[0], err)
}

func (customReader) EstimateRows(file codec.Input) int64 {
	const typicalRow = 100
	if file.File == nil {
		return 0
	}
	return file.File.Size() / typicalRow
}

func (r customReader) Open(in codec.Input, request codec.Request) (codec.Morsels, error) {
	next, err := r.custom.Read(in.FromStart(), request.Fields)
	return codec.MorselsFunc(func() (connector.Morsel, error) {
		batch, err := next()
		if err != nil {
			return nil, within(in, err)
		}
		return connector.Chunk{Batches: []*vector.Batch{batch.Select(request.Columns)}}, nil
	}), within(in, err)
}

// within names the file in an error.
func within(in codec.Input, err error) error {
	if err == nil || err == io.EOF {
		return err
	}
	if _, hasCode := errors.AsType[*sqlerr.Error](err); !hasCode {
		err = sqlerr.New(sqlerr.DataException, "%v", err)
	}
	return sqlerr.From(err).In("%s", in.Name)
}
