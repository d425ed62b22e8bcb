package web

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/internal/enginetest"
)

const scores = "CREATE STREAM scores (team text, score int, ts timestamp, WATERMARK FOR ts AS ts - INTERVAL '5 seconds')"

// site is a server, with a client of it.
type site struct {
	*testing.T
	db      *enginetest.DB
	server  *Server
	url     string
	client  *http.Client
	headers map[string]string
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	enginetest.Must(t, err)
	return listener
}

func start(t *testing.T, password string) *site { return startOn(t, listen(t), password, Options{}) }

func startOn(t *testing.T, listener net.Listener, password string, options Options) *site {
	db := enginetest.Open(t, flowsql.Options{Password: password})
	s := &site{T: t, db: db, server: NewServer(db.Engine, options), url: "http://" + listener.Addr().String(), client: &http.Client{Transport: &http.Transport{}}}
	served := make(chan error, 1)
	go func() { served <- s.server.Serve(listener) }()
	t.Cleanup(func() {
		enginetest.Must(t, s.server.Close())
		enginetest.Must(t, <-served)
	})
	return s
}

func (s *site) with(header, value string) *site {
	other := *s
	other.headers = map[string]string{header: value}
	return &other
}

func (s *site) as(user, password string) *site {
	request := http.Request{Header: http.Header{}}
	request.SetBasicAuth(user, password)
	return s.with("Authorization", request.Header.Get("Authorization"))
}

// open takes a route such as "GET /".
func (s *site) open(route, body string) *http.Response {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), time.Minute)
	s.Cleanup(cancel)
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(ctx, method, s.url+path, strings.NewReader(body))
	enginetest.Must(s, err)
	for name, value := range s.headers {
		request.Header.Set(name, value)
	}
	request.Host = s.headers["Host"]
	response, err := s.client.Do(request)
	enginetest.Must(s, err)
	return response
}

// expect demands a status, and an answer with each of some texts.
func (s *site) expect(route, body string, status int, texts ...string) string {
	s.Helper()
	response := s.open(route, body)
	answer, err := io.ReadAll(response.Body)
	enginetest.Must(s, err)
	enginetest.Must(s, response.Body.Close())
	if response.StatusCode != status {
		s.Errorf("%s with %v: got %d %.300s, want %d", route, s.headers, response.StatusCode, answer, status)
	}
	for _, text := range texts {
		if !strings.Contains(string(answer), text) {
			s.Errorf("%s %.100s: got %.2000s, want %s in it", route, body, answer, text)
		}
	}
	return string(answer)
}

func (s *site) expectSQL(text string, texts ...string) string {
	s.Helper()
	return s.expect("POST /api/sql", text, http.StatusOK, texts...)
}

// run is the console's answer, read as it comes.
type run struct {
	*testing.T
	body   io.Closer
	events *json.Decoder
}

func (s *site) run(text string) *run {
	s.Helper()
	body := s.open("POST /api/sql", text).Body
	return &run{s.T, body, json.NewDecoder(body)}
}

func (r *run) await(what string, matches func(event) bool) event {
	r.Helper()
	for last := ""; ; {
		var e event
		if err := r.events.Decode(&e); err != nil {
			r.Fatalf("waiting for %s: %v, after %.500s", what, err, last)
		}
		if matches(e) {
			return e
		}
		text, _ := json.Marshal(e)
		last = string(text)
	}
}

func (r *run) heading() *heading {
	r.Helper()
	return r.await("a result", func(e event) bool { return e.Start != nil }).Start
}

func (r *run) awaitRows(want string) {
	r.Helper()
	r.await(want, func(e event) bool { return e.Table != nil && textOf(e.Table.Rows) == want })
}

func (r *run) awaitError(code string) {
	r.Helper()
	r.await(code, func(e event) bool { return e.Error != nil && string(e.Error.Code) == code })
}

func textOf(rows []shownRow) string {
	var lines []string
	for _, row := range rows {
		var cells []string
		for _, cell := range row.Cells {
			if cell == nil {
				cell = new("NULL")
			}
			cells = append(cells, *cell)
		}
		lines = append(lines, strings.Join(cells, " "))
	}
	return strings.Join(lines, "; ")
}
