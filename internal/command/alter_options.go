package command

import (
	"cmp"
	"maps"
	"strings"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/window"
)

// alterOptions sets or resets the options that the engine itself acts on.
func (s *Session) alterOptions(r *catalog.Relation, a *ast.AlterAction) error {
	given, err := optionMap(a.Options)
	if err := cmp.Or(err, checkTunable(r)); err != nil {
		return err
	}
	for _, option := range a.Options {
		if a.Kind == ast.ResetOptions && option.Value != "true" {
			return sqlerr.New(sqlerr.SyntaxError, "RESET must not include values for parameters")
		}
		if name := strings.ToLower(option.Name); !isPolicy(name) && (r.IsExternal() || isExternal(given)) {
			return sqlerr.Unsupported("changing the option %s", name).At(option.Position()).
				WithHint("A connector's options are fixed. Drop the %s, and create it again.", r.Kind)
		}
	}
	if err := refuseOptions((&catalog.Relation{Options: given}).ConnectorOptions()); err != nil {
		return err
	}
	options := map[string]string{}
	maps.Copy(options, r.Options)
	for name, value := range given {
		if options[name] = value; a.Kind == ast.ResetOptions {
			delete(options, name)
		}
	}
	before := r.Policy
	r.Options = options
	if err := cmp.Or(setPolicy(r), checkWatermarked(r)); err != nil {
		return err
	}
	if r.Policy.Retention != before.Retention {
		if r.Storage == 0 {
			return errExternalRetention
		}
		s.Catalog.Txn.SetRetention(r.Storage, r.Policy.Retention)
	}
	// No query reads these two from a stored stream.
	if before.Retention = r.Policy.Retention; isStream(r) && !r.IsExternal() {
		before.SkipErrors = r.Policy.SkipErrors
	}
	if r.Policy == before {
		s.Catalog.Put(r)
		return nil
	}
	return s.restart(r)
}

// alterWatermark gives a stream a watermark, or another in place of its own.
func (s *Session) alterWatermark(r *catalog.Relation, syntax *ast.Watermark) error {
	if r.Query != nil {
		return sqlerr.Unsupported("giving a %s a watermark of its own", r.Kind).WithHint("It follows those of the streams that it reads.")
	}
	before := r.Watermark
	if err := cmp.Or(checkTunable(r), s.setWatermark(r, syntax)); err != nil {
		return err
	}
	isClock := func(w *catalog.Watermark) bool { return w != nil && w.Spec.Kind == window.Clock }
	isSameColumn := before != nil && before.Column == r.Watermark.Column
	switch {
	case isSameColumn && before.Spec == r.Watermark.Spec:
		s.Catalog.Put(r)
		return nil
	case isClock(before) || isClock(r.Watermark):
		return sqlerr.Unsupported("changing a watermark from or to now()").WithHint("Create another stream, and INSERT the rows into it.")
	case r.IsExternal() && !isSameColumn:
		return sqlerr.Unsupported("changing the event time of an external stream").WithHint("Drop it and create it again.")
	case before != nil && !isSameColumn:
		// The watermarks that ADVANCE WATERMARK has stored would be taken for the new column's.
		return sqlerr.Unsupported("moving a watermark to another column").WithHint("Create another stream, and INSERT the rows into it.")
	}
	return s.restart(r)
}

func checkTunable(r *catalog.Relation) error {
	switch {
	case isSink(r):
		return sqlerr.Unsupported("changing the options of a sink").WithHint("Use CREATE OR REPLACE SINK.")
	case r.Mirror != nil:
		return sqlerr.Unsupported("changing a %s that is a stored copy of its source", r.Kind).WithHint("Drop it and create it again.")
	case r.Kind != catalog.Table && !takesBadRows(r):
		return sqlerr.New(sqlerr.WrongObjectType, "%s %q has no options", r.Kind, r.Name)
	}
	return nil
}
