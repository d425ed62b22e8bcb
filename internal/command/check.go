package command

import (
	"errors"
	"math"
	"math/bits"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/storage"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/pgtext"
)

// checker enforces a table's NOT NULL and CHECK constraints.
type checker struct {
	table    *catalog.Relation
	zone     *time.Location
	failures *expr.Program // For each CHECK, whether a row fails it. Nil if there are none.
	// isOld words the errors for rows that were there before the constraint.
	isOld bool
}

func newChecker(env *bind.Env, table *catalog.Relation) (c *checker, err error) {
	c = &checker{table: table, zone: env.Context.Zone}
	if len(table.Checks) == 0 {
		return c, nil
	}
	failures := make([]*expr.Expr, len(table.Checks))
	for i, check := range table.Checks {
		condition, err := bind.RowExpr(env, table, check.Condition.Expr, vector.Bool.Type(), "CHECK")
		if err != nil {
			return nil, unplaced(err)
		}
		failures[i] = expr.Not(condition)
	}
	c.failures, err = expr.Compile(env.Context, bind.RowColumns(table), nil, failures)
	return c, err
}

// check reports the first row that breaks a constraint, whatever the size of the batches.
func (c *checker) check(batch *vector.Batch) (problem error) {
	clean := batch.Rows
	for i := range c.table.Columns {
		if column := &c.table.Columns[i]; column.NotNull {
			if row := firstNull(batch.Columns[i], clean); row < clean {
				clean, problem = row, c.errNull(column.Name, batch, row)
			}
		}
	}
	if c.failures == nil || clean == 0 {
		return problem
	}
	failures, err := c.failures.Run(batch.Slice(0, clean))
	if err != nil {
		return err
	}
	for i, failed := range failures.Columns {
		if rows := vector.TrueRows(failed, failures.Rows); len(rows) > 0 && int(rows[0]) < clean {
			clean = int(rows[0])
			problem = c.errCheck(c.table.Checks[i].Name, batch, clean)
		}
	}
	return problem
}

// firstNull returns the first of n rows that is NULL, or n.
func firstNull(v *vector.Vector, n int) int {
	for i, word := range v.Validity() {
		if word != math.MaxUint64 {
			return min(n, 64*i+bits.TrailingZeros64(^word))
		}
	}
	return n
}

func (c *checker) errNull(column string, batch *vector.Batch, row int) error {
	object := sqlerr.Object{Schema: c.table.Schema, Table: c.table.Name, Column: column}
	if c.isOld {
		return sqlerr.New(sqlerr.NotNullViolation, "column %q of relation %q contains null values", column, c.table.Name).About(object)
	}
	return c.showing(batch, row, sqlerr.New(sqlerr.NotNullViolation, "null value in column %q of relation %q violates not-null constraint", column, c.table.Name).About(object))
}

func (c *checker) errCheck(name string, batch *vector.Batch, row int) error {
	if c.isOld {
		return sqlerr.New(sqlerr.CheckViolation, "check constraint %q of relation %q is violated by some row", name, c.table.Name).About(constraintOf(c.table, name))
	}
	return c.showing(batch, row, sqlerr.New(sqlerr.CheckViolation, "new row for relation %q violates check constraint %q", c.table.Name, name).
		About(constraintOf(c.table, name)))
}

func constraintOf(table *catalog.Relation, name string) sqlerr.Object {
	return sqlerr.Object{Schema: table.Schema, Table: table.Name, Constraint: name}
}

func (c *checker) showing(batch *vector.Batch, row int, err *sqlerr.Error) error {
	const longestValue = 64
	values := textOf(batch.Columns[:len(c.table.Columns)], row, c.zone)
	for i, value := range values {
		if len(value) > longestValue {
			values[i] = clip(value, longestValue) + "..."
		}
	}
	return err.WithDetail("Failing row contains (%s).", strings.Join(values, ", "))
}

func textOf(columns []*vector.Vector, row int, zone *time.Location) []string {
	values := make([]string, len(columns))
	for i, column := range columns {
		if values[i] = "null"; !column.IsNull(row) {
			values[i] = string(pgtext.NewFormatter(column, zone)(nil, row))
		}
	}
	return values
}

// clip returns the whole characters that fit in n bytes.
func clip(text string, n int) string {
	if len(text) <= n {
		return text
	}
	for n > 0 && !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:n]
}

// ExplainDuplicate gives a *storage.Duplicate, such as a commit may fail with, the name of its
// constraint and the values of its key. It returns any other error, and nil, as they are.
func ExplainDuplicate(cat *catalog.Catalog, zone *time.Location, err error) error {
	duplicate, isDuplicate := errors.AsType[*storage.Duplicate](err)
	if !isDuplicate {
		return err
	}
	for _, table := range cat.Relations() {
		if table.Storage == duplicate.Table && duplicate.Index < len(table.Keys) {
			key := table.Keys[duplicate.Index]
			return sqlerr.New(sqlerr.UniqueViolation, "duplicate key value violates unique constraint %q", key.Name).
				WithDetail("Key %s already exists.", describeKey(table, key, duplicate, zone)).About(constraintOf(table, key.Name))
		}
	}
	return err
}

func describeKey(table *catalog.Relation, key catalog.Key, duplicate *storage.Duplicate, zone *time.Location) string {
	return "(" + quoteList(vector.Gather(table.ColumnNames(), key.Columns)) + ")=(" + strings.Join(textOf(duplicate.Key.Columns, 0, zone), ", ") + ")"
}
