package settings

import (
	"slices"
	"strings"
	"unicode"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector/datetime"
)

// A reader checks the text given for the named parameter, and returns it as SHOW prints it.
type reader func(name, text string) (string, error)

const maxNameBytes = 63

func invalid(name, text string) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, `invalid value for parameter "%s": "%s"`, name, text)
}

func readText(_, text string) (string, error) { return text, nil }

// readLabel leaves only what is safe to print anywhere.
func readLabel(_, text string) (string, error) {
	label := []byte(text[:min(len(text), maxNameBytes)])
	for i, c := range label {
		if c < ' ' || c > '~' {
			label[i] = '?'
		}
	}
	return string(label), nil
}

func readBool(name, text string) (string, error) {
	word := strings.ToLower(text)
	abbreviates := func(whole string) bool { return word != "" && word != "o" && strings.HasPrefix(whole, word) }
	switch {
	case slices.ContainsFunc([]string{"on", "true", "yes", "1"}, abbreviates):
		return "on", nil
	case slices.ContainsFunc([]string{"off", "false", "no", "0"}, abbreviates):
		return "off", nil
	}
	return "", sqlerr.New(sqlerr.InvalidParameterValue, `parameter "%s" requires a Boolean value`, name)
}

func oneOf(words ...string) reader {
	return func(name, text string) (string, error) {
		if word := strings.ToLower(text); slices.Contains(words, word) {
			return word, nil
		}
		return "", invalid(name, text).WithHint("Available values: %s.", strings.Join(words, ", "))
	}
}

func readMessageLevel(name, text string) (string, error) {
	if strings.EqualFold(text, "debug") {
		return "debug2", nil
	}
	return oneOf("debug5", "debug4", "debug3", "debug2", "debug1", "log", "info", "notice", "warning", "error")(name, text)
}

// readEncoding ignores punctuation, since asyncpg sends 'utf-8' with its quotes.
func readEncoding(_, text string) (string, error) {
	isPunctuation := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	switch strings.Join(strings.FieldsFunc(strings.ToLower(text), isPunctuation), "") {
	case "utf8", "unicode":
		return "UTF8", nil
	case "sqlascii":
		return "SQL_ASCII", nil
	}
	return strings.ToUpper(text), nil
}

var (
	dateOutputs = map[string]string{"default": "ISO", "iso": "ISO", "sql": "SQL", "postgres": "Postgres", "german": "German"}
	dateOrders  = map[string]string{
		"ymd": "YMD", "dmy": "DMY", "euro": "DMY", "european": "DMY",
		"mdy": "MDY", "us": "MDY", "noneuro": "MDY", "noneuropean": "MDY",
	}
)

func readDateStyle(name, text string) (string, error) {
	words, ok := splitNames(text)
	if !ok {
		return "", invalid(name, text).WithDetail("List syntax is invalid.")
	}
	output, order := "ISO", "MDY"
	for _, word := range words {
		switch lower := strings.ToLower(word); {
		case dateOutputs[lower] != "":
			output = dateOutputs[lower]
		case dateOrders[lower] != "":
			order = dateOrders[lower]
		default:
			return "", invalid(name, text).WithDetail(`Unrecognized key word: "%s".`, word)
		}
	}
	return output + ", " + order, nil
}

func readZone(name, text string) (string, error) {
	if strings.HasPrefix(strings.ToUpper(text), "INTERVAL") {
		offset, err := datetime.ParseInterval([]byte(strings.Trim(text[len("INTERVAL"):], " '")))
		if err != nil {
			return "", err
		}
		if offset.Months != 0 || offset.Days != 0 {
			return "", invalid(name, text).WithDetail("Cannot specify months or days in time zone interval.")
		}
		const week = 168 * 3600
		seconds := offset.Micros / datetime.MicrosPerSecond
		if seconds <= -week || seconds >= week {
			return "", invalid(name, text).WithDetail("UTC timezone offset is out of range.")
		}
		return datetime.FixedZone(int(seconds)).String(), nil
	}
	zone, err := datetime.LoadZone(text)
	if err != nil {
		return "", err
	}
	return zone.String(), nil
}

func readNames(name, text string) (string, error) {
	if _, ok := splitNames(text); !ok {
		return "", invalid(name, text).WithDetail("List syntax is invalid.")
	}
	return text, nil
}
