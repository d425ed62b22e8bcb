package function

import "github.com/flowsql/flowsql/vector"

// Kind returns the kind of the values that match, or Unknown if they may be of any.
func (p Pattern) Kind() vector.Kind {
	switch {
	case p == AnyArray, p >= arrayOf:
		return vector.Array
	case p >= Any:
		return vector.Unknown
	}
	return vector.Kind(p)
}

// fixedType returns the one type that the pattern stands for, if there is only one.
func (p Pattern) fixedType() (vector.Type, bool) {
	kind := vector.Kind(p &^ arrayOf)
	switch {
	case kind.IsNested(), kind >= vector.KindLimit:
		return vector.Type{}, false
	case p >= arrayOf:
		return vector.ArrayOf(kind.Type()), true
	}
	return kind.Type(), true
}

// isExactly reports whether t needs no more than a change of modifiers to be the pattern's one type.
func (p Pattern) isExactly(t vector.Type) bool {
	if t.Kind == vector.Array {
		return p == ArrayOf(t.Element().Kind)
	}
	return t.Kind != vector.Unknown && p == Is(t.Kind)
}

// accepts reports whether t fits the pattern, leaving aside the call's other arguments.
func (p Pattern) accepts(t vector.Type) bool {
	if fixed, found := p.fixedType(); found {
		return Coercion(t, fixed) == Implicit
	}
	return t.Kind == vector.Unknown || p.Kind() == vector.Unknown || p.Kind() == t.Kind
}

// instantiate returns the pattern's type, given what AnyElement is and the argument as written.
func (p Pattern) instantiate(element, given vector.Type) vector.Type {
	if fixed, found := p.fixedType(); found {
		return fixed
	}
	switch {
	case p == AnyElement:
		return element
	case p == AnyArray, p.Kind() == vector.Array && given.Kind == vector.Unknown:
		return vector.ArrayOf(element)
	case p.Kind() == vector.Record && given.Kind == vector.Unknown:
		return vector.RecordOf(nil)
	}
	settled, _ := CommonType([]vector.Type{given}) // Makes text of what is unknown, at any depth.
	return settled
}

// String returns the pattern's name in the manual.
func (p Pattern) String() string {
	switch {
	case p == Any:
		return "any"
	case p == AnyElement:
		return "T"
	case p == AnyArray:
		return "T[]"
	case p >= arrayOf:
		return (p &^ arrayOf).String() + "[]"
	case p.Kind() == vector.Float8, p.Kind() == vector.Varchar, preferredKind(p.Kind()) == vector.TimestampTZ:
		return p.Kind().InternalName() // Their SQL names run to several words.
	}
	return p.Kind().String()
}

// Describe returns the overload's signature under a name, such as "left(text, integer) → text".
func (o *Overload) Describe(name string) string {
	args := make([]string, len(o.Args))
	for i, arg := range o.Args {
		args[i] = arg.String()
	}
	if o.Variadic {
		args = append(args, "...")
	}
	return spellCall(name, args) + " → " + o.Result.String()
}

// param returns the pattern of argument i.
func (o *Overload) param(i int) Pattern { return o.Args[min(i, len(o.Args)-1)] }
