package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// Version is the format that this build writes. docs/format.md describes each.
const Version = 1

// The entries of a data directory.
const (
	formatFile = "FORMAT"
	// startedFile becomes formatFile once the directory is whole, so one that has it holds nothing of worth.
	startedFile = "FORMAT.new"
	// copyingFile tells a copy that was cut short from a new directory that was, which is simply made again.
	copyingFile = "COPYING"
	sealFile    = "SEAL"
	lockFile    = "LOCK"
	storeDir    = "store"
	spillDir    = "spill"

	formatLine = "FlowSQL data directory, format %d\n"
)

// Open opens a data directory. If it is missing or empty, Open makes one with the entries that fill writes,
// unless that is nil. A nil file system is the machine's.
func Open(files FS, path string, fill func(*Dir) error) (*Dir, error) {
	if files == nil {
		files = vfs.Default
	}
	d := &Dir{health: newHealth(path), fs: files, path: path}
	if _, err := files.Stat(path); err != nil && fill == nil {
		return nil, sqlerr.New(sqlerr.UndefinedFile, "there is no data directory %q", path)
	}
	exists, err := d.inspect() // Not even a lock is left in a directory that is someone else's.
	if err != nil {
		return nil, err
	} else if !exists && fill == nil {
		return nil, sqlerr.New(sqlerr.UndefinedFile, "%q holds no database", path)
	}
	if d.lock, err = files.Lock(d.name(lockFile)); isPathError(err) || errors.Is(err, syscall.ENOLCK) {
		return nil, describe(path, "lock", err)
	} else if err != nil {
		return nil, sqlerr.New(sqlerr.ObjectInUse, "data directory %q is in use", path).
			WithHint("One process at a time can open it. To use a running server, give --connect in place of --data.")
	}
	if err := d.open(fill); err != nil {
		if d.db != nil {
			_ = d.guard(d.db.Close) // The first error is the one to tell.
		}
		d.mark.close()
		return nil, errors.Join(err, d.lock.Close())
	}
	return d, nil
}

// WhileCopying has every Open refuse the directory from now on, unless copy succeeds.
func (d *Dir) WhileCopying(copy func() error) error {
	if err := errors.Join(d.writeFile(d.name(copyingFile), nil), syncDir(d.fs, d.path)); err != nil {
		return describe(d.path, "write to", err)
	}
	if err := copy(); err != nil {
		return err
	}
	return describe(d.path, "write to", errors.Join(d.fs.Remove(d.name(copyingFile)), syncDir(d.fs, d.path)))
}

func isPathError(err error) bool {
	_, ok := errors.AsType[*fs.PathError](err)
	return ok
}

// SpillDir returns a directory for files that need not outlast the process.
func (d *Dir) SpillDir() string { return d.name(spillDir) }

func (d *Dir) name(entry string) string { return d.fs.PathJoin(d.path, entry) }

// inspect reports whether the directory holds a database, and refuses one that holds anything else.
func (d *Dir) inspect() (exists bool, err error) {
	if err := d.fs.MkdirAll(d.path, 0o700); err != nil {
		return false, describe(d.path, "create", err)
	}
	names, err := d.fs.List(d.path)
	if err != nil {
		return false, describe(d.path, "read", err)
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		return name == lockFile || name == "lost+found" || strings.HasPrefix(name, ".")
	})
	switch {
	case slices.Contains(names, copyingFile):
		return false, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%q holds a backup that did not finish", d.path).
			WithHint("Delete it, and take the backup again.")
	case slices.Contains(names, formatFile):
		return true, d.checkVersion()
	case len(names) == 0 || slices.Contains(names, startedFile):
		return false, nil
	case slices.Contains(names, storeDir):
		return false, Damaged(d.path, "the file %s is missing", formatFile)
	}
	return false, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%q is not a data directory, and is not empty", d.path).
		WithHint("Name a new or empty directory.")
}

func (d *Dir) checkVersion() error {
	text, err := d.readFile(d.name(formatFile))
	if err != nil {
		return describe(d.path, "read", err)
	}
	var version int
	if _, err := fmt.Sscanf(string(text), formatLine, &version); err != nil || version < 1 {
		return Damaged(d.path, "the file %s does not name a format", formatFile)
	}
	if version > Version {
		return sqlerr.New(sqlerr.FeatureNotSupported, "data directory %q has format %d, and this FlowSQL reads up to format %d", d.path, version, Version).
			WithHint("Use the newer FlowSQL that wrote it.")
	}
	return nil
}

func (d *Dir) open(fill func(*Dir) error) error {
	exists, err := d.inspect()
	if err != nil {
		return err
	}
	if exists {
		err = d.checkFiles()
	} else {
		err = describe(d.path, "create", d.start())
	}
	if err != nil {
		return err
	}
	var db *pebble.DB
	var refusal error
	files := &logKeepingFS{FS: freezingFS{d.fs, d.health, &d.mark}}
	if err := d.guard(func() error { db, refusal = pebble.Open(d.name(storeDir), d.options(files, exists)); return nil }); err != nil {
		return err
	}
	if refusal != nil {
		return describe(d.path, "open", refusal)
	}
	d.db = db
	if err := d.mark.open(d.fs, d.name(syncedFile)); err != nil {
		return describe(d.path, "write to", err)
	}
	if err := d.guard(files.release); err != nil {
		return err
	}
	if !exists {
		// Pebble starts its first log in an older format, which cannot tell damage from a crash. A flush starts the next.
		if err := d.guard(d.db.Flush); err != nil {
			return err
		}
		if err := fill(d); err != nil {
			return err
		}
		err = errors.Join(d.fs.Rename(d.name(startedFile), d.name(formatFile)), syncDir(d.fs, d.path))
	}
	return describe(d.path, "write to", errors.Join(err, d.fs.RemoveAll(d.SpillDir()), d.fs.MkdirAll(d.SpillDir(), 0o700)))
}

// start marks the directory as being made, and clears what an earlier attempt left.
func (d *Dir) start() error {
	err := d.writeFile(d.name(startedFile), fmt.Appendf(nil, formatLine, Version))
	if err := errors.Join(err, syncDir(d.fs, d.path), syncDir(d.fs, d.fs.PathDir(d.path))); err != nil {
		return err
	}
	return errors.Join(d.fs.RemoveAll(d.name(storeDir)), d.fs.MkdirAll(d.name(storeDir), 0o700), syncDir(d.fs, d.path))
}

func (d *Dir) options(files FS, exists bool) *pebble.Options {
	options := &pebble.Options{
		FS: files, Logger: logger{d.health}, ErrorIfNotExists: exists,
		// The first whose log tells damage from a crash. A newer one would be a new Version.
		FormatMajorVersion: pebble.FormatWALSyncChunks,
		MemTableSize:       8 << 20, MemTableStopWritesThreshold: 4,
		EventListener: &pebble.EventListener{
			BackgroundError: d.Freeze,
			DataCorruption:  func(pebble.DataCorruptionInfo) {}, // The read that met it fails.
		},
	}
	// Each kind of entry gets files of its own, so that rows are not rewritten whenever the log is compacted.
	options.Experimental.SpanPolicyFunc = func(start []byte) (pebble.SpanPolicy, []byte, error) {
		if len(start) == 0 || start[0] == 0xff {
			return pebble.SpanPolicy{}, nil, nil
		}
		return pebble.SpanPolicy{}, []byte{start[0] + 1}, nil
	}
	for level := range options.TargetFileSizes {
		options.TargetFileSizes[level] = 16 << 20
	}
	return options
}
