package flowsql

import (
	"slices"
	"sync/atomic"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/planner/bind"
)

// rights is what a query rests on. One that runs on and on is checked again whenever a definition changes.
type rights struct {
	user  atomic.Uint32 // The OID of its user, or of its view's owner.
	needs []catalog.Need
	// hidesRejected says that its reader may not see the rows that it sets aside.
	hidesRejected bool
}

func (q *query) restOn(env *bind.Env) {
	q.rights.user.Store(uint32(env.Catalog.User.OID))
	q.rights.needs = *env.Needs
	q.rights.hidesRejected = !maySee(env.Catalog.User, q.witness())
}

func (q *query) user() catalog.OID { return catalog.OID(q.rights.user.Load()) }

// witness returns the user who may see the rows that the query sets aside. Those behind another view are for admins only.
func (q *query) witness() catalog.OID {
	if slices.ContainsFunc(q.rights.needs, func(n catalog.Need) bool {
		return n.Through != 0 && (q.view == nil || n.Through != q.view.relation.OID)
	}) {
		return catalog.AdminOID
	}
	return q.user()
}

// reportRejected tells the query's reader of the rows set aside since the last time.
func (q *query) reportRejected(notice func(*Error)) {
	q.rejects.report(func(n *Error) {
		if q.rights.hidesRejected {
			n.Detail, n.Where = "", ""
		}
		notice(n)
	})
}

func maySee(reader catalog.Role, whose catalog.OID) bool {
	return reader.IsAdmin || reader.OID == whose
}

// enforce stops a continuous query, or fails a materialized view, that has lost a right.
func (q *query) enforce(cat *catalog.Catalog) {
	if q.view != nil {
		current := cat.ByOID(q.view.relation.OID)
		if current == nil || current.Storage != q.view.relation.Storage {
			return
		}
		q.rights.user.Store(uint32(current.Access.OwnerOID()))
	}
	err := cat.CheckNeeds(cat.RoleByOID(q.user()), q.rights.needs)
	switch {
	case err == nil:
	case q.view == nil:
		q.stop(err)
	default:
		q.view.abort(err)
	}
}

// enforceRights checks every running query, if a definition has changed since the last time.
func (e *Engine) enforceRights() {
	e.enforcing.Lock()
	defer e.enforcing.Unlock()
	if cat := e.committed(); cat.Txn.Version() != e.enforced {
		e.enforced = cat.Txn.Version()
		for _, q := range e.runningQueries() {
			q.enforce(cat)
		}
	}
}
