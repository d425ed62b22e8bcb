package flowsql

import (
	"context"
	"io"
	"strings"
	"time"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/exec"
	"github.com/flowsql/flowsql/internal/command"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/sql"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
)

// Statement is a parsed statement. It is immutable.
type Statement struct{ syntax ast.Statement }

// Parse splits text into statements, of which there may be none. The Position of an error, here or
// from running one of them, is a byte offset into text. Like every error of a Conn, it fails the open transaction.
func (c *Conn) Parse(text string) ([]*Statement, error) {
	if known := c.parsed[text]; known != nil {
		return []*Statement{known}, nil
	}
	parsed, err := sql.Parse(text)
	statements := make([]*Statement, len(parsed))
	for i, syntax := range parsed {
		statements[i] = &Statement{syntax}
	}
	// Text with parameters is likely to come again.
	if err == nil && len(statements) == 1 && len(text) <= maxKeptText && strings.Contains(text, "$1") {
		remember(c.parsed, text, statements[0])
	}
	return statements, c.failed(err)
}

// Execute starts a statement, given a one-row vector for each parameter. The caller closes the Result.
// Several may be open at once. Outside a transaction or group, the statement is a transaction of its own.
func (c *Conn) Execute(ctx context.Context, statement *Statement, params []*vector.Vector) (*Result, error) {
	// Such a transaction has shown nobody its snapshot, so after a conflict it can start again.
	const attempts = 100
	_, readsClient := statement.syntax.(*ast.Copy)
	mayRetry := c.txn == nil && !c.inGroup && !readsClient
	deadline := c.deadline()
	ctx, cancel := withDeadline(ctx, deadline)
	defer cancel()
	for attempt := 1; ; attempt++ {
		c.showActive(statement.syntax.SQL())
		result, err := c.executeOnce(ctx, statement, params, attempt > 1)
		if err == nil {
			result.conn, result.text, result.deadline, result.isShown = c, statement.syntax.SQL(), deadline, true
			return result, nil
		}
		if err = c.failed(err); !mayRetry || attempt == attempts || !sqlerr.Is(err, sqlerr.SerializationFailure) {
			return nil, err
		}
	}
}

// deadline returns when a statement that starts now must end, or zero.
func (c *Conn) deadline() time.Time {
	if timeout := c.settings.StatementTimeout(); timeout > 0 {
		return time.Now().Add(timeout)
	}
	return time.Time{}
}

func withDeadline(ctx context.Context, deadline time.Time) (context.Context, context.CancelFunc) {
	if deadline.IsZero() {
		return ctx, func() {}
	}
	return context.WithDeadline(ctx, deadline)
}

func (c *Conn) executeOnce(ctx context.Context, statement *Statement, values []*vector.Vector, isRetry bool) (result *Result, err error) {
	defer sqlerr.Recover(&err)
	if err := c.CheckUsable(statement); err != nil {
		return nil, err
	}
	if c.begin(); isRetry {
		c.txn.rows = c.engine.store.BeginAhead()
	}
	if result, err = c.run(ctx, statement.syntax, paramsOf(values)); err != nil {
		return nil, err
	}
	if err := c.endStatement(); err != nil {
		result.Close()
		return nil, err
	}
	return result, nil
}

func paramsOf(values []*vector.Vector) *bind.Params {
	params := &bind.Params{Values: append([]*vector.Vector{}, values...)}
	for _, value := range values {
		params.Types = append(params.Types, value.Type())
	}
	return params
}

// run starts a statement in the open transaction.
func (c *Conn) run(ctx context.Context, syntax ast.Statement, params *bind.Params) (*Result, error) {
	if command.Writes(syntax) && c.settings.ReadOnly() {
		return nil, errReadOnly(strings.ToUpper(strings.Fields(syntax.SQL())[0]))
	}
	switch statement := syntax.(type) {
	case *ast.Query:
		if command.Writes(statement) {
			break
		}
		result, err := c.answerQuery(ctx, statement, params)
		if err == nil && result.Continuous && c.options.BuffersRows && result.isEndless {
			c.notice(sqlerr.New(sqlerr.SuccessfulCompletion, "this query does not end, and psql shows nothing until it does").
				WithHint(`To see rows as they come, use COPY (query) TO STDOUT, or \set FETCH_COUNT 1.`))
		}
		return result, err
	case *ast.Copy:
		if err := catalog.CheckFiles(c.catalog().User); err != nil && statement.Path != "" {
			return nil, err
		}
		if !statement.From {
			return c.copyTo(ctx, statement, params)
		}
	case *ast.Explain:
		return c.explain(ctx, statement, params)
	case *ast.Declare:
		return c.declare(ctx, statement, params)
	case *ast.Fetch:
		return c.fetch(ctx, statement)
	case *ast.Close:
		return c.closeCursors(statement.Cursor)
	case *ast.Prepare:
		return c.prepareStatement(statement)
	case *ast.Execute:
		return c.executePrepared(ctx, statement, params)
	case *ast.Deallocate:
		return c.deallocate(statement.Name)
	case *ast.Transaction:
		return c.controlTransaction(statement)
	case *ast.Set:
		return c.setStatement(statement)
	case *ast.Reset:
		return c.reset(statement.Name)
	case *ast.Show:
		return c.show(ctx, statement.Name)
	case *ast.Discard:
		return c.discard(statement.What)
	case *ast.Unlisten:
		return tagged("UNLISTEN"), nil // Nothing can be listened to.
	case *ast.Checkpoint:
		return c.checkpoint(ctx)
	case *ast.Backup:
		return c.backup()
	case *ast.AdvanceClock:
		return c.advanceClock(ctx, statement, params)
	}
	return c.runCommand(ctx, syntax, params)
}

func (c *Conn) runCommand(ctx context.Context, syntax ast.Statement, params *bind.Params) (*Result, error) {
	session := c.session(ctx, params)
	outcome, err := command.Run(session, syntax)
	if err != nil {
		return nil, err
	}
	switch syntax.(type) {
	case *ast.Insert, *ast.Update, *ast.Delete, *ast.Copy, *ast.AdvanceWatermark:
	default:
		if err := c.startViews(ctx, session.Env); err != nil {
			return nil, err
		}
	}
	return resultOf(outcome.Tag, outcome.Columns, outcome.Rows...), nil
}

func (c *Conn) session(ctx context.Context, params *bind.Params) *command.Session {
	env := c.env(ctx, params)
	return &command.Session{
		Env: env, Lifetime: ctx, Appended: c.appended, Notice: c.notice, Threads: c.engine.options.Threads,
		NewOID: func() catalog.OID { return catalog.OID(c.engine.lastOID.Add(1)) },
		Query: func(query *bind.Bound, emit func(*vector.Batch) error) error {
			return c.runBatch(ctx, env, query, emit)
		},
		OnPlanned: c.warnAbout,
		HasFailed: func(relation *catalog.Relation) bool {
			v := c.engine.viewOf(relation.Storage)
			return v != nil && v.failure.Load() != nil
		},
		CopyIn: func(columns int, isBinary bool) (io.Reader, error) {
			if c.options.CopyIn == nil {
				return nil, sqlerr.Unsupported("COPY FROM STDIN on this connection").WithHint("Name a file.")
			}
			return c.options.CopyIn(ctx, columns, isBinary)
		},
		Reject: func(into *catalog.Relation, row connector.Rejection) {
			c.engine.rejected.add(0, env.Catalog.User.OID, "COPY "+into.Name, c.clock.now(), exec.Rejected{Rows: 1, Sample: []connector.Rejection{row}})
		},
	}
}
