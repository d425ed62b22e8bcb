package manual

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/connector/registry"
	"github.com/flowsql/flowsql/internal/client"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql"
	"github.com/flowsql/flowsql/sql/ast"
)

// exampleConn runs one statement at a time, so that none waits for rows or reaches an outside system.
type exampleConn struct {
	client.Conn
	parsesOnly bool
}

func (c *exampleConn) Run(ctx context.Context, text string, to client.Receiver) error {
	statements, err := sql.Parse(text)
	if err != nil || len(statements) == 0 || c.parsesOnly {
		return err
	}
	switch s := statements[0].(type) {
	case *ast.CreateTable:
		if isOutside(text, s.Options) {
			return c.standInForSource(ctx, text, s)
		}
	case *ast.CreateSink:
		if isOutside(text, s.Options) {
			return c.checkSink(ctx, s)
		}
	}
	if isOutside(text, nil) {
		return nil
	}
	switch s := statements[0].(type) {
	case *ast.Query:
		if s.Emit != nil {
			return c.runSoFar(ctx, text, to)
		}
	case *ast.Copy:
		if query, ok := s.Query.(*ast.Query); ok && query.Emit != nil {
			return c.runSoFar(ctx, query.SQL(), client.Discard{})
		}
	}
	return c.Conn.Run(ctx, text, to)
}

func (c *exampleConn) runSoFar(ctx context.Context, query string, to client.Receiver) error {
	const declare = "DECLARE so_far CURSOR FOR "
	if err := c.Conn.Run(ctx, declare+query, client.Discard{}); err != nil {
		shifted := *sqlerr.From(err)
		shifted.Position = max(shifted.Position-len(declare), 0)
		return &shifted
	}
	if err := c.Conn.Run(ctx, "FETCH ALL FROM so_far", to); err != nil {
		_ = c.Conn.Run(ctx, "CLOSE so_far", client.Discard{}) // The first error is the one to show.
		return err
	}
	return c.Conn.Run(ctx, "CLOSE so_far", client.Discard{})
}

func isOutside(text string, options []ast.Option) bool {
	return strings.Contains(text, "://") || slices.ContainsFunc(options, func(o ast.Option) bool {
		return strings.HasSuffix(o.Name, "connector") && o.Value != "file" && o.Value != "generator"
	})
}

// definition is not IsNew, so its connector must not ask the system.
func definition(options []ast.Option) connector.Definition {
	values := map[string]string{}
	for _, o := range options {
		if !slices.Contains([]string{"on_error", "retention", "idle_timeout", "max_future", "state_ttl"}, o.Name) {
			values[o.Name] = o.Value
		}
	}
	return connector.Definition{Options: connector.NewOptions(values), ID: "example", Files: file.Anywhere("")}
}

type header struct {
	client.Discard
	client.Header
}

func (h *header) Start(of client.Header) error {
	h.Header = of
	return nil
}

func (c *exampleConn) standInForSource(ctx context.Context, text string, s *ast.CreateTable) error {
	if len(s.Columns) > 0 && len(s.Options) > 0 {
		with := strings.LastIndex(strings.ToUpper(text[:s.Options[0].Position()]), "WITH")
		if err := c.Conn.Run(ctx, text[:with], client.Discard{}); err != nil {
			return err
		}
	}
	var result header
	if err := c.Conn.Run(ctx, "TABLE "+sql.QuoteName(s.Name.Name), &result); err != nil {
		return fmt.Errorf("a setup must make a stand-in with the columns that would be inferred: %v", err)
	}
	d := definition(s.Options)
	if d.Columns, d.IsStream = result.Columns, s.Stream; s.Watermark != nil {
		d.EventTime = s.Watermark.Column
	}
	for _, constraint := range s.Constraints {
		if constraint.Kind == ast.PrimaryKey {
			d.Key = constraint.Columns
		}
	}
	_, err := registry.NewSource(ctx, d)
	return err
}

func (c *exampleConn) checkSink(ctx context.Context, s *ast.CreateSink) error {
	var result header
	if err := c.runSoFar(ctx, s.Query.SQL(), &result); err != nil {
		return errors.New("in the sink's query: " + err.Error())
	}
	output := connector.Output{ID: "example", Columns: result.Columns, Zone: time.UTC}
	if output.ShowsOp = result.Columns[0].Name == "op"; output.ShowsOp {
		output.Columns = result.Columns[1:]
	}
	_, err := registry.NewSink(ctx, definition(s.Options), output)
	return err
}
