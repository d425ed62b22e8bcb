package flowsql

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/exec"
	"github.com/flowsql/flowsql/internal/command"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/storage"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/packed"
)

// recovery restores the last checkpoint, and makes each later commit again at its own time, so that views derive what they did before.
type recovery struct {
	*Engine
	notes map[string][]byte
}

func (e *Engine) openDirectory() error {
	const cacheWithoutLimit = 1 << 30
	store, savedAt, err := storage.Open(storage.Options{
		Path: e.options.DataDir, FS: e.options.fileSystem, Codec: new(e.codec()), CacheBytes: int(cmp.Or(e.options.MemoryLimit/4, cacheWithoutLimit)),
	})
	if err != nil {
		return err
	}
	e.store = store
	e.clock.replayed.Store(&savedAt)
	defer e.clock.replayed.Store(nil)
	if err := (&recovery{Engine: e}).run(); err != nil {
		return store.Blame(err)
	}
	return nil
}

func (r *recovery) run() (err error) {
	defer sqlerr.Recover(&err)
	if r.notes, err = r.store.Notes(); err != nil {
		return err
	}
	restored, err := r.revive(r.committed(), r.restore)
	if err != nil {
		return err
	}
	r.install(restored)
	if err := r.store.Replay(r.redo); err != nil {
		return err
	}
	if missing := r.withoutViews(r.committed(), nil); len(missing) > 0 {
		return sqlerr.New(sqlerr.DataCorrupted, "the plan of %s %q is missing", missing[0].Kind, missing[0].Name)
	}
	return r.applyNotes()
}

// revive starts the views of a catalog that are not running. One without a plan is dropped further on in the log.
func (r *recovery) revive(cat *catalog.Catalog, start func(*view, exec.Env) error) (views []*view, err error) {
	for _, relation := range r.withoutViews(cat, nil) {
		definition, found := r.notes[planNote(relation.Storage)]
		if !found {
			continue
		}
		v, err := r.decodeDefinition(relation, definition)
		if err != nil {
			return views, err
		}
		err = start(v, v.viewEnv(&function.Context{Zone: time.UTC, Now: r.clock.now(), Setting: ownersSettings(cat.RoleByOID(v.user()), relation)}))
		switch {
		case sqlerr.Is(err, sqlerr.DataCorrupted), sqlerr.Is(err, sqlerr.InsufficientPrivilege):
			// A forgotten --files must not cost a view its state.
			return views, sqlerr.From(err).In("%s %q", relation.Kind, relation.Name)
		case err != nil:
			v.err = err
			v.fail()
		}
		views = append(views, v)
	}
	return views, nil
}

func (r *recovery) restore(v *view, env exec.Env) error {
	progress, pieces, err := r.store.SavedState(v.relation.Storage)
	if err != nil {
		return err
	}
	switch head := v.decodeProgress(progress); {
	case v.err != nil:
		v.fail()
	case len(head) == 0:
		v.end(nil)
	default:
		env.Context.Now = max(env.Context.Now, time.Now().UnixMicro()) // Its external streams have not been idle meanwhile.
		if v.flow, err = exec.Restore(v.root, env, head, pieces); err != nil {
			return err
		}
		v.driven = v.flow
	}
	if v.hasNews.Store(true); v.sink != nil {
		v.sink.release(r.store.Begin())
	}
	return nil
}

func (r *recovery) redo(logged storage.Logged) error {
	r.clock.replayed.Store(&logged.EngineTime)
	var fresh []*view
	if logged.Txn.Redefines() {
		var err error
		fresh, err = r.revive(&catalog.Catalog{Txn: logged.Txn, System: r.system}, func(v *view, env exec.Env) error {
			if err := v.startIn(logged.Txn, env); err != nil {
				return err
			}
			v.fill(context.Background(), logged.Txn)
			return nil
		})
		if err != nil {
			return err
		}
	}
	var then clock
	then.replayed.Store(&logged.Now)
	return r.commit(logged.Txn, &then, fresh, ignore)
}

// applyNotes restores what stands outside transactions, and removes the notes about things that are gone.
func (r *recovery) applyNotes() (err error) {
	take := func(name string) ([]byte, bool) {
		note, found := r.notes[name]
		delete(r.notes, name)
		return note, found
	}
	r.mirrors.offsets = map[storage.TableID][]byte{}
	if note, found := take(lastOIDNote); found {
		r.lastOID.Store(uint32(new(packed.Reader(note)).Uint()))
	}
	for _, relation := range r.committed().Relations() {
		if offset, found := take(offsetNote(relation.Storage)); found {
			r.mirrors.offsets[relation.Storage] = offset
		}
		if relation.Counter == nil {
			continue
		}
		if note, found := take(counterNote(relation.Counter)); found {
			err = cmp.Or(err, relation.Counter.SetState(note))
		}
	}
	for _, v := range r.currentViews() {
		take(planNote(v.relation.Storage))
		if note, found := take(sinkNote(v.relation.Storage)); found {
			v.sink.prepared = decodePrepared(note)
		}
	}
	for name := range r.notes {
		err = cmp.Or(err, r.store.Note(name, nil))
	}
	return err
}

// prepareCatalog gives a new database its first definitions. In any other it sets the admin's password, if there is one,
// and drops the temporary relations of connections that a crash ended.
func (e *Engine) prepareCatalog(verifier string) error {
	cat := e.committed()
	if cat.User = cat.RoleByOID(catalog.AdminOID); !cat.User.Exists() {
		cat.Bootstrap(verifier)
	} else if verifier != "" {
		cat.User.Verifier = verifier
		cat.PutRole(cat.User)
	}
	for _, schema := range cat.Schemas() {
		if strings.HasPrefix(schema.Name, catalog.TemporaryAlias+"_") {
			cat.TemporarySchema = schema.Name
			command.DropTemporary(cat)
		}
	}
	return e.commit(cat.Txn, &e.clock, nil, ignore)
}
