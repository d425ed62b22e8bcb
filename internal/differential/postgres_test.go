//go:build unix

package differential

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
	"testing"
)

// postgresVersion is the release whose behaviour FlowSQL follows.
const postgresVersion = "15"

// findPostgres returns the directory of the server's programs, or "".
func findPostgres() string {
	for _, name := range []string{"/usr/lib/postgresql/" + postgresVersion + "/bin/postgres", "postgres"} {
		path, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		version, err := exec.Command(path, "--version").Output()
		if err == nil && strings.Contains(string(version), ") "+postgresVersion+".") {
			return filepath.Dir(path)
		}
	}
	return ""
}

// startPostgres serves an empty cluster until the test ends, and returns its connection string.
func startPostgres(t *testing.T) string {
	bin := findPostgres()
	if bin == "" {
		const missing = "PostgreSQL " + postgresVersion + " is neither on the PATH nor under /usr/lib/postgresql"
		if os.Getenv("FLOWSQL_REQUIRE_POSTGRES") != "" {
			t.Fatal(missing)
		}
		t.Skip(missing)
	}
	// Unlike t.TempDir, this is short enough for a socket's path, and another user can reach it.
	dir, err := os.MkdirTemp("/tmp", "flowsql-postgres")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	owner := unprivileged(t, dir)
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(name, args...)
		cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: owner}
		return cmd
	}
	initdb := command(filepath.Join(bin, "initdb"), "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")
	if output, err := initdb.CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, output)
	}

	// The shell stops the server when its input closes, which happens even if the test crashes.
	server := command("sh", "-c", `"$@" & read -r _; kill -QUIT $!; wait`, "sh", filepath.Join(bin, "postgres"), "-D", "data", "-k", dir,
		"--listen_addresses=", "--fsync=off", "--jit=off", "--timezone=UTC", "--log_min_messages=log")
	input, err := server.StdinPipe()
	must(t, err)
	log, logEnd, err := os.Pipe()
	must(t, err)
	server.Stderr = logEnd
	must(t, errors.Join(server.Start(), logEnd.Close()))
	t.Cleanup(func() { must(t, errors.Join(input.Close(), server.Wait(), log.Close())) })
	awaitReady(t, log)
	return fmt.Sprintf("host=%s port=5432 user=postgres dbname=postgres", dir)
}

func awaitReady(t *testing.T, log io.Reader) {
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if strings.Contains(lines.Text(), "ready to accept connections") {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return
		}
		if strings.Contains(lines.Text(), "FATAL") {
			t.Fatal(lines.Text())
		}
	}
	t.Fatal("PostgreSQL ended before it was ready")
}

// unprivileged returns the user to run the server as, since it refuses root, and gives that user the directory.
func unprivileged(t *testing.T, dir string) *syscall.Credential {
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	must(t, err)
	uid, uidErr := strconv.Atoi(nobody.Uid)
	gid, gidErr := strconv.Atoi(nobody.Gid)
	must(t, errors.Join(uidErr, gidErr, os.Chown(dir, uid, gid)))
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
