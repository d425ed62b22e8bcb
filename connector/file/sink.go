package file

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/format"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
)

// sink writes a file for each commit: under a hidden name at first, which Commit changes to the one that readers see.
type sink struct {
	access       Access
	path         string // Of the directory, as the user gave it.
	dir          string // As the tree knows it.
	output       connector.Output
	columns      []vector.Field // Those of the files.
	options      map[string]string
	format       string
	rollSize     int64
	rollInterval time.Duration
}

// NewSink returns the sink that writes files into the directory that the option "path" names. It writes nothing until Open.
func NewSink(access Access, options map[string]string, output connector.Output) (connector.Sink, error) {
	s := &sink{access: access, output: output, columns: output.Columns, options: map[string]string{"format": "csv"}}
	if maps.Copy(s.options, options); strings.EqualFold(s.options["format"], "csv") {
		if _, isGiven := options["header"]; !isGiven {
			s.options["header"] = "true"
		}
	}
	if output.ShowsOp {
		if slices.ContainsFunc(s.columns, func(f vector.Field) bool { return f.Name == opColumn.Name }) {
			return nil, sqlerr.New(sqlerr.DuplicateColumn, `column "op" specified more than once`).
				WithHint("The files of this sink start with a column op of their own. Rename the query's with AS.")
		}
		s.columns = slices.Concat([]vector.Field{opColumn}, s.columns)
	}
	given := connector.NewOptions(s.options)
	s.path, s.format = given.String("path", ""), given.Choice("format", "csv", "json", "parquet")
	s.rollSize, s.rollInterval = sizeOption(given, "roll_size", "128MB"), durationOption(given, "roll_interval", "10 seconds")
	if err := given.Err(); err != nil {
		return nil, err
	}
	trial, err := s.newEncoder(io.Discard)
	if err == nil {
		err = trial.Close()
	}
	if err == nil {
		err = s.findDirectory(given.Has("path"))
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

var opColumn = vector.Field{Name: "op", Type: vector.Text.Type()}

func (s *sink) newEncoder(to io.Writer) (format.Writer, error) {
	given := connector.NewOptions(s.options)
	for _, own := range []string{"connector", "path", "roll_size", "roll_interval"} {
		given.Has(own)
	}
	return format.NewFileWriter(to, given, s.columns, s.output.Zone)
}

func (s *sink) findDirectory(isGiven bool) (err error) {
	if !isGiven {
		return sqlerr.New(sqlerr.InvalidParameterValue, `the file connector needs the option "path"`).
			WithHint("Add path = 'name', the directory for the sink's files.")
	}
	if s.dir, err = s.access.resolve(s.path); err != nil {
		return err
	}
	switch info, err := s.access.tree.Stat(s.dir); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return s.access.describe(err, "open directory", s.path)
	case !info.IsDir():
		return sqlerr.New(sqlerr.WrongObjectType, "%q is not a directory", s.path).WithHint("A sink writes many files, into a directory.")
	}
	return nil
}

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

func durationOption(options *connector.Options, name, fallback string) time.Duration {
	text := options.String(name, fallback)
	interval, err := datetime.ParseInterval([]byte(text))
	nanos := (float64(interval.Days)*24*3600e6 + float64(interval.Micros)) * 1e3
	if err != nil || interval.Months != 0 || nanos <= 0 || nanos >= math.MaxInt64 {
		options.Fail(sqlerr.New(sqlerr.InvalidParameterValue, "%s %q is not a positive length of time, in days or less", name, text).
			WithHint("Give one such as '%s'.", fallback))
	}
	return time.Duration(nanos)
}

// Open finishes the last commit and removes this sink's other hidden files, so it needs no row before last.Position.
func (s *sink) Open(_ context.Context, last connector.Prepared) (connector.Writer, int64, error) {
	if err := s.makeDirectory(s.dir); err != nil {
		return nil, 0, s.access.describe(err, "create directory", s.path)
	}
	names, err := s.list()
	if err != nil {
		return nil, 0, s.access.describe(err, "open directory", s.path)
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
			err = s.show(name)
		default:
			err = s.access.tree.Remove(s.inDirectory(name))
		}
		if err != nil {
			return nil, 0, s.errWriting(err)
		}
	}
	// A prepared file that is no longer hidden was committed, wherever it is now, though perhaps not yet for good.
	if err := s.sync(s.dir); err != nil {
		return nil, 0, s.errWriting(err)
	}
	return &sinkWriter{sink: s, first: last.Position}, last.Position, nil
}

func (s *sink) errWriting(err error) error {
	return s.access.describe(err, "write to directory", s.path)
}
