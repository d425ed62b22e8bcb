package file

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// Access says which local files SQL may touch. The zero value allows none. It has no say over object storage.
type Access struct {
	dir      string
	tree     tree
	confined bool
	pipes    *pipes // Nil if no pipe may be a table.
}

// Anywhere allows every file. Relative paths start at dir, or at the working directory if it is empty.
func Anywhere(dir string) Access { return Access{dir: dir, tree: openTree(dir), pipes: &pipes{}} }

// Under allows only the files below dir, where relative paths start.
// No path leaves it, whether by "..", by being absolute or through a link.
func Under(dir string) (Access, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return Access{}, translate(err, "open directory", dir)
	}
	root, err := os.OpenRoot(absolute)
	if err != nil {
		return Access{}, translate(err, "open directory", dir)
	}
	return Access{dir: absolute, tree: root, confined: true}, nil
}

// Nowhere allows no file.
func Nowhere() Access { return Access{} }

// Open opens a file for reading.
func (a Access) Open(path string) (*os.File, error) {
	name, err := a.resolve(path)
	if err != nil {
		return nil, err
	}
	if info, err := a.tree.Stat(name); err == nil && info.IsDir() {
		return nil, isDirectory(path)
	}
	f, err := a.tree.OpenFile(name, os.O_RDONLY, 0)
	if err != nil {
		return nil, a.translate(err, "open file", path)
	}
	return f, nil
}

func (a Access) stat(path string) (fs.FileInfo, error) {
	name, err := a.resolve(path)
	if err != nil {
		return nil, err
	}
	info, err := a.tree.Stat(name)
	if err != nil {
		return nil, a.translate(err, "open file", path)
	}
	return info, nil
}

// resolve returns the name by which the tree knows a path.
func (a Access) resolve(path string) (string, error) {
	switch {
	case strings.Contains(path, "://"): // No message may quote it, as it may hold a password.
		return "", sqlerr.Unsupported("a URL of this kind, or in this place,").WithHint("Data can be in a local file, or at an s3:// or gs:// URL.")
	case a.tree == nil:
		return "", sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied for file %q", path).
			WithHint("Start the server with --files DIR to let SQL use the files under DIR.")
	case path == "":
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "the path of a file cannot be empty")
	case !a.confined:
		return path, nil
	}
	name := path
	if filepath.IsAbs(path) {
		name, _ = filepath.Rel(a.dir, path) // On failure the name is empty, which is not local.
	}
	if !filepath.IsLocal(name) {
		return "", outside(path)
	}
	return name, nil
}

// escapes recognizes os.Root's refusal, which is its only error that does not come from the system.
func (a Access) escapes(err error) bool {
	_, fromSystem := errors.AsType[syscall.Errno](err)
	return a.confined && !fromSystem
}

func (a Access) translate(err error, action, path string) error {
	if a.escapes(err) {
		return outside(path)
	}
	return translate(err, action, path)
}

// translate gives an error of the system a SQLSTATE.
func translate(err error, action, path string) error {
	code := sqlerr.IOError
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		code = sqlerr.UndefinedFile
	case errors.Is(err, fs.ErrPermission):
		code = sqlerr.InsufficientPrivilege
	case errors.Is(err, syscall.ENOSPC):
		code = sqlerr.DiskFull
	}
	if cause := errors.Unwrap(err); cause != nil {
		err = cause // The wrapper would repeat the path, and show where the directory is.
	}
	return sqlerr.New(code, "could not %s %q: %v", action, path, err)
}

func outside(path string) error {
	return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied for file %q", path).
		WithHint("SQL can use only the files under the directory given by --files.")
}

func isDirectory(path string) *sqlerr.Error {
	return sqlerr.New(sqlerr.WrongObjectType, "%q is a directory", path)
}
