//go:build unix

// Package postgres starts a throwaway PostgreSQL server, for tests and benchmarks to compare FlowSQL with.
// A Server belongs to one goroutine.
package postgres

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// version is the release whose behaviour FlowSQL follows.
const version = "15"

// ErrMissing is the error of Start on a machine without the server.
var ErrMissing = errors.New("PostgreSQL " + version + " is neither on the PATH nor under /usr/lib/postgresql")

// Server is an empty cluster, whose superuser postgres needs no password.
type Server struct {
	Bin string // The directory of its programs.
	Dir string // Holds its socket, and its data.

	settings []string
	owner    *syscall.Credential
	process  *exec.Cmd
	input    io.Closer
}

// Start returns once the server is ready. It has fsync off, and listens only on its socket, unless settings of the form name=value say otherwise.
func Start(settings ...string) (*Server, error) {
	s := &Server{Bin: find(), settings: settings}
	if s.Bin == "" {
		return nil, ErrMissing
	}
	// Unlike most directories for temporary files, this is short enough for a socket's path, and another user can reach it.
	var err error
	if s.Dir, err = os.MkdirTemp("/tmp", "flowsql-postgres"); err != nil {
		return nil, err
	}
	if err := s.create(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close stops the server and removes its data.
func (s *Server) Close() error { return errors.Join(s.Stop(), os.RemoveAll(s.Dir)) }

// Stop ends the server as a crash would, and keeps its data for Restart.
func (s *Server) Stop() (err error) {
	if s.process != nil {
		err = errors.Join(s.input.Close(), s.process.Wait())
	}
	s.process = nil
	return err
}

// find returns the directory of the server's programs, or "".
func find() string {
	for _, name := range []string{"/usr/lib/postgresql/" + version + "/bin/postgres", "postgres"} {
		path, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		output, err := exec.Command(path, "--version").Output()
		if err == nil && strings.Contains(string(output), ") "+version+".") {
			return filepath.Dir(path)
		}
	}
	return ""
}

func (s *Server) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.SysProcAttr = s.Dir, &syscall.SysProcAttr{Credential: s.owner}
	return cmd
}

func (s *Server) create() (err error) {
	if s.owner, err = unprivileged(s.Dir); err != nil {
		return err
	}
	initdb := s.command(filepath.Join(s.Bin, "initdb"), "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")
	if output, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, output)
	}
	return s.Restart()
}

// Restart stops the server if it is running, and returns once it is ready again.
func (s *Server) Restart() error {
	if err := s.Stop(); err != nil {
		return err
	}
	// The shell stops the server when its input closes, which happens even if this process crashes.
	server := s.command("sh", "-c", `"$@" & exec 2>&-; read -r _; kill -QUIT $!; wait`, "sh", filepath.Join(s.Bin, "postgres"), "-D", "data", "-k", s.Dir,
		"--listen_addresses=", "--fsync=off", "--jit=off", "--timezone=UTC", "--log_min_messages=log")
	for _, setting := range s.settings {
		server.Args = append(server.Args, "--"+setting)
	}
	input, err := server.StdinPipe()
	if err != nil {
		return err
	}
	log, err := server.StderrPipe()
	if err != nil {
		return err
	}
	if err := server.Start(); err != nil {
		return err
	}
	s.process, s.input = server, input
	return awaitReady(log)
}

func awaitReady(log io.Reader) error {
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if strings.Contains(lines.Text(), "ready to accept connections") {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return nil
		}
		// A client that comes too early is turned away with a FATAL of its own.
		if strings.Contains(lines.Text(), "FATAL") && !strings.Contains(lines.Text(), "the database system is") {
			return errors.New(lines.Text())
		}
	}
	return errors.New("PostgreSQL ended before it was ready")
}

// unprivileged returns the user to run the server as, since it refuses root, and gives that user the directory.
func unprivileged(dir string) (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	uid, uidErr := strconv.Atoi(nobody.Uid)
	gid, gidErr := strconv.Atoi(nobody.Gid)
	if err := errors.Join(uidErr, gidErr); err != nil {
		return nil, err
	}
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, os.Chown(dir, uid, gid)
}
