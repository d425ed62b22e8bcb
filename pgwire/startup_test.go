package pgwire

import (
	"encoding/binary"
	"io"
	"maps"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"
)

func TestEncryptionIsDeclined(t *testing.T) {
	w := start(t).dial()
	for _, request := range (messages{&pgproto3.GSSEncRequest{}, &pgproto3.SSLRequest{}}) {
		w.send(request)
		var answer [1]byte
		if must(io.ReadFull(w.socket, answer[:])); answer[0] != 'N' {
			t.Fatalf("%T got %q", request, answer)
		}
	}
	w.send(startup())
	w.expect("AuthenticationOk")
	w.skipTo("BackendKeyData")
	w.expect("Ready I")
}

func TestStartupIsRefused(t *testing.T) {
	f := start(t)
	for _, c := range []struct{ name, value, want string }{
		{"database", "postgres", "3D000"},
		{"user", "", "28000"},
		{"replication", "database", "0A000"},
		{"client_encoding", "LATIN1", "0A000"},
		{"TimeZone", "Mars/Olympus", "22023"},
		{"nope", "1", "42704"},
		{"options", "-c jit", "42601"},
		{"options", "-c", "42601"},
	} {
		f.dial().converse(gets("FATAL "+c.want+"; closed", messages{startup(c.name, c.value)}))
	}
	for packet, want := range map[string]string{
		"GET / HTTP/1.1\r\n\r\n":                     "08P01",
		"\x00\x00\x00\x04":                           "08P01",
		"\x00\x00\x00\x0c\x00\x03\x00\x00user":       "08P01",
		"\x00\x00\x00\x09\x00\x02\x00\x00\x00":       "0A000",
		"\x00\x00\x00\x09\x00\x04\x00\x00\x00":       "0A000",
		"\x00\x00\x00\x0c\x00\x03\x00\x00a\x00b\x00": "08P01",
	} {
		w := f.dial()
		w.write(packet)
		w.expect("FATAL " + want + "; closed")
	}
}

func TestNewerProtocolsAreNegotiatedDown(t *testing.T) {
	f := start(t)
	w := f.dial()
	packet := must(startup("_pq_.fancy", "on").Encode(nil))
	binary.BigEndian.PutUint32(packet[4:], 3<<16|9999)
	w.write(string(packet))
	w.expect("Negotiate 0x30000 [_pq_.fancy]; AuthenticationOk")

	conn := must(pgx.Connect(f.ctx, f.url()+"&max_protocol_version=3.2"))
	f.exec(conn, "SELECT 1")
	if err := conn.Close(f.ctx); err != nil {
		t.Error(err)
	}
}

func TestStartupSettings(t *testing.T) {
	got := must(startupSettings(map[string]string{
		"user": "ann", "TimeZone": "UTC", "options": ` -c search_path=a,\ b  -cjit=on --statement-timeout=5s -c timezone=CET -c x.y=\\=`,
	}))
	want := map[string]string{"timezone": "UTC", "search_path": "a, b", "jit": "on", "statement_timeout": "5s", "x.y": `\=`}
	if !maps.Equal(got, want) {
		t.Errorf("got %q", got)
	}

	start(t).logIn("user", "ann", "options", "-c TimeZone=Asia/Tokyo", "client_encoding", "'utf-8'").converse(
		gets("SET; TimeZone=UTC; Ready I", query("SET TIME ZONE UTC")),
		gets("RESET; TimeZone=Asia/Tokyo; Ready I", query("RESET ALL")),
		gets(`Columns u:25; Row ["ann"]; SELECT 1; Ready I`, query("SELECT current_user::text u")),
	)
}

func TestConnectionLimit(t *testing.T) {
	f := startWith(t, Options{MaxConnections: 1}, listen())
	first := f.logIn()
	f.dial().converse(gets("FATAL 53300; closed", messages{startup()}))
	first.converse(gets("closed", messages{&pgproto3.Terminate{}}))
	f.logIn()
}
