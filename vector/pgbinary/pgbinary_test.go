package pgbinary

import (
	"encoding/hex"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/pgtext"
)

func typeNamed(name string) vector.Type {
	if element, isArray := strings.CutSuffix(name, "[]"); isArray {
		return vector.ArrayOf(typeNamed(element))
	}
	kind, _ := vector.KindNamed(name)
	return kind.Type()
}

func fromText(t *testing.T, of vector.Type, texts ...string) *vector.Vector {
	t.Helper()
	out := vector.NewBuilder(of)
	for _, text := range texts {
		if err := pgtext.NewParser(of, time.UTC)([]byte(text), out); err != nil {
			t.Fatal(err)
		}
	}
	return out.Vector()
}

func toHex(v *vector.Vector) string { return hex.EncodeToString(new(Encoder).Formatter(v)(nil, 0)) }

func fromHex(t *testing.T, digits string) []byte {
	t.Helper()
	data, err := hex.DecodeString(strings.ReplaceAll(digits, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func eachExample(t *testing.T, check func(of vector.Type, text, digits string)) {
	t.Helper()
	file, err := os.ReadFile("testdata/postgres.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range strings.Split(strings.TrimSpace(string(file)), "\n")[1:] {
		parts := strings.Split(line, "|")
		check(typeNamed(parts[0]), parts[1], parts[2])
	}
}

func TestAgreesWithPostgreSQL(t *testing.T) {
	eachExample(t, func(of vector.Type, text, digits string) {
		if got := toHex(fromText(t, of, text)); got != digits {
			t.Errorf("%s %s is written as %s, want %s", of, text, got, digits)
		}
		out := vector.NewBuilder(of)
		if err := NewParser(of)(fromHex(t, digits), out); err != nil {
			t.Errorf("%s %s: %v", of, text, err)
		} else if got := string(pgtext.NewFormatter(out.Vector(), time.UTC)(nil, 0)); got != text {
			t.Errorf("%s %s is read as %s", of, text, got)
		}
	})
}

func TestDamagedValuesAreReadOrRefused(t *testing.T) {
	eachExample(t, func(of vector.Type, text, digits string) {
		whole := fromHex(t, digits)
		for i := range whole {
			flipped := slices.Clone(whole)
			flipped[i] ^= 0xff
			for _, data := range [][]byte{whole[:i], flipped} {
				out := vector.NewBuilder(of)
				if err := NewParser(of)(data, out); sqlerr.Is(err, sqlerr.InternalError) || err == nil && out.Len() != 1 {
					t.Errorf("%s %x: %d values, and the error %v", of, data, out.Len(), err)
				}
			}
		}
	})
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		of, digits string
		want       sqlerr.Code
	}{
		{"int4", "0001", sqlerr.InvalidBinaryRepresentation},
		{"text", "ff", sqlerr.CharacterNotInRepertoire},
		{"jsonb", "02 31", sqlerr.InvalidBinaryRepresentation},
		{"jsonb", "01 7b", sqlerr.InvalidTextRepresentation},
		{"date", "7ffffffe", sqlerr.DatetimeFieldOverflow},
		{"time", "ffffffffffffffff", sqlerr.DatetimeFieldOverflow},
		{"timestamp", "7ffffffffffffffe", sqlerr.DatetimeFieldOverflow},
		{"numeric", "0000 0000 c000 0000", sqlerr.FeatureNotSupported},
		{"numeric", "0001 0000 0000 0000 2710", sqlerr.InvalidBinaryRepresentation},
		{"numeric", "0001 000a 0000 0000 0001", sqlerr.NumericValueOutOfRange},
		{"int4[]", "00000000 00000000 00000019", sqlerr.DatatypeMismatch},
		{"int4[]", "00000001 00000000 00000017 7fffffff 00000001", sqlerr.InvalidBinaryRepresentation},
		{"int4[]", "00000001 00000000 00000017 00000001 00000000 ffffffff", sqlerr.FeatureNotSupported},
		{"int4[][]", "00000001 00000000 00000017 00000001 00000001 ffffffff", sqlerr.FeatureNotSupported},
	} {
		if err := NewParser(typeNamed(c.of))(fromHex(t, c.digits), vector.NewBuilder(typeNamed(c.of))); !sqlerr.Is(err, c.want) {
			t.Errorf("%s %s: got %v, want %s", c.of, c.digits, err, c.want)
		}
	}
}

func TestRecordsAndNarrowNumerics(t *testing.T) {
	record := vector.RecordOf([]vector.Field{{Type: typeNamed("int4")}, {Type: typeNamed("text")}, {Type: typeNamed("text")}})
	if got := toHex(fromText(t, record, "(1,,x)")); got != "0000000300000017000000040000000100000019ffffffff000000190000000178" {
		t.Errorf("the record is %s", got)
	}
	out, whole := vector.NewBuilder(record), fromHex(t, toHex(fromText(t, record, "(1,,x)")))
	if err := NewParser(record)(whole[:len(whole)-1], out); !sqlerr.Is(err, sqlerr.InvalidBinaryRepresentation) {
		t.Errorf("a record that is cut short gives %v", err)
	}
	if err := NewParser(record)(whole, out); err != nil || string(pgtext.NewFormatter(out.Vector(), time.UTC)(nil, out.Len()-1)) != "(1,,x)" {
		t.Errorf("the record did not come back: %v", err)
	}
	if narrow, wide := toHex(fromText(t, vector.NumericOf(9, 2), "-12.5")), toHex(fromText(t, typeNamed("numeric"), "-12.50")); narrow != wide {
		t.Errorf("numeric(9,2) gives %s, and numeric %s", narrow, wide)
	}
}

func TestRaggedArraysAreRefused(t *testing.T) {
	for _, rows := range [][]string{{"{1}", "{2,3}"}, {"{}", "{1}"}, {"{1}", "{}"}} {
		ragged := vector.OfArrays([]vector.Span{{Len: 2}}, fromText(t, typeNamed("int4[]"), rows...), nil)
		var encoder Encoder
		if encoder.Formatter(ragged)(nil, 0); !sqlerr.Is(encoder.Err(), sqlerr.FeatureNotSupported) {
			t.Errorf("%v: got %v", rows, encoder.Err())
		}
	}
}
