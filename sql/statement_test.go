package sql_test

import "testing"

func TestStatements(t *testing.T) {
	checkStatements(t, []treeCase{
		{
			`INSERT INTO t DEFAULT VALUES RETURNING a + 1 b`,
			`Insert{Table:t Returning:[Target{Expr:(a + 1) Alias:b}]}`,
		},
		{`INSERT INTO t (SELECT 1)`, `Insert{Table:t Query:Select{Targets:[Target{Expr:1}]}}`},
		{
			`INSERT INTO s.t AS x (a, b) OVERRIDING SYSTEM VALUE VALUES (1, 2) ON CONFLICT (a, lower(b)) WHERE p DO UPDATE SET b = excluded.b WHERE q`,
			`Insert{Table:s.t Alias:x Columns:[a, b] Overriding:system Query:Values{Rows:[[1, 2]]} OnConflict:OnConflict{Keys:[a, lower(b)] KeysWhere:p Set:[Assignment{Columns:[b] Value:excluded.b}] Where:q}}`,
		},
		{
			`WITH c (x) AS (SELECT 1) INSERT INTO t TABLE c ON CONFLICT ON CONSTRAINT k DO NOTHING`,
			`Insert{With:With{CTEs:[CTE{Name:c Columns:[x] Statement:Select{Targets:[Target{Expr:1}]}}]} Table:t Query:Select{Targets:[Target{Expr:*}] From:[Table{Name:c}]} OnConflict:OnConflict{Constraint:k}}`,
		},
		{
			`UPDATE t x SET a[1] = DEFAULT, (b, c) = (1, 2), (d, e) = (SELECT 3, 4) FROM u, v WHERE p`,
			`Update{Table:t Alias:x Set:[Assignment{Columns:[a] Indexes:[Index{Upper:1}] Value:Default{}}, Assignment{Columns:[b] Value:1}, Assignment{Columns:[c] Value:2}, Assignment{Columns:[d, e] Value:Subquery{Query:Select{Targets:[Target{Expr:3}, Target{Expr:4}]}}}] From:[Table{Name:u}, Table{Name:v}] Where:p}`,
		},
		{
			`DELETE FROM ONLY t USING u WHERE p RETURNING *`,
			`Delete{Table:t Using:[Table{Name:u}] Where:p Returning:[Target{Expr:*}]}`,
		},
		{`TRUNCATE TABLE a, b RESTART IDENTITY CASCADE`, `Truncate{Tables:[a, b] RestartIdentity Cascade}`},
		{
			`COPY t (a) FROM STDIN WITH DELIMITER AS '|' CSV HEADER FORCE NOT NULL a, b WHERE p`,
			`Copy{Table:t Columns:[a] From Options:[Option{Name:delimiter Value:|}, Option{Name:format Value:csv}, Option{Name:header Value:true}, Option{Name:force_not_null List:[a, b]}] Where:p}`,
		},
		{
			`COPY (TABLE t EMIT CHANGES) TO 'out.csv' (format csv, header, force_quote *, force_null (a))`,
			`Copy{Query:Query{Body:Select{Targets:[Target{Expr:*}] From:[Table{Name:t}]} Emit:Emit{}} Path:out.csv Options:[Option{Name:format Value:csv}, Option{Name:header Value:true}, Option{Name:force_quote Value:*}, Option{Name:force_null List:[a]}]}`,
		},
		{
			`EXPLAIN ANALYSE VERBOSE (SELECT 1)`,
			`Explain{Options:[Option{Name:analyze Value:true}, Option{Name:verbose Value:true}] Statement:Select{Targets:[Target{Expr:1}]}}`,
		},
		{
			`EXPLAIN (analyze off, format json) DELETE FROM t`,
			`Explain{Options:[Option{Name:analyze Value:off}, Option{Name:format Value:json}] Statement:Delete{Table:t}}`,
		},
		{
			`DECLARE c BINARY NO SCROLL CURSOR WITH HOLD FOR SELECT 1`,
			`Declare{Name:c Binary Hold Query:Select{Targets:[Target{Expr:1}]}}`,
		},
		{
			`FETCH 5 FROM c WITH (timeout = '1s'); FETCH ALL IN c; MOVE BACKWARD c; FETCH LAST c; FETCH next; CLOSE ALL`,
			`Fetch{Cursor:c Count:5 Options:[Option{Name:timeout Value:1s}]}, Fetch{Cursor:c All}, Fetch{Move Cursor:c Direction:1 Count:1}, Fetch{Cursor:c Direction:2 Count:-1}, Fetch{Cursor:next Count:1}, Close{}`,
		},
		{
			`PREPARE p (int) AS SELECT $1; EXECUTE p (1); DEALLOCATE PREPARE p; DEALLOCATE ALL`,
			`Prepare{Name:p Types:[int4] Statement:Select{Targets:[Target{Expr:$1}]}}, Execute{Name:p Args:[1]}, Deallocate{Name:p}, Deallocate{}`,
		},
		{
			`BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY, NOT DEFERRABLE`,
			`Transaction{Modes:[Setting{Name:transaction_isolation Values:[read committed]}, Setting{Name:transaction_read_only Values:[on]}, Setting{Name:transaction_deferrable Values:[off]}]}`,
		},
		{
			`START TRANSACTION; SAVEPOINT a; RELEASE a; ROLLBACK WORK TO SAVEPOINT a; END AND CHAIN; ABORT`,
			`Transaction{Kind:1}, Transaction{Kind:4 Savepoint:a}, Transaction{Kind:5 Savepoint:a}, Transaction{Kind:6 Savepoint:a}, Transaction{Kind:2 Chain}, Transaction{Kind:3}`,
		},
		{
			`SET search_path TO "A", b; SET LOCAL a.b = -1.5; SET SESSION "DateStyle" TO DEFAULT`,
			`Set{Settings:[Setting{Name:search_path Values:[A, b]}]}, Set{Local Settings:[Setting{Name:a.b Values:[-1.5]}]}, Set{Settings:[Setting{Name:datestyle}]}`,
		},
		{
			`SET TIME ZONE 'UTC'; SET TIME ZONE INTERVAL '2' HOUR; SET TIME ZONE LOCAL; SET NAMES 'utf8'`,
			`Set{Settings:[Setting{Name:timezone Values:[UTC]}]}, Set{Settings:[Setting{Name:timezone Values:[INTERVAL '2 hours']}]}, Set{Settings:[Setting{Name:timezone}]}, Set{Settings:[Setting{Name:client_encoding Values:[utf8]}]}`,
		},
		{
			`SET TRANSACTION READ WRITE; SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL SERIALIZABLE`,
			`Set{Local Settings:[Setting{Name:transaction_read_only Values:[off]}]}, Set{Settings:[Setting{Name:default_transaction_isolation Values:[serializable]}]}`,
		},
		{
			`RESET ALL; SHOW TIME ZONE; SHOW STREAMS; SHOW CREATE s.t; SHOW CREATE MATERIALIZED VIEW v`,
			`Reset{Name:all}, Show{Name:timezone}, Show{Name:streams}, ShowCreate{Name:s.t}, ShowCreate{Name:v}`,
		},
		{
			`DISCARD TEMPORARY; VACUUM FULL ANALYZE t (a); ANALYZE; UNLISTEN *`,
			`Discard{What:TEMP}, Analyze{Vacuum Tables:[t]}, Analyze{}, Unlisten{}`,
		},
		{
			`ADVANCE WATERMARK FOR s TO '2020-01-01'; ADVANCE CLOCK TO $1`,
			`AdvanceWatermark{Stream:s To:'2020-01-01'}, AdvanceClock{To:$1}`,
		},
		{
			`CREATE TEMP TABLE IF NOT EXISTS t (id bigserial PRIMARY KEY, a text COLLATE "C" DEFAULT 'x'||'y' NOT NULL) ON COMMIT DROP`,
			`CreateTable{Name:t Temporary IfNotExists Columns:[ColumnDef{Name:id Type:int8 NotNull Identity:1}, ColumnDef{Name:a Type:text Collation:C NotNull Default:StoredExpr{Expr:('x' || 'y') Text:'x'||'y'}}] Constraints:[Constraint{Columns:[id]}] OnCommit:drop}`,
		},
		{
			`CREATE TABLE t (a int GENERATED BY DEFAULT AS IDENTITY (START WITH 5), b int GENERATED ALWAYS AS (a*2) STORED, LIKE u INCLUDING DEFAULTS)`,
			`CreateTable{Name:t Columns:[ColumnDef{Name:a Type:int4 NotNull Identity:2 Sequence:SequenceOptions{Start:5}}, ColumnDef{Name:b Type:int4 Generated:StoredExpr{Expr:(a * 2) Text:a*2}}] Likes:[Like{Table:u Before:2 Defaults}]}`,
		},
		{
			`CREATE TABLE t (CONSTRAINT c CHECK (a>0), UNIQUE NULLS NOT DISTINCT (a, b), FOREIGN KEY (a) REFERENCES u (x) ON DELETE SET NULL INITIALLY DEFERRED)`,
			`CreateTable{Name:t Constraints:[Constraint{Kind:2 Name:c Check:StoredExpr{Expr:(a > 0) Text:a>0}}, Constraint{Kind:1 Columns:[a, b] NullsNotDistinct}, Constraint{Kind:3 Columns:[a] References:u RefColumns:[x] OnDelete:set null Deferrable InitiallyDeferred}]}`,
		},
		{
			`CREATE TABLE t (a, b) AS VALUES (1, 2) WITH NO DATA`,
			`CreateTable{Name:t Columns:[ColumnDef{Name:a}, ColumnDef{Name:b}] Query:Values{Rows:[[1, 2]]} NoData}`,
		},
		{
			`CREATE TABLE t WITH (connector = 'file', follow, a.b = 1, retention = INTERVAL '1 day')`,
			`CreateTable{Name:t Options:[Option{Name:connector Value:file}, Option{Name:follow Value:true}, Option{Name:a.b Value:1}, Option{Name:retention Value:1 day}]}`,
		},
		{
			`CREATE STREAM s (WATERMARK FOR ts AS ts - INTERVAL '5s')`,
			`CreateTable{Name:s Stream Watermark:Watermark{Column:ts Value:('5s'::interval) Text:ts - INTERVAL '5s'}}`,
		},
		{
			`CREATE STREAM s (WATERMARK FOR ts AS PERCENTILE 99)`,
			`CreateTable{Name:s Stream Watermark:Watermark{Column:ts Kind:1 Value:99 Text:PERCENTILE 99}}`,
		},
		{
			`CREATE STREAM s (watermark int, WATERMARK FOR ts AS MANUAL)`,
			`CreateTable{Name:s Stream Columns:[ColumnDef{Name:watermark Type:int4}] Watermark:Watermark{Column:ts Kind:2 Text:MANUAL}}`,
		},
		{
			`CREATE STREAM s (WATERMARK FOR ts AS now())`,
			`CreateTable{Name:s Stream Watermark:Watermark{Column:ts Kind:3 Text:now()}}`,
		},
		{
			`CREATE OR REPLACE MATERIALIZED VIEW v (a) WITH (state_ttl = '1d') AS SELECT 1 EMIT FINAL; REFRESH MATERIALIZED VIEW v`,
			`CreateView{Name:v Materialized OrReplace Columns:[a] Options:[Option{Name:state_ttl Value:1d}] Query:Query{Body:Select{Targets:[Target{Expr:1}]} Emit:Emit{When:1}}}, Refresh{Name:v}`,
		},
		{`CHECKPOINT; BACKUP`, `Checkpoint{}, Backup{}`},
		{
			`CREATE SINK k WITH (connector = kafka) AS TABLE t`,
			`CreateSink{Name:k Options:[Option{Name:connector Value:kafka}] Query:Select{Targets:[Target{Expr:*}] From:[Table{Name:t}]}}`,
		},
		{
			`CREATE UNIQUE INDEX ON t USING btree (a DESC, (b+1)) INCLUDE (c) WHERE p`,
			`CreateIndex{Table:t Unique Method:btree Keys:[IndexKey{StoredExpr:StoredExpr{Expr:a Text:a} Desc NullsFirst}, IndexKey{StoredExpr:StoredExpr{Expr:(b + 1) Text:(b+1)}}] Include:[c] Where:StoredExpr{Expr:p Text:p}}`,
		},
		{
			`CREATE SCHEMA IF NOT EXISTS s; CREATE SEQUENCE q AS int INCREMENT BY -1 NO MAXVALUE CYCLE OWNED BY t.a`,
			`CreateSchema{Name:s IfNotExists}, CreateSequence{Name:q Options:SequenceOptions{Type:int4 Increment:-1 Cycle OwnedBy:[t, a]}}`,
		},
		{
			`DROP MATERIALIZED VIEW IF EXISTS a, s.b CASCADE; DROP SCHEMA s`,
			`Drop{Kind:MATERIALIZED VIEW Names:[a, s.b] IfExists Cascade}, Drop{Kind:SCHEMA Names:[s]}`,
		},
		{
			`COMMENT ON COLUMN s.t.a IS 'x'; COMMENT ON STREAM s IS NULL`,
			`Comment{Kind:COLUMN Name:s.t Member:a Comment:x}, Comment{Kind:STREAM Name:s}`,
		},
		{
			`ALTER TABLE IF EXISTS t ADD a int UNIQUE, DROP COLUMN IF EXISTS b CASCADE, DROP CONSTRAINT c, ADD PRIMARY KEY (a)`,
			`Alter{Kind:TABLE Name:t IfExists Actions:[AlterAction{Column:ColumnDef{Name:a Type:int4} Constraints:[Constraint{Kind:1 Columns:[a]}]}, AlterAction{Kind:1 Name:b IfExists Cascade}, AlterAction{Kind:8 Name:c}, AlterAction{Kind:7 Constraints:[Constraint{Columns:[a]}]}]}`,
		},
		{
			`ALTER TABLE t ALTER a TYPE text USING a::text, ALTER a SET DEFAULT 1, ALTER COLUMN a DROP NOT NULL`,
			`Alter{Kind:TABLE Name:t Actions:[AlterAction{Kind:3 Name:a Type:text Expr:StoredExpr{Expr:(a::text) Text:a::text}}, AlterAction{Kind:4 Name:a Expr:StoredExpr{Expr:1 Text:1}}, AlterAction{Kind:6 Name:a}]}`,
		},
		{
			`ALTER VIEW v RENAME a TO b; ALTER TABLE t RENAME TO u; ALTER TABLE t SET SCHEMA s`,
			`Alter{Kind:VIEW Name:v Actions:[AlterAction{Kind:2 Name:a NewName:b}]}, Alter{Kind:TABLE Name:t Actions:[AlterAction{Kind:10 NewName:u}]}, Alter{Kind:TABLE Name:t Actions:[AlterAction{Kind:11 NewName:s}]}`,
		},
	})
}
