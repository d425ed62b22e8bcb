package catalog

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/storage"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/window"
)

// OID names a relation for good, whatever it is renamed to.
type OID uint32

// Kind is a kind of relation, spelled as in messages.
type Kind string

// The kinds. All but functions share one namespace in a schema.
const (
	Table            Kind = "table"
	Stream           Kind = "stream"
	View             Kind = "view"
	MaterializedView Kind = "materialized view"
	Index            Kind = "index"
	Sequence         Kind = "sequence"
	Sink             Kind = "sink"
	Function         Kind = "function"
)

// Relation is one version of a relation's definition. It is immutable: to change it, Put a Clone.
type Relation struct {
	OID          OID
	Schema, Name string
	Kind         Kind
	Columns      []Column
	Comment      string
	Options      map[string]string // As written in WITH.
	Access       Access
	LastDropped  int // The greatest Number of a column that is gone.

	// Rows are in Storage, or come from Source, or are computed by Query.
	// A materialized view has both a Storage and a Query. So has a sink, whose Storage is its outbox.
	Storage    storage.TableID
	Source     connector.Source
	Query      *Query
	IsInferred bool // Source found the columns itself.
	Follows    bool // Source is a connector.Follower.
	// Mirror, in place of Source, is where the engine gets the rows that it keeps in Storage.
	Mirror     connector.Mirror
	CreatedAt  int64  // Of an external relation.
	ExternalID string // As in connector.Definition.
	Reader     Role   // Whom a Personal Source serves, in a relation that For has made.

	// Sink takes a sink's rows, which Output describes.
	Sink   connector.Sink
	Output connector.Output

	Keys   []Key // In the order of the storage's unique keys.
	Checks []Check
	// ImpliedKey, if a materialized view has one, is columns in which its query gives no two rows alike.
	ImpliedKey []int

	Watermark *Watermark
	Policy    Policy

	// Owner is the table that an index or a column's sequence is dropped with.
	Owner       OID
	OwnerColumn int      // The Number of a sequence's column.
	Definition  string   // An index's statement.
	Counter     *Counter // A sequence's state.

	Routine *Routine // A function's.
}

// IsExternal reports whether the rows come from a connector.
func (r *Relation) IsExternal() bool { return r.Source != nil || r.Mirror != nil }

// Personal is a Source whose rows depend on who reads it.
type Personal interface {
	For(reader Role) connector.Source
}

// For returns the relation with only the rows that are a reader's business.
func (r *Relation) For(reader Role) *Relation {
	source, isPersonal := r.Source.(Personal)
	if !isPersonal {
		return r
	}
	reader.Verifier = "" // Plans are stored and shipped.
	r = r.Clone()
	r.Source, r.Reader = source.For(reader), reader
	return r
}

// Column is a column of a relation.
type Column struct {
	Name string
	Type vector.Type
	// Number stays the same when columns are renamed or dropped. It counts from 1, and is not used twice.
	Number    int
	NotNull   bool
	Default   *ast.StoredExpr
	Generated *ast.StoredExpr
	Identity  ast.Identity
	Sequence  OID // The source of an identity's values, or of a Default that only calls nextval.
	Comment   string
}

// Key is a primary key, a unique constraint or a unique index. Each has an Index of its name in its table's schema.
type Key struct {
	Name      string
	Columns   []int // Indexes into Relation.Columns.
	Primary   bool
	IndexOnly bool // Made by CREATE UNIQUE INDEX, so not a constraint.
	Comment   string
}

// Check is a CHECK constraint.
type Check struct {
	Name      string
	Condition *ast.StoredExpr
	Comment   string
}

// Watermark is a stream's WATERMARK clause, or what a materialized view keeps of its input's.
type Watermark struct {
	Column int // An index into Relation.Columns.
	Spec   window.WatermarkSpec
	// Times, for a view, has every column that the watermark speaks of.
	Times []TimeColumn
	Text  string // What follows AS.
}

// Policy is the WITH options that the engine itself acts on. Times are microseconds, and zero is off.
type Policy struct {
	SkipErrors  bool
	Retention   int64
	IdleTimeout int64
	MaxFuture   int64
	StateTTL    int64
}

// ConnectorOptions returns the options that are not the Policy's.
func (r *Relation) ConnectorOptions() map[string]string {
	options := maps.Clone(r.Options)
	for _, name := range []string{"on_error", "retention", "idle_timeout", "max_future", "state_ttl"} {
		delete(options, name)
	}
	return options
}

// Query is a view's body, with what its names meant when the view was made.
type Query struct {
	Syntax *ast.Query
	View   OID // Whose body it is.
	// Uses has an entry for each place in Syntax that names a relation or a Function. Binding through it
	// keeps the view's meaning when relations are renamed or gain columns.
	Uses map[ast.Pos]*Use
	// Zone is the TimeZone of then, which a materialized view goes on using.
	Zone *time.Location
}

// Context returns a statement's context as a materialized view's query has it.
func (q *Query) Context(statement *function.Context) *function.Context {
	own := *statement
	own.Zone = cmp.Or(q.Zone, own.Zone)
	return &own
}

// Use is one mention of a relation in a view.
type Use struct {
	Relation OID
	Columns  []UsedColumn // All that the relation had then.
}

// UsedColumn is a column as a view knows it.
type UsedColumn struct {
	Name   string
	Number int
	Read   bool // The view depends on it.
}

// Clone returns a copy whose own fields and lists may be changed.
func (r *Relation) Clone() *Relation {
	c := *r
	c.Columns, c.Keys, c.Checks = slices.Clone(r.Columns), slices.Clone(r.Keys), slices.Clone(r.Checks)
	c.Options = maps.Clone(r.Options)
	return &c
}

// UniqueKeys returns the columns of each of the storage's unique keys.
func (r *Relation) UniqueKeys() (keys [][]int) {
	for _, key := range r.Keys {
		keys = append(keys, key.Columns)
	}
	if r.ImpliedKey != nil {
		keys = append(keys, r.ImpliedKey)
	}
	return keys
}

// Fields returns the columns' names and types.
func (r *Relation) Fields() []vector.Field {
	fields := make([]vector.Field, len(r.Columns))
	for i, column := range r.Columns {
		fields[i] = vector.Field{Name: column.Name, Type: column.Type}
	}
	return fields
}

// ColumnsOf numbers fields as the columns of a new relation.
func ColumnsOf(fields []vector.Field) []Column {
	columns := make([]Column, len(fields))
	for i, field := range fields {
		columns[i] = Column{Name: field.Name, Type: field.Type, Number: i + 1}
	}
	return columns
}

// ColumnIndex returns the place of the named column, or -1.
func (r *Relation) ColumnIndex(name string) int {
	return slices.IndexFunc(r.Columns, func(c Column) bool { return c.Name == name })
}

// ColumnNames returns the columns' names.
func (r *Relation) ColumnNames() []string {
	names := make([]string, len(r.Columns))
	for i, column := range r.Columns {
		names[i] = column.Name
	}
	return names
}

// Reads reports whether r is a view that depends on the other relation or, if column
// is not zero, on its column of that number.
func (r *Relation) Reads(other OID, column int) bool {
	if r.Query == nil {
		return false
	}
	for _, use := range r.Query.Uses {
		reads := func(c UsedColumn) bool { return c.Read && c.Number == column }
		if use.Relation == other && (column == 0 || slices.ContainsFunc(use.Columns, reads)) {
			return true
		}
	}
	return false
}

// TimeColumn is a column of a materialized view that is an event time, or a bound of a window.
type TimeColumn struct {
	Column      int
	IsEventTime bool
	Window      int               // The bounds of one window share it. It is zero for a plain event time.
	ToEnd       datetime.Interval // From a value to the watermark at which its rows are complete.
	Offset      int64             // That of windows in months.
}
