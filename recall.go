package flowsql

import (
	"context"
	"slices"

	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/sql"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/pgtext"
)

// maxKeptText is the most bytes of SQL that a cache takes as a key.
const maxKeptText = 2048

// Recall answers text without parsing it, if the connection has run a read by key that differs from it only in
// the values sought. Otherwise it does nothing and returns nil, and the caller should Parse and Execute the text.
func (c *Conn) Recall(ctx context.Context, text string) *Result {
	if len(c.templates) == 0 || len(text) > maxKeptText || c.settings.StatementTimeout() > 0 {
		return nil
	}
	template, literals := sql.Template(text)
	syntax := c.templates[template]
	if syntax == nil || c.CheckUsable(&Statement{syntax}) != nil {
		return nil
	}
	c.begin()
	result := c.runTemplate(ctx, syntax, literals)
	if c.endStatement() != nil || result == nil {
		return nil
	}
	c.showActive(text)
	result.conn, result.isShown = c, true
	return result
}

func (c *Conn) runTemplate(ctx context.Context, syntax *ast.Query, literals []string) *Result {
	read := c.keptPointRead(syntax)
	if read == nil {
		return nil
	}
	values := make([]*vector.Vector, len(literals))
	for i, t := range read.params {
		value := vector.NewBuilder(t)
		if pgtext.NewParser(t, c.Zone())([]byte(literals[i]), value) != nil {
			return nil
		}
		values[i] = value.Vector()
	}
	return c.runPointRead(ctx, read, values)
}

// keepTemplate lets Recall answer the likes of a query that was a point read.
func (c *Conn) keepTemplate(ctx context.Context, text string) {
	if len(text) > maxKeptText {
		return
	}
	template, literals := sql.Template(text)
	syntax, isKnown := c.templates[template]
	if !isKnown {
		if parsed, err := sql.Parse(template); err == nil && len(parsed) == 1 {
			syntax, _ = parsed[0].(*ast.Query)
		}
		remember(c.templates, template, syntax)
	}
	if syntax == nil || c.keptPointRead(syntax) != nil {
		return
	}
	params := &bind.Params{}
	_, _, _, err := c.bindQuery(ctx, syntax, params)
	// A literal of another type may mean more than a parameter with its text does, as 'today' does.
	isOther := func(t vector.Type) bool {
		return !t.Kind.IsInteger() && t.Kind != vector.Text && t.Kind != vector.Varchar && t.Kind != vector.UUID
	}
	if err != nil || len(params.Types) != len(literals) || slices.ContainsFunc(params.Types, isOther) {
		return
	}
	c.keepPointRead(ctx, syntax, params.Types)
}
