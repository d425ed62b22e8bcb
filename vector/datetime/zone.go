package datetime

import (
	_ "embed"
	"encoding/binary"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // Zones must not depend on what the host has installed.

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// zoneNames lists the zones of time/tzdata, which can neither list them nor ignore case.
//
//go:embed zone_names.txt
var zoneNames string

// namedZones loads each zone once, by its name in lower case.
var namedZones = sync.OnceValue(func() map[string]func() (*time.Location, error) {
	zones := map[string]func() (*time.Location, error){}
	for _, name := range ZoneNames() {
		zones[strings.ToLower(name)] = sync.OnceValues(func() (*time.Location, error) { return time.LoadLocation(name) })
	}
	return zones
})

// ZoneNames returns the names in the IANA database, sorted.
func ZoneNames() []string { return strings.Fields(zoneNames) }

const (
	maxOffset   = 168*3600 - 1 // The furthest that a zone may be from UTC, in seconds.
	maxZoneName = 255
)

// LoadZone reads a zone as SET TIME ZONE does: a number of hours east of Greenwich, an IANA name
// in any case, or a POSIX zone such as UTC+3 or +03:00, whose offsets count west.
// The zone's String is what SHOW TimeZone prints.
func LoadZone(name string) (*time.Location, error) {
	if hours, err := strconv.ParseFloat(name, 64); err == nil && math.Abs(hours*3600) <= maxOffset {
		return FixedZone(int(hours * 3600)), nil
	}
	if zone := zoneNamed(name); zone != nil {
		return zone, nil
	}
	return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for parameter \"TimeZone\": \"%s\"", name).
		Suggest(name[:min(len(name), maxZoneName)], ZoneNames())
}

// LookupZone reads a zone as AT TIME ZONE does: an abbreviation such as PST, an IANA name,
// or a POSIX zone. Here a bare number is a POSIX zone too.
func LookupZone(name string) (*time.Location, error) {
	if zone := zoneAbbreviated(strings.ToLower(name)); zone != nil {
		return zone, nil
	}
	if zone := zoneNamed(name); zone != nil {
		return zone, nil
	}
	return nil, unknownZone(name).Suggest(name[:min(len(name), maxZoneName)], ZoneNames())
}

func unknownZone(name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "time zone \"%s\" not recognized", name)
}

// FixedZone returns the zone that is that many seconds east of Greenwich, named as in POSIX.
func FixedZone(seconds int) *time.Location {
	east, west := AppendOffset(nil, int64(seconds)*MicrosPerSecond), AppendOffset(nil, int64(-seconds)*MicrosPerSecond)
	if seconds == 0 {
		west[0] = '-'
	}
	rule := "<" + string(east) + ">" + string(west)
	return zoneOfRule(rule, rule)
}

// zoneNamed returns an IANA or POSIX zone, or nil.
func zoneNamed(name string) *time.Location {
	if load := namedZones()[strings.ToLower(name)]; load != nil {
		zone, _ := load() // A name that this build's database lacks is as unknown as any other.
		return zone
	}
	return posixZone(strings.ToUpper(name))
}

var posixPattern = sync.OnceValue(func() *regexp.Regexp {
	const (
		name   = `[A-Z]+|<[A-Z0-9:+-]*>`
		offset = `[+-]?(?:1[0-5]\d|16[0-7]|0?\d?\d)(?::[0-5]?\d){0,2}`
		day    = `J(?:[1-9]\d?|[12]\d\d|3[0-5]\d|36[0-5])|[12]?\d?\d|3[0-5]\d|36[0-5]|M(?:[1-9]|1[0-2])\.[1-5]\.[0-6]`
		change = `,(?:` + day + `)(?:/` + offset + `)?`
	)
	return regexp.MustCompile(`^(` + name + `)?(` + offset + `)(?:(` + name + `)((?:` + offset + `)?(?:` + change + change + `)?))?$`)
})

// posixZone returns a zone such as EST5EDT,M3.2.0,M11.1.0, or nil.
func posixZone(name string) *time.Location {
	if len(name) > maxZoneName {
		return nil
	}
	parts := posixPattern().FindStringSubmatch(name)
	if parts == nil {
		return nil
	}
	// Package time takes a name of under three letters only in brackets.
	bracket := func(abbreviation string) string { return "<" + strings.Trim(abbreviation, "<>") + ">" }
	rule := bracket(parts[1]) + parts[2]
	if parts[3] != "" {
		rule += bracket(parts[3]) + parts[4]
	}
	return zoneOfRule(name, rule)
}

// zoneOfRule has package time follow a POSIX rule, which it takes only as the footer of a zone
// file (RFC 8536). The file has no changes of its own and one blank kind of time.
func zoneOfRule(name, rule string) *time.Location {
	block := append([]byte("TZif2"), make([]byte, 15)...)
	for _, count := range []uint32{0, 0, 0, 0, 1, 1} {
		block = binary.BigEndian.AppendUint32(block, count)
	}
	block = append(block, make([]byte, 7)...)
	zone, _ := time.LoadLocationFromTZData(name, []byte(string(block)+string(block)+"\n"+rule+"\n")) // Always well formed.
	return zone
}

// fixedAbbreviations are in minutes east of Greenwich, with the meanings that PostgreSQL gives them.
var fixedAbbreviations = sync.OnceValue(func() map[string]*time.Location {
	zones := map[string]*time.Location{}
	for name, minutes := range indexWords(map[int]string{
		-600: "hst taht", -540: "akst", -480: "pst akdt", -420: "mst pdt", -360: "cst mdt",
		-300: "est cdt act cot pet", -240: "ast edt amt bot", -210: "nst nft", -180: "adt brt clst uyt wgt pmst",
		-150: "ndt", -120: "brst fnt wgst pmdt", -60: "azot egt", 0: "utc ut uct gmt z zulu wet azost",
		60: "bst cet met mez wat wetdst", 120: "cest mest mesz cetdst metdst eet sast ist",
		180: "eest eetdst eat fet idt", 210: "irt", 240: "msd mut ret sct", 270: "aft", 300: "pkt mvt uzt",
		345: "npt", 360: "bdt btt almt", 390: "mmt", 420: "ict wast", 480: "awst bnt cct hkt myt pht",
		540: "jst kst", 570: "acst cast", 600: "aest pgt kdt", 630: "acdt acsst", 660: "aedt aesst",
		720: "nzst nzt fjt", 765: "chast", 780: "nzdt fjst", 825: "chadt",
	}) {
		zones[name] = time.FixedZone(strings.ToUpper(name), minutes*60)
	}
	return zones
})

// movedAbbreviations have meant different offsets over the years, and follow their places.
var movedAbbreviations = map[string]string{
	"art": "America/Argentina/Buenos_Aires", "clt": "America/Santiago", "msk": "Europe/Moscow",
	"sgt": "Asia/Singapore", "vet": "America/Caracas",
}

// zoneAbbreviated returns the zone of an abbreviation in lower case, or nil.
func zoneAbbreviated(name string) *time.Location {
	if place, found := movedAbbreviations[name]; found {
		return zoneNamed(place)
	}
	return fixedAbbreviations()[name]
}
