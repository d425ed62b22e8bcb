// Package testenv is what tests and benchmarks that start real servers need of the machine:
// the services that .ci/services installs, free ports, certificates and the command itself. It has no state.
package testenv

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// ServiceDir returns where the script of that name in .ci/services installs its files.
func ServiceDir(name string) string {
	if dir := os.Getenv("FLOWSQL_SERVICES"); dir != "" {
		return filepath.Join(dir, name)
	}
	cache, _ := os.UserCacheDir() // Without one, the service is not found.
	return filepath.Join(cache, "flowsql", "services", name)
}

// Require takes the error of looking for a service, and what would install it.
// If there is one it skips the test, or fails it where FLOWSQL_REQUIRE_SERVICES is 1.
func Require(t testing.TB, missing error, remedy string) {
	t.Helper()
	if missing == nil {
		return
	}
	end := t.Skipf
	if os.Getenv("FLOWSQL_REQUIRE_SERVICES") == "1" {
		end = t.Fatalf
	}
	end("%v; %s", missing, remedy)
}

// FreePorts returns that many different ports, on which nothing of 127.0.0.1 listens.
func FreePorts(n int) (ports []int, err error) {
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer func() { _ = listener.Close() }() // Only at the end, so that the ports differ.
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}

// Loopback returns the address of a port of 127.0.0.1.
func Loopback(port int) string { return fmt.Sprint("127.0.0.1:", port) }

// BuildCommand builds flowsql into a directory, and returns its path.
func BuildCommand(ctx context.Context, dir string) (string, error) {
	program := filepath.Join(dir, "flowsql")
	build := exec.CommandContext(ctx, "go", "build", "-ldflags=-s -w", "-o", program, "github.com/flowsql/flowsql/cmd/flowsql")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the command: %w\n%s", err, output)
	}
	return program, nil
}

// Await repeats a check at an interval until it passes. When its patience runs out, it ends the test with the last error.
func Await(t testing.TB, interval, patience time.Duration, check func() error) {
	t.Helper()
	again, timeout := time.Tick(interval), time.After(patience)
	for err := check(); err != nil; err = check() {
		select {
		case <-again:
		case <-timeout:
			t.Fatalf("after %v: %v", patience, err)
		}
	}
}
