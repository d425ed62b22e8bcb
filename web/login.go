package web

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/password"
	"github.com/flowsql/flowsql/internal/sqlerr"
)

// maxConnections is how many requests may be using the engine at once.
const maxConnections = 200

// session is one request, with a connection of its user's.
type session struct {
	http.ResponseWriter
	request  *http.Request
	ctx      context.Context // It also ends with pg_cancel_backend and pg_terminate_backend.
	user     string
	conn     *flowsql.Conn
	onNotice func(*flowsql.Error)
}

// loggedIn gives a request a connection for as long as it lasts. Nothing is remembered, so a changed password or right applies at once.
// serve returns an error only if it has written nothing.
func (s *Server) loggedIn(serve func(*session) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := checkOrigin(r); err != nil {
			refuse(w, http.StatusForbidden, err)
			return
		}
		select {
		case s.places <- struct{}{}:
			defer func() { <-s.places }()
		default:
			refuse(w, http.StatusServiceUnavailable, sqlerr.New(sqlerr.TooManyConnections, "the page is already serving %d requests", maxConnections))
			return
		}
		ctx, stop := context.WithCancelCause(r.Context())
		defer stop(nil)
		client := &session{ResponseWriter: w, request: r, ctx: ctx, onNotice: func(*flowsql.Error) {}}
		if err := s.logIn(client, stop); sqlerr.Is(err, sqlerr.AdminShutdown) {
			refuse(w, http.StatusServiceUnavailable, err)
			return
		} else if err != nil {
			w.Header().Set("WWW-Authenticate", `Basic realm="FlowSQL", charset="UTF-8"`)
			refuse(w, http.StatusUnauthorized, err)
			return
		}
		defer client.conn.Close() //nolint:errcheck // It only rolls back, and drops what is temporary.
		if err := serve(client); err != nil {
			refuse(w, statusOf(err), err)
		}
	})
}

func (s *Server) logIn(client *session, stop context.CancelCauseFunc) (err error) {
	user, given, _ := client.request.BasicAuth()
	client.user = cmp.Or(user, catalog.AdminName)
	if s.engine.RequiresPassword() && !password.Matches(client.user, given, s.engine.Verifier(client.user)) {
		return sqlerr.New(sqlerr.InvalidPassword, "password authentication failed for user %q", client.user)
	}
	client.conn, err = s.engine.Connect(flowsql.ConnOptions{
		User: client.user, Files: s.options.Files,
		// To look at a query must not move it on, or no backpressure would ever show.
		Settings: map[string]string{"application_name": "flowsql page", "flowsql.catch_up": "off"},
		OnNotice: func(notice *flowsql.Error) { client.onNotice(notice) },
		Client:   flowsql.Client{Address: client.request.RemoteAddr, Cancel: func() { stop(nil) }, Terminate: func() { stop(errShutdown) }},
	})
	return err
}

func statusOf(err error) int {
	switch sqlerr.From(err).Code {
	case sqlerr.ProgramLimitExceeded:
		return http.StatusRequestEntityTooLarge
	case sqlerr.ProtocolViolation:
		return http.StatusBadRequest
	}
	return http.StatusInternalServerError
}

// message is an error or a notice, as the page gets it.
type message struct {
	Code     sqlerr.Code `json:"code"`
	Message  string      `json:"message"`
	Detail   string      `json:"detail,omitempty"`
	Hint     string      `json:"hint,omitempty"`
	Where    string      `json:"where,omitempty"`
	Position int         `json:"position,omitempty"` // In bytes, from 1.
}

func messageOf(err error) *message {
	e := sqlerr.From(err)
	return &message{Code: e.Code, Message: e.Message, Detail: e.Detail, Hint: e.Hint, Where: e.Where, Position: e.Position}
}

func refuse(w http.ResponseWriter, status int, err error) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(event{Error: messageOf(err)}) // The client may have left.
}
