package exec

import (
	"os"
	"testing"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
)

func TestSpillToFullDisk(t *testing.T) {
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Skip("this system has no device that is always full")
	}
	space := &spillSpace{flow: &Flow{Env: Env{Context: &function.Context{}}}, vertex: &vertex{disk: spillFile{file: full}}}
	defer space.vertex.disk.close()
	if err := space.write(new(run), &vector.Batch{Rows: 1}, 0); err == nil || sqlerr.From(err).Code != sqlerr.DiskFull {
		t.Errorf("got %v, want 53100", err)
	}
}
