package command

import (
	"slices"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner"
	"github.com/flowsql/flowsql/planner/plan"
)

// putRestarted stores a view's definition. A materialized one gets new storage, for the engine to fill.
// It returns the plan of such a view.
func (s *Session) putRestarted(view *catalog.Relation) (root *plan.Node, err error) {
	if isMaterialized(view) {
		if view.Storage != 0 {
			s.Catalog.Txn.Drop(view.Storage)
		}
		if root, view.Watermark, err = planner.View(s.Env, view); err != nil {
			return nil, err
		}
		view.ImpliedKey = planner.ImpliedKey(root)
		view.Storage = s.newStorage(view)
	}
	s.Catalog.Put(view)
	return root, nil
}

// restart stores a relation whose rows may come out differently, and has it and its readers computed anew.
func (s *Session) restart(r *catalog.Relation) error {
	if _, err := s.putRestarted(r); err != nil {
		return unplaced(err)
	}
	s.warnOfLostHistory(r)
	return s.restartReaders(r)
}

func (s *Session) showPlan(root *plan.Node) {
	if s.OnPlanned != nil && root != nil {
		s.OnPlanned(root)
	}
}

// restartReaders has the materialized views that depend on a relation computed anew. It refuses if a sink does.
func (s *Session) restartReaders(of *catalog.Relation) error {
	if err := s.checkHistory(of); err != nil {
		return err
	}
	s.Catalog.Shake(of.OID)
	for _, reader := range readersOf(s.Catalog, of) {
		if isSink(reader) {
			return errRestartsSink(s.Catalog, reader, of)
		}
		if s.Catalog.Shake(reader.OID); isMaterialized(reader) {
			if _, err := s.putRestarted(reader.Clone()); err != nil {
				return sqlerr.From(unplaced(err)).In("%s", describe(s.Catalog, reader))
			}
			s.warnOfLostHistory(reader)
		}
	}
	return nil
}

// readersOf returns the views and functions that depend on a definition, at any remove, each after those that it reads.
func readersOf(cat *catalog.Catalog, of *catalog.Relation) (readers []*catalog.Relation) {
	all, seen := cat.Definitions(), map[catalog.OID]bool{}
	var visit func(catalog.OID)
	visit = func(oid catalog.OID) {
		for _, r := range all {
			if !seen[r.OID] && r.Reads(oid, 0) {
				seen[r.OID] = true
				visit(r.OID)
				readers = append(readers, r)
			}
		}
	}
	visit(of.OID)
	slices.Reverse(readers)
	return readers
}

// checkHistory refuses to have the materialized views on a definition computed anew from less than they were made of.
func (s *Session) checkHistory(of *catalog.Relation) error {
	seen := map[catalog.OID]bool{}
	for _, view := range readersOf(s.Catalog, of) {
		if !isMaterialized(view) || s.HasFailed != nil && s.HasFailed(view) {
			continue
		}
		if stream := s.findUnder(view, s.hasExpired, seen); stream != nil {
			return sqlerr.Unsupported("changing %s while %s depends on it", describe(s.Catalog, of), describe(s.Catalog, view)).
				WithDetail("The view would be filled again, without the rows that %s has lost to its retention.", describe(s.Catalog, stream)).
				WithHint("Drop the view first. CREATE TABLE ... AS keeps a copy of its rows.")
		}
	}
	return nil
}

// warnOfLostHistory is for a view that is being computed anew.
func (s *Session) warnOfLostHistory(view *catalog.Relation) {
	if !isMaterialized(view) {
		return
	}
	isFollowed := func(r *catalog.Relation) bool { return r.Storage == 0 && r.Follows }
	if stream := s.findUnder(view, s.hasExpired, map[catalog.OID]bool{}); stream != nil {
		s.notice("%s starts again without the rows that %s has lost to its retention", describe(s.Catalog, view), describe(s.Catalog, stream))
	} else if stream := s.findUnder(view, isFollowed, map[catalog.OID]bool{}); stream != nil {
		s.notice("%s starts again, with only those rows of %s that its system still has", describe(s.Catalog, view), describe(s.Catalog, stream))
	}
}

func (s *Session) hasExpired(r *catalog.Relation) bool {
	return r.Storage != 0 && s.Catalog.Txn.HasExpired(r.Storage)
}

// findUnder returns a matching relation that a query reads itself, or through plain views and functions.
func (s *Session) findUnder(reader *catalog.Relation, match func(*catalog.Relation) bool, seen map[catalog.OID]bool) (found *catalog.Relation) {
	for _, use := range reader.Query.Uses {
		switch r := s.Catalog.ByOID(use.Relation); {
		case found != nil || seen[r.OID]:
		case match(r):
			found = r
		case r.Storage == 0 && r.Query != nil:
			seen[r.OID] = true
			found = s.findUnder(r, match, seen)
		}
	}
	return found
}
