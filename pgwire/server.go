// Package pgwire serves an engine over version 3.0 of PostgreSQL's protocol.
//
// Whatever a client sends, and however it leaves, it costs no more than its own connection.
// Clients authenticate by SCRAM-SHA-256 if the engine has a password. Without one, listen on loopback only.
// A Server is safe for concurrent use.
package pgwire

import (
	"context"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/internal/sqlerr"
)

const (
	defaultMaxConnections = 1000
	acceptRetryDelay      = 50 * time.Millisecond
)

var errShutdown = sqlerr.New(sqlerr.AdminShutdown, "terminating connection due to administrator command")

// Options configure a Server. The zero value gives the defaults.
type Options struct {
	Files          file.Access // Which files an admin's SQL may touch; by default, none.
	MaxConnections int         // By default, 1,000.
	TLS            *tls.Config // If set, TLS is offered to all, and required of clients beyond loopback.
}

// Server gives each client a connection to one engine.
type Server struct {
	engine  *flowsql.Engine
	options Options
	ctx     context.Context // Ends with Close.
	stop    context.CancelCauseFunc
	running sync.WaitGroup
	lobby   lobby

	mu       sync.Mutex
	sessions map[uint32]*session // Those that have logged in, by process ID.
}

// NewServer returns a server that is not yet listening. The engine must outlive it.
func NewServer(engine *flowsql.Engine, options Options) *Server {
	if options.MaxConnections == 0 {
		options.MaxConnections = defaultMaxConnections
	}
	s := &Server{engine: engine, options: options, sessions: map[uint32]*session{}}
	s.ctx, s.stop = context.WithCancelCause(context.Background())
	return s
}

// Serve accepts clients until Close, and then returns nil. It closes the listener.
func (s *Server) Serve(listener net.Listener) error {
	// Closing fails only if the listener is closed already.
	closeListener := sync.OnceFunc(func() { _ = listener.Close() })
	if !s.enter() {
		closeListener()
		return nil
	}
	defer s.running.Done()
	defer closeListener()
	defer context.AfterFunc(s.ctx, closeListener)()
	for {
		socket, err := listener.Accept()
		switch {
		case err == nil:
			s.running.Go(func() { serve(s, socket) })
		case s.ctx.Err() != nil:
			return nil
		case errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE):
			time.Sleep(acceptRetryDelay) // Descriptors come back as clients leave.
		default:
			return err
		}
	}
}

// enter counts a call of Serve among what Close waits for, unless Close has begun.
func (s *Server) enter() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return false
	}
	s.running.Add(1)
	return true
}

// Close stops listening, ends every connection with its statement and transaction, and waits for them.
// It leaves the engine open.
func (s *Server) Close() error {
	s.mu.Lock()
	s.stop(errShutdown)
	s.mu.Unlock()
	s.running.Wait()
	return nil
}

func (s *Server) admit(client *session) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.sessions) >= s.options.MaxConnections {
		return sqlerr.New(sqlerr.TooManyConnections, "sorry, too many clients already").
			WithDetail("The limit is %d connections.", s.options.MaxConnections)
	}
	s.sessions[client.conn.ID()] = client
	return nil
}

func (s *Server) dismiss(client *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.sessions, client.conn.ID())
}

// cancel stops the statement of the session that a request names. A wrong key does nothing.
func (s *Server) cancel(request *pgproto3.CancelRequest) {
	s.mu.Lock()
	target := s.sessions[request.ProcessID]
	s.mu.Unlock()
	if target != nil && subtle.ConstantTimeCompare(target.secret[:], request.SecretKey) == 1 {
		target.cancel()
	}
}

// cancel stops the statement that is running, if one is. Any goroutine may call it.
func (s *session) cancel() {
	if interrupt := s.interrupt.Load(); interrupt != nil {
		(*interrupt)()
	}
}
