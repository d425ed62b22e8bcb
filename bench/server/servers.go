//go:build linux

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/flowsql/flowsql/internal/postgres"
)

// server is a running server, with a connection to it.
type server struct {
	name, url string
	conn      *pgconn.PgConn
	end       func() error

	pid     int                               // FlowSQL's.
	quit    func() (stacks string, err error) // FlowSQL's. It takes the place of end.
	pgbench string                            // PostgreSQL's.
}

func (s *server) isPostgres() bool { return s.pgbench != "" }

func freePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

func startPostgres(settings ...string) (*server, error) {
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	// FlowSQL is in memory, so PostgreSQL is spared the disk too: see also createTable.
	cluster, err := postgres.Start(append([]string{
		"listen_addresses=127.0.0.1", fmt.Sprint("port=", port), "shared_buffers=2GB", "work_mem=256MB",
		"synchronous_commit=off", "full_page_writes=off", "wal_level=minimal", "max_wal_senders=0", "max_wal_size=8GB", "autovacuum=off",
	}, settings...)...)
	if err != nil {
		return nil, err
	}
	url := fmt.Sprintf("postgres://postgres@127.0.0.1:%d/postgres", port)
	return connected(&server{name: "PostgreSQL", url: url, end: cluster.Close, pgbench: filepath.Join(cluster.Bin, "pgbench")})
}

func startFlowSQL(part string, args ...string) (*server, error) {
	process := exec.Command(*binary, append([]string{"serve", "--listen", "127.0.0.1:0", "--http", "off"}, args...)...)
	if *profiles != "" {
		process.Args = append(process.Args, "--cpuprofile", filepath.Join(*profiles, part+".prof"))
	}
	process.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	pipe, err := process.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := process.Start(); err != nil {
		return nil, err
	}
	end := func() error { return errors.Join(process.Process.Signal(syscall.SIGTERM), process.Wait()) }
	messages := bufio.NewReader(pipe)
	line, err := messages.ReadString('\n')
	url, isListening := strings.CutPrefix(strings.TrimSpace(line), "listening on ")
	if !isListening {
		return nil, errors.Join(fmt.Errorf("flowsql serve said %q", line), err, end())
	}
	dump := make(chan string, 1)
	go func() { dump <- relay(messages) }()
	s := &server{name: "FlowSQL", url: url, end: end, pid: process.Process.Pid}
	s.quit = func() (string, error) {
		if err := process.Process.Signal(syscall.SIGQUIT); err != nil {
			return "", err
		}
		stacks := <-dump
		s.end = func() error { return nil }
		return stacks, process.Wait()
	}
	return connected(s)
}

// relay shows a server's messages, but returns the stacks that Go prints on SIGQUIT.
func relay(messages *bufio.Reader) string {
	for {
		line, err := messages.ReadString('\n')
		if err != nil || strings.HasPrefix(line, "SIGQUIT") {
			stacks, _ := io.ReadAll(messages) // The caller finds out if they are missing.
			return string(stacks)
		}
		fmt.Fprint(os.Stderr, line)
	}
}

func connected(s *server) (_ *server, err error) {
	s.url += "?sslmode=disable"
	if s.conn, err = s.connect(); err != nil {
		return nil, errors.Join(err, s.end())
	}
	return s, nil
}

func (s *server) connect() (*pgconn.PgConn, error) {
	return pgconn.Connect(context.Background(), s.url)
}

func (s *server) stop() error { return errors.Join(s.conn.Close(context.Background()), s.end()) }

// exec runs each statement on its own.
func (s *server) exec(statements ...string) error {
	for _, statement := range statements {
		if err := s.conn.Exec(context.Background(), statement).Close(); err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	return nil
}

// createTable makes a table anew, for which PostgreSQL writes no log.
func (s *server) createTable(name, columns string) error {
	kind := "TABLE"
	if s.isPostgres() {
		kind = "UNLOGGED TABLE"
	}
	return s.exec("DROP TABLE IF EXISTS "+name+" CASCADE", fmt.Sprintf("CREATE %s %s (%s)", kind, name, columns))
}

// settle has PostgreSQL do the upkeep that would otherwise fall to a relation's first readers.
func (s *server) settle(relation string) error {
	if !s.isPostgres() {
		return nil
	}
	return s.exec("VACUUM (FREEZE, ANALYZE) " + relation)
}
