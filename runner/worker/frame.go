// Package worker runs one stage of a job for a runner, which talks to it in frames. docs/worker-protocol.md is the protocol.
//
// The worker speaks only to answer a request, and has by then read all that came before it. So neither side can
// block on a full pipe while the other does. It keeps nothing that lasts: the runner stores its state.
//
// A Session belongs to one goroutine. It keeps the payloads of the frames that it is given.
package worker

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/arrowio"
	"github.com/flowsql/flowsql/vector/arrowio/checked"
)

// Version rises when a frame comes to mean something else.
const Version = 1

// Kind is the first byte of a frame.
type Kind byte

// The requests, each of which is answered by frames that end in OK or Failure.
const (
	Open       Kind = 'O'
	Step       Kind = 'T'
	Checkpoint Kind = 'C'
	Commit     Kind = 'M'
	Verify     Kind = 'V'
)

// The frames that go both ways, and those that only answer.
const (
	Rows    Kind = 'R'
	Level   Kind = 'L'
	Head    Kind = 'H'
	Piece   Kind = 'P'
	Notice  Kind = 'N'
	OK      Kind = 'K'
	Failure Kind = 'F'
)

// Frame is one message. What its numbers mean depends on its kind.
type Frame struct {
	Header
	Payload []byte
}

// Header is the part of a frame that a runner must understand.
type Header struct {
	Kind  Kind
	A, B  int32
	Value int64
}

const maxPayload = 1 << 30

type wireHeader struct {
	Header
	Length uint32
}

// ReadFrame returns io.EOF only at the end of a frame.
func ReadFrame(from io.Reader) (Frame, error) {
	var h wireHeader
	if err := binary.Read(from, binary.BigEndian, &h); err != nil {
		return Frame{}, err
	}
	if h.Length > maxPayload {
		return Frame{}, violation("a frame has %d bytes, and may have %d", h.Length, maxPayload)
	}
	const trusted = 16 << 20 // A longer one gets its memory as its bytes come.
	payload := bytes.NewBuffer(make([]byte, 0, min(h.Length, trusted)+bytes.MinRead))
	if _, err := io.CopyN(payload, from, int64(h.Length)); errors.Is(err, io.EOF) {
		return Frame{}, io.ErrUnexpectedEOF
	} else if err != nil {
		return Frame{}, err
	}
	return Frame{h.Header, payload.Bytes()}, nil
}

// Write writes the frame.
func (f Frame) Write(to io.Writer) error {
	if len(f.Payload) > maxPayload {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "%d bytes of rows or state are too many for one frame", len(f.Payload))
	}
	if err := binary.Write(to, binary.BigEndian, wireHeader{f.Header, uint32(len(f.Payload))}); err != nil {
		return err
	}
	_, err := to.Write(f.Payload)
	return err
}

func violation(format string, args ...any) error {
	return sqlerr.New(sqlerr.ProtocolViolation, format, args...)
}

// problem is the payload of a Failure or a Notice.
type problem struct {
	sqlerr.Error
	Row string `json:",omitzero"`
}

func problemFrame(header Header, cause connector.Rejection) Frame {
	text, _ := json.Marshal(problem{*cause.Cause, cause.Row}) // It has only strings and numbers.
	return Frame{header, text}
}

// Problem returns the cause in a Failure or a Notice, and the row that it is about, if any.
func (f Frame) Problem() connector.Rejection {
	var p problem
	if err := json.Unmarshal(f.Payload, &p); err != nil {
		p.Error = *sqlerr.New(sqlerr.ProtocolViolation, "a worker's error cannot be read: %v", err)
	}
	return connector.Rejection{Cause: &p.Error, Row: p.Row}
}

const partialKey = "flowsql.partial"

// encodeRows returns an Arrow IPC stream of one record batch.
func encodeRows(batch *vector.Batch, isPartial bool) ([]byte, error) {
	var metadata arrow.Metadata
	if isPartial {
		metadata = arrow.NewMetadata([]string{partialKey}, []string{"true"})
	}
	record, err := arrowio.ExportExact(batch, metadata)
	if err != nil {
		return nil, err
	}
	size := 1 << 10
	for _, column := range record.Columns() {
		size += int(column.Data().SizeInBytes()) + 256
	}
	out := bytes.NewBuffer(make([]byte, 0, size))
	stream := ipc.NewWriter(out, ipc.WithSchema(record.Schema()))
	err = errors.Join(stream.Write(record), stream.Close())
	return out.Bytes(), err
}

// Batch returns the rows in a Rows frame, and whether they are partial aggregates.
func (f Frame) Batch() (batch *vector.Batch, isPartial bool, err error) {
	record, err := readRecord(f.Payload)
	if err != nil {
		return nil, false, violation("a frame's rows cannot be read: %v", err)
	}
	_, isPartial = record.Schema().Metadata().GetValue(partialKey)
	batch, err = arrowio.ImportExact(record)
	return batch, isPartial, err
}

func readRecord(payload []byte) (_ arrow.RecordBatch, err error) {
	defer func() {
		if damage := recover(); damage != nil {
			err = fmt.Errorf("%v", damage)
		}
	}()
	stream, err := checked.OpenStream(bytes.NewReader(payload), int64(len(payload)))
	if err != nil {
		return nil, err
	}
	return stream.Read()
}
