package pgwire

import (
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/flowsql/flowsql/connector/file"
)

const (
	copySignature = "PGCOPY\n\xff\r\n\x00"
	copyHeader    = copySignature + "\x00\x00\x00\x00\x00\x00\x00\x00"
	copySeven     = "\x00\x01\x00\x00\x00\x04\x00\x00\x00\x07"
	copyTrailer   = "\xff\xff"
)

func TestBinaryCopy(t *testing.T) {
	f := start(t)
	checkBinaryCopy(f, f.connect())
}

// checkBinaryCopy sends a value out of one type and into another, whose modifiers then apply.
func checkBinaryCopy(f *fixture, conn *pgx.Conn) {
	for _, c := range [][3]string{
		{"true", "bool", "true"}, {"-2::int2", "int2", "-2"}, {"70000", "int4", "70000"}, {"-5000000000", "int8", "-5000000000"},
		{"1.5::real", "real", "1.5"}, {"'NaN'::float8", "float8", "NaN"}, {"4000000000::oid", "oid", "4000000000"},
		{"-12345.678900", "numeric", "-12345.678900"}, {"0.000012", "numeric", "0.000012"}, {"1e20", "numeric", "100000000000000000000"},
		{"1.005", "numeric(5,2)", "1.01"}, {"1.5", "numeric(30,3)", "1.500"}, {"1000.0", "numeric(5,2)", "22003"},
		{"'grüße'", "text", "grüße"}, {"'ab  '", "varchar(2)", "ab"}, {"'abc'", "varchar(2)", "22001"}, {"'a'", "char(3)", "a"},
		{`'\x00ff'::bytea`, "bytea", `\x00ff`}, {`'\xff'::bytea`, "text", "22021"}, {`''::"char"`, `"char"`, ""}, {"'n'", "name", "n"},
		{"date '1969-12-31'", "date", "1969-12-31"}, {"time '13:14:15.678'", "time(1)", "13:14:15.7"},
		{"timestamp '2024-02-29 13:14:15.5'", "timestamp(0)", "2024-02-29 13:14:16"}, {"timestamp 'infinity'", "timestamp(0)", "infinity"},
		{"timestamptz '2024-02-29 13:14:15+02'", "timestamptz", "2024-02-29 11:14:15+00"},
		{"interval '1 mon 2 days 3.45 s'", "interval(1)", "1 mon 2 days 00:00:03.5"},
		{"'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid", "uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
		{`'{"a":1}'::json`, "json", `{"a":1}`}, {`'{"a":1}'::jsonb`, "jsonb", `{"a": 1}`},
		{"ARRAY[1.25, NULL]", "numeric(3,1)[]", "{1.3,NULL}"}, {"ARRAY[[1], [2]]", "int[][]", "{{1},{2}}"}, {"'{}'::text[]", "text[]", "{}"},
		{"ARRAY[1]", "bigint[]", "42804"}, {"1::bigint", "int", "22P03"},
	} {
		f.exec(conn, "DROP TABLE IF EXISTS t; CREATE TABLE t (v "+c[1]+")")
		var out strings.Builder
		must(conn.PgConn().CopyTo(f.ctx, &out, "COPY (VALUES ("+c[0]+"), (NULL)) TO STDOUT (FORMAT binary)"))
		tag, err := conn.PgConn().CopyFrom(f.ctx, strings.NewReader(out.String()), "COPY t FROM STDIN WITH BINARY")
		got := codeOf(err)
		if err == nil && tag.RowsAffected() == 2 {
			err = conn.QueryRow(f.ctx, "SELECT string_agg(v::text, ',') FROM t", pgx.QueryExecModeSimpleProtocol).Scan(&got)
		}
		if got != c[2] {
			f.Errorf("%s as %s: got %s and %v, want %s", c[0], c[1], got, err, c[2])
		}
	}
}

func TestMalformedBinaryCopy(t *testing.T) {
	f := start(t)
	checkMalformedCopy(f, f.connect())
}

func checkMalformedCopy(f *fixture, conn *pgx.Conn) {
	f.exec(conn, "CREATE TABLE t (n int)")
	for _, input := range []string{
		"", "7\n", copySignature, copySignature + "\x00\x01\x00\x00\x00\x00\x00\x00", copySignature + "\x80\x00\x00\x00\x00\x00\x00\x00",
		copySignature + "\x00\x00\x00\x00\x00\x00\x00\x09x", copySignature + "\x00\x00\x00\x00\xff\xff\xff\xff",
		copyHeader + copySeven + "\x00\x02", copyHeader + copySeven + copySeven[:4], copyHeader + copySeven + copySeven[:9],
		copyHeader + "\x00\x01\xff\xff\xff\xfe", copyHeader + copySeven + copyTrailer + "x",
	} {
		if _, err := conn.PgConn().CopyFrom(f.ctx, strings.NewReader(input), "COPY BINARY t FROM STDIN"); codeOf(err) != "22P04" {
			f.Errorf("%q: got %v", input, err)
		}
	}
	for options, want := range map[string]string{"delimiter ','": "42601", "null ''": "42601", "header": "0A000", "quote '|'": "0A000"} {
		if _, err := conn.Exec(f.ctx, "COPY t TO STDOUT (FORMAT binary, "+options+")"); codeOf(err) != want {
			f.Errorf("%s: got %v, want %s", options, err, want)
		}
	}
	if rows := f.count(conn, "t"); rows != 0 {
		f.Errorf("%d rows were kept", rows)
	}
}

func TestCopyResponsesGiveTheFormat(t *testing.T) {
	f := start(t)
	f.connect(createTable)
	for format, want := range map[string]byte{"csv": pgproto3.TextFormat, "binary": pgproto3.BinaryFormat} {
		in, out := f.logIn(), f.logIn()
		in.send(query("COPY t FROM STDIN (FORMAT " + format + ")")...)
		if m := must(in.client.Receive()).(*pgproto3.CopyInResponse); m.OverallFormat != want || !slices.Equal(m.ColumnFormatCodes, []uint16{uint16(want)}) {
			t.Errorf("%s: got %v", format, m)
		}
		out.send(query("COPY t TO STDOUT (FORMAT " + format + ")")...)
		if m := must(out.client.Receive()).(*pgproto3.CopyOutResponse); m.OverallFormat != want || !slices.Equal(m.ColumnFormatCodes, []uint16{uint16(want)}) {
			t.Errorf("%s: got %v", format, m)
		}
	}
}

func TestBinaryCopyThroughAFile(t *testing.T) {
	f := startWith(t, Options{Files: must(file.Under(t.TempDir()))}, listen())
	conn := f.connect(createTable, "COPY t TO 't.bin' BINARY", "DELETE FROM t", "COPY t FROM 't.bin' (FORMAT binary)",
		"COPY (SELECT * FROM t LIMIT 0) TO 'none.bin' BINARY", "COPY t FROM 'none.bin' BINARY")
	if rows := f.count(conn, "t WHERE n IN (1, 2, 3)"); rows != 3 {
		t.Errorf("%d rows came back", rows)
	}
}
