package pgwire

import (
	"errors"
	"maps"
	"net"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

func encoded(script ...messages) (bytes []byte) {
	for _, message := range slices.Concat(script...) {
		bytes = must(message.Encode(bytes))
	}
	return bytes
}

// FuzzSession sends any bytes, before or after a login, and leaves. The server must meet no bug,
// end the session, and go on serving.
func FuzzSession(f *testing.F) {
	for _, name := range slices.Sorted(maps.Keys(conversations)) {
		var sent messages
		for _, e := range conversations[name] {
			sent = append(sent, e.send...)
		}
		f.Add(true, encoded(sent))
	}
	f.Add(false, encoded(messages{startup("options", "-c TimeZone=UTC")}, query("SELECT 1")))
	f.Add(false, encoded(messages{&pgproto3.CancelRequest{ProcessID: 1, SecretKey: []byte("abcd")}}))
	f.Add(true, encoded(query("COPY t FROM STDIN (FORMAT binary)"), data("PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x04abcd\xff\xff"), ends))
	for _, typeName := range []string{"int", "numeric", "timestamptz", "interval", "jsonb", "uuid", "text[]", "numeric[]"} {
		binary := []int16{pgproto3.BinaryFormat}
		value := []byte("\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x19\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00\x01a")
		for _, size := range []int{4, 8, 10, 16, len(value)} {
			bind := &pgproto3.Bind{ParameterFormatCodes: binary, Parameters: [][]byte{value[:size]}, ResultFormatCodes: binary}
			f.Add(true, encoded(parse("", "SELECT $1::"+typeName+", $1::text"), messages{bind}, execute("", 0), syncs))
		}
	}
	f.Fuzz(func(t *testing.T, logsIn bool, sent []byte) {
		server := start(t)
		bystander, w := server.connect(createTable), server.dial()
		if logsIn {
			w.send(startup())
			w.skipTo("Ready I")
		}
		go func() {
			// The server may have closed its end already.
			_, _ = w.socket.Write(sent)
			_ = w.socket.(*net.TCPConn).CloseWrite()
		}()
		for {
			message, err := w.client.Receive()
			if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
				t.Fatal("the session outlives its client")
			} else if err != nil {
				break
			}
			if e, ok := message.(*pgproto3.ErrorResponse); ok && e.Code == string(sqlerr.InternalError) {
				t.Fatalf("%s\n%s", e.Message, e.Detail)
			}
		}
		server.awaitCount(bystander, "pg_stat_activity", 1)
		server.awaitCount(bystander, queries, 0)
	})
}
