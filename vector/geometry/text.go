package geometry

import (
	"bytes"
	"encoding/hex"
	"regexp"
	"strconv"
	"strings"

	"github.com/paulmach/orb/encoding/wkb"
	"github.com/paulmach/orb/encoding/wkt"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// Parse appends the geometry that text stands for: WKB in hexadecimal, GeoJSON, or well-known text.
func Parse(dst, text []byte) ([]byte, error) {
	switch text = bytes.TrimSpace(text); {
	case bytes.HasPrefix(text, []byte("{")):
		return FromGeoJSON(dst, text)
	case !bytes.HasPrefix(text, []byte("0")):
		return FromWKT(dst, text)
	}
	// The bytes are decoded into dst, and their checked copy then takes their place.
	decoded, err := hex.AppendDecode(dst, text)
	if err != nil {
		return dst, invalidText(text)
	}
	out, err := FromWKB(decoded, decoded[len(dst):])
	if err == errNotWKB {
		err = invalidText(text)
	}
	return append(out[:len(dst)], out[len(decoded):]...), err
}

// AppendHex appends a value as PostGIS prints it.
func AppendHex(dst []byte, v Value) []byte {
	const digits = "0123456789ABCDEF"
	for _, b := range v {
		dst = append(dst, digits[b>>4], digits[b&15])
	}
	return dst
}

func invalidText(text []byte) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type geometry: %.80q", text).
		WithHint("Write it as in POINT(-73.98 40.75) or POLYGON((0 0, 4 0, 4 4, 0 0)).")
}

// FromWKT appends the geometry in well-known text, which may follow an SRID as in "SRID=4326;POINT(1 2)".
func FromWKT(dst, text []byte) ([]byte, error) {
	if x, y, isPoint := plainPoint(text); isPoint {
		return AppendPoint(dst, x, y)
	}
	tidy, err := tidyWKT(text)
	if err != nil {
		return dst, err
	}
	g, err := wkt.Unmarshal(tidy)
	if err != nil && moreDimensions.MatchString(tidy) {
		return dst, errDimensions
	} else if err != nil {
		return dst, invalidText(text)
	}
	data, err := wkb.Marshal(g)
	if err != nil {
		return dst, invalidText(text)
	}
	return FromWKB(dst, data)
}

// plainPoint reads a point as programs write it, without allocating, since a stream may have one in every row.
func plainPoint(text []byte) (x, y float64, isPoint bool) {
	text, isPoint = bytes.CutPrefix(text, []byte("POINT"))
	if text = bytes.TrimLeft(text, " "); !isPoint || len(text) < 2 || text[0] != '(' || text[len(text)-1] != ')' {
		return 0, 0, false
	}
	first, second, _ := bytes.Cut(text[1:len(text)-1], []byte(" "))
	x, xErr := strconv.ParseFloat(string(first), 64)
	y, yErr := strconv.ParseFloat(string(second), 64)
	return x, y, xErr == nil && yErr == nil
}

var (
	sridPrefix     = regexp.MustCompile(`^SRID ?= ?(\d{1,9}) ?; ?`)
	moreDimensions = regexp.MustCompile(`(POINT|STRING|POLYGON|COLLECTION) ?(Z|M|ZM)\b|[\d.] [^ ,()]+ [-+\d.]`)
	bareMultiPoint = regexp.MustCompile(`MULTIPOINT\([^()]+\)`)
	bracketPoints  = strings.NewReplacer("(", "((", ",", "),(", ")", "))")
)

// tidyWKT rewrites what PostGIS reads and orb does not: any white space, an SRID, an empty point, and MULTIPOINT(1 2,3 4).
func tidyWKT(text []byte) (string, error) {
	tidy := strings.ToUpper(strings.Join(strings.Fields(string(text)), " "))
	if found := sridPrefix.FindStringSubmatch(tidy); found != nil {
		srid, _ := strconv.Atoi(found[1])
		if err := CheckSRID(srid); err != nil {
			return "", err
		}
		tidy = tidy[len(found[0]):]
	}
	for _, mark := range []string{"(", ",", ")"} {
		tidy = strings.ReplaceAll(strings.ReplaceAll(tidy, " "+mark, mark), mark+" ", mark)
	}
	depth := 0
	for _, c := range []byte(tidy) {
		switch c {
		case ')':
			depth--
		case '(':
			if depth++; depth > maxDepth {
				return "", errTooDeep
			}
		}
	}
	if strings.Contains(tidy, ",,") {
		return "", invalidText(text)
	}
	tidy = strings.NewReplacer("MULTIPOINT EMPTY", "MULTIPOINT EMPTY", "POINT EMPTY", "POINT(NaN NaN)").Replace(tidy)
	return bareMultiPoint.ReplaceAllStringFunc(tidy, bracketPoints.Replace), nil
}

var wktNames = [...]string{"", "POINT", "LINESTRING", "POLYGON", "MULTIPOINT", "MULTILINESTRING", "MULTIPOLYGON", "GEOMETRYCOLLECTION"}

// AppendWKT appends a value as well-known text.
func AppendWKT(dst []byte, v Value) []byte {
	if dst = append(dst, wktNames[v.Kind()]...); v.hasNoItems() {
		dst = append(dst, ' ')
	}
	if v.Kind() != Collection || v.hasNoItems() {
		return wktNotation.appendBody(dst, v)
	}
	dst = append(dst, '(')
	for member := range v.parts {
		dst = append(AppendWKT(dst, member), ',')
	}
	return closed(dst, ')')
}
