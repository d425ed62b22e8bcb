package pgwire

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

const maxMessageBytes = 256 << 20

// errGone ends a session without a word, since nobody is listening.
var errGone = sqlerr.New(sqlerr.ConnectionFailure, "the client has disconnected")

// lastExecute is an Execute that arrived together with the Sync after it.
type lastExecute struct{ *pgproto3.Execute }

// readMessage does its own framing, since pgproto3.Backend reuses a message's memory for the next,
// and allocates whatever length a header claims.
func readMessage(from *bufio.Reader) (received, error) {
	var header [5]byte
	peeked, err := from.Peek(len(header))
	if err != nil {
		return received{}, errGone
	}
	_, _ = from.Discard(copy(header[:], peeked)) // They are in the buffer.
	message, err := messageOfType(header[0])
	if err != nil {
		return received{}, err
	}
	body, err := readBody(from, binary.BigEndian.Uint32(header[1:]), maxMessageBytes)
	if err != nil {
		return received{}, err
	}
	if message.Decode(body) != nil {
		return received{}, violation("invalid format of a message of type %q", header[0])
	}
	if execute, ok := message.(*pgproto3.Execute); ok && from.Buffered() > 0 {
		if next, err := from.Peek(1); err == nil && next[0] == 'S' {
			message = lastExecute{execute}
		}
	}
	return received{message: message, size: len(body)}, nil
}

// readBody reads what follows a length word, which counts itself. Memory grows only as bytes arrive.
func readBody(from io.Reader, length uint32, limit int) ([]byte, error) {
	const lengthBytes, firstRead = 4, 128 << 10
	if length < lengthBytes {
		return nil, violation("invalid message length")
	}
	if length > uint32(limit) {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a message of %d bytes is over the limit of %d", length, limit)
	}
	body := []byte{}
	for size := int(length) - lengthBytes; len(body) < size; {
		have := len(body)
		more := min(size-have, max(have, firstRead))
		body = slices.Grow(body, more)[:have+more]
		if _, err := io.ReadFull(from, body[have:]); err != nil {
			return nil, errGone
		}
	}
	return body, nil
}

func messageOfType(letter byte) (pgproto3.FrontendMessage, error) {
	switch letter {
	case 'B':
		return new(pgproto3.Bind), nil
	case 'C':
		return new(pgproto3.Close), nil
	case 'D':
		return new(pgproto3.Describe), nil
	case 'E':
		return new(pgproto3.Execute), nil
	case 'F':
		return new(pgproto3.FunctionCall), nil
	case 'H':
		return new(pgproto3.Flush), nil
	case 'P':
		return new(pgproto3.Parse), nil
	case 'Q':
		return new(pgproto3.Query), nil
	case 'S':
		return new(pgproto3.Sync), nil
	case 'X':
		return nil, errGone
	case 'c':
		return new(pgproto3.CopyDone), nil
	case 'd':
		return new(pgproto3.CopyData), nil
	case 'f':
		return new(pgproto3.CopyFail), nil
	}
	return nil, violation("invalid frontend message type %d", letter)
}

func violation(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.ProtocolViolation, format, args...)
}

func isGone(err error) bool { return errors.Is(err, errGone) }
