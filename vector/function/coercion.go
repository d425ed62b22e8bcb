package function

import (
	"slices"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// Level says how freely a cast is made. Each level allows all that the lower ones do.
type Level uint8

// The levels.
const (
	Never      Level = iota
	Explicit         // Only by CAST or ::.
	Assignment       // Also on storing a value in a column.
	Implicit         // Also to fit a function or another operand.
)

// Coercion returns how freely PostgreSQL casts one type to another. Modifiers play no part.
// Arrays must have the same number of dimensions, and records the same number of fields.
func Coercion(from, to vector.Type) Level {
	if from.Kind != to.Kind {
		return kindCoercion(from.Kind, to.Kind)
	}
	if len(from.Fields) != len(to.Fields) {
		return Never
	}
	if from.Kind == vector.Array && from.Element().Kind != vector.Unknown &&
		(from.Element().Kind == vector.Array) != (to.Element().Kind == vector.Array) {
		return Never
	}
	level := Implicit
	for i, field := range from.Fields {
		level = min(level, Coercion(field.Type, to.Fields[i].Type))
	}
	return level
}

// numberRanks orders the numbers so that a cast upward is implicit.
var numberRanks = [...]int{
	vector.Int2: 1, vector.Int4: 2, vector.Int8: 3, vector.Numeric: 4, vector.Float4: 5, vector.Float8: 6,
}

// listedCoercions are the casts that no general rule gives.
var listedCoercions = [vector.KindLimit][vector.KindLimit]Level{
	vector.Bool:        {vector.Int4: Explicit},
	vector.Int4:        {vector.Bool: Explicit},
	vector.Date:        {vector.Timestamp: Implicit, vector.TimestampTZ: Implicit},
	vector.Time:        {vector.Interval: Implicit},
	vector.Timestamp:   {vector.Date: Assignment, vector.Time: Assignment, vector.TimestampTZ: Implicit},
	vector.TimestampTZ: {vector.Date: Assignment, vector.Time: Assignment, vector.Timestamp: Assignment},
	vector.Interval:    {vector.Time: Assignment},
	vector.JSON:        {vector.JSONB: Assignment},
	vector.JSONB:       {vector.JSON: Assignment, vector.Bool: Explicit},
	vector.Bytea:       {vector.Geometry: Assignment},
	vector.Geometry:    {vector.Bytea: Assignment},
}

func kindCoercion(from, to vector.Kind) Level {
	switch {
	case from == to, from == vector.Unknown, from.IsString() && to.IsString():
		return Implicit
	case to == vector.Unknown:
		return Never
	case to.IsString():
		return Assignment
	case from.IsString(), from == vector.JSONB && to.IsNumber():
		return Explicit
	case from.IsNumber() && to.IsNumber():
		if numberRanks[from] < numberRanks[to] {
			return Implicit
		}
		return Assignment
	}
	return listedCoercions[from][to]
}

// preferredKind returns the kind that is favoured in the category of k. It also names the category.
func preferredKind(k vector.Kind) vector.Kind {
	switch {
	case k.IsNumber():
		return vector.Float8
	case k.IsString():
		return vector.Text
	case k == vector.Date, k == vector.Time, k.IsTimestamp():
		return vector.TimestampTZ
	}
	return k
}

// Unmatched returns the error for types that CommonType cannot unite in the named construct.
func Unmatched(construct string, types []vector.Type) error {
	var common vector.Type
	culprit := 0
	for ; culprit < len(types)-1; culprit++ {
		next, found := CommonType(types[:culprit+1])
		if !found {
			break
		}
		common = next
	}
	other := types[culprit]
	if shareCategory(common.Kind, other.Kind) {
		return sqlerr.New(sqlerr.CannotCoerce, "%s could not convert type %s to %s", construct, other.Name(), common.Name())
	}
	return sqlerr.New(sqlerr.DatatypeMismatch, "%s types %s and %s cannot be matched", construct, common.Name(), other.Name())
}

func shareCategory(a, b vector.Kind) bool {
	userDefined := []vector.Kind{vector.Bytea, vector.UUID, vector.JSON, vector.JSONB, vector.Geometry}
	return preferredKind(a) == preferredKind(b) || slices.Contains(userDefined, a) && slices.Contains(userDefined, b)
}

// CommonType returns the type that UNION, CASE and VALUES give to a mix of types, if there is one.
// Unknown alone gives text. Modifiers are kept only if every type has the same ones; a quoted
// literal has none, so leave out the type of a bare NULL to keep them.
func CommonType(types []vector.Type) (vector.Type, bool) {
	common, found := commonKind(types)
	if !found {
		return vector.Type{}, false
	}
	if len(common.Fields) > 0 {
		return commonNested(common, types)
	}
	for _, t := range types {
		if Coercion(t, common) != Implicit {
			return vector.Type{}, false
		}
		// An alias is kept beside a literal or a narrower integer, as in coalesce(oid, 0).
		if !t.Equal(common) && (common.Alias == vector.NoAlias || t.Kind == common.Kind) {
			alias := vector.NoAlias
			if t.Alias.IsOID() && common.Alias.IsOID() {
				alias = vector.OID
			}
			common = vector.Type{Kind: common.Kind, Alias: alias}
		}
	}
	return common, true
}

// commonKind returns the one of the types whose kind the others should take.
func commonKind(types []vector.Type) (vector.Type, bool) {
	var common vector.Type
	for _, t := range types {
		switch preferred := preferredKind(common.Kind); {
		case t.Kind == vector.Unknown:
		case common.Kind == vector.Unknown:
			common = t
		case preferredKind(t.Kind) != preferred:
			return vector.Type{}, false
		case kindCoercion(common.Kind, t.Kind) == Implicit && kindCoercion(t.Kind, common.Kind) != Implicit:
			common = t
		}
	}
	if common.Kind == vector.Unknown {
		return vector.Text.Type(), true
	}
	return common, true
}

// commonNested unites arrays or records field by field, under the names that model has.
func commonNested(model vector.Type, types []vector.Type) (vector.Type, bool) {
	if model.Alias != vector.NoAlias && !slices.ContainsFunc(types, func(t vector.Type) bool { return t.Kind != vector.Unknown && !t.Equal(model) }) {
		return model, true
	}
	common := vector.Type{Kind: model.Kind, Fields: slices.Clone(model.Fields)}
	column := make([]vector.Type, len(types))
	for f := range common.Fields {
		for i, t := range types {
			if t.Kind == vector.Unknown {
				continue
			}
			if len(t.Fields) != len(model.Fields) {
				return vector.Type{}, false
			}
			column[i] = t.Fields[f].Type
		}
		var found bool
		if common.Fields[f].Type, found = CommonType(column); !found {
			return vector.Type{}, false
		}
	}
	return common, true
}
