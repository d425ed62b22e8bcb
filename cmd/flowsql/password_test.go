package main

import (
	"bufio"
	"strings"
	"testing"
)

func TestPasswords(t *testing.T) {
	dir := t.TempDir()
	server := program(t, dir, "serve", "--listen", "127.0.0.1:0", "--http", "off")
	server.Env = append(server.Env, "FLOWSQL_PASSWORD=s3same")
	log, err := server.StderrPipe()
	must(t, err)
	must(t, server.Start())
	line, err := bufio.NewReader(log).ReadString('\n')
	must(t, err)
	_, address, _ := strings.Cut(strings.TrimSpace(line), "postgres://")

	for _, c := range []struct{ login, variable, statement, want string }{
		{"flowsql:s3same", "", "SELECT 6 * 7", "42"},
		{"flowsql", "s3same", "SELECT 6 * 7", "42"},
		{"flowsql:not-s3same", "", "SELECT 1", "28P01"},
		{"flowsql", "", "SELECT 1", "28P01"},
		{"flowsql", "s3same", "SELECT * FROM 's3://me:s3same@host/a.csv'", "LINE 1: SELECT * FROM '********'"},
		{"flowsql", "s3same", "CREATE USER a PASSWORD 's3same' NONSENSE", "LINE 1: CREATE USER a PASSWORD '********' NONSENSE\n" + strings.Repeat(" ", 42) + "^"},
	} {
		client := program(t, dir, "--connect", "postgres://"+c.login+"@"+address, "-c", c.statement)
		client.Env = append(client.Env, "PGPASSWORD="+c.variable)
		output, _ := client.CombinedOutput()
		if got := string(output); !strings.Contains(got, c.want) || strings.Contains(got, "s3same") {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestServeRefusesABadCertificate(t *testing.T) {
	dir := dirWith(t, "bad.pem", "nonsense")
	for _, flags := range [][]string{{"--tls-cert", "bad.pem"}, {"--tls-cert", "bad.pem", "--tls-key", "bad.pem"}} {
		got := run(t, dir, "", append([]string{"serve", "--listen", "127.0.0.1:0", "--http", "off"}, flags...)...)
		if got.code == 0 || !strings.Contains(got.stderr, "tls-key") {
			t.Errorf("%v: got %+v", flags, got)
		}
	}
}
