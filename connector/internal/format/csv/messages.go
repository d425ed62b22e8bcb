package csv

import (
	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/block"
	"github.com/flowsql/flowsql/connector/internal/cell"
	"github.com/flowsql/flowsql/connector/internal/codec"
)

// NewMessageReader returns what makes the decoders of messages that are one record
// each, without its line end. The fields are the columns in order, and nothing is guessed.
func NewMessageReader(options *connector.Options) func(codec.Request) block.MessageDecoder {
	d, style := dialectFrom(options, tableCSV), cell.StyleFrom(options)
	d.lineEnd = "\n"
	return func(request codec.Request) block.MessageDecoder {
		l := &layout{dialect: d, plan: cell.NewPlan(request)}
		for i, f := range request.Fields {
			l.targets = append(l.targets, target{name: f.Name, slot: l.slotOf(i), quotedNull: !f.Type.Kind.IsString()})
		}
		for i := range l.plan.Columns {
			l.plan.Columns[i].Style = &style
		}
		return l.decodeMessages
	}
}

func (l *layout) decodeMessages(b *block.Block, ends []int) (connector.Chunk, error) {
	t := l.plan.NewTable(b, len(l.plan.Columns)+1, l.delimiter, l.quote)
	d := &decoder{layout: l, table: t, text: b.Text, special: l.quote}
	start := t.Start
	for i := 0; i < len(ends) && !t.Failed(); i++ {
		t.End = ends[i] // An open quote must not reach into the next message.
		next, isRow := d.quickRow(start)
		if !isRow {
			next, isRow = d.generalRow(start)
		}
		if isRow && next < t.End {
			t.Reject(start, t.End, "", malformed("the message has more than one CSV record").WithHint("A value with a line break in it needs quotes."))
		} else if isRow && t.EndRow(start, t.End) {
			t.Flush(cell.Convert)
		}
		start = t.End + 1
	}
	return t.Finish(cell.Convert)
}
