//go:build unix

package postgres_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/internal/enginetest"
	"github.com/flowsql/flowsql/internal/testenv"
)

// selfSigned returns a certificate for 127.0.0.1 and its key, in one file's text.
func selfSigned(t *testing.T) []byte {
	dir := t.TempDir()
	must(t, testenv.WriteCertificates(dir, "postgres"))
	both, err := os.ReadFile(filepath.Join(dir, "both.pem"))
	must(t, err)
	return both
}

func TestCertificatesAreCheckedBothWays(t *testing.T) {
	ports, err := testenv.FreePorts(1)
	must(t, err)
	port := ports[0]
	pg, dir, own := ownServer(t, append(logical, "listen_addresses=127.0.0.1", fmt.Sprint("port=", port))...), t.TempDir(), selfSigned(t)
	base := fmt.Sprintf("postgres://postgres@127.0.0.1:%d/postgres?", port)
	_, err = ask(t.Context(), base, "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
	must(t, err)
	data := filepath.Join(pg.server.Dir, "data")
	// The server wants its key to be its own user's, as these files are.
	must(t, os.WriteFile(filepath.Join(data, "pg_ident.conf"), own, 0o600))
	must(t, os.Rename(filepath.Join(data, "pg_ident.conf"), filepath.Join(data, "own.pem")))
	must(t, os.WriteFile(filepath.Join(data, "pg_hba.conf"), []byte("hostssl all all 127.0.0.1/32 cert\n"), 0o600))
	must(t, os.WriteFile(filepath.Join(data, "postgresql.auto.conf"), []byte("ssl=on\nssl_cert_file='own.pem'\nssl_key_file='own.pem'\nssl_ca_file='own.pem'\n"), 0o600))
	must(t, pg.server.Restart())
	must(t, os.WriteFile(filepath.Join(dir, "own.pem"), own, 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "other.pem"), selfSigned(t), 0o600))

	db := enginetest.Open(t, flowsql.Options{Files: file.Anywhere(dir)})
	create := func(parameters string) string {
		return "CREATE TABLE t WITH (connector = 'postgres', table = 't', follow = true, url = '" + base + parameters + "')"
	}
	const client = "&sslcert=own.pem&sslkey=own.pem"
	db.Refuse(create("sslmode=verify-full&sslrootcert=other.pem"+client), "unknown authority")
	db.Refuse(create("sslmode=require&sslrootcert=other.pem"+client), "unknown authority")
	db.Refuse(create("sslmode=verify-full&sslrootcert=own.pem"), "client certificate")
	db.Exec(create("sslmode=verify-full&sslrootcert=own.pem" + client))
	expect(t, db.Exec("TABLE t"), "1")
}
