package crash

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	writerCount  = 4
	accountsEach = 100
)

// writer is a client. It alone changes its accounts, so it knows what they must hold.
type writer struct {
	number int
	random *rand.Rand
	begun  int64

	events   map[int64]int   // How many rows each write has added.
	tickets  map[int64]int64 // The serial id of each write that took one.
	accounts map[int]int
	inDoubt  *write // Sent, and not acknowledged.

	acknowledged, doubts, doubtsKept int
}

// write is one transaction.
type write struct {
	id        int64
	events    [][]any
	hasTicket bool
	ticket    int64
	accounts  map[int]int // As it leaves them.
}

var errBrokenPromise = errors.New("a promise is broken")

// run writes events of the minute that begins at a time, until the server is gone. It returns any other error.
func (w *writer) run(ctx context.Context, url string, minute time.Time) error {
	conn, err := pgx.Connect(ctx, url)
	if err == nil {
		defer func() { _ = conn.Close(ctx) }() // The other end is dead.
		err = w.resolve(ctx, conn)
	}
	for err == nil {
		if err = w.send(ctx, conn, w.begin(), minute); err == nil {
			w.acknowledged++
			w.keep()
		}
	}
	if _, isRefusal := errors.AsType[*pgconn.PgError](err); isRefusal || errors.Is(err, errBrokenPromise) {
		return fmt.Errorf("writer %d: %w", w.number, err)
	}
	return nil
}

func (w *writer) begin() *write {
	w.begun++
	w.inDoubt = &write{id: w.begun*writerCount + int64(w.number), accounts: maps.Clone(w.accounts)}
	return w.inDoubt
}

func (w *writer) keep() {
	next := w.inDoubt
	if w.accounts, w.inDoubt = next.accounts, nil; len(next.events) > 0 {
		w.events[next.id] = len(next.events)
	}
	if next.hasTicket {
		w.tickets[next.id] = next.ticket
	}
}

func (w *writer) send(ctx context.Context, conn *pgx.Conn, next *write, minute time.Time) error {
	switch kind := w.random.IntN(200); {
	case kind == 0:
		return copyEvents(ctx, conn, w.addEvents(next, minute, 1000+w.random.IntN(2000))) // Enough for a block of their own.
	case kind < 20:
		return copyEvents(ctx, conn, w.addEvents(next, minute, 1+w.random.IntN(20)))
	case kind < 50:
		return insertEvents(ctx, conn, w.addEvents(next, minute, 2+w.random.IntN(4)))
	case kind < 100:
		return insertEvents(ctx, conn, w.addEvents(next, minute, 1))
	case kind < 140:
		return w.changeAccounts(ctx, conn, next)
	case kind < 160:
		return takeTicket(ctx, conn, next)
	}
	events := w.addEvents(next, minute, 3)
	return pgx.BeginFunc(ctx, conn, func(pgx.Tx) error {
		return errors.Join(insertEvents(ctx, conn, events[:1]), w.changeAccounts(ctx, conn, next), takeTicket(ctx, conn, next), copyEvents(ctx, conn, events[1:]))
	})
}

func (w *writer) addEvents(next *write, minute time.Time, count int) [][]any {
	for part := range count {
		at := minute.Add(time.Duration(w.random.IntN(60_000)) * time.Millisecond)
		next.events = append(next.events, []any{next.id, part, w.random.IntN(writerCount * accountsEach), w.random.IntN(1000), at})
	}
	return next.events
}

func insertEvents(ctx context.Context, conn *pgx.Conn, rows [][]any) error {
	text, args := "INSERT INTO events VALUES ", []any{}
	for _, row := range rows {
		n := len(args)
		text, args = text+fmt.Sprintf("($%d, $%d, $%d, $%d, $%d),", n+1, n+2, n+3, n+4, n+5), append(args, row...)
	}
	_, err := conn.Exec(ctx, text[:len(text)-1], args...)
	return err
}

func copyEvents(ctx context.Context, conn *pgx.Conn, rows [][]any) error {
	_, err := conn.CopyFrom(ctx, pgx.Identifier{"events"}, []string{"txn", "part", "account", "amount", "ts"}, pgx.CopyFromRows(rows))
	return err
}

func takeTicket(ctx context.Context, conn *pgx.Conn, next *write) error {
	next.hasTicket = true
	return conn.QueryRow(ctx, "INSERT INTO tickets (txn) VALUES ($1) RETURNING id", next.id).Scan(&next.ticket)
}

func (w *writer) changeAccounts(ctx context.Context, conn *pgx.Conn, next *write) (err error) {
	id, amount := w.number*accountsEach+w.random.IntN(accountsEach), 1+w.random.IntN(100)
	switch _, exists := next.accounts[id]; {
	case !exists:
		next.accounts[id] = amount
		_, err = conn.Exec(ctx, "INSERT INTO accounts VALUES ($1, $2)", id, amount)
	case amount%4 == 0:
		delete(next.accounts, id)
		_, err = conn.Exec(ctx, "DELETE FROM accounts WHERE id = $1", id)
	default:
		next.accounts[id] += amount
		_, err = conn.Exec(ctx, "UPDATE accounts SET balance = balance + $2 WHERE id = $1", id, amount)
	}
	return err
}

// resolve finds out whether the write that a kill interrupted is there, which it must be whole or not at all.
func (w *writer) resolve(ctx context.Context, conn *pgx.Conn) error {
	next := w.inDoubt
	if next == nil {
		return nil
	}
	var events, tickets, id, balance int
	var ticket int64
	err := conn.QueryRow(ctx, "SELECT (SELECT count(*) FROM events WHERE txn = $1), count(*), coalesce(max(id), 0) FROM tickets WHERE txn = $1", next.id).
		Scan(&events, &tickets, &ticket)
	if err != nil {
		return err
	}
	accounts := map[int]int{}
	rows, _ := conn.Query(ctx, "SELECT id, balance FROM accounts WHERE id / $1 = $2", accountsEach, w.number)
	if _, err := pgx.ForEachRow(rows, []any{&id, &balance}, func() error { accounts[id] = balance; return nil }); err != nil {
		return err
	}
	switch w.doubts++; {
	case events == 0 && tickets == 0 && maps.Equal(accounts, w.accounts):
		w.inDoubt = nil
	case events == len(next.events) && (tickets == 1) == next.hasTicket && maps.Equal(accounts, next.accounts):
		next.ticket = ticket
		w.doubtsKept++
		w.keep()
	default:
		return fmt.Errorf("%w: write %d has %d of %d events and %d tickets, and the accounts are\n%v\nwhich were\n%v\nand were to be\n%v",
			errBrokenPromise, next.id, events, len(next.events), tickets, accounts, w.accounts, next.accounts)
	}
	return nil
}
