//go:build unix

package runner_test

import (
	"errors"
	"net/url"
	"testing"

	"github.com/flowsql/flowsql/internal/postgres"
	"github.com/flowsql/flowsql/internal/testenv"
)

func TestAPostgresTableIsRefused(t *testing.T) {
	server, err := postgres.Start()
	if errors.Is(err, postgres.ErrMissing) {
		testenv.Require(t, err, "install it")
	}
	must(t, err)
	t.Cleanup(func() { must(t, server.Close()) })

	useMockEngines(t)
	address := "postgres://postgres@/postgres?port=5432&host=" + url.QueryEscape(server.Dir)
	script := "CREATE TABLE tables WITH (connector = 'postgres', url = '" + address + "', table = 'information_schema.sql_parts'); TABLE tables"
	refuse(t, t.TempDir(), []string{"submit", "--runner", "flink", "-c", script}, "reading a PostgreSQL table on a runner")
}
