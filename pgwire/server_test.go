package pgwire

import (
	"bytes"
	"net"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
)

const (
	createStream = "CREATE STREAM s (n int, ts timestamp, WATERMARK FOR ts AS ts - INTERVAL '1 second')"
	follow       = "SELECT n FROM s EMIT CHANGES"
	following    = "Columns op:25 n:23"
	queries      = "flowsql.queries"
)

// cancel sends a cancel request, and waits until the server has dealt with it.
func (f *fixture) cancel(key pgproto3.CancelRequest) {
	f.Helper()
	f.dial().converse(gets("closed", messages{&key}))
}

func TestContinuousRowsComeAsTheyHappen(t *testing.T) {
	f := start(t)
	writer := f.connect(createStream)
	idle := f.count(writer, queries)
	for _, begin := range []exchange{
		gets(following, query(follow)),
		gets(bound+following, parse("", follow), bind("", ""), describe('P', ""), execute("", 0), syncs),
	} {
		w := f.logIn("stream_start", "latest")
		w.converse(begin)
		for _, n := range []string{"1", "2"} {
			f.exec(writer, "INSERT INTO s VALUES ("+n+", '2024-01-01')")
			w.expect(`Row ["+" "` + n + `"]`)
			f.cancel(pgproto3.CancelRequest{ProcessID: w.key.ProcessID, SecretKey: append([]byte{^w.key.SecretKey[0]}, w.key.SecretKey[1:]...)})
		}
		f.cancel(w.key)
		w.expect("ERROR 57014; Ready I")
		if left := f.count(writer, queries); left != idle {
			t.Errorf("%d queries are left of %d", left, idle)
		}
		f.cancel(w.key) // With nothing running, it does nothing.
		w.converse(gets(`Columns a:23; Row ["1"]; SELECT 1; Ready I`, query("SELECT 1 a")))
	}
}

func TestCursorNeedsNoTransaction(t *testing.T) {
	start(t).logIn().converse(
		gets("CREATE STREAM; Ready I", query(createStream)),
		gets(bound+"DECLARE CURSOR; Ready I", run("DECLARE c CURSOR FOR "+follow), syncs),
		gets(bound+"INSERT 0 1; Ready I", run("INSERT INTO s VALUES ($1, '2024-01-01')", "7"), syncs),
		gets(bound+`Row ["+" "7"]; FETCH 1; Ready I`, run("FETCH ALL FROM c"), syncs),
	)
}

func TestPsqlIsToldHowToReadAContinuousQuery(t *testing.T) {
	f := start(t)
	f.connect(createStream)
	f.logIn("application_name", "psql").converse(gets("NOTICE 00000; "+following, query(follow)))
}

func TestCancelEndsCopyIn(t *testing.T) {
	f := start(t)
	f.connect(createTable)
	w := f.logIn()
	w.converse(gets("CopyInResponse", query("COPY t FROM STDIN"), data("4\n")))
	f.cancel(w.key)
	w.expect("ERROR 57014; Ready I")
	w.converse(gets("Ready I", data("5\n"), ends, syncs), holds("3"))
}

func TestLeavingFreesEverything(t *testing.T) {
	for name, last := range map[string]exchange{
		"a simple query":     gets(following, query(follow)),
		"an extended query":  gets("ParseComplete; BindComplete", run(follow), syncs, run("SELECT 1"), syncs),
		"a COPY":             gets("CopyOutResponse", query("COPY ("+follow+") TO STDOUT")),
		"a cursor":           gets("DECLARE CURSOR; Ready I", query("DECLARE c CURSOR FOR "+follow)),
		"a FETCH that waits": gets("DECLARE CURSOR; Ready I", query("DECLARE c CURSOR FOR "+follow), query("FETCH 5 FROM c")),
		"a suspended portal": gets(bound+`Row ["+" "1"]; PortalSuspended`, parse("", follow), bind("", ""), execute("", 1), flushes),
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t)
			observer := f.connect(createStream, "INSERT INTO s VALUES (1, '2024-01-01')")
			idle := f.count(observer, queries)
			w := f.logIn()
			w.converse(last)
			f.awaitCount(observer, queries, idle+1)
			if err := w.socket.Close(); err != nil {
				t.Fatal(err)
			}
			f.awaitCount(observer, queries, idle)
		})
	}
}

func TestLeavingCommitsOnlyWhatWasFinished(t *testing.T) {
	f := start(t)
	f.connect(createTable)
	leave := messages{&pgproto3.Terminate{}}
	f.logIn().converse(gets("INSERT 0 1; Ready I; closed", query("INSERT INTO t VALUES (4)"), leave))
	f.logIn().converse(gets(bound+"closed", run("INSERT INTO t VALUES (5)"), leave))
	f.logIn().converse(gets("BEGIN; INSERT 0 1; Ready T; closed", query("BEGIN; INSERT INTO t VALUES (6)"), leave))
	f.logIn().converse(gets("CopyInResponse; ERROR 08006; Ready I; closed", query("COPY t FROM STDIN"), data("7\n"), leave))
	f.logIn().converse(holds("4"))
}

func TestBrokenMessagesEndOneConnection(t *testing.T) {
	f := start(t)
	bystander := f.connect()
	for message, want := range map[string]string{
		"?\x00\x00\x00\x04":                 "08P01",
		"Q\x00\x00\x00\x03":                 "08P01",
		"Q\x00\x00\x00\x04":                 "08P01",
		"Q\x00\x00\x00\x05x":                "08P01",
		"B\x00\x00\x00\x08\x00\x00\xff\xff": "08P01",
		"Q\x7f\xff\xff\xff":                 "54000",
		"d\xff\xff\xff\xff":                 "54000",
	} {
		w := f.logIn()
		w.write(message)
		w.expect("FATAL " + want + "; closed")
	}
	f.exec(bystander, "SELECT 1")
}

// trapListener's connections panic when they are given the word "bait" to write.
type trapListener struct{ net.Listener }

type trapConn struct{ net.Conn }

func (l trapListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return trapConn{conn}, err
}

func (c trapConn) Write(data []byte) (int, error) {
	if bytes.Contains(data, []byte("bait")) {
		panic("sprung")
	}
	return c.Conn.Write(data)
}

func TestPanicCostsOneConnection(t *testing.T) {
	f := startWith(t, Options{}, trapListener{listen()})
	bystander := f.connect(createStream)
	idle := f.count(bystander, queries)
	f.logIn().converse(gets("FATAL XX000; closed", query("SELECT n AS bait FROM s EMIT CHANGES")))
	if left := f.count(bystander, queries); left != idle {
		t.Errorf("%d queries are left of %d", left, idle)
	}
}

func TestCloseEndsEveryConnection(t *testing.T) {
	f := start(t)
	f.connect(createStream, createTable)
	silent, idle, reading, copying, deaf := f.dial(), f.logIn(), f.logIn(), f.logIn(), f.logIn()
	reading.converse(gets(following, query(follow)))
	copying.converse(gets("CopyInResponse", query("COPY t FROM STDIN")))
	deaf.converse(gets("Columns a:25", query("SELECT repeat('x', 1000) a FROM generate_series(1, 100000)")))
	if err := f.server.Close(); err != nil {
		t.Fatal(err)
	}
	for _, w := range []*wire{silent, idle, reading, copying} {
		w.expect("FATAL 57P01; closed")
	}
	if err := f.server.Serve(listen()); err != nil {
		t.Errorf("serving after Close: %v", err)
	}
}
