package pgcatalog

import (
	"slices"
	"sync"

	"github.com/flowsql/flowsql/catalog"
)

// survey holds what takes a pass over the whole catalog. A function may ask for it in
// every row, so a statement finds each part once, when it is first needed.
type survey struct {
	relations   lazy[[]*catalog.Relation]
	schemas     lazy[map[int64]*catalog.Schema]
	indexed     lazy[map[catalog.OID]bool]
	rules       lazy[map[int64]*catalog.Relation]
	constraints lazy[constraintSet]
	indexes     sync.Map // From an index's OID to its index.
}

type lazy[T any] struct {
	once  sync.Once
	value T
}

func (l *lazy[T]) get(compute func() T) T {
	l.once.Do(func() { l.value = compute() })
	return l.value
}

// allRelations returns the system's relations and the users', but for other connections' temporary ones
// and for sinks, which tools would try to read.
func (s *Session) allRelations() []*catalog.Relation {
	return s.survey.relations.get(func() []*catalog.Relation {
		isHidden := func(r *catalog.Relation) bool { return !s.Catalog.IsVisible(r) || r.Kind == catalog.Sink }
		return slices.DeleteFunc(slices.Concat(s.Catalog.System, s.Catalog.Relations()), isHidden)
	})
}

func (s *Session) schemaWith(oid int64) *catalog.Schema {
	return s.survey.schemas.get(func() map[int64]*catalog.Schema {
		byOID := map[int64]*catalog.Schema{}
		for _, schema := range s.schemas() {
			byOID[schemaOID(schema.Name)] = schema
		}
		return byOID
	})[oid]
}

func (s *Session) hasIndex(table *catalog.Relation) bool {
	return s.survey.indexed.get(func() map[catalog.OID]bool {
		indexed := map[catalog.OID]bool{}
		for _, index := range s.relationsOf(catalog.Index) {
			indexed[index.Owner] = true
		}
		return indexed
	})[table.OID]
}

// viewOfRule returns the view that a row of pg_rewrite stands for, or nil.
func (s *Session) viewOfRule(oid int64) *catalog.Relation {
	return s.survey.rules.get(func() map[int64]*catalog.Relation {
		byOID := map[int64]*catalog.Relation{}
		for _, view := range s.relationsOf(catalog.View, catalog.MaterializedView) {
			byOID[ruleOID(view)] = view
		}
		return byOID
	})[oid]
}

func (s *Session) indexOf(r *catalog.Relation) index {
	found, isKnown := s.survey.indexes.Load(r.OID)
	if !isKnown {
		found, _ = s.survey.indexes.LoadOrStore(r.OID, s.parseIndex(r))
	}
	return found.(index)
}

type constraintSet struct {
	all   []constraint
	byOID map[int64]constraint
}

func (s *Session) constraints() []constraint { return s.survey.constraints.get(s.findConstraints).all }

func (s *Session) constraintWith(oid int64) (c constraint, found bool) {
	c, found = s.survey.constraints.get(s.findConstraints).byOID[oid]
	return c, found
}
