package command

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/sql"
	"github.com/flowsql/flowsql/sql/ast"
)

func (s *Session) createFunction(c *ast.CreateFunction) error {
	f, former, err := s.placeFunction(c)
	if err != nil {
		return err
	}
	body, isQuery := c.Body.(*ast.Query)
	switch {
	case !isQuery || Writes(body):
		return sqlerr.Unsupported("a function whose body is not a query that only reads").At(c.InStatement(c.Body.Position()))
	case body.Emit != nil:
		return sqlerr.Unsupported("EMIT in a function").WithHint("Put it in the query that calls the function.").At(c.InStatement(body.Emit.Position()))
	}
	// It is there while its body is bound, so that a call of itself is known for one.
	f.Query = &catalog.Query{Syntax: body, View: f.OID}
	s.Catalog.Put(f)
	uses, err := bind.Body(s.lasting(), f)
	if err != nil {
		moved := *sqlerr.From(err)
		moved.Position = c.InStatement(moved.Position)
		return &moved
	}
	for _, use := range uses {
		if s.Catalog.ByOID(use.Relation).IsTemporary() {
			return sqlerr.Unsupported("a function that reads a temporary relation")
		}
	}
	f = f.Clone()
	f.Query = &catalog.Query{Syntax: body, View: f.OID, Uses: uses}
	s.Catalog.LeanOnUses(f.Query)
	if s.Catalog.Put(f); former == nil || computesAlike(f, former) {
		return nil
	}
	return s.restartReaders(f)
}

// placeFunction returns a function's definition but for its body, and the function that it replaces, if any.
func (s *Session) placeFunction(c *ast.CreateFunction) (f, former *catalog.Relation, err error) {
	if c.Name.Schema == catalog.TemporaryAlias || c.Name.Schema != "" && c.Name.Schema == s.Catalog.TemporarySchema {
		return nil, nil, sqlerr.Unsupported("a temporary function").At(c.Name.Position())
	}
	if slices.Contains([]string{"coalesce", "nullif", "grouping", "pane_timing", "pane_index"}, c.Name.Name) {
		return nil, nil, sqlerr.New(sqlerr.ReservedName, "the function name %q is reserved", c.Name.Name).At(c.Name.Position())
	}
	f = &catalog.Relation{Kind: catalog.Function, Name: c.Name.Name}
	if f.Schema, err = s.schemaFor(c.Name, false); err != nil {
		return nil, nil, err
	}
	if err := s.Catalog.CheckSchema(f.Schema, catalog.Create); err != nil {
		return nil, nil, err
	}
	if err := s.declare(f, c); err != nil {
		return nil, nil, err
	}
	switch former = s.Catalog.FindFunction(ast.Name{Schema: f.Schema, Name: f.Name}, f.Routine); {
	case former == nil:
		f.OID, f.Access = s.NewOID(), catalog.Access{Role: s.Catalog.User.OID}
		s.Catalog.LeanOnRole(f.OID, f.Access.Role)
		s.Catalog.LeanOnSchema(f)
		return f, nil, nil
	case !c.OrReplace:
		return nil, nil, sqlerr.New(sqlerr.DuplicateFunction, "function %q already exists with same argument types", f.Name)
	}
	f.OID, f.Access, f.Comment = former.OID, former.Access, former.Comment
	return f, former, cmp.Or(s.checkOwns(former), s.checkReplacement(f, former))
}

// checkReplacement refuses a change after which a call that has been stored would not fit.
func (s *Session) checkReplacement(f, former *catalog.Relation) error {
	refusal := func(format string, args ...any) error {
		return sqlerr.New(sqlerr.InvalidFunctionDefinition, format, args...).WithHint("Use DROP FUNCTION %s first.", shown(s.Catalog, former))
	}
	sameColumn := func(a, b catalog.Column) bool { return a.Name == b.Name && a.Type.Equal(b.Type) }
	if f.Routine.ReturnsSet != former.Routine.ReturnsSet || (f.Routine.RowType == "") != (former.Routine.RowType == "") ||
		!slices.EqualFunc(f.Columns, former.Columns, sameColumn) {
		return refusal("cannot change return type of existing function")
	}
	for i, old := range former.Routine.Params {
		switch p := f.Routine.Params[i]; {
		case old.Name != "" && p.Name != old.Name:
			return refusal("cannot change name of input parameter %q", old.Name)
		case old.Default != nil && p.Default == nil:
			return refusal("cannot remove parameter defaults from existing function")
		}
	}
	return nil
}

// computesAlike reports whether a replacement changes no result, as when a script is run again.
func computesAlike(f, former *catalog.Relation) bool {
	sameParam := func(a, b catalog.Column) bool {
		return a.Name == b.Name && (a.Default == b.Default || a.Default != nil && b.Default != nil && a.Default.Text == b.Default.Text)
	}
	if f.Query.Syntax.Text != former.Query.Syntax.Text || len(f.Query.Uses) != len(former.Query.Uses) ||
		f.Routine.IsStrict != former.Routine.IsStrict || !slices.EqualFunc(f.Routine.Params, former.Routine.Params, sameParam) {
		return false
	}
	for pos, use := range f.Query.Uses {
		if !reflect.DeepEqual(use, former.Query.Uses[pos-f.Query.Syntax.Pos+former.Query.Syntax.Pos]) {
			return false
		}
	}
	return true
}

// existingFunction returns the function that a command names.
func (s *Session) existingFunction(signature ast.Signature) (*catalog.Relation, error) {
	name := signature.Name
	if err := s.Catalog.CheckSchema(name.Schema, catalog.Usage); err != nil {
		return nil, err
	}
	if _, err := s.existingSchema(name.Schema); name.Schema != "" && err != nil {
		return nil, err
	}
	if !signature.HasParams {
		switch found := s.Catalog.Overloads(name); len(found) {
		case 0:
			return nil, sqlerr.New(sqlerr.UndefinedFunction, "could not find a function named %q", name.String())
		case 1:
			return found[0], nil
		}
		return nil, sqlerr.New(sqlerr.AmbiguousFunction, "function name %q is not unique", name.String()).
			WithHint("Specify the argument list to select the function unambiguously.")
	}
	params, err := declaredColumns(signature.Params)
	if err != nil {
		return nil, err
	}
	wanted := &catalog.Routine{Params: params}
	if f := s.Catalog.FindFunction(name, wanted); f != nil {
		return f, nil
	}
	return nil, sqlerr.New(sqlerr.UndefinedFunction, "function %s(%s) does not exist", name.String(), strings.ReplaceAll(wanted.ParamTypes(), ",", ", "))
}

// ownFunction returns a copy of a function that the user must own.
func (s *Session) ownFunction(signature ast.Signature) (*catalog.Relation, error) {
	f, err := s.existingFunction(signature)
	if err != nil {
		return nil, err
	}
	return f.Clone(), s.checkOwns(f)
}

func (s *Session) dropFunctions(c *ast.DropFunction) error {
	d := newDemolition(s.Catalog)
	for _, signature := range c.Functions {
		f, err := s.existingFunction(signature)
		if sqlerr.Is(err, sqlerr.UndefinedFunction) || sqlerr.Is(err, sqlerr.InvalidSchemaName) {
			err = s.skipIf(c.IfExists, sqlerr.From(err))
		} else if err == nil {
			d.add(f)
			err = s.checkMayDrop(f)
		}
		if err != nil {
			return err
		}
	}
	return s.demolishNamed(d, c.Cascade)
}

func (s *Session) alterFunction(c *ast.AlterFunction) error {
	f, err := s.ownFunction(c.Function)
	if err != nil {
		return err
	}
	return s.giveRelation(f, c.Owner)
}

func (s *Session) commentOnFunction(c *ast.CommentOnFunction) error {
	f, err := s.ownFunction(c.Function)
	if err == nil {
		f.Comment = c.Comment
		s.Catalog.Put(f)
	}
	return err
}

// shownFunction is shown, for a function.
func shownFunction(cat *catalog.Catalog, f *catalog.Relation) string {
	name := qualified(f)
	if cat.IsOnPath(f) {
		name = sql.QuoteName(f.Name)
	}
	return name + "(" + f.Routine.ParamTypes() + ")"
}
