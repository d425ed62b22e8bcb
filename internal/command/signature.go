package command

import (
	"slices"
	"strings"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
)

const maxFunctionParams = 100

// declare gives a function its parameters and its result.
func (s *Session) declare(f *catalog.Relation, c *ast.CreateFunction) (err error) {
	f.Routine = &catalog.Routine{ReturnsSet: c.ReturnsSet, Volatility: c.Volatility, IsStrict: c.Strict, IsReturn: c.IsReturn, Written: c.Written}
	if len(c.Params) > maxFunctionParams {
		return sqlerr.New(sqlerr.TooManyArguments, "functions cannot have more than %d arguments", maxFunctionParams)
	}
	if f.Routine.Params, err = declaredColumns(c.Params); err != nil {
		return err
	}
	for i, p := range c.Params {
		if i > 0 && c.Params[i-1].Default != nil && p.Default == nil {
			return sqlerr.New(sqlerr.InvalidFunctionDefinition, "input parameters after one with a default value must also have defaults").At(p.Position())
		}
		if _, err := bind.Default(s.lasting(), &f.Routine.Params[i]); err != nil {
			return sqlerr.From(err).At(p.Position())
		}
	}
	if c.Returns == nil {
		f.Columns, err = declaredColumns(c.Table)
		return err
	}
	f.Columns, err = declaredColumns([]ast.FunctionParam{{Type: c.Returns}})
	model := s.Catalog.Find(ast.Name{Schema: c.Returns.Schema, Name: c.Returns.Name})
	switch {
	case !sqlerr.Is(err, sqlerr.UndefinedObject) || model == nil || len(model.Columns) == 0:
		return err
	case !c.ReturnsSet || c.Returns.ArrayDims > 0:
		return sqlerr.Unsupported("a function that returns one row of a relation, or an array of them,").WithHint("Use RETURNS SETOF.").At(c.Returns.Position())
	}
	f.Columns, f.Routine.RowType = catalog.ColumnsOf(model.Fields()), shown(s.Catalog, model)
	return s.Catalog.CheckSchema(model.Schema, catalog.Usage)
}

// declaredColumns returns parameters or results. As in PostgreSQL, their types lose any length or precision.
func declaredColumns(params []ast.FunctionParam) (columns []catalog.Column, err error) {
	for i, p := range params {
		if p.Name != "" && slices.ContainsFunc(params[:i], func(earlier ast.FunctionParam) bool { return earlier.Name == p.Name }) {
			return nil, sqlerr.New(sqlerr.InvalidFunctionDefinition, "parameter name %q used more than once", p.Name).At(p.Position())
		}
		if isPseudoType(p.Type.Name) {
			return nil, sqlerr.Unsupported("the pseudo-type %s in a function", p.Type.Name).At(p.Type.Position()).
				WithHint("Write a function for each type, and return several columns by RETURNS TABLE (...).")
		}
		t, err := bind.Type(p.Type)
		if err != nil {
			return nil, err
		}
		if t.Kind == vector.Array && t.Element().Kind == vector.Array {
			return nil, sqlerr.Unsupported("an array of several dimensions in a function").At(p.Type.Position())
		}
		columns = append(columns, catalog.Column{Name: p.Name, Type: t.Unconstrained(), Number: i + 1, Default: p.Default})
	}
	return columns, nil
}

func isPseudoType(name string) bool {
	return slices.Contains([]string{"any", "anyarray", "anyelement", "anynonarray", "event_trigger", "record", "trigger", "unknown", "void"}, name) ||
		strings.HasPrefix(name, "anycompatible")
}
