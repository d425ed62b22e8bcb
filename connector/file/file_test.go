package file

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flowsql/flowsql/connector/internal/readtest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func save(t *testing.T, path, content string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(content), 0o600))
}

func expectRead(t *testing.T, access Access, path, want string) {
	t.Helper()
	if got := readtest.Outcome(NewSource(access, map[string]string{"path": path}, nil)); !readtest.Matches(got, want) {
		t.Errorf("%s: got %q, want %q", path, got, want)
	}
}

func TestAccess(t *testing.T) {
	top := t.TempDir()
	dir := filepath.Join(top, "files [1]")
	for path, content := range map[string]string{"a.txt": "a", "b.txt": "b", ".hidden.txt": "h", "sub/c.txt": "c", "../outside.txt": "o", "d.bin": ""} {
		save(t, filepath.Join(dir, path), content)
	}
	check(t, os.Symlink(filepath.Join(top, "outside.txt"), filepath.Join(dir, "link.log")))
	under, err := Under(dir)
	check(t, err)
	for _, access := range []Access{under, Anywhere(dir)} {
		for path, want := range map[string]string{
			"*.txt": "a;b", "*/*.txt": "c", "sub/../a.txt": "a", filepath.Join(dir, "b.txt"): "b",
			"none.txt": "ERROR 58P01", "*.csv": "ERROR 58P01…no file matches", "sub": "c",
			"**/*.txt": "a;b;c", "d.bin": "ERROR 22023…option format", "": "ERROR 22023",
		} {
			expectRead(t, access, path, want)
		}
	}
	for _, path := range []string{"../outside.txt", filepath.Join(top, "outside.txt"), "link.log", "*.log"} {
		expectRead(t, under, path, "ERROR 42501")
		expectRead(t, Anywhere(dir), path, "o")
	}
	check(t, os.Symlink("..", filepath.Join(dir, "up")))
	for _, path := range []string{"../*.txt", "up/outside.txt", "up/*.txt", "u?/outside.txt", "sub/../../*.txt", "*/../../outside.txt", "*/../up/*.txt"} {
		expectRead(t, under, path, "ERROR")
	}
	for _, path := range []string{"../new.txt", "up/new.txt", "link.log"} {
		if _, err := under.create(path); err == nil {
			t.Errorf("%s can be written", path)
		}
	}
	expectRead(t, Nowhere(), "a.txt", "ERROR 42501…--files")
}

func TestMoreFilesThanAreKeptOpen(t *testing.T) {
	dir := t.TempDir()
	var want []string
	for i := range maxHeld + 5 {
		want = append(want, fmt.Sprintf("%03d", i))
		save(t, filepath.Join(dir, want[i]+".txt"), want[i])
	}
	source, err := NewSource(Anywhere(dir), readtest.Options("path=*.txt"), nil)
	check(t, err)
	splits, err := source.Open(readtest.Everything(source))
	check(t, err)
	for i, split := range splits {
		defer func() { check(t, split.Close()) }()
		morsel, err := split.Next()
		check(t, err)
		chunk, err := morsel.Decode()
		check(t, err)
		if got := readtest.Rows(chunk.Batches...); len(got) != 1 || got[0] != want[i] {
			t.Errorf("%s has %q", split.Name(), got)
		}
	}
}

func TestFileCutShortWhileRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.txt")
	save(t, path, strings.Repeat("line\n", 10))
	source, err := NewSource(Anywhere(""), map[string]string{"path": path}, nil)
	check(t, err)
	splits, err := source.Open(readtest.Everything(source))
	check(t, err)
	morsel, err := splits[0].Next()
	check(t, err)
	check(t, os.Truncate(path, 7))
	if _, err = morsel.Decode(); err == nil || !strings.Contains(err.Error(), "cut short") {
		t.Errorf("got %v", err)
	}
	check(t, splits[0].Close())
}

func TestOutputIsSeenOnlyOnceCommitted(t *testing.T) {
	dir := t.TempDir()
	access := Anywhere(dir)
	save(t, filepath.Join(dir, "a.txt"), "old")
	for _, commit := range []bool{false, true} {
		out, err := access.create("a.txt")
		check(t, err)
		_, err = out.Write([]byte("new"))
		check(t, err)
		expectRead(t, access, "*", "old")
		if commit {
			check(t, out.Commit())
		}
		out.Abort()
	}
	expectRead(t, access, "*", "new")
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("left behind: %v", entries)
	}
}

func TestOutputLeavesALinkInPlace(t *testing.T) {
	dir := t.TempDir()
	under, err := Under(dir)
	check(t, err)
	write := func(access Access, path, content string) {
		t.Helper()
		out, err := access.create(path)
		check(t, err)
		_, err = out.Write([]byte(content))
		check(t, errors.Join(err, out.Commit()))
	}
	save(t, filepath.Join(dir, "sub/a.txt"), "old")
	check(t, errors.Join(os.Symlink("a.txt", filepath.Join(dir, "sub/near")), os.Symlink("sub/near", filepath.Join(dir, "far"))))
	for content, access := range map[string]Access{"under": under, "anywhere": Anywhere(dir)} {
		write(access, "far", content)
		expectRead(t, access, "sub/a.txt", content)
	}

	// As /dev/stdout is, when the output is sent to a file.
	open, err := os.Create(filepath.Join(dir, "open.txt"))
	check(t, err)
	defer closeAfterReading(open)
	check(t, os.Symlink(fmt.Sprint("/dev/fd/", open.Fd()), filepath.Join(dir, "stdout")))
	write(Anywhere(dir), "stdout", "one\n")
	write(Anywhere(dir), "stdout", "two\n")
	expectRead(t, under, "open.txt", "one;two")
}
