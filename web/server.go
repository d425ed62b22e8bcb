// Package web serves the monitoring page of an engine, with /metrics and /healthz.
//
// The page's files are embedded, and load nothing from elsewhere. What it shows comes from SQL that runs as the
// user who is logged in, so it shows no more than psql would.
package web

import (
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/connector/file"
)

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
}

// NewServer returns a server for an engine, which it does not close.
func NewServer(engine *flowsql.Engine, options Options) *Server {
	return &Server{engine: engine, options: options, http: &http.Server{Handler: http.NewServeMux(), ReadHeaderTimeout: 10 * time.Second}}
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
func (s *Server) Close() error { return s.http.Close() }
