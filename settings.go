package flowsql

import (
	"cmp"
	"context"
	"slices"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/command"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql"
	"github.com/flowsql/flowsql/sql/ast"
)

func (c *Conn) setStatement(statement *ast.Set) (*Result, error) {
	if statement.Local && !c.txn.isExplicit && !c.inGroup {
		c.notice(sqlerr.New(sqlerr.NoActiveSQLTransaction, "SET LOCAL can only be used in transaction blocks"))
	}
	return tagged("SET"), c.set(statement.Settings, statement.Local)
}

func (c *Conn) set(list []ast.Setting, isLocal bool) error {
	next := c.connSettings
	for _, setting := range list {
		var err error
		if next.settings, err = next.settings.With(setting.Name, setting.Values); err == nil && !isLocal {
			next.lasting, err = next.lasting.With(setting.Name, setting.Values)
		}
		if err != nil {
			return err
		}
	}
	if err := c.authorize(&next); err != nil {
		return err
	}
	c.connSettings = next
	return nil
}

// setConfig is set_config(). Rows are computed as they are read, so the statement's own transaction may have ended.
func (c *Conn) setConfig(name, value string, isLocal bool) (string, error) {
	next, err := c.connSettings, error(nil)
	if next.settings, err = next.settings.WithText(name, value); err == nil && !isLocal {
		next.lasting, err = next.lasting.WithText(name, value)
	}
	if err == nil {
		err = c.authorize(&next)
	}
	if err != nil {
		return "", err
	}
	if !isLocal || c.txn != nil {
		c.connSettings = next
	}
	_, shown, err := next.settings.Show(name)
	return shown, err
}

func (c *Conn) reset(name string) (*Result, error) {
	if name != "all" {
		return tagged("RESET"), c.set([]ast.Setting{{Name: name}}, false)
	}
	c.connSettings = connSettings{c.settings.Reset(), c.lasting.Reset()}
	return tagged("RESET"), nil
}

func (c *Conn) discard(what string) (*Result, error) {
	if what == "ALL" {
		if c.txn.isExplicit {
			return nil, sqlerr.New(sqlerr.ActiveSQLTransaction, "DISCARD ALL cannot run inside a transaction block")
		}
		if err := c.discardSession(); err != nil {
			return nil, err
		}
	}
	if what == "ALL" || what == "TEMP" {
		command.DropTemporary(c.catalog())
	}
	if what == "ALL" || what == "SEQUENCES" {
		c.sequences = &command.Sequences{}
	}
	return tagged("DISCARD " + what), nil
}

// discardSession leaves a connection as a pool's next user expects it.
func (c *Conn) discardSession() error {
	_, closeErr := c.closeCursors("")
	_, deallocateErr := c.deallocate("")
	_, resetErr := c.reset("all")
	_, roleErr := c.reset("session_authorization") // That resets the role too.
	c.clock = &c.engine.clock
	return cmp.Or(closeErr, deallocateErr, resetErr, roleErr)
}

// listedKinds has the relations that each SHOW lists.
var listedKinds = map[string][]catalog.Kind{
	"tables": {catalog.Table}, "streams": {catalog.Stream}, "views": {catalog.View, catalog.MaterializedView}, "sinks": {catalog.Sink},
}

func (c *Conn) show(ctx context.Context, name string) (*Result, error) {
	var rows [][]string
	if kinds, isList := listedKinds[name]; isList {
		cat := c.catalog()
		for _, relation := range cat.Relations() {
			if slices.Contains(kinds, relation.Kind) && cat.IsVisible(relation) {
				rows = append(rows, []string{relation.Name, relation.Schema, string(relation.Kind)})
			}
		}
		return textResult("SHOW", []string{"name", "schema", "kind"}, rows), nil
	}
	switch name {
	case "queries":
		listing, err := sql.Parse("SELECT id, name, state, rows_in, rows_out, late_rows, watermark, error FROM flowsql.queries ORDER BY id")
		if err != nil {
			return nil, err
		}
		return c.run(ctx, listing[0], paramsOf(nil))
	case "all":
		for _, entry := range c.settings.All() {
			rows = append(rows, []string{entry.Name, entry.Value, entry.Description})
		}
		return textResult("SHOW", []string{"name", "setting", "description"}, rows), nil
	}
	column, value, err := c.settings.Show(name)
	return textResult("SHOW", []string{column}, [][]string{{value}}), err
}
