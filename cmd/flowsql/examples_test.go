package main

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var updateExamples = flag.Bool("update-examples", false, "rewrite examples/expected")

// TestExamples runs each example with the command that its comment gives, and compares its results, but not its messages.
func TestExamples(t *testing.T) {
	const examples = "../../examples"
	dir := t.TempDir()
	must(t, os.CopyFS(filepath.Join(dir, "examples"), os.DirFS(examples)))
	scripts, err := filepath.Glob(filepath.Join(examples, "*.sql"))
	if must(t, err); len(scripts) == 0 {
		t.Fatal("found no examples")
	}
	read := func(t *testing.T, path string) string {
		text, err := os.ReadFile(path)
		must(t, err)
		return string(text)
	}
	for _, script := range scripts {
		name := filepath.Base(script)
		t.Run(name, func(t *testing.T) {
			if command := "go run ./cmd/flowsql -f examples/" + name; !strings.Contains(read(t, script), command) {
				t.Errorf("its comment lacks the command %q", command)
			}
			if !strings.Contains(read(t, filepath.Join(examples, "README.md")), "("+name+")") {
				t.Error("README.md does not list it")
			}
			got := run(t, dir, "", "-f", "examples/"+name)
			expected := filepath.Join(examples, "expected", strings.TrimSuffix(name, ".sql")+".txt")
			if *updateExamples {
				must(t, os.WriteFile(expected, []byte(got.stdout), 0o666))
			}
			got.expect(t, outcome{stdout: read(t, expected), stderr: got.stderr})
		})
	}
}
