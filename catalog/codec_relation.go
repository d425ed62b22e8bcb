package catalog

import (
	"slices"
	"sync"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/registry"
	"github.com/flowsql/flowsql/sql"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/storage"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/packed"
	"github.com/flowsql/flowsql/window"
)

type storedRelation struct {
	OID         OID               `json:"oid"`
	Schema      string            `json:"schema"`
	Name        string            `json:"name"`
	Kind        Kind              `json:"kind"`
	Columns     []storedColumn    `json:"columns,omitzero"`
	Comment     string            `json:"comment,omitzero"`
	Options     map[string]string `json:"options,omitzero"`
	Access      storedAccess      `json:"access,omitzero"`
	LastDropped int               `json:"last_dropped,omitzero"`
	Storage     storage.TableID   `json:"storage,omitzero"`
	IsExternal  bool              `json:"is_external,omitzero"`
	IsInferred  bool              `json:"is_inferred,omitzero"`
	Follows     bool              `json:"follows,omitzero"`
	IsMirror    bool              `json:"is_mirror,omitzero"`
	CreatedAt   int64             `json:"created_at,omitzero"`
	ExternalID  string            `json:"external_id,omitzero"`
	Query       *storedQuery      `json:"query,omitzero"`
	Output      *storedOutput     `json:"output,omitzero"`
	Keys        []storedKey       `json:"keys,omitzero"`
	Checks      []storedCheck     `json:"checks,omitzero"`
	ImpliedKey  []int             `json:"implied_key,omitzero"`
	Watermark   *storedWatermark  `json:"watermark,omitzero"`
	Policy      storedPolicy      `json:"policy,omitzero"`
	Owner       OID               `json:"part_of,omitzero"`
	OwnerColumn int               `json:"part_of_column,omitzero"`
	Definition  string            `json:"definition,omitzero"`
	Counter     *storedCounter    `json:"counter,omitzero"`
	Routine     *storedRoutine    `json:"routine,omitzero"`
}

type storedColumn struct {
	Name      string `json:"name"`
	Type      []byte `json:"type"` // As package packed has it.
	Number    int    `json:"number"`
	NotNull   bool   `json:"not_null,omitzero"`
	Default   string `json:"default,omitzero"`
	Generated string `json:"generated,omitzero"`
	Identity  string `json:"identity,omitzero"`
	Sequence  OID    `json:"sequence,omitzero"`
	Comment   string `json:"comment,omitzero"`
}

type storedKey struct {
	Name      string `json:"name"`
	Columns   []int  `json:"columns"`
	Primary   bool   `json:"primary,omitzero"`
	IndexOnly bool   `json:"index_only,omitzero"`
	Comment   string `json:"comment,omitzero"`
}

type storedCheck struct {
	Name      string `json:"name"`
	Condition string `json:"condition"`
	Comment   string `json:"comment,omitzero"`
}

type storedPolicy struct {
	SkipErrors  bool  `json:"skip_errors,omitzero"`
	Retention   int64 `json:"retention,omitzero"`
	IdleTimeout int64 `json:"idle_timeout,omitzero"`
	MaxFuture   int64 `json:"max_future,omitzero"`
	StateTTL    int64 `json:"state_ttl,omitzero"`
}

type storedWatermark struct {
	Column     int          `json:"column"`
	Kind       string       `json:"kind"`
	Delay      int64        `json:"delay,omitzero"`
	Percentile float64      `json:"percentile,omitzero"`
	Times      []storedTime `json:"times,omitzero"`
	Text       string       `json:"text,omitzero"`
}

type storedTime struct {
	Column      int   `json:"column"`
	IsEventTime bool  `json:"is_event_time,omitzero"`
	Window      int   `json:"window,omitzero"`
	Months      int32 `json:"months_to_end,omitzero"`
	Days        int32 `json:"days_to_end,omitzero"`
	Micros      int64 `json:"micros_to_end,omitzero"`
	Offset      int64 `json:"offset,omitzero"`
}

type storedQuery struct {
	Text string            `json:"text"`
	View OID               `json:"view"`
	Uses map[int]storedUse `json:"uses"` // By offset in Text.
	Zone string            `json:"zone,omitzero"`
}

type storedUse struct {
	Relation OID                `json:"relation"`
	Columns  []storedUsedColumn `json:"columns,omitzero"`
}

type storedUsedColumn struct {
	Name   string `json:"name"`
	Number int    `json:"number"`
	Read   bool   `json:"read,omitzero"`
}

type storedOutput struct {
	ID       string `json:"id"`
	ShowsOp  bool   `json:"shows_op,omitzero"`
	Retracts bool   `json:"retracts,omitzero"`
}

type storedCounter struct {
	ID        string `json:"id"`
	Start     int64  `json:"start"`
	Increment int64  `json:"increment"`
	Min       int64  `json:"min"`
	Max       int64  `json:"max"`
	Cycle     bool   `json:"cycle,omitzero"`
	State     []byte `json:"state"`
}

var (
	storedKinds   = []Kind{Table, Stream, View, MaterializedView, Index, Sequence, Sink, Function}
	identityNames = map[ast.Identity]string{
		ast.NoIdentity: "", ast.Serial: "serial", ast.IdentityByDefault: "by default", ast.IdentityAlways: "always",
	}
	watermarkNames = map[window.WatermarkKind]string{
		window.Delayed: "delayed", window.Percentile: "percentile", window.Manual: "manual", window.Clock: "clock",
	}
)

func storeRelation(r *Relation) *storedRelation {
	s := &storedRelation{
		OID: r.OID, Schema: r.Schema, Name: r.Name, Kind: r.Kind, Comment: r.Comment, Options: r.Options,
		Columns: mapped(r.Columns, storeColumn), Access: storeAccess(r.Access), LastDropped: r.LastDropped,
		Storage: r.Storage, IsExternal: r.Source != nil, IsInferred: r.IsInferred, ImpliedKey: r.ImpliedKey,
		Follows: r.Follows, IsMirror: r.Mirror != nil, ExternalID: r.ExternalID, CreatedAt: r.CreatedAt,
		Keys:   mapped(r.Keys, func(k Key) storedKey { return storedKey(k) }),
		Checks: mapped(r.Checks, func(c Check) storedCheck { return storedCheck{c.Name, textOf(c.Condition), c.Comment} }),
		Policy: storedPolicy(r.Policy), Owner: r.Owner, OwnerColumn: r.OwnerColumn, Definition: r.Definition,
	}
	if r.Query != nil {
		s.Query = storeQuery(r.Query)
	}
	if r.Routine != nil {
		s.Routine = storeRoutine(r.Routine)
	}
	if r.Sink != nil {
		s.Output = &storedOutput{r.Output.ID, r.Output.ShowsOp, r.Output.Retracts}
	}
	if w := r.Watermark; w != nil {
		times := mapped(w.Times, func(t TimeColumn) storedTime {
			return storedTime{t.Column, t.IsEventTime, t.Window, t.ToEnd.Months, t.ToEnd.Days, t.ToEnd.Micros, t.Offset}
		})
		s.Watermark = &storedWatermark{w.Column, watermarkNames[w.Spec.Kind], w.Spec.Delay, w.Spec.Percentile, times, w.Text}
	}
	if c := r.Counter; c != nil {
		s.Counter = &storedCounter{c.ID, c.Start, c.Increment, c.Min, c.Max, c.Cycle, c.State()}
	}
	return s
}

func (c *Codec) restoreRelation(s *storedRelation) *Relation {
	if !slices.Contains(storedKinds, s.Kind) {
		panic(errUnreadable("the kind %q is unknown", s.Kind))
	}
	r := &Relation{
		OID: s.OID, Schema: s.Schema, Name: s.Name, Kind: s.Kind, Comment: s.Comment, Options: s.Options,
		Columns: mapped(s.Columns, storedColumn.restore), Access: s.Access.restore(), LastDropped: s.LastDropped,
		Storage: s.Storage, IsInferred: s.IsInferred, ImpliedKey: s.ImpliedKey, Follows: s.Follows, ExternalID: s.ExternalID, CreatedAt: s.CreatedAt,
		Keys:   mapped(s.Keys, func(k storedKey) Key { return Key(k) }),
		Checks: mapped(s.Checks, func(c storedCheck) Check { return Check{c.Name, parsed(c.Condition), c.Comment} }),
		Policy: Policy(s.Policy), Owner: s.Owner, OwnerColumn: s.OwnerColumn, Definition: s.Definition,
	}
	if s.Query != nil {
		r.Query = s.Query.restore()
	}
	if s.Kind == Function {
		if s.Routine == nil || r.Query == nil || len(r.Columns) == 0 {
			panic(errUnreadable("the function %q is incomplete", r.Name))
		}
		r.Routine = s.Routine.restore()
	}
	if o := s.Output; o != nil {
		if r.Query == nil {
			panic(errUnreadable("the sink %q has no query", r.Name))
		}
		r.Output = connector.Output{ID: o.ID, Columns: r.Fields(), ShowsOp: o.ShowsOp, Retracts: o.Retracts, Zone: r.Query.Zone}
		r.Sink = registry.NewLazy(connector.Definition{ID: o.ID, Files: c.Files}, r.ConnectorOptions()).Sink(r.Output)
	}
	if w := s.Watermark; w != nil {
		times := mapped(w.Times, func(t storedTime) TimeColumn {
			return TimeColumn{t.Column, t.IsEventTime, t.Window, datetime.Interval{Months: t.Months, Days: t.Days, Micros: t.Micros}, t.Offset}
		})
		r.Watermark = &Watermark{w.Column, window.WatermarkSpec{Kind: named(watermarkNames, w.Kind), Delay: w.Delay, Percentile: w.Percentile}, times, w.Text}
	}
	if s.Counter != nil {
		r.Counter = c.restoreCounter(s.Counter)
	}
	if s.IsExternal {
		r.Source = c.lazySource(r)
	} else if s.IsMirror {
		r.Mirror = c.lazySource(r)
	}
	return r
}

func (c *Codec) lazySource(r *Relation) *registry.Lazy {
	d := connector.Definition{Columns: r.Fields(), IsInferred: r.IsInferred, IsStream: r.Kind == Stream, ID: r.ExternalID, CreatedAt: r.CreatedAt, Files: c.Files}
	if len(r.Keys) > 0 {
		d.Key = vector.Gather(r.ColumnNames(), r.Keys[0].Columns)
	}
	if r.Watermark != nil {
		d.EventTime = r.Columns[r.Watermark.Column].Name
	}
	return registry.NewLazy(d, r.ConnectorOptions())
}

func (c *Codec) restoreCounter(s *storedCounter) *Counter {
	if c.counters == nil {
		c.counters = &sync.Map{}
	}
	shared, _ := c.counters.LoadOrStore(s.ID, &Counter{ID: s.ID, Start: s.Start, Increment: s.Increment, Min: s.Min, Max: s.Max, Cycle: s.Cycle})
	counter := shared.(*Counter)
	return must(counter, counter.SetState(s.State))
}

func storeColumn(c Column) storedColumn {
	var t packed.Writer
	t.Type(c.Type)
	return storedColumn{c.Name, t, c.Number, c.NotNull, textOf(c.Default), textOf(c.Generated), identityNames[c.Identity], c.Sequence, c.Comment}
}

func (s storedColumn) restore() Column {
	t := packed.Reader(s.Type)
	return Column{s.Name, t.Type(), s.Number, s.NotNull, parsed(s.Default), parsed(s.Generated), named(identityNames, s.Identity), s.Sequence, s.Comment}
}

func textOf(e *ast.StoredExpr) string {
	if e == nil {
		return ""
	}
	return e.Text
}

func parsed(text string) *ast.StoredExpr {
	if text == "" {
		return nil
	}
	return &ast.StoredExpr{Expr: must(sql.ParseExpr(text)), Text: text}
}

func storeQuery(q *Query) *storedQuery {
	s := &storedQuery{Text: q.Syntax.Text, View: q.View, Uses: map[int]storedUse{}}
	for pos, use := range q.Uses {
		s.Uses[int(pos-q.Syntax.Pos)] = storedUse{use.Relation, mapped(use.Columns, func(c UsedColumn) storedUsedColumn { return storedUsedColumn(c) })}
	}
	if q.Zone != nil {
		s.Zone = must(datetime.LoadZone(q.Zone.String())).String() // What could not be read back is not written.
	}
	return s
}

func (s *storedQuery) restore() *Query {
	q := &Query{View: s.View, Uses: map[ast.Pos]*Use{}}
	if statements := must(sql.Parse(s.Text)); len(statements) == 1 {
		q.Syntax, _ = statements[0].(*ast.Query)
	}
	if q.Syntax == nil {
		panic(errUnreadable("the body of a view is not a query"))
	}
	for offset, use := range s.Uses {
		q.Uses[q.Syntax.Pos+ast.Pos(offset)] = &Use{use.Relation, mapped(use.Columns, func(c storedUsedColumn) UsedColumn { return UsedColumn(c) })}
	}
	if s.Zone != "" {
		q.Zone = must(datetime.LoadZone(s.Zone))
	}
	return q
}
