package file

import (
	"io/fs"
	"os"
	"path/filepath"
)

// tree is what os.Root and the whole file system have in common.
type tree interface {
	OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error)
	Stat(name string) (fs.FileInfo, error)
	Readlink(name string) (string, error)
	Mkdir(name string, perm fs.FileMode) error
	Rename(from, to string) error
	Remove(name string) error
}

// openTree is the whole file system, with the directory at which relative paths start.
type openTree string

func (t openTree) locate(name string) string {
	if filepath.IsAbs(name) || t == "" {
		return name
	}
	return filepath.Join(string(t), name)
}

func (t openTree) OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error) {
	return os.OpenFile(t.locate(name), flag, perm)
}

func (t openTree) Stat(name string) (fs.FileInfo, error) { return os.Stat(t.locate(name)) }
func (t openTree) Readlink(name string) (string, error)  { return os.Readlink(t.locate(name)) }
func (t openTree) Rename(from, to string) error          { return os.Rename(t.locate(from), t.locate(to)) }
func (t openTree) Remove(name string) error              { return os.Remove(t.locate(name)) }

func (t openTree) Mkdir(name string, perm fs.FileMode) error { return os.Mkdir(t.locate(name), perm) }
