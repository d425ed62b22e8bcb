package flowsql

import (
	"bufio"
	"context"
	"fmt"
	"strings"

	"github.com/flowsql/flowsql/connector/format"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/sql"
	"github.com/flowsql/flowsql/sql/ast"
)

func (c *Conn) copyTo(ctx context.Context, statement *ast.Copy, params *bind.Params) (*Result, error) {
	options := map[string]string{}
	for _, option := range statement.Options {
		if _, isRepeated := options[option.Name]; isRepeated {
			return nil, sqlerr.New(sqlerr.SyntaxError, "conflicting or redundant options").At(option.Position())
		}
		if options[option.Name] = option.Value; option.List != nil {
			options[option.Name] = strings.Join(option.List, ",")
		}
	}
	result, err := c.rowsToCopy(ctx, statement, params)
	if err != nil {
		return nil, err
	}
	if result.tag, result.isCounted = "COPY", true; statement.Path != "" {
		defer result.Close()
		err = c.writeFile(ctx, result, statement.Path, options)
		return tagged(result.Tag()), err
	}
	if result.Copy, err = format.NewEncoder(options, result.Columns, c.Zone()); err != nil {
		result.Close()
	}
	return result, err
}

func (c *Conn) rowsToCopy(ctx context.Context, statement *ast.Copy, params *bind.Params) (*Result, error) {
	if query, ok := statement.Query.(*ast.Query); ok && query.Emit != nil {
		return c.startQuery(ctx, query, params)
	}
	if statement.Query != nil {
		result, err := c.run(ctx, statement.Query, params)
		if err == nil && result.Columns == nil {
			return nil, sqlerr.New(sqlerr.FeatureNotSupported, "COPY query must have a RETURNING clause")
		}
		return result, err
	}
	table, err := c.catalog().Resolve(statement.Table)
	if err != nil {
		return nil, err
	}
	names := []string{"*"}
	for i, column := range statement.Columns {
		if table.ColumnIndex(column.Name) < 0 {
			return nil, sqlerr.New(sqlerr.UndefinedColumn, "column %q of relation %q does not exist", column.Name, table.Name).At(column.Position())
		}
		names = append(names[:i], sql.QuoteName(column.Name))
	}
	query, err := sql.Parse(fmt.Sprintf("SELECT %s FROM %s.%s", strings.Join(names, ", "), sql.QuoteName(table.Schema), sql.QuoteName(table.Name)))
	if err != nil {
		return nil, err
	}
	return c.run(ctx, query[0], params)
}

// writeFile writes all of a result, or else leaves the path as it was.
func (c *Conn) writeFile(ctx context.Context, result *Result, path string, options map[string]string) error {
	if result.Continuous && result.isEndless {
		return sqlerr.Unsupported("COPY of a query that never ends to a file").WithHint("Use COPY TO STDOUT, or end the query with LIMIT.")
	}
	options, err := format.ForPath(path, options)
	if err != nil {
		return err
	}
	output, options, err := c.options.Files.CreateAt(ctx, path, options)
	if err != nil {
		return err
	}
	defer output.Abort()
	buffer := bufio.NewWriterSize(output, 256<<10)
	writer, err := format.NewWriter(buffer, options, result.Columns, c.Zone())
	if err != nil {
		return err
	}
	for _, finish := range []func() error{func() error { return result.each(ctx, writer.Write) }, writer.Close, buffer.Flush, output.Commit} {
		if err := finish(); err != nil {
			return err
		}
	}
	return nil
}
