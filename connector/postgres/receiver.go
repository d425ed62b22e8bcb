package postgres

import (
	"context"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/flowsql/flowsql/connector/internal/wait"
)

// receiver is a replication connection. One goroutine reads ahead a bounded amount, and another
// tells the server that it is alive, however long the messages take to apply.
type receiver struct {
	conn
	blocks chan [][]byte // Of messages that arrived together. It is closed after err is set.
	err    error

	confirmed atomic.Uint64
	report    chan struct{}
	cancel    context.CancelFunc
	running   sync.WaitGroup
}

const (
	blockSize      = 256 << 10
	blocksAhead    = 32
	statusInterval = 500 * time.Millisecond
)

func (m *mirror) receive(ctx context.Context, from pglogrepl.LSN) (*receiver, error) {
	c, err := m.server.connect(ctx, replication)
	if err != nil {
		return nil, err
	}
	options := pglogrepl.StartReplicationOptions{PluginArgs: []string{"proto_version '1'", "publication_names " + literal(quote(m.publication))}}
	if err := pglogrepl.StartReplication(ctx, c.pg, m.slot, from, options); err != nil {
		c.close()
		return nil, translate(err)
	}
	r := &receiver{conn: c, blocks: make(chan [][]byte, blocksAhead), report: make(chan struct{}, 1)}
	r.confirm(from)
	ctx, r.cancel = context.WithCancel(ctx)
	r.running.Go(func() { r.sendStatus(ctx) })
	r.running.Go(func() {
		defer close(r.blocks)
		r.err = translate(r.readAhead(ctx))
	})
	return r, nil
}

func (r *receiver) readAhead(ctx context.Context) error {
	var block [][]byte
	var memory []byte
	for size, wire := 0, r.pg.Frontend(); ; {
		message, err := wire.Receive()
		switch message := message.(type) {
		case nil:
			return err
		case *pgproto3.ErrorResponse:
			return pgconn.ErrorResponseToPgError(message)
		case *pgproto3.CopyDone, *pgproto3.CommandComplete:
			return io.EOF
		case *pgproto3.CopyData:
			if cap(memory)-len(memory) < len(message.Data) {
				memory = make([]byte, 0, max(blockSize, len(message.Data)))
			}
			memory = append(memory, message.Data...)
			block, size = append(block, memory[len(memory)-len(message.Data):]), size+len(message.Data)
		}
		if size >= blockSize || block != nil && wire.ReadBufferLen() == 0 {
			select {
			case r.blocks <- block:
				block, size = nil, 0
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
}

// sendStatus leaves a broken connection for the reader to report.
func (r *receiver) sendStatus(ctx context.Context) {
	ticker := time.NewTicker(statusInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-r.report:
		case <-ctx.Done():
			return
		}
		if pglogrepl.SendStandbyStatusUpdate(ctx, r.pg, pglogrepl.StandbyStatusUpdate{WALWritePosition: pglogrepl.LSN(r.confirmed.Load())}) != nil {
			return
		}
	}
}

// confirm lets the server forget what comes before the position.
func (r *receiver) confirm(at pglogrepl.LSN) {
	r.confirmed.Store(uint64(at))
	wait.Wake(r.report)
}

func (r *receiver) stop() {
	r.cancel()
	_ = r.pg.Conn().Close() // Only to wake the goroutines.
	r.running.Wait()
	r.close()
}
