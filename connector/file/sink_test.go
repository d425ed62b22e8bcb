package file

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/readtest"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

var changes = connector.Output{ID: "abc1", Columns: readtest.Columns("n int8"), ShowsOp: true, Retracts: true, Zone: time.UTC}

// rowAt returns the row at a position. Every third is withdrawn.
func rowAt(position int64) *vector.Batch {
	row := &vector.Batch{Columns: []*vector.Vector{vector.Of(vector.Int8.Type(), []int64{position}, nil)}, Rows: 1}
	if position%3 == 2 {
		row.Weights = []int8{-1}
	}
	return row
}

const allRows = "+|0;+|1;-|2;+|3;+|4;-|5"

// faultyTree calls fails before and after each operation. It may also hand out a file that takes no writes.
type faultyTree struct {
	tree
	fails func() bool
}

func (t faultyTree) try(operation func() error) error {
	if t.fails() {
		return syscall.EIO
	}
	if err := operation(); err != nil || !t.fails() {
		return err
	}
	return syscall.EIO
}

func (t faultyTree) OpenFile(name string, flag int, perm fs.FileMode) (f *os.File, err error) {
	if t.fails() {
		return nil, syscall.EIO
	}
	if f, err = t.tree.OpenFile(name, flag, perm); err == nil && t.fails() {
		err = f.Close()
	}
	return f, err
}

func (t faultyTree) Rename(from, to string) error {
	return t.try(func() error { return t.tree.Rename(from, to) })
}
func (t faultyTree) Remove(name string) error {
	return t.try(func() error { return t.tree.Remove(name) })
}
func (t faultyTree) Mkdir(name string, perm fs.FileMode) error {
	return t.try(func() error { return t.tree.Mkdir(name, perm) })
}

var errKilled = errors.New("killed")

// deliver plays the engine, which commits every size rows, and is killed between two steps if dies says so.
func deliver(t *testing.T, s connector.Sink, last *connector.Prepared, size int64, dies func() bool) (err error) {
	w, position, err := s.Open(t.Context(), *last)
	if err != nil {
		return err
	}
	defer func() {
		if err != errKilled {
			w.Close()
		}
	}()
	for position < 6 {
		if _, err := w.Write(t.Context(), rowAt(position)); err != nil {
			return err
		}
		if position++; dies() {
			return errKilled
		} else if position%size != 0 {
			continue
		}
		token, err := w.Prepare(t.Context(), position)
		if err != nil {
			return err
		} else if dies() {
			return errKilled
		}
		if *last = (connector.Prepared{Position: position, Token: token}); dies() {
			return errKilled
		}
		if err := w.Commit(t.Context()); err != nil {
			return err
		} else if dies() {
			return errKilled
		}
	}
	return nil
}

func never() bool { return false }

// consume moves the committed files away, as a reader might.
func consume(t *testing.T, dir string) {
	paths, _ := filepath.Glob(filepath.Join(dir, "a/b/abc1*"))
	for _, path := range paths {
		moved := filepath.Join(dir, filepath.Base(path))
		if _, err := os.Stat(moved); err == nil {
			t.Fatalf("%s was committed twice", path)
		}
		check(t, os.Rename(path, moved))
	}
}

func TestSinkWritesEachRowOnceWhereverItFails(t *testing.T) {
	for _, format := range []string{"csv", "json", "parquet"} {
		// The second failure, if there is one, comes that many points after the first.
		for _, gap := range map[string][]int{"csv": {0, 2, 3, 4}, "json": {0}, "parquet": {0}}[format] {
			for first, point := 1, 1; first <= point; first++ {
				dir := t.TempDir()
				access := Anywhere(dir)
				point = 0
				fails := func() bool { point++; return point == first || point == first+gap }
				access.tree = faultyTree{access.tree, fails}
				s, err := newSink(access, map[string]string{"path": "a/b", "format": format}, changes)
				check(t, err)
				var last connector.Prepared
				for size := int64(2); ; size = 3 { // A second try need not cut the rows as the first did.
					err := deliver(t, s, &last, size, fails)
					if connector.IsPermanent(err) || point > 1000 {
						t.Fatalf("%s, point %d: %v", format, first, err)
					}
					if consume(t, dir); err == nil {
						break
					}
				}
				got := readtest.Outcome(NewSource(Anywhere(dir), map[string]string{"path": "*." + format}, nil))
				if left, _ := os.ReadDir(filepath.Join(dir, "a/b")); got != allRows || len(left) > 0 {
					t.Fatalf("%s, points %d and %d: got %s, and left %v", format, first, first+gap, got, left)
				}
			}
		}
	}
}

func TestSinkShowsOnlyWhatIsCommitted(t *testing.T) {
	dir := t.TempDir()
	access, err := Under(dir)
	check(t, err)
	save(t, filepath.Join(dir, "out/.abc12-other"), "")
	plain := connector.Output{ID: changes.ID, Columns: changes.Columns, Zone: time.UTC}
	s, err := newSink(access, map[string]string{"path": "out", "roll_size": "5 B", "roll_interval": "1 minute"}, plain)
	check(t, err)
	w, _, err := s.Open(t.Context(), connector.Prepared{})
	check(t, err)
	defer w.Close()
	for position := range int64(2) {
		if isFull, err := w.Write(t.Context(), rowAt(position)); err != nil || isFull != (position == 1) || w.Patience() != time.Minute {
			t.Fatalf("row %d: full %v, %v", position, isFull, err)
		}
	}
	_, err = w.Prepare(t.Context(), 2)
	check(t, err)
	expectRead(t, access, "out/*", "ERROR 58P01")
	check(t, w.Commit(t.Context()))
	_, err = w.Prepare(t.Context(), 2)
	check(t, errors.Join(err, w.Commit(t.Context())))
	content, err := os.ReadFile(filepath.Join(dir, "out/abc1-0000000000000000000.csv"))
	if names, _ := os.ReadDir(filepath.Join(dir, "out")); err != nil || string(content) != "n\n0\n1\n" || len(names) != 2 {
		t.Errorf("got %q, %v, among %v", content, err, names)
	}

	_, err = w.Write(t.Context(), rowAt(3))
	check(t, err)
	token, err := w.Prepare(t.Context(), 3)
	check(t, errors.Join(err, os.Remove(filepath.Join(dir, "out", string(token)))))
	if !connector.IsPermanent(w.Commit(t.Context())) {
		t.Error("the loss of a prepared file went unnoticed")
	}
}

func TestSinkOfAnOlderCopyOverwritesNothing(t *testing.T) {
	access := Anywhere(t.TempDir())
	s, err := newSink(access, map[string]string{"path": "."}, changes)
	check(t, err)
	check(t, deliver(t, s, &connector.Prepared{}, 2, never))
	if err := deliver(t, s, &connector.Prepared{Position: 4}, 3, never); !sqlerr.Is(err, sqlerr.ObjectNotInPrerequisiteState) {
		t.Errorf("got %v", err)
	}
	expectRead(t, access, "*", allRows)
}

func TestSinkStartedElsewhereWritesNothing(t *testing.T) {
	dir := t.TempDir()
	s, err := newSink(Anywhere(dir), map[string]string{"path": "out"}, changes)
	check(t, err)
	if err := deliver(t, s, &connector.Prepared{Position: 4}, 3, never); !sqlerr.Is(err, sqlerr.UndefinedFile) {
		t.Errorf("got %v", err)
	}
	if names, _ := os.ReadDir(dir); len(names) != 0 {
		t.Errorf("it made %v", names)
	}
}

func TestSinkOptions(t *testing.T) {
	dir := t.TempDir()
	access, err := Under(dir)
	check(t, err)
	save(t, filepath.Join(dir, "file"), "")
	for options, want := range map[string]string{
		"connector=file path=o format=PARQUET compression=zstd roll_size=1.5gb": "",
		"path=o header=false delimiter=; roll_interval=1d":                      "",
		"format=csv":                "22023",
		"path=../o":                 "42501",
		"path=file":                 "42809",
		"path=o format=binary":      "22023",
		"path=o roll_sise=1":        "roll_size",
		"path=o format=json header": "42601",
		"path=o.json header":        "42601",
		"path=o roll_size=0":        "22023",
		"path=o roll_size=1XB":      "22023",
		"path=o roll_interval=1mon": "22023",
		"path=o roll_interval=-1s":  "22023",
		"path=o roll_interval=0s":   "22023",
	} {
		got := ""
		if _, err := newSink(access, readtest.Options(options), changes); err != nil {
			got = fmt.Sprint(sqlerr.From(err).Code, err, sqlerr.From(err).Hint)
		}
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", options, got, want)
		}
	}
	if names, _ := os.ReadDir(dir); len(names) != 1 {
		t.Errorf("checking options made %v", names)
	}
}
