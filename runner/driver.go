package runner

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/runner/worker"
)

// Engine is Flink or Spark.
type Engine interface {
	// Accepts refuses a query that the engine cannot run.
	Accepts(query *Query) error
	// Driver returns the command that connects to a Unix socket twice, to read jobs and then to answer. It may put files in dir.
	Driver(ctx context.Context, socket, dir string) (*exec.Cmd, error)
	// Settings returns the engine's own settings for a job. It is called before Driver.
	Settings(ctx context.Context, job *Job) (map[string]string, error)
}

// Job is what a driver runs at once: one query, or all the sinks.
type Job struct {
	Queries     []*Query          `json:"queries"`
	Binary      string            `json:"binary"`
	Parallelism int               `json:"parallelism"`
	Settings    map[string]string `json:"settings"`
	Checkpoints bool              `json:"checkpoints"`
	Collects    bool              `json:"collects"` // The rows come back.
	Detaches    bool              `json:"detaches"`
}

// The frames that only drivers know. A job ends in worker.OK or worker.Failure.
const (
	jobFrame    worker.Kind = 'J'
	stopFrame   worker.Kind = 'X'
	statusFrame worker.Kind = 'S'
)

// driver is an engine's process on this machine, which outlasts a job so that the next starts sooner.
type driver struct {
	dir      string
	process  *exec.Cmd
	exited   chan struct{}
	requests net.Conn
	answers  chan worker.Frame // Closed when the driver hangs up.
}

func startDriver(ctx context.Context, engine Engine) (_ *driver, err error) {
	d := &driver{exited: make(chan struct{}), answers: make(chan worker.Frame)}
	if d.dir, err = os.MkdirTemp("", "flowsql-submit-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			d.close()
		}
	}()
	socket := filepath.Join(d.dir, "socket")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return nil, err
	}
	hangUp := func() { _ = listener.Close() } // Only an Accept that waits can notice.
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	if err := d.launch(ctx, engine, socket, hangUp); err != nil {
		return nil, err
	}
	var answers net.Conn
	if d.requests, err = listener.Accept(); err == nil {
		answers, err = listener.Accept()
	}
	if err != nil {
		return nil, errors.Join(context.Cause(ctx), d.died())
	}
	go d.listen(answers)
	return d, nil
}

func (d *driver) logPath() string { return filepath.Join(d.dir, "log") }

func (d *driver) launch(ctx context.Context, engine Engine, socket string, onExit func()) error {
	command, err := engine.Driver(ctx, socket, d.dir)
	if err != nil {
		return err
	}
	log, err := os.Create(d.logPath())
	if err != nil {
		return err
	}
	command.Stdout, command.Stderr = log, log
	ignoreTerminal(command)
	if err := errors.Join(command.Start(), log.Close()); err != nil {
		return err
	}
	d.process = command
	go func() {
		_ = command.Wait() // Its log says why it ended.
		close(d.exited)
		onExit()
	}()
	return nil
}

func (d *driver) listen(conn net.Conn) {
	defer close(d.answers)
	for from := bufio.NewReader(conn); ; {
		frame, err := worker.ReadFrame(from)
		if err != nil {
			_ = conn.Close() // It was only read.
			return
		}
		d.answers <- frame
	}
}

func (d *driver) submit(job *Job) error {
	payload, err := json.Marshal(job)
	if err != nil {
		return err
	}
	return d.send(jobFrame, payload)
}

func (d *driver) send(kind worker.Kind, payload []byte) error {
	if err := (worker.Frame{Header: worker.Header{Kind: kind}, Payload: payload}).Write(d.requests); err != nil {
		return d.died()
	}
	return nil
}

func (d *driver) died() error {
	const shownLines = 15
	log, _ := os.ReadFile(d.logPath()) // Without it the error is only shorter.
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	return sqlerr.New(sqlerr.ConnectionFailure, "the runner's driver has ended").
		WithDetail("%s", strings.Join(lines[max(len(lines)-shownLines, 0):], "\n"))
}

// close lets the driver end by itself, which it does once its requests end.
func (d *driver) close() {
	const patience = 20 * time.Second
	if d.requests != nil {
		_ = d.requests.Close()
		go func() {
			for range d.answers {
			}
		}()
	} else if d.process != nil {
		_ = d.process.Process.Kill() // It may have ended.
	}
	if d.process != nil {
		overdue := time.AfterFunc(patience, func() { _ = d.process.Process.Kill() })
		<-d.exited
		overdue.Stop()
	}
	_ = os.RemoveAll(d.dir) // It is temporary anyway.
}
