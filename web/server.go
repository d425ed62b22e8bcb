// Package web serves the monitoring page of an engine, with /metrics and /healthz.
//
// The page's files are embedded, and load nothing from elsewhere. What it shows comes from SQL that runs as the
// user who is logged in, so it shows no more than psql would. Without a password, listen on loopback only.
package web

import (
	"context"
	"crypto/tls"
	"embed"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/internal/sqlerr"
)

const (
	maxHeaderBytes = 32 << 10
	// patience is how long a client may take to send a request, or to accept a piece of the answer.
	patience = 30 * time.Second
)

//go:embed page
var files embed.FS

var errShutdown = sqlerr.New(sqlerr.AdminShutdown, "terminating connection due to administrator command")

// Options configure a Server. The zero value serves plain HTTP, and lets SQL touch no file.
type Options struct {
	Files file.Access // Which files an admin's SQL may touch.
	TLS   *tls.Config // With it, the page is served over HTTPS only.
	// Suggestions are what an empty console offers. By default they are some queries that need no relation.
	Suggestions []Suggestion
}

// Suggestion is a query that the console offers to run.
type Suggestion struct {
	Title string `json:"title"`
	SQL   string `json:"sql"`
}

// Server serves the page. It is safe for concurrent use.
type Server struct {
	engine  *flowsql.Engine
	options Options
	http    *http.Server
	running sync.RWMutex  // Each request holds it for reading, and Close for good.
	places  chan struct{} // Has a value for each connection to the engine.
	close   func() error
}

// NewServer returns a server for an engine, which it does not close.
func NewServer(engine *flowsql.Engine, options Options) *Server {
	if options.Suggestions == nil {
		options.Suggestions = defaultSuggestions
	}
	s := &Server{engine: engine, options: options, places: make(chan struct{}, maxConnections)}
	lifetime, end := context.WithCancelCause(context.Background())
	s.http = &http.Server{
		Handler: s.guarded(s.routes()), BaseContext: func(net.Listener) context.Context { return lifetime },
		MaxHeaderBytes: maxHeaderBytes, ReadTimeout: patience,
		ErrorLog: log.New(io.Discard, "", 0), // It would have a line for each handshake that a browser gives up.
	}
	s.close = sync.OnceValue(func() error {
		end(errShutdown)
		defer s.running.Lock()
		return s.http.Close()
	})
	return s
}

func (s *Server) routes() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, "page/index.html") })
	routes.Handle("GET /page/", http.FileServerFS(files))
	routes.HandleFunc("GET /healthz", s.serveHealth)
	routes.Handle("GET /metrics", s.loggedIn(serveMetrics))
	routes.Handle("GET /api/overview", s.loggedIn(s.serveOverview))
	routes.Handle("GET /api/queries/{id}", s.loggedIn(serveQuery))
	routes.Handle("POST /api/sql", s.loggedIn(serveConsole))
	return routes
}

// serveHealth needs no login, so it keeps the cause to itself.
func (s *Server) serveHealth(w http.ResponseWriter, _ *http.Request) {
	if s.engine.Health() != nil {
		http.Error(w, "cannot commit", http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n") // The client may have left.
}

// Serve answers requests until Close, and then returns nil. It closes the listener.
func (s *Server) Serve(listener net.Listener) error {
	if s.options.TLS != nil {
		listener = tls.NewListener(listener, s.options.TLS)
	}
	if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Close ends every request, and waits until their queries have stopped.
func (s *Server) Close() error { return s.close() }
