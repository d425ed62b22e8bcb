package codectest

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/sql"
	syntax "github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector/expr"
)

var queries = []string{
	`SELECT 1, 'NaN'::float8, 'infinity'::date, 1e30, NULL::uuid, ARRAY[[1, NULL]], ROW(1, 'a'), '\xff'::bytea, -9223372036854775807`,
	`VALUES (1, 'a'), (NULL, 'a string that is too long to be inline')`,
	`SELECT a FROM t WHERE id = 3`,
	`SELECT a FROM t WHERE false`,
	`SELECT CASE WHEN a > 1 AND b < 'x' OR n IS NULL THEN a::text END, coalesce(b, 'x'), a IS DISTINCT FROM id, a IN (1, 5, 9),
		a > ANY (list), a < ALL (list), ROW(a, b), random() BETWEEN 0.1 AND 0.2, (SELECT ts FROM other.u) FROM t`,
	`SELECT (r).f1 FROM (SELECT ROW(id, ts) r FROM other.u GROUP BY 1) g ORDER BY 1 DESC NULLS LAST`,
	`SELECT count(DISTINCT a) FILTER (WHERE id > 0), string_agg(b, ',' ORDER BY a DESC), percentile_cont(0.5) WITHIN GROUP (ORDER BY a) FROM t GROUP BY ROLLUP (n)`,
	`SELECT lag(id, 2) OVER (ORDER BY ts), sum(id) OVER (ORDER BY ts RANGE INTERVAL '1 hour' PRECEDING EXCLUDE TIES),
		min(id) OVER (PARTITION BY ts ROWS BETWEEN 1 PRECEDING AND 2 FOLLOWING) FROM other.u`,
	`WITH w AS MATERIALIZED (SELECT id FROM other.u) SELECT count(*) FROM w a FULL JOIN w b ON a.id = b.id + 1`,
	`WITH RECURSIVE r (n) AS (SELECT 1 UNION SELECT n + 1 FROM r WHERE n < 5) SELECT * FROM r LIMIT 3 OFFSET 1`,
	`SELECT * FROM generate_series(1, 3) WITH ORDINALITY UNION ALL SELECT * FROM 'a.csv' WHERE y > 1`,
	`SELECT x IN (SELECT id FROM other.u) FROM inferred WHERE NOT EXISTS (SELECT FROM declared d WHERE d.y > inferred.y)`,
	`SELECT nspname FROM pg_namespace`,
	`SELECT k, window_end, sum(v) FROM HOP(s, ts, INTERVAL '1 minute', INTERVAL '5 minutes') GROUP BY 1, 2 EMIT AFTER WATERMARK`,
	`SELECT window_end, count(*), pane_index() FROM TUMBLE(s, ts, INTERVAL '1 hour') GROUP BY 1
		EMIT AFTER WATERMARK EARLY EVERY 2 ROWS DISCARDING ALLOWED LATENESS '1 hour'`,
	`SELECT k, window_start, count(*) FROM SESSION(s PARTITION BY k, ts, INTERVAL '1 minute') GROUP BY 1, 2 EMIT CHANGES`,
	`SELECT * FROM SESSION(s, ts, INTERVAL '1 minute') EMIT CHANGES`,
	`SELECT * FROM s JOIN p ON s.k = p.k AND p.ts BETWEEN s.ts AND s.ts + INTERVAL '1 minute' EMIT CHANGES`,
	`SELECT * FROM s ASOF LEFT JOIN p ON s.k = p.k AND s.ts >= p.ts EMIT CHANGES`,
	`SELECT * FROM s JOIN other.u FOR SYSTEM_TIME AS OF now() ON k = id EMIT CHANGES`,
	`SELECT * FROM c WHERE ts > now() - INTERVAL '1 hour' EMIT CHANGES`,
	`SELECT * FROM m ORDER BY sum DESC FETCH FIRST 3 ROWS WITH TIES EMIT EVERY INTERVAL '1 second'`,
}

// planOf returns a query's finished plan or, with the operators that finishing replaces, its first.
func (d *database) planOf(text string, isFinished bool) *plan.Node {
	d.t.Helper()
	statements, err := sql.Parse(text)
	check(d.t, err)
	bound, err := bind.Query(d.Env, statements[0].(*syntax.Query))
	if err == nil && isFinished {
		_, err = planner.Query(d.Env, bound)
	}
	if err != nil {
		d.t.Fatalf("%s: %v", text, err)
	}
	return bound.Root
}

func explain(root *plan.Node) []string { return planner.Explain(root, nil) }

// operators returns the types in package plan that have the methods of one.
func operators(t *testing.T) (names []string) {
	paths, _ := filepath.Glob("../../../planner/plan/*.go")
	for _, path := range paths {
		source, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		check(t, err)
		for _, declaration := range source.Decls {
			if f, isFunc := declaration.(*ast.FuncDecl); isFunc && f.Name.Name == "expressions" {
				names = append(names, f.Recv.List[0].Type.(*ast.StarExpr).X.(*ast.Ident).Name)
			}
		}
	}
	return names
}

func TestPlansComeBack(t *testing.T) {
	d := newDatabase(t)
	kinds, forms := map[string]bool{}, map[expr.Op]bool{}
	for _, query := range queries {
		for _, isFinished := range []bool{false, true} {
			root := d.planOf(query, isFinished)
			data, err := plan.Encode(root)
			check(t, err)
			decoded, err := plan.Decode(data, *d.codec())
			check(t, err)
			if again, _ := plan.Encode(decoded); !bytes.Equal(again, data) || len(decoded.Subplans()) != len(root.Subplans()) {
				t.Errorf("%s:\nwas %s\nis  %s", query, data, again)
			}
			if isFinished && !slices.Equal(explain(decoded), explain(root)) {
				t.Errorf("%s:\nwas %q\nis  %q", query, explain(root), explain(decoded))
			}
			walk(reflect.ValueOf(decoded), func(v reflect.Value) {
				if kinds[v.Type().Name()] = true; v.Type() == reflect.TypeFor[expr.Expr]() {
					forms[v.Interface().(expr.Expr).Op] = true
				}
			})
		}
	}
	kinds["Send"], kinds["Receive"], kinds["Own"] = true, true, true // Only stages have them, and TestSQLLogicInStages runs those decoded.
	for _, name := range append(operators(t), "Lookup", "AsOf", "Bound") {
		if !kinds[name] {
			t.Errorf("no plan has a %s", name)
		}
	}
	for form := range expr.OpParameter { // Which is never run.
		if !forms[form] {
			t.Errorf("no plan has an expression of form %d", form)
		}
	}
}

// This fails if a field is renamed or an enumeration renumbered, which would spoil existing checkpoints.
func TestStoredPlansKeepTheirMeaning(t *testing.T) {
	type sample struct {
		Explain []string
		Plan    json.RawMessage
	}
	d, current := newDatabase(t), map[string]sample{}
	for _, query := range queries {
		root := d.planOf(query, true)
		data, err := plan.Encode(root)
		check(t, err)
		current[query] = sample{explain(root), data}
	}
	for query, stored := range samples(t, "plans.json", current) {
		root, err := plan.Decode(stored.Plan, *d.codec())
		check(t, err)
		if !slices.Equal(explain(root), stored.Explain) {
			t.Errorf("%s:\nwas %q\nis  %q", query, stored.Explain, explain(root))
		}
	}
}

func TestUnknownPlansAreRefused(t *testing.T) {
	data, err := plan.Encode(newDatabase(t).planOf("SELECT a FROM t LIMIT 1", true))
	check(t, err)
	for from, to := range map[string]string{
		`"limit"`: `"sample"`, `"Count"`: `"Amount"`, `"Count":1`: `"Count":"1"`, `"Relation":`: `"Relation":99999,"Cuts":`,
		`"Op":1`: `"Op":0`, `"objects"`: `"things"`, `"version":1`: `"version":0`, `"oid"`: `"id"`,
	} {
		_, err := plan.Decode([]byte(strings.Replace(string(data), from, to, 1)), catalog.Codec{})
		if !sqlerr.Is(err, sqlerr.DataCorrupted) {
			t.Errorf("with %s: %v", to, err)
		}
	}
	if _, err := plan.Decode([]byte(`{"version":2}`), catalog.Codec{}); !sqlerr.Is(err, sqlerr.FeatureNotSupported) {
		t.Errorf("a later version: %v", err)
	}
}
