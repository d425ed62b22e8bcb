package bind

import (
	"cmp"
	"slices"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
)

// Verb is a kind of change, spelled as in a command tag.
type Verb string

// The verbs.
const (
	Insert Verb = "INSERT"
	Update Verb = "UPDATE"
	Delete Verb = "DELETE"
)

// Change is a bound INSERT, UPDATE or DELETE.
type Change struct {
	Verb  Verb
	Table *catalog.Relation
	// Query gives an INSERT's Given columns. For the other verbs it gives a row id, and then the
	// input of Returning. An UPDATE has the table's new columns there even if it returns nothing.
	Query *Bound
	// Values stands in for Query when the rows are already known.
	Values *vector.Batch
	Given  []int
	// Joined is set if Query may give a row id more than once.
	Joined   bool
	Conflict *Conflict
	// Returning reads the table's columns, and then any that it needs of FROM or USING.
	Returning *Stage
}

// Stage filters rows that a command has in hand, and computes values from them.
type Stage struct {
	Input  []expr.Column
	Filter *expr.Expr
	Values []*expr.Expr
	Fields []vector.Field

	query *Bound        // Nil unless there are subqueries.
	rows  *vector.Batch // What query reads.
}

// HasSubqueries reports whether the stage must be run by Query. Otherwise its expressions read only Input.
func (s *Stage) HasSubqueries() bool { return s.query != nil }

// Query returns a new plan of the stage over some rows, which must have run before the next call.
func (s *Stage) Query(rows *vector.Batch) *Bound {
	*s.rows = *rows
	return s.query.detached()
}

// detached returns a copy that may be planned without harm to the subplans of the statement's other queries.
func (b *Bound) detached() *Bound {
	root, _ := plan.Clone(b.Columns, b.Root, nil)
	root.Unshare(b.Columns)
	return &Bound{Root: root, Columns: b.Columns}
}

// Modification binds an INSERT, UPDATE or DELETE.
func Modification(env *Env, syntax ast.Statement) (change *Change, err error) {
	defer catch(&err)
	return newBinder(env).change(syntax, nil), nil
}

func (b *binder) change(syntax ast.Statement, outer *scope) (c *Change) {
	var s *scope
	switch syntax := syntax.(type) {
	case *ast.Insert:
		s = b.withClause(syntax.With, outer)
		c = b.insert(syntax, s)
	case *ast.Update:
		s = b.withClause(syntax.With, outer)
		c = b.update(syntax, s)
	case *ast.Delete:
		s = b.withClause(syntax.With, outer)
		c = b.delete(syntax, s)
	}
	if s != nil && c.Query != nil {
		c.Query = c.Query.detached()
	}
	return c
}

// Writable returns the relation that a name means, if the user can change its rows by the verb.
func Writable(cat *catalog.Catalog, name ast.Name, verb Verb) (*catalog.Relation, error) {
	r, err := cat.Resolve(name)
	if err != nil {
		return nil, err
	}
	var problem *sqlerr.Error
	switch {
	case catalog.IsSystemSchema(r.Schema):
		problem = sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied: %q is a system relation", r.Name)
	case r.Kind == catalog.View:
		problem = sqlerr.Unsupported("changing rows through a view").WithHint("Change the tables that %q reads.", r.Name)
	case r.Kind != catalog.Table && r.Kind != catalog.Stream:
		problem = sqlerr.New(sqlerr.WrongObjectType, "cannot change %s %q", r.Kind, r.Name)
	case r.IsExternal():
		problem = sqlerr.New(sqlerr.WrongObjectType, "cannot change external %s %q", r.Kind, r.Name).WithHint("To write a file, use COPY ... TO.")
	case r.Kind == catalog.Stream && verb != Insert:
		problem = sqlerr.New(sqlerr.WrongObjectType, "%s cannot change stream %q, which is append-only", verb, r.Name).
			WithHint("Use a table for rows that change, or the option retention to remove old ones.")
	default:
		cat.Require(r.OID) // A REVOKE then stops the commit.
		return r, r.Check(cat.User, catalog.PrivilegeNamed(string(verb)))
	}
	return nil, problem.At(name.Position())
}

// target is the relation that a statement changes, under the name that the statement gives it.
type target struct {
	*catalog.Relation
	alias string
	use   *catalog.UsedColumn // Shared by its columns, to note that any is read.
}

func (b *binder) target(name ast.Name, alias string, verb Verb) target {
	r, err := Writable(b.Catalog, name, verb)
	check(name, err)
	return target{r, alias, &catalog.UsedColumn{}}
}

// newRow returns fresh columns for a row of the target, and the table that names them.
func (b *binder) newRow(t target) ([]expr.Column, *table) {
	columns := b.columns.Renew(RowColumns(t.Relation))
	named := &table{name: cmp.Or(t.alias, t.Name), attributes: attributesOf(columns)}
	for i := range named.attributes {
		named.attributes[i].use = t.use
	}
	if t.alias == "" {
		named.schema = t.Schema
	}
	return columns, named
}

// returning binds RETURNING, which sees the target's row and the other names.
func (b *binder) returning(targets []ast.Target, t target, others namespace, outer *scope) *Stage {
	if targets == nil {
		return nil
	}
	columns, named := b.newRow(t)
	b.origins.note(t.Relation, valuesOf(named.attributes))
	s := newScope(outer).with(namespaceOf(named).plus(others, nil))
	r := b.targets(targets, place{scope: s, clause: "RETURNING"})
	r.values = b.named(r.values, nil)
	return b.stage(columns, expr.Bool(true), r)
}

// stage completes a Stage. What else it reads is added to its input.
func (b *binder) stage(input []expr.Column, filter *expr.Expr, r *relation) *Stage {
	s := &Stage{Filter: filter, Values: b.settleAll(r.values), rows: &vector.Batch{}}
	hasSubqueries := len(b.pending(filter))+len(b.pending(s.Values...)) > 0
	rows := &plan.Values{Columns: input, Batch: s.rows}
	r.node = b.attach(b.where(plan.New(rows), filter), s.Values...)
	query := b.write(b.projected(r, s.Values))
	rows.Columns = slices.Concat(input, query.Root.FreeColumns())
	if s.Input, s.Fields = rows.Columns, query.Fields(); hasSubqueries {
		s.query = query
	}
	return s
}

// defineChange makes the change that an entry of a WITH clause states, and names the rows that it returns.
func (b *binder) defineChange(c *cte, syntax *ast.CTE, s *scope) {
	if b.Modify == nil || s.outer != nil {
		refusef(syntax, sqlerr.FeatureNotSupported, "WITH clause containing a data-modifying statement must be at the top level of a query, INSERT, UPDATE or DELETE")
	}
	change := b.change(syntax.Statement, s)
	rows, err := b.Modify(change)
	check(nil, err)
	c.read = func(at ast.Node) *relation {
		if change.Returning == nil {
			refusef(at, sqlerr.FeatureNotSupported, "WITH query %q does not have a RETURNING clause", c.name)
		}
		r := b.known(change.Returning.Fields, rows)
		r.names = renamed(r.names, syntax.Columns, "WITH query", c.name, syntax)
		return r
	}
}

// computedOnce replaces a volatile entry of a change's WITH clause by its rows,
// as the statement may run as several queries that must all see the same ones.
func (b *binder) computedOnce(r *relation, s *scope, at ast.Node) *relation {
	if b.Modify == nil || b.Run == nil || s.outer != nil || !hasVolatile(r.node) {
		return r
	}
	query := b.write(r)
	rows, err := b.Run(query.detached())
	check(at, err)
	return b.known(query.Fields(), rows)
}

func (b *binder) known(fields []vector.Field, rows *vector.Batch) *relation {
	columns := make([]expr.Column, len(fields))
	for i, field := range fields {
		columns[i] = b.columns.New(field.Name, field.Type)
	}
	r := relationOf(plan.New(&plan.Values{Columns: columns, Batch: rows}), columns)
	for i, field := range fields {
		b.origins[r.values[i]] = field.Origin
	}
	return r
}
