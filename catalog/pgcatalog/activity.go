package pgcatalog

import (
	"net"
	"time"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector/function"
)

// Server is what a statement can reach of its own connection and of the others.
type Server interface {
	Settings() []Setting
	// Set changes a setting, and returns it as SHOW would.
	Set(name, value string, isLocal bool) (string, error)
	Activity() []Activity
}

// Setting is a row of pg_settings.
type Setting struct{ Name, Value, Description string }

// Activity is a row of pg_stat_activity.
type Activity struct {
	PID                        uint32
	Role                       catalog.OID // The user's.
	User, Application, Address string
	State, Query               string // The query is the last one, unless the state is active.

	Start, TransactionStart, QueryStart, StateChange time.Time

	Cancel, Terminate func() // Nil for a connection that has no client to tell.
}

func listSettings(s *Session, add func(row)) {
	for _, setting := range s.Server.Settings() {
		add(row{"name": setting.Name, "setting": setting.Value, "short_desc": setting.Description})
	}
}

// maySee reports whether the user may see and stop a connection.
func (s *Session) maySee(a Activity) bool {
	return s.Catalog.User.IsAdmin || a.Role == s.Catalog.User.OID || a.PID == s.PID
}

func listActivity(s *Session, add func(row)) {
	for _, a := range s.Server.Activity() {
		if !s.maySee(a) {
			continue
		}
		entry := row{
			"datid": databaseOID, "datname": catalog.DatabaseName, "pid": a.PID, "usesysid": shownOID(catalog.Role{OID: a.Role, Name: a.User}), "usename": a.User,
			"application_name": a.Application, "backend_type": "client backend", "backend_start": a.Start,
			"state": a.State, "state_change": a.StateChange, "query": a.Query,
		}
		if host, port, err := net.SplitHostPort(a.Address); err == nil {
			entry["client_addr"], entry["client_port"] = host, port
		}
		if !a.QueryStart.IsZero() {
			entry["query_start"] = a.QueryStart
		}
		if a.State != "idle" {
			entry["xact_start"] = a.TransactionStart
		}
		add(entry)
	}
}

func activityFunctions() []function.Function {
	return []function.Function{
		volatile(define("pg_cancel_backend", "Cancels a connection's statement, and tells whether there is such a connection.",
			signalling(func(a Activity) func() { return a.Cancel }), "int4 -> bool")),
		volatile(define("pg_terminate_backend", "Ends a connection, and tells whether there was one.",
			signalling(func(a Activity) func() { return a.Terminate }), "int4 -> bool")),
		volatile(define("set_config", "Changes a setting and returns it. With true, the change ends with the transaction.",
			func(c call) (any, error) { return c.Server.Set(c.text(0), c.text(1), c.arg(2) == true) }, "text text bool -> text")),
		define("pg_advisory_unlock_all", "Does nothing, as there are no advisory locks. Connection pools call it.", always(""), "-> text"),
	}
}

func signalling(signalOf func(Activity) func()) answer {
	return func(c call) (any, error) {
		for _, a := range c.Server.Activity() {
			if int64(a.PID) != c.number(0) {
				continue
			}
			if !c.maySee(a) {
				return nil, sqlerr.New(sqlerr.InsufficientPrivilege, "must be superuser to stop another user's connection")
			}
			if signalOf(a) == nil {
				return nil, sqlerr.Unsupported("stopping a connection of an embedded engine")
			}
			signalOf(a)()
			return true, nil
		}
		return false, nil
	}
}
