package csv

import (
	"bytes"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/block"
	"github.com/flowsql/flowsql/connector/internal/cell"
)

// layout says where the fields of one input go. The table has a slot for
// each column, and one more into which the unwanted fields fall.
type layout struct {
	dialect
	plan      *cell.Plan
	targets   []target
	skipBlank bool
	totals    string // What becomes of a row that is called a total, if anything.
	// general is set where options ask for more than the decoder's quick loop does.
	general bool
}

// target is what becomes of one field of each record.
type target struct {
	name       string
	slot       int
	neverNull  bool // The text for NULL stands for itself.
	quotedNull bool // The text for NULL means NULL in quotes too.
}

func (l *layout) slotOf(source int) int {
	if slot := l.plan.Find(source); slot >= 0 {
		return slot
	}
	return len(l.plan.Columns)
}

// decoder decodes one block.
type decoder struct {
	*layout
	table   *cell.Table
	text    []byte // The table's text as it was at first, with the margin.
	special byte   // The quote, or the backslash.
	record  record
}

func (l *layout) decode(b *block.Block) (connector.Chunk, error) {
	d := &decoder{layout: l, text: b.Text, special: l.quote}
	if l.flavor == CopyText {
		d.special = '\\'
	}
	t := l.plan.NewTable(b, len(l.plan.Columns)+1, l.delimiter, d.special)
	d.table = t
	for position := t.Start; position < t.End && !t.Failed(); {
		next, isRow := 0, false
		if !l.general {
			next, isRow = d.quickRow(position)
		}
		if !isRow {
			next, isRow = d.generalRow(position)
		}
		if isRow && t.EndRow(position, next) {
			t.Flush(cell.Convert)
		}
		position = next
	}
	return t.Finish(cell.Convert)
}

// quickRow sets the cells of a record by jumping from mark to mark. It gives
// up on one that has escapes or control characters, or anything wrong.
func (d *decoder) quickRow(start int) (next int, ok bool) {
	t := d.table
	text, found, cells, capacity := d.text, t.Marks, t.Cells[t.Rows:], t.Capacity
	position, emptyIsNull := start, d.null == "" || d.flavor == tableCSV
	for i := range d.targets {
		end := found.Next(position)
		c, after := cell.At(position, end), byte(block.Word(text, end))
		switch size := end - position; {
		case after == d.special:
			if c, end, ok = d.specialField(position, end); !ok {
				return 0, false
			}
			after = text[end]
		case size == 0 && emptyIsNull, size == len(d.null) && string(text[position:end]) == d.null:
			c = cell.Cell{}
		}
		cells[d.targets[i].slot*capacity] = c
		if after != d.delimiter {
			if i+1 < len(d.targets) || d.skipBlank && d.mayBeBlank(start, end) {
				return 0, false
			}
			return d.afterLineEnd(end)
		}
		position = end + 1
	}
	return 0, false
}

func (d *decoder) mayBeBlank(start, end int) bool {
	for _, c := range d.text[start:end] {
		if c > ' ' && c != d.delimiter && c != d.quote {
			return false
		}
	}
	return true
}

// specialField reads a field in which a quote or a backslash is the first mark,
// if it is just a quoted string without escapes, or the text for NULL.
func (d *decoder) specialField(start, mark int) (c cell.Cell, end int, ok bool) {
	if mark != start {
		return c, 0, false
	}
	found, limit := d.table.Marks, d.table.End
	end = found.Next(start + 1)
	if d.flavor == CopyText {
		return c, end, end > start+1 && string(d.text[start:end]) == d.null
	}
	for ; d.text[end] != d.quote; end = found.Next(end + 1) {
		if end == limit || d.text[end] == 0 {
			return c, 0, false
		}
	}
	inside := d.text[start+1 : end]
	mayBeNull := d.flavor == tableCSV && (len(inside) == 0 || string(inside) == d.null)
	return cell.At(start+1, end), end + 1, !mayBeNull && (d.escape == d.quote || bytes.IndexByte(inside, d.escape) < 0)
}

func (d *decoder) afterLineEnd(end int) (next int, ok bool) {
	switch c := d.text[end]; {
	case end == d.table.End:
		return end, true
	case len(d.lineEnd) == 1 && c == d.lineEnd[0]:
		return end + 1, true
	case c == '\r' && d.text[end+1] == '\n' && end+1 < d.table.End:
		return end + 2, d.lineEnd == "\r\n" || d.flavor == tableCSV
	}
	return 0, false
}

// generalRow sets the cells of any record, or rejects it.
func (d *decoder) generalRow(start int) (next int, isRow bool) {
	t, r := d.table, &d.record
	next = d.split(d.text[:t.End], start, r)
	if bytes.IndexByte(d.text[start:next], 0) >= 0 {
		r.fail(cell.CheckEncoding(d.text[start:next]))
	}
	if r.err == nil && (d.skipBlank && r.filled() == 0 || d.totals == skipTotals && r.isTotal()) {
		t.DropRow()
		return next, false
	}
	if d.totals == rejectTotals && r.isTotal() {
		r.fail(totalRowError())
	}
	if r.fail(d.checkCount(r)); r.err != nil {
		t.Reject(start, next, "", r.err)
		return next, false
	}
	for i, to := range d.targets {
		f, value, c := r.fields[i], r.value(i), cell.Cell{}
		isNull := f.null && !to.neverNull
		if f.quoted && to.quotedNull {
			isNull = string(value) == d.null || d.flavor == tableCSV && len(value) == 0
		}
		if !isNull && to.slot < len(t.Columns) {
			c = t.Keep(value)
		}
		t.Cells[to.slot*t.Capacity+t.Rows] = c
	}
	return next, true
}

func (d *decoder) checkCount(r *record) error {
	count := len(r.fields)
	for d.flavor == tableCSV && count > len(d.targets) && len(r.value(count-1)) == 0 {
		count-- // Some programs end each row with a delimiter.
	}
	if count == len(d.targets) {
		return nil
	}
	err := malformed("extra data after last expected column")
	if count < len(d.targets) {
		err = malformed("missing data for column %q", d.targets[count].name)
	}
	if d.flavor == tableCSV {
		err = err.WithDetail("The number of fields is %d, not %d.", count, len(d.targets)).
			WithHint("A value with %q in it needs quotes. To set such rows aside, use on_error = 'skip'.", d.delimiter)
	}
	return err
}
