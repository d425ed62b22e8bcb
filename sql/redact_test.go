package sql_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql"
)

func TestSecretsAreMasked(t *testing.T) {
	for _, text := range []string{
		`CREATE USER a PASSWORD «'hush'» LOGIN; SELECT 'kept'`,
		`ALTER ROLE a WITH ENCRYPTED PASSWORD «$x$hush;hush$x$»`,
		`CREATE USER a PASSWORD «hush»`,
		`CREATE USER a PASSWORD «"hush"»`,
		`CREATE USER a PASSWORD «= 'hush'»`,
		`CREATE USER a PASSWORD «'hush»`,
		`CREATE USER a PASSWORD «E'hush\u12'»`,
		`CREATE USER a PASSWORD «'it'hush'»`,
		`CREATE USER a IDENTIFIED BY «'hush'»`,
		`CRATE USER a PASSWORD «'hush'»`,
		`CREATE TABLE t WITH (path = 'a', sasl.password = «'hush'», 'api-key' = «hush», token «'hush'», format = csv)`,
		`CREATE SINK k WITH (key = 'kept', key_format = 'kept', ordering_key = 'kept', tls_key = «'hush'») AS SELECT 1`,
		`CREATE TABLE t WITH (path = «'s3://me:hush@host/a'»)`,
		`COPY t FROM 'a' (format csv, secret «'hush'»)`,
		`COPY t TO «'s3://me:hush/hush@host/a'» (format csv)`,
		`SELECT * FROM «'s3://me:hush@host/a»`,
		`SELECT * FROM t AS a «'s3://me:hush@host/a'»`,
		`SELECT 'http://host:80/kept', '{"a":"http://host","b":"kept@host"}'`,
		`ALTER USER password PASSWORD NULL`,
		`WITH key AS (SELECT 1) SELECT password FROM t WHERE key = 'kept' AND (token = 'kept')`,
	} {
		var want strings.Builder
		for i, part := range strings.Split(strings.ReplaceAll(text, "»", "«"), "«") {
			want.WriteString([]string{part, "'********'"}[i%2])
		}
		text = strings.NewReplacer("«", "", "»", "").Replace(text)
		if got := sql.Redact(text); got != want.String() {
			t.Errorf("got  %s\nwant %s", got, want.String())
		}
		statements, err := sql.Parse(text)
		var shown string
		if err != nil {
			shown = fmt.Sprint(*sqlerr.From(err))
		} else {
			shown = statements[0].SQL()
		}
		if strings.Contains(shown, "hush") {
			t.Errorf("%s: parsing shows %s", text, shown)
		}
	}
}
