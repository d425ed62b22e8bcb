package function

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// Registry finds functions by name and binds calls. It is safe for concurrent use.
type Registry struct {
	entries map[string]*entry
	choices sync.Map // From choiceKey to candidate.
}

// entry gathers what the families define under one name or alias.
type entry struct {
	definitions []*Function
	merged      *Function
}

// choiceKey stands for a call with a few arguments that are not nested, for which
// the kinds alone settle the overload. That bounds the number of keys.
type choiceKey struct {
	entry *entry
	count int
	kinds [3]vector.Kind
}

// NewRegistry returns a registry of the families, which must not change afterwards.
// Functions of one name share their overloads; of two with the same signature the first is used.
func NewRegistry(families ...[]Function) *Registry {
	r := &Registry{entries: map[string]*entry{}}
	for _, family := range families {
		for i := range family {
			r.add(family[i].Name, &family[i])
			for _, alias := range family[i].Aliases {
				r.add(alias, &family[i])
			}
		}
	}
	return r
}

func (r *Registry) add(name string, f *Function) {
	e := r.entries[name]
	if e == nil {
		r.entries[name] = &entry{definitions: []*Function{f}, merged: f}
		return
	}
	merged := *e.merged
	merged.Name, merged.Aliases = name, nil
	merged.Overloads = slices.Concat(merged.Overloads, f.Overloads)
	merged.Volatility = max(merged.Volatility, f.Volatility)
	e.definitions, e.merged = append(e.definitions, f), &merged
}

// Lookup returns the function with a name or alias, or nil. Where several share the name it has
// the class of the first, whereas a Call has the very one that defines its overload.
func (r *Registry) Lookup(name string) *Function {
	if e := r.entries[name]; e != nil {
		return e.merged
	}
	return nil
}

// Definitions returns the entries that share a name or alias, such as to_char, each with its own overloads and summary.
func (r *Registry) Definitions(name string) []*Function {
	if e := r.entries[name]; e != nil {
		return e.definitions
	}
	return nil
}

// Names returns every name and alias, in order.
func (r *Registry) Names() []string { return slices.Sorted(maps.Keys(r.entries)) }

// All returns the functions in order of name.
func (r *Registry) All() []*Function {
	var all []*Function
	for _, name := range r.Names() {
		if f := r.Lookup(name); f.Name == name {
			all = append(all, f)
		}
	}
	return all
}

// Resolve picks the overload that PostgreSQL would, and binds it. The call is the caller's own.
func (r *Registry) Resolve(name string, args []vector.Type) (*Call, error) {
	e := r.entries[name]
	if e == nil {
		return nil, r.unknown(name, args)
	}
	chosen, err := r.choose(e, name, args)
	if err != nil {
		return nil, err
	}
	return chosen.bind(args)
}

// unknown is the error for a name that nothing has, where no cast would help.
func (r *Registry) unknown(name string, args []vector.Type) error {
	if IsOperator(name) { // Any operator is near to any other, so none is suggested.
		return Undefined(name, args).WithHint("No operator has this name.")
	}
	return Undefined(name, args).WithHint("No function has this name. Look in the manual's list of functions, or define it with CREATE FUNCTION.").
		Suggest(name, slices.DeleteFunc(r.Names(), IsOperator))
}

func (r *Registry) choose(e *entry, name string, args []vector.Type) (candidate, error) {
	key, cacheable := keyOf(e, args)
	if cacheable {
		if chosen, found := r.choices.Load(key); found {
			return chosen.(candidate), nil
		}
	}
	best := bestCandidates(e.definitions, args, IsOperator(name))
	switch {
	case len(best) == 0:
		return candidate{}, Undefined(name, args)
	case len(best) > 1:
		return candidate{}, Ambiguous(name, args)
	case cacheable:
		r.choices.Store(key, best[0])
	}
	return best[0], nil
}

func keyOf(e *entry, args []vector.Type) (key choiceKey, cacheable bool) {
	key = choiceKey{entry: e, count: len(args)}
	for i, arg := range args {
		if i == len(key.kinds) || arg.Kind.IsNested() {
			return key, false
		}
		key.kinds[i] = arg.Kind
	}
	return key, true
}

// IsOperator reports whether a function's name is a symbol.
func IsOperator(name string) bool {
	return name != "" && strings.Trim(name, "+-*/<>=~!@#%^&|`?") == ""
}

// Undefined returns the error for a call that no overload takes.
func Undefined(name string, args []vector.Type) *sqlerr.Error {
	const hint = "No %s matches the given name and argument types. You might need to add explicit type casts."
	if IsOperator(name) {
		return sqlerr.New(sqlerr.UndefinedFunction, "operator does not exist: %s", describe(name, args)).
			WithHint(hint, "operator")
	}
	return sqlerr.New(sqlerr.UndefinedFunction, "function %s does not exist", describe(name, args)).
		WithHint(hint, "function")
}

// Ambiguous returns the error for a call that several overloads take equally well.
func Ambiguous(name string, args []vector.Type) error {
	const hint = "Could not choose a best candidate %s. You might need to add explicit type casts."
	if IsOperator(name) {
		return sqlerr.New(sqlerr.AmbiguousFunction, "operator is not unique: %s", describe(name, args)).
			WithHint(hint, "operator")
	}
	return sqlerr.New(sqlerr.AmbiguousFunction, "function %s is not unique", describe(name, args)).
		WithHint(hint, "function")
}

func describe(name string, args []vector.Type) string {
	names := make([]string, len(args))
	for i, arg := range args {
		names[i] = arg.Name()
	}
	return spellCall(name, names)
}

// spellCall writes a call as SQL would: an operator among its operands, a function before them.
func spellCall(name string, args []string) string {
	switch {
	case IsOperator(name) && len(args) == 1:
		return name + " " + args[0]
	case IsOperator(name) && len(args) == 2:
		return args[0] + " " + name + " " + args[1]
	}
	return name + "(" + strings.Join(args, ", ") + ")"
}
