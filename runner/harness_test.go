package runner_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/flowsql/flowsql/internal/enginetest"
	"github.com/flowsql/flowsql/internal/testenv"
)

var must = enginetest.Must

var (
	builtDir string
	binary   = sync.OnceValues(func() (string, error) { return testenv.BuildCommand(context.Background(), builtDir) })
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
	if testing.Short() {
		t.Skip("Flink and Spark are slow to start")
	}
	engines := testenv.ServiceDir("engines")
	home := filepath.Join(engines, "flink")
	_, err := os.Stat(home)
	testenv.Require(t, err, "run .ci/services/engines")
	t.Setenv("FLINK_HOME", home)
	prependPath(t, filepath.Join(engines, "bin"))
	return home
}

func prependPath(t *testing.T, dir string) {
	t.Setenv("PATH", dir+string(filepath.ListSeparator)+os.Getenv("PATH"))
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
	testenv.Await(t, 200*time.Millisecond, 4*time.Minute, func() error {
		if !holds() {
			return errors.New("gave up waiting until " + what)
		}
		return nil
	})
}
