package web

import (
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// policy lets the page load its own files and call its own server, and turns off every way to make markup from a string.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// guarded does what every request needs.
func (s *Server) guarded(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		if !s.running.TryRLock() {
			refuse(w, http.StatusServiceUnavailable, errShutdown)
			return
		}
		defer s.running.RUnlock()
		if !s.answersTo(r) {
			refuse(w, http.StatusForbidden, sqlerr.New(sqlerr.InvalidAuthorization, "the page is not served under the name %q", r.Host).
				WithHint("Open it as localhost or 127.0.0.1."))
			return
		}
		next.ServeHTTP(w, r)
	})
}

// answersTo keeps out a site that has pointed its own name at loopback. Beyond loopback any name may be the server's, and the password keeps it out.
func (s *Server) answersTo(r *http.Request) bool {
	if local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); ok && !local.IP.IsLoopback() && s.engine.RequiresPassword() {
		return true
	}
	name := (&url.URL{Host: r.Host}).Hostname()
	return strings.EqualFold(name, "localhost") || net.ParseIP(name).IsLoopback()
}

var origins http.CrossOriginProtection

// checkOrigin refuses a request that another site has made a browser send.
func checkOrigin(r *http.Request) error {
	unsafe := *r
	unsafe.Method = http.MethodPost // Check would let any GET pass.
	if origins.Check(&unsafe) != nil {
		return sqlerr.New(sqlerr.InvalidAuthorization, "a request from another site is refused")
	}
	return nil
}
