package slt

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Find returns the scripts that paths name: a file itself, or the .slt and .test files below a directory.
func Find(paths ...string) (scripts []string, err error) {
	for _, root := range paths {
		info, err := os.Stat(root)
		if err != nil {
			return nil, err
		}
		if !info.IsDir() {
			scripts = append(scripts, root)
			continue
		}
		before := len(scripts)
		// The separator makes the walk follow a root that is a link.
		err = filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
			if ext := filepath.Ext(path); err == nil && !entry.IsDir() && (ext == ".slt" || ext == ".test") {
				scripts = append(scripts, path)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		if len(scripts) == before {
			return nil, fmt.Errorf("%s has no .slt or .test file", root)
		}
	}
	return scripts, nil
}

// SkipList names records that are not to be run. The zero value names none.
type SkipList struct{ records []place }

type place struct {
	pathEnd string
	line    int
}

// ReadSkipList reads a file whose lines start with FILE:LINE, where FILE is the end of a script's path.
func ReadSkipList(path string) (list SkipList, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return list, err
	}
	for i, entry := range strings.Split(string(text), "\n") {
		words := directive(entry)
		if len(words) == 0 {
			continue
		}
		colon := strings.LastIndexByte(words[0], ':')
		line, err := strconv.Atoi(words[0][colon+1:])
		if colon <= 0 || err != nil {
			return list, fmt.Errorf("%s:%d: expected FILE:LINE, not %q", path, i+1, words[0])
		}
		list.records = append(list.records, place{filepath.Join("/", words[0][:colon]), line})
	}
	return list, nil
}

func (l SkipList) linesOf(script string) map[int]bool {
	if absolute, err := filepath.Abs(script); err == nil {
		script = absolute
	}
	lines := map[int]bool{}
	for _, record := range l.records {
		if strings.HasSuffix(script, record.pathEnd) {
			lines[record.line] = true
		}
	}
	return lines
}
