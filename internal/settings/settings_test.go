package settings

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

func start(t *testing.T, startup map[string]string) *Settings {
	t.Helper()
	s, err := New("ann", startup)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func set(t *testing.T, s *Settings, name string, values ...string) *Settings {
	t.Helper()
	s, err := s.With(name, values)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func expect(t *testing.T, s *Settings, name, want string) {
	t.Helper()
	if got, found := s.Get(name); !found || got != want {
		t.Errorf("%s is %q (found: %t), want %q", name, got, found, want)
	}
}

func TestValuesAreNormalized(t *testing.T) {
	for _, c := range []struct{ name, values, want string }{
		{"TimeZone", "america/new_york", "America/New_York"},
		{"timezone", "-3.5", "<-03:30>+03:30"},
		{"timezone", "utc+3", "UTC+3"},
		{"timezone", "INTERVAL '+05:30'", "<+05:30>-05:30"},
		{"statement_timeout", "60000", "1min"},
		{"statement_timeout", "1.5 s", "1500ms"},
		{"statement_timeout", "0", "0"},
		{"work_mem", "1024kB", "1MB"},
		{"extra_float_digits", "3", "3"},
		{"datestyle", "iso|us", "ISO, MDY"},
		{"datestyle", "ISO, MDY", "ISO, MDY"},
		{"search_path", `a,b|A|$user|x"y|plain`, `"a,b", "A", "$user", "x""y", plain`},
		{"search_path", "", `""`},
		{"jit", "tr", "on"},
		{"jit", "OF", "off"},
		{"client_min_messages", "debug", "debug2"},
		{"client_encoding", "'utf-8'", "UTF8"},
		{"client_encoding", "sql_ascii", "SQL_ASCII"},
		{"application_name", "é\n!", "???!"},
		{"application_name", strings.Repeat("x", 70), strings.Repeat("x", 63)},
		{"default_transaction_isolation", "READ UNCOMMITTED", "read uncommitted"},
		{"role", "ann", "ann"},
		{"my.Own", "Anything", "Anything"},
	} {
		expect(t, set(t, start(t, nil), c.name, strings.Split(c.values, "|")...), c.name, c.want)
	}
}

func TestRefusals(t *testing.T) {
	for code, cases := range map[sqlerr.Code][]string{
		sqlerr.UndefinedObject:        {"time_zone=UTC"},
		sqlerr.CantChangeRuntimeParam: {"server_version=16", "lc_collate=C"},
		sqlerr.InvalidParameterValue: {
			"timezone=Mars/Olympus", "timezone=INTERVAL '1 day'", "timezone=INTERVAL '200 hours'", "jit=o", "jit=", "jit=on|off",
			"statement_timeout=1x", "statement_timeout=-1", "statement_timeout=NaN", "statement_timeout=99d",
			"extra_float_digits=4", "extra_float_digits=x", "datestyle=foo", "datestyle=iso,", "stream_start=soon",
		},
		sqlerr.FeatureNotSupported: {
			"datestyle=german", "datestyle=iso|dmy", "client_encoding=latin1", "transaction_isolation=serializable",
			"intervalstyle=iso_8601", "extra_float_digits=0", "standard_conforming_strings=off", "bytea_output=escape",
		},
	} {
		for _, c := range cases {
			name, values, _ := strings.Cut(c, "=")
			if _, err := start(t, nil).With(name, strings.Split(values, "|")); !sqlerr.Is(err, code) {
				t.Errorf("%s: got %v, want %s", c, err, code)
			}
		}
	}
	if _, err := New("ann", map[string]string{"search_path": "a b"}); !sqlerr.Is(err, sqlerr.InvalidParameterValue) {
		t.Errorf("a malformed list at startup: got %v", err)
	}
	if _, err := start(t, nil).With("nope", nil); !sqlerr.Is(err, sqlerr.UndefinedObject) {
		t.Errorf("resetting an unknown name: got %v", err)
	}
}

func TestResetGoesBackToStartup(t *testing.T) {
	first := start(t, map[string]string{"TimeZone": "asia/tokyo"})
	s := set(t, set(t, set(t, first, "timezone", "UTC"), "jit", "on"), "my.own", "1")
	s = set(t, s, "transaction_read_only", "on")
	expect(t, first, "timezone", "Asia/Tokyo")
	expect(t, set(t, s, "timezone"), "timezone", "Asia/Tokyo")
	expect(t, set(t, s, "timezone"), "jit", "on")
	for name, want := range map[string]string{"timezone": "Asia/Tokyo", "jit": "off", "my.own": "", "transaction_read_only": "on"} {
		expect(t, s.Reset(), name, want)
	}
}

func TestTransactionsFollowTheirDefaults(t *testing.T) {
	s := set(t, start(t, nil), "default_transaction_read_only", "true")
	if !s.ReadOnly() || set(t, s, "transaction_read_only", "off").ReadOnly() {
		t.Error("transaction_read_only should have its default's value until it is set")
	}
}

func TestDerivedValues(t *testing.T) {
	s := start(t, map[string]string{
		"search_path": `"$user", Sales ,"Q""1"`, "statement_timeout": "2s", "timezone": "INTERVAL '-2 hours'",
		"stream_start": "latest", "client_min_messages": "warning",
	})
	if got := s.SearchPath(); !slices.Equal(got, []string{"ann", "sales", `Q"1`}) {
		t.Errorf("the search path is %q", got)
	}
	if _, offset := time.Unix(0, 0).In(s.Zone()).Zone(); offset != -7200 {
		t.Errorf("the zone's offset is %d", offset)
	}
	if s.StatementTimeout() != 2*time.Second || !s.SkipsHistory() || start(t, nil).SkipsHistory() {
		t.Errorf("the timeout is %v, and SkipsHistory is %t", s.StatementTimeout(), s.SkipsHistory())
	}
	if !s.Hides(sqlerr.New(sqlerr.SuccessfulCompletion, "")) || s.Hides(sqlerr.New(sqlerr.Warning, "")) {
		t.Error("notices should be hidden, and warnings shown")
	}
	if got := s.Reported(); len(got) != 13 || got["TimeZone"] != "<-02>+02" || got["session_authorization"] != "ann" {
		t.Errorf("reported: %v", got)
	}
}

func TestShow(t *testing.T) {
	s := start(t, nil)
	if name, value, err := s.Show("datestyle"); name != "DateStyle" || value != "ISO, MDY" || err != nil {
		t.Errorf("got %q, %q, %v", name, value, err)
	}
	if _, _, err := s.Show("my.own"); !sqlerr.Is(err, sqlerr.UndefinedObject) {
		t.Errorf("a name that was never set: got %v", err)
	}
	for _, entry := range s.All() {
		if parameters[strings.ToLower(entry.Name)].read == nil {
			continue
		}
		again, err := s.WithText(entry.Name, entry.Value)
		if err != nil {
			t.Fatalf("%s refuses its own default: %v", entry.Name, err)
		}
		expect(t, again, entry.Name, entry.Value)
	}
}
