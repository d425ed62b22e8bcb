package bind

import (
	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/sql/ast"
)

// need refuses the reading of a relation, or of a file if that is zero, unless the reader has the right.
func (b *binder) need(relation catalog.OID, at ast.Node) {
	need := catalog.Need{Relation: relation, Through: b.through}
	if b.Needs != nil {
		*b.Needs = append(*b.Needs, need)
	}
	if !b.defersChecks && (b.through != 0 || !b.Catalog.User.IsAdmin) {
		check(at, b.Catalog.CheckNeeds(b.Catalog.User, []catalog.Need{need}))
	}
}

// forOwnerOf keeps a view that another user's statement restarts from acting with that user's rights, as by a call in LIMIT.
func forOwnerOf(view *catalog.Query, env *Env) *Env {
	user := env.Catalog.User
	if owner := env.Catalog.ReaderThrough(view.View, user); owner.OID == user.OID || owner.IsAdmin {
		return env
	}
	own := *env
	own.Context = new(*env.Context)
	own.Context.Session, own.Context.Sequence = nil, nil
	return &own
}

// personal returns a relation with only the rows that are the reader's business.
func (b *binder) personal(r *catalog.Relation) *catalog.Relation {
	if _, ok := r.Source.(catalog.Personal); ok {
		return r.For(b.Catalog.ReaderThrough(b.through, b.Catalog.User))
	}
	return r
}

// checkTargetReads asks more of a change that looks at the rows already there, as PostgreSQL does.
func (b *binder) checkTargetReads(t target, conflict *ast.OnConflict) {
	if conflict != nil && conflict.Set != nil {
		check(nil, t.Check(b.Catalog.User, catalog.Update))
	}
	if t.use.Read || conflict != nil && (conflict.Keys != nil || conflict.Constraint != "") {
		check(nil, t.Check(b.Catalog.User, catalog.Select))
	}
}
