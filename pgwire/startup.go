package pgwire

import (
	"bufio"
	"crypto/rand"
	"encoding/binary"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/internal/sqlerr"
)

const (
	databaseName    = "flowsql"
	maxStartupBytes = 10_000

	// These stand in a startup packet where the protocol's version would.
	cancelRequestCode = 1234<<16 | 5678
	sslRequestCode    = 1234<<16 | 5679
	gssRequestCode    = 1234<<16 | 5680
)

// handshake returns the parameters of the client's startup message.
func (s *session) handshake(from *bufio.Reader) (map[string]string, error) {
	declined := map[uint32]bool{}
	for {
		packet, err := readStartupPacket(from)
		if err != nil {
			return nil, err
		}
		switch code := binary.BigEndian.Uint32(packet); {
		case code == cancelRequestCode:
			if request := new(pgproto3.CancelRequest); request.Decode(packet) == nil {
				s.server.cancel(request)
			}
			s.endTLS()
			return nil, errGone // It gets no answer.
		case code == sslRequestCode && s.server.options.TLS != nil && !s.isEncrypted():
			if err := s.startTLS(); err != nil {
				return nil, err
			}
		case (code == sslRequestCode || code == gssRequestCode) && !declined[code] && !s.isEncrypted():
			declined[code] = true
			s.out.buffer = append(s.out.buffer, 'N')
			s.out.flush()
		case code>>16 == 3:
			return s.negotiate(code, packet)
		default:
			return nil, sqlerr.New(sqlerr.FeatureNotSupported,
				"unsupported frontend protocol %d.%d: server supports 3.0 to 3.0", code>>16, code&0xffff)
		}
	}
}

func readStartupPacket(from io.Reader) ([]byte, error) {
	var word [4]byte
	if _, err := io.ReadFull(from, word[:]); err != nil {
		return nil, errGone
	}
	length := binary.BigEndian.Uint32(word[:])
	if length < 8 || length > maxStartupBytes {
		return nil, violation("invalid length of startup packet")
	}
	return readBody(from, length, maxStartupBytes)
}

// negotiate tells a client that asks for more than version 3.0 what it will not get.
func (s *session) negotiate(version uint32, packet []byte) (map[string]string, error) {
	// Every minor version has this layout, though pgproto3 decodes only those that it knows.
	binary.BigEndian.PutUint32(packet, pgproto3.ProtocolVersion30)
	var startup pgproto3.StartupMessage
	if startup.Decode(packet) != nil {
		return nil, violation("invalid startup packet layout")
	}
	var extensions []string
	for _, name := range slices.Sorted(maps.Keys(startup.Parameters)) {
		if strings.HasPrefix(name, "_pq_.") {
			extensions = append(extensions, name)
			delete(startup.Parameters, name)
		}
	}
	if version != pgproto3.ProtocolVersion30 || extensions != nil {
		// Despite the field's name, PostgreSQL sends the whole version, and libpq expects that.
		s.out.send(&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: pgproto3.ProtocolVersion30, UnrecognizedOptions: extensions})
	}
	return startup.Parameters, nil
}

// logIn authenticates the client, connects to the engine, and tells the client that it may begin.
func (s *session) logIn(parameters map[string]string) error {
	user, database := parameters["user"], parameters["database"]
	if database == "" {
		database = user
	}
	if user == "" {
		return sqlerr.New(sqlerr.InvalidAuthorization, "no user name specified in startup packet")
	}
	if err := s.checkEncrypted(); err != nil {
		return err
	}
	if err := s.authenticate(user); err != nil {
		return err
	}
	switch {
	case database != databaseName:
		return sqlerr.New(sqlerr.InvalidCatalogName, `database "%s" does not exist`, database).
			WithHint(`The one database is named "%s".`, databaseName)
	case !slices.Contains([]string{"", "0", "false", "no", "off"}, strings.ToLower(parameters["replication"])):
		return sqlerr.Unsupported("a replication connection")
	}
	settings, err := startupSettings(parameters)
	if err != nil {
		return err
	}
	conn, err := s.server.engine.Connect(flowsql.ConnOptions{
		User: user, Settings: settings, Files: s.server.options.Files,
		OnNotice: s.sendNotice, CopyIn: s.startCopyIn, BuffersRows: settings["application_name"] == "psql",
		Client: flowsql.Client{Address: s.socket.RemoteAddr().String(), Cancel: s.cancel, Terminate: func() { s.stop(errShutdown) }},
	})
	if err != nil {
		return err
	}
	s.conn = conn
	if _, err := rand.Read(s.secret[:]); err != nil {
		return err
	}
	if err := s.server.admit(s); err != nil {
		return err
	}
	s.out.send(&pgproto3.AuthenticationOk{})
	s.reportSettings()
	s.out.send(&pgproto3.BackendKeyData{ProcessID: conn.ID(), SecretKey: s.secret[:]})
	s.sendReady()
	return nil
}

// startupSettings returns those in the options parameter, overridden by those that are parameters themselves.
func startupSettings(parameters map[string]string) (map[string]string, error) {
	settings := map[string]string{}
	for words := splitOptions(parameters["options"]); len(words) > 0; words = words[1:] {
		word := words[0]
		if word == "-c" && len(words) > 1 {
			words = words[1:]
			word += words[0]
		}
		name, value, hasValue := strings.Cut(word, "=")
		if !hasValue || !strings.HasPrefix(name, "-c") && !strings.HasPrefix(name, "--") {
			return nil, sqlerr.New(sqlerr.SyntaxError, "invalid command-line argument for server process: %s", word).
				WithHint("Write each setting as -c name=value.")
		}
		settings[strings.ToLower(strings.ReplaceAll(name[2:], "-", "_"))] = value
	}
	for name, value := range parameters {
		if !slices.Contains([]string{"user", "database", "options", "replication"}, name) {
			settings[strings.ToLower(name)] = value
		}
	}
	return settings, nil
}

// splitOptions splits at spaces, except those after a backslash.
func splitOptions(options string) (words []string) {
	var word []rune
	escaped := false
	for _, r := range options {
		switch {
		case escaped:
			word, escaped = append(word, r), false
		case r == '\\':
			escaped = true
		case !unicode.IsSpace(r):
			word = append(word, r)
		case word != nil:
			words, word = append(words, string(word)), nil
		}
	}
	if word != nil {
		words = append(words, string(word))
	}
	return words
}
