package pgwire

import (
	"crypto/tls"
	"net"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// startTLS accepts an SSLRequest. From then on the session reads and writes only through TLS, and
// uses its socket just for deadlines and to close it.
func (s *session) startTLS() error {
	// Such bytes would pass for encrypted ones, though anyone on the way could have added them.
	if s.in.from.Buffered() > 0 {
		return violation("received unencrypted data after SSL request")
	}
	s.out.buffer = append(s.out.buffer, 'S')
	s.out.flush()
	encrypted := tls.Server(s.socket, s.server.options.TLS)
	s.in.from.Reset(encrypted)
	if s.out.to = encrypted; encrypted.Handshake() != nil {
		return errGone
	}
	return nil
}

func (s *session) isEncrypted() bool {
	_, is := s.out.to.(*tls.Conn)
	return is
}

// endTLS tells the client that the end of the connection is no accident.
func (s *session) endTLS() {
	if encrypted, is := s.out.to.(*tls.Conn); is {
		_ = encrypted.CloseWrite() // The client may have left.
	}
}

// checkEncrypted refuses a client on another machine that could have used TLS and did not.
func (s *session) checkEncrypted() error {
	address, isTCP := s.socket.RemoteAddr().(*net.TCPAddr)
	if s.server.options.TLS == nil || s.isEncrypted() || isTCP && address.IP.IsLoopback() {
		return nil
	}
	return sqlerr.New(sqlerr.InvalidAuthorization, "a connection from another machine must use TLS").WithHint("Connect with sslmode=require or stricter.")
}
