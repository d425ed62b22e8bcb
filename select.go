package flowsql

import (
	"context"
	"sync"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/storage"
	"github.com/flowsql/flowsql/vector"
)

// bindQuery binds a query that is a statement's result. It also returns that result's columns.
func (c *Conn) bindQuery(ctx context.Context, syntax *ast.Query, params *bind.Params) (*bind.Env, *bind.Bound, []vector.Field, error) {
	env := c.env(ctx, params)
	if syntax.Emit != nil {
		env.Run, env.IsUnfilled = nil, nil
	} else if params.Values == nil {
		env.Run = nil
	}
	bound, err := bind.Query(env, syntax)
	if err != nil {
		return nil, nil, nil, err
	}
	columns := []vector.Field{}
	if bound.Emit != nil && bound.Emit.ShowsOp {
		columns = textFields("op")
	}
	return env, bound, append(columns, bound.Fields()...), nil
}

// startQuery plans a query. Its rows are computed as they are read.
func (c *Conn) startQuery(ctx context.Context, syntax *ast.Query, params *bind.Params) (*Result, error) {
	if syntax.Emit != nil {
		if err := c.commitImplicit(); err != nil {
			return nil, err
		}
	}
	env, bound, columns, err := c.bindQuery(ctx, syntax, params)
	if err != nil {
		return nil, err
	}
	return c.startBound(env, bound, columns, syntax)
}

func (c *Conn) startBound(env *bind.Env, bound *bind.Bound, columns []vector.Field, syntax *ast.Query) (*Result, error) {
	result, err := c.startPlan(env, bound, syntax.SQL())
	if err == nil {
		result.Columns = columns
	}
	return result, err
}

func (c *Conn) startPlan(env *bind.Env, bound *bind.Bound, text string) (*Result, error) {
	root, err := planner.Query(env, bound)
	if err != nil {
		return nil, err
	}
	if c.options.Runner != nil {
		return c.submitQuery(env, root)
	}
	write := root.Op.(*plan.Write)
	q := c.engine.newQuery(root, text, c.clock)
	q.restOn(env)
	flowEnv := q.flowEnv(env.Context)
	if write.Continuous {
		c.warnAbout(root)
		flowEnv.SkipsHistory = c.settings.SkipsHistory()
		err = q.startContinuous(flowEnv, maxBacklog, storage.Preview{})
	} else {
		q.onProgress = c.options.OnProgress
		err = q.start(flowEnv, env.Catalog.Txn)
	}
	if err != nil {
		return nil, err
	}
	if c.queries[q] = true; write.Continuous {
		c.engine.register(q)
		q.enforce(c.engine.committed()) // It reads from the latest commit, which may be after its transaction's snapshot.
	}
	result := resultFor(c, root)
	result.query, result.next = q, func(ctx context.Context) (*vector.Batch, error) { return q.next(ctx, patience{waits: true}, c.notice) }
	return result, nil
}

// resultFor returns a plan's result, still without its rows.
func resultFor(c *Conn, root *plan.Node) *Result {
	write := root.Op.(*plan.Write)
	return &Result{Continuous: write.Continuous, Retracts: write.ShowsOp && root.Retracts, isEndless: isEndless(root), conn: c, tag: "SELECT", isCounted: true}
}

// runBatch runs a query for a statement that uses its rows.
func (c *Conn) runBatch(ctx context.Context, env *bind.Env, bound *bind.Bound, emit func(*vector.Batch) error) error {
	if bound.Emit != nil {
		return sqlerr.Unsupported("EMIT in this statement").WithHint("To keep a continuous query's result, create a materialized view.").At(bound.Emit.Position)
	}
	if c.options.Runner != nil {
		return errStoredOnRunner
	}
	result, err := c.startPlan(env, bound, "")
	if err != nil {
		return err
	}
	return result.each(ctx, emit)
}

func (c *Conn) closeQuery(q *query) {
	q.stop(nil)
	delete(c.queries, q)
}

// withOp returns rows with their weights as a first column.
func withOp(batch *vector.Batch) *vector.Batch {
	var ops *vector.Vector
	if batch.Weights == nil && batch.Rows <= additions().Len() {
		ops = additions().Slice(0, batch.Rows)
	} else {
		ops = opsOf(batch)
	}
	return &vector.Batch{Columns: append([]*vector.Vector{ops}, batch.Columns...), Rows: batch.Rows}
}

// additions is shared by all batches that only add rows, since the reader's own goroutine would have to make each one's.
var additions = sync.OnceValue(func() *vector.Vector { return opsOf(&vector.Batch{Rows: 2 * vector.DefaultBatchSize}) })

func opsOf(batch *vector.Batch) *vector.Vector {
	ops := make([]vector.View, batch.Rows)
	plus, minus := vector.ViewOf([]byte("+"), 0, 0), vector.ViewOf([]byte("-"), 0, 0)
	for i := range ops {
		if ops[i] = plus; batch.Weight(i) < 0 {
			ops[i] = minus
		}
	}
	return vector.OfViews(vector.Text.Type(), ops, nil, nil)
}
