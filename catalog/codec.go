package catalog

import (
	"bytes"
	"encoding/json"
	"slices"
	"sync"

	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/internal/sqlerr"
)

// codecVersion rises when a build writes what an earlier one would misread.
const codecVersion = 1

// Codec turns the values that this package puts in the store into JSON, and back. Data directories
// hold that JSON, so every name in it must keep its meaning for good.
//
// Decoding touches no file and no other system. The sequences that one Codec decodes share their
// counters by ID, so it serves one database, and the first of them must be decoded by one goroutine alone.
type Codec struct {
	Files file.Access // What sources and sinks may touch.
	// System are the relations of the system schemas, which are stored by name.
	System []*Relation

	counters *sync.Map // From an ID to its Counter.
}

// entry has a version and one other field.
type entry struct {
	Version  int             `json:"version"`
	Relation *storedRelation `json:"relation,omitzero"`
	System   *storedSystem   `json:"system_relation,omitzero"`
	Schema   *storedSchema   `json:"schema,omitzero"`
	Role     *storedRole     `json:"role,omitzero"`
	Access   *storedAccess   `json:"access,omitzero"`
	Flag     *bool           `json:"flag,omitzero"`
}

type storedSchema struct {
	Name    string       `json:"name"`
	Comment string       `json:"comment,omitzero"`
	Access  storedAccess `json:"access,omitzero"`
}

// storedRole, like several others, has the fields of the type that it stands for. So each converts
// to the other, and a field that is added to only one does not compile.
type storedRole struct {
	OID      OID    `json:"oid"`
	Name     string `json:"name"`
	IsAdmin  bool   `json:"is_admin,omitzero"`
	CanLogin bool   `json:"can_login,omitzero"`
	ReadsAll bool   `json:"reads_all,omitzero"`
	Verifier string `json:"verifier,omitzero"`
}

type storedAccess struct {
	Role   OID           `json:"owner,omitzero"`
	Grants []storedGrant `json:"grants,omitzero"`
}

type storedGrant struct {
	To         OID      `json:"to"`
	Privileges []string `json:"privileges"`
}

type storedSystem struct {
	Schema  string     `json:"schema"`
	Name    string     `json:"name"`
	Columns []string   `json:"columns"`
	Reader  storedRole `json:"reader,omitzero"`
}

// Encode returns the bytes of a *Relation, *Schema, Role, Access or bool.
func (*Codec) Encode(value any) (_ []byte, err error) {
	defer sqlerr.Recover(&err)
	e := entry{Version: codecVersion}
	switch value := value.(type) {
	case *Relation:
		if IsSystemSchema(value.Schema) {
			e.System = &storedSystem{value.Schema, value.Name, value.ColumnNames(), storedRole(value.Reader)}
		} else {
			e.Relation = storeRelation(value)
		}
	case *Schema:
		e.Schema = &storedSchema{value.Name, value.Comment, storeAccess(value.Access)}
	case Role:
		e.Role = new(storedRole(value))
	case Access:
		e.Access = new(storeAccess(value))
	case bool:
		e.Flag = &value
	default:
		return nil, sqlerr.Bug("a %T is no part of the catalog", value)
	}
	return json.Marshal(e)
}

// Decode returns the value that Encode was given.
func (c *Codec) Decode(data []byte) (_ any, err error) {
	defer sqlerr.Recover(&err)
	var e entry
	if err := Unmarshal(data, codecVersion, &e); err != nil {
		return nil, err
	}
	switch {
	case e.Relation != nil:
		return c.restoreRelation(e.Relation), nil
	case e.System != nil:
		return c.restoreSystem(e.System), nil
	case e.Schema != nil:
		return &Schema{e.Schema.Name, e.Schema.Comment, e.Schema.Access.restore()}, nil
	case e.Role != nil:
		return Role(*e.Role), nil
	case e.Access != nil:
		return e.Access.restore(), nil
	case e.Flag != nil:
		return *e.Flag, nil
	}
	return nil, errUnreadable("it is empty")
}

// Unmarshal reads a JSON object whose field "version" is from 1 to newest. It refuses fields that into lacks.
func Unmarshal(data []byte, newest int, into any) error {
	var head struct {
		Version int `json:"version"`
	}
	switch err := json.Unmarshal(data, &head); {
	case err != nil:
		return errUnreadable("%v", err)
	case head.Version < 1:
		return errUnreadable("it has no version")
	case head.Version > newest:
		return sqlerr.New(sqlerr.FeatureNotSupported, "a stored definition has version %d, and this build reads up to version %d", head.Version, newest).
			WithHint("Use a newer FlowSQL.")
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return errUnreadable("%v", err)
	}
	return nil
}

func errUnreadable(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.DataCorrupted, "a stored definition cannot be read: "+format, args...).
		WithHint("It is damaged, or a newer FlowSQL wrote it.")
}

// must ends a Decode or an Encode if there is an error.
func must[T any](value T, err error) T {
	if err != nil {
		panic(errUnreadable("%s", sqlerr.From(err).Message))
	}
	return value
}

// mapped keeps a nil list apart from an empty one.
func mapped[From, To any](list []From, convert func(From) To) []To {
	if list == nil {
		return nil
	}
	result := make([]To, len(list))
	for i, item := range list {
		result[i] = convert(item)
	}
	return result
}

// named returns the value that has a name.
func named[T comparable](names map[T]string, name string) T {
	for value, its := range names {
		if its == name {
			return value
		}
	}
	panic(errUnreadable("%q is unknown", name))
}

func storeAccess(a Access) storedAccess {
	return storedAccess{a.Role, mapped(a.Grants, func(g Grant) storedGrant {
		stored := storedGrant{To: g.To}
		for bit, name := range PrivilegeNames {
			if g.Privileges&(1<<bit) != 0 {
				stored.Privileges = append(stored.Privileges, name)
			}
		}
		return stored
	})}
}

func (a storedAccess) restore() Access {
	return Access{a.Role, mapped(a.Grants, func(stored storedGrant) Grant {
		g := Grant{To: stored.To}
		for _, name := range stored.Privileges {
			if PrivilegeNamed(name) == 0 {
				panic(errUnreadable("the privilege %q is unknown", name))
			}
			g.Privileges |= PrivilegeNamed(name)
		}
		return g
	})}
}

// restoreSystem allows for columns that have since been added at the end, which move no other.
func (c *Codec) restoreSystem(stored *storedSystem) *Relation {
	for _, r := range c.System {
		if names := r.ColumnNames(); r.Schema == stored.Schema && r.Name == stored.Name &&
			slices.Equal(names[:min(len(names), len(stored.Columns))], stored.Columns) {
			return r.For(Role(stored.Reader))
		}
	}
	panic(errUnreadable("there is no system relation %s.%s with its columns", stored.Schema, stored.Name))
}
