// Package bind gives a syntax tree its meaning: it looks up names, settles types as PostgreSQL
// does, and builds the first plan, in which a subquery may still read its outer query's columns.
//
// Inside the package a refusal is a panic, which each exported function turns into its error.
// That keeps the rules, which nest as deeply as SQL does, free of error plumbing.
package bind

import (
	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/function"
)

// Env is what names and constants mean to one statement.
type Env struct {
	Catalog *catalog.Catalog
	Context *function.Context
	Files   file.Access // What an admin may name.
	// Needs, unless it is nil, collects the rights on which the plan rests.
	Needs  *[]catalog.Need
	Params *Params // Nil where a statement can have none.
	// Run answers a batch query that binding itself needs, such as one in LIMIT.
	// It is nil where the plan is only described, or must hold for later data too.
	Run func(*Bound) (*vector.Batch, error)
	// IsUnfilled, which may be nil, reports whether a materialized view or a stored copy has yet to be filled by its transaction's commit.
	IsUnfilled func(*catalog.Relation) bool
	// IsPlannedAgain keeps a continuous query's plan from depending on the sizes of its streams, since its state must fit the next.
	IsPlannedAgain bool
	// Modify makes a change that stands in a WITH clause, and gives what it returns. It is nil where there can be none.
	Modify func(*Change) (*vector.Batch, error)
}

// Params are $1, $2 and so on.
type Params struct {
	// Values are nil while a statement is only described. Binding then adds to Types,
	// and replaces those that are Unknown by what their use implies.
	Values []*vector.Vector
	Types  []vector.Type
}

// Bound is a query's first plan.
type Bound struct {
	Root    *plan.Node // A Write.
	Columns *plan.Columns
	Emit    *Emit // Nil for a batch query.
	// Uses records what the query's names meant, for a view to keep.
	Uses map[ast.Pos]*catalog.Use
	// HoldsOnce says that binding computed a value that may depend on the time, the data or a parameter.
	HoldsOnce bool

	origins []vector.Origin
}

// Fields returns the names and types of the query's own columns.
func (b *Bound) Fields() []vector.Field {
	var fields []vector.Field
	for _, column := range b.Root.Output() {
		fields = append(fields, vector.Field{Name: column.Name, Type: column.Type})
	}
	for i := range min(len(fields), len(b.origins)) {
		fields[i].Origin = b.origins[i]
	}
	return fields
}

// Query binds a query that is a statement of its own.
func Query(env *Env, syntax *ast.Query) (bound *Bound, err error) {
	defer catch(&err)
	return newBinder(env).statement(syntax), nil
}

// View binds a view's body, with the meaning that its names had when the view was made.
// For a view that has been made it refuses nothing for want of a right: a caller that runs the plan checks its Needs.
func View(env *Env, view *catalog.Query) (bound *Bound, err error) {
	defer catch(&err)
	b := newBinder(forOwnerOf(view, env))
	b.pinned, b.through, b.caller, b.defersChecks = view.Uses, view.View, view.View, view.View != 0
	return b.statement(view.Syntax), nil
}

// Constant computes an expression that reads no relation, as if to store it in a column of
// the given type. The clause is named in messages. A type of kind Unknown asks for the value's own.
func Constant(env *Env, e ast.Expr, to vector.Type, clause string) (value *vector.Vector, err error) {
	defer catch(&err)
	return newBinder(env).constant(e, to, clause), nil
}

// RowExpr binds an expression over a row of a relation, such as a CHECK, and assigns it to a
// type. In the result, the relation's column at index i has the id i+1, as in RowColumns.
func RowExpr(env *Env, of *catalog.Relation, e ast.Expr, to vector.Type, clause string) (bound *expr.Expr, err error) {
	defer catch(&err)
	b := newBinder(env)
	columns := b.columns.Renew(RowColumns(of))
	s := newScope(nil).with(namespaceOf(&table{name: of.Name, attributes: attributesOf(columns)}))
	return b.assign(b.expr(e, place{scope: s, clause: clause, noSubqueries: true}), to, clause, e), nil
}

// RowColumns returns the columns that the result of RowExpr reads.
func RowColumns(of *catalog.Relation) []expr.Column {
	columns := make([]expr.Column, len(of.Columns))
	for i, column := range of.Columns {
		columns[i] = expr.Column{ID: expr.ColumnID(i + 1), Name: column.Name, Type: column.Type}
	}
	return columns
}

// binder binds one statement.
type binder struct {
	*Env
	columns *plan.Columns
	uses    map[ast.Pos]*catalog.Use // Nil within a view's body.
	pinned  map[ast.Pos]*catalog.Use // Those of the view whose body is being bound.
	views   []catalog.OID            // The views and functions being expanded, outermost first.
	body    *body                    // The innermost of those functions, or nil.

	through      catalog.OID // The view with whose owner's rights relations are read, or zero.
	caller       catalog.OID // The same for a function's body, which only a materialized view or a sink calls for itself.
	defersChecks bool

	holdsOnce     bool
	subqueries    []*subquery
	cteReads      []expr.Column            // The outer columns that the WITH clauses so far have read.
	selects       int                      // The number of SELECTs bound so far.
	repeated      int                      // The number of calls that once has marked.
	copied        int                      // The number of operators that share has copied.
	subqueryNames map[*ast.Subquery]string // The name of each scalar subquery's column.
	owners        map[expr.ColumnID]*block // The query block whose FROM gives each column that was named.
	aggregators   map[expr.ColumnID]*block // The query block that computes each aggregate and GROUPING.
	windows       map[expr.ColumnID]*plan.WindowInto
	origins       origins

	boundArguments map[*ast.Call][]*expr.Expr // Of the calls for which the library has just won over the catalog.
}

func newBinder(env *Env) *binder {
	return &binder{
		Env: env, columns: &plan.Columns{}, uses: map[ast.Pos]*catalog.Use{},
		subqueryNames: map[*ast.Subquery]string{}, owners: map[expr.ColumnID]*block{},
		aggregators: map[expr.ColumnID]*block{}, windows: map[expr.ColumnID]*plan.WindowInto{}, origins: origins{},
		boundArguments: map[*ast.Call][]*expr.Expr{},
	}
}

func (b *binder) statement(syntax *ast.Query) *Bound {
	bound := b.write(b.settled(b.query(syntax, nil)))
	write := bound.Root.Op.(*plan.Write)
	write.Values = b.named(write.Values, syntax)
	if syntax.Emit != nil {
		checkEmittedOrder(syntax)
		bound.Emit = b.emit(syntax.Emit)
	}
	return bound
}

func (b *binder) write(r *relation) *Bound {
	write := &plan.Write{Names: r.names, Values: r.values}
	return &Bound{Root: plan.New(write, r.node), Columns: b.columns, Uses: b.uses, HoldsOnce: b.holdsOnce, origins: b.origins.of(r.values)}
}

type refusal struct{ err *sqlerr.Error }

// refuse ends binding with an error at a node, which may be nil.
func refuse(at ast.Node, err error) {
	e := sqlerr.From(err)
	if at != nil {
		e = e.At(at.Position())
	}
	panic(refusal{e})
}

func refusef(at ast.Node, code sqlerr.Code, format string, args ...any) {
	refuse(at, sqlerr.New(code, format, args...))
}

func check(at ast.Node, err error) {
	if err != nil {
		refuse(at, err)
	}
}

func catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case refusal:
		*err = cause.err
	default:
		panic(cause)
	}
}
