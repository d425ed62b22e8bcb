package flowsql

import (
	"context"
	"errors"
	"io"
	"math"
	"time"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
)

const maxCursors = 10_000

// cursor is a query that is read by FETCH.
type cursor struct {
	result *Result
	txn    *transaction // The one that BEGIN started and that it ends with, or nil.
	depth  int          // How many of that one's savepoints are older.
	isHeld bool
	rest   *vector.Batch // What the last FETCH left of a batch.
	// all, for a SCROLL cursor, is every row. The position counts from 1; 0 is before the first.
	all      *vector.Batch
	position int64
}

func (c *Conn) declare(ctx context.Context, statement *ast.Declare, params *bind.Params) (*Result, error) {
	switch {
	case c.cursors[statement.Name] != nil:
		return nil, sqlerr.New(sqlerr.DuplicateCursor, "cursor %q already exists", statement.Name)
	case len(c.cursors) >= maxCursors:
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a connection can have at most %d cursors", maxCursors).
			WithHint("CLOSE those that are no longer needed.")
	case statement.Binary:
		return nil, sqlerr.Unsupported("a BINARY cursor").WithHint("Ask for the binary format when binding the FETCH.")
	case statement.Scroll && statement.Query.Emit != nil:
		return nil, sqlerr.Unsupported("a SCROLL cursor over a continuous query")
	}
	result, err := c.startQuery(ctx, statement.Query, params)
	if err != nil {
		return nil, err
	}
	open := &cursor{result: result, isHeld: statement.Hold}
	if statement.Scroll {
		rows := vector.NewBatchBuilder(vector.TypesOf(result.Columns))
		if err := result.each(ctx, func(batch *vector.Batch) error { rows.Append(batch); return nil }); err != nil {
			return nil, err
		}
		open.all = rows.Batch()
	}
	if c.cursors[statement.Name] = open; c.txn.isExplicit {
		open.txn, open.depth = c.txn, len(c.txn.savepoints)
	}
	return tagged("DECLARE CURSOR"), nil
}

func (c *Conn) cursorNamed(name string) (*cursor, error) {
	if open := c.cursors[name]; open != nil {
		return open, nil
	}
	return nil, sqlerr.New(sqlerr.InvalidCursorName, "cursor %q does not exist", name)
}

// CursorColumns returns the columns of the cursor with a name, or nil if there is none.
func (c *Conn) CursorColumns(name string) []vector.Field {
	if open := c.cursors[name]; open != nil {
		return open.result.Columns
	}
	return nil
}

// CloseCursor closes the cursor with a name, if there is one.
func (c *Conn) CloseCursor(name string) {
	if open := c.cursors[name]; open != nil {
		open.result.Close()
		delete(c.cursors, name)
	}
}

// leaveSavepoints closes the cursors declared after the savepoint at an index if that work is undone, and else hands them to its parent.
func (c *Conn) leaveSavepoints(index int, isUndone bool) {
	for name, open := range c.cursors {
		if open.txn != c.txn || open.depth <= index {
			continue
		}
		if open.depth = index; isUndone {
			c.CloseCursor(name)
		}
	}
}

// closeCursors closes the cursor with a name or, given none, all.
func (c *Conn) closeCursors(name string) (*Result, error) {
	if name == "" {
		for name := range c.cursors {
			c.CloseCursor(name)
		}
		return tagged("CLOSE CURSOR ALL"), nil
	}
	if _, err := c.cursorNamed(name); err != nil {
		return nil, err
	}
	c.CloseCursor(name)
	return tagged("CLOSE CURSOR"), nil
}

func (c *Conn) fetch(ctx context.Context, statement *ast.Fetch) (*Result, error) {
	open, err := c.cursorNamed(statement.Cursor)
	if err != nil {
		return nil, err
	}
	var result *Result
	if open.all != nil {
		result = resultOf("", nil, open.all.Take(open.scroll(statement)))
	} else if result, err = c.fetchForward(ctx, open, statement); err != nil {
		return nil, err
	}
	if result.tag, result.isCounted = "FETCH", true; !statement.Move {
		result.Columns, result.Continuous = open.result.Columns, open.result.Continuous
		return result, nil
	}
	result.tag = "MOVE"
	return result, result.each(ctx, func(*vector.Batch) error { return nil })
}

func (c *Conn) fetchForward(ctx context.Context, open *cursor, statement *ast.Fetch) (*Result, error) {
	skip, count := int64(0), statement.Count
	switch {
	case statement.All:
		count = math.MaxInt64
	case statement.Direction == ast.Absolute:
		skip, count = count-open.position-1, 1
	case statement.Direction == ast.Relative:
		skip, count = count-1, 1
	}
	if statement.Direction == ast.Backward || skip < 0 || count <= 0 {
		return nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "cursor can only scan forward").WithHint("Declare it with SCROLL option to enable backward scan.")
	}
	timeout, err := fetchTimeout(statement.Options)
	if err != nil {
		return nil, err
	}
	if open.result.Continuous {
		if err := c.commitImplicit(); err != nil {
			return nil, err
		}
		if statement.All {
			open.result.query.collect()
		}
	}
	reader := patience{waits: !statement.All, timeout: timeout}
	return &Result{next: func(ctx context.Context) (*vector.Batch, error) {
		for skip > 0 {
			skipped, err := open.take(ctx, skip, reader, c.notice)
			if err != nil {
				return nil, err
			}
			skip -= int64(skipped.Rows)
		}
		if count == 0 {
			return nil, io.EOF
		}
		batch, err := open.take(ctx, count, reader, c.notice)
		if err == nil {
			count -= int64(batch.Rows)
		}
		return batch, err
	}}, nil
}

func fetchTimeout(options []ast.Option) (timeout <-chan time.Time, err error) {
	for _, option := range options {
		if option.Name != "timeout" {
			return nil, sqlerr.New(sqlerr.SyntaxError, "FETCH has no option %q", option.Name).WithHint("Its one option is timeout.").At(option.Position())
		}
		interval, err := datetime.ParseInterval([]byte(option.Value))
		micros, tooLong := bind.Duration(interval, "timeout", 0)
		if err = errors.Join(err, tooLong); err != nil {
			return nil, sqlerr.From(err).At(option.Position())
		}
		timeout = time.After(time.Duration(min(micros, math.MaxInt64/1000)) * time.Microsecond)
	}
	return timeout, nil
}

// take returns up to that many of the query's next rows.
func (open *cursor) take(ctx context.Context, most int64, reader patience, notice func(*Error)) (batch *vector.Batch, err error) {
	if batch, open.rest = open.rest, nil; batch == nil {
		if batch, err = open.result.query.next(ctx, reader, notice); err != nil {
			return nil, err
		}
	}
	if int64(batch.Rows) > most {
		batch, open.rest = batch.Slice(0, int(most)), batch.Slice(int(most), batch.Rows)
	}
	open.position += int64(batch.Rows)
	return batch, nil
}

// scroll moves a SCROLL cursor, and returns the rows that the move fetches.
func (open *cursor) scroll(statement *ast.Fetch) []uint32 {
	end := int64(open.all.Rows) + 1
	count := min(max(statement.Count, -end), end)
	if statement.All {
		count = end
	}
	stride := count
	switch statement.Direction {
	case ast.Absolute:
		if count, stride = 1, count-open.position; statement.Count < 0 {
			stride += end
		}
	case ast.Relative:
		count = 1
	case ast.Backward:
		count = -count
		fallthrough
	default:
		count, stride = max(count, -count, 1), min(max(count, -1), 1)
	}
	var rows []uint32
	for range count {
		if open.position = min(max(open.position+stride, 0), end); open.position == 0 || open.position == end {
			break
		}
		rows = append(rows, uint32(open.position-1))
	}
	return rows
}
