package postgres

import (
	"context"
	"slices"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/vector"
)

// table is what PostgreSQL's catalog says of a relation.
type table struct {
	OID          uint32
	Schema, Name string
	Rows         int64 // An estimate, or at most zero.
	Columns      []column
	PrimaryKey   []string // Nil also if it is deferrable, which lets two rows share it for a while.
	IdentityKey  []string // The columns of REPLICA IDENTITY USING INDEX.
}

type column struct {
	Version     string // Changes whenever the column is altered.
	Name        string
	Type        columnType
	Base        columnType // The same, or what a domain is made from.
	Dimensions  int
	IsGenerated bool
}

type columnType struct {
	OID      uint32
	Modifier int32
}

// indexColumns is the start of a subquery for the key of the index i, of the table c, that meets the condition that follows.
const indexColumns = `SELECT json_agg(attname ORDER BY place)
	FROM pg_index i, unnest(indkey) WITH ORDINALITY AS k(number, place), pg_attribute
	WHERE indrelid = c.oid AND attrelid = c.oid AND attnum = number AND place <= indnkeyatts AND indimmediate AND indisvalid AND `

const describeTable = `
WITH RECURSIVE based(number, base, modifier, dimensions) AS (
	SELECT attnum, atttypid, atttypmod, attndims::int FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped
	UNION ALL
	SELECT number, typbasetype, typtypmod, typndims FROM based JOIN pg_type t ON t.oid = base AND typtype = 'd'
)
SELECT json_build_object('OID', c.oid::int8, 'Schema', nspname, 'Name', relname, 'Rows', reltuples::int8,
	'PrimaryKey', (` + indexColumns + `indisprimary), 'IdentityKey', (` + indexColumns + `indisreplident),
	'Columns', (
		SELECT json_agg(json_build_object('Version', number || '/' || a.xmin, 'Name', attname, 'Dimensions', dimensions, 'IsGenerated', attgenerated <> '',
			'Type', json_build_object('OID', atttypid::int8, 'Modifier', atttypmod),
			'Base', json_build_object('OID', base::int8, 'Modifier', modifier)) ORDER BY number)
		FROM based JOIN pg_type t ON t.oid = base AND typtype <> 'd' JOIN pg_attribute a ON attrelid = c.oid AND attnum = number))
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = to_regclass($1)`

// describe takes a name as SQL would write it.
func (c conn) describe(ctx context.Context, name string) (*table, error) {
	t := &table{}
	found, err := c.get(ctx, t, describeTable, name)
	if err == nil && !found {
		err = connector.Errorf(undefinedTable, "PostgreSQL has no table %s", name).
			WithHint(`Write its name as in SQL: with its schema if need be, and in double quotes if it has capitals, as in 'shop."Orders"'.`)
	}
	return t, err
}

func (t *table) quoted() string { return quote(t.Schema) + "." + quote(t.Name) }

// find returns the columns with these names.
func (t *table) find(names []string) ([]column, error) {
	var all []string
	for _, c := range t.Columns {
		all = append(all, c.Name)
	}
	found := make([]column, len(names))
	for i, name := range names {
		at := slices.Index(all, name)
		if at < 0 {
			return nil, connector.Errorf(undefinedColumn, "the PostgreSQL table %s has no column %q", t.quoted(), name).
				WithHint("Its columns are %s.", quoteAll(all)).Suggest(name, all)
		}
		found[i] = t.Columns[at]
	}
	return found, nil
}

// inferredType returns text for a type that FlowSQL lacks.
func (c column) inferredType() vector.Type {
	if t, isShared := c.sharedType(); isShared {
		return t
	}
	return vector.Text.Type()
}

// sharedType returns the column's type, if FlowSQL has it too.
func (c column) sharedType() (t vector.Type, isShared bool) {
	const maxDigits = 38
	t, isShared = vector.TypeOfOID(c.Base.OID)
	dimensions := 0
	if t.Kind == vector.Array && t.Alias == vector.NoAlias {
		t, dimensions = t.Element(), max(c.Dimensions, 1)
	}
	if t.Kind != vector.Interval { // Its modifier may name fields, which FlowSQL's cannot.
		t = t.WithModifier(c.Base.Modifier)
	}
	if !isShared || t.Alias != vector.NoAlias || t.Kind == vector.Numeric && t.Size > maxDigits {
		return t, false
	}
	if t.Kind == vector.Numeric && t.Scale > t.Size { // So is a negative scale, as it is packed.
		t = t.Unconstrained()
	}
	for range dimensions {
		t = vector.ArrayOf(t)
	}
	return t, true
}

// isKeptBy reports whether values that are read as the type compare as they do in PostgreSQL, with none rounded or cut.
func (c column) isKeptBy(declared vector.Type) bool {
	t, isShared := c.sharedType()
	return isShared && (t.Equal(declared) || t.Unconstrained().Equal(declared) ||
		t.Kind.IsInteger() && declared.Kind.IsInteger() || t.Kind == vector.Varchar && declared.Kind == vector.Text)
}
