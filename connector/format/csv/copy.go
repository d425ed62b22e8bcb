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
}

// NewCopyReader returns what opens the input of a COPY FROM, whose fields are the columns in order.
func NewCopyReader(flavor Flavor, options *connector.Options, columns []vector.Field) codec.Opener {
	r := &copyReader{
		dialect:      dialectFrom(options, flavor),
		encoding:     block.EncodingFrom(options),
		matchHeader:  strings.EqualFold(options.String("header", ""), "match"),
		forceNotNull: columnsIn(options, "force_not_null", columns),
		forceNull:    columnsIn(options, "force_null", columns),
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
		}
		if first.err != nil {
			return nil, sqlerr.From(first.err).In("%s, line 1", in.Name)
		}
		cutter.Skip(len(text), l.framing())
	}
	return cutter.Morsels(l.framing(), l.decode), nil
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
