// Package output shows results and errors to a person or a pipe.
//
// A Printer writes each batch as it comes, so a continuous query needs no flushing. Only the
// table of a batch query holds rows back, to learn the widths of its columns.
// On a Screen, tables are fitted to its size, a retracting result is redrawn in place, and a long
// statement has a progress bar. A Printer belongs to one goroutine.
package output

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/flowsql/flowsql/internal/client"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// layout writes one result.
type layout interface {
	add(batch *vector.Batch) error
	// finish follows the last of that many rows.
	finish(rows int64) error
}

var layouts = map[string]func(*Printer, client.Header) (layout, error){
	"table": func(p *Printer, header client.Header) (layout, error) {
		if p.GoesLive(header) {
			p.live = p.newLive(header)
			return p.live, nil
		}
		return p.newTable(header), nil
	},
	"csv":  func(p *Printer, header client.Header) (layout, error) { return newCSV(p.data, header) },
	"json": func(p *Printer, header client.Header) (layout, error) { return newJSON(p.data, header) },
	"null": func(p *Printer, _ client.Header) (layout, error) { return count{p.results}, nil },
}

// Formats returns the names of the formats.
func Formats() []string { return slices.Sorted(maps.Keys(layouts)) }

// Expansion says when a table has a line for each value.
type Expansion uint8

// The expansions.
const (
	NotExpanded Expansion = iota
	Expanded
	ExpandedIfWide
)

// Hints say how a statement's result is best shown as a table.
type Hints struct {
	IsWhole bool // It is there to be read through, so it is wrapped and nothing is left out.
	Title   string
	Footer  []string // Unless it is nil, it replaces the count of rows.
	// Order, if it is set, says how to sort a live table with those columns.
	Order func(columns []vector.Field) []SortKey
}

// Printer is the client.Receiver that writes results in one format.
type Printer struct {
	Expand Expansion
	Fits   bool // Tables are cut to the size of a screen.
	IsLive bool // A retracting result is redrawn in place on a screen.

	results, screenWriter       io.Writer // The second doesn't end the progress bar.
	data                        io.Writer // The first, for the formats that keep control characters.
	messages                    io.Writer
	resultScreen, messageScreen *Screen
	isOnTerminal                bool // Results go to one, even if it is no screen.
	format                      string

	hints    Hints
	current  layout // Nil unless the statement returns rows.
	live     *live  // The same, if it is one.
	rows     int64
	progress *progress
	bar      *animation // Nil unless progress may be shown.
}

// NewPrinter returns a printer that writes rows to one writer, and command tags and all else to another.
func NewPrinter(format string, results, messages io.Writer) (*Printer, error) {
	p := &Printer{screenWriter: results, messages: messages, progress: &progress{}}
	p.resultScreen, p.messageScreen = ScreenOf(results), ScreenOf(messages)
	if p.results = (checkedWriter{results, p.HideProgress}); isRegularFile(results) {
		p.results = checkedWriter{results, func() {}} // Rows in a pipe may well be on their way to the screen.
	}
	if p.data, p.isOnTerminal = p.results, isTerminal(results); p.isOnTerminal {
		p.data = harmlessWriter{p.results}
	}
	return p, p.SetFormat(format)
}

// SetFormat chooses one of Formats for the results that follow.
func (p *Printer) SetFormat(format string) error {
	if layouts[format] == nil {
		return fmt.Errorf("the format %q is not one of %s", format, strings.Join(Formats(), ", "))
	}
	p.format = format
	return nil
}

// GoesLive reports whether a result would be shown as a live table.
func (p *Printer) GoesLive(header client.Header) bool {
	return header.Retracts && p.format == "table" && p.resultScreen != nil && p.IsLive && p.Expand != Expanded
}

// ShowsLive reports whether the result that has started is a live table.
func (p *Printer) ShowsLive() bool { return p.live != nil }

// Begin precedes a statement, whose progress is shown if it takes long. End or Abandon must follow.
func (p *Printer) Begin(hints Hints) {
	p.HideProgress()
	if p.hints = hints; p.messageScreen != nil {
		p.progress = &progress{start: time.Now()}
		p.bar = animate(p.messages, p.messageScreen, progressDelay, p.progress.frame)
	}
}

// Progress takes how many rows the statement has read, and how many it will, or zero.
func (p *Printer) Progress(rows, total int64) {
	p.progress.rows.Store(rows)
	p.progress.total.Store(total)
}

// HideProgress shows no more of the statement's progress.
func (p *Printer) HideProgress() {
	p.bar.stop()
	p.bar = nil
}

// Tell writes whole lines among the messages, whose failure there is nowhere to report.
func (p *Printer) Tell(text string) {
	inTheWay := p.bar
	if p.live != nil {
		inTheWay = p.live.animation
	}
	inTheWay.around(func() { _, _ = io.WriteString(p.messages, unreordered(text)) })
}

// Report tells of an error, with its caret within the screen's width.
func (p *Printer) Report(err *sqlerr.Error, source Source) {
	p.Tell(errorOn(p.messageScreen, err, source))
}

// Start begins a result.
func (p *Printer) Start(header client.Header) (err error) {
	if p.rows = 0; header.Continuous {
		p.HideProgress()
	}
	p.current, err = layouts[p.format](p, header)
	return err
}

// Rows writes a batch.
func (p *Printer) Rows(batch *vector.Batch) error {
	p.rows += int64(batch.Rows)
	p.progress.received.Store(p.rows)
	return p.current.add(batch)
}

// List writes a result that the client has made up.
func (p *Printer) List(hints Hints, names []string, rows [][]string) error {
	header, batch := client.Header{Zone: time.UTC}, &vector.Batch{Rows: len(rows)}
	for i, name := range names {
		column := vector.NewBuilder(vector.Text.Type())
		for _, row := range rows {
			if row[i] == "" {
				column.AppendNull()
			} else {
				column.AppendString(row[i])
			}
		}
		header.Columns = append(header.Columns, vector.Field{Name: name, Type: vector.Text.Type()})
		batch.Columns = append(batch.Columns, column.Vector())
	}
	defer p.Abandon()
	p.hints, p.hints.IsWhole = hints, true
	if err := p.Start(header); err != nil {
		return err
	}
	if err := p.Rows(batch); err != nil {
		return err
	}
	return p.End("SELECT")
}

// Copy writes the data of a COPY whatever the format.
func (p *Printer) Copy(data []byte) error {
	_, err := p.data.Write(data)
	return err
}

// End finishes a result. As in psql, rows stand for the tag unless the statement changed something.
func (p *Printer) End(tag string) error {
	p.HideProgress()
	if result := p.current; result != nil {
		p.current, p.live = nil, nil
		verb, _, _ := strings.Cut(tag, " ")
		if err := result.finish(p.rows); err != nil || !slices.Contains([]string{"INSERT", "UPDATE", "DELETE"}, verb) {
			return err
		}
	}
	_, err := fmt.Fprintln(checkedWriter{p.messages, p.HideProgress}, visible(tag))
	return err
}

// Abandon forgets the result of a statement that failed, with any rows held back. A live table stays on the screen.
func (p *Printer) Abandon() {
	if p.HideProgress(); p.live != nil {
		p.live.abandon(p.results)
	}
	p.current, p.live, p.hints = nil, nil, Hints{}
}
