//go:build unix

package differential

import (
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/flowsql/flowsql/sql"
)

// namePlaces are templates in which «w» stands for one word throughout, and «q» for that word in quotes.
var namePlaces = []string{
	"SELECT 1 «w»", "SELECT 1 AS «w»", "SELECT a «w», b FROM t1", "SELECT a + 1 «w» FROM t1", "SELECT p AND a > 1 «w» FROM t1",
	"SELECT 'x' «w»", "SELECT count(*) «w» FROM t1", "SELECT interval '1' «w»", "SELECT a::int «w» FROM t1", "SELECT a IS NULL «w» FROM t1",
	"SELECT «w» FROM (SELECT 7 AS «q») v", "SELECT v.«w» FROM (SELECT 7 AS «q») v", "SELECT (v).«w» FROM (SELECT 7 AS «q») v",
	"SELECT «w» «+¦-¦*¦=¦||» 1, 2 «+¦-¦*¦<» «w» FROM (SELECT 7 AS «q») v", "SELECT - «w», («w»), «w»::text FROM (SELECT 7 AS «q») v",
	"SELECT «w» «w» FROM (SELECT 7 AS «q») v", "SELECT DISTINCT «w» FROM (SELECT 7 AS «q») v", "SELECT «w»[1] FROM (SELECT ARRAY[7] AS «q») v",
	"SELECT 1 FROM (SELECT 7 AS «q») v WHERE «w» «IN (7)¦IS NOT NULL¦BETWEEN 1 AND 9¦NOT IN (1)¦= ANY (ARRAY[7])»",
	"SELECT 1 FROM (SELECT true AS «q») v WHERE «NOT ¦true AND ¦»«w»« AND true¦ OR false¦»",
	"SELECT 8 BETWEEN «w» AND 9, 6 BETWEEN 1 AND «w», CASE «w» WHEN «w» THEN «w» ELSE «w» END FROM (SELECT 7 AS «q») v",
	"SELECT «w» LIKE «w», 'a' LIKE 'a' ESCAPE «w», trim(«w»), substring(«w» FROM 1), position(«w» IN «w») FROM (SELECT 'x'::text AS «q») v",
	"SELECT sum(«w»), count(DISTINCT «w»), max(«w» ORDER BY «w») FILTER (WHERE «w» > 0) FROM (SELECT 7 AS «q») v",
	"SELECT count(*) FROM (SELECT a AS «q» FROM t1) v GROUP BY «¦ROLLUP ¦CUBE »(«w»)", "SELECT count(*) FROM (SELECT a AS «q» FROM t1) v GROUP BY «w»",
	"SELECT id AS «q» FROM t1 ORDER BY «w»« DESC¦ NULLS FIRST¦» LIMIT 2",
	"SELECT sum(«w») OVER (PARTITION BY «w» ORDER BY «w»« ROWS 1 PRECEDING¦») FROM (SELECT a AS «q» FROM t1) v",
	"SELECT count(*) OVER «w» FROM t1 WINDOW «q» AS (ORDER BY a)", "SELECT count(*) OVER («w» ORDER BY b) FROM t1 WINDOW «w» AS (PARTITION BY a)",
	"SELECT * FROM t1 «AS ¦»«w»", "SELECT «w».a FROM t1 AS «q»", "SELECT «w».* FROM t1 «w» WHERE «w».a > 1", "SELECT * FROM t1 «w» (x, y)",
	"SELECT count(*) FROM t1 «w» «¦LEFT ¦FULL ¦INNER »JOIN t2 «ON t2.a = 1¦USING (a)»", "SELECT count(*) FROM t1 «w» «NATURAL¦CROSS» JOIN t2",
	"SELECT count(*) FROM t1 JOIN t2 «w» «ON t1.a = 1¦USING (a)»", "SELECT count(*) FROM t1 «w», t2", "SELECT count(*) FROM t1 «w» GROUP BY a",
	"SELECT * FROM (SELECT 1) «w»", "SELECT * FROM (VALUES (1)) v («w»)", "SELECT * FROM generate_series(1, 2) «w»",
	"SELECT * FROM (SELECT 7 AS «q») x JOIN (SELECT 7 AS «q») y «USING (¦ON 7 = (x.»«w»)",
	"WITH «w» AS (SELECT 7) SELECT * FROM «q»", "WITH «q» AS (SELECT 7) «SELECT * FROM¦TABLE» «w»", "WITH v («w») AS (SELECT 7) TABLE v",
	"WITH «q» AS (SELECT 7 AS a) SELECT count(*) FROM «w» «x¦AS x¦x (a)» JOIN «w» USING (a)", "WITH «q» AS (SELECT 7) SELECT * FROM t1, «w» (x)",
	"SELECT 1 «w» UNION SELECT 2 «w»", "SELECT (SELECT 1 «w»)", "SELECT 1 «w» ORDER BY 1 LIMIT 1",
	"CREATE TEMP TABLE «w» («w» int); INSERT INTO «w» («w») VALUES (1); UPDATE «w» SET «w» = «w» + 1 RETURNING «w»; DROP TABLE «w»",
	"CREATE TEMP TABLE «q» («q» int); INSERT INTO «w» VALUES (1); DELETE FROM «w» «w» WHERE «w» = 1 RETURNING «w» «w»; DROP TABLE «q»",
}

// vocabularies are the keywords of PostgreSQL, of MySQL and of FlowSQL.
type vocabularies [3][]string

func keywordsOf(t *testing.T, postgres *pgconn.PgConn) vocabularies {
	mysql, err := os.ReadFile("testdata/mysql_words.txt")
	must(t, err)
	// These read the clock or name the connection, so two servers cannot agree on them.
	const own = "word !~ '^(current_|localtime|(session_)?user$)'"
	v := vocabularies{run(t, postgres, trial{sql: "SELECT word FROM pg_get_keywords() WHERE " + own}).rows, strings.Fields(string(mysql))}
	added := "SELECT unnest('{" + strings.Join(sql.Keywords(), ",") + ",op}'::text[]) EXCEPT SELECT word FROM pg_get_keywords()"
	v[2] = run(t, postgres, trial{sql: strings.Replace(added, ",null,", ",", 1)}).rows
	return v
}

func (v vocabularies) trial(d dice) trial {
	word := pick(d, v[pick(d, []int{0, 0, 0, 1, 2})])
	return trial{sql: d.fill(pick(d, namePlaces), func(name string) string {
		if name == "q" {
			return `"` + word + `"`
		}
		return d.oneOf(word, word, strings.ToUpper(word))
	})}
}
