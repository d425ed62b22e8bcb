package sql_test

import (
	"strings"
	"testing"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql"
)

// In these tables, » marks where the error must point.
func checkError(t *testing.T, marked string, code sqlerr.Code, message string) {
	t.Helper()
	before, after, _ := strings.Cut(marked, "»")
	_, err := sql.Parse(before + after)
	if err == nil {
		t.Errorf("%s\n  parses", marked)
	} else if e := sqlerr.From(err); e.Code != code || !strings.HasPrefix(e.Message, message) || e.Position != len(before)+1 {
		t.Errorf("%s\n   got %v at %d\n  want %s (SQLSTATE %s) at %d", marked, e, e.Position, message, code, len(before)+1)
	}
}

func TestSyntaxErrorsQuoteTheTokenAtFault(t *testing.T) {
	for _, marked := range []string{
		`SELECT 1; »SELEC 2`,
		`SELECT 1 < 2 »< 3`,
		`SELECT a LIKE b »IN (c)`,
		`SELECT a IS DISTINCT FROM b »IS NULL`,
		`SELECT a BETWEEN »NOT b AND c`,
		`SELECT 1 »year`,
		`SELECT 1 = 2 like »FROM t`,
		`SELECT 1 FROM t AS »order`,
		"SELECT `a` »FROM t",
		`SELECT 1 DIV »2`,
		`SELECT INTERVAL »1 DAY`,
		`SELECT 'a' »'b'`,
		`SELECT f(1) »[ 1]`,
		`SELECT a IN (»)`,
		`SELECT (1»;`,
		`SELECT 1 »)`,
		`SELECT nullif(1»)`,
		`SELECT FROM a JOIN b »WHERE p`,
		`SELECT FROM a CROSS JOIN b »ON p`,
		`SELECT FROM (a»)`,
		`SELECT 1 LIMIT 1 »UNION SELECT 2`,
		`SELECT 1 OFFSET 1 + 1 »ROWS`,
		`SELECT (SELECT 1 »EMIT CHANGES)`,
		`SELECT FROM t EMIT EVERY 5 »SECONDS`,
		`CREATE TABLE t (a int »AUTO_INCREMENT )`,
		`SELECT a »1 'open`,
	} {
		_, after, _ := strings.Cut(marked, "»")
		checkError(t, marked, sqlerr.SyntaxError, `syntax error at or near "`+strings.Fields(after)[0]+`"`)
	}
}

func TestErrors(t *testing.T) {
	const syntax, unsupported = sqlerr.SyntaxError, sqlerr.FeatureNotSupported
	for _, c := range []struct {
		marked  string
		code    sqlerr.Code
		message string
	}{
		{`SELECT 1 +»`, syntax, "syntax error at end of input"},
		{`SELECT »'a`, syntax, "unterminated quoted string"},
		{`SELECT »"a`, syntax, "unterminated quoted identifier"},
		{`SELECT »$a$`, syntax, "unterminated dollar-quoted string"},
		{`SELECT 1 »/* /* */`, syntax, "unterminated /* comment"},
		{`SELECT »""`, syntax, "zero-length delimited identifier"},
		{`SELECT »0x10`, syntax, "trailing junk after numeric literal"},
		{`SELECT »E'\ud83d'`, syntax, "invalid Unicode surrogate pair"},
		{`SELECT »E'\u12'`, sqlerr.InvalidEscapeSequence, "invalid Unicode escape"},
		{`SELECT »E'\xff'`, sqlerr.CharacterNotInRepertoire, "invalid byte sequence"},
		{`SELECT »$0`, sqlerr.UndefinedParameter, "there is no parameter $0"},
		{`SELECT 1 »LIMIT 1, 1`, syntax, "LIMIT #,# syntax is not supported"},
		{`»(SELECT 1 LIMIT 1) LIMIT 2`, syntax, "multiple LIMIT clauses not allowed"},
		{`SELECT FROM »(SELECT 1)`, syntax, "subquery in FROM must have an alias"},
		{`SELECT (SELECT 1 INTO »t)`, syntax, "SELECT ... INTO is not allowed here"},
		{`SELECT f(a => 1, »2)`, syntax, "positional argument cannot follow"},
		{`SELECT f() OVER (ROWS »1 FOLLOWING)`, sqlerr.WindowingError, "frame starting from following row"},
		{`SELECT 1::»float(54)`, sqlerr.InvalidParameterValue, "precision for type float"},
		{`SELECT FROM »HOP(s, ts, '1m')`, syntax, "HOP has too few arguments"},
		{`SELECT FROM TUMBLE(s, »1, '1m')`, syntax, "TUMBLE needs the name of one column"},
		{`UPDATE t SET (a, b) = »(1, 2, 3)`, syntax, "number of columns does not match"},
		{`CREATE TABLE t (»a int NULL NOT NULL)`, syntax, "conflicting NULL/NOT NULL declarations"},
		{`CREATE STREAM s (WATERMARK FOR ts AS »other)`, unsupported, "this form of watermark"},
		{`GRANT ALL ON t TO u »WITH GRANT OPTION`, unsupported, "WITH GRANT OPTION is not supported"},
		{`CREATE OR REPLACE »PROCEDURE f()`, unsupported, "CREATE PROCEDURE is not supported"},
	} {
		checkError(t, c.marked, c.code, c.message)
	}
}

func TestLimits(t *testing.T) {
	repeat := strings.Repeat
	for _, c := range []struct {
		name     string
		text     func(n int) string
		fits, no int // Sizes that must parse and must be refused; 0 skips the second.
	}{
		{"parentheses", func(n int) string { return "SELECT " + repeat("(", n) + "1" + repeat(")", n) }, 1000, 1001},
		{"subqueries", func(n int) string { return repeat("SELECT (", n) + "1" + repeat(")", n) }, 1000, 1001},
		{"cases", func(n int) string { return "SELECT " + repeat("CASE WHEN a THEN ", n) + "1" + repeat(" END", n) }, 1000, 5000},
		{"sums", func(n int) string { return "SELECT 1" + repeat(" + 1", n) }, 9000, 11_000},
		{"nested sums", func(n int) string { return "SELECT " + repeat("(", n) + "1" + repeat(repeat("+1", 3000)+")", n) }, 3, 4},
		{"prefixes", func(n int) string { return "SELECT " + repeat("NOT ", n) + "a" }, 9000, 11_000},
		{"fields", func(n int) string { return "SELECT (a)" + repeat(".b", n) }, 9000, 11_000},
		{"unions", func(n int) string { return "SELECT 1" + repeat(" UNION SELECT 1", n) }, 9000, 11_000},
		{"joins", func(n int) string { return "SELECT FROM a" + repeat(" JOIN a", n) + repeat(" ON p", n) }, 1000, 5000},
		{"triggers", func(n int) string { return "SELECT 1 EMIT TRIGGER " + repeat("REPEAT(COUNT 1) UNTIL ", n) + "COUNT 1" }, 1000, 5000},
		{"alternatives", func(n int) string { return "SELECT a = 1" + repeat(" OR a = 1", n) }, 20_000, 0},
	} {
		if _, err := sql.Parse(c.text(c.fits)); err != nil {
			t.Errorf("%d %s: %v", c.fits, c.name, err)
		}
		if _, err := sql.Parse(c.text(c.no)); c.no > 0 && !sqlerr.Is(err, sqlerr.StatementTooComplex) {
			t.Errorf("%d %s: got %v, want a refusal", c.no, c.name, err)
		}
	}
}
