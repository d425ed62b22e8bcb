package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/internal/client"
	"github.com/flowsql/flowsql/pgwire"
	"github.com/flowsql/flowsql/web"
)

// spareProcessors is about how many heavy queries can run before a light one has to wait for Go to preempt them.
const spareProcessors = 6

type serveCommand struct {
	address           string
	page              pageFlag
	filesDir          string
	certFile, keyFile string
	steps             []step
	engine            flowsql.Options
}

func newServeCommand() *cobra.Command {
	s := &serveCommand{}
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve PostgreSQL's protocol, and the monitoring page",
		Long: `Serve PostgreSQL's protocol and the monitoring page until a signal to stop. The database
is named flowsql, and is held in memory unless --data names a directory.

FLOWSQL_PASSWORD sets the password of the admin, flowsql, and makes every client log in with
a password. Without it any name gets in, so the server listens only on loopback.`,
		Example: `  flowsql serve --files data -f init.sql
  psql -h 127.0.0.1 -p 5433 flowsql`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s.page.isGiven = cmd.Flags().Changed("http")
			return s.run(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&s.address, "listen", "127.0.0.1:5433", "listen on `HOST:PORT`; port 0 picks a free one")
	flags.StringVar(&s.filesDir, "files", "", "let an admin's SQL touch the files under `DIR`, where relative paths start (default none)")
	flags.StringVar(&s.certFile, "tls-cert", "", "offer TLS with the certificate chain in the PEM `FILE`")
	flags.StringVar(&s.keyFile, "tls-key", "", "the PEM `FILE` with the certificate's private key")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	addFileFlag(cmd, &s.steps, "run the SQL in `FILE` before serving; may be repeated")
	flags.StringVar(&s.page.address, "http", defaultPageAddress, "serve the monitoring page, /metrics and /healthz on `HOST:PORT`, or off")
	addEngineFlags(cmd, &s.engine)
	addDataFlags(cmd, &s.engine)
	return cmd
}

func (s *serveCommand) run(ctx context.Context) (err error) {
	ctx, release := untilSignal(ctx)
	defer release()
	s.engine.Password = os.Getenv("FLOWSQL_PASSWORD")
	address, err := listenAddress(s.address, s.engine.Password != "")
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	pageAddress, err := s.page.resolve(s.engine.Password != "")
	if err != nil {
		return fmt.Errorf("--http: %w", err)
	}
	encryption, err := s.tlsConfig()
	if err != nil {
		return err
	}
	files := file.Nowhere()
	if s.filesDir != "" {
		if files, err = file.Under(s.filesDir); err != nil {
			return err
		}
	}
	s.engine.Files, s.engine.OnTrouble = files, func(trouble *flowsql.Error) { log.Print(trouble.Message) }
	engine, err := flowsql.Open(s.engine)
	if err != nil {
		return err
	}
	defer closeInto(&err, engine.Close)
	// Go notices a message only when a processor is free, so heavy queries must not hold them all. The engine has chosen its threads.
	runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + spareProcessors)
	err = runSteps(ctx, s.steps, "table", func(options client.Options) (client.Conn, error) {
		return client.Attach(engine, files, options)
	})
	if err != nil {
		return err
	}
	// The port opens last, so whoever waits for it finds the relations there.
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return cannotListen("--listen", err)
	}
	pageListener, news, err := s.page.listen(pageAddress, encryption != nil)
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	if pageListener != nil {
		defer closeInto(&err, serveMeanwhile(web.NewServer(engine, web.Options{Files: files, TLS: encryption}), pageListener))
	}
	if !address.IP.IsLoopback() && encryption == nil {
		news += "warning: without --tls-cert and --tls-key, queries and rows cross the network unencrypted\n"
	}
	// It is one write, since a script may close the pipe after the first line.
	fmt.Fprintf(os.Stderr, "listening on postgres://%s/flowsql\n%s", listener.Addr(), news)
	return serveUntilDone(ctx, pgwire.NewServer(engine, pgwire.Options{Files: files, TLS: encryption}), listener)
}

func serveUntilDone(ctx context.Context, server *pgwire.Server, listener net.Listener) error {
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	select {
	case err := <-served:
		return errors.Join(err, server.Close())
	case <-ctx.Done():
		err := server.Close()
		<-served
		return err
	}
}

// tlsConfig returns nil if there is no certificate.
func (s *serveCommand) tlsConfig() (*tls.Config, error) {
	if s.certFile == "" && s.keyFile == "" {
		return nil, nil
	}
	certificate, err := tls.LoadX509KeyPair(s.certFile, s.keyFile)
	if err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}, nil
}

func cannotListen(flag string, err error) error {
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("%w\nStop the program that has this port, or choose another with %s HOST:PORT; port 0 picks a free one", err, flag)
	}
	return fmt.Errorf("%s: %w", flag, err)
}

func listenAddress(text string, hasPassword bool) (*net.TCPAddr, error) {
	address, err := net.ResolveTCPAddr("tcp", text)
	if err != nil {
		return nil, fmt.Errorf("%w; write HOST:PORT, with a host such as 127.0.0.1", err)
	}
	if !address.IP.IsLoopback() && !hasPassword {
		return nil, fmt.Errorf("%s is open to other machines, and the server has no password; set FLOWSQL_PASSWORD, or use 127.0.0.1:%d",
			text, address.Port)
	}
	return address, nil
}
