package manual

import (
	"flag"
	"os"
	"testing"

	"github.com/flowsql/flowsql/vector/function/library"
)

var update = flag.Bool("update", false, "rewrite docs/functions.md")

func TestFunctionsAreCurrent(t *testing.T) {
	const path = root + "/docs/functions.md"
	if *update {
		if err := os.WriteFile(path, []byte(library.Manual()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if page, err := os.ReadFile(path); err != nil || string(page) != library.Manual() {
		t.Errorf("%s is out of date (%v); run this test with -update", path, err)
	}
}
