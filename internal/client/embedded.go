package client

import (
	"context"
	"errors"
	"io"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/vector"
)

type embedded struct {
	conn  *flowsql.Conn
	owned *flowsql.Engine // Nil if the engine outlives the connection.
}

// Embed starts an engine that lasts as long as the returned connection, and shares its clock.
func Embed(engineOptions flowsql.Options, files file.Access, options Options) (Conn, error) {
	engineOptions.Files = files
	engine, err := flowsql.Open(engineOptions)
	if err != nil {
		return nil, err
	}
	conn, err := engine.Connect(options.forEngine(files, true))
	if err != nil {
		return nil, errors.Join(err, engine.Close())
	}
	return &embedded{conn: conn, owned: engine}, nil
}

// Attach connects to an engine that others use too, so ADVANCE CLOCK leaves the engine's clock alone.
func Attach(engine *flowsql.Engine, files file.Access, options Options) (Conn, error) {
	conn, err := engine.Connect(options.forEngine(files, false))
	if err != nil {
		return nil, err
	}
	return &embedded{conn: conn}, nil
}

func (o Options) forEngine(files file.Access, sharesClock bool) flowsql.ConnOptions {
	return flowsql.ConnOptions{
		Settings:    o.Settings,
		Files:       files,
		SharesClock: sharesClock,
		OnNotice:    o.notify,
		OnProgress:  o.OnProgress,
		Runner:      o.Runner,
		CopyIn:      func(context.Context, int, bool) (io.Reader, error) { return o.copyData() },
	}
}

func (e *embedded) Run(ctx context.Context, text string, to Receiver) error {
	statements, err := e.conn.Parse(text)
	if err != nil {
		return err
	}
	grouped := len(statements) > 1
	for _, statement := range statements {
		if grouped {
			e.conn.BeginGroup()
		}
		if err = e.execute(ctx, statement, to); err != nil {
			e.conn.Fail() // The error may be the receiver's, of which the engine knows nothing.
			break
		}
	}
	if grouped {
		if commitErr := e.conn.EndGroup(); err == nil {
			return commitErr
		}
	}
	return err
}

func (e *embedded) execute(ctx context.Context, statement *flowsql.Statement, to Receiver) error {
	result, err := e.conn.Execute(ctx, statement, nil)
	if err != nil {
		return err
	}
	defer result.Close()
	deliver := to.Rows
	switch {
	case result.Copy != nil:
		deliver = func(batch *vector.Batch) error {
			data, _, err := result.Copy.Encode(batch)
			if err != nil {
				return err
			}
			return to.Copy(data)
		}
		if header := result.Copy.Header(); header != nil {
			err = to.Copy(header)
		}
	case result.Columns != nil:
		err = to.Start(Header{Columns: result.Columns, Zone: e.conn.Zone(), Continuous: result.Continuous, Retracts: result.Retracts})
	}
	for err == nil {
		var batch *vector.Batch
		if batch, err = result.Next(ctx); errors.Is(err, io.EOF) {
			return end(result, to)
		}
		if err == nil && batch.Rows > 0 {
			err = deliver(batch)
		}
	}
	return err
}

func end(result *flowsql.Result, to Receiver) error {
	if result.Copy != nil && result.Copy.IsBinary() {
		if err := to.Copy(result.Copy.Trailer()); err != nil {
			return err
		}
	}
	return to.End(result.Tag())
}

// Finish waits for the sinks of an engine that ends with its connection, as CHECKPOINT does. On any other it does nothing.
func Finish(ctx context.Context, conn Conn) error {
	if e, ok := conn.(*embedded); ok && e.owned != nil {
		return e.owned.Checkpoint(ctx)
	}
	return nil
}

func (e *embedded) Status() flowsql.Status { return e.conn.Status() }

func (e *embedded) Lost() bool { return false }

func (e *embedded) Close() error {
	err := e.conn.Close()
	if e.owned != nil {
		err = errors.Join(err, e.owned.Close())
	}
	return err
}
