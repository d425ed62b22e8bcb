package manual

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/internal/client"
	"github.com/flowsql/flowsql/internal/enginetest"
	"github.com/flowsql/flowsql/internal/shell"
)

func TestExamples(t *testing.T) {
	pages, err := filepath.Glob(root + "/docs/*.md")
	if enginetest.Must(t, err); len(pages) == 0 {
		t.Fatal("found no pages")
	}
	for _, path := range append(pages, root+"/README.md") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			for _, fault := range faultsOfExamples(t, read(t, path)) {
				t.Errorf("%s:%v", strings.TrimPrefix(path, root+"/"), fault)
			}
		})
	}
}

// reader follows a page as a person at the shell would.
type reader struct {
	shell   *shell.Shell
	conn    exampleConn
	printed transcript
}

// faultsOfExamples returns errors that start with their line.
func faultsOfExamples(t *testing.T, page string) (faults []error) {
	parts, err := split(page)
	if err != nil {
		return []error{err}
	}
	dir := t.TempDir()
	enginetest.Must(t, os.CopyFS(filepath.Join(dir, "examples"), os.DirFS(root+"/examples")))
	t.Chdir(dir)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute) // For an example that waits for ever.
	defer cancel()

	r := &reader{}
	streams := shell.Options{Format: "table", Stdin: strings.NewReader(""), Stdout: stream{&r.printed, false}, Stderr: stream{&r.printed, true}}
	r.shell, err = shell.Open(ctx, streams, func(options client.Options) (_ client.Conn, err error) {
		r.conn.Conn, err = client.Embed(flowsql.Options{}, file.Anywhere(""), options)
		return &r.conn, err
	})
	enginetest.Must(t, err)
	for i, p := range parts {
		var shown []string
		if p.isFenced("sql") && i+1 < len(parts) && parts[i+1].isFenced("") {
			shown = linesOf(parts[i+1].text)
		}
		if err := r.follow(ctx, p, shown); err != nil {
			faults = append(faults, fmt.Errorf("%d: %w", p.line, err))
		}
	}
	enginetest.Must(t, errors.Join(client.Finish(ctx, r.conn.Conn), r.shell.Close()))
	return faults
}

func (r *reader) follow(ctx context.Context, p part, shown []string) error {
	switch {
	case p.isFenced("sql"):
		defer func() { r.conn.parsesOnly = false }()
		return r.run(ctx, p.text, shown)
	case p.kind != comment:
		return nil
	case p.label == "setup":
		return r.run(ctx, p.text, nil)
	case strings.HasPrefix(p.label, "file "):
		path := strings.TrimPrefix(p.label, "file ")
		return errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(p.text), 0o666))
	case strings.HasPrefix(p.label, "parse only: "):
		r.conn.parsesOnly = true
		return nil
	case p.text != "":
		return fmt.Errorf("the comment %q is of no known kind", p.label)
	}
	return nil
}

func (r *reader) run(ctx context.Context, script string, shown []string) error {
	r.printed = nil
	switch err := r.shell.RunFile(ctx, "", strings.NewReader(script)); {
	case err != nil && !slices.ContainsFunc(shown, isError):
		return fmt.Errorf("%w:\n%s", err, r.printed)
	case shown != nil && !r.printed.matches(shown):
		return fmt.Errorf("the page shows\n%s\nbut this was printed\n%s", strings.Join(shown, "\n"), r.printed)
	}
	return nil
}

func TestFaultyExamplesAreFound(t *testing.T) {
	const (
		one    = "~sql\nSELECT 1 AS n;\n~\n"
		fails  = "~sql\nSELECT 1 / 0;\n~\n"
		stream = "<!-- setup\nCREATE STREAM s (n int);\nINSERT INTO s VALUES (7);\n-->\n~sql\nSELECT n FROM s EMIT CHANGES;\n~\n"
		kafka  = "connector = 'kafka', brokers = '127.0.0.1:1', topic = 't'"
	)
	for name, c := range map[string]struct{ page, fault string }{
		"right":          {one + "~\n n\n---\n 1\n~", ""},
		"counted":        {one + "~\n n\n---\n 1\n(1 row)\n~", ""},
		"elided":         {one + "~\n n\n...\n~", ""},
		"wrong value":    {one + "~\n n\n---\n 2\n~", "1: the page shows"},
		"wrong count":    {one + "~\n n\n---\n 1\n(2 rows)\n~", "the page shows"},
		"missing row":    {one + "~\n n\n---\n~", "the page shows"},
		"extra row":      {one + "~\n n\n---\n 1\n 1\n~", "the page shows"},
		"error":          {fails, "division by zero"},
		"elided error":   {fails + "~\n...\n~", "division by zero"},
		"shown error":    {fails + "~\nERROR:  division by zero (SQLSTATE 22012)\n~", ""},
		"other error":    {fails + "~\nERROR:  overflow (SQLSTATE 22003)\n~", "the page shows"},
		"continuous":     {stream + "~\n op | n\n----+---\n +  | 7\n~", ""},
		"wrong change":   {stream + "~\n op | n\n----+---\n -  | 7\n~", "5: the page shows"},
		"file":           {"<!-- file d/a.csv\nn\n1\n-->\n~sql\nSELECT n FROM 'd/a.csv';\n~", ""},
		"parsed":         {"<!-- parse only: it fails -->\n" + fails, ""},
		"parsed once":    {"<!-- parse only: it fails -->\n" + fails + fails, "5: a statement failed"},
		"bad syntax":     {"<!-- parse only: it fails -->\n~sql\nSELEC 1;\n~", "syntax error"},
		"outside":        {"~sql\nCREATE STREAM k (n int) WITH (" + kafka + ");\nCREATE SINK o WITH (" + kafka + ") AS TABLE k;\n~", ""},
		"source option":  {"~sql\nCREATE STREAM k (n int) WITH (" + kafka + ", colour = 'red');\n~", "colour"},
		"sink option":    {"~sql\nCREATE SINK o WITH (" + kafka + ", colour = 'red') AS SELECT 1 AS n;\n~", "colour"},
		"unknown remark": {"<!-- set up\nSELECT 1;\n-->", "no known kind"},
		"unclosed":       {"~sql\nSELECT 1;", "closes"},
	} {
		t.Run(name, func(t *testing.T) {
			got := errors.Join(faultsOfExamples(t, strings.ReplaceAll(c.page, "~", "```"))...)
			if (got == nil) != (c.fault == "") || got != nil && !strings.Contains(got.Error(), c.fault) {
				t.Errorf("got the fault %v, want %q", got, c.fault)
			}
		})
	}
}
