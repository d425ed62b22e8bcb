package bind

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/registry"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/library"
)

// source is a bound item of FROM.
type source struct {
	node *plan.Node
	namespace
	isSideInput bool
}

// unjoined returns the rows of a source that is not the right side of a join, though it may become one.
func (s source) unjoined() *plan.Node {
	if s.isSideInput {
		s.node.Walk(func(node *plan.Node) {
			if read, ok := node.Op.(*plan.Read); ok {
				read.AwaitsJoin = true
			}
		})
	}
	return s.node
}

// from binds a FROM list, and returns the scope that has its names.
func (b *binder) from(items []ast.TableRef, s *scope) (*plan.Node, *scope) {
	node := plan.OneRow()
	for i, item := range items {
		next := b.tableRef(item, s)
		if s = s.with(s.plus(next.namespace, item)); i == 0 {
			node = next.unjoined()
		} else {
			node = plan.New(&plan.Join{SideInput: next.isSideInput}, node, next.node)
		}
	}
	return node, s
}

// tableRef binds an item of FROM. The scope has the names to its left, which only a lateral item may use.
func (b *binder) tableRef(ref ast.TableRef, left *scope) source {
	sourceOf := func(node *plan.Node, t *table, asOf ast.Expr) source {
		return source{node: node, namespace: namespaceOf(t), isSideInput: isSideInput(asOf)}
	}
	switch ref := ref.(type) {
	case *ast.Table:
		if c := left.findCTE(ref.Name.Name); c != nil && ref.Name.Schema == "" {
			refuseSample(ref.Sample)
			r := c.read(ref)
			return sourceOf(r.node, b.aliased(r, c.name, ref.Alias, ref), ref.AsOf)
		}
		node, t := b.namedRelation(ref)
		return sourceOf(node, t, ref.AsOf)
	case *ast.File:
		r := b.fileRelation(ref)
		stem, _, _ := strings.Cut(path.Base(ref.Path), ".")
		t := b.aliased(r, stem, ref.Alias, ref)
		t.mayRepeat = ref.Alias.Name == ""
		for i := range t.attributes {
			t.attributes[i].anyCase = true
		}
		return sourceOf(b.sampled(r.node, ref.Sample), t, ref.AsOf)
	case *ast.Derived:
		if !ref.Lateral {
			left = left.with(namespace{})
		}
		r := b.settled(b.query(ref.Query, left))
		return sourceOf(r.node, b.aliased(r, "", ref.Alias, ref), nil)
	case *ast.TableFunc:
		r := b.tableFunction(ref, left)
		t := b.aliased(r, b.columnName(ref.Funcs[0]), ref.Alias, ref)
		t.isScalar = len(t.attributes) == 1 && len(ref.ColumnTypes) == 0
		return sourceOf(r.node, t, nil)
	case *ast.WindowTable:
		return b.windowTable(ref, left)
	}
	return b.join(ref.(*ast.Join), left)
}

func isSideInput(asOf ast.Expr) bool {
	if call, ok := asOf.(*ast.Call); asOf != nil && (!ok || call.Name != "now" && call.Name != "current_timestamp") {
		refuse(asOf, sqlerr.Unsupported("FOR SYSTEM_TIME AS OF anything but now()").WithHint("To join by event time, use ASOF JOIN."))
	}
	return asOf != nil
}

// aliased returns the table that names a relation's columns.
func (b *binder) aliased(r *relation, name string, alias ast.Alias, at ast.Node) *table {
	t := &table{name: cmp.Or(alias.Name, name)}
	for i, name := range renamed(r.names, alias.Columns, "table", t.name, at) {
		t.attributes = append(t.attributes, attribute{name: name, value: r.values[i]})
	}
	return t
}

func (b *binder) namedRelation(ref *ast.Table) (*plan.Node, *table) {
	found, use := b.lookUp(ref)
	if found.Kind == catalog.View {
		refuseSample(ref.Sample)
	}
	b.need(found.OID, ref)
	all := b.relationRows(found, ref)
	b.origins.note(found, all.values)
	// A view sees only the columns that were there when it was made, under their names of then.
	r := &relation{node: b.sampled(all.node, ref.Sample)}
	for _, used := range use.Columns {
		i := slices.IndexFunc(found.Columns, func(c catalog.Column) bool { return c.Number == used.Number })
		value := expr.Null(textType)
		if i >= 0 {
			value = all.values[i]
		}
		r.names, r.values = append(r.names, used.Name), append(r.values, value)
	}
	t := b.aliased(r, ref.Name.Name, ref.Alias, ref)
	if ref.Alias.Name == "" {
		t.schema = found.Schema
	}
	for i := range t.attributes {
		t.attributes[i].anyCase = found.IsInferred
		if b.pinned == nil {
			t.attributes[i].use = &use.Columns[i]
		}
	}
	for _, key := range found.Keys {
		if key.Primary {
			t.primaryKey = vector.Gather(all.values, key.Columns)
		}
	}
	return r.node, t
}

// lookUp returns the relation that a name means, with the columns that the query may see.
func (b *binder) lookUp(ref *ast.Table) (*catalog.Relation, *catalog.Use) {
	if use := b.pinned[ref.Pos]; use != nil {
		if found := b.Catalog.ByOID(use.Relation); found != nil {
			return found, use
		}
	}
	found, err := b.Catalog.Resolve(ref.Name)
	check(ref, err)
	use := &catalog.Use{Relation: found.OID}
	for _, column := range found.Columns {
		use.Columns = append(use.Columns, catalog.UsedColumn{Name: column.Name, Number: column.Number})
	}
	if b.uses != nil {
		b.uses[ref.Pos] = use
	}
	return found, use
}

func (b *binder) relationRows(found *catalog.Relation, at ast.Node) *relation {
	switch found.Kind {
	case catalog.Index, catalog.Sequence, catalog.Sink:
		refusef(at, sqlerr.WrongObjectType, "cannot read %s %q", found.Kind, found.Name)
	case catalog.View:
		return b.viewRows(found, at)
	case catalog.MaterializedView:
		if b.IsUnfilled == nil || !b.IsUnfilled(found) {
			break
		}
		if found.Query.Syntax.Emit != nil {
			refuse(at, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "materialized view %q has no rows until its transaction commits", found.Name))
		}
		return b.viewRows(found, at)
	}
	if found.Mirror != nil && b.IsUnfilled != nil && b.IsUnfilled(found) {
		refuse(at, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%s %q has no rows until its transaction commits", found.Kind, found.Name).
			WithHint("Send the CREATE on its own, or put COMMIT after it."))
	}
	return b.scan(b.personal(found))
}

func (b *binder) scan(found *catalog.Relation) *relation {
	read := &plan.Read{Relation: found, Columns: b.columns.Renew(RowColumns(found))}
	for i := range read.Columns {
		read.Indexes = append(read.Indexes, i)
	}
	return relationOf(plan.New(read), read.Columns)
}

func (b *binder) viewRows(view *catalog.Relation, at ast.Node) *relation {
	if slices.Contains(b.views, view.OID) {
		refusef(at, sqlerr.InvalidObjectDefinition, "infinite recursion detected in rules for relation %q", view.Name)
	}
	uses, pinned, views, through, caller := b.uses, b.pinned, b.views, b.through, b.caller
	defer func() { b.uses, b.pinned, b.views, b.through, b.caller = uses, pinned, views, through, caller }()
	defer relocate(at, "")
	if view.Kind == catalog.MaterializedView {
		b.caller = view.OID
	}
	b.uses, b.pinned, b.views, b.through = nil, view.Query.Uses, append(slices.Clip(views), view.OID), view.OID
	return b.settled(b.query(view.Query.Syntax, nil))
}

func (b *binder) fileRelation(ref *ast.File) *relation {
	b.need(0, ref)
	options := map[string]string{"path": ref.Path}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func(cancelled <-chan struct{}) { // A store or a pipe may keep it waiting.
		select {
		case <-cancelled:
			cancel()
		case <-ctx.Done():
		}
	}(b.Context.Done)
	files, err := registry.NewSource(ctx, connector.Definition{Options: connector.NewOptions(options), IsNew: true, Files: b.Files})
	check(ref, err)
	_, follows := files.(connector.Follower)
	return b.scan(&catalog.Relation{
		Name: ref.Path, Kind: catalog.Table, Columns: catalog.ColumnsOf(files.Columns()), Options: options, Source: files, Follows: follows, IsInferred: true,
	})
}

// tableFunction binds functions in FROM. They advance in step, and may read the items to their left.
func (b *binder) tableFunction(ref *ast.TableFunc, left *scope) *relation {
	at := place{scope: newScope(left), clause: "functions in FROM"}
	expand, input := &plan.Expand{}, plan.OneRow()
	for _, syntax := range ref.Funcs {
		var call *invocation
		if written, isCall := syntax.(*ast.Call); isCall && len(ref.ColumnTypes) == 0 {
			call = b.invocation(written, at)
		}
		switch {
		case call != nil && call.Routine.ReturnsSet && len(ref.Funcs) == 1 && !ref.Ordinality:
			return b.rowsOfCall(call, ref.Alias)
		case call != nil:
			expand.Calls = append(expand.Calls, b.expansionOfCall(call, at))
		case len(ref.ColumnTypes) > 0:
			expand.Calls = append(expand.Calls, b.definedExpansion(ref, at))
		default:
			expand.Calls = append(expand.Calls, b.expansionsInFrom(syntax, at)...)
		}
	}
	for _, call := range expand.Calls {
		input = b.attach(input, call.Args...)
	}
	if ref.Ordinality {
		expand.Ordinality = b.columns.New("ordinality", bigintType)
	}
	r := relationOf(plan.New(expand, input), plan.New(expand, plan.OneRow()).Output())
	if only := expand.Calls[0]; len(expand.Calls) == 1 && len(only.Columns) == 1 && r.names[0] == b.columnName(ref.Funcs[0]) {
		r.names[0] = cmp.Or(ref.Alias.Name, r.names[0])
	}
	return r
}

// definedExpansion binds a function whose columns are given by a definition list, as in AS r (a int, b text).
func (b *binder) definedExpansion(ref *ast.TableFunc, at place) plan.Expansion {
	call, isCall := ref.Funcs[0].(*ast.Call)
	if !isCall || len(ref.Funcs) > 1 || !slices.Contains([]string{"json_to_record", "jsonb_to_record", "json_to_recordset", "jsonb_to_recordset"}, call.Name) {
		refusef(ref, sqlerr.SyntaxError, `a column definition list is only allowed for functions returning "record"`)
	}
	fields := make([]vector.Field, len(ref.ColumnTypes))
	for i, name := range ref.ColumnTypes {
		t, err := Type(name)
		check(ref, err)
		fields[i] = vector.Field{Name: ref.Alias.Columns[i], Type: t}
	}
	name, args := strings.Replace(call.Name, "_to_", "_populate_", 1), append([]*expr.Expr{expr.Null(vector.RecordOf(fields))}, b.arguments(call, at)...)
	if strings.HasSuffix(name, "set") {
		return b.expansion(name, args, call)
	}
	return b.expansion("unnest", []*expr.Expr{b.scalar("array_of", []*expr.Expr{b.scalar(name, args, call)}, call)}, call)
}

// namedResults are the names that PostgreSQL gives the one column of some functions.
var namedResults = map[string]string{
	"json_array_elements": "value", "jsonb_array_elements": "value",
	"json_array_elements_text": "value", "jsonb_array_elements_text": "value",
}

func (b *binder) expansionsInFrom(syntax ast.Expr, at place) []plan.Expansion {
	call, isCall := syntax.(*ast.Call)
	if isCall {
		if f := library.Registry().Lookup(call.Name); f != nil && f.Class == function.SetReturning {
			args := b.arguments(call, at)
			if call.Name != "unnest" || len(args) == 0 {
				expansion := b.expansion(call.Name, args, call)
				expansion.Columns[0].Name = cmp.Or(namedResults[call.Name], expansion.Columns[0].Name)
				return []plan.Expansion{expansion}
			}
			var expansions []plan.Expansion
			for _, array := range args {
				expansions = append(expansions, b.expansion("unnest", []*expr.Expr{array}, call))
			}
			return expansions
		}
	}
	// Any other function is a table of one row.
	value := b.settle(b.expr(syntax, at))
	if value.Type.Kind == vector.Array {
		value = recordOf([]string{b.columnName(syntax)}, []*expr.Expr{value})
	}
	expansion := b.expansion("unnest", []*expr.Expr{b.scalar("array_of", []*expr.Expr{value}, syntax)}, syntax)
	if len(expansion.Columns) == 1 {
		expansion.Columns[0].Name = b.columnName(syntax)
	}
	return []plan.Expansion{expansion}
}
