package file

import (
	"cmp"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/wait"
	"github.com/flowsql/flowsql/internal/sqlerr"
)

const (
	// pausePerFile slows the polls of a large directory, so that they take a small share of a core.
	pausePerFile = 200 * time.Microsecond
	// A writer has this many polls, up to longestGrace, to notice that its file was rotated.
	gracePolls   = 25
	longestGrace = 5 * time.Second
)

// diskWatch polls the files of a pattern. It keeps each tail on its file through rotations, and adopts the files that are new.
type diskWatch struct {
	*read
	feed     *feed
	access   Access
	interval time.Duration
	held     atomic.Int32

	tails      []*tail
	passed     map[uint64]passed // The files that need no look until they change.
	byPath     map[string][]taken
	byStamp    map[uint64]taken
	awaited    map[string]bool // The names of whole files that a restored query had not finished.
	listed     int
	isTroubled bool

	// These last for one poll.
	fresh   []connector.Split
	claimed map[uint64]bool
	trouble error
}

type passed struct {
	entry
	isPartial bool // It also needs a look once it is abandoned.
}

func newDiskWatch(r *read, f *feed, access Access, interval time.Duration) (*diskWatch, error) {
	w := &diskWatch{
		read: r, feed: f, access: access, interval: interval,
		passed: map[uint64]passed{}, byPath: map[string][]taken{}, byStamp: map[uint64]taken{}, awaited: map[string]bool{},
	}
	for _, name := range r.scan.Ended {
		if t, isTaken := parseTaken(name); isTaken {
			w.remember(t)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.scan.Offsets)) {
		if t, isTaken := parseTaken(name); isTaken {
			w.remember(t)
			w.awaited[name] = true
		} else if err := w.restoreTail(name, r.scan.Offsets[name]); err != nil {
			return nil, err
		}
	}
	return w, nil
}

func (w *diskWatch) newTail(name string) *tail {
	t := &tail{name: name, access: w.access, held: &w.held, wake: w.feed.Wake}
	w.tails, w.fresh = append(w.tails, t), append(w.fresh, t)
	return t
}

func (w *diskWatch) restoreTail(name string, offset []byte) error {
	if offset == nil { // Nothing was taken from it, so the file is as good as new.
		w.fresh = append(w.fresh, endedSplit{name, io.EOF})
		return nil
	}
	return w.newTail(name).restore(offset)
}

func (w *diskWatch) grace() time.Duration { return min(gracePolls*w.interval, longestGrace) }

func (w *diskWatch) run() error {
	defer func() { w.feed.publish(w.fresh, nil) }() // So that they are closed.
	for {
		if err := w.poll(); err != nil {
			return err
		}
		if !wait.For(w.feed.ctx, max(w.interval, time.Duration(w.listed)*pausePerFile)) {
			return nil
		}
	}
}

// poll reports the faults that may pass, and returns the others.
func (w *diskWatch) poll() error {
	var entries []entry
	if entries, w.trouble = w.access.find(w.source.pattern); w.trouble == nil && len(entries) == 0 {
		w.trouble = w.missingDirectory()
	}
	if w.trouble == nil {
		entries = slices.DeleteFunc(entries, func(e entry) bool { return !e.info.Mode().IsRegular() })
		if err := w.reconcile(entries); err != nil {
			return err
		}
	}
	if w.trouble != nil || w.isTroubled {
		w.feed.Report(w.trouble)
	}
	w.isTroubled = w.trouble != nil
	return nil
}

// missingDirectory returns an error if the directory of the files being read is gone. It may be a
// mount that will return, and files that were forgotten meanwhile would then be read again.
func (w *diskWatch) missingDirectory() error {
	if w.tails = slices.DeleteFunc(w.tails, (*tail).hasEnded); len(w.tails)+len(w.awaited) == 0 {
		return nil
	}
	dir := w.source.base()
	if slices.ContainsFunc(w.tails, func(t *tail) bool { return filepath.Clean(t.folderPath) == filepath.Clean(dir) }) {
		dir = filepath.Dir(dir)
	}
	if _, err := w.access.stat(cmp.Or(dir, ".")); err != nil {
		return w.errAway()
	}
	return nil
}

func (w *diskWatch) errAway() error {
	return sqlerr.New(sqlerr.UndefinedFile, "the files of %q that were being read are not there", w.source.pattern).
		WithHint("Check the mount, and --files or the working directory. The query goes on once a file matches.")
}

func (w *diskWatch) reconcile(entries []entry) error {
	listing := make(map[uint64]entry, len(entries))
	for _, e := range entries {
		listing[fileID(e)] = e
	}
	w.listed, w.claimed = len(entries), make(map[uint64]bool, len(w.tails))
	w.tails = slices.DeleteFunc(w.tails, (*tail).hasEnded)
	maps.DeleteFunc(w.passed, func(id uint64, _ passed) bool { return listing[id].info == nil })
	var moved []*tail
	for _, t := range w.tails {
		if err := w.equip(t, entries); err != nil {
			return err
		}
		if e, isListed := listing[t.id]; isListed && (t.isAsSeen(e) || w.tryFile(t, e)) {
			w.claimed[t.id], t.leftAt = true, time.Time{}
		} else {
			moved = append(moved, t)
		}
	}
	isSure := true
	for _, t := range moved {
		isSure = w.relocate(t, entries, listing) && isSure
	}
	if !isSure {
		return nil // A file that looks new may be one that is missing.
	}
	if err := w.adoptNew(entries); err != nil {
		return err
	}
	if w.trouble == nil {
		for name := range w.awaited {
			return errChanged(name, "was removed or replaced before it had been read to its end")
		}
	}
	w.feed.publish(w.fresh, nil)
	w.fresh, w.scan.SkipsHistory = nil, false
	return nil
}

// equip gives a restored tail its format, before the query has the tail.
func (w *diskWatch) equip(t *tail, entries []entry) (err error) {
	if t.text.decoder != nil {
		return nil
	}
	if w.decoder == nil {
		if err := w.prepare(w.feed.ctx, append(slices.Clip(entries), entry{path: t.folderPath})); err != nil {
			return err
		}
	}
	t.text.decoder = w.decoder
	t.text.scan, err = w.narrow(t.folderPath)
	return err
}

// open returns nil for a file that is no longer as listed, or that cannot be read for now.
func (w *diskWatch) open(e entry) (*os.File, entry) {
	f, err := w.access.Open(e.path)
	if err != nil {
		if _, statErr := w.access.stat(e.path); statErr == nil {
			w.trouble = cmp.Or(w.trouble, err)
		}
		return nil, e
	}
	if info, err := f.Stat(); err == nil && os.SameFile(info, e.info) {
		return f, localEntry(e.path, info)
	}
	closeAfterReading(f)
	return nil, e
}

// tryFile moves a tail to a file that has the bytes which the tail has seen, or is the copy of them.
func (w *diskWatch) tryFile(t *tail, e entry) bool {
	f, e := w.open(e)
	if f == nil {
		return false
	}
	// In this order, a file that is cut meanwhile fails one step or the other.
	print, err := fingerprintOf(f, e.size)
	if err != nil || !t.print.fits(f) && (fileID(e) != t.copyID || e.size >= t.print.length) {
		closeAfterReading(f)
		return false
	}
	if fileID(e) == t.copyID {
		t.copyID = 0
	}
	t.moveTo(e, f, print)
	return true
}

// relocate looks for a file that the pattern no longer lists, or that has lost its bytes. It reports whether the matter is settled.
func (w *diskWatch) relocate(t *tail, entries []entry, listing map[uint64]entry) (isSure bool) {
	size, id, path := t.print.length, t.id, t.path
	candidates := slices.Concat(w.neighbours(path), entries)
	isFound := false
	for _, isLikely := range []func(entry) bool{
		func(e entry) bool { return fileID(e) == id },
		func(e entry) bool { return e.path == path },
		func(e entry) bool {
			isRecent := e.info.ModTime().Unix() >= t.changedAt || fileID(e) == t.copyID
			return isRecent && (isRotationOf(e.path, path) || isRotationOf(e.path, t.folderPath))
		},
	} {
		isFound = isFound || slices.ContainsFunc(candidates, func(e entry) bool {
			return isLikely(e) && !w.claimed[fileID(e)] && (t.isAsSeen(e) || w.tryFile(t, e))
		})
	}
	if !isFound {
		e, f, print := t.stillOpen()
		if isFound = f != nil; isFound && !t.isAsSeen(e) {
			t.moveTo(e, f, print)
		}
	}
	if !isFound {
		if len(entries) == 0 && t.seen.info == nil { // Not seen since the restart, which may have been in the wrong directory.
			w.trouble = cmp.Or(w.trouble, w.errAway())
		}
		// One miss may be a rename in the middle of the search.
		if t.misses++; t.misses < 2 || w.trouble != nil {
			return false
		}
		t.lose()
		return true
	}
	switch w.claimed[t.id] = true; {
	case listing[t.id].info != nil:
		t.leftAt = time.Time{}
	case t.leftAt.IsZero() || t.print.length != size:
		t.leftAt = time.Now()
	case time.Since(t.leftAt) > w.grace():
		t.finish()
	}
	return true
}

// neighbours returns the files in the directory of a path, whatever the pattern says.
func (w *diskWatch) neighbours(path string) (found []entry) {
	dir, err := w.access.resolve(filepath.Dir(path))
	if err != nil {
		return nil
	}
	children, _ := w.access.readDirectory(dir) // If it is there and cannot be read, the listing says so.
	for _, child := range children {
		if info, err := child.Info(); err == nil && info.Mode().IsRegular() {
			found = append(found, localEntry(filepath.Join(filepath.Dir(path), child.Name()), info))
		}
	}
	return found
}
