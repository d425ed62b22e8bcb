// Package csv reads and writes text in which a delimiter separates fields. It has three flavors:
// COPY's text and COPY's csv, which do as PostgreSQL does, and the CSV of external tables,
// which takes a file as people and spreadsheets save it.
//
// A reader is immutable and safe for concurrent use; the batches it makes share no
// memory with the input. An encoder belongs to one goroutine.
package csv

import (
	"slices"
	"strings"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// Flavor is one of the sets of rules.
type Flavor uint8

// The flavors.
const (
	CopyText Flavor = iota // Backslashes escape, and there are no quotes.
	CopyCSV                // A quote anywhere starts or ends a quoted part.
	tableCSV               // A quote is special only at the start of a field, so 5" can stand bare.
)

// dialect is how to split a text into records and fields.
type dialect struct {
	flavor                   Flavor
	delimiter, quote, escape byte
	null                     string
	// lineEnd is "\n", "\r\n" or "\r". COPY takes it from the first line and holds the
	// others to it; for a table, "\n" also stands for "\r\n".
	lineEnd string
	trim    bool // Spaces around fields are dropped.
}

func (d *dialect) lineBreak() byte { return d.lineEnd[len(d.lineEnd)-1] }

func dialectFrom(options *connector.Options, flavor Flavor) dialect {
	d := dialect{flavor: flavor, delimiter: ',', quote: '"'}
	if flavor == CopyText {
		d.delimiter, d.null = '\t', `\N`
		for _, name := range []string{"quote", "escape", "force_quote", "force_not_null", "force_null"} {
			if options.Has(name) {
				options.Fail(notAvailable("COPY %s available only in CSV mode", spaced(name)))
			}
		}
	}
	d.delimiter = d.character(options, "delimiter", d.delimiter)
	d.quote = d.character(options, "quote", d.quote)
	d.escape = d.character(options, "escape", d.quote)
	d.null = options.String("null", d.null)
	if err := d.check(); err != nil {
		options.Fail(err)
	}
	return d
}

func (d *dialect) character(options *connector.Options, name string, fallback byte) byte {
	value := options.String(name, string(rune(fallback)))
	if d.flavor == tableCSV && value == `\t` {
		return '\t'
	}
	if len(value) != 1 || value[0] == 0 || value[0] >= 0x80 {
		options.Fail(notAvailable("%s%s must be a single one-byte character", d.subject(), name))
		return fallback
	}
	return value[0]
}

func (d *dialect) check() error {
	invalid := func(message string) error {
		return sqlerr.New(sqlerr.InvalidParameterValue, "%s%s", d.subject(), message)
	}
	switch quotes := d.flavor != CopyText; {
	case d.delimiter == '\n' || d.delimiter == '\r':
		return invalid("delimiter cannot be newline or carriage return")
	case d.quote == '\n' || d.quote == '\r' || d.escape == '\n' || d.escape == '\r':
		return invalid("quote and escape cannot be newline or carriage return")
	case strings.ContainsAny(d.null, "\r\n"):
		return invalid("null representation cannot use newline or carriage return")
	case !quotes && strings.IndexByte(`\.abcdefghijklmnopqrstuvwxyz0123456789`, d.delimiter) >= 0:
		return invalid(`delimiter cannot be "` + string(rune(d.delimiter)) + `"`)
	case quotes && d.delimiter == d.quote:
		return invalid("delimiter and quote must be different")
	case strings.IndexByte(d.null, d.delimiter) >= 0:
		return notAvailable("%sdelimiter must not appear in the NULL specification", d.subject())
	case quotes && strings.IndexByte(d.null, d.quote) >= 0:
		return notAvailable("CSV quote character must not appear in the NULL specification")
	}
	return nil
}

func (d *dialect) subject() string {
	if d.flavor == tableCSV {
		return ""
	}
	return "COPY "
}

// columnsIn reads an option that lists columns, and returns whether each is among them.
func columnsIn(options *connector.Options, option string, columns []vector.Field) []bool {
	list, names := options.String(option, ""), codec.Names(columns)
	if list == "*" {
		return slices.Repeat([]bool{true}, len(columns))
	}
	listed := make([]bool, len(columns))
	for name := range strings.SplitSeq(list, ",") {
		i := slices.Index(names, name)
		if i < 0 {
			i = slices.Index(names, strings.TrimSpace(name))
		}
		if i >= 0 {
			listed[i] = true
		} else if name != "" {
			options.Fail(sqlerr.New(sqlerr.InvalidColumnReference, "%s column %q not referenced by COPY", strings.ToUpper(option), name).
				Suggest(name, names))
		}
	}
	return listed
}

func spaced(option string) string { return strings.ReplaceAll(option, "_", " ") }

func notAvailable(format string, args ...any) error {
	return sqlerr.New(sqlerr.FeatureNotSupported, format, args...)
}

func malformed(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.BadCopyFileFormat, format, args...)
}
