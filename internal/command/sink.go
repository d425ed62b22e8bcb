package command

import (
	"crypto/rand"
	"strings"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/registry"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/storage"
	"github.com/flowsql/flowsql/vector"
)

func isSink(r *catalog.Relation) bool { return r.Kind == catalog.Sink }

// createSink defines a sink. The engine runs each whose Storage is new when the transaction commits.
func (s *Session) createSink(c *ast.CreateSink) error {
	if err := catalog.CheckFiles(s.Catalog.User); err != nil {
		return err
	}
	query, err := bind.Query(s.lasting(), c.Query)
	if err != nil {
		return err
	}
	sink, err := s.placeSink(c, query)
	if sink == nil {
		return err
	}
	if sink.Columns, err = resultColumns(query.Fields(), nil); err != nil {
		return err
	}
	sink.Query = &catalog.Query{Syntax: c.Query, View: sink.OID, Uses: query.Uses, Zone: s.Context.Zone}
	options, err := setOptions(sink, c.Options)
	if err != nil {
		return err
	}
	root, err := planner.Sink(s.lasting(), sink)
	if err != nil {
		return err
	}
	sink.Output = connector.Output{
		ID: strings.ToLower(rand.Text()), Columns: sink.Fields(), Zone: s.Context.Zone,
		ShowsOp: root.Op.(*plan.Write).ShowsOp, Retracts: root.Retracts,
	}
	definition := connector.Definition{Options: connector.NewOptions(options), ID: sink.Output.ID, IsNew: true, Files: s.Files}
	if sink.Sink, err = registry.NewSink(s.Lifetime, definition, sink.Output); err != nil {
		return err
	}
	s.showPlan(root)
	s.Catalog.LeanOnUses(sink.Query)
	if sink.Storage != 0 {
		s.Catalog.Txn.Drop(sink.Storage)
	}
	isWithdrawn := vector.Bool.Type()
	sink.Storage = s.Catalog.Txn.Create(storage.Spec{Types: append(vector.TypesOf(sink.Fields()), isWithdrawn), Stream: true, Outbox: true})
	s.Catalog.Put(sink)
	return nil
}

// placeSink returns the start of a sink's definition, which is a copy of the one that it replaces, or nil if it is to be skipped.
func (s *Session) placeSink(c *ast.CreateSink, query *bind.Bound) (*catalog.Relation, error) {
	schema, err := s.schemaFor(c.Name, false)
	if err != nil {
		return nil, err
	}
	isTemporary := schema == s.Catalog.TemporarySchema
	for _, use := range query.Uses {
		isTemporary = isTemporary || s.Catalog.ByOID(use.Relation).IsTemporary()
	}
	switch former := s.Catalog.Get(schema, c.Name.Name); {
	case isTemporary:
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "sinks must not be temporary, nor use temporary tables or views")
	case former == nil || !c.OrReplace:
		return s.newRelation(catalog.Sink, c.Name, false, c.IfNotExists)
	case !isSink(former):
		return nil, errNotA(catalog.Sink, former)
	default:
		return former.Clone(), nil
	}
}

// errRestartsSink refuses a change after which a sink would have to start over.
func errRestartsSink(cat *catalog.Catalog, sink, changed *catalog.Relation) error {
	return sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot change %s because %s depends on it", describe(cat, changed), describe(cat, sink)).
		WithDetail("The sink would start over, and write its rows again.").
		WithHint("Drop the sink first, and create it again afterwards.")
}
