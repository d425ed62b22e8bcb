package connector

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector/datetime"
)

// Options reads a WITH list. It remembers the names that were asked for and the
// first bad value, so that a connector, and then its format, reads them all and then calls Finish.
type Options struct {
	values  map[string]string
	known   []string
	err     error
	missing []error // Told last, since the cause may be a misspelling.
}

// NewOptions wraps values, whose names are in lower case. It does not change them.
func NewOptions(values map[string]string) *Options { return &Options{values: values} }

// Has reports whether the option was given.
func (o *Options) Has(name string) bool {
	o.known = append(o.known, name)
	_, given := o.values[name]
	return given
}

// String returns an option as it was written.
func (o *Options) String(name, fallback string) string {
	if o.Has(name) {
		return o.values[name]
	}
	return fallback
}

// Required returns an option that must be given. The example is a value for the error's hint.
func (o *Options) Required(name, example string) string {
	if !o.Has(name) {
		o.missing = append(o.missing, sqlerr.New(sqlerr.InvalidParameterValue, "the option %q is required", name).WithHint("Add %s = '%s', say.", name, example))
	}
	return o.values[name]
}

// Duration returns an option that is a length of time, written as an interval is.
func (o *Options) Duration(name string, fallback time.Duration) time.Duration {
	if !o.Has(name) {
		return fallback
	}
	const day, longest = 24 * time.Hour, 100 * 365
	length, err := datetime.ParseInterval([]byte(o.values[name]))
	if err != nil || length.Months != 0 || length.Days < 0 || length.Days > longest || length.Micros < 0 || length.Micros > longest*day.Microseconds() {
		o.Fail(sqlerr.New(sqlerr.InvalidParameterValue, "%s requires a length of time in days or less", name).WithHint("Give one such as '10 seconds'."))
		return fallback
	}
	return time.Duration(length.Days)*day + time.Duration(length.Micros)*time.Microsecond
}

// Values returns a copy of all the options. That does not count as asking for them.
func (o *Options) Values() map[string]string { return maps.Clone(o.values) }

// Bool returns an option that is true or false. Naming it without a value makes it true.
func (o *Options) Bool(name string, fallback bool) bool {
	switch strings.ToLower(o.String(name, strconv.FormatBool(fallback))) {
	case "", "true", "on", "1":
		return true
	case "false", "off", "0":
		return false
	}
	o.Fail(sqlerr.New(sqlerr.SyntaxError, "%s requires a Boolean value", name))
	return fallback
}

// Count returns an option that is a whole number, not negative.
func (o *Options) Count(name string, fallback int) int {
	n, err := strconv.Atoi(o.String(name, strconv.Itoa(fallback)))
	if err != nil || n < 0 {
		o.Fail(sqlerr.New(sqlerr.InvalidParameterValue, "%s requires a whole number that is not negative", name))
		return fallback
	}
	return n
}

// Choice returns an option that is one of the choices, in any case, or "" if it was not given.
func (o *Options) Choice(name string, choices ...string) string {
	value := strings.ToLower(o.String(name, ""))
	if o.Has(name) && !slices.Contains(choices, value) {
		o.Fail(sqlerr.New(sqlerr.InvalidParameterValue, "%s %q not recognized", name, o.values[name]).
			WithHint("Use one of '%s'.", strings.Join(choices, "', '")))
		return ""
	}
	return value
}

// Fail records an error, which may be nil, unless there is one already.
func (o *Options) Fail(err error) {
	if o.err == nil {
		o.err = err
	}
}

// Err returns the first error so far.
func (o *Options) Err() error { return cmp.Or(o.err, cmp.Or(o.missing...)) }

// Finish returns the first error, or else one for an option that nobody asked for.
func (o *Options) Finish() error {
	for _, name := range slices.Sorted(maps.Keys(o.values)) {
		if !slices.Contains(o.known, name) {
			o.Fail(sqlerr.New(sqlerr.SyntaxError, "option %q not recognized", name).Suggest(name, o.known))
		}
	}
	return o.Err()
}
