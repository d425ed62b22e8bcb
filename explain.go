package flowsql

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/exec"
	"github.com/flowsql/flowsql/internal/command"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/pgtext"
	"github.com/flowsql/flowsql/window"
)

const explainColumn = "QUERY PLAN"

func (c *Conn) explain(ctx context.Context, statement *ast.Explain, params *bind.Params) (*Result, error) {
	analyzes, err := explainOptions(statement.Options)
	syntax := statement.Statement
	if execute, ok := syntax.(*ast.Execute); ok && err == nil {
		syntax, params, err = c.resolveExecute(ctx, execute, params)
	}
	if err != nil {
		return nil, err
	}
	var lines []string
	if query, isQuery := syntax.(*ast.Query); analyzes && isQuery && !command.Writes(query) {
		lines, err = c.analyze(ctx, query, params)
	} else if analyzes {
		err = sqlerr.Unsupported("EXPLAIN ANALYZE of anything but a query")
	} else {
		lines, err = c.explainPlan(ctx, syntax, params)
	}
	rows := make([][]string, len(lines))
	for i, line := range lines {
		rows[i] = []string{line}
	}
	return textResult("EXPLAIN", []string{explainColumn}, rows), err
}

func explainOptions(options []ast.Option) (analyzes bool, err error) {
	for _, option := range options {
		switch option.Name {
		case "analyze", "analyse":
			analyzes, err = pgtext.ParseBool([]byte(option.Value))
		case "verbose", "costs", "timing", "summary", "buffers", "settings":
			// They choose among details that only PostgreSQL's plans have.
		default:
			if option.Name != "format" || option.Value != "text" {
				err = sqlerr.Unsupported("EXPLAIN (%s %s)", option.Name, option.Value)
			}
		}
		if err != nil {
			return false, sqlerr.From(err).At(option.Position())
		}
	}
	return analyzes, nil
}

func (c *Conn) explainPlan(ctx context.Context, syntax ast.Statement, params *bind.Params) ([]string, error) {
	var root *plan.Node
	var err error
	if view, ok := syntax.(*ast.CreateView); ok && view.Materialized {
		relation := &catalog.Relation{Query: &catalog.Query{Syntax: view.Query}}
		if slices.ContainsFunc(view.Options, func(option ast.Option) bool { return option.Name == "state_ttl" }) {
			relation.Policy.StateTTL = 1 // The plan depends only on there being one.
		}
		root, _, err = planner.View(c.env(ctx, params), relation)
	} else if query, ok := syntax.(*ast.Query); ok && !command.Writes(query) {
		var env *bind.Env
		var bound *bind.Bound
		if env, bound, _, err = c.bindQuery(ctx, query, params); err == nil {
			root, err = planner.Query(env, bound)
		}
	} else {
		err = sqlerr.Unsupported("EXPLAIN of anything but a query or a materialized view")
	}
	if err != nil {
		return nil, err
	}
	return planner.Explain(root, nil), nil
}

// analyze runs a query, a continuous one over what there is now, and returns its plan with what each operator did.
func (c *Conn) analyze(ctx context.Context, syntax *ast.Query, params *bind.Params) ([]string, error) {
	started := time.Now()
	result, err := c.startQuery(ctx, syntax, params)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	q := result.query
	q.flow.MeasuresPeaks = true
	for err == nil {
		_, err = q.next(ctx, patience{}, c.notice)
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	measured := map[*plan.Node]exec.OperatorStats{}
	for _, stats := range q.stats().operators {
		measured[stats.Node] = stats
	}
	lines := planner.Explain(q.root, func(node *plan.Node) string {
		stats, ran := measured[node]
		if !ran {
			return ""
		}
		text := fmt.Sprintf("rows in: %d, out: %d", stats.RowsIn, stats.RowsOut)
		if stats.PeakBytes > 0 {
			text += fmt.Sprintf(", state: %d kB", (stats.PeakBytes+1023)>>10)
		}
		if stats.SpilledBytes > 0 {
			text += fmt.Sprintf(", spilled: %d kB", (stats.SpilledBytes+1023)>>10)
		}
		if w := stats.Watermark; w != window.MinTime && w != window.MaxTime {
			text += ", watermark: " + string(pgtext.NewFormatter(vector.Scalar(vector.TimestampTZ.Type(), w), c.Zone())(nil, 0))
		}
		return " [" + text + "]"
	})
	if late, aside := q.rejects.totals(); late+aside > 0 {
		lines = append(lines, fmt.Sprintf("Late rows: %d; rows set aside: %d", late, aside))
	}
	return append(lines, fmt.Sprintf("Execution time: %.3f ms", time.Since(started).Seconds()*1000)), nil
}
