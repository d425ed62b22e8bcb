package main

import (
	"errors"
	"net"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/web"
)

const defaultPageAddress = "127.0.0.1:8433"

// startPage serves the monitoring page on HOST:PORT. Stop it before the engine closes.
func startPage(engine *flowsql.Engine, address string, options web.Options) (url string, stop func() error, err error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return "", nil, err
	}
	server, served := web.NewServer(engine, options), make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	scheme := "http"
	if options.TLS != nil {
		scheme = "https"
	}
	return scheme + "://" + listener.Addr().String() + "/", func() error { return errors.Join(server.Close(), <-served) }, nil
}
