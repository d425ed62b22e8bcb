package command

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/bind"
	"github.com/flowsql/flowsql/sql/ast"
	"github.com/flowsql/flowsql/vector/datetime"
)

func optionMap(options []ast.Option) (map[string]string, error) {
	values := make(map[string]string, len(options))
	for _, option := range options {
		name := strings.ToLower(option.Name)
		if _, repeated := values[name]; repeated {
			return nil, sqlerr.New(sqlerr.SyntaxError, "option %q specified more than once", name).At(option.Position())
		}
		values[name] = option.Value + strings.Join(option.List, ",")
	}
	return values, nil
}

func isExternal(options map[string]string) bool {
	_, hasConnector := options["connector"]
	_, hasPath := options["path"]
	return hasConnector || hasPath
}

// policyOption is a WITH option that the engine itself acts on.
type policyOption struct {
	name   string
	isFor  string
	suits  func(r *catalog.Relation) bool
	length func(p *catalog.Policy) *int64 // Nil for on_error.
}

var policyOptions = []policyOption{
	{"on_error", "streams, external tables, materialized views and sinks", takesBadRows, nil},
	{"retention", "stored streams", isStream, func(p *catalog.Policy) *int64 { return &p.Retention }},
	{"idle_timeout", "streams", isStream, func(p *catalog.Policy) *int64 { return &p.IdleTimeout }},
	{"max_future", "streams", isStream, func(p *catalog.Policy) *int64 { return &p.MaxFuture }},
	{"state_ttl", "materialized views and sinks", isContinuous, func(p *catalog.Policy) *int64 { return &p.StateTTL }},
}

func isStream(r *catalog.Relation) bool       { return r.Kind == catalog.Stream }
func isMaterialized(r *catalog.Relation) bool { return r.Kind == catalog.MaterializedView }
func isContinuous(r *catalog.Relation) bool   { return isMaterialized(r) || isSink(r) }

func takesBadRows(r *catalog.Relation) bool {
	return isStream(r) || isContinuous(r) || r.Kind == catalog.Table && isExternal(r.Options)
}

// setOptions sets a relation's Options and Policy, and returns the other options.
func setOptions(r *catalog.Relation, options []ast.Option) (rest map[string]string, err error) {
	if r.Options, err = optionMap(options); err != nil {
		return nil, err
	}
	return r.ConnectorOptions(), setPolicy(r)
}

func setPolicy(r *catalog.Relation) (err error) {
	r.Policy = catalog.Policy{}
	for _, option := range policyOptions {
		value, given := r.Options[option.name]
		switch {
		case !given:
		case !option.suits(r):
			err = sqlerr.New(sqlerr.InvalidParameterValue, "the option %s is only for %s", option.name, option.isFor)
		case option.length == nil:
			r.Policy.SkipErrors, err = skipsErrors(value)
		default:
			*option.length(&r.Policy), err = lengthOfTime(option.name, value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func isPolicy(name string) bool {
	return slices.ContainsFunc(policyOptions, func(option policyOption) bool { return option.name == name })
}

var errExternalRetention = sqlerr.New(sqlerr.InvalidParameterValue, "the option retention is only for stored streams")

// skipsErrors reads on_error, also as PostgreSQL's COPY spells its values.
func skipsErrors(value string) (bool, error) {
	switch strings.ToLower(value) {
	case "skip", "ignore":
		return true, nil
	case "fail", "stop":
		return false, nil
	}
	return false, sqlerr.New(sqlerr.InvalidParameterValue, "on_error %q not recognized", value).WithHint("Use 'fail' or 'skip'.")
}

func lengthOfTime(name, value string) (int64, error) {
	interval, err := datetime.ParseInterval([]byte(value))
	if _, notNumber := strconv.ParseFloat(strings.TrimSpace(value), 64); notNumber == nil {
		err = sqlerr.New(sqlerr.InvalidParameterValue, "%s = %s has no unit", name, value) // An interval would be in seconds.
	}
	if err != nil {
		return 0, sqlerr.From(err).WithHint("Give %s a length of time, such as '1 hour'.", name)
	}
	return bind.Duration(interval, name, 1)
}

// refuseOptions refuses what is left of the options of a relation without a connector.
func refuseOptions(rest map[string]string) error {
	known := []string{"connector", "path"}
	for _, option := range policyOptions {
		known = append(known, option.name)
	}
	for _, name := range slices.Sorted(maps.Keys(rest)) {
		// These only tune how PostgreSQL lays rows out, which no result depends on.
		if name != "fillfactor" && !strings.HasPrefix(name, "autovacuum_") {
			return sqlerr.New(sqlerr.InvalidParameterValue, "unrecognized parameter %q", name).
				Suggest(name, slices.DeleteFunc(known, func(other string) bool { return other == name }))
		}
	}
	return nil
}
