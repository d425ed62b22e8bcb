// Package format finds a format by its name or by a file's extension, and makes its readers and
// writers from the options of a WITH list or of COPY. The formats themselves are under connector/internal/format.
//
// Option names are in lower case. An option without a value, such as COPY's HEADER, has the
// value "" or "true"; a list of columns is their names joined by commas, or "*".
//
// Nothing here is safe for concurrent use, except that morsels may be decoded at the same time.
package format

import (
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/connector/internal/format/csv"
	"github.com/flowsql/flowsql/connector/internal/format/geojson"
	"github.com/flowsql/flowsql/connector/internal/format/ipc"
	"github.com/flowsql/flowsql/connector/internal/format/json"
	"github.com/flowsql/flowsql/connector/internal/format/lines"
	"github.com/flowsql/flowsql/connector/internal/format/parquet"
	"github.com/flowsql/flowsql/connector/internal/format/pgcopy"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// format has the makers of one format. Each reports bad options through connector.Options.
type format struct {
	// tableReader is nil where only COPY can read the format.
	tableReader func(options *connector.Options) codec.Reader
	// copyReader is nil where COPY reads the format as a table does.
	copyReader func(options *connector.Options, columns []vector.Field, fromClient bool) codec.Opener
	// A format has an encoder if its rows can be sent one by one, and otherwise a writer.
	encoder func(options *connector.Options, columns []vector.Field, zone *time.Location) codec.RowEncoder
	writer  func(w io.Writer, options *connector.Options, columns []vector.Field) (codec.Writer, error)
}

var formats = map[string]format{
	"csv":  delimited(csv.CopyCSV, csv.NewReader),
	"text": delimited(csv.CopyText, lines.NewReader),
	"json": {tableReader: json.NewReader, encoder: json.NewEncoder},

	"binary":  {copyReader: binaryReader, encoder: pgcopy.NewEncoder},
	"parquet": {tableReader: parquet.NewReader, writer: parquet.NewWriter},
	"arrow":   {tableReader: ipc.NewReader, writer: ipc.NewWriter},
	"geojson": {tableReader: geojson.NewReader, writer: geojson.NewWriter},
}

// delimited returns a format that means one thing to COPY, and another to a table.
func delimited(flavor csv.Flavor, tableReader func(*connector.Options) codec.Reader) format {
	return format{
		tableReader: tableReader,
		copyReader: func(options *connector.Options, columns []vector.Field, fromClient bool) codec.Opener {
			return csv.NewCopyReader(flavor, options, columns, fromClient)
		},
		encoder: func(options *connector.Options, columns []vector.Field, zone *time.Location) codec.RowEncoder {
			return csv.NewEncoder(flavor, options, columns, zone)
		},
	}
}

func binaryReader(options *connector.Options, columns []vector.Field, _ bool) codec.Opener {
	return pgcopy.NewReader(options, columns)
}

// IsBinary reports whether the options of a COPY name PostgreSQL's binary format.
func IsBinary(options map[string]string) bool { return strings.EqualFold(options["format"], "binary") }

// NewFileReader returns the reader of an external table's files, given the path of one.
// It serves the connectors, and is the last to read their options.
func NewFileReader(path string, options *connector.Options) (codec.Reader, error) {
	if err := RefuseOtherCompression(path); err != nil {
		return nil, err
	}
	implied := Implied(path)
	if implied == "" && !options.Has("format") {
		if err := refuseOtherFormat(path); err != nil {
			return nil, err
		}
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "cannot tell the format of %q from its name", path).
			WithHint("Add the option format, which is one of %s.", strings.Join(names(), ", "))
	}
	f, err := find(options, implied)
	if err != nil {
		return nil, err
	}
	if f.tableReader == nil {
		return nil, sqlerr.Unsupported("the binary format for an external table").WithHint("Load the file with COPY.")
	}
	reader := f.tableReader(options)
	return reader, options.Finish()
}

func find(options *connector.Options, fallback string) (format, error) {
	name := strings.ToLower(options.String("format", fallback))
	f, found := formats[name]
	switch {
	case found:
		return f, nil
	case name == "avro":
		return f, sqlerr.Unsupported("the %s format", name).WithHint("Use one of %s.", strings.Join(names(), ", "))
	}
	return f, sqlerr.New(sqlerr.InvalidParameterValue, "format %q not recognized", name).
		WithHint("Use one of %s.", strings.Join(names(), ", ")).Suggest(name, names())
}

func names() []string { return slices.Sorted(maps.Keys(formats)) }
