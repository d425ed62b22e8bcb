package file

import (
	"bytes"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector/packed"
)

// tail is the split of a growing file. The watch says where the file is and how long, and the query reads up to there.
type tail struct {
	name   string
	access Access
	held   *atomic.Int32
	wake   func()

	// Only the watch uses these.
	seen       entry     // The file when it was last looked at.
	leftAt     time.Time // When it last changed after leaving the pattern, or zero.
	misses     int       // The polls in a row that did not find it.
	copyID     uint64    // Of a file that looks like its copy, or 0.
	folderPath string    // Where it was first seen.

	mutex sync.Mutex
	text  growing
	path  string
	id    uint64
	print fingerprint // Its length is how much may be read.
	// changedAt is the second of the file's last change, which no copy of it can be older than.
	changedAt int64
	// historyEnd is the size up to which records are passed over.
	historyEnd int64
	isDrained  bool     // No whole record is left within the fingerprint.
	file       *os.File // Nil if it is not kept open.
	isLocated  bool     // The file was there when it was last used.
	isFinal    bool     // It will not grow.
	err        error    // What Next returns from now on.
	announced  []byte   // The last offset that was given out.
}

// offset is all that a restart needs to find the file and the place in it.
func (t *tail) offset() []byte {
	var w packed.Writer
	w.Text(t.folderPath)
	w.Text(t.path)
	w.Uint(t.id)
	w.Uint(t.print.hash)
	for _, n := range []int64{t.print.length, t.text.at.Offset, t.text.at.Lines, t.historyEnd, t.changedAt} {
		w.Int(n)
	}
	w.Bool(t.isDrained)
	return w
}

func (t *tail) restore(offset []byte) (err error) {
	defer sqlerr.Recover(&err)
	r := packed.Reader(offset)
	t.folderPath, t.path, t.id, t.print.hash = r.Text(), r.Text(), r.Uint(), r.Uint()
	t.print.length, t.text.at.Offset, t.text.at.Lines, t.historyEnd = r.Int(), r.Int(), r.Int(), r.Int()
	t.changedAt, t.isDrained = r.Int(), r.Bool()
	return nil
}

func (t *tail) Name() string { return t.name }

func (t *tail) Next() (connector.Morsel, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.err != nil || !t.isLocated {
		return nil, t.err
	}
	// Rows are taken only after an offset whose fingerprint covers them, or a restart might skip as many of another file.
	if t.announced == nil {
		t.announced = t.offset()
		return connector.Chunk{Offset: t.announced}, nil
	}
	if t.isDrained && !t.isFinal {
		return nil, nil
	}
	morsel, err := t.read()
	if err != nil || !t.isLocated {
		return nil, err
	}
	if morsel == nil && t.isFinal && t.isDrained {
		t.err = io.EOF
		return nil, t.err
	}
	offset := t.offset()
	if morsel == nil && bytes.Equal(offset, t.announced) {
		return nil, nil
	}
	t.announced = offset
	return codec.MorselFunc(func() (chunk connector.Chunk, err error) {
		if morsel != nil {
			chunk, err = morsel.Decode()
		}
		chunk.Offset = offset
		return chunk, err
	}), nil
}

// read takes the next records. If the file turns out to have moved or been cut, it leaves them until the watch has found it.
func (t *tail) read() (morsel connector.Morsel, err error) {
	f := t.file
	if f == nil {
		if f, err = t.access.Open(t.path); err != nil {
			t.isLocated = false
			return nil, nil
		}
		defer closeAfterReading(f)
	}
	before, size, isHistory := t.text, t.print.length, t.historyEnd > 0
	if isHistory {
		size = min(size, t.historyEnd)
	}
	morsel, isDrained, err := t.text.next(codec.FileInput(t.path, f, size), t.isFinal && !isHistory)
	switch _, isKnown := err.(*sqlerr.Error); {
	case !t.print.fits(f):
		t.text, t.isLocated = before, false
		return nil, nil
	case err == errNotLinewise:
		return nil, errChanged(t.path, "no longer has a record on each line")
	case err != nil && !isKnown:
		return nil, translate(err, "read from file", t.path)
	case isHistory:
		if isDrained {
			t.historyEnd = 0
		}
		return nil, err
	}
	t.isDrained = isDrained
	return morsel, err
}

// moveTo makes f the tail's file, and owns it from then on.
func (t *tail) moveTo(e entry, f *os.File, print fingerprint) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.file != f {
		if t.letGo(); t.err == nil && t.held.Load() < maxHeld {
			t.file = f
			t.held.Add(1)
		} else {
			closeAfterReading(f)
		}
	}
	t.isDrained = t.isDrained && print.length <= t.print.length
	t.text.at.Offset = min(t.text.at.Offset, print.length) // A copy may lack the last of what was read.
	t.changedAt = e.info.ModTime().Unix()
	t.seen, t.misses, t.path, t.id, t.print, t.isLocated, t.announced = e, 0, e.path, fileID(e), print, true, nil
	t.wake()
}

// isAsSeen reports whether there is nothing to do about a file. One that has long been quiet gives up its descriptor.
func (t *tail) isAsSeen(e entry) bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if !t.isLocated || !isUnchanged(e, t.seen) {
		return false
	}
	if t.file != nil && t.isDrained && t.leftAt.IsZero() && age(e) > abandonedAfter {
		t.letGo()
	}
	return true
}

func isUnchanged(a, b entry) bool {
	return b.info != nil && a.path == b.path && a.size == b.size && a.info.ModTime().Equal(b.info.ModTime()) && fileID(a) == fileID(b)
}

// finish lets the split end once all is read, a last line without a break too.
func (t *tail) finish() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.isFinal = true
	t.wake()
}

// lose ends the split of a file that is nowhere to be found.
func (t *tail) lose() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.letGo(); t.isDrained {
		t.err = io.EOF
	} else {
		t.err = errChanged(t.path, "was removed or cut short before it had been read to its end")
	}
	t.wake()
}

func (t *tail) hasEnded() bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.err != nil
}

// stillOpen returns a file that has been removed or moved far away, if it is open and its bytes are intact.
func (t *tail) stillOpen() (e entry, f *os.File, print fingerprint) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.file == nil {
		return e, nil, print
	}
	info, err := t.file.Stat()
	if err == nil {
		print, err = fingerprintOf(t.file, info.Size())
	}
	if err != nil || !t.print.fits(t.file) {
		return e, nil, print
	}
	return localEntry(t.path, info), t.file, print
}

func (t *tail) letGo() {
	if t.file != nil {
		closeAfterReading(t.file)
		t.file = nil
		t.held.Add(-1)
	}
}

func (t *tail) Close() error {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.letGo()
	t.err = io.EOF
	return nil
}
