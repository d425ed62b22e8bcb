package file

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/format"
	"github.com/flowsql/flowsql/connector/internal/changelog"
	"github.com/flowsql/flowsql/connector/internal/object"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// sink writes a file for each commit: under a hidden name at first, which Commit changes to the one that readers see.
type sink struct {
	path         string // Of the directory, as the user gave it.
	dir          directory
	output       connector.Output
	columns      []vector.Field // Those of the files.
	options      map[string]string
	extension    string
	rollSize     int64
	rollInterval time.Duration
}

// newSink writes nothing until Open.
func newSink(access Access, options map[string]string, output connector.Output) (*sink, error) {
	s := &sink{output: output, columns: output.Columns, options: map[string]string{"format": cmp.Or(format.Implied(options["path"]), "csv")}}
	if maps.Copy(s.options, options); strings.EqualFold(s.options["format"], "csv") {
		if _, isGiven := options["header"]; !isGiven {
			s.options["header"] = "true"
		}
	}
	if output.ShowsOp {
		withOp, err := changelog.WithOpColumn(s.columns)
		if err != nil {
			return nil, err
		}
		s.columns = withOp
	}
	given := connector.NewOptions(s.options)
	s.path, s.extension = given.String("path", ""), given.Choice("format", "csv", "json", "parquet")
	if !format.IsColumnar(s.extension) {
		s.extension += format.CompressionFrom(given).Extension()
	}
	if object.IsURL(s.path) {
		s.options = withoutStoreOptions(s.options)
	}
	s.rollSize, s.rollInterval = sizeOption(given, "roll_size", "128MB"), given.Duration("roll_interval", 10*time.Second)
	if s.rollInterval == 0 {
		given.Fail(sqlerr.New(sqlerr.InvalidParameterValue, "roll_interval must be more than zero"))
	}
	if err := given.Err(); err != nil {
		return nil, err
	}
	trial, err := s.newEncoder(io.Discard)
	if err == nil {
		err = trial.Close()
	}
	if err == nil {
		err = s.findDirectory(access, given)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (s *sink) newEncoder(to io.Writer) (format.Writer, error) {
	given := connector.NewOptions(s.options)
	for _, own := range []string{"connector", "path", "roll_size", "roll_interval"} {
		given.Has(own)
	}
	return format.NewFileWriter(to, given, s.columns, s.output.Zone)
}

func (s *sink) findDirectory(access Access, given *connector.Options) (err error) {
	switch {
	case !given.Has("path"):
		return sqlerr.New(sqlerr.InvalidParameterValue, `the file connector needs the option "path"`).
			WithHint("Add path = 'name', the directory for the sink's files.")
	case strings.Contains(s.path, "*"):
		return sqlerr.New(sqlerr.InvalidParameterValue, "a sink's path is a directory, not a pattern").
			WithHint("Name the directory, and give the kind of file as the option format.")
	case !object.IsURL(s.path):
		s.dir, err = newDiskDirectory(access, s.path)
		return err
	case s.rollSize > maxObjectRoll:
		return sqlerr.New(sqlerr.InvalidParameterValue, "roll_size can be at most %dGB in object storage", maxObjectRoll>>30)
	}
	client, err := object.NewClient(s.path, given)
	s.dir = bucketDirectory{client, strings.TrimSuffix(s.path, "/") + "/"}
	return err
}

// maxObjectRoll leaves room for the rows that pass the size.
const maxObjectRoll = object.MaxCopy - 1<<30

var sizeUnits = map[string]float64{"": 1, "b": 1, "kb": 1 << 10, "mb": 1 << 20, "gb": 1 << 30, "tb": 1 << 40}

func sizeOption(options *connector.Options, name, fallback string) int64 {
	text := strings.TrimSpace(options.String(name, fallback))
	digits := strings.TrimRightFunc(text, unicode.IsLetter)
	number, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if size := number * sizeUnits[strings.ToLower(text[len(digits):])]; err == nil && size >= 1 && size < math.MaxInt64 {
		return int64(size)
	}
	options.Fail(sqlerr.New(sqlerr.InvalidParameterValue, "%s %q is not a positive size", name, text).WithHint("Give one such as '%s'.", fallback))
	return 0
}

// Open finishes the last commit and removes this sink's other hidden files, so it needs no row before last.Position.
func (s *sink) Open(ctx context.Context, last connector.Prepared) (connector.Writer, int64, error) {
	if err := s.dir.ready(last.Position == 0); err != nil {
		return nil, 0, err
	}
	names, err := s.dir.names(ctx, s.output.ID+"-", "."+s.output.ID+"-")
	if err != nil {
		return nil, 0, err
	}
	next := s.nameAt(last.Position)
	if i := slices.IndexFunc(names, func(name string) bool { return strings.HasPrefix(name, s.output.ID+"-") && name >= next }); i >= 0 {
		return nil, 0, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "file %q in %q has rows that this sink has yet to write", names[i], s.path).
			WithHint("A later copy of this database wrote it. Move it and the sink's later files away, or replace the sink.")
	}
	for _, name := range names {
		switch {
		case !strings.HasPrefix(name, "."+s.output.ID+"-"):
		case name == string(last.Token):
			err = s.show(ctx, name)
		default:
			err = s.dir.remove(ctx, name)
		}
		if err != nil {
			return nil, 0, err
		}
	}
	// A prepared file that is no longer hidden was committed, wherever it is now, though perhaps not yet for good.
	if err := s.dir.sync(); err != nil {
		return nil, 0, err
	}
	return &sinkWriter{sink: s, first: last.Position}, last.Position, nil
}

// nameAt returns the name of the file whose first row is at a position. No position has more digits, so names sort in order.
func (s *sink) nameAt(position int64) string {
	return fmt.Sprintf("%s-%019d.%s", s.output.ID, position, s.extension)
}

// hiddenNameAt returns a name from which show can tell nameAt, and which no other attempt at that file has.
func (s *sink) hiddenNameAt(position int64) string {
	return "." + s.nameAt(position) + "." + rand.Text()
}

func (s *sink) show(ctx context.Context, hidden string) error {
	return s.dir.rename(ctx, hidden, strings.TrimSuffix(hidden[1:], filepath.Ext(hidden)))
}
