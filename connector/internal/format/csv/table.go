package csv

import (
	"io"
	"slices"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/block"
	"github.com/flowsql/flowsql/connector/internal/cell"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// tableReader reads the CSV files of an external table. What its options leave open, each file's start decides.
type tableReader struct {
	dialect
	encoding   block.Encoding
	style      cell.Style
	delimiters []byte // Those to try.
	header     bool
	headerRows int // Zero if not given.
	totals     string
	skipRows   int
	skipBlank  bool
	// Whether these options were given, in which case they are not second-guessed.
	headerGiven, skipRowsGiven, trimGiven bool
}

// NewReader returns the reader of an external table, with the given options.
func NewReader(options *connector.Options) codec.Reader {
	r := &tableReader{
		dialect: dialectFrom(options, tableCSV), encoding: block.EncodingFrom(options), style: cell.StyleFrom(options),
		header: options.Bool("header", true), headerGiven: options.Has("header"),
		headerRows: options.Count("header_rows", 0), totals: options.Choice("total_rows", keepTotals, skipTotals),
		skipRows: options.Count("skip_rows", 0), skipRowsGiven: options.Has("skip_rows"),
		skipBlank: options.Bool("skip_blank_rows", true), trimGiven: options.Has("trim"),
	}
	r.trim, r.delimiters = options.Bool("trim", false), []byte{r.delimiter}
	if r.trim && r.delimiter == ' ' {
		options.Fail(notAvailable("trim cannot be used with a space as the delimiter"))
	}
	if options.Has("header_rows") && (!r.header || r.headerRows < 1 || r.headerRows > titleRecords) {
		options.Fail(sqlerr.New(sqlerr.InvalidParameterValue, "header_rows must be from 1 to %d, and needs a header", titleRecords))
	}
	if !options.Has("delimiter") {
		r.delimiters = slices.DeleteFunc([]byte(",;\t|"), func(c byte) bool { return c == r.quote })
	}
	return r
}

func (r *tableReader) EstimateRows(file codec.Input) int64 {
	return block.EstimateRecords(file.File, '\n')
}

func (r *tableReader) Open(in codec.Input, request codec.Request) (codec.Morsels, error) {
	cutter, s, err := r.sniff(in, request.Fields)
	if err != nil {
		return nil, err
	}
	if s == nil {
		return codec.MorselsFunc(func() (connector.Morsel, error) { return nil, io.EOF }), nil
	}
	l := &layout{dialect: s.dialect, plan: cell.NewPlan(request), skipBlank: r.skipBlank}
	l.plan.WholeFloats = true
	for _, name := range s.names {
		l.targets = append(l.targets, target{name: name, slot: len(l.plan.Columns)})
	}
	styles, allQuoted := s.styles(r.style), s.quotesEverything()
	if l.totals, err = r.totalsOf(in, s, styles); err != nil {
		return nil, err
	}
	l.general = s.trim || l.totals != ""
	for slot, column := range l.plan.Columns {
		i := s.positions[column.Source]
		l.targets[i].slot, l.targets[i].quotedNull = slot, allQuoted || !column.Type.Kind.IsString()
		l.plan.Columns[slot].Style = &styles[i].Style
	}
	cutter.Skip(s.dataStart, l.framing())
	return cutter.Morsels(l.framing(), l.decode), nil
}

// totalsOf returns what to do with a file's totals, or "" if they are rows like any other.
func (r *tableReader) totalsOf(in codec.Input, s *sample, styles []fieldStyle) (string, error) {
	switch r.totals {
	case skipTotals:
		return skipTotals, nil
	case keepTotals:
		return "", nil
	}
	tail, err := r.tail(in, s)
	if err == nil && s.endsInTotal(tail, styles) {
		return rejectTotals, nil
	}
	return "", err
}

// Infer takes the columns from the first file that has any, and their types from the start of each file.
func (r *tableReader) Infer(files []codec.Input) ([]vector.Field, error) {
	var (
		columns []vector.Field
		guesses []cell.Guess
	)
	for _, file := range files {
		_, s, err := r.sniff(file, columns)
		if err != nil {
			return nil, err
		}
		if s == nil {
			continue
		}
		if columns == nil {
			if len(s.positions) > codec.MaxColumns {
				return nil, codec.TooManyColumns(file)
			}
			for _, i := range s.positions {
				columns = append(columns, vector.Field{Name: s.names[i]})
			}
			guesses = make([]cell.Guess, len(columns))
		}
		styles := s.styles(r.style)
		totals, err := r.totalsOf(file, s, styles)
		if err != nil {
			return nil, err
		}
		s.guess(guesses, styles, r.style.DateOrder, totals == "")
	}
	if columns == nil {
		return nil, codec.NothingToInfer(files[0])
	}
	for i := range columns {
		columns[i].Type = guesses[i].Kind().Type()
	}
	return columns, nil
}
