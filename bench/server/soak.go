//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// Every relation here is bounded by its keys, its retention, its watermark or its state_ttl, so the server should be too.
var soakSchema = []string{
	`CREATE STREAM events (account int, visitor bigint, note text, ts timestamptz, WATERMARK FOR ts AS ts - INTERVAL '10 seconds') WITH (retention = '1 minute')`,
	`CREATE TABLE accounts (id int PRIMARY KEY, region int, balance bigint)`,
	`INSERT INTO accounts SELECT i, i % 10, 0 FROM generate_series(0, 999) i`,
	`CREATE TABLE queue (id bigserial PRIMARY KEY, note text)`,
	`CREATE MATERIALIZED VIEW totals AS SELECT account, count(*) AS n FROM events GROUP BY account`,
	`CREATE MATERIALIZED VIEW regions AS SELECT region, sum(n) AS n, max(balance) FROM totals JOIN accounts ON id = account GROUP BY region`,
	`CREATE MATERIALIZED VIEW richest AS SELECT * FROM accounts ORDER BY balance DESC, id LIMIT 10`,
	`CREATE MATERIALIZED VIEW recent AS SELECT visitor, max(note) FROM events WHERE ts > now() - INTERVAL '20 seconds' GROUP BY visitor`,
	`CREATE MATERIALIZED VIEW waiting AS SELECT note, min(id) FROM queue GROUP BY note`,
	`CREATE SINK windows WITH (connector = 'file', path = 'windows', format = 'parquet') AS
		SELECT window_end, count(*) AS n, count(DISTINCT note) AS notes FROM TUMBLE(events, ts, INTERVAL '2 seconds') GROUP BY window_end EMIT AFTER WATERMARK`,
	`CREATE SINK visits WITH (connector = 'file', path = 'visits', format = 'csv') AS
		SELECT visitor, count(*) FROM events GROUP BY visitor, SESSION(ts, INTERVAL '5 seconds') EMIT AFTER WATERMARK`,
	`CREATE SINK repeats WITH (connector = 'file', path = 'repeats', format = 'json') AS
		SELECT a.visitor FROM events a JOIN events b ON a.note = b.note AND b.ts BETWEEN a.ts + INTERVAL '1 ms' AND a.ts + INTERVAL '3 seconds'`,
	`CREATE SINK regulars WITH (connector = 'file', path = 'regulars', format = 'json', state_ttl = '30 seconds') AS
		SELECT visitor FROM events GROUP BY visitor HAVING count(*) > 30`,
}

const soakBatch = 100

// soak is clients that each repeat one kind of work.
type soak struct {
	server  *server
	written atomic.Int64
}

// measureSoak fails on any error, on a wrong total, and if the server's use of anything is still growing at the end.
func measureSoak(*bench) error {
	port, err := freePort()
	if err != nil {
		return err
	}
	files, err := os.MkdirTemp("", "flowsql-bench")
	if err != nil {
		return err
	}
	page := fmt.Sprint("127.0.0.1:", port)
	return errors.Join(withData(func(s *server, dir string) error {
		if err := s.exec(soakSchema...); err != nil {
			return err
		}
		load := &soak{server: s}
		ctx, end := context.WithCancelCause(context.Background())
		var clients sync.WaitGroup
		for _, work := range []func(*pgconn.PgConn, int) error{load.append, load.append, load.change, load.read, load.visit, load.define} {
			clients.Go(func() { end(load.repeat(ctx, work)) })
		}
		samples, err := watchUsage(ctx, page, dir)
		end(nil)
		if clients.Wait(); err != nil {
			return err
		}
		return errors.Join(checkLevel(samples), load.checkTotals())
	}, "--http", page, "--files", files), os.RemoveAll(files))
}

func (k *soak) repeat(ctx context.Context, work func(*pgconn.PgConn, int) error) error {
	conn, err := k.server.connect()
	for turn, pace := 0, time.Tick(50*time.Millisecond); err == nil && ctx.Err() == nil; turn++ {
		err = work(conn, turn)
		<-pace
	}
	if err != nil {
		return err
	}
	return conn.Close(context.Background())
}

func send(conn *pgconn.PgConn, format string, args ...any) error {
	text := fmt.Sprintf(format, args...)
	if err := conn.Exec(context.Background(), text).Close(); err != nil {
		return fmt.Errorf("%s: %w", text, err)
	}
	return nil
}

// append brings ever new visitors, a second out of order at most.
func (k *soak) append(conn *pgconn.PgConn, turn int) error {
	k.written.Add(soakBatch)
	return send(conn, `INSERT INTO events SELECT floor(random() * 1000), %d + random() * 200, md5(floor(random() * 1e6)::text),
		now() - random() * INTERVAL '1 second' FROM generate_series(1, %d)`, turn*10, soakBatch)
}

func (*soak) change(conn *pgconn.PgConn, turn int) error {
	return send(conn, `BEGIN; UPDATE accounts SET balance = balance + 1 WHERE id %% 100 = %d;
		INSERT INTO queue (note) SELECT md5(random()::text) FROM generate_series(1, 20);
		DELETE FROM queue WHERE id < (SELECT max(id) - 2000 FROM queue); %s`, rand.N(100), []string{"COMMIT", "COMMIT", "ROLLBACK"}[turn%3])
}

func (*soak) read(conn *pgconn.PgConn, turn int) error {
	reads := []string{
		"SELECT * FROM accounts WHERE id = %d", "SELECT * FROM regions WHERE n > %d", "SELECT count(*) + %d AS c%[1]d FROM recent",
		"SELECT note FROM events WHERE account = %d %% 1000 ORDER BY ts DESC LIMIT 5", "SELECT * FROM flowsql.operators LIMIT %d",
	}
	return send(conn, reads[turn%len(reads)], turn)
}

// visit connects, starts things, makes a mistake, and drops the connection.
func (k *soak) visit(_ *pgconn.PgConn, turn int) error {
	conn, err := k.server.connect()
	if err != nil {
		return err
	}
	err = send(conn, `SET stream_start = 'latest'; CREATE TEMP TABLE scratch AS SELECT * FROM richest; PREPARE p AS SELECT %d;
		DECLARE c CURSOR FOR SELECT account, count(*) FROM events GROUP BY account EMIT CHANGES; FETCH ALL FROM c`, turn)
	if err == nil && turn%2 == 0 {
		err = send(conn, "BEGIN; INSERT INTO queue (note) VALUES ('abandoned')")
	} else if err == nil && send(conn, "SELECT 1 / (id - id) FROM accounts") == nil {
		err = errors.New("a division by zero had an answer")
	}
	return errors.Join(err, conn.Conn().Close())
}

func (*soak) define(conn *pgconn.PgConn, turn int) error {
	steps := []string{
		"CREATE TABLE t%d AS SELECT i, md5(i::text) FROM generate_series(1, 5000) i", "CREATE MATERIALIZED VIEW v%d AS SELECT i %% 7 AS k, max(md5) FROM t%[1]d GROUP BY 1",
		"DELETE FROM t%d WHERE i %% 2 = 0", "DROP TABLE t%d CASCADE",
	}
	const turnsPerStep = 5
	if turn%turnsPerStep != 0 {
		return nil
	}
	return send(conn, steps[turn/turnsPerStep%len(steps)], turn/turnsPerStep/len(steps))
}

func (k *soak) checkTotals() error {
	if err := k.server.exec("ADVANCE WATERMARK FOR events TO '9999-01-01'", "CHECKPOINT"); err != nil {
		return err
	}
	for _, from := range []string{"totals", "regions", "'windows/*.parquet'"} {
		if got, err := number(context.Background(), k.server.conn, "SELECT sum(n) FROM "+from); err != nil || got != k.written.Load() {
			return errors.Join(fmt.Errorf("%s counts %d of %d rows", from, got, k.written.Load()), err)
		}
	}
	if ill, err := number(context.Background(), k.server.conn, "SELECT count(error) FROM flowsql.queries"); err != nil || ill > 0 {
		return errors.Join(fmt.Errorf("%d queries have an error", ill), err)
	}
	show("Soak: rows, each once in two views and a sink", fmt.Sprint(k.written.Load()), "", "")
	return nil
}
