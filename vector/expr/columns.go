package expr

import (
	"slices"

	"github.com/flowsql/flowsql/vector"
)

// ColumnSet is a set of columns.
type ColumnSet map[ColumnID]bool

// SetOf returns the set of the given columns.
func SetOf(columns []Column) ColumnSet {
	set := make(ColumnSet, len(columns))
	for _, column := range columns {
		set[column.ID] = true
	}
	return set
}

// AddFrom adds the columns that the expressions read.
func (s ColumnSet) AddFrom(exprs ...*Expr) ColumnSet {
	for _, e := range exprs {
		e.Contains(func(part *Expr) bool {
			if part.Op == OpColumn {
				s[part.Column] = true
			}
			return false
		})
	}
	return s
}

// Covers reports whether e reads no column outside the set.
func (s ColumnSet) Covers(e *Expr) bool {
	return !e.Contains(func(part *Expr) bool { return part.Op == OpColumn && !s[part.Column] })
}

// Touches reports whether e reads a column of the set.
func (s ColumnSet) Touches(e *Expr) bool {
	return e.Contains(func(part *Expr) bool { return part.Op == OpColumn && s[part.Column] })
}

// Filter returns the columns that are in the set.
func (s ColumnSet) Filter(columns []Column) []Column {
	return slices.DeleteFunc(slices.Clone(columns), func(c Column) bool { return !s[c.ID] })
}

// ReadsColumns reports whether e reads any column.
func (e *Expr) ReadsColumns() bool { return !ColumnSet(nil).Covers(e) }

// Position returns the index of a column in a list, or -1.
func Position(columns []Column, id ColumnID) int {
	return slices.IndexFunc(columns, func(c Column) bool { return c.ID == id })
}

// Refs returns the expressions that read the columns.
func Refs(columns []Column) []*Expr {
	refs := make([]*Expr, len(columns))
	for i, column := range columns {
		refs[i] = column.Ref()
	}
	return refs
}

// KeepAll returns the assignments that pass the columns on.
func KeepAll(columns []Column) []Assignment {
	assignments := make([]Assignment, len(columns))
	for i, column := range columns {
		assignments[i] = column.Keep()
	}
	return assignments
}

// Assigned returns the columns that the assignments make.
func Assigned(assignments []Assignment) []Column {
	columns := make([]Column, len(assignments))
	for i, a := range assignments {
		columns[i] = a.Column
	}
	return columns
}

// ColumnTypes returns the columns' types.
func ColumnTypes(columns []Column) []vector.Type {
	types := make([]vector.Type, len(columns))
	for i, column := range columns {
		types[i] = column.Type
	}
	return types
}
