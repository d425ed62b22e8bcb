package pgwire

import (
	"bufio"
	"context"
	"net"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/internal/sqlerr"
)

// partingTime is how long the statements of a client that has left may run on,
// and how long one that does not read has to take the message that ends its connection.
const partingTime = time.Second

// session is one client's connection. Its goroutine owns every field but interrupt.
type session struct {
	server *Server
	socket net.Conn
	ctx    context.Context // Its cause is why the session must end.
	stop   context.CancelCauseFunc
	in     *inbox
	out    outbox

	conn      *flowsql.Conn // Nil before the client has logged in.
	secret    [4]byte
	interrupt atomic.Pointer[context.CancelFunc] // Cancels the statement that is running, if one is.
	reported  map[string]string                  // The settings as the client knows them.

	portals    map[string]*portal
	lastParsed source
	copyIn     *copyReader
	grouped    bool   // An implicit transaction is open.
	skipping   bool   // An extended query has failed, and the next Sync has yet to come.
	heldTag    string // A completion that is not sent until it is known that no failed commit belies it.
}

// serve talks to a client until either side ends the connection.
func serve(server *Server, socket net.Conn) {
	quick := quicken(socket)
	s := &session{
		server: server, socket: socket, out: outbox{to: quick},
		portals: map[string]*portal{},
	}
	s.ctx, s.stop = context.WithCancelCause(server.ctx)
	s.in = newInbox(s.ctx, bufio.NewReader(quick))
	context.AfterFunc(s.ctx, s.hurry)
	context.AfterFunc(s.in.ended, s.part)
	s.stop(s.run())
	// Nothing can be done about a failure of these, and there is nobody to tell.
	_ = s.release()
	_ = s.sendFatal(context.Cause(s.ctx))
	_ = socket.Close()
	s.in.close()
}

// hurry keeps a silent or deaf client from holding up the session's end. A closed socket needs no deadline.
func (s *session) hurry() {
	_ = s.socket.SetReadDeadline(time.Now())
	_ = s.socket.SetWriteDeadline(time.Now().Add(partingTime))
}

// run returns why the session has ended.
func (s *session) run() (err error) {
	defer sqlerr.Recover(&err)
	if err := s.open(); err != nil {
		return err
	}
	for s.out.err == nil {
		message, err := s.in.next()
		if err != nil {
			return err
		}
		s.handle(message)
	}
	return s.out.err
}

// open takes the client from its first byte to its login.
func (s *session) open() error {
	leave := s.server.lobby.enter(s.stop)
	defer leave()
	parameters, err := s.handshake(s.in.from)
	if err != nil {
		return err
	}
	return s.logIn(parameters)
}

// part ends the session of a client that has left. It may have sent its last statements without waiting, so they get a while to finish.
func (s *session) part() {
	select {
	case <-s.ctx.Done():
	case <-time.After(partingTime):
		s.stop(context.Cause(s.in.ended))
	}
}

// release frees what the session holds in the engine.
func (s *session) release() (err error) {
	if s.conn == nil {
		return nil
	}
	defer sqlerr.Recover(&err)
	defer func() { err = s.conn.Close() }()
	s.server.dismiss(s)
	s.closePortals()
	return nil
}

func (s *session) handle(message pgproto3.FrontendMessage) {
	if _, isSync := message.(*pgproto3.Sync); isSync {
		s.skipping = false
		s.finish(nil)
		return
	}
	if s.skipping {
		return
	}
	s.sendHeldTag()
	switch m := message.(type) {
	case *pgproto3.Query:
		s.finish(s.query(m.String))
	case *pgproto3.FunctionCall:
		s.finish(sqlerr.Unsupported("a fast-path function call"))
	case *pgproto3.Flush:
		s.out.flush()
	case *pgproto3.CopyData, *pgproto3.CopyDone, *pgproto3.CopyFail:
		// The rest of a COPY that has failed.
	default:
		if err := s.extended(message); err != nil {
			s.fail(err)
			s.skipping = true
			s.out.flush() // A Flush that the client waits on would be skipped.
		}
	}
}

// fail reports an error that ends a statement. Once the session is ending, its cause says more.
func (s *session) fail(err error) {
	s.conn.Fail()
	if s.ctx.Err() == nil {
		s.out.send(response("ERROR", sqlerr.From(err)))
	}
}

func (s *session) beginGroup() {
	s.grouped = true
	s.conn.BeginGroup()
}

// finish ends a simple query, which may have failed, or the extended ones before a Sync.
func (s *session) finish(err error) {
	if err != nil {
		s.fail(err)
	}
	if s.conn.Status() == flowsql.Idle {
		s.closePortals()
	}
	if s.grouped {
		s.grouped = false
		if err := s.conn.EndGroup(); err != nil {
			s.heldTag = ""
			s.fail(err)
		}
	}
	s.sendHeldTag()
	if s.ctx.Err() == nil {
		s.reportSettings()
		s.sendReady()
	}
}

func (s *session) sendHeldTag() {
	if s.heldTag != "" {
		s.out.send(&pgproto3.CommandComplete{CommandTag: []byte(s.heldTag)})
		s.heldTag = ""
	}
}

// reportSettings sends those that have changed since the client was last told.
func (s *session) reportSettings() {
	current := s.conn.ReportedSettings()
	if reflect.ValueOf(current).UnsafePointer() == reflect.ValueOf(s.reported).UnsafePointer() {
		return // Such a map never changes.
	}
	for name, value := range current {
		if known, told := s.reported[name]; !told || known != value {
			s.out.send(&pgproto3.ParameterStatus{Name: name, Value: value})
		}
	}
	s.reported = current
}

func (s *session) sendReady() {
	s.out.send(&pgproto3.ReadyForQuery{TxStatus: byte(s.conn.Status())})
	s.out.flush()
}
