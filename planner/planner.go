// Package planner takes a bound query to the plan that is run. Its sub-packages are the steps:
// bind makes the first plan, rewrite makes it cheaper, and lower finishes it.
package planner

import (
	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/planner/lower"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/planner/rewrite"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/window"
)

// Query plans a bound query, which it uses up.
func Query(env *bind.Env, bound *bind.Bound) (*plan.Node, error) {
	_, err := finish(env, lower.Query{Root: bound.Root, Columns: bound.Columns, Emit: bound.Emit})
	return bound.Root, err
}

// View plans the query that keeps a materialized view current. It also returns the watermark that the view keeps, if any.
func View(env *bind.Env, view *catalog.Relation) (*plan.Node, *catalog.Watermark, error) {
	if emit := view.Query.Syntax.Emit; emit != nil && (emit.Mode == ast.Accumulating || emit.Mode == ast.Discarding) {
		return nil, nil, sqlerr.New(sqlerr.FeatureNotSupported, "a materialized view cannot be ACCUMULATING or DISCARDING").
			WithHint("Leave it out: a view always holds each window's latest pane.").At(emit.Position())
	}
	continuous := lasting(env, view.Query)
	bound, err := bind.View(continuous, view.Query)
	if err != nil {
		return nil, nil, err
	}
	if bound.Emit == nil {
		bound.Emit = bind.EmitChanges()
	}
	times, err := finish(continuous, lower.Query{Root: bound.Root, Columns: bound.Columns, Emit: bound.Emit, IsView: true, HasTTL: view.Policy.StateTTL > 0})
	if err != nil || len(times) == 0 {
		return bound.Root, nil, err
	}
	return bound.Root, &catalog.Watermark{Column: times[0].Column, Times: times, Spec: window.WatermarkSpec{Kind: window.Manual}}, nil
}

// Sink plans the continuous query whose rows go to a sink.
func Sink(env *bind.Env, sink *catalog.Relation) (*plan.Node, error) {
	query, continuous := *sink.Query, lasting(env, sink.Query)
	if query.Syntax.Emit == nil {
		query.Syntax = new(*query.Syntax)
		query.Syntax.Emit = &ast.Emit{Pos: query.Syntax.Pos, When: ast.EmitChanges}
	}
	bound, err := bind.View(continuous, &query)
	if err != nil {
		return nil, err
	}
	if _, err := finish(continuous, lower.Query{Root: bound.Root, Columns: bound.Columns, Emit: bound.Emit, HasTTL: sink.Policy.StateTTL > 0}); err != nil {
		return nil, err
	}
	return bound.Root, nil
}

// lasting returns the environment of a query that outlives its statement.
func lasting(env *bind.Env, query *catalog.Query) *bind.Env {
	continuous := *env
	continuous.Run, continuous.Params, continuous.IsUnfilled = nil, nil, nil
	continuous.Context = query.Context(env.Context)
	return &continuous
}

func finish(env *bind.Env, query lower.Query) ([]catalog.TimeColumn, error) {
	rows := func(relation *catalog.Relation) int64 {
		if env.IsPlannedAgain && query.Emit != nil && relation.Kind == catalog.Stream {
			return connector.UnknownRows
		}
		if relation.Source != nil {
			return relation.Source.EstimateRows()
		}
		return env.Catalog.Txn.Count(relation.Storage)
	}
	rules := &rewrite.Env{Columns: query.Columns, Context: env.Context, Continuous: query.Emit != nil, Rows: rows}
	if err := rewrite.Optimize(rules, query.Root); err != nil {
		return nil, err
	}
	query.Zone = env.Context.Zone
	return lower.Lower(query)
}
