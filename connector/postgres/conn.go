package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/flowsql/flowsql/connector"
)

// patience bounds a look at the catalog, so that a server that has vanished is noticed.
const patience = time.Minute

// PostgreSQL's SQLSTATEs, beyond those of the package connector.
const (
	undefinedTable    connector.Code = "42P01"
	undefinedColumn   connector.Code = "42703"
	datatypeMismatch  connector.Code = "42804"
	noUniqueIndex     connector.Code = "42P10"
	notNullViolation  connector.Code = "23502"
	uniqueViolation   connector.Code = "23505"
	noPrivilege       connector.Code = "42501"
	protocolViolation connector.Code = "08P01"
)

// conn is a connection whose errors have a SQLSTATE.
type conn struct{ pg *pgconn.PgConn }

type protocol bool

const ordinary, replication protocol = false, true

// sessionSettings make the text of values exact, and the same whatever the role's or the database's defaults.
const sessionSettings = `SET DateStyle = 'ISO, MDY'; SET IntervalStyle = postgres; SET TimeZone = 'UTC'; SET extra_float_digits = 3;
	SET bytea_output = hex; SET standard_conforming_strings = on; SET default_transaction_isolation = 'read committed'`

func (s *server) connect(ctx context.Context, p protocol) (conn, error) {
	config, err := s.config()
	if err != nil {
		return conn{}, err
	}
	if p == replication {
		config.RuntimeParams["replication"] = "database"
	}
	pg, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return conn{}, translate(err)
	}
	c := conn{pg}
	if _, err := c.exec(ctx, sessionSettings); err != nil {
		c.close()
		return conn{}, err
	}
	return c, nil
}

func (c conn) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = c.pg.Close(ctx) // The server rolls back whatever is open, even if it is not told.
}

// exec runs statements, and returns how many rows the last one touched.
func (c conn) exec(ctx context.Context, statements string) (int64, error) {
	results, err := c.pg.Exec(ctx, statements).ReadAll()
	if err != nil {
		return 0, translate(err)
	}
	return results[len(results)-1].CommandTag.RowsAffected(), nil
}

// get runs a query that gives one JSON value, or no row.
func (c conn) get(ctx context.Context, into any, query string, parameters ...string) (found bool, err error) {
	values := make([][]byte, len(parameters))
	for i, parameter := range parameters {
		values[i] = append([]byte{}, parameter...)
	}
	result := c.pg.ExecParams(ctx, query, values, nil, nil, nil).Read()
	if result.Err != nil || len(result.Rows) == 0 {
		return false, translate(result.Err)
	}
	return true, json.Unmarshal(result.Rows[0][0], into)
}

// translate gives an error of the client's, or nil, the server's SQLSTATE. Without one, the connection has failed.
func translate(err error) error {
	if err == nil {
		return nil
	}
	if refusal, isRefusal := errors.AsType[*pgconn.PgError](err); isRefusal {
		return &connector.Error{Code: connector.Code(refusal.Code), Message: "PostgreSQL: " + refusal.Message, Detail: refusal.Detail, Hint: refusal.Hint}
	}
	return connector.Errorf(connector.Unreachable, "PostgreSQL cannot be reached: %s", strings.Join(strings.Fields(err.Error()), " "))
}

func codeOf(err error) connector.Code {
	if known, isKnown := errors.AsType[*connector.Error](err); isKnown {
		return known.Code
	}
	return ""
}

// withHint adds a hint to an error that has the code.
func withHint(err error, code connector.Code, hint string) error {
	if known, isKnown := errors.AsType[*connector.Error](err); isKnown && known.Code == code {
		return known.WithHint("%s", hint)
	}
	return err
}

func quote(name string) string   { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func quoteAll(names []string) string { return joinEach(names, ", ", quote) }

func joinEach(names []string, separator string, spell func(string) string) string {
	parts := make([]string, len(names))
	for i, name := range names {
		parts[i] = spell(name)
	}
	return strings.Join(parts, separator)
}
