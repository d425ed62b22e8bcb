//go:build unix

package differential

import (
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/flowsql/flowsql/internal/postgres"
)

// startPostgres serves an empty cluster until the test ends, and returns its connection string.
func startPostgres(t *testing.T) string {
	server, err := postgres.Start()
	if errors.Is(err, postgres.ErrMissing) && os.Getenv("FLOWSQL_REQUIRE_POSTGRES") == "" {
		t.Skip(err)
	}
	must(t, err)
	t.Cleanup(func() { must(t, server.Close()) })
	return fmt.Sprintf("host=%s port=5432 user=postgres dbname=postgres", server.Dir)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
