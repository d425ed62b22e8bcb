//go:build unix

package differential

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// known is a difference that docs/postgres.md lists. Each pattern must match, and an empty one always does.
type known struct {
	reason            string
	sql               string
	postgres, flowsql string // Patterns for an outcome, which starts with a SQLSTATE or with [.
}

var knownDifferences = []known{
	// FlowSQL's limits.
	{reason: "numeric has no NaN or infinity", flowsql: `^0A000 (NaN or infinity as a|an infinite) numeric`},
	{reason: "numeric has 38 digits", flowsql: `^(0A000 .*38 digits|22003 value overflows numeric format)`},
	{reason: "no TREAT or XML", flowsql: `^0A000 (TREAT|XML[A-Z]+) is not`},
	{reason: "no bit strings", sql: `"[gs]et_bit"`, flowsql: `^0A000 a bit string`},
	{reason: "no text search", sql: ` @@ `, flowsql: `^0A000 text search`},
	{reason: "array_fill makes one dimension", sql: `array_fill`, flowsql: `^0A000 array_fill with several dimensions`},
	{reason: "arrays start at 1", sql: `array_fill`, flowsql: `^0A000 an array with a lower bound other than 1`},
	{reason: "regular expressions have one syntax", flowsql: `^0A000 regular expression option "[be]"`},
	{reason: "a FULL JOIN's subquery reads one side", flowsql: `^0A000 a subquery that reads both sides of a FULL JOIN`},
	{reason: "temporary schemas have other numbers", sql: `^SELECT "current_schemas"`, postgres: `^\["{pg_temp_\d+,pg_catalog,public}"\]`, flowsql: `^\["{pg_temp_\d+,pg_catalog,public}"\]`},
	{reason: "an unknown object is reported before an unknown privilege", sql: `^SELECT "has_\w+_privilege"`, postgres: `^22023 unrecognized privilege`, flowsql: `^(42P01|42602|3F000)`},

	// What the dialect adds.
	{reason: "ASOF before JOIN is no alias", sql: `(?i) asof (LEFT |INNER )?JOIN`, flowsql: `^42`},
	{reason: "windows are functions in FROM", postgres: `^42`, flowsql: `^42601 (TUMBLE|HOP|SESSION|CUMULATE) has too few`},
	{reason: "a FULL JOIN takes any condition", postgres: `^0A000 FULL JOIN is only supported`, flowsql: `^\[`},

	// PostgreSQL 15's own faults.
	{reason: "PostgreSQL takes infinity for a date in age", sql: `^SELECT "age"\(.*infinity`, postgres: `^\[`, flowsql: `^22008`},
	{reason: "PostgreSQL gives TH the point of an overflowed number", sql: `^SELECT "to_char"`, postgres: `^22P02 "\." is not a number`, flowsql: `^\[`},
	{reason: "PostgreSQL overflows in right", sql: `^SELECT "right"\(.*-2147483648`, postgres: `^\[`, flowsql: `^\[""\]`},
	{reason: "PostgreSQL overflows in make_interval", sql: `^SELECT "make_interval".*-2147483648`, postgres: `^\[`, flowsql: `^22008`},
	{reason: "PostgreSQL reads a zone from a number and junk", postgres: `^\[`, flowsql: `^22023 time zone "-?\d+[ .]`},
	{reason: "PostgreSQL applies WITH TIES inside min and max", sql: `(min|max|bool_and|bool_or|every)\(.*WITH TIES`, postgres: `^21000`, flowsql: `^\[`},
}

// excuse returns the reason why a difference is no fault, or "".
func excuse(trial trial, want, got outcome) string {
	if trial.mayFail && want.isSettledByData() && got.isSettledByData() && (want.err != nil || got.err != nil) {
		return "order of evaluation"
	}
	if callsMathLibrary.MatchString(trial.sql) && want.err == nil && got.err == nil &&
		slices.Equal(want.columns, got.columns) && slices.EqualFunc(want.rows, got.rows, areNeighbours) {
		return "last digit of the C math library"
	}
	if (strings.HasPrefix(trial.sql, `SELECT "pg_typeof"`) || strings.HasPrefix(trial.sql, `SELECT "to_reg`)) && want.err == nil && got.err == nil && slices.Equal(want.rows, got.rows) {
		return "a regtype or the like is sent as the same name in text"
	}
	matches := func(pattern, text string) bool { return regexp.MustCompile(pattern).MatchString(text) }
	for _, k := range knownDifferences {
		if matches(k.sql, trial.sql) && matches(k.postgres, want.String()) && matches(k.flowsql, got.String()) {
			return k.reason
		}
	}
	return ""
}

// isSettledByData reports whether the statement was valid, so that only evaluating it could fail.
func (o outcome) isSettledByData() bool {
	return o.err == nil || strings.HasPrefix(o.err.Code, "22") || o.err.Code == "21000"
}

var callsMathLibrary = regexp.MustCompile(`\|\|/|\^|"(cbrt|exp|ln|log|log10|pow|power|a?(sin|cos|tan|cot)[2hd]*)"`)

func areNeighbours(a, b string) bool {
	x, xErr := strconv.ParseFloat(a, 64)
	y, yErr := strconv.ParseFloat(b, 64)
	return a == b || xErr == nil && yErr == nil && x != y && math.Abs(x-y) <= 1e-15*math.Abs(x)
}
