package flowsql

import (
	"slices"

	"github.com/flowsql/flowsql/exec"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/storage"
)

// startIn has the view begin with its own transaction's rows: those of the relations that this has created, and of the
// tables that are read before any stream. Were they left to the commit, a stream's history would be joined without them.
func (v *view) startIn(txn *storage.Txn, env exec.Env) error {
	var early []storage.TableID
	v.root.Walk(func(node *plan.Node) {
		if read, ok := node.Op.(*plan.Read); ok && (read.Preload || txn.HasCreated(read.Relation.Storage)) {
			early = append(early, read.Relation.Storage)
		}
	})
	v.preview = txn.Preview(early)
	return v.startContinuous(env, 0, v.preview)
}

// awaitsCommit reports whether the transaction has caused changes to one of a view's inputs that the view has yet to see.
func (c *Conn) awaitsCommit(seen storage.Preview, input storage.TableID) bool {
	if seen.Lacks(c.txn.rows, input) {
		return true
	}
	above := viewAmong(slices.Concat(c.txn.views, c.engine.currentViews()), input)
	return above != nil && c.hasPendingInput(above)
}

func (c *Conn) hasPendingInput(v *view) bool {
	var seen storage.Preview
	if slices.Contains(c.txn.views, v) { // Any other view's belongs to the commits that run it.
		seen = v.preview
	}
	return slices.ContainsFunc(v.tables, func(input storage.TableID) bool { return c.awaitsCommit(seen, input) })
}

// checkPreview refuses a new view that would join a stream's history, for good, to a relation that only the commit will complete.
func (c *Conn) checkPreview(v *view) (err error) {
	isFinal := v.root.Contains(func(node *plan.Node) bool {
		join, isJoin := node.Op.(*plan.Join)
		_, isWindow := node.Op.(*plan.WindowInto)
		return isWindow || isJoin && join.SideInput
	})
	hasHistory := v.root.Contains(func(node *plan.Node) bool {
		read, ok := node.Op.(*plan.Read)
		if !ok || read.Preload || v.isPulled(node) {
			return false
		}
		id := read.Relation.Storage
		return id == 0 || v.preview.Over(c.txn.rows).Count(id) > 0
	})
	v.root.Walk(func(node *plan.Node) {
		if read, ok := node.Op.(*plan.Read); ok && isFinal && hasHistory && read.Preload && c.awaitsCommit(v.preview, read.Relation.Storage) {
			err = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%s %q would be filled before %q has this transaction's writes",
				v.relation.Kind, v.name(), read.Relation.Name).WithHint("Commit the writes first.")
		}
	})
	return err
}
