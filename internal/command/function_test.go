package command_test

import (
	"strings"
	"testing"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

func TestAFunctionDoesNotChangeUnderASink(t *testing.T) {
	c, _ := withSink(t)
	const create = "CREATE OR REPLACE FUNCTION f(n int) RETURNS int RETURN n + "
	c.run(create + "1; CREATE FUNCTION g(n int) RETURNS int RETURN f(n); CREATE SINK l WITH (path = 'other') AS SELECT g(n) FROM s")
	for _, change := range []string{create + "2", "DROP FUNCTION f"} {
		if err := c.fail(change, sqlerr.DependentObjectsStillExist); !strings.Contains(err.Message+err.Detail, "sink l") {
			t.Errorf("%s: %v", change, &err)
		}
	}
	c.run(create + "1")
	c.expect("SELECT g(1)", "2")
}

func TestPointReadsSeeAFunctionThatAnotherConnectionReplaces(t *testing.T) {
	engine := newEngine(t)
	a, b := connect(t, engine), connect(t, engine)
	a.run("CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 10); CREATE FUNCTION f(n int) RETURNS int RETURN n + 1")
	b.run("PREPARE p (int) AS SELECT f(n) FROM t WHERE id = $1")
	b.expect("EXECUTE p(1)", "11")
	a.run("BEGIN; CREATE OR REPLACE FUNCTION f(n int) RETURNS int RETURN -n")
	b.expect("EXECUTE p(1)", "11")
	a.run("COMMIT")
	b.expect("EXECUTE p(1)", "-10")
	a.run("DROP FUNCTION f")
	b.fail("EXECUTE p(1)", sqlerr.UndefinedFunction)
}

func TestAnErrorInABodyPointsIntoTheStatement(t *testing.T) {
	c := connect(t, newEngine(t))
	for _, body := range []string{
		"RETURN 1 + »missing", "AS $b$ SELECT »missing $b$", "AS 'SELECT 1 + »missing'", "AS »'SELECT ''a'' || missing'",
	} {
		before, after, _ := strings.Cut("CREATE FUNCTION f() RETURNS int LANGUAGE sql "+body, "»")
		if err := c.fail(before+after, sqlerr.UndefinedColumn); err.Position != len(before)+1 {
			t.Errorf("%s: the position is %d, not %d", body, err.Position, len(before)+1)
		}
	}
}
