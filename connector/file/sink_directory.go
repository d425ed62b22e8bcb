package file

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// nameAt returns the name of the file whose first row is at a position. No position has more digits, so names sort in order.
func (s *sink) nameAt(position int64) string {
	return fmt.Sprintf("%s-%019d.%s", s.output.ID, position, s.format)
}

// hiddenNameAt returns a name from which show can tell nameAt, and which no other attempt at that file has.
func (s *sink) hiddenNameAt(position int64) string {
	return "." + s.nameAt(position) + "." + rand.Text()
}

func (s *sink) show(hidden string) error {
	name := strings.TrimSuffix(hidden[1:], filepath.Ext(hidden))
	return s.access.tree.Rename(s.inDirectory(hidden), s.inDirectory(name))
}

func (s *sink) inDirectory(name string) string { return filepath.Join(s.dir, name) }

// makeDirectory makes a directory and those above it, so that they outlast a crash.
func (s *sink) makeDirectory(dir string) error {
	dir = filepath.Clean(dir)
	parent := filepath.Dir(dir)
	if _, err := s.access.tree.Stat(dir); !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := s.makeDirectory(parent); err != nil {
		return err
	}
	if err := s.access.tree.Mkdir(dir, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return s.sync(parent)
}

func (s *sink) list() ([]string, error) {
	dir, err := s.access.tree.OpenFile(s.dir, os.O_RDONLY, 0)
	if err != nil {
		return nil, err
	}
	defer closeAfterReading(dir)
	return dir.Readdirnames(0)
}

// sync makes the names in a directory durable.
func (s *sink) sync(name string) error {
	if runtime.GOOS == "windows" {
		return nil // It cannot sync a directory.
	}
	dir, err := s.access.tree.OpenFile(name, os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer closeAfterReading(dir)
	return dir.Sync()
}
