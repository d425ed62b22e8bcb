package bind

import (
	"slices"
	"strings"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/expr"
)

// attribute is a column as SQL names it.
type attribute struct {
	name    string
	value   *expr.Expr
	anyCase bool                // Its name is a file's, and also answers to the same in lower case.
	hidden  bool                // Left out of *.
	use     *catalog.UsedColumn // Where to note that a view depends on it.
}

func attributesOf(columns []expr.Column) []attribute {
	attributes := make([]attribute, len(columns))
	for i, column := range columns {
		attributes[i] = attribute{name: column.Name, value: column.Ref()}
	}
	return attributes
}

// table is an item of FROM that can qualify a name.
type table struct {
	schema, name string
	attributes   []attribute
	primaryKey   []*expr.Expr
	isScalar     bool // It is a function with one result, which its name stands for.
	mayRepeat    bool // Its name is a file's, which is no fault until a query uses it.
}

// namespace is the names that a part of FROM brings in.
type namespace struct {
	tables     []*table
	attributes []attribute // Those that need no qualifier, in the order of *.
}

func namespaceOf(t *table) namespace { return namespace{tables: []*table{t}, attributes: t.attributes} }

func (n namespace) plus(other namespace, at ast.Node) namespace {
	for _, t := range other.tables {
		for _, earlier := range n.tables {
			if t.name != "" && t.name == earlier.name && !t.mayRepeat && !earlier.mayRepeat && (t.schema == earlier.schema || t.schema == "" || earlier.schema == "") {
				refusef(at, sqlerr.DuplicateAlias, "table name %q specified more than once", t.name)
			}
		}
	}
	return namespace{slices.Concat(n.tables, other.tables), slices.Concat(n.attributes, other.attributes)}
}

// scope is the names that an expression sees: its own block's, and then those of the blocks around it.
type scope struct {
	namespace
	outer *scope
	block *block
	ctes  []*cte
}

// newScope starts a query block.
func newScope(outer *scope) *scope { return &scope{outer: outer, block: &block{}} }

// with returns a scope of the same block that has other names.
func (s *scope) with(names namespace) *scope {
	return &scope{namespace: names, outer: s.outer, block: s.block, ctes: s.ctes}
}

func findAttribute(attributes []attribute, name string, at ast.Node) *attribute {
	var found *attribute
	exact := slices.ContainsFunc(attributes, func(a attribute) bool { return a.name == name })
	for i, a := range attributes {
		if a.name != name && (exact || !a.anyCase || strings.ToLower(a.name) != name) {
			continue
		}
		if found != nil {
			refuse(at, sqlerr.New(sqlerr.AmbiguousColumn, "column reference %q is ambiguous", name).
				WithHint("Put its table's name or alias before it, or give the columns different names with AS."))
		}
		found = &attributes[i]
	}
	return found
}

// findTable returns the innermost table that a qualifier names, with its scope.
func (s *scope) findTable(qualifier []string, at ast.Node) (*table, *scope) {
	last := len(qualifier) - 1
	for ; s != nil; s = s.outer {
		var found *table
		for _, t := range s.tables {
			if t.name != qualifier[last] || last > 0 && t.schema != qualifier[last-1] {
				continue
			}
			if found != nil {
				refusef(at, sqlerr.AmbiguousAlias, "table reference %q is ambiguous", t.name)
			}
			found = t
		}
		if found != nil {
			return found, s
		}
	}
	return nil, nil
}

func (s *scope) mustFindTable(qualifier []string, at ast.Node) (*table, *scope) {
	t, owner := s.findTable(qualifier, at)
	if t == nil {
		var names []string
		for _, t := range s.tables {
			names = append(names, t.name)
		}
		name := qualifier[len(qualifier)-1]
		refuse(at, sqlerr.New(sqlerr.UndefinedTable, "missing FROM-clause entry for table %q", name).Suggest(name, names))
	}
	return t, owner
}

func (b *binder) columnRef(ref *ast.ColumnRef, s *scope) *expr.Expr {
	last := len(ref.Parts) - 1
	name := ref.Parts[last]
	if last > 0 {
		if value := b.body.named(ref, s); value != nil {
			return value
		}
		t, owner := s.mustFindTable(ref.Parts[:last], ref)
		if a := findAttribute(t.attributes, name, ref); a != nil {
			return b.read(*a, owner)
		}
		refuse(ref, sqlerr.New(sqlerr.UndefinedColumn, "column %s does not exist", strings.Join(ref.Parts, ".")).
			Suggest(name, namesOf(t.attributes)))
	}
	for owner := s; owner != nil; owner = owner.outer {
		if a := findAttribute(owner.attributes, name, ref); a != nil {
			return b.read(*a, owner)
		}
	}
	if value := b.body.named(ref, s); value != nil {
		return value
	}
	if t, owner := s.findTable(ref.Parts, ref); t != nil && t.isScalar {
		return b.read(t.attributes[0], owner)
	} else if t != nil {
		return recordOf(b.readAll(t.attributes, owner))
	}
	refuse(ref, undefinedColumn(name, s))
	return nil
}

func namesOf(attributes []attribute) []string {
	names := make([]string, len(attributes))
	for i, a := range attributes {
		names[i] = a.name
	}
	return names
}

func valuesOf(attributes []attribute) []*expr.Expr {
	values := make([]*expr.Expr, len(attributes))
	for i, a := range attributes {
		values[i] = a.value
	}
	return values
}

// read returns an attribute's value, and notes that it was named.
func (b *binder) read(a attribute, owner *scope) *expr.Expr {
	if a.use != nil {
		a.use.Read = true
	}
	for id := range (expr.ColumnSet{}).AddFrom(a.value) {
		b.owners[id] = owner.block
	}
	return a.value
}

func (b *binder) readAll(attributes []attribute, owner *scope) (names []string, values []*expr.Expr) {
	for _, a := range attributes {
		if !a.hidden {
			names, values = append(names, a.name), append(values, b.read(a, owner))
		}
	}
	return names, values
}

// star expands * or t.*.
func (b *binder) star(star *ast.Star, s *scope) ([]string, []*expr.Expr) {
	if len(star.Qualifier) > 0 {
		t, owner := s.mustFindTable(star.Qualifier, star)
		return b.readAll(t.attributes, owner)
	}
	if len(s.tables) == 0 {
		refusef(star, sqlerr.SyntaxError, "SELECT * with no tables specified is not valid")
	}
	return b.readAll(s.attributes, s)
}

func recordOf(names []string, values []*expr.Expr) *expr.Expr {
	fields := make([]vector.Field, len(values))
	for i, value := range values {
		fields[i] = vector.Field{Name: names[i], Type: value.Type}
	}
	return &expr.Expr{Op: expr.OpRecord, Type: vector.RecordOf(fields), Args: values}
}

// fieldsOf returns the fields of a record.
func fieldsOf(record *expr.Expr) (names []string, values []*expr.Expr) {
	for i, field := range record.Type.Fields {
		value := &expr.Expr{Op: expr.OpField, Index: i, Type: field.Type, Args: []*expr.Expr{record}}
		if record.Op == expr.OpRecord {
			value = record.Args[i]
		}
		names, values = append(names, field.Name), append(values, value)
	}
	return names, values
}
