package command

import (
	"slices"
	"strings"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql"
	"github.com/flowsql/flowsql/sql/ast"
)

func parseStored(text string) (*ast.StoredExpr, error) {
	e, err := sql.ParseExpr(text)
	if err != nil {
		return nil, unplaced(err)
	}
	return &ast.StoredExpr{Expr: e, Text: text}, nil
}

// unplaced removes an error's position, which is in some other text than the statement's.
func unplaced(err error) error {
	if err == nil {
		return nil
	}
	e := *sqlerr.From(err)
	e.Position = 0
	return &e
}

func columnRefs(e ast.Expr) (refs []*ast.ColumnRef) {
	ast.Walk(e, func(part ast.Expr) bool {
		if ref, isRef := part.(*ast.ColumnRef); isRef {
			refs = append(refs, ref)
		}
		return true
	})
	return refs
}

// columnsRead returns the names of the columns in an expression over one relation, each once.
func columnsRead(e ast.Expr) (names []string) {
	for _, ref := range columnRefs(e) {
		if name := ref.Parts[len(ref.Parts)-1]; !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func mentions(e *ast.StoredExpr, column string) bool {
	return e != nil && slices.Contains(columnsRead(e.Expr), column)
}

// unqualified returns an expression without its relation's name, so that the relation can be renamed.
func unqualified(e *ast.StoredExpr) (*ast.StoredExpr, error) { return withColumnRenamed(e, "", "") }

// withColumnRenamed returns an expression, which may be nil, with another name for one column and no qualifiers.
func withColumnRenamed(e *ast.StoredExpr, from, to string) (*ast.StoredExpr, error) {
	if e == nil {
		return nil, nil
	}
	e, err := parseStored(e.Text) // For positions within the text itself.
	if err != nil {
		return nil, err
	}
	refs := columnRefs(e.Expr)
	slices.SortFunc(refs, func(a, b *ast.ColumnRef) int { return b.Position() - a.Position() })
	text := e.Text
	for _, ref := range slices.Compact(refs) {
		name := ref.Parts[len(ref.Parts)-1]
		if name == from {
			name = to
		} else if len(ref.Parts) == 1 {
			continue
		}
		start := ref.Position() - 1
		text = text[:start] + sql.QuoteName(name) + text[start+lengthOf(ref, text[start:]):]
	}
	return parseStored(text)
}

// lengthOf returns the length of the reference that text starts with. The tree has no ends,
// so this is the shortest stretch that parses to it and does not stop within a word.
func lengthOf(ref *ast.ColumnRef, text string) int {
	const boundaries = " \t\r\n\f()[],:+-*/<>=~!@#%^&|`?"
	for end := 1; end < len(text); end++ {
		if !strings.ContainsRune(boundaries, rune(text[end])) && (text[end-1] != '"' || text[end] == '"') {
			continue
		}
		e, _ := sql.ParseExpr(text[:end])
		if parsed, isRef := e.(*ast.ColumnRef); isRef && slices.Equal(parsed.Parts, ref.Parts) {
			return end
		}
	}
	return len(text)
}
