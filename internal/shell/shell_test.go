package shell

import (
	"slices"
	"strings"
	"testing"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/internal/client"
	"github.com/flowsql/flowsql/internal/output"
	"github.com/flowsql/flowsql/vector"
)

const relations = `CREATE TABLE teams (team text PRIMARY KEY, "Home City" text DEFAULT 'Oslo');
CREATE INDEX by_city ON teams ("Home City");
COMMENT ON COLUMN teams.team IS 'Its colour';
CREATE STREAM scores (team text, points int, ts timestamp, WATERMARK FOR ts AS MANUAL);
CREATE MATERIALIZED VIEW "Totals" AS SELECT count(*) FROM teams;
CREATE SCHEMA other;
CREATE TABLE other.things (size int, U&"evil\001b" int);`

// open returns a shell on those relations, and all that it writes from then on.
func open(t *testing.T) (*Shell, *strings.Builder) {
	t.Helper()
	shown := &strings.Builder{}
	s, err := Open(t.Context(), Options{Format: "table", Stdin: strings.NewReader(""), Stdout: shown, Stderr: shown},
		func(options client.Options) (client.Conn, error) {
			return client.Embed(flowsql.Options{}, file.Nowhere(), options)
		})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	if err := s.RunCommand(t.Context(), relations); err != nil {
		t.Fatal(shown)
	}
	shown.Reset()
	return s, shown
}

func TestCompletion(t *testing.T) {
	s, _ := open(t)
	t.Chdir("../output")
	// The cursor is at the bar.
	for text, want := range map[string]string{
		"sel|":                                   "select",
		"SELECT 1; Cre|":                         "CREATE",
		"create mat|":                            "materialized view",
		"create table t (a time|":                "time,timestamp,timestamptz",
		"SELECT 1::bo|":                          "boolean",
		"SELECT * fr|":                           "from",
		"SELECT * FROM |":                        `"Totals",scores,teams`,
		"SELECT * FROM to|":                      `"Totals"`,
		`SELECT * FROM teams, "T|`:               `"Totals",teams`,
		"SELECT * FROM oth|":                     "other.",
		"SELECT * FROM other.|":                  "things",
		"SELECT * FROM tum|":                     "tumble(",
		"SELECT * FROM TUMBLE(s|":                "scores",
		"SELECT * FROM 'fi|":                     "fit.go'",
		"SELECT * FROM scores wh|":               "where",
		"SELECT * FROM scores\nWHERE |":          "points,team,ts",
		"SELECT CASE WHEN a THEN 1 wh|":          "when",
		"SELECT po|":                             "points",
		"SELECT | FROM other.things":             "size",
		"SELECT t.| FROM scores s, teams AS t":   `"Home City",team`,
		"SELECT w.w| FROM HOP(scores, ts, 1) w":  "window_end,window_start,window_time",
		"SELECT date_tr|":                        "date_trunc(",
		"INSERT INTO scores (p|":                 "points",
		"UPDATE teams SET h|":                    `"Home City"`,
		"TABLE scores EMIT c|":                   "changes",
		"TABLE scores EMIT AFTER WATERMARK all|": "allowed lateness",
		"SELECT 'te|":                            "",
		`SELECT '\ti|`:                           "",
		`\ti|`:                                   `\timing`,
		`SELECT 1 \wa|`:                          `\watch`,
		`\x o|`:                                  "off,on",
		`\d+ sc|`:                                "scores",
		`\d other.t|`:                            "things",
		`\i ../shel|`:                            "../shell/",
	} {
		before, after, _ := strings.Cut(text, "|")
		line := strings.LastIndexByte(before, '\n') + 1
		if got := complete(t.Context(), s.conn, before[:line], before[line:], after); strings.Join(got.choices, ",") != want {
			t.Errorf("%s: got %q, want %s", text, got.choices, want)
		}
	}
}

func TestCompletionLeavesATransactionAlone(t *testing.T) {
	s, shown := open(t)
	if err := s.RunCommand(t.Context(), "BEGIN; CREATE TABLE fresh (a int)"); err != nil {
		t.Fatal(shown)
	}
	if got := complete(t.Context(), s.conn, "", "TABLE fre", "").agreed(); got != "fresh " || s.conn.Status() != flowsql.InTransaction {
		t.Errorf("got %q in the state %c", got, s.conn.Status())
	}
}

func TestCommands(t *testing.T) {
	for script, want := range map[string]string{
		`\d+ TEAMS`: `Table "public.teams"
  Column   | Type | Nullable | Default | Description
-----------+------+----------+---------+-------------
 team      | text | not null |         | Its colour
 Home City | text |          | 'Oslo'  |
Constraints:
    teams_pkey PRIMARY KEY (team)
Indexes:
    CREATE INDEX by_city ON public.teams USING btree ("Home City")

`,
		"\\format csv\n\\d":                    "public,Totals,materialized view,flowsql\npublic,scores,stream,flowsql\npublic,teams,table,flowsql\n",
		"\\format csv\n\\dt o*.*":              "Schema,Name,Type,Owner\nother,things,table,flowsql\n",
		"\\format csv\n\\dn":                   "Name,Owner\nother,flowsql\npublic,flowsql\n",
		`\d scores`:                            "WATERMARK FOR ts AS MANUAL\n",
		`\d "Totals"`:                          "Query:\n    SELECT count(*) FROM teams;\n",
		`\d other.things`:                      ` evil\x1B | integer |`,
		`\d flowsql.queries`:                   " late_rows ",
		`\d pg_class`:                          " relname ",
		`\d Totals`:                            "no relation matches Totals",
		`\d ';DROP`:                            "no relation matches ';DROP",
		"\\x\nSELECT 1 AS a, 2 AS b":           "Expanded display is on.\n-[ RECORD 1 ]\na | 1\nb | 2\n\n",
		"SELECT '\\g' AS a -- \\g\n\\gx\n\\g":  "-[ RECORD 1 ]\na | \\g\n\n a\n----\n \\g\n(1 row)\n",
		"SELECT 'a\n\\q\n' AS a":               " \\q+\n",
		"SELECT nope \\r\n\\echo 'a  b' c":     "a  b c\n",
		"SELECT 1;\n\\p":                       "\nSELECT 1;\n",
		"\\format csv\nSELECT 7 \\watch 0 c=3": "csv.\n" + strings.Repeat("?column?\n7\n", 3),
		`SELECT 1 \watch -1`:                   `\watch cannot take "-1"`,
		`SELECT 1 \watch NaN`:                  `\watch cannot take "NaN"`,
		`SELECT 1 / 0 \watch`:                  "division by zero",
		`\timing maybe`:                        "Use on or off.",
		`\format xml`:                          "not one of csv, json, null, table (SQLSTATE 22023)",
		`\i`:                                   `\i needs an argument`,
		`\i missing.sql`:                       `"missing.sql" does not exist (SQLSTATE 58P01)`,
		`\i .`:                                 "(SQLSTATE 58030)",
	} {
		s, shown := open(t)
		_ = s.RunCommand(t.Context(), script) // An error is among what is shown.
		if !strings.Contains(shown.String(), want) {
			t.Errorf("%s: got\n%s\nwant\n%s", script, shown, want)
		}
	}
}

func TestOrderOfALiveTable(t *testing.T) {
	columns := []vector.Field{{Name: "k"}, {Name: "sum"}, {Name: "total"}}
	for order, want := range map[string][]output.SortKey{
		"total DESC, 1":      {{Column: 2, Desc: true, NullsFirst: true}, {Column: 0}},
		"sum(w), sum(v), k":  {{Column: 2}, {Column: 1}, {Column: 0}},
		"k, sum(v + 1), sum": {{Column: 0}},
		"4":                  nil,
	} {
		got := orderOf("SELECT k, sum(v), sum(w) AS total FROM s GROUP BY k ORDER BY "+order+" LIMIT 3 EMIT CHANGES", columns)
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", order, got, want)
		}
	}
}
