package vector

// typeFacts is what PostgreSQL calls and numbers a type, and the bytes in which it holds a value.
type typeFacts struct {
	internalName, name string
	oid, arrayOID      uint32
	length             int16
}

var kindFacts = [...]typeFacts{
	Unknown:     {"unknown", "unknown", 705, 1009, -2},
	Bool:        {"bool", "boolean", 16, 1000, 1},
	Int2:        {"int2", "smallint", 21, 1005, 2},
	Int4:        {"int4", "integer", 23, 1007, 4},
	Int8:        {"int8", "bigint", 20, 1016, 8},
	Float4:      {"float4", "real", 700, 1021, 4},
	Float8:      {"float8", "double precision", 701, 1022, 8},
	Numeric:     {"numeric", "numeric", 1700, 1231, -1},
	Text:        {"text", "text", 25, 1009, -1},
	Varchar:     {"varchar", "character varying", 1043, 1015, -1},
	Char:        {"bpchar", "character", 1042, 1014, -1},
	Bytea:       {"bytea", "bytea", 17, 1001, -1},
	Date:        {"date", "date", 1082, 1182, 4},
	Time:        {"time", "time without time zone", 1083, 1183, 8},
	Timestamp:   {"timestamp", "timestamp without time zone", 1114, 1115, 8},
	TimestampTZ: {"timestamptz", "timestamp with time zone", 1184, 1185, 8},
	Interval:    {"interval", "interval", 1186, 1187, 16},
	UUID:        {"uuid", "uuid", 2950, 2951, 16},
	JSON:        {"json", "json", 114, 199, -1},
	JSONB:       {"jsonb", "jsonb", 3802, 3807, -1},
	Array:       {"anyarray", "anyarray", 2277, 2277, -1},
	Record:      {"record", "record", 2249, 2287, -1},
	Geometry:    {"geometry", "geometry", 9000, 9001, -1}, // PostGIS has no fixed OIDs. PostgreSQL never uses these.
}

// String returns the kind's name in SQL, such as "double precision".
func (k Kind) String() string { return kindFacts[k].name }

// InternalName returns the kind's name in PostgreSQL's catalog, such as "float8".
func (k Kind) InternalName() string { return kindFacts[k].internalName }

// KindNamed finds a kind that is not nested by its internal name.
func KindNamed(internalName string) (Kind, bool) {
	for k := range PlainKinds {
		if k.InternalName() == internalName {
			return k, true
		}
	}
	return Unknown, false
}

// NamedTypes returns every type that has a name of its own, and no modifier.
func NamedTypes() []Type {
	var types []Type
	for kind := range PlainKinds {
		types = append(types, kind.Type())
	}
	for alias := NoAlias + 1; alias < aliasLimit; alias++ {
		types = append(types, alias.Type())
	}
	return append(types, Record.Type())
}

// TypeNamed finds a type by its internal name. It knows no arrays or records but the aliases.
func TypeNamed(internalName string) (Type, bool) {
	if kind, found := KindNamed(internalName); found {
		return kind.Type(), true
	}
	for alias := NoAlias + 1; alias < aliasLimit; alias++ {
		if aliasFacts[alias].internalName == internalName {
			return alias.Type(), true
		}
	}
	return Type{}, false
}

// facts returns those of a type or, for a plain array, of its innermost elements.
func (t Type) facts() (facts *typeFacts, isArray bool) {
	for ; t.Kind == Array && t.Alias == NoAlias; t = t.Element() {
		isArray = true
	}
	if t.Alias != NoAlias {
		return &aliasFacts[t.Alias].typeFacts, isArray
	}
	return &kindFacts[t.Kind], isArray
}

// InternalName returns the type's name in PostgreSQL's catalog, such as "_float8" for an array of doubles.
func (t Type) InternalName() string {
	facts, isArray := t.facts()
	if isArray {
		return "_" + facts.internalName
	}
	return facts.internalName
}

// OID returns PostgreSQL's number for the type.
func (t Type) OID() uint32 {
	facts, isArray := t.facts()
	if isArray {
		return facts.arrayOID
	}
	return facts.oid
}

// Length returns pg_type.typlen: the bytes in which PostgreSQL holds a value, or a negative number if that varies.
func (t Type) Length() int16 {
	if facts, isArray := t.facts(); !isArray {
		return facts.length
	}
	return -1
}

// TypeOfOID is the inverse of Type.OID, for all types but records.
func TypeOfOID(oid uint32) (Type, bool) {
	for _, t := range NamedTypes() {
		switch facts, _ := t.facts(); {
		case t.Kind == Record:
		case oid == facts.oid:
			return t, true
		case oid == facts.arrayOID && t.Kind != Unknown:
			return ArrayOf(t), true
		}
	}
	return Type{}, false
}

// A modifier counts the four bytes of a value's length, and an interval's has a bit for each of its fields.
const lengthWord, allIntervalFields = 4, 0x7fff

// Modifier packs a length or precision as PostgreSQL's atttypmod does.
func (t Type) Modifier() int32 {
	switch {
	case t.Kind == Array:
		return t.Element().Modifier()
	case t.Size == 0:
		return -1
	case t.Kind == Numeric:
		return (t.Size<<16 | t.Scale) + lengthWord
	case t.Kind.IsString():
		return t.Size + lengthWord
	case t.Kind == Interval:
		return allIntervalFields<<16 | t.Scale
	}
	return t.Scale
}

// WithModifier is the inverse of Modifier.
func (t Type) WithModifier(modifier int32) Type {
	switch {
	case modifier < 0 || t.Alias != NoAlias:
	case t.Kind == Array:
		return ArrayOf(t.Element().WithModifier(modifier))
	case t.Kind == Numeric:
		return NumericOf(int(modifier-lengthWord)>>16, int(modifier-lengthWord)&0xffff)
	case t.Kind == Varchar || t.Kind == Char:
		t.Size = max(modifier-lengthWord, 0)
	case t.Kind == Time || t.Kind == Interval || t.Kind.IsTimestamp():
		t.Size, t.Scale = 1, modifier&0xffff
	}
	return t
}
