package pgwire

import (
	"encoding/binary"
	"io"

	"github.com/jackc/pgx/v5/pgproto3"
)

const (
	flushBytes = 64 << 10
	keptBytes  = 4 * flushBytes // A buffer that one large row has grown past this is let go.
)

// outbox gathers messages, and writes them when it is full or told to.
// After one failure it discards everything, and keeps the error.
type outbox struct {
	to     io.Writer
	buffer []byte
	err    error
}

func (o *outbox) send(message pgproto3.BackendMessage) {
	if buffer, err := message.Encode(o.buffer); err != nil {
		o.err = err
	} else {
		o.buffer = buffer
	}
	o.flushIfFull()
}

// sendCopyData is send for a line of COPY, without an allocation.
func (o *outbox) sendCopyData(line []byte) {
	o.buffer = binary.BigEndian.AppendUint32(append(o.buffer, 'd'), uint32(4+len(line)))
	o.buffer = append(o.buffer, line...)
	o.flushIfFull()
}

func (o *outbox) flushIfFull() {
	if len(o.buffer) >= flushBytes {
		o.flush()
	}
}

func (o *outbox) flush() {
	pending := o.buffer
	if o.buffer = o.buffer[:0]; cap(o.buffer) > keptBytes {
		o.buffer = nil
	}
	if o.err == nil && len(pending) > 0 {
		if _, err := o.to.Write(pending); err != nil {
			o.err = errGone
		}
	}
}
