package flowsql

import (
	"slices"
	"strings"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/command"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/storage"
)

// Status says whether a connection is in a transaction. Its values are those of PostgreSQL's protocol.
type Status byte

// The statuses.
const (
	Idle          Status = 'I'
	InTransaction Status = 'T'
	Failed        Status = 'E'
)

// transaction is one that BEGIN started, or the implicit one of a statement or a group.
type transaction struct {
	rows       *storage.Txn // Nil until a statement needs it.
	startedAt  int64
	isExplicit bool
	isFailed   bool
	before     connSettings
	savepoints []savepoint
	// views are the materialized views that it has made, filled from a snapshot and waiting for the commit.
	views []*view
}

type savepoint struct {
	name     string
	rows     storage.Savepoint
	settings connSettings
}

func (t *transaction) snapshot(e *Engine) *storage.Txn {
	if t.rows == nil {
		t.rows = e.store.Begin()
	}
	return t.rows
}

func (t *transaction) hasWrites() bool { return t.rows != nil && t.rows.HasWrites() }

func (t *transaction) hasStarted(relation *catalog.Relation) bool {
	return viewAmong(t.views, relation.Storage) != nil || relation.Mirror != nil && t.hasWrites() && t.rows.HasCreated(relation.Storage)
}

// Status returns the state of the transaction that BEGIN started.
func (c *Conn) Status() Status {
	switch {
	case c.txn == nil || !c.txn.isExplicit:
		return Idle
	case c.txn.isFailed:
		return Failed
	}
	return InTransaction
}

// BeginGroup makes the statements up to EndGroup one transaction, unless they say otherwise,
// as those of one message are in PostgreSQL. Within a group it does nothing.
func (c *Conn) BeginGroup() { c.inGroup = true }

// EndGroup commits the group's transaction, unless it has failed or BEGIN has made it last.
func (c *Conn) EndGroup() error {
	c.inGroup = false
	return c.endStatement()
}

// Fail fails the open transaction, for an error that arose outside the engine.
func (c *Conn) Fail() {
	if c.txn != nil && c.txn.isExplicit {
		c.txn.isFailed = true
	} else {
		c.rollback()
	}
	c.showIdle()
}

// failed gives an error its SQLSTATE, and fails the open transaction. It passes nil on.
func (c *Conn) failed(err error) error {
	if err == nil {
		return nil
	}
	c.Fail()
	return sqlerr.From(err)
}

func (c *Conn) begin() {
	if c.txn == nil {
		c.txn = &transaction{startedAt: c.clock.now(), before: c.connSettings}
	}
}

// endStatement commits an implicit transaction, unless it is a group's and has more to do.
func (c *Conn) endStatement() error {
	switch {
	case c.txn == nil || c.txn.isExplicit:
	case !c.inGroup:
		return c.commit()
	case !c.txn.hasWrites():
		c.txn.rows = nil // The group's next statement sees what has been committed meanwhile.
	}
	return nil
}

// commitImplicit commits what a group has written so far, for a statement that deals only with committed rows.
func (c *Conn) commitImplicit() error {
	if c.txn.isExplicit || !c.txn.hasWrites() {
		return nil
	}
	local := c.settings
	if err := c.commit(); err != nil {
		return err
	}
	c.begin()
	c.settings = local
	return nil
}

// commit ends the transaction. Its snapshot stays readable if it wrote nothing, for a result that is still open.
func (c *Conn) commit() error {
	if t := c.txn; t.hasWrites() {
		var notices []*Error
		collect := func(notice *Error) { notices = append(notices, notice) }
		redefines := t.rows.Redefines()
		if redefines {
			c.flushDropped()
		}
		c.hasAdvanced.Store(false)
		if err := c.engine.commit(t.rows, c.clock, t.views, collect); err != nil {
			c.rollback()
			c.begin()
			defer c.rollback()
			return sqlerr.From(command.ExplainDuplicate(c.catalog(), c.Zone(), err))
		}
		// A replay might fill a view differently: from files that have changed, at another time, or from later rows.
		if len(t.views) > 0 {
			_ = c.engine.checkpoints.take() // The commit is on disk, and the next write reports a failure.
		}
		if t.views = nil; redefines {
			c.settleMirrors()
		}
		for _, notice := range notices {
			c.notice(c.aboutView(notice))
		}
	}
	c.settings = c.lasting
	c.endTransaction(true)
	return c.keepAdvances()
}

func (c *Conn) rollback() {
	if c.txn != nil {
		c.connSettings = c.txn.before
		c.endTransaction(false)
	}
}

func (c *Conn) endTransaction(isCommitted bool) {
	for _, v := range c.txn.views {
		v.drop()
	}
	for name, open := range c.cursors {
		if open.txn != c.txn {
			continue
		}
		if open.txn = nil; !open.isHeld || !isCommitted {
			c.CloseCursor(name)
		}
	}
	c.txn = nil
}

func (c *Conn) controlTransaction(statement *ast.Transaction) (*Result, error) {
	switch statement.Kind {
	case ast.Begin, ast.StartTransaction:
		if c.txn.isExplicit {
			c.notice(sqlerr.New(sqlerr.ActiveSQLTransaction, "there is already a transaction in progress"))
		}
		if err := c.set(statement.Modes, true); err != nil {
			return nil, err
		}
		if c.txn.isExplicit = true; statement.Kind == ast.StartTransaction {
			return tagged("START TRANSACTION"), nil
		}
		return tagged("BEGIN"), nil
	case ast.Commit, ast.Rollback:
		return c.finishTransaction(statement)
	}
	return c.controlSavepoint(statement)
}

func (c *Conn) finishTransaction(statement *ast.Transaction) (result *Result, err error) {
	if !c.txn.isExplicit {
		if statement.Chain {
			return nil, sqlerr.New(sqlerr.NoActiveSQLTransaction, "AND CHAIN can only be used in transaction blocks")
		}
		c.notice(sqlerr.New(sqlerr.NoActiveSQLTransaction, "there is no transaction in progress"))
	}
	var modes []ast.Setting
	for _, name := range []string{"transaction_isolation", "transaction_read_only"} {
		value, _ := c.settings.Get(name)
		modes = append(modes, ast.Setting{Name: name, Values: []string{value}})
	}
	if statement.Kind == ast.Rollback || c.txn.isFailed {
		c.rollback()
		result = tagged("ROLLBACK")
	} else {
		result, err = tagged("COMMIT"), c.commit()
	}
	if statement.Chain && err == nil {
		c.begin()
		c.txn.isExplicit, err = true, c.set(modes, true)
	}
	return result, err
}

func (c *Conn) controlSavepoint(statement *ast.Transaction) (*Result, error) {
	t, what := c.txn, map[ast.TransactionKind]string{ast.Savepoint: "SAVEPOINT", ast.Release: "RELEASE SAVEPOINT", ast.RollbackTo: "ROLLBACK TO SAVEPOINT"}[statement.Kind]
	if !t.isExplicit {
		return nil, sqlerr.New(sqlerr.NoActiveSQLTransaction, "%s can only be used in transaction blocks", what)
	}
	result := tagged(strings.Fields(what)[0])
	if statement.Kind == ast.Savepoint {
		t.savepoints = append(t.savepoints, savepoint{statement.Savepoint, t.snapshot(c.engine).Savepoint(), c.connSettings})
		return result, nil
	}
	for i, point := range slices.Backward(t.savepoints) {
		if point.name != statement.Savepoint {
			continue
		}
		c.leaveSavepoints(i, statement.Kind == ast.RollbackTo)
		if t.savepoints = t.savepoints[:i]; statement.Kind == ast.RollbackTo {
			t.rows.RollbackTo(point.rows)
			t.savepoints, t.isFailed, c.connSettings = append(t.savepoints, point), false, point.settings
		}
		return result, nil
	}
	return nil, sqlerr.New(sqlerr.InvalidSavepoint, "savepoint %q does not exist", statement.Savepoint)
}

// ErrAborted is the error of a statement in a transaction that has failed.
var ErrAborted = sqlerr.New(sqlerr.InFailedSQLTransaction, "current transaction is aborted, commands ignored until end of transaction block")

// CheckUsable refuses a statement that a failed transaction or a closed connection cannot run.
func (c *Conn) CheckUsable(statement *Statement) error {
	if c.isClosed {
		return sqlerr.New(sqlerr.ConnectionFailure, "the connection is closed")
	}
	if c.txn == nil || !c.txn.isFailed || statement == nil {
		return c.engine.checkOpen()
	}
	if control, ok := statement.syntax.(*ast.Transaction); ok && (control.Kind == ast.Commit || control.Kind == ast.Rollback || control.Kind == ast.RollbackTo) {
		return nil
	}
	return ErrAborted
}
