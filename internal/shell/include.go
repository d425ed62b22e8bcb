package shell

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

const mostScriptDepth = 32

func (s *Shell) include(ctx context.Context, c call) error {
	return s.runIncluded(ctx, pathOf(c.argument()))
}

func (s *Shell) includeRelative(ctx context.Context, c call) error {
	path := pathOf(c.argument())
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(c.place.Name), path)
	}
	return s.runIncluded(ctx, path)
}

// runIncluded runs a script, whose \q ends only itself.
func (s *Shell) runIncluded(ctx context.Context, path string) error {
	if s.depth == mostScriptDepth {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "scripts are nested more than %d deep", mostScriptDepth).
			WithHint("Does %s include itself?", path)
	}
	s.depth++
	defer func() { s.depth-- }()
	script, err := os.Open(path)
	if err == nil {
		if err = s.RunFile(ctx, path, script); errors.Is(err, ErrQuit) {
			err = nil
		}
		err = cmp.Or(err, script.Close())
	}
	failure, isOfTheFile := errors.AsType[*fs.PathError](err)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return sqlerr.New(sqlerr.UndefinedFile, "the file %q does not exist", path)
	case isOfTheFile:
		return sqlerr.New(sqlerr.IOError, "could not read %q: %v", path, failure.Err)
	}
	return err
}

// pathOf reads a path as a shell would: without its double quotes, and with ~ for the home directory.
func pathOf(word string) string {
	path := strings.Trim(word, `"`)
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
		return home + path[1:]
	}
	return path
}
