package catalog

import "fmt"

// A transaction cannot see what another makes after its snapshot, so it might drop a table from
// under a new view. To make the two conflict, the maker writes one of a few entries that belong to
// the table, and the dropper writes them all. Makers seldom pick the same one, so they seldom conflict.
const leanSlots = 32

func leanKey(on string, slot OID) string { return fmt.Sprint("lean\x00", slot%leanSlots, "\x00", on) }

// Lean notes that a new relation depends on another. The transaction then conflicts with one that calls Shake.
func (c *Catalog) Lean(relation, on OID) {
	c.Require(on)
	c.Txn.Put(leanKey(oidKey(on), relation), true)
}

// LeanOnUses is Lean, for all that a query names. The plain views and the functions behind those must not change either,
// as their bodies become part of its plan.
func (c *Catalog) LeanOnUses(q *Query) {
	for _, use := range q.Uses {
		c.Lean(q.View, use.Relation)
	}
	seen := map[OID]bool{}
	for queries := []*Query{q}; len(queries) > 0; queries = queries[1:] {
		for _, use := range queries[0].Uses {
			if r := c.ByOID(use.Relation); r.Query != nil && r.Storage == 0 && !seen[r.OID] {
				c.Require(r.OID)
				seen[r.OID], queries = true, append(queries, r.Query)
			}
		}
	}
}

// LeanOnSchema is Lean, for the schema that a relation has just entered.
func (c *Catalog) LeanOnSchema(relation *Relation) {
	c.Txn.Put(leanKey(schemaKey(relation.Schema), relation.OID), true)
}

// Shake is for a change to a relation that is right only if all that depend on it are known.
func (c *Catalog) Shake(oid OID) { c.shake(oidKey(oid)) }

// ShakeSchema is Shake, for a schema.
func (c *Catalog) ShakeSchema(name string) { c.shake(schemaKey(name)) }

func (c *Catalog) shake(on string) {
	for slot := range OID(leanSlots) {
		c.Txn.Remove(leanKey(on, slot))
	}
}
