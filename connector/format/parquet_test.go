package format_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/format"
	"github.com/flowsql/flowsql/connector/internal/readtest"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/arrowio"
)

func parquetFileOf(record arrow.RecordBatch, properties ...parquet.WriterProperty) string {
	var out strings.Builder
	w := must(pqarrow.NewFileWriter(record.Schema(), &out, parquet.NewWriterProperties(properties...), pqarrow.DefaultWriterProps()))
	must(0, errors.Join(w.Write(record), w.Close()))
	return out.String()
}

// runsAndNoise returns rows in which repeats and NULLs come both in runs and at random.
func runsAndNoise() string {
	random := rand.New(rand.NewPCG(7, 8))
	var text strings.Builder
	for range 6000 {
		row := "\\N|\\N|\\N|\\N\n"
		if n := random.IntN(1 << random.IntN(22)); random.IntN(5) > 0 {
			row = fmt.Sprintf("%d|%d|%d.25|%s%d\n", -n, n<<20, n, strings.Repeat("é", n%9), n)
		}
		text.WriteString(strings.Repeat(row, 1+random.IntN(20)/19*random.IntN(40)))
	}
	return text.String()
}

func TestParquetEncodings(t *testing.T) {
	const columns = "i int4, l int8, f float8, t text"
	batch := vector.Concat(rowsOf(columns, runsAndNoise()))
	record := must(arrowio.Export(batch, arrowio.SchemaOf(readtest.Columns(columns), arrowio.Portable)))
	for name, encodings := range map[string][]parquet.WriterProperty{
		"dictionary":      nil,
		"plain":           {parquet.WithDictionaryDefault(false)},
		"full dictionary": {parquet.WithDictionaryPageSizeLimit(500)},
		"others": {
			parquet.WithDictionaryDefault(false), parquet.WithEncoding(parquet.Encodings.DeltaBinaryPacked),
			parquet.WithEncodingFor("f", parquet.Encodings.ByteStreamSplit), parquet.WithEncodingFor("t", parquet.Encodings.DeltaByteArray),
		},
	} {
		for _, version := range []parquet.DataPageVersion{parquet.DataPageV1, parquet.DataPageV2} {
			t.Run(fmt.Sprint(name, "/", version), func(t *testing.T) {
				content := parquetFileOf(record, append(encodings, parquet.WithDataPageVersion(version), parquet.WithDataPageSize(700),
					parquet.WithBatchSize(101), parquet.WithMaxRowGroupLength(7001), parquet.WithCompression(compress.Codecs.Snappy))...)
				expect(t, readtest.Outcome(table(t, "t.parquet", "", "", content)), strings.Join(readtest.Rows(batch), ";"))
			})
		}
	}
}

func TestParquetTimestampsOf96Bits(t *testing.T) {
	const julianDayOf1970, daysTo9999 = 2440588, 2932896
	values := make([]parquet.Int96, 2)
	values[0] = parquet.NewInt96([3]uint32{1_500_000_000, 0, julianDayOf1970})
	values[1] = parquet.NewInt96([3]uint32{0, 0, julianDayOf1970 + daysTo9999})
	var out strings.Builder
	root := must(schema.NewGroupNode("t", parquet.Repetitions.Required, schema.FieldList{schema.NewInt96Node("ts", parquet.Repetitions.Required, -1)}, -1))
	w := file.NewParquetWriter(&out, root)
	must(must(must(w.AppendRowGroupChecked()).NextColumn()).(*file.Int96ColumnChunkWriter).WriteBatch(values, nil, nil))
	must(0, w.Close())
	expect(t, readtest.Outcome(table(t, "t.parquet", "", "", out.String())), "1970-01-01 00:00:01.5;9999-12-31 00:00:00")
}

// Many writers keep an Arrow schema in the footer, in base64.
func TestParquetWithADamagedArrowSchema(t *testing.T) {
	record := recordOf(`[{"i": 1}]`, arrow.Field{Name: "i", Type: arrow.PrimitiveTypes.Int32})
	var out strings.Builder
	w := must(pqarrow.NewFileWriter(record.Schema(), &out, nil, pqarrow.NewArrowWriterProperties(pqarrow.WithStoreSchema())))
	must(0, errors.Join(w.Write(record), w.Close()))
	sound, reader := out.String(), must(format.NewFileReader("t.parquet", connector.NewOptions(nil)))
	must(0, readAll(reader, sound))
	stored := *must(file.NewParquetReader(strings.NewReader(sound))).MetaData().KeyValueMetadata().FindValue("ARROW:schema")
	refused := 0
	for at := range must(base64.StdEncoding.DecodeString(stored)) {
		damaged := must(base64.StdEncoding.DecodeString(stored))
		damaged[at] ^= 0xff
		err := readAll(reader, strings.Replace(sound, stored, base64.StdEncoding.EncodeToString(damaged), 1))
		if sqlerr.Is(err, sqlerr.DataCorrupted) {
			refused++
		} else if err != nil {
			t.Errorf("byte %d: %v", at, err)
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}

func TestParquetSkipsRowGroups(t *testing.T) {
	for _, c := range []struct{ stored, declared, rows, bound, want string }{
		{"int4", "int4", "1 2 3 4 5 6", "= 3", "3;4"},
		{"int4", "int4", "1 2 3 4 5 6", "< 3", "1;2"},
		{"int4", "int4", "1 2 3 4 5 6", "<= 3", "1;2;3;4"},
		{"int4", "int4", "1 2 3 4 5 6", "> 4", "5;6"},
		{"int4", "int4", "1 2 3 4 5 6", ">= 4", "3;4;5;6"},
		{"int4", "int4", `\N \N \N 1`, "<= 1", "∅;1"},
		{"int4", "int8", "-2 -1 1 2", "< 0", "-2;-1"},
		{"int4", "text", "9 10 1 2", "= 10", "9;10;1;2"},
		{"text", "int4", "9 10 1 2", "= 10", "9;10;1;2"},
		{"text", "text", "a b z é", "> z", "z;é"},
		{"text", "bpchar(2)", "a a b c", "= a", "a ;a ;b ;c "},
		{"float8", "float8", "1 NaN 2 3", "> 5", "1;NaN;2;3"},
		{"float8", "float8", "-0 -0 2 3", "= 0", "-0;-0"},
		{"numeric(5.2)", "numeric(5.2)", "-1.5 -1 1 2", "< -1.25", "-1.50;-1.00"},
		{"numeric(5.2)", "int4", "1.5 1.6 3 4", "= 2", "2;2"},
		{"date", "date", "-infinity 2024-01-01 2024-02-01 infinity", "< 2000-01-01", "-infinity;2024-01-01"},
		{"timestamp", "timestamp", "2024-01-01 2024-01-02 2024-02-01 2024-02-02", "> 2024-01-02", "2024-02-01 00:00:00;2024-02-02 00:00:00"},
	} {
		content := fileOf("format=parquet row_group_size=2", "a "+c.stored, strings.ReplaceAll(c.rows, " ", "\n"))
		operator, value, _ := strings.Cut(c.bound, " ")
		bound := connector.Bound{Operator: operator, Value: rowsOf("a "+c.declared, value)[0].Columns[0].AsConstant()}
		source := must(table(t, "t.parquet", "", "a "+c.declared, content))
		chunk := must(readtest.Read(source, connector.Scan{Columns: []int{0}, Bounds: []connector.Bound{bound}}))
		if got := strings.Join(readtest.Rows(chunk.Batches...), ";"); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestParquetReadsOnlyTheColumnsInUse(t *testing.T) {
	content := []byte(fileOf("format=parquet", "a int4, b int4", "1|2\n"))
	clear(content[len("PAR1"):][:16]) // The header of the first column's first page.
	source := must(table(t, "t.parquet", "", "", string(content)))
	expect(t, readtest.Rows(must(readtest.Read(source, connector.Scan{Columns: []int{1}})).Batches...)[0], "2")
	expect(t, readtest.Outcome(source, nil), "ERROR XX001…t.parquet…column a of row group 1")
}
