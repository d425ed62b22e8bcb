package flowsql

import (
	"context"
	"strings"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/exec"
	"github.com/flowsql/flowsql/internal/settings"
	"github.com/flowsql/flowsql/planner"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/storage"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/window"
)

// withoutViews returns the materialized views and sinks that no query keeps current, neither the engine's nor one of those given.
// Each comes after those that it reads.
func (e *Engine) withoutViews(cat *catalog.Catalog, started []*view) (ordered []*catalog.Relation) {
	seen := map[catalog.OID]bool{}
	var visit func(*catalog.Relation)
	visit = func(r *catalog.Relation) {
		if r == nil || r.Query == nil || seen[r.OID] || r.Storage != 0 && (viewAmong(started, r.Storage) != nil || e.viewOf(r.Storage) != nil) {
			return
		}
		seen[r.OID] = true
		for _, use := range r.Query.Uses {
			visit(cat.ByOID(use.Relation))
		}
		if r.Storage != 0 {
			ordered = append(ordered, r)
		}
	}
	for _, r := range cat.Relations() {
		if r.Storage != 0 {
			visit(r)
		}
	}
	return ordered
}

// startViews fills the materialized views and sinks that the transaction has made or renewed.
func (c *Conn) startViews(ctx context.Context, env *bind.Env) error {
	if c.options.Runner != nil {
		return c.submitSinks(env)
	}
	for _, relation := range c.engine.withoutViews(env.Catalog, c.txn.views) {
		if !env.Catalog.Txn.HasCreated(relation.Storage) {
			continue // Another transaction has dropped it since this one's snapshot.
		}
		v, err := c.startView(ctx, env, relation)
		if err != nil {
			return err
		}
		c.txn.views = append(c.txn.views, v)
		v.rejects.report(func(n *Error) { c.notice(c.aboutView(n)) })
	}
	return nil
}

func planView(env *bind.Env, relation *catalog.Relation) (root *plan.Node, err error) {
	if relation.Kind == catalog.Sink {
		return planner.Sink(env, relation)
	}
	root, _, err = planner.View(env, relation)
	return root, err
}

func (c *Conn) startView(ctx context.Context, env *bind.Env, relation *catalog.Relation) (*view, error) {
	e, env := c.engine, new(*env)
	env.Needs, env.Context = new([]catalog.Need), new(*env.Context)
	env.Context.Setting = ownersSettings(env.Catalog.RoleByOID(relation.Access.OwnerOID()), relation)
	root, err := planView(env, relation)
	if err != nil {
		return nil, err
	}
	v := e.newView(relation, root)
	if v.restOn(env); e.store.IsDurable() {
		if v.definition, err = v.encodeDefinition(); err != nil {
			return nil, err
		}
	}
	if err := v.startIn(env.Catalog.Txn, v.viewEnv(env.Context)); err != nil {
		return nil, err
	}
	if err := c.checkPreview(v); err != nil {
		v.drop()
		return nil, err
	}
	// One whose owner has lost a right must not stand in the way of a change to what it reads.
	if v.enforce(env.Catalog); v.failure.Load() != nil {
		return v, nil
	}
	// It is filled from the latest commit. An admin may rely on grants that its own transaction has yet to commit.
	if latest := e.committed(); !latest.RoleByOID(c.login.OID).IsAdmin {
		if err := latest.CheckNeeds(env.Catalog.User, v.rights.needs); err != nil {
			v.drop()
			return nil, err
		}
	}
	v.fill(ctx, env.Catalog.Txn)
	// The commit holds up writers, so it should have little left to catch up with.
	v.collect()
	if v.fill(ctx, env.Catalog.Txn); v.err != nil {
		v.drop()
		return nil, v.err
	}
	return v, nil
}

// ownersSettings are those of a view's query, which must not depend on who has caused it to be filled.
func ownersSettings(owner catalog.Role, view *catalog.Relation) func(string) (string, bool) {
	defaults, _ := settings.New(owner.Name, nil) // Only a value can be wrong.
	return func(name string) (string, bool) {
		switch {
		case name == "current_user":
			return owner.Name, true
		case name == "current_schema":
			return view.Schema, true
		case strings.EqualFold(name, "TimeZone") && view.Query.Zone != nil:
			return view.Query.Zone.String(), true
		}
		return defaults.Get(name)
	}
}

func (e *Engine) newView(relation *catalog.Relation, root *plan.Node) *view {
	v := &view{query: e.newQuery(root, relation.Query.Syntax.SQL(), &e.clock), relation: relation, published: window.MinTime}
	v.lifetime, v.cancel = context.WithCancel(e.lifetime)
	v.pulled, v.held = make(chan struct{}), make(chan struct{}, 1)
	if v.view = v; relation.Kind == catalog.Sink {
		v.sink = newSink(v)
	}
	return v
}

func (v *view) viewEnv(statement *function.Context) exec.Env {
	env := v.flowEnv(v.relation.Query.Context(statement))
	env.SkipsErrors, env.StateTTL = v.relation.Policy.SkipErrors, v.relation.Policy.StateTTL
	env.Checkpoints, env.IsPulled = v.engine.store.IsDurable(), v.isPulled
	return env
}

// fill moves the rows of a new view into its transaction as they come, so that they need not fit in memory.
func (v *view) fill(ctx context.Context, txn *storage.Txn) {
	for v.state == exec.Working {
		v.step(ctx)
		if err := v.moveRows(txn); err != nil {
			v.end(err)
			v.err = err
		}
	}
	if v.err == nil && v.flow != nil {
		v.moveWatermark(txn)
	}
}
