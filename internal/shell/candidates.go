package shell

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/internal/client"
	"github.com/flowsql/flowsql/sql"
)

// ask gives the names that a query finds, or none if it fails.
func (c *completer) ask(query, suffix string) source {
	return func() (names []string) {
		rows, _ := client.Ask(c.ctx, c.conn, query)
		for _, row := range rows {
			names = append(names, sql.QuoteName(row[0])+suffix)
		}
		return names
	}
}

func (c *completer) relationsWhere(condition string) source {
	return c.ask("SELECT c.relname"+fromRelations+"WHERE c.relkind IN ("+relationKinds+") AND "+condition, "")
}

func (c *completer) ownRelations() source {
	return c.relationsWhere(isUsers + " AND pg_table_is_visible(c.oid)")
}

func (c *completer) otherRelations() source {
	return union(c.schemas("."), c.relationsWhere("pg_table_is_visible(c.oid)"))
}

func (c *completer) relationsIn(schema string) source {
	return c.relationsWhere("n.nspname = " + sql.QuoteString(schema))
}

func (c *completer) schemas(suffix string) source {
	return c.ask("SELECT nspname FROM pg_catalog.pg_namespace", suffix)
}

// functions gives none before a letter has been typed, as they are too many to list.
func (c *completer) functions(suffix string) source {
	return func() (names []string) {
		if c.typed == "" {
			return nil
		}
		rows, _ := client.Ask(c.ctx, c.conn, "SELECT DISTINCT proname FROM pg_catalog.pg_proc WHERE proname LIKE "+like(c.typed+"*"))
		for _, row := range rows {
			names = append(names, row[0]+suffix)
		}
		return names
	}
}

func (c *completer) columnsWhere(condition string) source {
	return c.ask("SELECT a.attname"+fromRelations+"JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid WHERE c.relkind IN ("+
		relationKinds+") AND a.attnum > 0 AND NOT a.attisdropped AND "+condition, "")
}

// columns gives those of the relations that the statement names, or while it names none those of all the user's.
func (c *completer) columns() source {
	mentions := mentionsIn(slices.Concat(c.before, c.after))
	if len(mentions) == 0 {
		return c.columnsWhere(isUsers)
	}
	return c.columnsOfAll(mentions)
}

func (c *completer) columnsOf(qualifier string) source {
	return c.columnsOfAll(slices.DeleteFunc(mentionsIn(slices.Concat(c.before, []sql.Token{{}}, c.after)), func(m mention) bool {
		return m.alias != qualifier && m.name != qualifier
	}))
}

func (c *completer) columnsOfAll(mentions []mention) source {
	conditions, added := []string{"false"}, []string(nil)
	for _, m := range mentions {
		place := "pg_table_is_visible(c.oid)"
		if m.schema != "" {
			place = "n.nspname = " + sql.QuoteString(m.schema)
		}
		conditions = append(conditions, fmt.Sprintf("c.relname = %s AND %s", sql.QuoteString(m.name), place))
		if m.isWindowed {
			added = append(added, "window_start", "window_end", "window_time")
		}
	}
	return union(c.columnsWhere("("+strings.Join(conditions, " OR ")+")"), func() []string { return added })
}

// files gives the paths in the directory that has been typed. A file's has the ending.
func files(typed, ending string) source {
	return func() (paths []string) {
		dir, start := filepath.Split(typed)
		entries, _ := os.ReadDir(pathOf(dir) + ".") // One that can't be read has nothing to offer.
		for _, entry := range entries {
			switch {
			case strings.HasPrefix(entry.Name(), ".") && start == "":
			case entry.IsDir():
				paths = append(paths, dir+entry.Name()+"/")
			default:
				paths = append(paths, dir+entry.Name()+ending)
			}
		}
		return paths
	}
}
