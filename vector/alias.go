package vector

// Alias marks one of the types of PostgreSQL's catalog. Its values are held, compared and
// computed with as those of its Kind. It differs in its name, its OID and its form on the wire.
type Alias uint8

// The aliases.
const (
	NoAlias Alias = iota
	Name
	OneChar    // "char"
	Int2Vector // Its subscripts start at 0, as do those of OIDVector.
	OIDVector
	OID
	// The rest are OIDs that are written as the names of their objects.
	RegClass
	RegType
	RegProc
	RegNamespace
	RegRole
	aliasLimit
)

var aliasFacts = [...]struct {
	typeFacts
	kind Kind
}{
	Name:         {typeFacts{"name", "name", 19, 1003, 64}, Text},
	OneChar:      {typeFacts{"char", `"char"`, 18, 1002, 1}, Text},
	Int2Vector:   {typeFacts{"int2vector", "int2vector", 22, 1006, -1}, Array},
	OIDVector:    {typeFacts{"oidvector", "oidvector", 30, 1013, -1}, Array},
	OID:          {typeFacts{"oid", "oid", 26, 1028, 4}, Int8},
	RegClass:     {typeFacts{"regclass", "regclass", 2205, 2210, 4}, Int8},
	RegType:      {typeFacts{"regtype", "regtype", 2206, 2211, 4}, Int8},
	RegProc:      {typeFacts{"regproc", "regproc", 24, 1008, 4}, Int8},
	RegNamespace: {typeFacts{"regnamespace", "regnamespace", 4089, 4090, 4}, Int8},
	RegRole:      {typeFacts{"regrole", "regrole", 4096, 4097, 4}, Int8},
}

// Type returns the type that a is.
func (a Alias) Type() Type {
	t := Type{Kind: aliasFacts[a].kind, Alias: a}
	switch a {
	case Int2Vector:
		t.Fields = []Field{{Type: Int2.Type()}}
	case OIDVector:
		t.Fields = []Field{{Type: OID.Type()}}
	}
	return t
}

// IsOID reports whether a's values are OIDs.
func (a Alias) IsOID() bool { return a >= OID && a < aliasLimit }

// IsReference reports whether a's values are OIDs that are written as names.
func (a Alias) IsReference() bool { return a >= RegClass && a < aliasLimit }

// CountsFromZero reports whether a is an array whose first subscript is 0.
func (a Alias) CountsFromZero() bool { return a == Int2Vector || a == OIDVector }
