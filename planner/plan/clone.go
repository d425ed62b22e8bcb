package plan

import (
	"maps"
	"reflect"

	"github.com/flowsql/flowsql/vector/expr"
)

// Clone copies a plan with fresh ids for the columns that it makes, so that the copy can
// stand beside it. It also returns the copies of the given columns. Subplans stay shared.
func Clone(columns *Columns, root *Node, of []expr.Column) (*Node, []expr.Column) {
	c := cloner{columns: columns, free: expr.SetOf(root.FreeColumns()), fresh: map[expr.ColumnID]expr.Column{}}
	maps.Copy(c.free, root.WorkTables())
	copies := make([]expr.Column, len(of))
	for i, column := range of {
		copies[i] = c.column(column)
	}
	return c.node(root), copies
}

type cloner struct {
	columns *Columns
	free    expr.ColumnSet
	fresh   map[expr.ColumnID]expr.Column
}

func (c *cloner) column(column expr.Column) expr.Column {
	if column.ID == 0 || c.free[column.ID] {
		return column
	}
	if _, found := c.fresh[column.ID]; !found {
		c.fresh[column.ID] = c.columns.New(column.Name, column.Type)
	}
	column.ID = c.fresh[column.ID].ID
	return column
}

func (c *cloner) node(n *Node) *Node {
	op := reflect.New(reflect.TypeOf(n.Op).Elem())
	op.Elem().Set(reflect.ValueOf(n.Op).Elem())
	c.detach(op.Elem())
	clone := &Node{Op: op.Interface().(Operator), Properties: n.Properties}
	if shared, ok := n.Op.(*Shared); ok {
		clone.Op.(*Shared).Sources = shared.Sources
	}
	for _, input := range n.Inputs {
		clone.Inputs = append(clone.Inputs, c.node(input))
	}
	return clone
}

// detach makes a shallow copy independent of its original. Operators are plain data, so
// reflection spares each of them a method that would have to list its fields.
func (c *cloner) detach(v reflect.Value) {
	if !v.CanSet() {
		return
	}
	switch field := v.Addr().Interface().(type) {
	case *expr.Column:
		*field = c.column(*field)
		return
	case **expr.Expr:
		*field = (*field).Rewrite(func(e *expr.Expr) *expr.Expr {
			if e.Op == expr.OpColumn {
				return c.column(e.AsColumn()).Ref()
			}
			return e
		})
		return
	case **AsOf:
		if *field != nil {
			*field = new(**field)
			c.detach(v.Elem())
		}
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			c.detach(v.Field(i))
		}
	case reflect.Slice:
		if !v.IsNil() {
			v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		}
		fallthrough
	case reflect.Array:
		for i := range v.Len() {
			c.detach(v.Index(i))
		}
	}
}

// Unshare gives each reader of a subplan a copy of its own.
func (n *Node) Unshare(columns *Columns) {
	if shared, ok := n.Op.(*Shared); ok {
		root, sources := Clone(columns, shared.Plan.Root, shared.Sources)
		*n = *Rename(root, sources, shared.Columns)
	}
	for _, input := range n.Inputs {
		input.Unshare(columns)
	}
}
