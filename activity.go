package flowsql

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/catalog/pgcatalog"
	"github.com/flowsql/flowsql/internal/settings"
	"github.com/flowsql/flowsql/sql"
)

// Client is the other end of a connection, as other connections may see and stop it. Any goroutine may call its functions.
type Client struct {
	Address   string // As host:port.
	Cancel    func() // Stops the statement that is running, if one is.
	Terminate func() // Ends the connection.
}

// activity is what other connections can see of one.
type activity struct {
	mutex sync.Mutex
	pgcatalog.Activity
	settings *settings.Settings
}

var idleStates = map[Status]string{Idle: "idle", InTransaction: "idle in transaction", Failed: "idle in transaction (aborted)"}

func (c *Conn) showActive(text string) {
	a, now := &c.activity, time.Now()
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.State == idleStates[Idle] {
		a.TransactionStart = now
	}
	a.Query, a.State, a.QueryStart, a.StateChange = text, "active", now, now
}

func (c *Conn) showIdle() {
	a := &c.activity
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.State, a.StateChange, a.settings = idleStates[c.Status()], time.Now(), c.settings
}

func (e *Engine) enrol(c *Conn) {
	c.activity.PID, c.activity.Address, c.activity.Start = c.id, c.options.Client.Address, time.Now()
	c.activity.User, c.activity.Role = c.login.Name, c.login.OID
	c.showIdle()
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.conns[c.id] = c
}

func (e *Engine) forget(c *Conn) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	delete(e.conns, c.id)
}

// catalogSession returns what pg_catalog shows to a statement.
func (c *Conn) catalogSession(cat *catalog.Catalog) *pgcatalog.Session {
	return &pgcatalog.Session{Catalog: cat.Frozen(), Login: c.login, PID: c.id, Server: &catalogServer{conn: c, settings: c.settings}}
}

// catalogServer is the pgcatalog.Server of one statement.
type catalogServer struct {
	conn     *Conn
	settings *settings.Settings
	// setting keeps the statement's workers apart. The connection's own goroutine is waiting for them.
	setting sync.Mutex
}

func (s *catalogServer) Settings() (all []pgcatalog.Setting) {
	for _, entry := range s.settings.All() {
		all = append(all, pgcatalog.Setting(entry))
	}
	return all
}

func (s *catalogServer) Set(name, value string, isLocal bool) (string, error) {
	s.setting.Lock()
	defer s.setting.Unlock()
	return s.conn.setConfig(name, value, isLocal)
}

func (s *catalogServer) Activity() (all []pgcatalog.Activity) {
	e := s.conn.engine
	e.mutex.Lock()
	conns := slices.Collect(maps.Values(e.conns))
	e.mutex.Unlock()
	for _, c := range conns {
		c.activity.mutex.Lock()
		shown, current := c.activity.Activity, c.activity.settings
		c.activity.mutex.Unlock()
		// The parser masks only the statements that take secrets, so that no other pays for it.
		if strings.Contains(shown.Query, "://") {
			shown.Query = sql.Redact(shown.Query)
		}
		shown.Application, _ = current.Get("application_name")
		shown.Cancel, shown.Terminate = c.options.Client.Cancel, c.options.Client.Terminate
		all = append(all, shown)
	}
	slices.SortFunc(all, func(a, b pgcatalog.Activity) int { return cmp.Compare(a.PID, b.PID) })
	return all
}
