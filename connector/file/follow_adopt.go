package file

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/connector/internal/wait"
)

// quietTime is how long a file that is taken whole must have been left alone, as one may look whole between two of its parts.
const quietTime = 100 * time.Millisecond

// adoptNew makes splits of the files that no tail is on, and that have not been taken.
func (w *diskWatch) adoptNew(entries []entry) error {
	entries = slices.DeleteFunc(entries, func(e entry) bool {
		old := w.passed[fileID(e)]
		return e.size == 0 || w.claimed[fileID(e)] || isUnchanged(e, old.entry) && (!old.isPartial || age(e) <= abandonedAfter)
	})
	if len(entries) == 0 {
		return nil
	}
	if err := w.prepare(w.feed.ctx, entries); err != nil {
		return err
	}
	followed := w.tails
	for _, e := range entries {
		if w.claimed[fileID(e)] || w.feed.ctx.Err() != nil { // It has two names.
			continue
		}
		w.claimed[fileID(e)] = true
		if f, e := w.open(e); f != nil {
			if err := w.adopt(e, f, followed); err != nil {
				return err
			}
		}
	}
	return nil
}

// adopt owns f.
func (w *diskWatch) adopt(e entry, f *os.File, followed []*tail) error {
	defer func() {
		if f != nil {
			closeAfterReading(f)
		}
	}()
	print, err := fingerprintOf(f, e.size)
	if err != nil || e.size == 0 || w.isCopyInProgress(e, print, followed) {
		return nil // The next poll looks again.
	}
	narrowed, err := w.narrow(e.path)
	if narrowed == nil {
		w.passed[fileID(e)] = passed{entry: e}
		return err
	}
	text, err := growing{decoder: w.decoder, scan: narrowed}, errNotLinewise
	if w.mayBeLines(e) {
		err = text.learn(codec.FileInput(e.path, f, e.size), false)
	}
	switch {
	case !print.fits(f):
		return nil
	case errors.Is(err, errNotLinewise):
		return w.adoptWhole(e, f, print, narrowed)
	case err != nil:
		return err
	case text.layout == nil:
		w.passed[fileID(e)] = passed{entry: e}
		return nil
	}
	t := w.newTail(fmt.Sprintf("%s (%.10s)", e.path, rand.Text()))
	if t.text, t.folderPath = text, e.path; w.scan.SkipsHistory {
		t.historyEnd = e.size
	}
	t.moveTo(e, f, print)
	f = nil
	return nil
}

// isCopyInProgress reports whether a new file repeats a followed one, which is then about to be truncated.
func (w *diskWatch) isCopyInProgress(e entry, print fingerprint, followed []*tail) bool {
	if age(e).Abs() > longestGrace {
		return false
	}
	return slices.ContainsFunc(followed, func(t *tail) bool {
		if !isRotationOf(e.path, t.path) {
			return false
		}
		original, _ := w.open(t.seen)
		if original == nil {
			return false
		}
		defer closeAfterReading(original)
		switch {
		case print.fits(original):
			t.copyID = fileID(e)
			return true
		case !t.print.fits(original): // It has just been truncated, so the next poll will tell whether this is its copy.
			return true
		case t.copyID == fileID(e): // It only started alike.
			t.copyID = 0
		}
		return false
	}) || slices.ContainsFunc(followed, func(t *tail) bool { return t.copyID == fileID(e) })
}

func (w *diskWatch) remember(t taken) {
	w.byPath[t.path], w.byStamp[t.stamp] = append(w.byPath[t.path], t), t
}

// adoptWhole takes a file that cannot be read before its end has been written.
func (w *diskWatch) adoptWhole(e entry, f *os.File, print fingerprint, narrowed *fileScan) error {
	w.passed[fileID(e)] = passed{entry: e}
	earlier := slices.Clone(w.byPath[e.path])
	if renamed, exists := w.byStamp[stampOf(e)]; exists {
		earlier = append(earlier, renamed)
	}
	for _, t := range earlier {
		switch {
		case t.fingerprint == print && w.awaited[t.name()]:
			delete(w.awaited, t.name())
			w.fresh = append(w.fresh, w.whole(w.feed.ctx, e, narrowed, t.name()))
			return nil
		case t.fingerprint == print:
			return nil
		case t.fits(f):
			return errChanged(e.path, "has grown since it was read as a whole").WithHint("Write it under a hidden name, and rename it when it is complete.")
		}
	}
	if left := min(quietTime-age(e), quietTime); left > 0 {
		wait.For(w.feed.ctx, left)
	}
	isWhole := w.isWhole(e, narrowed)
	if info, err := f.Stat(); err != nil || !isWhole || !isUnchanged(localEntry(e.path, info), e) {
		w.passed[fileID(e)] = passed{e, true}
		return nil
	}
	t := taken{e.path, stampOf(e), print}
	split := connector.Split(endedSplit{t.name(), io.EOF})
	if w.remember(t); !w.scan.SkipsHistory {
		split = w.whole(w.feed.ctx, e, narrowed, t.name())
	}
	w.fresh = append(w.fresh, split)
	return nil
}
