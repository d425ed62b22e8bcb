package pgwire

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/flowsql/flowsql"
)

// guarded is a server that has a password and a certificate.
type guarded struct {
	*fixture
	certFile string
}

func startGuarded(t *testing.T, listener net.Listener) *guarded {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour)}
	template.Subject.CommonName = "127.0.0.1"
	certificate := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	certFile := filepath.Join(t.TempDir(), "cert.pem")
	if err := os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600); err != nil {
		t.Fatal(err)
	}
	options := Options{TLS: &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}}}
	engine := must(flowsql.Open(flowsql.Options{Password: "sesame"}))
	return &guarded{startOn(t, engine, options, listener), certFile}
}

func (g *guarded) urlOf(login string) string {
	return "postgres://" + login + "@" + g.address + "/flowsql?sslmode=verify-full&sslrootcert=" + g.certFile
}

// as logs in over TLS, and runs some statements.
func (g *guarded) as(login string, statements ...string) *pgx.Conn {
	g.Helper()
	conn := must(pgx.Connect(g.ctx, g.urlOf(login)))
	g.Cleanup(func() { _ = conn.Close(g.ctx) }) // The test may have ended it.
	g.exec(conn, statements...)
	return conn
}

func (g *guarded) expectLogin(url, want string) {
	g.Helper()
	conn, err := pgx.Connect(g.ctx, url)
	if err == nil {
		err = conn.Close(g.ctx)
	}
	if got := codeOf(err); got != want {
		g.Errorf("%s: got %s, want %s", url, got, want)
	}
}

func (f *fixture) expectDenied(conn *pgx.Conn, statement string, args ...any) {
	f.Helper()
	if _, err := conn.Exec(f.ctx, statement, args...); codeOf(err) != "42501" {
		f.Errorf("%s: got %v, want it denied", statement, err)
	}
}

const admitted = "<nil>"

func TestPasswordLogin(t *testing.T) {
	g := startGuarded(t, listen())
	admin := g.as("flowsql:sesame", "CREATE USER ann PASSWORD 'pä ss'", "CREATE USER bare", "CREATE ROLE idle PASSWORD 'x'")
	const ann = "ann:p%C3%A4%20ss"
	for login, want := range map[string]string{
		ann: admitted, "ann:sesame": "28P01", "flowsql:x": "28P01", "nobody:sesame": "28P01", "bare:x": "28P01", "idle:x": "28000", "idle:y": "28P01",
	} {
		g.expectLogin(g.urlOf(login), want)
	}
	g.expectLogin("postgres://flowsql:sesame@"+g.address+"/flowsql?sslmode=disable", admitted)
	g.expectLogin(g.urlOf(ann)+"&role=flowsql", "42501")
	g.expectLogin(g.urlOf(ann)+"&session_authorization=flowsql", "42501")
	g.expectLogin(g.urlOf(ann)+"&is_superuser=on", "55P02")

	g.as(ann, "ALTER USER CURRENT_USER PASSWORD 'new'")
	g.expectLogin(g.urlOf(ann), "28P01")
	g.exec(admin, "REVOKE CONNECT ON DATABASE flowsql FROM PUBLIC")
	g.expectLogin(g.urlOf("ann:new"), "42501")
	g.exec(admin, "GRANT CONNECT ON DATABASE flowsql TO ann")
	g.expectLogin(g.urlOf("ann:new"), admitted)
}

func TestExchangeHidesWhoExists(t *testing.T) {
	g := startGuarded(t, listen())
	factors := func(user string) string {
		w := g.dial()
		w.client.Send(startup("user", user))
		w.client.Send(&pgproto3.SASLInitialResponse{AuthMechanism: mechanism, Data: []byte("n,,n=,r=nonce")})
		if err := w.client.Flush(); err != nil {
			t.Fatal(err)
		}
		must(w.client.Receive())
		_, factors, _ := strings.Cut(string(must(w.client.Receive()).(*pgproto3.AuthenticationSASLContinue).Data), ",")
		return factors
	}
	known, unknown := factors("flowsql"), factors("nobody")
	if len(known) != len(unknown) || unknown != factors("nobody") || unknown == factors("another") {
		t.Errorf("a user gets %s, and a stranger %s", known, unknown)
	}
}

// answerTo returns all that the server says to some messages, which arrive together.
func (f *fixture) answerTo(messages ...pgproto3.FrontendMessage) string {
	w := f.dial()
	for _, message := range messages {
		w.client.Send(message)
	}
	if err := w.client.Flush(); err != nil {
		f.Fatal(err)
	}
	return string(must(io.ReadAll(w.socket)))
}

func TestMessagesOutOfTurnAreRefused(t *testing.T) {
	g := startGuarded(t, listen())
	for name, messages := range map[string][]pgproto3.FrontendMessage{
		"plaintext before the handshake": {&pgproto3.SSLRequest{}, startup()},
		"a query before the password":    {startup(), &pgproto3.Query{String: "SELECT 1"}},
		"a password in the clear":        {startup(), &pgproto3.PasswordMessage{Password: "sesame"}},
		"a malformed exchange":           {startup(), &pgproto3.SASLInitialResponse{AuthMechanism: mechanism, Data: []byte("n")}},
	} {
		if got := g.answerTo(messages...); !strings.Contains(got, "C08P01") {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

// distant makes its loopback clients seem to be on another machine.
type distant struct{ net.Listener }

type distantSocket struct{ net.Conn }

func (d distant) Accept() (net.Conn, error) {
	socket, err := d.Listener.Accept()
	return distantSocket{socket}, err
}

func (distantSocket) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1), Port: 1} }

func TestDistantClientsMustUseTLS(t *testing.T) {
	g := startGuarded(t, distant{listen()})
	g.expectLogin("postgres://flowsql:sesame@"+g.address+"/flowsql?sslmode=disable", "28000")
	g.expectLogin(g.urlOf("flowsql:sesame"), admitted)
}

func TestCancelOverTLS(t *testing.T) {
	g := startGuarded(t, listen())
	admin, reader := g.as("flowsql:sesame", "CREATE STREAM s (a int)"), g.as("flowsql:sesame")
	ended := make(chan error)
	go func() {
		_, err := reader.Exec(g.ctx, "SELECT a FROM s EMIT CHANGES")
		ended <- err
	}()
	g.awaitCount(admin, "flowsql.queries", 1)
	socket := g.dial().socket
	must(socket.Write(must(new(pgproto3.SSLRequest).Encode(nil))))
	must(socket.Read(make([]byte, 1)))
	encrypted := tls.Client(socket, must(pgconn.ParseConfig(g.urlOf("flowsql"))).TLSConfig)
	must(encrypted.Write(must((&pgproto3.CancelRequest{ProcessID: reader.PgConn().PID(), SecretKey: reader.PgConn().SecretKey()}).Encode(nil))))
	if err := <-ended; codeOf(err) != "57014" {
		t.Errorf("got %v", err)
	}
}

func TestPsqlLogsInOverTLS(t *testing.T) {
	if _, err := exec.LookPath("psql"); err != nil {
		t.Skip("psql is not installed; Debian has it in postgresql-client")
	}
	g := startGuarded(t, listen())
	g.as("flowsql:sesame", "CREATE USER ann PASSWORD 'x'", "CREATE TABLE t (a int)", "GRANT SELECT ON t TO ann", "GRANT pg_read_all_data TO ann")
	for statement, want := range map[string]string{
		`\conninfo`: "SSL connection", `\du`: "flowsql|Superuser", `\dp t`: "ann=r/flowsql", `\l+`: "=Tc/flowsql", `\dn+`: "=U/flowsql",
		"DELETE FROM t": "permission denied for table t",
	} {
		command := exec.CommandContext(g.ctx, "psql", "--no-psqlrc", "--no-align", "--command", statement, g.urlOf("ann"))
		command.Env = []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "PGPASSWORD=x"}
		if output, _ := command.CombinedOutput(); !strings.Contains(string(output), want) {
			t.Errorf("%s: got %s", statement, output)
		}
	}
}
