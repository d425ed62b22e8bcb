package flowsql_test

import (
	"flag"
	"os"
	"testing"

	"github.com/flowsql/flowsql/vector/function/library"
)

var update = flag.Bool("update", false, "rewrite docs/functions.md")

func TestManualIsCurrent(t *testing.T) {
	const path = "docs/functions.md"
	if *update {
		if err := os.WriteFile(path, []byte(library.Manual()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if page, err := os.ReadFile(path); err != nil || string(page) != library.Manual() {
		t.Errorf("%s is out of date (%v); run this test with -update", path, err)
	}
}
