// Package bridge runs TiDB's parser, and is the only package that imports it.
//
// The caller writes a Draft: MySQL text with the same shape as the user's
// PostgreSQL. Beside the text goes a side table of notes, in the order of the
// text. A note holds what MySQL can't say, such as a position, a literal's
// digits or an operator's real name, usually as an ast node without children:
//
//	PostgreSQL   a || 1 + x::int
//	draft        `a` & ? + `#4`(`x`)
//	notes        ColumnRef, Operator ||, Literal, Operator +, Build, ColumnRef
//
// TiDB's parser finds the tree. Lowering walks that tree from left to right,
// takes a note for each node and gives it its children. A node that doesn't
// match its note is reported as a bug and never guessed at.
//
// Errors are raised by panicking with a *sqlerr.Error, which package sql
// recovers. A Draft belongs to one goroutine.
package bridge

import (
	"strconv"
	"sync"

	"github.com/pingcap/tidb/pkg/parser"
	tidb "github.com/pingcap/tidb/pkg/parser/ast"
	_ "github.com/pingcap/tidb/pkg/parser/test_driver" // Supplies the node for "?".

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql/ast"
)

// maxPieces bounds the memory of TiDB's tree, which takes some hundreds of bytes for each.
const maxPieces = 2_000_000

// Build makes the node that a placeholder stands for, from its lowered operands.
type Build func(operands []ast.Expr) ast.Expr

// Draft is MySQL text in the making. It is a linked list of pieces, so that a
// postfix construct can put an opening bracket before its operand in constant time.
type Draft struct {
	pieces []piece
	last   Mark
	text   []byte
	notes  []any
}

type piece struct {
	text string
	note any
	next Mark
	form form
}

type form uint8

const (
	verbatim    form = iota
	backquoted       // The text is a name.
	placeholder      // `#n`(
)

// Mark is a place in a Draft.
type Mark int32

// Section is a part of a Draft that is parsed on its own. Sections nest: the
// one that was open goes on when the inner one has been parsed.
type Section struct{ head, outer Mark }

// Begin starts a section, which Expr or Query must end.
func (d *Draft) Begin() Section {
	s := Section{head: Mark(len(d.pieces)), outer: d.last}
	d.pieces = append(d.pieces, piece{})
	d.last = s.head
	return s
}

// Here returns the current end of the text.
func (d *Draft) Here() Mark { return d.last }

// Write appends text that has no note.
func (d *Draft) Write(text string) { d.insert(d.last, piece{text: text}) }

// Note appends text and its note.
func (d *Draft) Note(text string, note any) { d.NoteAt(d.last, text, note) }

// NoteAt inserts text and its note, which may be nil, at an earlier place.
func (d *Draft) NoteAt(at Mark, text string, note any) { d.insert(at, piece{text: text, note: note}) }

// Name appends a name in backquotes, and its note, which may be nil.
func (d *Draft) Name(name string, note any) {
	d.insert(d.last, piece{text: name, note: note, form: backquoted})
}

// Leaf appends "?", which stands for a finished expression.
func (d *Draft) Leaf(e ast.Expr) { d.Note("?", e) }

// Placeholder opens a call `#n`( at the given place. The caller writes the closing parenthesis.
func (d *Draft) Placeholder(at Mark, build Build) {
	d.insert(at, piece{note: build, form: placeholder})
}

// Absent is the note of a filler that stands where MySQL needs something and
// PostgreSQL needs nothing: in an empty select list, or for a missing FROM or ON.
type Absent struct{}

// ReplaceLeaf applies change to the text after a mark, if that text is only one
// finished expression, and reports whether it was.
func (d *Draft) ReplaceLeaf(after Mark, change func(ast.Expr) ast.Expr) bool {
	leaf := d.soleLeaf(after)
	if leaf != nil {
		d.pieces[d.last].note = change(leaf)
	}
	return leaf != nil
}

func (d *Draft) soleLeaf(after Mark) ast.Expr {
	if d.pieces[after].next != d.last {
		return nil
	}
	leaf, _ := d.pieces[d.last].note.(ast.Expr)
	return leaf
}

func (d *Draft) insert(after Mark, p piece) {
	if len(d.pieces) == maxPieces {
		panic(sqlerr.New(sqlerr.ProgramLimitExceeded, "query has more than %d terms", maxPieces).
			WithHint("Put long lists of values in a table, an array or a VALUES list."))
	}
	at := Mark(len(d.pieces))
	p.next, d.pieces[after].next = d.pieces[after].next, at
	d.pieces = append(d.pieces, p)
	if after == d.last {
		d.last = at
	}
}

// Expr ends a section that holds an expression, and returns its tree. A lone
// constant or name has no structure to find, which keeps long VALUES lists fast.
func (d *Draft) Expr(s Section) ast.Expr {
	defer d.drop(s)
	if leaf := d.soleLeaf(s.head); leaf != nil {
		return leaf
	}
	statement, l := d.parse("DO ", s)
	e := l.expr(as[*tidb.DoStmt](statement).Exprs[0])
	l.finish()
	return e
}

// Query ends a section that holds a query, and returns its tree.
func (d *Draft) Query(s Section) *ast.Query {
	defer d.drop(s)
	statement, l := d.parse("", s)
	q := l.query(statement)
	l.finish()
	return q
}

func (d *Draft) drop(s Section) { d.pieces, d.last = d.pieces[:s.head], s.outer }

// A new parser allocates its whole stack, which costs more than a short query does.
var parsers = sync.Pool{New: func() any { return parser.New() }}

func (d *Draft) parse(prefix string, s Section) (tidb.Node, lowerer) {
	d.render(prefix, s)
	p := parsers.Get().(*parser.Parser)
	defer parsers.Put(p)
	statements, _, err := p.ParseSQL(string(d.text))
	if err != nil || len(statements) != 1 {
		// Desugaring has checked the syntax, and TiDB's message would quote the draft.
		panic(sqlerr.Bug("the desugared query did not parse"))
	}
	return statements[0], lowerer{notes: d.notes}
}

// render lays out a section's text and notes.
func (d *Draft) render(prefix string, s Section) {
	text, notes := append(d.text[:0], prefix...), d.notes[:0]
	for at := d.pieces[s.head].next; at != 0; at = d.pieces[at].next {
		p := &d.pieces[at]
		switch p.form {
		case verbatim:
			text = append(text, p.text...)
		case backquoted:
			text = appendBackquoted(text, p.text)
		case placeholder:
			text = strconv.AppendInt(append(text, "`#"...), int64(len(notes)), 10)
			text = append(text, "`("...)
		}
		text = append(text, ' ')
		if p.note != nil {
			notes = append(notes, p.note)
		}
	}
	d.text, d.notes = text, notes
}

func appendBackquoted(text []byte, name string) []byte {
	text = append(text, '`')
	for i := range len(name) {
		if text = append(text, name[i]); name[i] == '`' {
			text = append(text, '`')
		}
	}
	return append(text, '`')
}
