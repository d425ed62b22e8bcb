package pgwire

import (
	"fmt"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
)

type messages = []pgproto3.FrontendMessage

var (
	syncs   = messages{&pgproto3.Sync{}}
	flushes = messages{&pgproto3.Flush{}}
	ends    = messages{&pgproto3.CopyDone{}}
)

func query(text string) messages { return messages{&pgproto3.Query{String: text}} }
func data(text string) messages  { return messages{&pgproto3.CopyData{Data: []byte(text)}} }

func parse(name, text string, oids ...uint32) messages {
	return messages{&pgproto3.Parse{Name: name, Query: text, ParameterOIDs: oids}}
}

func bind(portal, statement string, params ...string) messages {
	m := &pgproto3.Bind{DestinationPortal: portal, PreparedStatement: statement}
	for _, param := range params {
		m.Parameters = append(m.Parameters, []byte(param))
	}
	return messages{m}
}

func describe(kind byte, name string) messages {
	return messages{&pgproto3.Describe{ObjectType: kind, Name: name}}
}

func execute(portal string, limit uint32) messages {
	return messages{&pgproto3.Execute{Portal: portal, MaxRows: limit}}
}

func closes(kind byte, name string) messages {
	return messages{&pgproto3.Close{ObjectType: kind, Name: name}}
}

// run is a statement in the extended protocol, without a Sync.
func run(text string, params ...string) messages {
	return slices.Concat(parse("", text), bind("", "", params...), execute("", 0))
}

// exchange is what a client sends at once, and all that it then gets.
type exchange struct {
	send messages
	want string
}

func gets(want string, send ...messages) exchange { return exchange{slices.Concat(send...), want} }

const (
	createTable = "CREATE TABLE t (n int PRIMARY KEY); INSERT INTO t VALUES (1), (2), (3)"
	bound       = "ParseComplete; BindComplete; "
)

func holds(count string) exchange {
	return gets(`Columns count:20; Row ["`+count+`"]; SELECT 1; Ready I`, query("SELECT count(*) FROM t"))
}

// conversations start with createTable. PostgreSQL 15 must give these same answers.
var conversations = map[string][]exchange{
	"empty queries": {
		gets("EmptyQueryResponse; Ready I", query(" -- nothing\n;")),
		gets("ParseComplete; Parameters []; NoData; BindComplete; NoData; EmptyQueryResponse; Ready I",
			parse("", ""), describe('S', ""), bind("", ""), describe('P', ""), execute("", 0), syncs),
		gets("Ready I", syncs),
	},
	"a message is one transaction": {
		gets("INSERT 0 1; ERROR 23505; Ready I", query("INSERT INTO t VALUES (4); INSERT INTO t VALUES (1); SELECT 1")),
		gets("ERROR 42601 at 27; Ready I", query("INSERT INTO t VALUES (4); SELEC")),
		holds("3"),
		gets("BEGIN; INSERT 0 1; COMMIT; INSERT 0 1; ERROR 23505; Ready I",
			query("BEGIN; INSERT INTO t VALUES (4); COMMIT; INSERT INTO t VALUES (5); INSERT INTO t VALUES (1)")),
		holds("4"),
	},
	"the status of a transaction": {
		gets("INSERT 0 1; BEGIN; Ready T", query("INSERT INTO t VALUES (4); BEGIN")),
		gets("ERROR 34000; Ready E", execute("nope", 0), syncs),
		gets("ERROR 25P02; Ready E", query("SELECT 1")),
		gets(bound+"ROLLBACK; Ready I", run("COMMIT"), syncs),
		gets("WARNING 25P01; COMMIT; Ready I", query("COMMIT")),
		holds("3"),
	},
	"positions count characters": {
		gets("ERROR 42703 at 15; Ready I", query("SELECT 'éé€', nope")),
		gets("ERROR 42703 at 15; Ready I", run("SELECT 'éé€', nope"), syncs),
		gets(`Columns a:25; Row ["é"]; SELECT 1; ERROR 42P01 at 32; Ready I`, query("SELECT 'é' AS a; SELECT * FROM nope")),
		gets("ERROR 22021; Ready I", query("SELECT '\xff'")),
	},
	"changed settings are reported": {
		gets("SET; TimeZone=Asia/Kolkata; Ready I", query("SET TIME ZONE 'asia/kolkata'")),
		gets("SET; Ready I", query("SET TIME ZONE 'Asia/Kolkata'")),
		gets(`Columns a:1184; Row ["2024-01-01 05:30:00+05:30"]; SELECT 1; Ready I`, query("SELECT '2024-01-01Z'::timestamptz AS a")),
		gets("BEGIN; SET; application_name=x; Ready T", query("BEGIN; SET application_name = x")),
		gets("ROLLBACK; application_name=; Ready I", query("ROLLBACK")),
	},
	"descriptions": {
		gets("ParseComplete; Parameters [23 21 25]; Columns n:23 a:21 b:25; Ready I",
			parse("s", "SELECT n, $2 AS a, $3 AS b FROM t WHERE n = $1", 0, 21), describe('S', "s"), syncs),
		gets("ParseComplete; Parameters [23]; NoData; Ready I", parse("", "INSERT INTO t VALUES ($1)"), describe('S', ""), syncs),
		gets("Columns a:1043(14) b:1700(655366) c:1114(3) d:1042(6) e:25; SELECT 0; Ready I", query(
			"SELECT ''::varchar(10) a, 0::numeric(10,2) b, NULL::timestamp(3) c, ''::char(2) d, NULL e WHERE false")),
		gets("ERROR 26000; Ready I", describe('S', "nope"), syncs),
		gets("ERROR 34000; Ready I", describe('P', "nope"), syncs),
		gets("ERROR 08P01; Ready I", describe('?', ""), syncs),
	},
	"a cursor is described as a portal": {
		gets("BEGIN; Ready T", query("BEGIN")),
		gets(bound+"DECLARE CURSOR; Columns n:23; Ready T",
			run(`DECLARE "C c" CURSOR FOR SELECT n FROM t WHERE n > $1`, "2"), describe('P', "C c"), syncs),
		gets(`Columns n:23; Row ["3"]; FETCH 1; Ready T`, query(`FETCH ALL FROM "C c"`)),
	},
	"formats are per value": {
		gets(`ParseComplete; BindComplete; Columns a:21 b:21b c:25; Row ["258" "\x00\x05" ""]; SELECT 1; Ready I`,
			parse("", "SELECT $1::int2 a, $2::int2 b, $3::text c"),
			messages{&pgproto3.Bind{
				Parameters: [][]byte{{1, 2}, []byte("5"), nil}, ParameterFormatCodes: []int16{1, 0, 1}, ResultFormatCodes: []int16{0, 1, 0},
			}}, describe('P', ""), execute("", 0), syncs),
	},
	"bad parameters": {
		gets("ParseComplete; Ready I", parse("s", "SELECT $1::int, 2, 3"), syncs),
		gets("ERROR 08P01; Ready I", bind("", "s"), syncs),
		gets("ERROR 22P02; Ready I", bind("", "s", "one"), syncs),
		gets("ERROR 22P03; Ready I", messages{&pgproto3.Bind{PreparedStatement: "s", Parameters: [][]byte{make([]byte, 5)}, ParameterFormatCodes: []int16{1}}}, syncs),
		gets("ERROR 22023; Ready I", messages{&pgproto3.Bind{PreparedStatement: "s", Parameters: [][]byte{{}}, ParameterFormatCodes: []int16{2}}}, syncs),
		gets("ERROR 08P01; Ready I", messages{&pgproto3.Bind{PreparedStatement: "s", Parameters: [][]byte{nil}, ResultFormatCodes: []int16{0, 1}}}, syncs),
	},
	"names of statements": {
		gets("ParseComplete; ERROR 42P05; Ready I", parse("s", "SELECT 1"), parse("s", "SELECT 2"), syncs),
		gets("BindComplete; ERROR 42P03; Ready I", bind("p", "s"), bind("p", "s"), syncs),
		gets("CloseComplete; CloseComplete; CloseComplete; ERROR 26000; Ready I", closes('S', "s"), closes('S', "s"), closes('P', "p"), bind("", "s"), syncs),
		gets("ParseComplete; ParseComplete; Ready I", parse("s", "SELECT 1"), parse("", "SELECT 1"), syncs),
		gets("DEALLOCATE; Ready I", query("DEALLOCATE s")),
		gets("ERROR 26000; Ready I; ERROR 26000; Ready I", bind("", "s"), syncs, bind("", ""), syncs),
		gets("ERROR 42601; Ready I", parse("", "SELECT 1; SELECT 2"), syncs),
	},
	"a portal is suspended at its limit": {
		gets(bound+`Row ["1"]; Row ["2"]; PortalSuspended`, parse("", "SELECT n FROM t ORDER BY n"), bind("p", ""), execute("p", 2), flushes),
		gets(`Row ["3"]; SELECT 1; SELECT 0; Ready I`, execute("p", 2), execute("p", 2), syncs),
		gets("ERROR 34000; Ready I", execute("p", 0), syncs),
	},
	"a portal lasts as long as its transaction": {
		gets("BEGIN; Ready T", query("BEGIN")),
		gets(bound+`Row ["1"]; PortalSuspended; Ready T`, parse("", "SELECT n FROM t ORDER BY n"), bind("p", ""), execute("p", 1), syncs),
		gets("DELETE 3; Ready T", query("DELETE FROM t")),
		gets(`Row ["2"]; PortalSuspended; Ready T`, execute("p", 1), syncs),
		gets("COMMIT; BEGIN; Ready T", query("COMMIT; BEGIN")),
		gets("ERROR 34000; Ready E", execute("p", 1), syncs),
	},
	"a portal fails with its transaction": {
		gets("BEGIN; Ready T", query("BEGIN")),
		gets(bound+`Row ["1"]; PortalSuspended; Ready T`, parse("", "SELECT n FROM t ORDER BY n"), bind("p", ""), execute("p", 1), syncs),
		gets("ERROR 23505; Ready E", query("INSERT INTO t VALUES (1)")),
		gets("ERROR 25P02; Ready E", execute("p", 1), syncs),
	},
	"a write runs to its end despite a limit": {
		gets(bound+"INSERT 0 2; Ready I", parse("", "INSERT INTO t VALUES (4), (5)"), bind("", ""), execute("", 1), syncs),
		gets(bound+`Row ["7"]; PortalSuspended; Ready I`,
			parse("", "INSERT INTO t SELECT generate_series(6, 9005) RETURNING 7"), bind("", ""), execute("", 1), syncs),
		holds("9005"),
		gets(bound+"DELETE 9005; ERROR 55000; Ready I", run("DELETE FROM t"), execute("", 0), syncs),
		holds("9005"),
	},
	"an error skips to Sync and undoes the pipeline": {
		gets(bound+"INSERT 0 1", run("INSERT INTO t VALUES ($1)", "4"), flushes),
		gets(bound+"ERROR 23505", run("INSERT INTO t VALUES ($1)", "1"), run("INSERT INTO t VALUES (5)"), flushes),
		gets("Ready I; "+bound+"INSERT 0 1; Ready I", query("DELETE FROM t"), syncs, run("INSERT INTO t VALUES (6)"), syncs),
		holds("4"),
	},
	"COPY out": {
		gets(`CopyOutResponse; Data "n\n"; Data "2\n"; Data "3\n"; CopyDone; COPY 2; Ready I`,
			query("COPY (SELECT * FROM t WHERE n > 1 ORDER BY n) TO STDOUT (FORMAT csv, HEADER)")),
		gets(bound+`NoData; CopyOutResponse; Data "1\t\\N\n"; Data "1\t\\N\n"; CopyDone; COPY 2; Ready I`,
			parse("", "COPY (SELECT 1, NULL FROM t LIMIT 2) TO STDOUT"), bind("", ""), describe('P', ""), execute("", 1), syncs),
	},
	"COPY in": {
		gets("CopyInResponse", query("COPY t FROM STDIN; DELETE FROM t WHERE n = 45")),
		gets("COPY 2; DELETE 1; Ready I", data("4"), data(""), flushes, data("5\n6\n"), ends),
		gets(bound+"CopyInResponse", run("COPY t FROM STDIN"), syncs),
		gets("COPY 1; Ready I", data("7\n\\.\n"), ends, syncs),
		gets("CopyInResponse; COPY 0; Ready I", query("COPY t FROM STDIN"), ends),
		holds("5"),
	},
	"binary COPY": {
		gets("CopyInResponse; COPY 1; Ready I", query("COPY t FROM STDIN BINARY"), data(copyHeader+copySeven[:3]), data(copySeven[3:]), ends),
		gets(fmt.Sprintf("CopyOutResponse; Data %q; Data %q; Data %q; CopyDone; COPY 2; Ready I", copyHeader+copySeven, copySeven, copyTrailer),
			query("COPY (SELECT max(n) OVER () FROM t LIMIT 2) TO STDOUT (FORMAT binary)")),
		gets(fmt.Sprintf("DELETE 4; CopyOutResponse; Data %q; CopyDone; COPY 0; Ready I", copyHeader+copyTrailer), query("DELETE FROM t; COPY BINARY t TO STDOUT")),
		gets("CopyInResponse; COPY 1; Ready I", query("COPY t FROM STDIN BINARY"),
			data(copySignature+"\x00\x00\xff\xff\x00\x00\x00\x02xy"+copySeven+copyTrailer), ends),
	},
	"a cursor is run and closed as a portal": {
		gets("BEGIN; DECLARE CURSOR; Ready T", query("BEGIN; DECLARE c CURSOR FOR SELECT n FROM t ORDER BY n")),
		gets(`Row ["1"]; PortalSuspended; Ready T`, execute("c", 1), syncs),
		gets(`Columns n:23; Row ["2"]; FETCH 1; Ready T`, query("FETCH c")),
		gets(`Row ["3"]; SELECT 1; SELECT 0; CloseComplete; Ready T`, execute("c", 5), execute("c", 0), closes('P', "c"), syncs),
		gets("DECLARE CURSOR; Ready T", query("DECLARE c CURSOR FOR SELECT 1")),
		gets("ParseComplete; ERROR 42P03; Ready E", parse("", "SELECT 1"), bind("c", ""), syncs),
	},
	"a cursor is undone with its savepoint": {
		gets("BEGIN; DECLARE CURSOR; SAVEPOINT; DECLARE CURSOR; RELEASE; SAVEPOINT; DECLARE CURSOR; ROLLBACK; Ready T", query(`BEGIN;
			DECLARE a CURSOR FOR SELECT; SAVEPOINT s; DECLARE b CURSOR FOR SELECT; RELEASE s; SAVEPOINT s; DECLARE c CURSOR FOR SELECT; ROLLBACK TO s`)),
		gets("MOVE 1; MOVE 1; ERROR 34000; Ready E", query("MOVE a; MOVE b; MOVE c")),
	},
	"a failed transaction refuses each message": {
		gets("ParseComplete; ParseComplete; ParseComplete; Ready I", parse("read", "SELECT 1"), parse("write", "DELETE FROM t"), parse("end", "ROLLBACK"), syncs),
		gets("BEGIN; Ready T; BindComplete; ERROR 42P01 at 7; Ready E", query("BEGIN"), bind("p", "read"), query("TABLE nope")),
		gets("ERROR 25P02; Ready E", parse("", "SELECT 1"), syncs),
		gets("ERROR 25P02; Ready E", bind("", "write"), syncs),
		gets("ERROR 25P02; Ready E", describe('S', "read"), syncs),
		gets("ERROR 25P02; Ready E", describe('P', "p"), syncs),
		gets("ERROR 25P02; Ready E", execute("p", 0), syncs),
		gets("Parameters []; NoData; CloseComplete; Ready E", describe('S', "write"), closes('S', "write"), syncs),
		gets("EmptyQueryResponse; Ready E", query("")),
		gets("BindComplete; ROLLBACK; Ready I", bind("", "end"), execute("", 0), syncs),
	},
	"a pipeline may hold its own transactions": {
		gets(bound+"BEGIN; "+bound+"DELETE 1; "+bound+"COMMIT; "+bound+"DELETE 1; "+bound+"ERROR 23505; Ready I", run("BEGIN"),
			run("DELETE FROM t WHERE n = 1"), run("COMMIT"), run("DELETE FROM t WHERE n = 2"), run("INSERT INTO t VALUES (3)"), syncs),
		holds("2"),
		gets(bound+"SET; "+bound+"ERROR 23505; Ready I", run("SET application_name = x"), run("INSERT INTO t VALUES (3)"), syncs),
	},
	"a portal outlives its statement": {
		gets(bound+`CloseComplete; Row ["1"]; SELECT 1; Ready I`, parse("s", "SELECT 1"), bind("p", "s"), closes('S', "s"), execute("p", 0), syncs),
		gets(bound+`ParseComplete; Row ["1"]; SELECT 1; Ready I`, parse("", "SELECT 1"), bind("", ""), parse("", "SELECT 2"), execute("", 0), syncs),
		gets(bound+"DEALLOCATE ALL; BindComplete; Ready I", run("DEALLOCATE ALL"), bind("", ""), syncs),
	},
	"a limit that meets the last row": {
		gets(bound+`Row ["1"]; PortalSuspended; SELECT 0; Ready I`, parse("", "SELECT 1"), bind("", ""), execute("", 1), execute("", 1), syncs),
	},
	"DISCARD ALL": {
		gets("SET; CREATE TABLE; PREPARE; DECLARE CURSOR; application_name=x; Ready I",
			query("SET application_name = x; CREATE TEMP TABLE scratch (n int); PREPARE s AS SELECT 1; DECLARE c CURSOR WITH HOLD FOR SELECT 1")),
		gets("BEGIN; Ready T; ERROR 25001; Ready E; ROLLBACK; Ready I", query("BEGIN"), query("DISCARD ALL"), query("ROLLBACK")),
		gets(bound+"DISCARD ALL; application_name=; Ready I", run("DISCARD ALL"), syncs),
		gets("ERROR 42P01 at 7; Ready I; ERROR 26000; Ready I; ERROR 34000; Ready I", query("TABLE scratch"), query("EXECUTE s"), query("FETCH c")),
	},
	"a timeout spares what is in time": {
		gets("SET; Ready I", query("SET statement_timeout = '1min'")),
		gets(`Columns n:23; Row ["1"]; SELECT 1; Ready I`, query("SELECT n FROM t WHERE pg_sleep(0.001)::text = '' ORDER BY n LIMIT 1")),
		gets("DECLARE CURSOR; Ready I", query("DECLARE c CURSOR WITH HOLD FOR SELECT pg_sleep(0.001)")),
		gets("MOVE 1; Ready I", query("MOVE c")),
	},
	"a failed COPY adds no row": {
		gets("CopyInResponse; ERROR 22P02; Ready I", query("COPY t FROM STDIN"), data("4\nfive\n"), data("6\n"), ends),
		gets("CopyInResponse; ERROR 57014; Ready I", query("COPY t FROM STDIN"), data("4\n"), messages{&pgproto3.CopyFail{Message: "no"}}),
		gets(bound+"CopyInResponse; ERROR 23505; Ready I", run("COPY t FROM STDIN"), syncs, data("4\n1\n"), ends, syncs),
		gets("ERROR 42601 at 13; Ready I", query("COPY t FROM (STDIN)"), data("4\n"), ends),
		holds("3"),
	},
}

func (w *wire) converse(exchanges ...exchange) {
	w.Helper()
	for _, e := range exchanges {
		w.send(e.send...)
		w.expect(e.want)
	}
}

func TestConversations(t *testing.T) {
	for name, exchanges := range conversations {
		t.Run(name, func(t *testing.T) {
			w := start(t).logIn()
			w.converse(gets("CREATE TABLE; INSERT 0 3; Ready I", query(createTable)))
			w.converse(exchanges...)
		})
	}
}

func TestFailedCommitReplacesTheLastCompletion(t *testing.T) {
	f := start(t)
	other := f.connect(createTable)
	w := f.logIn()

	w.converse(gets(bound+"UPDATE 1", run("UPDATE t SET n = 10 WHERE n = 1"), flushes))
	f.exec(other, "DELETE FROM t WHERE n = 1")
	w.converse(gets(bound+`Row ["1"]; ERROR 40001; Ready I`, run("SELECT 1"), syncs))

	w.converse(gets("UPDATE 1; CopyInResponse", query("UPDATE t SET n = 20 WHERE n = 2; COPY t FROM STDIN")))
	f.exec(other, "DELETE FROM t WHERE n = 2")
	w.converse(gets("ERROR 40001; Ready I", data("6\n"), ends), holds("1"))
}

func TestRefusalsKeepTheConnection(t *testing.T) {
	const inet = 869
	start(t).logIn().converse(
		gets("CREATE TABLE; INSERT 0 3; Ready I", query(createTable)),
		gets("ERROR 0A000; Ready I", messages{&pgproto3.FunctionCall{}}),
		gets("ERROR 0A000; Ready I", parse("", "SELECT $1", inet), syncs),
		gets("CopyInResponse; ERROR 08P01; Ready I", query("COPY t FROM STDIN"), data("4\n"), query("SELECT 1")),
		holds("3"),
	)
}
