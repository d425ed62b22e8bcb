package web

import (
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/internal/enginetest"
)

var privateRoutes = []string{"GET /metrics", "GET /api/overview", "GET /api/queries/1", "POST /api/sql"}

func TestHostMustBeLoopback(t *testing.T) {
	s := start(t, "")
	for _, route := range append(privateRoutes, "GET /", "GET /healthz") {
		for _, host := range []string{"localhost", "LOCALHOST:1", "127.0.0.1:8433", "[::1]:8433"} {
			s.with("Host", host).expect(route, "", http.StatusOK)
		}
		for _, host := range []string{"site.example", "localhost.example:8433", "127.0.0.1.example", "192.0.2.1"} {
			s.with("Host", host).expect(route, "", http.StatusForbidden, "not served under the name")
		}
	}
}

// public makes its loopback sockets seem to be at an address that other machines reach.
type public struct{ net.Listener }

type publicSocket struct{ net.Conn }

func (p public) Accept() (net.Conn, error) {
	socket, err := p.Listener.Accept()
	return publicSocket{socket}, err
}

func (publicSocket) LocalAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1), Port: 1} }

func TestOtherNamesNeedAPublicAddressAndAPassword(t *testing.T) {
	startOn(t, public{listen(t)}, "sesame", Options{}).with("Host", "db.example").expect("GET /", "", http.StatusOK)
	startOn(t, public{listen(t)}, "", Options{}).with("Host", "db.example").expect("GET /", "", http.StatusForbidden)
	start(t, "sesame").with("Host", "db.example").expect("GET /", "", http.StatusForbidden)
}

func TestOtherSitesAreRefused(t *testing.T) {
	s := start(t, "")
	for _, route := range privateRoutes {
		for _, other := range []*site{
			s.with("Origin", "http://site.example"), s.with("Origin", "null"), s.with("Origin", "http://127.0.0.1:1"),
			s.with("Sec-Fetch-Site", "cross-site"), s.with("Sec-Fetch-Site", "same-site"),
		} {
			other.expect(route, "CREATE TABLE t (a int)", http.StatusForbidden, "another site")
		}
		s.with("Origin", s.url).expect(route, "", http.StatusOK)
	}
	s.db.Refuse("TABLE t", "does not exist")
	s.with("Sec-Fetch-Site", "cross-site").expect("GET /", "", http.StatusOK) // A link may lead to it.
}

func TestLogins(t *testing.T) {
	s := start(t, "sesame")
	s.db.Exec("CREATE USER ann PASSWORD 'pä:ss'; CREATE USER bare; CREATE ROLE idle PASSWORD 'x'")
	for _, route := range privateRoutes {
		for _, stranger := range []*site{s, s.as("flowsql", "x"), s.as("ann", "sesame"), s.as("nobody", "sesame"), s.as("bare", ""), s.with("Authorization", "Basic !")} {
			stranger.expect(route, "", http.StatusUnauthorized, "28P01")
		}
		s.as("idle", "x").expect(route, "", http.StatusUnauthorized, "28000")
		s.as("flowsql", "sesame").expect(route, "", http.StatusOK)
	}
	s.expect("GET /", "", http.StatusOK)
	s.expect("GET /healthz", "", http.StatusOK)

	s.as("ann", "pä:ss").expectSQL("ALTER USER ann PASSWORD 'new'; SELECT current_user", `["ann"]`)
	s.as("ann", "pä:ss").expect("GET /api/overview", "", http.StatusUnauthorized, "28P01")
	s.db.Exec("REVOKE CONNECT ON DATABASE flowsql FROM PUBLIC")
	s.as("ann", "new").expect("GET /api/overview", "", http.StatusUnauthorized, "42501")
}

func TestPrivileges(t *testing.T) {
	files, err := file.Under(t.TempDir())
	enginetest.Must(t, err)
	s := startOn(t, listen(t), "", Options{Files: files})
	s.db.Exec("CREATE USER ann; CREATE TABLE granted (a int); GRANT SELECT ON granted TO ann; " + scores)
	s.db.Exec("CREATE MATERIALIZED VIEW totals AS SELECT team, sum(score) FROM scores GROUP BY team")
	s.db.Exec("INSERT INTO scores VALUES ('red', 1, '2024-05-01 12:00')")
	ann, id := s.as("ann", ""), s.db.Exec("SELECT id FROM flowsql.queries")

	for route, secret := range map[string]string{"GET /api/overview": "scores", "GET /metrics": "totals", "GET /api/queries/" + id: `"time"`} {
		s.expect(route, "", http.StatusOK, secret)
		if answer := ann.expect(route, "", http.StatusOK); strings.Contains(answer, secret) {
			t.Errorf("%s shows ann %s", route, answer)
		}
	}
	ann.expect("GET /api/overview", "", http.StatusOK, `"granted"`, `"user":"ann"`)
	for _, statement := range []string{"TABLE scores", "INSERT INTO granted VALUES (1)", "SET ROLE flowsql", "COPY granted TO 'a.csv'"} {
		ann.expectSQL(statement, "42501")
	}
	s.expectSQL("COPY granted TO 'a.csv'", `"done"`)
	s.expectSQL("COPY granted TO '../a.csv'", `"error"`)

	following := ann.run("SELECT a FROM granted EMIT CHANGES")
	following.heading()
	s.db.Exec("REVOKE SELECT ON granted FROM ann")
	following.awaitError("42501")
}

func TestRequestsAreBounded(t *testing.T) {
	s := start(t, "")
	longest := "SELECT 1" + strings.Repeat(" ", maxSQLBytes-len("SELECT 1"))
	s.expectSQL(longest, `"done"`)
	s.expect("POST /api/sql", longest+" ", http.StatusRequestEntityTooLarge, "54000")
	s.with("Cookie", strings.Repeat("x", 2*maxHeaderBytes)).expect("GET /", "", http.StatusRequestHeaderFieldsTooLarge)

	s.db.Exec(scores)
	for range maxConnections {
		s.run("SELECT team FROM scores EMIT CHANGES").heading()
	}
	s.expect("GET /api/overview", "", http.StatusServiceUnavailable, "53300")
	s.expect("GET /healthz", "", http.StatusOK)
}

func TestTLS(t *testing.T) {
	certified := httptest.NewTLSServer(nil) // For its certificate, and a client that trusts it.
	defer certified.Close()
	s := startOn(t, listen(t), "sesame", Options{TLS: &tls.Config{Certificates: certified.TLS.Certificates}})
	s.expect("GET /healthz", "", http.StatusBadRequest, "HTTPS")
	s.url, s.client = strings.Replace(s.url, "http", "https", 1), certified.Client()
	s.as("flowsql", "sesame").expectSQL("SELECT 6 * 7", `["42"]`)
}
