package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/internal/client"
	"github.com/flowsql/flowsql/internal/shell"
	"github.com/flowsql/flowsql/pgwire"
	"github.com/flowsql/flowsql/web"
)

//go:embed demo.sql
var demoRelations string

var demoQueries = []web.Suggestion{{
	Title: "Watch each window's pane go from early to on time to late",
	SQL: `SELECT window_start::time, sum(points) AS points, pane_timing() AS pane
FROM TUMBLE(scores, ts, INTERVAL '2 seconds')
GROUP BY window_start, window_end
ORDER BY window_start DESC LIMIT 6
EMIT AFTER WATERMARK EARLY EVERY '0.25 seconds' ALLOWED LATENESS '10 seconds';`,
}, {
	Title: "Follow a leaderboard, which a materialized view keeps current",
	SQL:   `SELECT * FROM leaderboard ORDER BY points DESC LIMIT 4 EMIT CHANGES;`,
}, {
	Title: "Count each second's clicks, once the watermark says that all are in",
	SQL: `SELECT window_end, count(*) AS clicks, round(avg(ms)) AS mean_ms
FROM TUMBLE(clicks, ts, INTERVAL '1 second')
GROUP BY window_start, window_end
EMIT AFTER WATERMARK;`,
}}

type demoCommand struct {
	port, pagePort uint16
	steps          []step
	engine         flowsql.Options
}

func newDemoCommand() *cobra.Command {
	d := &demoCommand{}
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Try FlowSQL on live generated streams",
		Long: `Start live generated streams, views of them, the monitoring page, a server for psql,
and the REPL, which suggests three queries.

All of it is in memory, and ends with the REPL. It listens only on loopback, and takes
a free port in place of one that is in use. With -c, or with a script on standard
input, it runs that in place of the REPL.`,
		Example: `  flowsql demo
  flowsql demo -c "SELECT * FROM scores LIMIT 5 EMIT CHANGES"`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return d.run(cmd.Context()) },
	}
	cmd.Flags().Uint16Var(&d.port, "port", 5433, "serve PostgreSQL's protocol on `PORT`; 0 picks a free one")
	cmd.Flags().Uint16Var(&d.pagePort, "http-port", 8433, "serve the page on `PORT`; 0 picks a free one")
	addCommandFlag(cmd, &d.steps)
	addEngineFlags(cmd, &d.engine)
	return cmd
}

func (d *demoCommand) run(ctx context.Context) (err error) {
	engine, err := flowsql.Open(d.engine)
	if err != nil {
		return err
	}
	defer closeInto(&err, engine.Close)
	if err := createDemoRelations(ctx, engine); err != nil {
		return err
	}

	pageListener, err := listenAtOrFree(d.pagePort)
	if err != nil {
		return err
	}
	page := web.NewServer(engine, web.Options{Suggestions: demoQueries})
	defer closeInto(&err, serveMeanwhile(page, pageListener))
	listener, err := listenAtOrFree(d.port)
	if err != nil {
		return err
	}
	defer closeInto(&err, serveMeanwhile(pgwire.NewServer(engine, pgwire.Options{}), listener))

	fmt.Fprintf(os.Stderr, `FlowSQL demo. The streams scores and clicks are live, and \d lists the rest.

  Page  http://%s/
  psql  postgres://%s/flowsql

`, pageListener.Addr(), listener.Addr())
	ctx, steps, release := orStdin(ctx, d.steps, demoSession())
	defer release()
	// Only the person at the terminal may touch files, since anyone on the machine can reach the ports.
	return runSteps(ctx, steps, "table", func(options client.Options) (client.Conn, error) {
		return client.Attach(engine, file.Anywhere(""), options)
	})
}

func createDemoRelations(ctx context.Context, engine *flowsql.Engine) error {
	conn, err := client.Attach(engine, file.Nowhere(), client.Options{})
	if err != nil {
		return err
	}
	return errors.Join(conn.Run(ctx, demoRelations, client.Discard{}), conn.Close())
}

func demoSession() (session shell.Session) {
	var greeting strings.Builder
	greeting.WriteString("Type a number and press Enter to run a query. Ctrl-C stops it.\n\n")
	for i, query := range demoQueries {
		fmt.Fprintf(&greeting, "  %d  %s\n", i+1, query.Title)
		session.Shortcuts = append(session.Shortcuts, query.SQL)
	}
	session.Greeting = greeting.String() + "\n"
	return session
}

// listenAtOrFree listens on a port of loopback, or on a free one if that can't be had.
func listenAtOrFree(port uint16) (net.Listener, error) {
	if listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port)); err == nil {
		return listener, nil
	}
	return net.Listen("tcp", "127.0.0.1:0")
}

type server interface {
	Serve(net.Listener) error
	Close() error
}

func serveMeanwhile(s server, listener net.Listener) (stop func() error) {
	served := make(chan error, 1)
	go func() { served <- s.Serve(listener) }()
	return func() error { return errors.Join(s.Close(), <-served) }
}

// closeInto keeps the first error.
func closeInto(err *error, closer func() error) {
	if closeErr := closer(); *err == nil {
		*err = closeErr
	}
}
