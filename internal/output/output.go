// Package output shows results and errors to a person or a pipe.
//
// A Printer writes each batch as it comes, so a continuous query needs no flushing. Only the
// table of a batch query holds rows back, to learn the widths of its columns.
package output

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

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

var layouts = map[string]func(io.Writer, client.Header) (layout, error){
	"table": newTable,
	"csv":   newCSV,
	"json":  newJSON,
	"null":  func(w io.Writer, _ client.Header) (layout, error) { return count{w}, nil },
}

// Formats returns the names of the formats.
func Formats() []string { return slices.Sorted(maps.Keys(layouts)) }

// Printer is the client.Receiver that writes results in one format.
type Printer struct {
	results   io.Writer
	tags      io.Writer
	newLayout func(io.Writer, client.Header) (layout, error)
	current   layout // Nil unless the statement returns rows.
	rows      int64
}

// NewPrinter returns a printer that writes rows to one writer and command tags to another.
func NewPrinter(format string, results, tags io.Writer) (*Printer, error) {
	newLayout, ok := layouts[format]
	if !ok {
		return nil, fmt.Errorf("the format %q is not one of %s", format, strings.Join(Formats(), ", "))
	}
	return &Printer{results: checkedWriter{results}, tags: checkedWriter{tags}, newLayout: newLayout}, nil
}

// Start begins a result.
func (p *Printer) Start(header client.Header) (err error) {
	p.rows = 0
	p.current, err = p.newLayout(p.results, header)
	return err
}

// Rows writes a batch.
func (p *Printer) Rows(batch *vector.Batch) error {
	p.rows += int64(batch.Rows)
	return p.current.add(batch)
}

// Copy writes the data of a COPY as it is, whatever the format.
func (p *Printer) Copy(data []byte) error {
	_, err := p.results.Write(data)
	return err
}

// End finishes a result. As in psql, rows stand for the tag unless the statement changed something.
func (p *Printer) End(tag string) error {
	if result := p.current; result != nil {
		p.current = nil
		verb, _, _ := strings.Cut(tag, " ")
		if err := result.finish(p.rows); err != nil || !slices.Contains([]string{"INSERT", "UPDATE", "DELETE"}, verb) {
			return err
		}
	}
	_, err := fmt.Fprintln(p.tags, tag)
	return err
}

// Abandon forgets the result of a statement that failed, with any rows held back.
func (p *Printer) Abandon() { p.current = nil }

// checkedWriter gives its errors a SQLSTATE, so that a full disk isn't taken for a bug.
type checkedWriter struct{ to io.Writer }

func (w checkedWriter) Write(data []byte) (int, error) {
	if len(data) == 0 {
		return 0, nil
	}
	n, err := w.to.Write(data)
	if err != nil {
		return n, sqlerr.New(sqlerr.IOError, "could not write the result: %v", err)
	}
	return n, nil
}

// count shows only how many rows came.
type count struct{ to io.Writer }

func (count) add(*vector.Batch) error { return nil }

func (c count) finish(rows int64) error {
	_, err := fmt.Fprintln(c.to, rows)
	return err
}
