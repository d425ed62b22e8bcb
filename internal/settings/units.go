package settings

import (
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// units are those in which an integer parameter may be written, smallest first.
// A bare number is in the unit of size 1.
type units []struct {
	name string
	size float64
}

var (
	counts    = units{{"", 1}}
	durations = units{{"us", 1e-3}, {"ms", 1}, {"s", 1e3}, {"min", 60e3}, {"h", 3600e3}, {"d", 86400e3}}
	sizes     = units{{"B", 1.0 / (1 << 10)}, {"kB", 1}, {"MB", 1 << 10}, {"GB", 1 << 20}, {"TB", 1 << 30}}
)

func (u units) parse(text string) (amount float64, ok bool) {
	text = strings.TrimSpace(text)
	digits := strings.TrimRightFunc(text, unicode.IsLetter)
	number, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if err != nil {
		return 0, false
	}
	for _, unit := range u {
		if suffix := text[len(digits):]; suffix == unit.name || suffix == "" && unit.size == 1 {
			return math.RoundToEven(number * unit.size), true
		}
	}
	return 0, false
}

// format uses the largest unit that leaves no fraction.
func (u units) format(amount int64) string {
	for i := len(u) - 1; amount != 0; i-- {
		if size := int64(u[i].size); amount%size == 0 {
			return strconv.FormatInt(amount/size, 10) + u[i].name
		}
	}
	return "0"
}

func (u units) within(least, most int64) reader {
	return func(name, text string) (string, error) {
		amount, ok := u.parse(text)
		switch {
		case !ok && len(u) == 1:
			return "", invalid(name, text)
		case !ok:
			return "", invalid(name, text).WithHint("Valid units for this parameter are %s.", u.names())
		case amount < float64(least) || amount > float64(most):
			return "", sqlerr.New(sqlerr.InvalidParameterValue,
				`%s is outside the valid range for parameter "%s" (%s .. %s)`, text, name, u.format(least), u.format(most))
		}
		return u.format(int64(amount)), nil
	}
}

func (u units) names() string {
	names := make([]string, len(u))
	for i, unit := range u {
		names[i] = strconv.Quote(unit.name)
	}
	return strings.Join(names, ", ")
}
