package settings

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

type parameter struct {
	name        string
	builtIn     string
	follows     string   // The parameter whose value it has until it is set.
	read        reader   // Nil if it cannot be changed.
	honoured    []string // If set, other valid values are refused as not supported.
	reported    bool
	description string // Empty if SHOW ALL leaves it out.
}

const (
	noEffect = "Accepted for clients that set it; has no effect."
	locale   = "C"
)

var (
	isolationLevels = []string{"read uncommitted", "read committed", "repeatable read"}
	readIsolation   = oneOf(append([]string{"serializable"}, isolationLevels...)...)
	readDuration    = durations.within(0, math.MaxInt32)
)

// parameters are by name in lower case.
var parameters = byName([]parameter{
	{name: "application_name", read: readLabel, reported: true, description: "The name by which the client goes."},
	{name: "array_nulls", builtIn: "on", read: readBool, honoured: []string{"on"}, description: "Whether NULL in an array's text is a null."},
	{name: "bytea_output", builtIn: "hex", read: oneOf("escape", "hex"), honoured: []string{"hex"}, description: "How bytea is shown."},
	{name: "check_function_bodies", builtIn: "on", read: readBool, description: noEffect},
	// SQL_ASCII asks for no conversion. It is what psql sends under the C locale.
	{name: "client_encoding", builtIn: "UTF8", read: readEncoding, honoured: []string{"UTF8", "SQL_ASCII"}, reported: true, description: "The client's character set."},
	{name: "client_min_messages", builtIn: "notice", read: readMessageLevel, description: "The least severe messages that the client gets."},
	{name: "DateStyle", builtIn: "ISO, MDY", read: readDateStyle, honoured: []string{"ISO, MDY"}, reported: true, description: "How dates are shown, and the order in which their fields are read."},
	{name: "default_table_access_method", builtIn: "heap", read: readText, honoured: []string{"heap"}, description: noEffect},
	{name: "default_tablespace", read: readText, honoured: []string{""}, description: noEffect},
	{name: "default_transaction_deferrable", builtIn: "off", read: readBool, description: noEffect},
	{name: "default_transaction_isolation", builtIn: "read committed", read: readIsolation, honoured: isolationLevels, description: "The isolation level of new transactions."},
	{name: "default_transaction_read_only", builtIn: "off", read: readBool, reported: true, description: "Whether new transactions are read-only."},
	{name: "escape_string_warning", builtIn: "on", read: readBool, description: noEffect},
	{name: "extra_float_digits", builtIn: "1", read: counts.within(-15, 3), honoured: []string{"1", "2", "3"}, description: "Above zero, floats are shown in the fewest digits that read back exactly."},
	{name: "flowsql.catch_up", builtIn: "on", read: readBool, description: "Whether a read of the monitoring relations brings unread queries up to date."},
	{name: "idle_in_transaction_session_timeout", builtIn: "0", read: readDuration, honoured: []string{"0"}, description: "How long a transaction may be idle; 0 is no limit."},
	{name: "idle_session_timeout", builtIn: "0", read: readDuration, honoured: []string{"0"}, description: "How long a connection may be idle; 0 is no limit."},
	{name: "in_hot_standby", builtIn: "off", reported: true, description: "Whether the server is a standby."},
	{name: "integer_datetimes", builtIn: "on", reported: true, description: "Whether times are held as integers."},
	{name: "IntervalStyle", builtIn: "postgres", read: oneOf("postgres", "postgres_verbose", "sql_standard", "iso_8601"), honoured: []string{"postgres"}, reported: true, description: "How intervals are shown."},
	{name: "is_superuser", builtIn: "on", reported: true},
	{name: "jit", builtIn: "off", read: readBool, description: noEffect},
	{name: "lc_collate", builtIn: locale, description: "The locale by which text is sorted."},
	{name: "lc_ctype", builtIn: locale, description: "The locale by which characters are classified."},
	{name: "lc_messages", builtIn: locale, read: readText, honoured: []string{locale}, description: "The language of messages."},
	{name: "lc_monetary", builtIn: locale, read: readText, honoured: []string{locale}, description: "The locale in which amounts of money are formatted."},
	{name: "lc_numeric", builtIn: locale, read: readText, honoured: []string{locale}, description: "The locale in which numbers are formatted."},
	{name: "lc_time", builtIn: locale, read: readText, honoured: []string{locale}, description: "The locale in which dates and times are formatted."},
	{name: "lock_timeout", builtIn: "0", read: readDuration, description: "Has no effect, since no statement waits for a lock."},
	{name: "max_identifier_length", builtIn: "63", description: "The most bytes in a name."},
	{name: "max_index_keys", builtIn: "32", description: "The most columns in a key, as clients are told."},
	{name: "password_encryption", builtIn: "scram-sha-256", read: oneOf("md5", "scram-sha-256"), honoured: []string{"scram-sha-256"}, description: "How passwords are stored."},
	{name: "role", builtIn: "none", read: readText},
	{name: "row_security", builtIn: "on", read: readBool, description: noEffect},
	{name: "search_path", builtIn: `"$user", public`, read: readNames, description: "The schemas in which an unqualified name is looked for."},
	{name: "server_encoding", builtIn: "UTF8", reported: true, description: "The server's character set."},
	{name: "server_version", builtIn: "15.0", reported: true, description: "The version of PostgreSQL that FlowSQL follows."},
	{name: "server_version_num", builtIn: "150000", description: "The same version, as an integer."},
	{name: "session_authorization", read: readText, reported: true},
	{name: "standard_conforming_strings", builtIn: "on", read: readBool, honoured: []string{"on"}, reported: true, description: "Whether a backslash in '...' is an ordinary character."},
	{name: "statement_timeout", builtIn: "0", read: readDuration, description: "How long a statement may run; 0 is no limit."},
	{name: "stream_start", builtIn: "earliest", read: oneOf("earliest", "latest"), description: "Where in a stream a new continuous query starts."},
	{name: "synchronize_seqscans", builtIn: "on", read: readBool, description: noEffect},
	{name: "TimeZone", builtIn: "UTC", read: readZone, reported: true, description: "The zone in which timestamps are shown and read."},
	{name: "transaction_deferrable", follows: "default_transaction_deferrable", read: readBool, description: noEffect},
	{name: "transaction_isolation", follows: "default_transaction_isolation", read: readIsolation, honoured: isolationLevels, description: "The isolation level of this transaction."},
	{name: "transaction_read_only", follows: "default_transaction_read_only", read: readBool, description: "Whether this transaction is read-only."},
	{name: "work_mem", builtIn: "4MB", read: sizes.within(64, math.MaxInt32), description: noEffect},
	{name: "xmloption", builtIn: "content", read: oneOf("content", "document"), description: noEffect},
})

func byName(list []parameter) map[string]parameter {
	index := make(map[string]parameter, len(list))
	for _, p := range list {
		index[strings.ToLower(p.name)] = p
	}
	return index
}

// isCustom reports whether a name is one that applications may make up.
func isCustom(name string) bool {
	_, isKnown := parameters[name]
	return !isKnown && strings.Contains(name, ".")
}

// changeable returns the parameter that SET or RESET names.
func changeable(name string) (parameter, error) {
	p, known := parameters[name]
	switch {
	case isCustom(name):
		return parameter{name: name, read: readText}, nil
	case !known:
		return p, unrecognized(name)
	case p.read == nil:
		return p, sqlerr.New(sqlerr.CantChangeRuntimeParam, `parameter "%s" cannot be changed`, p.name)
	}
	return p, nil
}

func unrecognized(name string) error {
	return sqlerr.New(sqlerr.UndefinedObject, `unrecognized configuration parameter "%s"`, name).
		Suggest(name, slices.Sorted(maps.Keys(parameters)))
}
