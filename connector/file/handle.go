package file

import (
	"io"
	"io/fs"
	"os"
	"sync/atomic"

	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/internal/sqlerr"
)

// maxHeld is how many files one read keeps open. A stream reads all its files
// side by side, so any others are opened for each access.
const maxHeld = 64

// handle reads a file as it was when first seen: bytes appended since then are left out.
type handle struct {
	access Access
	path   string
	info   fs.FileInfo
	file   *os.File // Nil if the file is not kept open.
	held   *atomic.Int32
}

func openHandle(access Access, path string, held *atomic.Int32) (*handle, error) {
	info, err := access.stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%q is not a regular file", path).
			WithHint("Load a device, or a pipe on a server, with COPY ... FROM.")
	}
	h := &handle{access: access, path: path, info: info, held: held}
	if held.Load() < maxHeld {
		if h.file, err = h.open(); err != nil {
			return nil, err
		}
		held.Add(1)
	}
	return h, nil
}

func (h *handle) input() codec.Input { return codec.FileInput(h.path, h, h.info.Size()) }

func (h *handle) open() (*os.File, error) {
	f, err := h.access.Open(h.path)
	if err != nil {
		return nil, err
	}
	if info, err := f.Stat(); err != nil || !os.SameFile(info, h.info) {
		closeAfterReading(f)
		return nil, h.changed()
	}
	return f, nil
}

func (h *handle) ReadAt(p []byte, offset int64) (n int, err error) {
	f := h.file
	if f == nil {
		if f, err = h.open(); err != nil {
			return 0, err
		}
		defer closeAfterReading(f)
	}
	n, err = f.ReadAt(p, offset)
	switch {
	case err == io.EOF && offset+int64(n) < h.info.Size():
		return n, h.changed()
	case err != nil && err != io.EOF:
		return n, translate(err, "read from file", h.path)
	}
	return n, err
}

func (h *handle) changed() error {
	return sqlerr.New(sqlerr.IOError, "file %q was replaced or cut short while it was being read", h.path)
}

func (h *handle) close() {
	if h.file != nil {
		closeAfterReading(h.file)
		h.held.Add(-1)
	}
}

// closeAfterReading drops the error, since a failure to close cannot spoil what was read.
func closeAfterReading(f *os.File) { _ = f.Close() }
