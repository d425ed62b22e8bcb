// Package slt runs sqllogictest scripts: SQLite's, whose results have a line for each value or
// are hashed, and those whose results have a line for each row. docs/cli.md describes both.
//
// Each script gets a connection of its own from a Target. A record that fails doesn't stop the script.
package slt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/flowsql/flowsql/internal/client"
	"github.com/flowsql/flowsql/internal/sqlerr"
)

// DefaultTimeout bounds a record, unless the Runner says otherwise.
const DefaultTimeout = time.Minute

// cancelPatience is how long a record that has timed out may take to stop.
const cancelPatience = 15 * time.Second

// Runner runs scripts. It may run several at once, if Failures allows that.
type Runner struct {
	Target   Target
	Failures io.Writer // Gets a report of each record that fails, in one write.
	Skip     SkipList
	Complete bool // Rewrites results that differ, instead of failing them.
	Timeout  time.Duration
}

// Counts are numbers of statements and queries. Those that skipif and onlyif leave out are not counted.
type Counts struct{ Passed, Failed, Skipped, Rewritten int }

// Add adds other to c.
func (c *Counts) Add(other Counts) {
	c.Passed += other.Passed
	c.Failed += other.Failed
	c.Skipped += other.Skipped
	c.Rewritten += other.Rewritten
}

// Run runs one script. An error means that it could not be read, or not be run to its end.
func (r *Runner) Run(ctx context.Context, path string) (Counts, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return Counts{}, err
	}
	parsed, err := parse(path, string(text))
	if err != nil {
		return Counts{}, err
	}
	conn, err := r.Target.open(ctx, filepath.Dir(path))
	if err != nil {
		return Counts{}, fmt.Errorf("%s: %w", path, err)
	}
	p := pass{Runner: r, path: path, script: parsed, conn: conn, labels: map[string]labelled{}, rewrites: map[*record][]string{}}
	err = p.run(ctx)
	if !p.stuck {
		if closeErr := conn.Close(); closeErr != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", path, closeErr))
		}
	}
	if len(p.rewrites) > 0 {
		err = errors.Join(err, os.WriteFile(path, []byte(parsed.withResults(p.rewrites)), 0o666))
	}
	return p.counts, err
}

// pass is one run of one script.
type pass struct {
	*Runner
	path     string
	script   *script
	conn     client.Conn
	stuck    bool // A statement has ignored its cancellation, and still holds the connection.
	labels   map[string]labelled
	rewrites map[*record][]string
	counts   Counts
}

// labelled is the first result under a label, which the later ones must repeat.
type labelled struct {
	line int
	hash string
}

func (p *pass) run(ctx context.Context) error {
	skipped := p.Skip.linesOf(p.path)
	for _, r := range p.script.records {
		switch {
		case !r.appliesTo(append([]string{"postgresql"}, p.Target.labels...)...):
			continue
		case r.kind == haltRecord:
			return nil
		case skipped[r.line]:
			p.counts.Skipped++
			continue
		}
		fault := p.check(ctx, r)
		if ctx.Err() != nil {
			return fmt.Errorf("%s:%d: interrupted", p.path, r.line)
		}
		if fault == "" {
			p.counts.Passed++
			continue
		}
		p.counts.Failed++
		if _, err := io.WriteString(p.Failures, p.report(r, fault)); err != nil {
			return err
		}
		if p.stuck || p.conn.Lost() {
			return fmt.Errorf("%s:%d: the rest was not run, because the connection is no longer usable", p.path, r.line)
		}
	}
	return nil
}

// check runs a record and returns what is wrong, if anything is: a summary, then any details on lines of their own.
func (p *pass) check(ctx context.Context, r *record) string {
	timeout := cmp.Or(p.Timeout, DefaultTimeout)
	ctx, release := context.WithTimeout(ctx, timeout)
	defer release()
	got := &result{}
	var to client.Receiver = client.Discard{}
	if r.kind == queryRecord {
		to = got
	}
	err := p.execute(ctx, r.sql, to)
	switch {
	case err != nil && ctx.Err() != nil:
		return fmt.Sprintf("no answer within %v", timeout)
	case r.wantsError && err == nil:
		return "expected " + r.describeError() + ", but it succeeded"
	case r.wantsError && (p.conn.Lost() || !r.admits(sqlerr.From(err))):
		return "expected " + r.describeError() + ", but got another\n" + describe(err, r)
	case !r.wantsError && err != nil:
		return "unexpected error\n" + describe(err, r)
	case r.kind == queryRecord:
		return p.compare(r, got)
	}
	return ""
}

// execute runs SQL on a goroutine that it can leave behind, should the engine hang.
func (p *pass) execute(ctx context.Context, sql string, to client.Receiver) error {
	done := make(chan error, 1)
	go func() { done <- p.conn.Run(ctx, sql, to) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return err
	case <-time.After(cancelPatience):
		p.stuck = true
		return ctx.Err()
	}
}

func (p *pass) compare(r *record, got *result) string {
	if len(got.header.Columns) != len(r.types) {
		return fmt.Sprintf("expected %d columns, but got %d", len(r.types), len(got.header.Columns))
	}
	if statesResult := r.hasResult || r.label == ""; statesResult && !got.matches(p.script, r) {
		if !p.Complete {
			return "wrong result\n" + contrast(r.result, got.render(p.script, r), got.joinedRows(r, "\t"))
		}
		p.rewrites[r] = got.render(p.script, r)
		p.counts.Rewritten++
	}
	if r.label == "" {
		return ""
	}
	this := labelled{r.line, hash(got.values(r))}
	if first, seen := p.labels[r.label]; !seen {
		p.labels[r.label] = this
	} else if first.hash != this.hash {
		return fmt.Sprintf("the result differs from that at line %d, which has the same label\n%s",
			first.line, listing("actual", got.joinedRows(r, "\t"), 0))
	}
	return ""
}

// admits reports whether an error is the one expected. A bug in the engine is so only by name.
func (r *record) admits(err *sqlerr.Error) bool {
	if r.code == "" && err.Code == sqlerr.InternalError || r.code != "" && r.code != string(err.Code) {
		return false
	}
	return strings.Contains(err.Message, r.message)
}

func (r *record) describeError() string {
	text := "an error"
	if r.code != "" {
		text = "error " + r.code
	}
	if r.message != "" {
		text += fmt.Sprintf(" that says %q", r.message)
	}
	return text
}
