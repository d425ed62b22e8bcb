package flowsql

import (
	"context"
	"io"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/internal/command"
	"github.com/flowsql/flowsql/internal/settings"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
)

// ConnOptions configure a Conn.
type ConnOptions struct {
	User     string            // By default, flowsql. The caller has authenticated it, if need be.
	Settings map[string]string // What RESET goes back to.
	Files    file.Access       // Which files an admin's SQL may touch; by default, none.
	// SharesClock lets ADVANCE CLOCK move the engine's clock, which views follow, with the connection's.
	SharesClock bool
	// OnNotice gets each notice, within a call of the Conn or of a Result. Class 00 is a notice; others are warnings.
	OnNotice func(*Error)
	// OnProgress is told, like OnNotice, how many rows a batch query has read, and about how many it will. Zero is unknown.
	OnProgress func(rows, total int64)
	// CopyIn starts the client's data for COPY FROM STDIN. The engine reads it to its end, unless the statement fails.
	CopyIn func(ctx context.Context, columns int, isBinary bool) (io.Reader, error)
	// BuffersRows says that the client shows nothing until a statement ends, as psql does.
	// A bare continuous query then gets a notice of how to read it.
	BuffersRows bool
	Client      Client
	// Runner, unless it is nil, runs the connection's queries on a cluster.
	Runner Runner
}

// Conn is a connection.
type Conn struct {
	engine  *Engine
	options ConnOptions
	id      uint32
	login   catalog.Role // As it was when the connection began.
	clock   *clock       // The engine's, until ADVANCE CLOCK.

	connSettings
	txn     *transaction // Nil between transactions.
	inGroup bool

	prepared  map[string]*Prepared
	cursors   map[string]*cursor
	queries   map[*query]bool // All that it has started and not closed.
	sequences *command.Sequences
	isClosed  bool
	activity  activity
	appended  []*vector.Batch // The rows of the Append that is running.
	// hasAdvanced says that it has drawn from a sequence since its last commit.
	hasAdvanced atomic.Bool

	parsed     map[string]*Statement
	templates  map[string]*ast.Query // By the result of sql.Template. Nil where that is no query.
	pointReads map[ast.Statement]*pointRead
}

// connSettings is the settings in force, and those that will be once the transaction commits. SET LOCAL parts them.
type connSettings struct{ settings, lasting *settings.Settings }

// Connect opens a connection.
func (e *Engine) Connect(options ConnOptions) (*Conn, error) {
	if err := e.checkOpen(); err != nil {
		return nil, err
	}
	c := &Conn{
		engine: e, options: options, id: e.lastConn.Add(1), clock: &e.clock,
		prepared: map[string]*Prepared{}, cursors: map[string]*cursor{}, queries: map[*query]bool{}, sequences: &command.Sequences{},
		parsed: map[string]*Statement{}, templates: map[string]*ast.Query{}, pointReads: map[ast.Statement]*pointRead{},
	}
	initial, err := c.logIn()
	if err != nil {
		return nil, err
	}
	c.connSettings = connSettings{initial, initial}
	e.enrol(c)
	return c, nil
}

// Close rolls back the open transaction, closes the cursors and drops the temporary relations.
func (c *Conn) Close() error {
	if c.isClosed {
		return nil
	}
	c.isClosed = true
	c.engine.forget(c)
	c.rollback()
	for q := range c.queries {
		c.closeQuery(q)
	}
	c.begin()
	command.DropTemporary(c.catalog())
	return c.commit()
}

// ID tells the connection from all the engine's others. It is what pg_backend_pid() returns.
func (c *Conn) ID() uint32 { return c.id }

// ReportedSettings returns the settings that a client is told of whenever they change. Do not change the map.
func (c *Conn) ReportedSettings() map[string]string { return c.settings.Reported() }

// Zone returns the time zone in which the connection's values are shown and read.
func (c *Conn) Zone() *time.Location { return c.settings.Zone() }

func (c *Conn) notice(notice *Error) {
	if c.options.OnNotice != nil && !c.settings.Hides(notice) {
		c.options.OnNotice(notice)
	}
}

// catalog returns the definitions as the open transaction sees them.
func (c *Conn) catalog() *catalog.Catalog {
	cat := &catalog.Catalog{
		Txn: c.txn.snapshot(c.engine), SearchPath: c.settings.SearchPath(), System: c.engine.system, OnAdvance: c.advanced,
		TemporarySchema: catalog.TemporaryAlias + "_" + strconv.Itoa(int(c.id)),
	}
	cat.User, _ = c.userUnder(c.settings, cat) // One that has been dropped, say, has no rights.
	return cat
}

// env returns what names mean to a statement of the open transaction.
func (c *Conn) env(ctx context.Context, params *bind.Params) *bind.Env {
	cat, current, txn := c.catalog(), c.settings, c.txn
	schema, pid := cat.CurrentSchema(), c.id
	env := &bind.Env{Catalog: cat, Files: c.options.Files, Params: params, IsUnfilled: txn.hasStarted, Needs: new([]catalog.Need)}
	env.IsPlannedAgain = c.options.Runner != nil
	env.Context = &function.Context{Zone: current.Zone(), Now: txn.startedAt, Done: ctx.Done(), Sequence: c.sequences.Function(cat)}
	env.Context.Session = c.catalogSession(cat)
	env.Context.Setting = func(name string) (string, bool) {
		switch name {
		case "current_schema":
			return schema, schema != ""
		case "current_user":
			return current.CurrentUser(), true
		case "backend_pid":
			return strconv.Itoa(int(pid)), true
		}
		return current.Get(name)
	}
	if sequence := env.Context.Sequence; current.ReadOnly() {
		env.Context.Sequence = func(operation, name string, value int64, isCalled bool) (int64, error) {
			if operation == "nextval" || operation == "setval" {
				return 0, errReadOnly(operation + "()")
			}
			return sequence(operation, name, value, isCalled)
		}
	}
	env.Run = func(bound *bind.Bound) (*vector.Batch, error) {
		rows := vector.NewBatchBuilder(vector.TypesOf(bound.Fields()))
		err := c.runBatch(ctx, env, bound, func(batch *vector.Batch) error { rows.Append(batch); return nil })
		return rows.Batch(), err
	}
	return env
}

func errReadOnly(what string) error {
	return sqlerr.New(sqlerr.ReadOnlySQLTransaction, "cannot execute %s in a read-only transaction", what)
}
