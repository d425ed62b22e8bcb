// Package flinktest runs a standalone Flink cluster on loopback, for tests and benchmarks. A Cluster belongs to one goroutine.
package flinktest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/flowsql/flowsql/internal/testenv"
)

// Cluster is a job manager and its task managers, each a process of its own.
type Cluster struct {
	Address      string // Of the REST port.
	TaskManagers []*exec.Cmd

	home, dir  string
	settings   []string
	jobManager *exec.Cmd
}

// Start returns a cluster of two task managers, from the Flink in home, with its logs in dir. Settings are KEY=VALUE.
func Start(home, dir string, settings ...string) (_ *Cluster, err error) {
	ports, err := testenv.FreePorts(2)
	if err != nil {
		return nil, err
	}
	c := &Cluster{Address: testenv.Loopback(ports[0]), home: home, dir: dir}
	for _, key := range []string{"jobmanager.bind-host", "jobmanager.rpc.address", "taskmanager.bind-host", "taskmanager.host", "rest.bind-address", "rest.address"} {
		c.settings = append(c.settings, key+"=127.0.0.1")
	}
	c.settings = append(append(c.settings, fmt.Sprint("rest.port=", ports[0]), fmt.Sprint("jobmanager.rpc.port=", ports[1]), "io.tmp.dirs="+dir, "web.tmpdir="+dir,
		"web.submit.enable=false", "taskmanager.load-balance.mode=SLOTS"), settings...)
	if c.jobManager, err = c.launch("jobmanager"); err == nil {
		err = errors.Join(c.AddTaskManager(), c.AddTaskManager())
	}
	if err == nil {
		err = c.awaitTaskManagers(2)
	}
	if err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

// launch runs one of Flink's scripts, which becomes the JVM.
func (c *Cluster) launch(script string) (*exec.Cmd, error) {
	args := []string{"start-foreground"}
	for _, setting := range c.settings {
		args = append(args, "-D", setting)
	}
	log, err := os.CreateTemp(c.dir, script+"-*.log")
	if err != nil {
		return nil, err
	}
	process := exec.Command(filepath.Join(c.home, "bin", script+".sh"), args...)
	process.Dir, process.Stdout, process.Stderr = c.dir, log, log
	process.Env = append(os.Environ(), "FLINK_LOG_DIR="+c.dir, "FLINK_PID_DIR="+c.dir)
	return process, errors.Join(process.Start(), log.Close())
}

// AddTaskManager starts one more, and does not wait for it.
func (c *Cluster) AddTaskManager() error {
	process, err := c.launch("taskmanager")
	if err == nil {
		c.TaskManagers = append(c.TaskManagers, process)
	}
	return err
}

func (c *Cluster) awaitTaskManagers(n int) error {
	deadline := time.Now().Add(3 * time.Minute)
	for range time.Tick(200 * time.Millisecond) {
		var overview struct{ TaskManagers int }
		if err := c.Get("/overview", &overview); overview.TaskManagers >= n {
			break
		} else if time.Now().After(deadline) {
			return fmt.Errorf("the cluster with its logs in %s has %d task managers: %v", c.dir, overview.TaskManagers, err)
		}
	}
	return nil
}

// Get decodes an answer of the REST API.
func (c *Cluster) Get(path string, into any) error {
	answer, err := http.Get("http://" + c.Address + path)
	if err != nil {
		return err
	}
	return errors.Join(json.NewDecoder(answer.Body).Decode(into), answer.Body.Close())
}

// Kill ends a process of the cluster as a crash would.
func Kill(process *exec.Cmd) {
	if process != nil && process.Process != nil && process.ProcessState == nil {
		_ = process.Process.Kill() // It may have ended by itself.
		_ = process.Wait()         // It reports the signal.
	}
}

// Stop kills all.
func (c *Cluster) Stop() {
	for _, process := range append(c.TaskManagers, c.jobManager) {
		Kill(process)
	}
}
