package flowsql

import (
	"fmt"
	"sync"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/storage"
	"github.com/flowsql/flowsql/vector/packed"
)

// This file is what the engine itself keeps in a data directory, beside the store's rows and definitions. See docs/format.md.

const lastOIDNote = "oid"

func planNote(id storage.TableID) string    { return fmt.Sprint("plan/", id) }
func sinkNote(id storage.TableID) string    { return fmt.Sprint("sink/", id) }
func counterNote(c *catalog.Counter) string { return "counter/" + c.ID }

// advancedCounters is the sequences that have moved since the last commit, which the next one logs.
type advancedCounters struct {
	mutex sync.Mutex
	all   map[*catalog.Counter]bool
}

func (a *advancedCounters) add(counter *catalog.Counter) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.all == nil {
		a.all = map[*catalog.Counter]bool{}
	}
	a.all[counter] = true
}

func (a *advancedCounters) noteIn(commit *storage.Commit) {
	a.mutex.Lock()
	all := a.all
	a.all = nil
	a.mutex.Unlock()
	for counter := range all {
		commit.Note(counterNote(counter), counter.State())
	}
}

// advanced is the catalog's OnAdvance.
func (c *Conn) advanced(counter *catalog.Counter) {
	if c.engine.store.IsDurable() {
		c.engine.counters.add(counter)
		c.hasAdvanced.Store(true)
	}
}

// keepAdvances makes the values that the connection has drawn from sequences last, if no commit of its own has.
func (c *Conn) keepAdvances() error {
	if !c.hasAdvanced.Load() || c.txn != nil {
		return nil
	}
	c.hasAdvanced.Store(false)
	return c.engine.commitDerived()
}

// encodeDefinition returns the view's plan, which its state fits and a later planner might not make again, and the rights that it rests on.
func (v *view) encodeDefinition() ([]byte, error) {
	var w packed.Writer
	w.Count(len(v.rights.needs))
	for _, need := range v.rights.needs {
		w.Uint(uint64(need.Relation))
		w.Uint(uint64(need.Through))
	}
	root, err := plan.Encode(v.root)
	return append(w, root...), err
}

func (e *Engine) decodeDefinition(relation *catalog.Relation, r packed.Reader) (*view, error) {
	needs := make([]catalog.Need, r.Len())
	for i := range needs {
		needs[i] = catalog.Need{Relation: catalog.OID(r.Uint()), Through: catalog.OID(r.Uint())}
	}
	root, err := plan.Decode(r, e.codec())
	if err != nil {
		return nil, err
	}
	v := e.newView(relation, root)
	v.rights.needs = needs
	v.rights.user.Store(uint32(relation.Access.OwnerOID()))
	return v, nil
}

func (e *Engine) codec() catalog.Codec {
	return catalog.Codec{Files: e.options.Files, System: e.system}
}

// encodeProgress is called with the mutex held. The head of the flow is nil if it has ended.
func (v *view) encodeProgress(head []byte) []byte {
	var w packed.Writer
	w.Int(v.published)
	w.Int(v.startedAt)
	for _, total := range v.rejects.each() {
		w.Int(total)
	}
	if w.Bool(v.err != nil) {
		cause := sqlerr.From(v.err)
		w.Text(string(cause.Code))
		w.Text(cause.Message)
	}
	return append(w, head...)
}

func (v *view) decodeProgress(r packed.Reader) (head []byte) {
	v.published, v.startedAt = r.Int(), r.Int()
	for i := range v.rejects.byReason {
		v.rejects.byReason[i].total = r.Int()
	}
	if r.Bool() {
		v.err = sqlerr.New(sqlerr.Code(r.Text()), "%s", r.Text())
	}
	return r
}

func encodePrepared(prepared connector.Prepared) []byte {
	var w packed.Writer
	w.Int(prepared.Position)
	return append(w, prepared.Token...)
}

func decodePrepared(r packed.Reader) connector.Prepared {
	position := r.Int()
	return connector.Prepared{Position: position, Token: r}
}
