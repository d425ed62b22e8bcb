package web

import (
	"container/list"
	"strings"
	"time"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/pgtext"
)

const (
	// A frame has at most so many rows, and stops after the one that passes so many bytes.
	shownRows, shownBytes = 1000, 1 << 20
	shownCellBytes        = 8 << 10
	// maxLiveBytes bounds a result that retracts, all of whose rows must be kept.
	maxLiveBytes = 64 << 20
	rowOverhead  = 160
)

// A row is kept as one string, with a separator after each value. Text can have neither of these bytes.
const separator, null = "\x00", "\xff"

// heading describes a result, without its column op.
type heading struct {
	Columns    []column  `json:"columns"`
	Order      []sortKey `json:"order,omitempty"`
	Continuous bool      `json:"continuous"`
	Retracts   bool      `json:"retracts"`
	QueryID    int64     `json:"query_id,omitempty"`
}

type column struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	IsNumber bool   `json:"is_number"`
}

type sortKey struct {
	Column     int  `json:"column"`
	Descending bool `json:"descending"`
	NullsFirst bool `json:"nulls_first"`
}

func headingOf(result *flowsql.Result) *heading {
	h := &heading{Columns: []column{}, Continuous: result.Continuous, Retracts: result.Retracts, QueryID: result.QueryID()}
	for _, field := range result.Columns[opColumns(result):] {
		h.Columns = append(h.Columns, column{field.Name, field.Type.Name(), field.Type.Kind.IsNumber()})
	}
	for _, key := range result.Order() {
		h.Order = append(h.Order, sortKey{key.Column - opColumns(result), key.Descending, key.NullsFirst})
	}
	return h
}

func opColumns(result *flowsql.Result) int {
	if result.HasOp() {
		return 1
	}
	return 0
}

// frame is what there is to show of a result: the first rows of a batch query, and the latest of a continuous one.
type frame struct {
	Rows    []shownRow `json:"rows"` // A continuous query's are newest first.
	Total   int64      `json:"total"`
	Changes int64      `json:"changes"`
}

type shownRow struct {
	ID    int64     `json:"id"` // Each added row has a new one.
	Cells []*string `json:"cells"`
}

// table is the sum of a result's changes.
type table struct {
	result *flowsql.Result
	zone   *time.Location

	rows           list.List                  // Of keptRow, in the order of a frame.
	equal          map[string][]*list.Element // If it retracts.
	bytes          int
	total, changes int64
	hasChanged     bool // Since the last frame.
}

type keptRow struct {
	id   int64
	text string
}

func newTable(result *flowsql.Result, zone *time.Location) *table {
	return &table{result: result, zone: zone, equal: map[string][]*list.Element{}, hasChanged: true}
}

func (t *table) apply(batch *vector.Batch) error {
	first := t.changes
	t.changes, t.hasChanged = t.changes+int64(batch.Rows), true
	textOf := t.formatter(batch)
	switch {
	case t.result.Retracts:
		for row := range batch.Rows {
			if batch.Columns[0].Bytes(row)[0] == '-' {
				t.withdraw(textOf(row))
			} else {
				text := textOf(row)
				t.equal[text] = append(t.equal[text], t.add(t.rows.PushFront, first+int64(row), text))
			}
		}
		if t.total = int64(t.rows.Len()); t.bytes > maxLiveBytes {
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "the live table has outgrown the console's 64 MiB").
				WithHint("Add ORDER BY and LIMIT, or make it a materialized view.")
		}
	case t.result.Continuous:
		for row := max(0, batch.Rows-shownRows); row < batch.Rows; row++ {
			t.add(t.rows.PushFront, first+int64(row), textOf(row))
			for t.rows.Len() > shownRows || t.rows.Len() > 1 && t.bytes > shownBytes {
				t.remove(t.rows.Back())
			}
		}
		t.total = t.changes
	default:
		for row := 0; row < batch.Rows && t.rows.Len() < shownRows && t.bytes <= shownBytes; row++ {
			t.add(t.rows.PushBack, first+int64(row), textOf(row))
		}
		t.total = t.changes
	}
	return nil
}

func (t *table) formatter(batch *vector.Batch) func(row int) string {
	columns := batch.Columns[opColumns(t.result):]
	formats := make([]pgtext.Formatter, len(columns))
	for i, column := range columns {
		formats[i] = pgtext.NewFormatter(column, t.zone)
	}
	var text []byte
	return func(row int) string {
		text = text[:0]
		for i, column := range columns {
			if column.IsNull(row) {
				text = append(text, null...)
			} else {
				text = formats[i](text, row)
			}
			text = append(text, separator...)
		}
		return string(text)
	}
}

func (t *table) add(push func(any) *list.Element, id int64, text string) *list.Element {
	t.bytes += len(text) + rowOverhead
	return push(keptRow{id, text})
}

func (t *table) remove(row *list.Element) {
	t.bytes -= len(t.rows.Remove(row).(keptRow).text) + rowOverhead
}

func (t *table) withdraw(text string) {
	equal := t.equal[text]
	if len(equal) > 0 {
		t.remove(equal[0])
	}
	if len(equal) > 1 {
		t.equal[text] = equal[1:]
	} else {
		delete(t.equal, text)
	}
}

func (t *table) frame() *frame {
	f, bytes := &frame{Rows: []shownRow{}, Total: t.total, Changes: t.changes}, 0
	for at := t.rows.Front(); at != nil && len(f.Rows) < shownRows && bytes <= shownBytes; at = at.Next() {
		row := at.Value.(keptRow)
		f.Rows, bytes = append(f.Rows, shownRow{row.id, cellsOf(row.text)}), bytes+len(row.text)
	}
	t.hasChanged = false
	return f
}

func cellsOf(text string) []*string {
	cells := []*string{}
	for text != "" {
		var cell string
		switch cell, text, _ = strings.Cut(text, separator); {
		case cell == null:
			cells = append(cells, nil)
		case len(cell) > shownCellBytes:
			cells = append(cells, new(strings.ToValidUTF8(cell[:shownCellBytes], "")+"…"))
		default:
			cells = append(cells, &cell)
		}
	}
	return cells
}
