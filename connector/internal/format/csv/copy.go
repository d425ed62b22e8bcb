package csv

import (
	"slices"
	"strings"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/block"
	"github.com/flowsql/flowsql/connector/internal/cell"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

type copyReader struct {
	dialect
	encoding                block.Encoding
	header, matchHeader     bool
	forceNotNull, forceNull []bool
	// advises is set for a file whose user may not know that COPY's rules are not a table's.
	advises bool
	// mayHaveHeader is set for a file whose user has not said whether it has one.
	mayHaveHeader bool
}

const (
	autoDetect     = "auto_detect"
	autoDetectHint = "COPY reads CSV by position and guesses nothing. To read a file as people and spreadsheets save it, add the option auto_detect."
)

// NewCopyReader returns what opens the input of a COPY FROM. Its fields are the columns in order, unless the
// option auto_detect has it read as a table's file. What a client sends gets only PostgreSQL's own errors.
func NewCopyReader(flavor Flavor, options *connector.Options, columns []vector.Field, fromClient bool) codec.Opener {
	if flavor == CopyCSV && options.Bool(autoDetect, false) {
		return NewReader(options)
	}
	r := &copyReader{
		advises:       flavor == CopyCSV && !fromClient && !options.Has(autoDetect),
		mayHaveHeader: !fromClient && !options.Has("header"),
		dialect:       dialectFrom(options, flavor),
		encoding:      block.EncodingFrom(options),
		matchHeader:   strings.EqualFold(options.String("header", ""), "match"),
		forceNotNull:  columnsIn(options, "force_not_null", columns),
		forceNull:     columnsIn(options, "force_null", columns),
	}
	r.header = r.matchHeader || options.Bool("header", false)
	if options.Has("force_quote") {
		options.Fail(notAvailable("COPY force quote only available using COPY TO"))
	}
	return r
}

func (r *copyReader) Open(in codec.Input, request codec.Request) (codec.Morsels, error) {
	cutter, err := block.NewCutter(in.Name, r.encoding.Decode(in.FromStart()))
	if err != nil {
		return nil, err
	}
	l := &layout{dialect: r.dialect, plan: cell.NewPlan(request)}
	l.general = slices.Contains(r.forceNotNull, true) || slices.Contains(r.forceNull, true)
	for i, f := range request.Fields {
		l.targets = append(l.targets, target{name: f.Name, slot: l.slotOf(i), neverNull: r.forceNotNull[i], quotedNull: r.forceNull[i]})
	}
	first, text, err := l.firstRecord(cutter)
	if err != nil {
		return nil, err
	}
	if r.header && string(text) != endMarker+l.lineEnd {
		if r.matchHeader {
			first.fail(matchHeader(first, request.Fields))
		} else if r.advises {
			first.fail(checkOrder(first, request.Fields))
		}
		if first.err != nil {
			return nil, sqlerr.From(r.advise(first.err)).In("%s, line 1", in.Name)
		}
		cutter.Skip(len(text), l.framing())
	}
	return cutter.Morsels(l.framing(), func(b *block.Block) (connector.Chunk, error) {
		chunk, err := l.decode(b)
		if err != nil && r.mayHaveHeader && strings.HasPrefix(sqlerr.From(err).Where, in.Name+", line 1, column ") {
			return chunk, sqlerr.From(err).WithHint("If line 1 names the columns, add the option header, as in COPY ... WITH (header).")
		}
		return chunk, r.advise(err)
	}), nil
}

func (r *copyReader) advise(err error) error {
	if err == nil || !r.advises || sqlerr.From(err).Hint != "" {
		return err
	}
	return sqlerr.From(err).WithHint(autoDetectHint)
}

// checkOrder refuses a header that names just the columns, but in another order. PostgreSQL would swap their values.
func checkOrder(header *record, columns []vector.Field) error {
	var given, wanted []string
	for i := range header.fields {
		given = append(given, strings.ToLower(strings.TrimSpace(string(header.value(i)))))
	}
	for _, column := range columns {
		wanted = append(wanted, strings.ToLower(column.Name))
	}
	if slices.Equal(given, wanted) || !slices.Equal(slices.Sorted(slices.Values(given)), slices.Sorted(slices.Values(wanted))) {
		return nil
	}
	return malformed("the header names the columns in another order").
		WithHint("Add the option auto_detect to load them by name, or auto_detect false to load them by position.")
}

// firstRecord reads until the first record is whole, which settles how lines end.
func (d *dialect) firstRecord(cutter *block.Cutter) (first *record, text []byte, err error) {
	for first = new(record); err == nil; err = cutter.Extend() {
		head, final := cutter.Head()
		d.lineEnd = ""
		if end := d.split(head, 0, first); final || end < len(head) {
			if d.lineEnd == "" {
				d.lineEnd = "\n"
			}
			return first, head[:end], nil
		}
	}
	return nil, nil, err
}

func matchHeader(header *record, columns []vector.Field) error {
	if len(header.fields) != len(columns) {
		return malformed("wrong number of fields in header line: got %d, expected %d", len(header.fields), len(columns))
	}
	for i, column := range columns {
		const mismatch = "column name mismatch in header line field %d: got "
		switch name := cell.Excerpt(header.value(i)); {
		case header.fields[i].null:
			return malformed(mismatch+`null value ("%s"), expected "%s"`, i+1, name, column.Name)
		case string(header.value(i)) != column.Name:
			return malformed(mismatch+`"%s", expected "%s"`, i+1, name, column.Name)
		}
	}
	return nil
}
