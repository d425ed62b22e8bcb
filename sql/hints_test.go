package sql

import (
	"strings"
	"testing"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

func TestHints(t *testing.T) {
	given := map[string]bool{}
	for text, want := range map[string]string{
		"SELECT `a`, `b` FROM t":              "not in backticks",
		"SELECT * FROM `t`":                   "not in backticks",
		"DESCRIBE t":                          "SHOW CREATE",
		"SELECT 1; DESC t":                    "SHOW CREATE",
		"SHOW COLUMNS FROM t":                 "SHOW CREATE",
		"USE sales":                           "search_path",
		"CREATE DATABASE sales":               "CREATE SCHEMA",
		"FROM t":                              "Start with SELECT",
		"SET 'a.b' = 'c'":                     "no quotes",
		"COPY t FROM a.csv":                   "single quotes",
		"MERGE INTO t USING u ON true":        "ON CONFLICT",
		"INSERT OR REPLACE INTO t VALUES (1)": "ON CONFLICT",
		"INSERT INTO t VALUES (1) ON DUPLICATE KEY UPDATE a = 1":           "ON CONFLICT",
		"INSERT OVERWRITE t SELECT 1":                                      "TRUNCATE",
		"CREATE OR REPLACE TABLE t (a int)":                                "DROP it first",
		"CREATE OR REPLACE STREAM s (a int)":                               "DROP it first",
		"CREATE EXTERNAL TABLE t (a int)":                                  "WITH (path",
		"CREATE TABLE t (a int, b int, c int, d int, e int) USING parquet": "WITH (path",
		"ALTER TABLE t MODIFY a bigint":                                    "ALTER COLUMN",
		"CREATE TABLE t (a int AUTO_INCREMENT)":                            "AS IDENTITY",
		"CREATE TABLE t (a int UNSIGNED)":                                  "wider type",
		"CREATE TABLE t (a int, PRIMARY KEY (a) NOT ENFORCED)":             "Leave this clause out",
		"CREATE TABLE t (a timestamp(3) WITH LOCAL TIME ZONE)":             "timestamptz",
		"CREATE TABLE t (a ARRAY<int>)":                                    "int[]",
		"CREATE TABLE t (a MAP<text, int>)":                                "jsonb",
		"CREATE STREAM s (a int, ts AS PROCTIME())":                        "DEFAULT now()",
		"CREATE STREAM s (a int, b AS a + 1)":                              "GENERATED ALWAYS",
		"SELECT a FROM s EMIT CHANGES LIMIT 3":                             "EMIT comes last",
		"SELECT a FROM s EMIT AFTER WATERMARK ORDER BY a":                  "EMIT comes last",
		"SELECT a FROM s EMIT EVERY 5 SECONDS":                             "'10 seconds'",
		"SELECT a FROM s EMIT CHANGE":                                      "Write EMIT CHANGES",
		"SELECT a FROM s WINDOW TUMBLING (SIZE 1 MINUTE)":                  "FROM TUMBLE",
		"SELECT 1 FROM s GROUP BY window(ts, '1 minute')":                  "FROM TUMBLE",
		"SELECT a FROM t GROUP BY ALL":                                     "GROUP BY 1, 2",
		"SELECT a FROM t GROUP BY ALL ORDER BY a":                          "GROUP BY 1, 2",
		"SELECT a FROM t ORDER BY ALL":                                     "ORDER BY 1, 2",
		"SELECT a FROM t QUALIFY rank() OVER () = 1":                       "outside a subquery",
		"SELECT a FROM t WHERE p QUALIFY n = 1":                            "outside a subquery",
		"SELECT * EXCLUDE (a) FROM t":                                      "in place of *",
		"SELECT t.* EXCLUDE (a) FROM t":                                    "in place of *",
		"SELECT * EXCEPT (a) FROM t":                                       "in place of *",
		"SELECT TOP 5 * FROM t":                                            "LIMIT n",
		"SELECT * FROM 'a.csv' WITH (header = false)":                      "CREATE TABLE name WITH",
		"SELECT * FROM t LATERAL VIEW explode(a) x":                        "unnest",
		"SELECT * FROM t LEFT SEMI JOIN u ON true":                         "WHERE EXISTS",
		"SELECT * FROM (SELECT 1) WHERE p":                                 "FROM (SELECT ...) AS t",
		"SELECT now() - INTERVAL 7 DAY":                                    "in quotes",
		"SELECT 1 WHERE a RLIKE 'b'":                                       "operator ~",
		"SELECT TRY_CAST(a AS int)":                                        "Use CAST",
		"SELECT current_date()":                                            "parentheses",
		"SELECT current_timestamp()":                                       "parentheses",
		"SELECT [1, 2]":                                                    "ARRAY[",
		"SELECT floor(ts TO HOUR)":                                         "date_trunc",
		"SELECT a, FROM t":                                                 "Remove the comma",
		"SELECT * FROM t JOIN u WHERE p":                                   "ON or USING",
		"SELECT * FROM t\nSELECT * FROM u":                                 "semicolon",

		"SELECT 1 +":                  "",
		"SELECT 'describe `' 1":       "",
		`SELECT * FROM t "qualify" 1`: "",
		"COPY t FROM":                 "",
	} {
		_, err := Parse(text)
		if err == nil {
			t.Errorf("%s\n  parses", text)
			continue
		}
		got := sqlerr.From(err).Hint
		if given[got] = true; !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s\n   got %q\n  want %q", text, got, want)
		}
	}
	for _, s := range spellings {
		if !given[s.hint] {
			t.Errorf("no statement gets the hint for %s", s.pattern)
		}
	}
}
