package postgres

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/certs"
)

// server is where to connect, and as whom.
type server struct {
	settings map[string]string // By libpq's names.
	password string
	files    connector.Files
}

// urlDefaults has the parameters that a URL may give.
var urlDefaults = map[string]string{
	"host": "", "port": "5432", "user": "", "dbname": "", "application_name": "flowsql", "connect_timeout": "10",
	"sslmode": "prefer", "sslrootcert": "", "sslcert": "", "sslkey": "", "channel_binding": "prefer",
}

// fixedSettings keep pgconn from taking these from the process's environment and home directory.
const fixedSettings = "password='' passfile='' sslrootcert='' sslcert='' sslkey='' sslpassword='' sslcertmode=allow sslsni=1 " +
	"sslnegotiation=postgres target_session_attrs=any min_protocol_version=3.0 max_protocol_version=3.0 require_auth=''"

const exampleURL = "postgres://user@host:5432/database"

func badURL(format string, args ...any) *connector.Error {
	return connector.Errorf(connector.BadOption, "the option url "+format, args...).
		WithHint("Write it as '%s', and give any password in the option password.", exampleURL)
}

// newServer leaves any fault in the options.
func newServer(d connector.Definition) *server {
	s := &server{settings: maps.Clone(urlDefaults), files: d.Files}
	if text := d.Options.Required("url", exampleURL); d.Options.Has("url") {
		d.Options.Fail(s.parseURL(text))
	}
	s.password = d.Options.String("password", s.password)
	return s
}

func (s *server) parseURL(text string) error {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Scheme != "postgres" && parsed.Scheme != "postgresql" || parsed.Fragment != "" {
		return badURL("is not a PostgreSQL URL") // The parser's message would quote a password.
	}
	parameters, err := url.ParseQuery(parsed.RawQuery)
	if err != nil {
		return badURL("has parameters that cannot be read")
	}
	s.password, _ = parsed.User.Password()
	s.settings["host"], s.settings["port"] = parsed.Hostname(), cmp.Or(parsed.Port(), s.settings["port"])
	s.settings["user"], s.settings["dbname"] = parsed.User.Username(), strings.TrimPrefix(parsed.Path, "/")
	for name := range parameters {
		if _, isKnown := urlDefaults[name]; !isKnown {
			return badURL("has the unknown parameter %q", name).Suggest(name, slices.Sorted(maps.Keys(urlDefaults)))
		}
		s.settings[name] = parameters.Get(name)
	}
	for _, name := range []string{"host", "user"} {
		if s.settings[name] == "" {
			return badURL("names no %s", name)
		}
	}
	if strings.Contains(s.settings["host"], ",") {
		return badURL("names more than one host")
	}
	if (s.settings["sslcert"] == "") != (s.settings["sslkey"] == "") {
		return badURL("needs both sslcert and sslkey, or neither")
	}
	s.settings["dbname"] = cmp.Or(s.settings["dbname"], s.settings["user"])
	if s.settings["sslmode"] == "require" && s.settings["sslrootcert"] != "" {
		s.settings["sslmode"] = "verify-ca" // As in libpq.
	}
	return nil
}

// config reads the certificates anew, as they may have been renewed.
func (s *server) config() (*pgconn.Config, error) {
	escape, text := strings.NewReplacer(`\`, `\\`, `'`, `\'`), ""
	for name, value := range s.settings {
		text += name + "='" + escape.Replace(value) + "' "
	}
	config, err := pgconn.ParseConfig(text + fixedSettings)
	if err != nil {
		message := err.Error()
		return nil, badURL("cannot be used: %s", strings.TrimPrefix(message[max(strings.LastIndex(message, "`: "), 0):], "`: "))
	}
	config.Password = s.password
	config.RuntimeParams = map[string]string{"application_name": s.settings["application_name"], "client_encoding": "UTF8"}
	err = s.addCertificates(config.TLSConfig)
	for _, fallback := range config.Fallbacks {
		err = cmp.Or(err, s.addCertificates(fallback.TLSConfig))
	}
	return config, err
}

func (s *server) addCertificates(config *tls.Config) error {
	if config == nil {
		return nil
	}
	file := func(name string) certs.File { return certs.File{Option: name, Path: s.settings[name]} }
	set := certs.Set{Files: s.files, CA: file("sslrootcert"), Cert: file("sslcert"), Key: file("sslkey")}
	if set.CA.Path == "system" { // libpq's word for the system's authorities.
		set.CA.Path = ""
	}
	return set.Apply(config, x509.NewCertPool())
}
