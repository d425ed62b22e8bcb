//go:build unix

package postgres_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/internal/enginetest"
)

// selfSigned returns a certificate for 127.0.0.1 and its key, in one file's text.
func selfSigned(t *testing.T) []byte {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{{127, 0, 0, 1}}, IsCA: true, BasicConstraintsValid: true}
	template.Subject.CommonName = "postgres"
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	secret, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	return append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret})...)
}

func TestCertificatesAreCheckedBothWays(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	port := listener.Addr().(*net.TCPAddr).Port
	must(t, listener.Close())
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
