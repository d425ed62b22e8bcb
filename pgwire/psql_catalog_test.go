//go:build unix

package pgwire

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/creack/pty"
)

func startWithRelations(t *testing.T) *fixture {
	if _, err := exec.LookPath("psql"); err != nil {
		t.Skip("psql is not installed; Debian has it in postgresql-client")
	}
	f := start(t)
	f.connect(
		"CREATE TABLE teams (id serial PRIMARY KEY, hometown varchar(20) NOT NULL CHECK (hometown <> ''))",
		"CREATE STREAM scores (team int, points int, ts timestamp, WATERMARK FOR ts AS MANUAL)",
		"CREATE VIEW winners AS SELECT team FROM scores WHERE points > 9",
		"CREATE MATERIALIZED VIEW leaderboard AS SELECT team, sum(points) FROM scores GROUP BY team",
		"CREATE SCHEMA archive",
		`CREATE TABLE archive."Old Games" (played date)`,
		"COMMENT ON COLUMN teams.hometown IS 'where it plays'",
		"COMMENT ON CONSTRAINT teams_pkey ON teams IS 'the key'",
	)
	return f
}

func TestPsqlDescribesRelations(t *testing.T) {
	f := startWithRelations(t)
	if got, want := f.ask(`\dt`), "public|scores|table|flowsql\npublic|teams|table|flowsql"; got != want {
		t.Errorf("the tables are\n%s\nwant\n%s", got, want)
	}
	for _, test := range []struct{ command, want string }{
		{`\dt+ scores`, "|permanent|stream|"},
		{`\dt archive.*`, "archive|Old Games|table"},
		{`\dv`, "public|winners|view"},
		{`\dm`, "public|leaderboard|materialized view"},
		{`\di`, "public|teams_pkey|index|flowsql|teams"},
		{`\ds`, "public|teams_id_seq|sequence"},
		{`\dn`, "archive|"},
		{`\dd`, "public|teams_pkey|table constraint|the key"},
		{`\df upper`, "pg_catalog|upper|text|text|func"},
		{`\d teams`, "id|integer||not null|nextval('teams_id_seq'::regclass)\nhometown|character varying(20)||not null|"},
		{`\d+ teams`, "|where it plays"},
		{`\d teams_pkey`, "id|integer|yes|id"},
		{`\d teams_id_seq`, "integer|1|1|2147483647|1|no|1"},
		{`\d+ scores`, "ts|timestamp without time zone"},
		{`\d+ leaderboard`, "sum|bigint"},
		{`\sv winners`, "SELECT team FROM scores WHERE points > 9"},
	} {
		if got := f.ask(test.command); !strings.Contains(got, test.want) {
			t.Errorf("%s shows\n%s\nwant %s", test.command, got, test.want)
		}
	}
}

func TestPsqlCompletesNames(t *testing.T) {
	f := startWithRelations(t)
	psql := exec.CommandContext(f.ctx, "psql", "--no-psqlrc", "--set=HISTFILE="+os.DevNull, f.url())
	psql.Env = []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "TERM=dumb"}
	terminal := must(pty.StartWithSize(psql, &pty.Winsize{Rows: 50, Cols: 200}))
	defer func() { _ = terminal.Close() }() // psql has ended by then, or the test has failed.

	// press types some keys, and returns what the screen gains up to the ending.
	press := func(keys, ending string) string {
		t.Helper()
		must(terminal.WriteString(keys))
		var screen []byte
		for buffer := make([]byte, 4096); !bytes.Contains(screen, []byte(ending)); {
			n, err := terminal.Read(buffer)
			if screen = append(screen, buffer[:n]...); err != nil {
				t.Fatalf("after %q psql shows %q: %v", keys, screen, err)
			}
		}
		return string(screen)
	}
	press("", "flowsql=")
	const eraseLine = "\x15"
	for _, test := range []struct{ typed, want string }{
		{"INSERT INTO tea", "INTO teams "},
		{"SELECT * FROM sco", "FROM scores "},
		{"SELECT * FROM win", "FROM winners "},
		{"SELECT * FROM lead", "FROM leaderboard "},
		{"SELECT * FROM arch", "FROM archive."},
		{`SELECT * FROM archive."O`, `Games" `},
		{"SELECT * FROM teams WHERE home", "WHERE hometown "},
		{"UPDATE teams SET home", "SET hometown "},
		{"DROP SCHEMA arch", "SCHEMA archive "},
		{`\d+ lead`, "leaderboard "},
		{`\df pg_catalog.split_p`, "split_part "},
		{"SHOW stream_s", "stream_start "},
	} {
		if got := press(eraseLine+test.typed+"\t@", "@"); !strings.Contains(got, test.want) {
			t.Errorf("%q completes to %q, want %q", test.typed, got, test.want)
		}
	}
	must(terminal.WriteString(eraseLine + "\\q\n"))
	if err := psql.Wait(); err != nil {
		t.Error(err)
	}
}
