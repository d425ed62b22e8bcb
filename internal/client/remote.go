package client

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql"
	"github.com/flowsql/flowsql/sql/ast"
)

const (
	connectTimeout = 15 * time.Second
	// A request to cancel is lost if it overtakes its statement, so it is repeated.
	cancelInterval = 250 * time.Millisecond
	// cancelPatience is how long a server may ignore those requests before the connection is given up.
	cancelPatience = 10 * time.Second
)

// remote speaks the simple query protocol itself, because pgconn's readers
// can't follow a statement that turns out to be a COPY.
type remote struct {
	conn    *pgconn.PgConn
	options Options
	lost    bool
	// continuous says of each cursor that has been declared whether its query has EMIT.
	continuous map[string]bool
}

// Dial connects to a FlowSQL or PostgreSQL server, given a URL or libpq's keywords.
func Dial(ctx context.Context, url string, options Options) (Conn, error) {
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "%v", err).
			WithHint("A URL looks like postgres://127.0.0.1:5433/flowsql.")
	}
	config.Database = cmp.Or(config.Database, "flowsql")
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "flowsql"
	}
	config.RuntimeParams["client_encoding"] = "UTF8"
	maps.Copy(config.RuntimeParams, options.Settings)
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil && connectionError(err).Code == sqlerr.InvalidPassword && config.Password == "" && options.AskPassword != nil {
		if config.Password, err = options.AskPassword(config.User); err != nil {
			return nil, err
		}
		conn, err = pgconn.ConnectConfig(ctx, config)
	}
	if errors.Is(err, syscall.ECONNREFUSED) {
		return nil, connectionError(err).WithHint("Start the server with flowsql serve, or check the host and the port. FlowSQL's is 5433 by default.")
	} else if err != nil {
		return nil, connectionError(err)
	}
	return &remote{conn: conn, options: options, continuous: map[string]bool{}}, nil
}

func (r *remote) Run(ctx context.Context, text string, to Receiver) error {
	if err := ctx.Err(); err != nil {
		return sqlerr.From(err)
	}
	if err := checkSendable(text); err != nil {
		return err
	}
	retracts := r.retracts(ctx, text)
	if err := r.send(&pgproto3.Query{String: text}); err != nil {
		return err
	}
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	defer r.cancelWhenDone(ctx)()
	return (&exchange{remote: r, ctx: ctx, abandon: abandon, text: text, to: to, retracts: retracts}).run()
}

// cancelWhenDone has the server stop the statement once ctx is done. The function that it
// returns ends the watch and waits for a request under way, which would hit the next statement.
func (r *remote) cancelWhenDone(ctx context.Context) (stop func()) {
	finished, stopped := make(chan struct{}), make(chan struct{})
	unwatch := context.AfterFunc(ctx, func() {
		defer close(stopped)
		patience, release := context.WithTimeout(context.Background(), cancelPatience)
		defer release()
		for {
			_ = r.conn.CancelRequest(patience) // One that fails is repeated like one that is lost.
			select {
			case <-finished:
				return
			case <-patience.Done():
				_ = r.conn.Conn().Close()
				return
			case <-time.After(cancelInterval):
			}
		}
	})
	return func() {
		close(finished)
		if !unwatch() {
			<-stopped
		}
	}
}

func (r *remote) send(message pgproto3.FrontendMessage) error {
	r.conn.Frontend().Send(message)
	if err := r.conn.Frontend().Flush(); err != nil {
		return r.lose(err)
	}
	return nil
}

func (r *remote) lose(cause error) error {
	r.lost = true
	if _, fromServer := errors.AsType[*pgconn.PgError](cause); fromServer {
		return connectionError(cause)
	}
	return sqlerr.New(sqlerr.ConnectionFailure, "the connection to the server was lost").WithDetail("%v", cause)
}

func connectionError(err error) *sqlerr.Error {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return fromServer(refusal, "")
	}
	return sqlerr.New(sqlerr.ConnectionFailure, "%v", err)
}

// fromServer converts an error about text, whose position the protocol counts in characters.
func fromServer(e *pgconn.PgError, text string) *sqlerr.Error {
	converted := &sqlerr.Error{Code: sqlerr.Code(e.Code), Message: e.Message, Detail: e.Detail, Hint: e.Hint, Where: e.Where}
	if e.Position <= 0 || text == "" {
		return converted
	}
	characters := int32(0)
	for offset := range text {
		if characters++; characters == e.Position {
			return converted.At(offset + 1)
		}
	}
	return converted.At(len(text) + 1)
}

func (r *remote) Status() flowsql.Status { return flowsql.Status(r.conn.TxStatus()) }

func (r *remote) Lost() bool { return r.lost }

func (r *remote) Close() error {
	ctx, release := context.WithTimeout(context.Background(), cancelPatience)
	defer release()
	err := r.conn.Close(ctx)
	<-r.conn.CleanupDone()
	if r.lost {
		return nil
	}
	return err
}

// retracts asks for the plan of a continuous query, since the protocol doesn't say whether rows can be withdrawn.
func (r *remote) retracts(ctx context.Context, text string) bool {
	if !r.options.FindsRetractions || !strings.Contains(strings.ToLower(text), "emit") {
		return false
	}
	statements, err := sql.Parse(text)
	if err != nil || len(statements) != 1 {
		return false
	}
	if query, ok := statements[0].(*ast.Query); !ok || query.Emit == nil {
		return false
	}
	defer func(options Options) { r.options = options }(r.options)
	r.options.OnNotice = nil // The query itself gives them again, and any error too.
	plan, err := Ask(ctx, r, "EXPLAIN "+text)
	return err == nil && len(plan) > 0 && len(plan[0]) > 0 && strings.HasSuffix(plan[0][0], "; retracting")
}

// checkSendable refuses a NUL, at which a server would take the text to end.
func checkSendable(text string) error {
	if at := strings.IndexByte(text, 0); at >= 0 {
		return sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": 0x00`).At(at + 1)
	}
	return nil
}
