package pgcatalog

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/flowsql/flowsql/vector"
)

// pgType is a row of pg_type.
type pgType struct {
	vector.Type
	oid            uint32
	name           string
	size           int16
	category       string
	element, array uint32
}

func describeType(t vector.Type) pgType {
	p := pgType{Type: t, oid: t.OID(), name: t.InternalName(), size: t.Length(), category: "U"}
	if t.Kind == vector.Array {
		p.element, p.category = t.Element().OID(), "A"
		return p
	}
	switch p.array = vector.ArrayOf(t).OID(); {
	case t.Kind == vector.Unknown:
		p.category, p.array = "X", 0
	case t.Kind == vector.Record:
		p.category = "P"
	case t.Kind == vector.Bool:
		p.category = "B"
	case t.Kind.IsNumber():
		p.category = "N"
	case t.Kind.IsString():
		p.category = "S"
	case t.Kind == vector.Interval:
		p.category = "T"
	case t.Kind == vector.Date, t.Kind == vector.Time, t.Kind.IsTimestamp():
		p.category = "D"
	}
	return p
}

// The types that only functions have.
var (
	anyType        = pgType{oid: 2276, name: "any", size: 4, category: "P"}
	anyArrayType   = pgType{oid: 2277, name: "anyarray", size: -1, category: "P"}
	anyElementType = pgType{oid: 2283, name: "anyelement", size: 4, category: "P"}
)

var allTypes = sync.OnceValue(func() []pgType {
	all := []pgType{anyType, anyArrayType, anyElementType}
	for _, t := range vector.NamedTypes() {
		if all = append(all, describeType(t)); t.Kind != vector.Unknown && t.Kind != vector.Array {
			all = append(all, describeType(vector.ArrayOf(t)))
		}
	}
	return all
})

func typeWith(oid int64) (pgType, bool) {
	if i := slices.IndexFunc(allTypes(), func(t pgType) bool { return int64(t.oid) == oid }); i >= 0 {
		return allTypes()[i], true
	}
	return pgType{}, false
}

func (t pgType) isByValue() bool { return t.size > 0 && t.size <= 8 }

func (t pgType) alignment() string {
	return cmp.Or(map[int16]string{1: "c", 2: "s", 8: "d"}[t.size], "i")
}

func (t pgType) storage() string {
	switch {
	case t.Kind == vector.Numeric:
		return "m"
	case t.size == -1:
		return "x"
	}
	return "p"
}

func (t pgType) collation() int {
	if t.Kind.IsString() && t.Alias != vector.OneChar || t.Kind == vector.Array && t.Element().Kind.IsString() {
		return defaultCollation
	}
	return 0
}

// routine names the type's function of input or output, such as "recv". Drivers tell types apart by those.
func (t pgType) routine(job string) string {
	switch {
	case strings.HasPrefix(t.name, "_"):
		return "array_" + job
	case t.category == "D", t.category == "T", t.category == "P", t.Kind == vector.Numeric, t.category == "U" && t.Kind != vector.Bytea:
		return t.name + "_" + job
	}
	return t.name + job
}

var routineColumns = map[string]string{"typinput": "in", "typoutput": "out", "typreceive": "recv", "typsend": "send"}

func listTypes(_ *Session, add func(row)) {
	for _, t := range allTypes() {
		entry := row{
			"oid": t.oid, "typname": t.name, "typlen": t.size, "typbyval": t.isByValue(), "typcategory": t.category, "typelem": t.element,
			"typarray": t.array, "typalign": t.alignment(), "typstorage": t.storage(), "typcollation": t.collation(),
		}
		if t.category == "P" || t.category == "X" {
			entry["typtype"] = "p"
		}
		for column, job := range routineColumns {
			entry[column] = procedureOID(t.routine(job), 0)
		}
		add(entry)
	}
}

// formatType spells a type as SQL does, with its modifier unless that is negative.
func formatType(oid, modifier int64) string {
	switch t, found := typeWith(oid); {
	case oid == 0:
		return "-"
	case !found:
		return "???"
	case oid == int64(anyType.oid):
		return `"any"`
	case t.category == "P":
		return t.name
	default:
		return t.WithModifier(int32(modifier)).String()
	}
}
