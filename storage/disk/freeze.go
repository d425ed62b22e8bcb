package disk

import (
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// freezingFS is the file system as Pebble has it: a change either succeeds or never returns.
type freezingFS struct {
	vfs.FS
	*health
	mark *syncMark
}

func (h *health) must(change func() error) error {
	h.check(nil)
	h.check(change())
	return nil
}

func (h *health) mustOpen(open func() (vfs.File, error)) (vfs.File, error) {
	h.check(nil)
	file, err := open()
	h.check(err)
	return freezingFile{file, h}, nil
}

func (f freezingFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return f.mustOpen(func() (vfs.File, error) {
		file, err := f.FS.Create(name, category)
		if isLog(name) {
			return f.mark.watch(name, &zeroedLog{File: file}), err
		}
		if err == nil && strings.HasPrefix(f.PathBase(name), "MANIFEST-") {
			// Pebble syncs its name only with the marker that points to it, and a loss of power may keep the marker alone.
			err = syncDir(f.FS, f.PathDir(name))
		}
		return file, err
	})
}

func (f freezingFS) OpenDir(name string) (vfs.File, error) {
	return f.mustOpen(func() (vfs.File, error) { return f.FS.OpenDir(name) })
}

func (f freezingFS) ReuseForWrite(from, to string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return f.mustOpen(func() (vfs.File, error) {
		log, err := f.FS.ReuseForWrite(from, to, category)
		return f.mark.watch(to, log), err
	})
}

func (f freezingFS) Rename(from, to string) error {
	return f.must(func() error { return f.FS.Rename(from, to) })
}

// Remove may fail, as Pebble expects.
func (f freezingFS) Remove(name string) error {
	f.check(nil)
	return f.FS.Remove(name)
}

type freezingFile struct {
	vfs.File
	*health
}

func (f freezingFile) Write(p []byte) (int, error) {
	return len(p), f.must(func() error { _, err := f.File.Write(p); return err })
}

func (f freezingFile) SyncTo(length int64) (isFull bool, _ error) {
	_ = f.must(func() (err error) { isFull, err = f.File.SyncTo(length); return err })
	return isFull, nil
}

func (f freezingFile) Sync() error     { return f.must(f.File.Sync) }
func (f freezingFile) SyncData() error { return f.must(f.File.SyncData) }
func (f freezingFile) Close() error    { return f.must(f.File.Close) }
