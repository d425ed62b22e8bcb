// Package json reads and writes JSON Lines: one object on each line, whose keys name columns.
// A file that is an array of objects, or whose objects are spread over lines, reads the same way.
//
// Every byte is checked, also in values that no query uses. A reader is immutable and safe for
// concurrent use; the batches it makes share no memory with the input.
package json

import (
	"bufio"
	"bytes"
	"io"
	"strings"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/block"
	"github.com/flowsql/flowsql/connector/internal/cell"
	"github.com/flowsql/flowsql/connector/internal/codec"
)

type reader struct {
	encoding block.Encoding
	style    cell.Style
}

// NewReader returns the reader with the given options.
func NewReader(options *connector.Options) codec.Reader {
	return &reader{encoding: block.EncodingFrom(options), style: cell.TimeStyleFrom(options)}
}

func (r *reader) EstimateRows(file codec.Input) int64 {
	lines, objects := block.EstimateRecords(file.File, '\n'), block.EstimateRecords(file.File, '}')
	if lines*block.Size/16 <= file.File.Size() { // All on one line, so probably an array.
		return objects
	}
	return min(lines, objects)
}

func (r *reader) Open(in codec.Input, request codec.Request) (codec.Morsels, error) {
	text, style := bufio.NewReader(r.encoding.Decode(in.FromStart())), r.style
	if style.DateOrder == "" {
		var err error
		if text, style.DateOrder, err = evidentDateOrder(text); err != nil {
			return nil, err
		}
	}
	plan := planFor(request, &style)
	plan.WholeFloats = true
	return r.morsels(in, text, newSchema(plan, codec.Names(request.Fields)).decode)
}

func planFor(request codec.Request, style *cell.Style) *cell.Plan {
	plan := cell.NewPlan(request)
	for i, column := range plan.Columns {
		if !column.Type.Kind.IsNumber() { // JSON has its own way to spell those.
			plan.Columns[i].Style = style
		}
	}
	return plan
}

// evidentDateOrder returns the order that the dates at the start of a text agree on, if any, and a reader
// that is still at the start. It looks at a block's worth only if the first rows have a date with its year last.
func evidentDateOrder(text *bufio.Reader) (unread *bufio.Reader, order string, err error) {
	head, err := text.Peek(text.Size())
	if err != nil && err != io.EOF {
		return nil, "", err
	}
	var clues cell.Clues
	for piece := range bytes.SplitSeq(head, []byte(`"`)) {
		clues.Add(piece)
	}
	if clues.Dates && err == nil && text.Size() < block.Size {
		return evidentDateOrder(bufio.NewReaderSize(text, block.Size))
	}
	return text, clues.Style().DateOrder, nil
}

// morsels cuts an input, whose text is given, into blocks with an object on each line.
func (r *reader) morsels(in codec.Input, text *bufio.Reader, decode block.Decoder) (codec.Morsels, error) {
	head, err := text.Peek(text.Size())
	if err != nil && err != io.EOF {
		return nil, err
	}
	if isLines(head) && in.File != nil {
		return block.LineMorsels(in, r.encoding, decode)
	}
	from, framing := io.Reader(text), block.Lines
	if !isLines(head) {
		from, framing.LineBreak = &flattener{name: in.Name, from: text}, originalLineBreak
	}
	cutter, err := block.NewCutter(in.Name, from)
	if err != nil {
		return nil, err
	}
	return cutter.Morsels(framing, decode), nil
}

// isLines tells JSON Lines from an array, from objects that are indented over
// several lines, and from lines that end in a carriage return alone.
func isLines(head []byte) bool {
	head = bytes.TrimLeft(head, "\uFEFF \t\r\n")
	first, _, _ := bytes.Cut(head, []byte("\n"))
	line := strings.TrimSpace(string(first))
	return !strings.HasPrefix(line, "[") && line != "{" && !strings.Contains(line, "}\r{")
}
