package command_test

import (
	"testing"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// overlap runs two transactions side by side, and returns the error of the second's commit.
func overlap(t *testing.T, first, second string) error {
	engine := newEngine(t)
	a, b := connect(t, engine), connect(t, engine)
	a.run("CREATE SCHEMA s; CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 1); CREATE SEQUENCE q")
	a.run("CREATE FUNCTION f(n int) RETURNS int RETURN n; CREATE FUNCTION g(n int) RETURNS int RETURN f(n)")
	a.run("CREATE VIEW inside AS SELECT 1 AS n; CREATE VIEW outside AS TABLE inside")
	a.run("BEGIN; " + first)
	b.run("BEGIN; " + second)
	a.run("COMMIT")
	_, _, err := b.try("COMMIT")
	return err
}

func TestChangesThatCannotBothHoldConflict(t *testing.T) {
	for _, pair := range [][2]string{
		{"CREATE VIEW v AS TABLE t", "DROP TABLE t"},
		{"CREATE VIEW v AS TABLE t", "ALTER TABLE t DROP n"},
		{"CREATE INDEX ON t (n)", "DROP TABLE t"},
		{"CREATE INDEX ON t (n)", "ALTER TABLE t RENAME n TO m"},
		{"CREATE TABLE s.u ()", "DROP SCHEMA s"},
		{"CREATE TABLE u (id int DEFAULT nextval('q'))", "DROP SEQUENCE q"},
		{"INSERT INTO t VALUES (2, NULL)", "ALTER TABLE t ALTER n SET NOT NULL"},
		{"UPDATE t SET n = 0", "ALTER TABLE t ADD CHECK (n > 0)"},
		{"INSERT INTO t VALUES (2, 2)", "ALTER TABLE t ADD m int"},
		{"UPDATE t SET n = 2", "DELETE FROM t"},
		{"CREATE VIEW v AS SELECT g(1)", "DROP FUNCTION g"},
		{"CREATE MATERIALIZED VIEW v AS SELECT g(n) FROM t", "CREATE OR REPLACE FUNCTION f(n int) RETURNS int RETURN -n"},
		{"CREATE MATERIALIZED VIEW v AS TABLE outside", "CREATE OR REPLACE VIEW inside AS SELECT 2 AS n"},
		{"CREATE FUNCTION h() RETURNS int RETURN (SELECT n FROM t)", "DROP TABLE t"},
		{"CREATE FUNCTION s.h() RETURNS int RETURN 1", "DROP SCHEMA s"},
		{"CREATE FUNCTION h() RETURNS int RETURN 1", "CREATE FUNCTION h() RETURNS int RETURN 2"},
	} {
		for i := range pair {
			if err := overlap(t, pair[i], pair[1-i]); !sqlerr.Is(err, sqlerr.SerializationFailure) {
				t.Errorf("%s, then %s: got %v", pair[i], pair[1-i], err)
			}
		}
	}
}

func TestIndependentChangesDoNotConflict(t *testing.T) {
	for _, pair := range [][2]string{
		{"CREATE VIEW v AS TABLE t", "CREATE VIEW w AS TABLE t"},
		{"CREATE VIEW v AS TABLE t", "INSERT INTO t VALUES (2, 2)"},
		{"CREATE TABLE s.u (id serial PRIMARY KEY)", "CREATE TABLE s.w ()"},
		{"TRUNCATE t", "INSERT INTO t VALUES (2, 2)"},
		{"CREATE FUNCTION f(text) RETURNS int RETURN 1", "CREATE FUNCTION f(date) RETURNS int RETURN 2"},
	} {
		for i := range pair {
			if err := overlap(t, pair[i], pair[1-i]); err != nil {
				t.Errorf("%s, then %s: %v", pair[i], pair[1-i], err)
			}
		}
	}
}

func TestAKeyTakenMeanwhileFailsTheCommit(t *testing.T) {
	err := overlap(t, "INSERT INTO t VALUES (2, 2)", "INSERT INTO t VALUES (2, 3)")
	if !sqlerr.Is(err, sqlerr.UniqueViolation) || sqlerr.From(err).Detail != "Key (id)=(2) already exists." {
		t.Errorf("got %v", err)
	}
}

func TestTemporaryRelationsAndCurrvalBelongToAConnection(t *testing.T) {
	engine := newEngine(t)
	a, b := connect(t, engine), connect(t, engine)
	a.run("CREATE TABLE t (id serial); INSERT INTO t DEFAULT VALUES; CREATE TEMP TABLE mine (id serial PRIMARY KEY); CREATE TEMP VIEW v AS TABLE t")
	b.fail("TABLE mine", sqlerr.UndefinedTable)
	b.fail("SELECT currval('t_id_seq')", sqlerr.ObjectNotInPrerequisiteState)
	b.expect("SELECT nextval('t_id_seq')", "2")
	a.expect("SELECT currval('t_id_seq')", "1")
	b.fail("DROP TABLE t", sqlerr.DependentObjectsStillExist)
	if err := a.Close(); err != nil {
		t.Fatal(err)
	}
	b.run("DROP TABLE t")
}
