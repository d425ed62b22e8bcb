package format_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/format"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/connector/internal/readtest"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

var columnarFormats = []string{"parquet", "arrow"}

// fileOf returns a file with rows that are given as for rowsOf.
func fileOf(options, columns, rows string) string {
	return must(write(options, readtest.Columns(columns), rowsOf(columns, rows)...))
}

// recordOf returns rows that are given as a JSON array of objects.
func recordOf(rows string, fields ...arrow.Field) arrow.RecordBatch {
	for i := range fields {
		fields[i].Nullable = true
	}
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), strings.NewReader(rows))
	return must(record, err)
}

func arrowFileOf(record arrow.RecordBatch) string {
	var out strings.Builder
	w := must(ipc.NewFileWriter(&out, ipc.WithSchema(record.Schema())))
	must(0, errors.Join(w.Write(record), w.Close()))
	return out.String()
}

const (
	everyType = "b bool, s int2, i int4, l int8, r float4, f float8, n numeric(5.2), m numeric(15.3), w numeric(30.1), " +
		"t text, y bytea, d date, c time, ts timestamp, tz timestamptz, u uuid, j json, a int4[], aa text[][]"
	everyValue = `t|-32768|2147483647|-9223372036854775808|1.5|NaN|-999.99|123456789012.345|-12345678901234567890123456789.5|` +
		`a string that is not short|\\x00ff|0001-01-01|23:59:59.999999|9999-12-31 01:02:03.000004|1900-01-01 00:00:00+00|` +
		`a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11|{"a":  1}|{1,NULL}|{{x,y},{z,NULL}}` + "\n" +
		`\N|\N|\N|\N|\N|\N|\N|\N|\N|\N|\N|\N|\N|\N|\N|\N|\N|\N|\N` + "\n" +
		`f|0|0|0|-0|-Infinity|0|0|0||\\x|-infinity|00:00|infinity|-infinity|00000000-0000-0000-0000-000000000000|null|{}|{}` + "\n"
)

func TestColumnarRoundTrip(t *testing.T) {
	want := strings.Join(readtest.Rows(rowsOf(everyType, everyValue)...), ";")
	for _, options := range []string{
		"parquet", "parquet compression=none", "parquet compression=gzip", "parquet compression=zstd row_group_size=2",
		"parquet compression=lz4", "parquet compression=brotli",
		"arrow", "arrow layout=stream", "arrow compression=lz4", "arrow compression=zstd layout=stream",
	} {
		t.Run(options, func(t *testing.T) {
			name := "t." + strings.Fields(options)[0]
			content := fileOf("format="+options, everyType, everyValue)
			inferred := must(table(t, name, "", "", content))
			expect(t, fmt.Sprint(inferred.Columns()), fmt.Sprint(readtest.Columns(everyType)))
			expect(t, readtest.Outcome(inferred, nil), want)
			expect(t, readtest.Outcome(table(t, name, "", everyType, content)), want)
			expect(t, readtest.Outcome(table(t, name, "", "", fileOf("format="+options, everyType, ""))), "")
		})
	}
}

func TestColumnarFilesOfManyRows(t *testing.T) {
	const columns = "n int8, a text, b text"
	batch := awkwardRows(readtest.Columns(columns))
	for _, options := range []string{"format=parquet row_group_size=9000", "format=arrow"} {
		content := must(write(options, readtest.Columns(columns), batch.Slice(0, 77), batch.Slice(77, batch.Rows)))
		source := must(table(t, "t", strings.Fields(options)[0], "", content))
		expect(t, readtest.Outcome(source, nil), strings.Join(readtest.Rows(batch), ";"))
		if rows := source.EstimateRows(); rows < 10_000 || rows > 100_000 {
			t.Errorf("%s: estimated %d rows as %d", options, batch.Rows, rows)
		}
	}
}

func TestColumnarTypesThatChange(t *testing.T) {
	const columns, rows = "i interval, n numeric, j jsonb, v varchar(3)", `-1 day 00:00:00.000001|1.5|{"a":1}|abc`
	const rest = `|1.500000000000000000|{"a": 1}|abc`
	for name, interval := range map[string]string{"parquet": "text", "arrow": "interval"} {
		content := fileOf("format="+name, columns, rows)
		expect(t, readtest.Describe(must(table(t, "t."+name, "", "", content)).Columns()), "i "+interval+", n numeric, j json, v text")
		expect(t, readtest.Outcome(table(t, "t."+name, "", columns, content)), "-1 days +00:00:00.000001"+rest)
	}
}

func TestColumnarDeclaredColumns(t *testing.T) {
	for _, name := range columnarFormats {
		content := fileOf("format="+name, "Id int8, s text, y bytea", "1|7|\\\\x61\n70000|x|\\\\xff\n3|9|\\\\x62\n")
		checkTables(t, "t."+name, []readCase{
			{"by name in any case", "", "s text, id numeric(6.1)", content, "7|1.0;x|70000.0;9|3.0"},
			{"missing", "", "idd int8", content, `ERROR 42703…"idd" is not in the file…Id, s, y`},
			{"no cast", "", "id date", content, "ERROR 42804…the file has bigint"},
			{"overflow", "", "id int2", content, "ERROR 22003 t.…row 2, column id"},
			{"bad text", "", "s int4", content, "ERROR 22P02 t.…row 2, column s"},
			{"bytes that are not text", "", "y text", content, "ERROR 22021 t.…row 2, column y…bytea"},
			{"unknown option", "header", "", content, "ERROR 42601"},
		})
		source := must(table(t, "t."+name, "", "id int8, s int4", content))
		place := map[string]string{"parquet": "t.parquet", "arrow": "t.arrow, batch 1"}[name]
		expect(t, skipping(source, 0), "1;3 ["+place+", row 2, column s]")
		expect(t, strings.Join(readtest.Rows(must(readtest.Read(source, connector.Scan{Columns: []int{0, 0}})).Batches...), ";"), "1|1;70000|70000;3|3")
		expect(t, fmt.Sprint(drain(source, connector.Scan{})), "3")
	}
}

func TestColumnarFilesThatDiffer(t *testing.T) {
	for _, name := range columnarFormats {
		for second, want := range map[[2]string]string{
			{"b text, a int8, c int4", "y|5000000000|0"}: "1|x;5000000000|y",
			{"a date, b text", "2024-01-01|y"}:           "ERROR 42804 2…the file has date",
			{"a int4", "2"}:                              `ERROR 42703 2…"b"`,
		} {
			files := map[string]string{"1": fileOf("format="+name, "a int4, b text", "1|x"), "2": fileOf("format="+name, second[0], second[1])}
			expect(t, readtest.Outcome(tableOf(t, "*", "format="+name, nil, files)), want)
		}
	}
}

func TestColumnarNestedTypes(t *testing.T) {
	point := arrow.StructOf(
		arrow.Field{Name: "x", Type: arrow.PrimitiveTypes.Uint8, Nullable: true},
		arrow.Field{Name: "tags", Type: arrow.ListOf(arrow.BinaryTypes.String), Nullable: true})
	record := recordOf(`[
		{"p": {"x": 200, "tags": ["a", null]}, "m": [{"key": "k", "value": 1}], "ragged": [[1], [], null, [2, 3]], "none": [null]},
		{},
		{"p": {}, "m": [], "ragged": [], "none": []}]`,
		arrow.Field{Name: "p", Type: point},
		arrow.Field{Name: "m", Type: arrow.MapOf(arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int32)},
		arrow.Field{Name: "ragged", Type: arrow.ListOf(arrow.ListOf(arrow.PrimitiveTypes.Int64))},
		arrow.Field{Name: "none", Type: arrow.ListOf(arrow.Null)},
		arrow.Field{Name: "nothing", Type: arrow.Null})
	const want = `(200,"{a,NULL}")|{"(k,1)"}|{{1},{},NULL,{2,3}}|{NULL}|∅;∅|∅|∅|∅|∅;(,)|{}|{}|{}|∅`
	for name, content := range map[string]string{"parquet": parquetFileOf(record), "arrow": arrowFileOf(record)} {
		source := must(table(t, "t."+name, "", "", content))
		expect(t, readtest.Outcome(source, nil), want)
		again := must(write("format="+name, source.Columns(), must(readtest.Read(source, readtest.Everything(source))).Batches...))
		expect(t, readtest.Outcome(table(t, "t."+name, "", "", again)), want)
		expect(t, readtest.Outcome(table(t, "t."+name, "", "nothing date", content)), "∅;∅;∅")
	}
}

func TestColumnarInputThatIsNoFile(t *testing.T) {
	for options, want := range map[string]string{"arrow": "1;2", "arrow layout=stream": "1;2", "parquet": "ERROR 0A000…from a stream"} {
		content := fileOf("format="+options, "a int4", "1\n2\n")
		expect(t, readtest.Outcome(copyFrom("format="+strings.Fields(options)[0], "a int4", content)), want)
	}
}

func TestColumnarWritersRefuse(t *testing.T) {
	for _, c := range []readCase{
		{"compression", "format=arrow compression=snappy", "a int4", "1", "ERROR 22023…lz4"},
		{"empty groups", "format=parquet row_group_size=0", "a int4", "1", "ERROR 22023"},
		{"option of another format", "format=parquet header", "a int4", "1", "ERROR 42601"},
		{"repeated name", "format=parquet", "a int4, a int4", "1|2", "ERROR 42701"},
		{"numeric too large", "format=parquet", "a numeric", "1e30", "ERROR 22003 column a…numeric(38,2)"},
	} {
		_, err := write(c.options, readtest.Columns(c.columns), rowsOf(c.columns, c.input)...)
		expect(t, readtest.Outcome(nil, err), c.want)
	}
}

// fullDisk takes some bytes and then fails.
type fullDisk struct{ room int }

func (d *fullDisk) Write(p []byte) (int, error) {
	if d.room -= len(p); d.room < 0 {
		return 0, io.ErrShortWrite
	}
	return len(p), nil
}

func TestColumnarWritersReportAFullDisk(t *testing.T) {
	const columns, rows = "a int4, b text", "1|x\n2|y\n"
	for _, name := range columnarFormats {
		for room := range len(fileOf("format="+name, columns, rows)) {
			w, err := format.NewWriter(&fullDisk{room}, readtest.Options("format="+name), readtest.Columns(columns), time.UTC)
			if err == nil {
				err = errors.Join(w.Write(rowsOf(columns, rows)[0]), w.Close())
			}
			if !errors.Is(err, io.ErrShortWrite) {
				t.Fatalf("%s with room for %d bytes: got %v", name, room, err)
			}
		}
	}
}

// No damage may end the process or pass for a bug. Without checksums, some only changes a value.
func TestColumnarDamage(t *testing.T) {
	if testing.Short() {
		t.Skip("it reads each file five times for every byte")
	}
	const columns, rows = "i int4, t text, n numeric(20.1), a text[]", "1|a string that is not short|1.5|{x,NULL}\n\\N|b|\\N|{}\n"
	files := map[string]string{
		"arrow with views and a dictionary": arrowFileOf(recordOf(`[{"v": "a string that is not short", "d": "x"}, {}]`,
			arrow.Field{Name: "v", Type: arrow.BinaryTypes.StringView},
			arrow.Field{Name: "d", Type: &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}})),
	}
	for _, options := range []string{"parquet", "parquet compression=none", "arrow", "arrow layout=stream compression=lz4"} {
		files[options] = fileOf("format="+options, columns, rows)
	}
	for options, sound := range files {
		t.Run(options, func(t *testing.T) {
			name := strings.Fields(options)[0]
			reader := must(format.NewFileReader("t."+name, connector.NewOptions(nil)))
			must(0, readAll(reader, sound))
			for at := range len(sound) {
				for _, flip := range []byte{0x01, 0x40, 0x7f, 0xff} {
					damaged := []byte(sound)
					damaged[at] ^= flip
					if err := readAll(reader, string(damaged)); err != nil && sqlerr.From(err).Code == sqlerr.InternalError {
						t.Fatalf("byte %d xor %#x: %v", at, flip, err)
					}
				}
				// A stream may end after any message.
				if err := readAll(reader, sound[:at]); !sqlerr.Is(err, sqlerr.DataCorrupted) && (err != nil || !strings.Contains(options, "stream")) {
					t.Fatalf("cut to %d bytes: got %v", at, err)
				}
			}
		})
	}
}

// readAll infers the columns of a file, and reads and prints every value.
func readAll(reader codec.Reader, content string) error {
	in := codec.FileInput("t", strings.NewReader(content), int64(len(content)))
	reader.EstimateRows(in)
	fields, err := reader.Infer([]codec.Input{in})
	if err != nil {
		return err
	}
	scan := connector.Scan{Bounds: []connector.Bound{{Operator: ">", Value: vector.Scalar(vector.Int4.Type(), int32(0))}}}
	for i := range fields {
		scan.Columns = append(scan.Columns, i)
	}
	morsels, err := reader.Open(in, codec.NewRequest(scan, fields, true))
	for err == nil {
		var morsel connector.Morsel
		if morsel, err = morsels.Next(); err == io.EOF {
			return nil
		} else if err == nil {
			var chunk connector.Chunk
			chunk, err = morsel.Decode()
			readtest.Rows(chunk.Batches...)
		}
	}
	return err
}
