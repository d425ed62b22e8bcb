// Package sqltest tests the file connector through an engine. Among the connector's own tests, it would have the
// whole engine compiled a second time.
package sqltest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/internal/enginetest"
)

var must = enginetest.Must

// site is an engine with a data directory, and the directory of its files.
type site struct {
	*enginetest.DB
	t       *testing.T
	dir     string
	options flowsql.Options
}

func newSite(t *testing.T) *site {
	s := &site{t: t, dir: t.TempDir()}
	files, err := file.Under(s.dir)
	must(t, err)
	s.options = flowsql.Options{DataDir: t.TempDir(), Files: files}
	s.DB = enginetest.Open(t, s.options)
	return s
}

// restart does something while the engine is stopped.
func (s *site) restart(meanwhile func()) {
	s.Close()
	meanwhile()
	s.DB = enginetest.Open(s.t, s.options)
}

func (s *site) at(name string) string { return filepath.Join(s.dir, name) }

func (s *site) add(name, text string) {
	s.t.Helper()
	must(s.t, appendTo(s.at(name), text))
}

func appendTo(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	if _, err := f.WriteString(text); err != nil {
		return err
	}
	return f.Close()
}

func (s *site) rename(from, to string) {
	s.t.Helper()
	must(s.t, os.Rename(s.at(from), s.at(to)))
}

func (s *site) read(name string) string {
	s.t.Helper()
	content, err := os.ReadFile(s.at(name))
	must(s.t, err)
	return string(content)
}

func (s *site) expect(query, want string) {
	s.t.Helper()
	if got := s.Exec(query); got != want {
		s.t.Errorf("%s: got %q, want %q", query, got, want)
	}
}

// numbers returns a line of JSON for each n from first to last.
func numbers(first, last int) string {
	var lines strings.Builder
	for n := first; n <= last; n++ {
		fmt.Fprintf(&lines, "{\"n\": %d}\n", n)
	}
	return lines.String()
}

// tally shows whether a relation has each n once. The answer for 1 to last is tallyOf(last).
const tally = "SELECT count(*), count(DISTINCT n), sum(n) FROM "

func tallyOf(last int) string { return fmt.Sprint(last, last, last*(last+1)/2) }
