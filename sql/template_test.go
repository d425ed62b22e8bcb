package sql

import (
	"strings"
	"testing"
)

func TestTemplate(t *testing.T) {
	for text, want := range map[string]string{
		"SELECT a FROM t WHERE k = 7":                     "SELECT a FROM t WHERE k = $1::int4 |7",
		" select 1 from t where k=3000000000; -- c":       "select 1 from t where k=$1::int8 |3000000000",
		"SELECT FROM t WHERE (j = 'it''s'and k = E'\\t')": "SELECT FROM t WHERE (j = $1 and k = $2 )|it's,\t",
		"SELECT 1 WHERE k = 7 + 1 AND j = -1 AND i = 1.5": "SELECT 1 WHERE k = 7 + 1 AND j = -1 AND i = 1.5|",
		"SELECT k = '1'::int AND j >= 1 AND i = x'1'":     "SELECT k = '1'::int AND j >= 1 AND i = x'1'|",
		"SELECT k = 9223372036854775808":                  "SELECT k = 9223372036854775808|",
		"SELECT k = 1; SELECT 2":                          "|",
		"SELECT k = 1 AND j = $1":                         "|",
		"SELECT k = 'open":                                "|",
		"SELECT k = 1 -- \xff":                            "|",
		"DELETE FROM t WHERE k = 1":                       "|",
	} {
		if template, literals := Template(text); template+"|"+strings.Join(literals, ",") != want {
			t.Errorf("%q gave %q and %q, not %q", text, template, literals, want)
		}
	}
}
