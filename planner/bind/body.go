package bind

import (
	"fmt"
	"slices"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/function"
)

// These bound one call in a statement, with all that it calls in turn, since each level may double a plan.
const (
	maxInlinedCalls = 2000
	maxInlinedText  = 1 << 20
	maxInlinedTerms = 20_000
	maxInlinedNodes = 1000
)

// body is the function whose body is being bound.
type body struct {
	*catalog.Relation
	values []*expr.Expr // What its parameters stand for.
	spent  *int         // Of maxInlinedText.
}

// Body checks the body of a function that is in the catalog already, and returns what its names mean.
func Body(env *Env, f *catalog.Relation) (uses map[ast.Pos]*catalog.Use, err error) {
	defer catch(&err)
	described := *env
	described.Params = &Params{}
	b := newBinder(&described)
	b.pinned, b.defersChecks = f.Query.Uses, f.Query.Uses != nil
	b.views, b.body = []catalog.OID{f.OID}, &body{Relation: f, spent: new(0)}
	for i, p := range f.Routine.Params {
		b.body.values = append(b.body.values, &expr.Expr{Op: expr.OpParameter, Index: i + 1, Type: p.Type})
	}
	if f.Routine.ReturnsSet {
		checkNodes(b.bodyRows().node)
	} else {
		b.checkValue(b.bodyValue(), 0)
	}
	return b.uses, nil
}

// Recheck binds a view or a function that has been made, to see whether it still can be.
func Recheck(env *Env, r *catalog.Relation) (err error) {
	if r.Kind == catalog.Function {
		_, err = Body(env, r)
	} else {
		_, err = View(env, r.Query)
	}
	return err
}

// inBody binds a function's body by the given rule. An argument that differs from row to row is a new column there, so
// that the body's clauses cannot take its aggregates or subqueries for their own. It returns what those columns stand for.
func (b *binder) inBody(call *invocation, rule func()) []expr.Assignment {
	if slices.Contains(b.views, call.OID) {
		refuse(call.at, sqlerr.Unsupported("the recursive function %s", call.Name).WithHint("Use WITH RECURSIVE in its body."))
	}
	inner := &body{Relation: call.Relation, values: slices.Clone(call.args), spent: new(0)}
	if b.body != nil {
		inner.spent = b.body.spent
	}
	if *inner.spent += max(len(call.Query.Syntax.Text), maxInlinedText/maxInlinedCalls); *inner.spent > maxInlinedText {
		refuse(call.at, errInlinedTooMuch)
	}
	var passed []expr.Assignment
	for i, arg := range call.args {
		if arg.ReadsColumns() || isVolatile(arg) {
			passed = append(passed, b.columns.Assign(fmt.Sprint("$", i+1), arg))
			inner.values[i] = passed[len(passed)-1].Column.Ref()
		}
	}
	env, outer, uses, pinned, views, through := b.Env, b.body, b.uses, b.pinned, b.views, b.through
	defer func() {
		b.Env, b.body, b.uses, b.pinned, b.views, b.through = env, outer, uses, pinned, views, through
	}()
	b.through = b.caller
	b.need(call.OID, call.at)
	defer relocate(call.at, call.Name)
	b.Env = new(*env)
	b.Run, b.Modify = nil, nil // What they computed now would be the same for every row.
	b.body, b.uses, b.pinned, b.views = inner, nil, call.Query.Uses, append(slices.Clip(views), call.OID)
	rule()
	return passed
}

// relocate is deferred to move a refusal out of a text that is not the statement's. It names the function, if there is one.
func relocate(to ast.Node, function string) {
	cause := recover()
	if r, ok := cause.(refusal); ok {
		moved := *r.err
		if moved.Position = to.Position(); moved.Where == "" && function != "" {
			moved.Where = fmt.Sprintf("SQL function %q", function)
		}
		cause = refusal{&moved}
	}
	if cause != nil {
		panic(cause)
	}
}

// numbered returns the value of $1 or the like.
func (f *body) numbered(p *ast.Param) *expr.Expr {
	if p.Number < 1 || p.Number > len(f.values) {
		refusef(p, sqlerr.UndefinedParameter, "there is no parameter $%d", p.Number)
	}
	return f.values[p.Number-1]
}

// named returns the value of the parameter that a name means, or nil. The body may be nil.
func (f *body) named(ref *ast.ColumnRef, s *scope) *expr.Expr {
	last := len(ref.Parts) - 1
	if f == nil || last > 1 || last == 1 && ref.Parts[0] != f.Name {
		return nil
	}
	i := slices.IndexFunc(f.Routine.Params, func(p catalog.Column) bool { return p.Name == ref.Parts[last] })
	if t, _ := s.findTable(ref.Parts[:1], ref); i < 0 || t != nil && (last == 0 || findAttribute(t.attributes, ref.Parts[1], ref) != nil) {
		return nil
	}
	return f.values[i]
}

// bodyRows binds the body as a query, with the types of the function's result.
func (b *binder) bodyRows() *relation {
	r := b.query(b.body.Query.Syntax, newScope(nil))
	if count := len(b.body.Columns); len(r.values) != count {
		b.refuseResult("Final statement returns %d columns instead of %d.", len(r.values), count)
	}
	values := make([]*expr.Expr, len(r.values))
	for i, value := range r.values {
		values[i] = b.returned(value, i)
	}
	return b.projected(r, values)
}

// bodyValue binds the body as a value: that of its first row, or NULL.
func (b *binder) bodyValue() *expr.Expr {
	if e := loneExpression(b.body.Query.Syntax); e != nil {
		at, earlier := place{scope: newScope(nil), clause: "SELECT", aggregates: true, analytics: true, sets: true}, len(b.subqueries)
		_, values := b.expand(e, at)
		if len(values) == 1 && !at.block.needsGrouping() && len(at.block.analytics)+len(at.block.expansions) == 0 &&
			at.block.paneTiming.ID == 0 && at.block.paneIndex.ID == 0 {
			return b.returned(values[0], 0)
		}
		b.subqueries = b.subqueries[:earlier]
	}
	r := b.bodyRows()
	if hasOneRow(r.node) {
		b.hoist(r.node)
		return r.values[0]
	}
	first := plan.New(&plan.Limit{Count: 1}, r.node)
	if len(r.order) > 0 {
		first.Op = &plan.TopN{Keys: slices.Clone(r.order), Count: 1}
	}
	value := plan.NewAggregate(b.columns, "any_value", r.values[0])
	b.hoist(plan.New(&plan.GroupByKey{Aggregates: []plan.Aggregate{value}}, first))
	return b.returned(value.Column.Ref(), 0)
}

// loneExpression returns the x of a query that is only SELECT x, or else nil.
func loneExpression(q *ast.Query) ast.Expr {
	s, isSelect := q.Body.(*ast.Select)
	if !isSelect || q.With != nil || len(q.OrderBy) > 0 || q.Limit != nil || q.Offset != nil || len(s.Targets) != 1 ||
		len(s.From)+len(s.GroupBy)+len(s.DistinctOn)+len(s.Windows) > 0 || s.Where != nil || s.Having != nil || s.Distinct {
		return nil
	}
	return s.Targets[0].Expr
}

// returned converts a value for a column of the function's result.
func (b *binder) returned(value *expr.Expr, column int) *expr.Expr {
	value, to := b.settle(value), b.body.Columns[column].Type
	if function.Coercion(value.Type, to) >= function.Assignment {
		return b.convert(value, to, false, nil)
	}
	if len(b.body.Columns) > 1 {
		b.refuseResult("Final statement returns %s instead of %s at column %d.", value.Type.Name(), to.Name(), column+1)
	}
	b.refuseResult("Actual return type is %s.", value.Type.Name())
	return nil
}

func (b *binder) refuseResult(detail string, args ...any) {
	declared := "record"
	if len(b.body.Columns) == 1 {
		declared = b.body.Columns[0].Type.Name()
	}
	refuse(nil, sqlerr.New(sqlerr.InvalidFunctionDefinition, "return type mismatch in function declared to return %s", declared).WithDetail(detail, args...))
}

var errInlinedTooMuch = sqlerr.New(sqlerr.StatementTooComplex, "functions are nested too deeply").
	WithDetail("Each call is replaced by its function's body, and each use of a parameter by its argument.")

// checkValue refuses a value that has grown too large, with the subqueries from an index on.
func (b *binder) checkValue(value *expr.Expr, firstSubquery int) {
	terms := 0
	checkTerms(value, &terms)
	var plans []*plan.Node
	for _, sub := range b.subqueries[firstSubquery:] {
		if !sub.attached {
			plans = append(plans, sub.rows)
		}
	}
	checkNodes(plans...)
}

func checkNodes(plans ...*plan.Node) {
	nodes, terms := 0, 0
	for _, root := range plans {
		root.Walk(func(node *plan.Node) {
			if nodes++; nodes > maxInlinedNodes {
				refuse(nil, errInlinedTooMuch)
			}
			node.Expressions(func(_ int, e **expr.Expr) {
				if (*e).Op != expr.OpColumn {
					checkTerms(*e, &terms)
				}
			})
		})
	}
}

// checkTerms counts a part as often as it is used, as every later pass will visit it.
func checkTerms(e *expr.Expr, terms *int) {
	if e.Contains(func(*expr.Expr) bool { *terms++; return *terms > maxInlinedTerms }) {
		refuse(nil, errInlinedTooMuch)
	}
}
