package flowsql

import (
	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/catalog/pgcatalog"
)

// catalogSession returns what pg_catalog shows to a statement.
func (c *Conn) catalogSession(cat *catalog.Catalog) *pgcatalog.Session {
	current := c.settings
	user, _ := current.Get("session_authorization")
	return &pgcatalog.Session{Catalog: cat.Frozen(), User: user, Settings: func() (all []pgcatalog.Setting) {
		for _, entry := range current.All() {
			all = append(all, pgcatalog.Setting(entry))
		}
		return all
	}}
}
