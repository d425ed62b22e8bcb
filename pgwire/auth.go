package pgwire

import (
	"bufio"
	"encoding/binary"
	"io"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/xdg-go/scram"

	"github.com/flowsql/flowsql/internal/password"
	"github.com/flowsql/flowsql/internal/sqlerr"
)

const mechanism = "SCRAM-SHA-256"

// authenticate has the client prove that it knows a user's password, if the engine requires that.
// The exchange is the same for a user who has none or does not exist, and fails only at its end.
func (s *session) authenticate(user string) error {
	if !s.server.engine.RequiresPassword() {
		return nil
	}
	decoy := password.Decoy(user)
	credentials, isReal := password.Parse(s.server.engine.Verifier(user))
	if !isReal {
		credentials = decoy
	}
	// As in PostgreSQL, the name within the exchange counts for nothing.
	server, err := scram.SHA256.NewServer(func(string) (scram.StoredCredentials, error) { return credentials, nil })
	if err != nil {
		return err
	}
	conversation := server.NewConversation()

	body, err := s.ask(&pgproto3.AuthenticationSASL{AuthMechanisms: []string{mechanism}})
	if err != nil {
		return err
	}
	var first pgproto3.SASLInitialResponse
	if first.Decode(body) != nil || first.AuthMechanism != mechanism {
		return violation("client selected an invalid SASL authentication mechanism")
	}
	challenge, err := conversation.Step(string(first.Data))
	if err != nil {
		return violation("malformed SCRAM message")
	}
	if body, err = s.ask(&pgproto3.AuthenticationSASLContinue{Data: []byte(challenge)}); err != nil {
		return err
	}
	signature, err := conversation.Step(string(body))
	if err != nil || !conversation.Valid() || !isReal {
		return sqlerr.New(sqlerr.InvalidPassword, "password authentication failed for user %q", user)
	}
	s.out.send(&pgproto3.AuthenticationSASLFinal{Data: []byte(signature)})
	return nil
}

// ask sends a request of the exchange, and returns the body of the client's answer.
func (s *session) ask(request pgproto3.BackendMessage) ([]byte, error) {
	s.out.send(request)
	s.out.flush()
	return readAnswer(s.in.from)
}

func readAnswer(from *bufio.Reader) ([]byte, error) {
	var header [5]byte
	if _, err := io.ReadFull(from, header[:]); err != nil || header[0] == 'X' {
		return nil, errGone
	}
	if header[0] != 'p' {
		return nil, violation("expected SASL response, got message type %d", header[0])
	}
	return readBody(from, binary.BigEndian.Uint32(header[1:]), maxStartupBytes)
}
