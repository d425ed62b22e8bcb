package storage

import (
	"errors"
	"iter"
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/storage/disk"
	"github.com/flowsql/flowsql/vector/packed"
)

// Codec turns the values of catalog entries into bytes and back.
type Codec interface {
	Encode(value any) ([]byte, error)
	Decode(data []byte) (any, error)
}

// Options say where a store keeps its data.
type Options struct {
	Path  string
	FS    disk.FS // Nil is the machine's.
	Codec Codec
	// CacheBytes is about how much of the rows stays in memory. Keys are indexed in memory besides.
	CacheBytes int
}

// Open returns the store in a data directory as of its last checkpoint, and the time of that. The caller must call Replay next.
func Open(options Options) (s *Store, savedAt int64, err error) {
	s = New()
	s.codec, s.saved = options.Codec, checkpoints{tables: map[TableID]savedTable{}, flows: map[TableID]*savedFlow{}, hasStrays: true}
	s.dir, err = disk.Open(options.FS, options.Path, func(dir *disk.Dir) error {
		var empty disk.Batch
		empty.Set(checkpointSpace.key(), make([]byte, 3)) // Three numbers, all zero.
		return dir.Write(&empty, true)
	})
	if err != nil {
		return nil, 0, err
	}
	s.shelf = &shelf{dir: s.dir, budget: options.CacheBytes, saved: map[uint64]shelved{}}
	if savedAt, err = s.load(); err != nil {
		return nil, 0, errors.Join(s.Blame(err), s.dir.Close())
	}
	return s, savedAt, nil
}

// Blame turns an error in making sense of stored bytes into one that names the directory.
func (s *Store) Blame(err error) error {
	if e := sqlerr.From(err); e.Hint == "" && e.Code != sqlerr.IOError {
		return disk.Damaged(s.dir.Path(), "%s", e.Message)
	}
	return err
}

// each passes on the entries of a space, whose bytes must not be kept.
func (s *Store) each(in space, use func(key []byte, value *packed.Reader) error) error {
	for e, err := range s.dir.Range(in.key(), in.end()) {
		if err == nil {
			err = use(e.Key, new(packed.Reader(e.Value)))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) load() (savedAt int64, err error) {
	defer sqlerr.Recover(&err)
	var loaded snapshot
	var unfinished disk.Batch // The state that a checkpoint which never ended has left.
	gap := stateSpace.key()
	err = s.dir.Read(checkpointSpace.key(), func(value []byte) {
		r := packed.Reader(value)
		s.replayed = r.Uint()
		s.lastID.Store(r.Uint())
		savedAt = r.Int()
	})
	err = errors.Join(err, s.each(blockSizeSpace, func(key []byte, r *packed.Reader) error {
		s.shelf.lastID = numberIn(key)
		s.shelf.saved[s.shelf.lastID] = shelved{bytes: r.Count()}
		return nil
	}), s.each(entrySpace, func(key []byte, r *packed.Reader) error {
		value, err := s.codec.Decode(slices.Clone(*r))
		loaded.entries = loaded.entries.with(string(key[1:]), &entry{value})
		return err
	}), s.each(tableSpace, func(key []byte, r *packed.Reader) error {
		id, t := TableID(numberIn(key)), s.shelf.readManifest(r)
		loaded.put(id, t)
		s.saved.tables[id] = t.version()
		return nil
	}), s.each(flowSpace, func(key []byte, r *packed.Reader) error {
		id, flow := numberIn(key), &savedFlow{first: r.Uint(), end: r.Uint()}
		flow.obsolete, s.saved.flows[TableID(id)] = flow.first, flow
		unfinished.DeleteRange(gap, stateSpace.key(id, flow.first))
		gap = stateSpace.key(id, flow.end)
		return nil
	}))
	if err != nil {
		return 0, err
	}
	s.saved.entries = loaded.entries
	s.head.Store(&loaded)
	s.latest.Store(&loaded)
	unfinished.DeleteRange(gap, stateSpace.end())
	return savedAt, s.dir.Write(&unfinished, false)
}

// Replay passes each commit that followed the last checkpoint to redo, which must commit it at its time. Later commits are logged.
func (s *Store) Replay(redo func(Logged) error) (err error) {
	defer sqlerr.Recover(&err)
	err = s.each(logSpace, func(key []byte, r *packed.Reader) error {
		if numberIn(key) != s.replayed {
			return disk.Damaged(s.dir.Path(), "record %d of the log is missing", s.replayed)
		}
		if s.replayed++; r.Count() == expiryRecord {
			return s.Expire(r.Int())
		}
		logged, err := s.redo(r)
		if err != nil {
			return err
		}
		return redo(logged)
	})
	s.log = &log{store: s, next: s.replayed}
	return err
}

// Notes returns the last value that was noted under each name.
func (s *Store) Notes() (map[string][]byte, error) {
	notes := map[string][]byte{}
	return notes, s.each(noteSpace, func(key []byte, value *packed.Reader) error {
		notes[string(key[1:])] = slices.Clone(*value)
		return nil
	})
}

// Note is Commit.Note, by itself. It returns once the value is on disk.
func (s *Store) Note(name string, value []byte) error {
	if s.dir == nil {
		return nil
	}
	var batch disk.Batch
	batch.Set(noteSpace.named(name), value)
	return s.dir.Write(&batch, true)
}

// IsDurable reports whether the store has a data directory.
func (s *Store) IsDurable() bool { return s.dir != nil }

// Err returns why nothing more can be committed, or nil.
func (s *Store) Err() error {
	if s.dir == nil {
		return nil
	}
	return s.dir.Err()
}

// Freeze fails every later write to the data directory, which stays as a crash would leave it.
func (s *Store) Freeze(cause error) { s.dir.Freeze(cause) }

// SpillDir returns where queries may keep temporary files, or "" for the system's place.
func (s *Store) SpillDir() string {
	if s.dir == nil {
		return ""
	}
	return s.dir.SpillDir()
}

// Export yields all that the data directory holds at one moment, from which Import makes a copy.
func (s *Store) Export() iter.Seq2[disk.Entry, error] { return s.dir.Range(nil, nil) }

// Import makes a data directory of what Export gave. One that is cut short is not a data directory.
func Import(files disk.FS, path string, entries iter.Seq2[disk.Entry, error]) error {
	isNew := false
	dir, err := disk.Open(files, path, func(dir *disk.Dir) error {
		isNew = true
		return dir.WhileCopying(func() error { return writeAll(dir, entries) })
	})
	if err != nil {
		return err
	}
	if !isNew {
		err = sqlerr.New(sqlerr.DuplicateObject, "%q already holds a database", path).WithHint("Name a new or empty directory.")
	}
	return errors.Join(err, dir.Close())
}

func writeAll(dir *disk.Dir, entries iter.Seq2[disk.Entry, error]) error {
	const batchBytes = 2 << 20
	var batch disk.Batch
	for e, err := range entries {
		if err == nil && batch.Size() >= batchBytes {
			err, batch = dir.Write(&batch, false), disk.Batch{}
		}
		if err != nil {
			return err
		}
		batch.Set(slices.Clone(e.Key), append([]byte{}, e.Value...))
	}
	return dir.Write(&batch, true)
}

// Close releases the data directory. Rows that are only there can no longer be read.
func (s *Store) Close() error {
	if s.dir == nil {
		return nil
	}
	return s.dir.Close()
}
