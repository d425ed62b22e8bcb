package file

import (
	"bufio"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// directory is where a sink keeps its files. Its errors are fit to be shown.
type directory interface {
	// ready makes the directory for a new sink. A later one must find it, since it may hold the only copy of some rows.
	ready(isNew bool) error
	// names returns the names in it. It may leave out those that start with no prefix.
	names(ctx context.Context, prefixes ...string) ([]string, error)
	// create starts a file whose Commit makes it durable.
	create(ctx context.Context, name string) (Output, error)
	// rename may be repeated for as long as the old name is there.
	rename(ctx context.Context, from, to string) error
	remove(ctx context.Context, name string) error
	// sync makes the names durable.
	sync() error
}

type diskDirectory struct {
	access Access
	path   string // As the user gave it.
	dir    string // As the tree knows it.
}

func newDiskDirectory(access Access, path string) (directory, error) {
	dir, err := access.resolve(path)
	if err != nil {
		return nil, err
	}
	switch info, err := access.tree.Stat(dir); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return nil, access.translate(err, "open directory", path)
	case !info.IsDir():
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%q is not a directory", path).WithHint("A sink writes many files, into a directory.")
	}
	return diskDirectory{access, path, dir}, nil
}

func (d diskDirectory) ready(isNew bool) error {
	if _, err := d.access.tree.Stat(d.dir); errors.Is(err, fs.ErrNotExist) && !isNew {
		return sqlerr.New(sqlerr.UndefinedFile, "directory %q, which has this sink's earlier files, is not there", d.path).
			WithHint("Start with the same --files or working directory as before. If it was deleted, make it again.")
	}
	if err := d.make(d.dir); err != nil {
		return d.access.translate(err, "create directory", d.path)
	}
	return nil
}

func (d diskDirectory) names(context.Context, ...string) (names []string, err error) {
	children, err := d.access.readDirectory(d.dir)
	if err != nil {
		return nil, d.access.translate(err, "open directory", d.path)
	}
	for _, child := range children {
		names = append(names, child.Name())
	}
	return names, nil
}

// make makes a directory and those above it, so that they outlast a crash.
func (d diskDirectory) make(dir string) error {
	dir = filepath.Clean(dir)
	parent := filepath.Dir(dir)
	if _, err := d.access.tree.Stat(dir); !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := d.make(parent); err != nil {
		return err
	}
	if err := d.access.tree.Mkdir(dir, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return d.syncAt(parent)
}

func (d diskDirectory) at(name string) string { return filepath.Join(d.dir, name) }

func (d diskDirectory) translate(err error) error {
	if err == nil {
		return nil
	}
	return d.access.translate(err, "write to directory", d.path)
}

func (d diskDirectory) rename(_ context.Context, from, to string) error {
	return d.translate(d.access.tree.Rename(d.at(from), d.at(to)))
}

func (d diskDirectory) remove(_ context.Context, name string) error {
	return d.translate(d.access.tree.Remove(d.at(name)))
}

func (d diskDirectory) sync() error { return d.translate(d.syncAt(d.dir)) }

func (d diskDirectory) syncAt(name string) error {
	if runtime.GOOS == "windows" {
		return nil // It cannot sync a directory.
	}
	dir, err := d.access.tree.OpenFile(name, os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer closeAfterReading(dir)
	return dir.Sync()
}

const draftBuffer = 64 << 10

func (d diskDirectory) create(_ context.Context, name string) (Output, error) {
	f, err := d.access.tree.OpenFile(d.at(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, d.translate(err)
	}
	return &diskDraft{d, name, f, bufio.NewWriterSize(f, draftBuffer)}, nil
}

type diskDraft struct {
	in     diskDirectory
	name   string
	file   *os.File
	buffer *bufio.Writer
}

func (d *diskDraft) Write(p []byte) (int, error) {
	n, err := d.buffer.Write(p)
	return n, d.in.translate(err)
}

func (d *diskDraft) Commit() error {
	for _, step := range []func() error{d.buffer.Flush, d.file.Sync, d.file.Close} {
		if err := step(); err != nil {
			return d.in.translate(err)
		}
	}
	return d.in.sync()
}

// Abort leaves a file that it cannot remove to the sink's next Open.
func (d *diskDraft) Abort() {
	_ = d.file.Close()
	_ = d.in.access.tree.Remove(d.in.at(d.name))
}
