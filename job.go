package flowsql

import (
	"context"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
)

// Job is a planned query that is to run elsewhere.
type Job struct {
	Plan    *plan.Node
	Context *function.Context
	Sink    *catalog.Relation // Nil if its rows are the statement's result.
	// SkipsHistory is the setting of that meaning, for a continuous query.
	SkipsHistory bool
}

// Runner runs the queries and the sinks of a connection, in the engine's place. The engine then keeps only definitions.
type Runner interface {
	// Query starts a job. Next returns its rows, with their weights, and then io.EOF. Stop is called once, at any time.
	Query(job Job) (next func(context.Context) (*vector.Batch, error), stop func(), err error)
	// SetSinks is given all the sinks that there are, whenever a definition has changed.
	SetSinks(jobs []Job) error
}

var errStoredOnRunner = sqlerr.Unsupported("a stored table, stream or materialized view on a runner").
	WithHint("A runner stores no rows. Read files or Kafka with the option connector, and write with CREATE SINK or COPY.")

func (c *Conn) submitQuery(env *bind.Env, root *plan.Node) (*Result, error) {
	next, stop, err := c.options.Runner.Query(Job{Plan: root, Context: env.Context, SkipsHistory: c.settings.SkipsHistory()})
	if err != nil {
		return nil, err
	}
	result := resultFor(c, root)
	result.release, result.next = stop, func(ctx context.Context) (*vector.Batch, error) {
		batch, err := next(ctx)
		if err == nil && root.Op.(*plan.Write).ShowsOp {
			batch = withOp(batch)
		}
		return batch, err
	}
	return result, nil
}

// submitSinks refuses any relation but a sink that would hold rows.
func (c *Conn) submitSinks(env *bind.Env) error {
	var jobs []Job
	for _, relation := range env.Catalog.Relations() {
		if relation.Storage == 0 {
			continue
		}
		if relation.Kind != catalog.Sink {
			return errStoredOnRunner
		}
		root, err := planView(env, relation)
		if err != nil {
			return err
		}
		jobs = append(jobs, Job{Plan: root, Context: relation.Query.Context(env.Context), Sink: relation})
	}
	return c.options.Runner.SetSinks(jobs)
}
