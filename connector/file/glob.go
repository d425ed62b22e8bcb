package file

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

const anyDepth = "**"

// glob has a pattern for each level of a path. It does not end in anyDepth.
type glob []string

// everything is what a directory stands for.
var everything = glob{anyDepth, "[^_]*"}

func hasWildcard(pattern string) bool { return strings.ContainsAny(pattern, "*?[") }

// parseGlob splits a pattern into the levels before its first wildcard, with their last slash, and the rest.
func parseGlob(pattern string) (base string, levels glob, err error) {
	base = pattern[:strings.LastIndex(pattern[:strings.IndexAny(pattern, "*?[")], "/")+1]
	for level := range strings.FieldsFuncSeq(pattern[len(base):], func(c rune) bool { return c == '/' }) {
		if _, err := path.Match(level, ""); err != nil {
			return "", nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid file pattern %q", pattern)
		}
		if level != anyDepth && strings.HasPrefix(level, anyDepth) {
			levels, level = append(levels, anyDepth), level[1:]
		}
		levels = append(levels, level)
	}
	if last := len(levels) - 1; levels[last] == anyDepth {
		levels = append(levels[:last], everything...)
	} else if strings.HasSuffix(pattern, "/") {
		levels = append(levels, everything...)
	}
	return base, levels, nil
}

// admits reports whether the first level matches a name. Wildcards pass over hidden
// files, markers such as _SUCCESS, and at any depth also folders such as _temporary.
func (g glob) admits(name string) bool {
	switch level := g[0]; {
	case level == anyDepth:
		return !strings.HasPrefix(name, ".") && (!strings.HasPrefix(name, "_") || strings.Contains(name, "="))
	case strings.HasPrefix(name, ".") && level[0] != '.', len(g) == 1 && isMarker(name) && level[0] != '_':
		return false
	}
	isMatch, _ := path.Match(g[0], name) // The pattern has been checked.
	return isMatch
}

func isMarker(name string) bool {
	return strings.HasPrefix(name, "_") && !strings.Contains(name, ".") || strings.HasSuffix(name, "_$folder$")
}

func (g glob) matches(names []string) bool {
	if len(g) == 0 || len(names) == 0 {
		return len(g) == len(names)
	}
	if g[0] == anyDepth {
		return g[1:].matches(names) || g.admits(names[0]) && g.matches(names[1:])
	}
	return g.admits(names[0]) && g[1:].matches(names[1:])
}

// find returns the files that a path, a directory or a pattern names, in sorted order.
func (a Access) find(pattern string) (found []entry, err error) {
	name, err := a.resolve(pattern)
	if err != nil {
		return nil, err
	}
	info, err := a.tree.Stat(name)
	base, levels := name, everything
	switch {
	case err == nil && !info.IsDir():
		return []entry{localEntry(pattern, info)}, nil
	case err == nil:
	case a.escapes(err) || !hasWildcard(name) && !isAbsent(err):
		return nil, a.translate(err, "open file", pattern)
	case !hasWildcard(name):
		return nil, nil
	default:
		if base, levels, err = parseGlob(filepath.ToSlash(name)); err != nil {
			return nil, err
		}
	}
	if err := a.walk(filepath.Clean(base), levels, &found); err != nil {
		return nil, err
	}
	slices.SortFunc(found, func(a, b entry) int { return strings.Compare(a.path, b.path) })
	return slices.CompactFunc(found, func(a, b entry) bool { return a.path == b.path }), nil
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// walk adds the files at or below a path that match. What vanishes meanwhile is left out.
func (a Access) walk(at string, levels glob, found *[]entry) error {
	if len(levels) > 0 && !hasWildcard(levels[0]) {
		return a.walk(filepath.Join(at, levels[0]), levels[1:], found)
	}
	info, err := a.tree.Stat(at)
	switch {
	case isAbsent(err):
		return nil
	case err != nil:
		return a.translate(err, "open file", at)
	case len(levels) == 0 && !info.IsDir():
		*found = append(*found, localEntry(at, info))
	}
	if len(levels) == 0 || !info.IsDir() {
		return nil
	}
	children, err := a.readDirectory(at)
	if err != nil && !isAbsent(err) {
		return a.translate(err, "open directory", at)
	}
	if levels[0] == anyDepth {
		if err := a.walk(at, levels[1:], found); err != nil {
			return err
		}
	}
	for _, child := range children {
		below := levels[1:]
		if levels[0] == anyDepth {
			below = levels
		}
		next := filepath.Join(at, child.Name())
		// Any depth follows no link, which might lead in a circle.
		if !levels.admits(child.Name()) || levels[0] == anyDepth && !child.IsDir() || len(below) > 0 && a.isBarredLink(next, child) {
			continue
		}
		if err := a.walk(next, below, found); err != nil {
			return err
		}
	}
	return nil
}

// isBarredLink reports whether a link leads out of reach, so that it is not even known to be a directory.
func (a Access) isBarredLink(name string, link fs.DirEntry) bool {
	if link.Type()&fs.ModeSymlink == 0 {
		return false
	}
	_, err := a.tree.Stat(name)
	return err != nil && a.escapes(err)
}

func (a Access) readDirectory(name string) ([]fs.DirEntry, error) {
	dir, err := a.tree.OpenFile(name, os.O_RDONLY, 0)
	if err != nil {
		return nil, err
	}
	defer closeAfterReading(dir)
	return dir.ReadDir(0)
}

func errNoMatch(pattern string) error {
	err := sqlerr.New(sqlerr.UndefinedFile, "could not open file %q: no such file, nor a directory with files", pattern)
	if hasWildcard(pattern) {
		err = sqlerr.New(sqlerr.UndefinedFile, "no file matches %q", pattern)
	}
	if filepath.IsAbs(pattern) || strings.Contains(pattern, "://") {
		return err
	}
	return err.WithHint("A relative path starts at the working directory, or on a server at --files.")
}
