// Package settings holds a connection's run-time parameters, which present as PostgreSQL 15's.
//
// A Settings is immutable, so goroutines may share one, and a transaction undoes SET by going
// back to the value that it started with. A value that FlowSQL would not honour is refused.
package settings

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector/datetime"
)

// Settings are the values of the parameters. Their names are matched in any case.
type Settings struct {
	// Both are by name in lower case, and hold only what differs from the built-in value.
	values  map[string]string
	startup map[string]string

	// These are derived from values, since each statement asks for them.
	zone       *time.Location
	searchPath []string
	timeout    time.Duration
	reported   map[string]string
}

// New returns a user's settings. Those given at startup are what RESET goes back to.
func New(user string, startup map[string]string) (*Settings, error) {
	s := &Settings{values: map[string]string{"session_authorization": user}}
	for _, name := range slices.Sorted(maps.Keys(startup)) {
		value, err := s.normalize(strings.ToLower(name), startup[name])
		if err != nil {
			return nil, err
		}
		s.values[strings.ToLower(name)] = value
	}
	s.startup = s.values
	return s.holding(s.values), nil
}

// With returns the settings after SET, given the items between its commas. Nil stands for DEFAULT.
func (s *Settings) With(name string, values []string) (*Settings, error) {
	name = strings.ToLower(name)
	switch {
	case values == nil:
		return s.without(name)
	case name == "search_path":
		return s.WithText(name, joinNames(values))
	case len(values) > 1 && name != "datestyle":
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "SET %s takes only one argument", name)
	}
	return s.WithText(name, strings.Join(values, ", "))
}

// WithText returns the settings after set_config, whose value is a whole list if the parameter takes one.
func (s *Settings) WithText(name, text string) (*Settings, error) {
	name = strings.ToLower(name)
	value, err := s.normalize(name, text)
	if err != nil {
		return nil, err
	}
	values := maps.Clone(s.values)
	if values[name] = value; name == "session_authorization" {
		delete(values, "role")
	}
	return s.holding(values), nil
}

func (s *Settings) without(name string) (*Settings, error) {
	if _, err := changeable(name); err != nil {
		return nil, err
	}
	values := maps.Clone(s.values)
	if s.restore(values, name); name == "session_authorization" {
		s.restore(values, "role")
	}
	return s.holding(values), nil
}

// Reset returns the settings after RESET ALL, which leaves the user and the open transaction's modes alone.
func (s *Settings) Reset() *Settings {
	values := maps.Clone(s.values)
	for name := range s.values {
		if name != "role" && name != "session_authorization" && name != "is_superuser" && parameters[name].follows == "" {
			s.restore(values, name)
		}
	}
	return s.holding(values)
}

func (s *Settings) restore(values map[string]string, name string) {
	if value, found := s.startup[name]; found {
		values[name] = value
	} else if isCustom(name) {
		values[name] = "" // Once named, it stays known.
	} else {
		delete(values, name)
	}
}

// holding returns settings with the same startup and other values, which are all valid.
func (s *Settings) holding(values map[string]string) *Settings {
	next := &Settings{values: values, startup: s.startup, reported: map[string]string{}}
	next.zone, _ = datetime.LoadZone(next.value("timezone"))
	milliseconds, _ := durations.parse(next.value("statement_timeout"))
	next.timeout = time.Duration(milliseconds) * time.Millisecond
	next.searchPath, _ = splitNames(next.value("search_path"))
	for i, schema := range next.searchPath {
		// The engine's own schema shares the admin's name, and would hide the admin's relations.
		if schema == "$user" && next.CurrentUser() != catalog.SystemSchema {
			next.searchPath[i] = next.CurrentUser()
		}
	}
	for name, p := range parameters {
		if p.reported {
			next.reported[p.name] = next.value(name)
		}
	}
	return next
}

// normalize checks a value, and returns it as SHOW prints it.
func (s *Settings) normalize(name, text string) (string, error) {
	p, err := changeable(name)
	if err != nil {
		return "", err
	}
	value, err := p.read(p.name, text)
	if err != nil {
		return "", err
	}
	if p.honoured != nil && !slices.Contains(p.honoured, value) {
		return "", sqlerr.New(sqlerr.FeatureNotSupported, `setting "%s" to "%s" is not supported`, p.name, value).
			WithHint("Supported values: %s.", strings.Join(p.honoured, "; "))
	}
	return value, nil
}

func (s *Settings) value(name string) string {
	if value, found := s.values[name]; found {
		return value
	}
	p := parameters[name]
	if p.follows != "" {
		return s.value(p.follows)
	}
	return p.builtIn
}

// Get returns a parameter's value, if there is such a parameter.
func (s *Settings) Get(name string) (string, bool) {
	name = strings.ToLower(name)
	if _, known := parameters[name]; known {
		return s.value(name), true
	}
	value, found := s.values[name]
	return value, found
}

// Show returns the column's name and the value that SHOW prints.
func (s *Settings) Show(name string) (canonicalName, value string, err error) {
	name = strings.ToLower(name)
	value, found := s.Get(name)
	switch {
	case !found:
		return "", "", unrecognized(name)
	case isCustom(name):
		return name, value, nil
	}
	return parameters[name].name, value, nil
}

// Entry is a row of SHOW ALL.
type Entry struct{ Name, Value, Description string }

// All returns the rows of SHOW ALL, by name.
func (s *Settings) All() []Entry {
	var entries []Entry
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		if p := parameters[name]; p.description != "" {
			entries = append(entries, Entry{p.name, s.value(name), p.description})
		}
	}
	return entries
}

// Reported returns the parameters that a client is told of whenever they change. Do not change the map.
func (s *Settings) Reported() map[string]string { return s.reported }

// Users returns session_authorization, and the role or else "". Whether they are allowed is for the engine to judge.
func (s *Settings) Users() (session, role string) {
	if role = s.value("role"); role == "none" {
		role = ""
	}
	return s.value("session_authorization"), role
}

// CurrentUser returns the name of the user whose rights apply.
func (s *Settings) CurrentUser() string {
	session, role := s.Users()
	return cmp.Or(role, session)
}

// WithSuperuser returns the settings with is_superuser as given.
func (s *Settings) WithSuperuser(is bool) *Settings {
	value := map[bool]string{false: "off", true: "on"}[is]
	if value == s.value("is_superuser") {
		return s
	}
	values := maps.Clone(s.values)
	values["is_superuser"] = value
	return s.holding(values)
}

// Zone returns the zone of TimeZone.
func (s *Settings) Zone() *time.Location { return s.zone }

// SearchPath returns the schemas of search_path, with the user's name for $user. Do not change the slice.
func (s *Settings) SearchPath() []string { return slices.Clip(s.searchPath) }

// StatementTimeout returns how long a statement may run. Zero is no limit.
func (s *Settings) StatementTimeout() time.Duration { return s.timeout }

// ReadOnly reports whether the transaction may not write.
func (s *Settings) ReadOnly() bool { return s.value("transaction_read_only") == "on" }

// SkipsHistory reports whether a new continuous query starts after the rows that its streams already hold.
func (s *Settings) SkipsHistory() bool { return s.value("stream_start") == "latest" }

// Hides reports whether client_min_messages keeps a notice from the client. Class 00 is a notice; others are warnings.
func (s *Settings) Hides(notice *sqlerr.Error) bool {
	least := s.value("client_min_messages")
	return least == "error" || least == "warning" && strings.HasPrefix(string(notice.Code), "00")
}
