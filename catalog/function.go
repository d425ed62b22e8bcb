package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/sql/ast"
)

// Routine is what a function has that other definitions lack.
//
// A function is a view with parameters, so it is a Relation: its Query is its body, and its Columns are its result.
// What calls it has it among its Uses. But functions have a namespace of their own, and Relations leaves them out.
type Routine struct {
	Params     []Column // Each has a Type, and may have a Name and a Default.
	ReturnsSet bool
	// RowType is the relation whose columns the result was given, as in RETURNS SETOF teams.
	RowType    string
	Volatility string // As declared. Plans go by what the body calls.
	IsStrict   bool
	IsReturn   bool   // The body was written after RETURN.
	Written    string // The body, or what followed RETURN.
}

// ReturnsRows reports whether a function's result has named columns. If not, it has one without a name.
func (r *Relation) ReturnsRows() bool { return r.Columns[0].Name != "" }

// ParamTypes lists the types that tell a function from others of its name.
func (r *Routine) ParamTypes() string {
	return strings.Join(mapped(r.Params, func(p Column) string { return p.Type.Name() }), ",")
}

// HasParamsOf reports whether two functions take the same types.
func (r *Routine) HasParamsOf(other *Routine) bool { return r.paramKey() == other.paramKey() }

func (r *Routine) paramKey() string {
	return fmt.Sprint(mapped(r.Params, func(p Column) uint32 { return p.Type.OID() }))
}

const functionPrefix = "function\x00"

func overloadsKey(schema, name string) string {
	return functionPrefix + schema + "\x00" + name + "\x00"
}

// key returns the entry that has the definition by its name.
func (r *Relation) key() string {
	if r.Kind == Function {
		return overloadsKey(r.Schema, r.Name) + r.Routine.paramKey()
	}
	return relationKey(r.Schema, r.Name)
}

// Functions returns all the functions that CREATE FUNCTION has made, in order of schema and name.
func (c *Catalog) Functions() []*Relation { return c.appendRange(nil, functionPrefix) }

// Definitions returns the Relations and the Functions, any of which may depend on another.
func (c *Catalog) Definitions() []*Relation { return c.appendRange(c.Relations(), functionPrefix) }

// Overloads returns the functions that a name may mean, in the order of the search path, less those that an earlier one hides.
func (c *Catalog) Overloads(name ast.Name) (found []*Relation) {
	schemas := []string{name.Schema}
	if name.Schema == "" {
		schemas = c.usablePath()
	}
	for _, schema := range schemas {
		for _, f := range c.appendRange(nil, overloadsKey(schema, name.Name)) {
			if !slices.ContainsFunc(found, func(earlier *Relation) bool { return earlier.Routine.HasParamsOf(f.Routine) }) {
				found = append(found, f)
			}
		}
	}
	return found
}

// FindFunction returns the function that a name means with the parameters of another, or nil.
func (c *Catalog) FindFunction(name ast.Name, like *Routine) *Relation {
	for _, f := range c.Overloads(name) {
		if f.Routine.HasParamsOf(like) {
			return f
		}
	}
	return nil
}

// IsOnPath reports whether a function can be named without its schema.
func (c *Catalog) IsOnPath(f *Relation) bool {
	found := c.FindFunction(ast.Name{Name: f.Name}, f.Routine)
	return found != nil && found.OID == f.OID
}

type storedRoutine struct {
	Params     []storedColumn `json:"params,omitzero"`
	ReturnsSet bool           `json:"returns_set,omitzero"`
	RowType    string         `json:"row_type,omitzero"`
	Volatility string         `json:"volatility"`
	IsStrict   bool           `json:"is_strict,omitzero"`
	IsReturn   bool           `json:"is_return,omitzero"`
	Written    string         `json:"written"`
}

func storeRoutine(r *Routine) *storedRoutine {
	return &storedRoutine{mapped(r.Params, storeColumn), r.ReturnsSet, r.RowType, r.Volatility, r.IsStrict, r.IsReturn, r.Written}
}

func (s *storedRoutine) restore() *Routine {
	return &Routine{mapped(s.Params, storedColumn.restore), s.ReturnsSet, s.RowType, s.Volatility, s.IsStrict, s.IsReturn, s.Written}
}
