package codectest

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/internal/command"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/sql"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
)

func roundTrip[T any](t *testing.T, codec *catalog.Codec, value T) T {
	t.Helper()
	data, err := codec.Encode(value)
	check(t, err)
	decoded, err := codec.Decode(data)
	check(t, err)
	return decoded.(T)
}

// tablesAt returns the name that the tree has at each place in Uses.
func tablesAt(q *catalog.Query) (names []string) {
	walk(reflect.ValueOf(q.Syntax), func(v reflect.Value) {
		if table, isTable := v.Interface().(ast.Table); isTable && q.Uses[table.Pos] != nil {
			use, _ := json.Marshal(q.Uses[table.Pos])
			names = append(names, table.Name.Name+string(use))
		}
	})
	return names
}

// walk visits each struct that exported fields lead to.
func walk(v reflect.Value, visit func(reflect.Value)) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		walk(v.Elem(), visit)
	case reflect.Slice, reflect.Array, reflect.Map:
		for _, item := range v.Seq2() {
			walk(item, visit)
		}
	case reflect.Struct:
		visit(v)
		for i := range v.NumField() {
			if v.Field(i).CanInterface() {
				walk(v.Field(i), visit)
			}
		}
	}
}

// withoutRebuilt returns a relation without what is rebuilt, and differs only in positions or laziness.
func withoutRebuilt(t *testing.T, r *catalog.Relation) []any {
	r = r.Clone()
	reparse := func(e **ast.StoredExpr) {
		if *e != nil {
			parsed, err := sql.ParseExpr((*e).Text)
			check(t, err)
			*e = &ast.StoredExpr{Expr: parsed, Text: (*e).Text}
		}
	}
	for i := range r.Columns {
		reparse(&r.Columns[i].Default)
		reparse(&r.Columns[i].Generated)
	}
	for i := range r.Checks {
		reparse(&r.Checks[i].Condition)
	}
	if r.Routine != nil {
		r.Routine = new(*r.Routine)
		r.Routine.Params = slices.Clone(r.Routine.Params)
		for i := range r.Routine.Params {
			reparse(&r.Routine.Params[i].Default)
		}
	}
	parts := []any{r, r.Source != nil, r.Mirror != nil, r.Sink != nil}
	if r.Source, r.Mirror, r.Sink = nil, nil, nil; r.Query != nil {
		parts = append(parts, r.Query.Syntax.Text, len(r.Query.Uses), tablesAt(r.Query))
		r.Query = new(*r.Query)
		r.Query.Syntax, r.Query.Uses = nil, nil
	}
	return parts
}

// A field that the codec ignores fails either as never set or, once the fixture sets it, as changed.
func TestEveryFieldOfEveryEntryComesBack(t *testing.T) {
	d := newDatabase(t)
	codec, isSet, encoded := d.codec(), map[string]bool{}, map[string]json.RawMessage{}
	for key, value := range d.Catalog.Txn.Range("") {
		walk(reflect.ValueOf(value), func(v reflect.Value) {
			if t := v.Type(); strings.HasSuffix(t.PkgPath(), "/catalog") || strings.HasSuffix(t.PkgPath(), "/window") || t == reflect.TypeFor[connector.Output]() {
				for i := range v.NumField() {
					if name := t.Name() + "." + t.Field(i).Name; t.Field(i).IsExported() {
						isSet[name] = isSet[name] || !v.Field(i).IsZero()
					}
				}
			}
		})
		data, err := codec.Encode(value)
		check(t, err)
		decoded := roundTrip(t, codec, value)
		if r, isRelation := value.(*catalog.Relation); isRelation {
			value, decoded = withoutRebuilt(t, r), withoutRebuilt(t, decoded.(*catalog.Relation))
		}
		if !reflect.DeepEqual(value, decoded) {
			t.Errorf("%q has changed: %s", key, data)
		}
		if !strings.Contains(key, "oid\x00") {
			encoded[key] = data
		}
	}
	for name, found := range isSet {
		if !found && !strings.HasPrefix(name, "Relation.Reader") { // Only a system relation has one.
			t.Errorf("no definition sets %s", name)
		}
	}
	codec = d.codec()
	for key, data := range samples(t, "definitions.json", encoded) {
		value, err := codec.Decode(data)
		check(t, err)
		if again, _ := codec.Encode(value); !sameJSON(again, data) {
			t.Errorf("%q was stored as\n%s, and reads as\n%s", key, data, again)
		}
	}
}

func sameJSON(a, b []byte) bool {
	a, _ = json.Marshal(json.RawMessage(a))
	b, _ = json.Marshal(json.RawMessage(b))
	return bytes.Equal(a, b)
}

type personal struct {
	connector.Source
	reader catalog.Role
}

func (personal) For(reader catalog.Role) connector.Source { return personal{reader: reader} }

func TestSystemRelationKeepsItsReader(t *testing.T) {
	system := &catalog.Relation{Schema: catalog.SystemSchema, Name: "queries", Columns: []catalog.Column{{Name: "a"}}, Source: personal{}}
	codec := &catalog.Codec{System: []*catalog.Relation{system}}
	read := system.For(catalog.Role{OID: 7, Name: "ann", Verifier: "secret"})
	if got := roundTrip(t, codec, read).Source.(personal).reader; got != (catalog.Role{OID: 7, Name: "ann"}) {
		t.Errorf("the reader is %+v", got)
	}
	data, _ := codec.Encode(read)
	system.Columns = []catalog.Column{{Name: "first"}, {Name: "a"}}
	if _, err := codec.Decode(data); !sqlerr.Is(err, sqlerr.DataCorrupted) {
		t.Errorf("with its columns moved: %v", err)
	}
}

func TestZones(t *testing.T) {
	d := newDatabase(t)
	for _, name := range []string{"europe/paris", "5.5", "-3", "0", "+03:00", "UTC+3", "EST5EDT,M3.2.0,M11.1.0"} {
		zone, err := datetime.LoadZone(name)
		check(t, err)
		d.Context.Zone = zone
		d.run("CREATE OR REPLACE VIEW z AS SELECT 1")
		got := roundTrip(t, d.codec(), d.Catalog.Get("public", "z")).Query.Zone
		for _, at := range []int64{1.7e9, 1.72e9} {
			if a, b := time.Unix(at, 0).In(got).String(), time.Unix(at, 0).In(zone).String(); a != b || got.String() != zone.String() {
				t.Errorf("%s: got %s in %s, want %s in %s", name, a, got, b, zone)
			}
		}
	}
}

func TestSourceNeedsItsFilesOnlyWhenRead(t *testing.T) {
	d := newDatabase(t)
	check(t, os.Remove(filepath.Join(d.dir, "a.csv")))
	source := roundTrip(t, d.codec(), d.Catalog.Get("public", "inferred")).Source
	scan := connector.Scan{Context: d.Context, Columns: []int{1}}
	if _, err := source.Open(scan); !sqlerr.Is(err, sqlerr.UndefinedFile) || source.EstimateRows() != 0 {
		t.Fatalf("without the file: %v", err)
	}
	d.save("a.csv", "y,z,x\n5,6,7\n")
	splits, err := source.Open(scan)
	check(t, err)
	morsel, err := splits[0].Next()
	check(t, err)
	chunk, err := morsel.Decode()
	check(t, err)
	if got := vector.At[int64](chunk.Batches[0].Columns[0], 0); got != 5 || len(source.Columns()) != 2 {
		t.Errorf("y is %d, in %v", got, source.Columns())
	}
	check(t, splits[0].Close())
}

func TestCounters(t *testing.T) {
	d := newDatabase(t)
	var states [][]byte
	d.Catalog.OnAdvance = func(c *catalog.Counter) { states = append(states, c.State()) }
	sequence, codec := d.Catalog.Get("public", "q"), d.codec()
	fresh, _ := codec.Encode(sequence)
	call := new(command.Sequences).Function(d.Catalog)
	for _, operation := range []string{"nextval", "nextval", "currval", "setval"} {
		_, err := call(operation, "q", -4, true)
		check(t, err)
	}
	counter := roundTrip(t, codec, sequence).Counter
	stale, err := codec.Decode(fresh)
	check(t, err)
	if len(states) != 3 || stale.(*catalog.Relation).Counter != counter || roundTrip(t, d.codec(), sequence).Counter == counter {
		t.Fatalf("%d changes; a counter must be shared within one codec, and only there", len(states))
	}
	for _, state := range slices.Backward(states) {
		check(t, counter.SetState(state))
	}
	if next, _ := counter.Next("q"); next != -1 {
		t.Errorf("the next value is %d", next)
	}
	if counter.Restarted().ID == counter.ID || counter.Resized(1, 2).ID == counter.ID || counter.SetState([]byte{9}) == nil {
		t.Error("a new counter has an old ID, or a bad state is taken")
	}
}

func TestUnknownDefinitionsAreRefused(t *testing.T) {
	for data, code := range map[string]sqlerr.Code{
		`{"version":2,"future":true}`:                                           sqlerr.FeatureNotSupported,
		`{"flag":true}`:                                                         sqlerr.DataCorrupted,
		`{"version":1}`:                                                         sqlerr.DataCorrupted,
		`{"version":1,"flag":true} 1`:                                           sqlerr.DataCorrupted,
		`{"version":1,"role":{"oid":1,"is_king":true}}`:                         sqlerr.DataCorrupted,
		`{"version":1,"access":{"grants":[{"privileges":["FLY"]}]}}`:            sqlerr.DataCorrupted,
		`{"version":1,"relation":{"kind":"graph"}}`:                             sqlerr.DataCorrupted,
		`{"version":1,"relation":{"kind":"table","columns":[{"type":"/w=="}]}}`: sqlerr.DataCorrupted,
		`{"version":1,"relation":{"kind":"view","query":{"text":"COMMIT"}}}`:    sqlerr.DataCorrupted,
	} {
		if _, err := new(catalog.Codec).Decode([]byte(data)); !sqlerr.Is(err, code) {
			t.Errorf("%s: got %v, want %s", data, err, code)
		}
	}
}
