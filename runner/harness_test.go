package runner_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/flowsql/flowsql/internal/enginetest"
)

var must = enginetest.Must

var (
	builtDir string
	binary   = sync.OnceValues(func() (string, error) {
		path := filepath.Join(builtDir, "flowsql")
		return path, exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "github.com/flowsql/flowsql/cmd/flowsql").Run()
	})
)

func TestMain(m *testing.M) {
	var err error
	if builtDir, err = os.MkdirTemp("", "runner-test-"); err != nil {
		panic(err)
	}
	m.Run()
	_ = os.RemoveAll(builtDir)
}

// useEngines puts the Flink and the Spark of .ci/services/engines in the environment, and returns Flink's home.
func useEngines(t *testing.T) string {
	services := os.Getenv("FLOWSQL_SERVICES")
	if cache, err := os.UserCacheDir(); services == "" && err == nil {
		services = filepath.Join(cache, "flowsql", "services")
	}
	home := filepath.Join(services, "engines", "flink")
	if _, err := os.Stat(home); testing.Short() || err != nil && os.Getenv("FLOWSQL_REQUIRE_SERVICES") != "1" {
		t.Skip("it needs the Flink and the Spark that .ci/services/engines installs")
	}
	t.Setenv("FLINK_HOME", home)
	t.Setenv("PATH", filepath.Join(services, "engines", "bin")+string(filepath.ListSeparator)+os.Getenv("PATH"))
	return home
}

// process is a run of the real command.
type process struct {
	*exec.Cmd
	stdout bytes.Buffer
	mutex  sync.Mutex
	stderr bytes.Buffer
}

func (p *process) Write(text []byte) (int, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.stderr.Write(text)
}

func (p *process) messages() string {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.stderr.String()
}

func start(t *testing.T, dir string, args ...string) *process {
	t.Helper()
	if testing.Short() {
		t.Skip("it builds the command")
	}
	path, err := binary()
	must(t, err)
	p := &process{Cmd: exec.CommandContext(t.Context(), path, args...)}
	p.Dir, p.Stdout, p.Stderr = dir, &p.stdout, p
	must(t, p.Start())
	t.Cleanup(func() {
		if _ = p.Wait(); t.Failed() {
			t.Logf("flowsql %s wrote:\n%s", args[0], p.messages())
		}
	})
	return p
}

// run returns what a command that must succeed prints.
func run(t *testing.T, dir string, args ...string) string {
	t.Helper()
	p := start(t, dir, args...)
	must(t, p.Wait())
	return p.stdout.String()
}

// refuse demands that a command fail and say all of some things, and returns what it said.
func refuse(t *testing.T, dir string, args []string, causes ...string) string {
	t.Helper()
	p := start(t, dir, args...)
	if p.Wait() == nil {
		t.Errorf("%q has succeeded", args)
	}
	for _, cause := range causes {
		if !strings.Contains(p.messages(), cause) {
			t.Errorf("%q does not say %q:\n%s", args, cause, p.messages())
		}
	}
	return p.messages()
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	again, patience := time.Tick(200*time.Millisecond), time.After(4*time.Minute)
	for !holds() {
		select {
		case <-again:
		case <-patience:
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
