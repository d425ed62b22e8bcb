package format_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flowsql/flowsql/connector/format"
	"github.com/flowsql/flowsql/connector/internal/block"
	"github.com/flowsql/flowsql/connector/internal/readtest"
	"github.com/flowsql/flowsql/vector"
)

func TestWriteLines(t *testing.T) {
	const ab, rows = "a int4, b text", "1|x,\"y\"\n\\N|\n2|\\t\\\\\\n\n"
	for _, c := range []readCase{
		{"text", "header", ab, rows, "a\tb\n1\tx,\"y\"\n\\N\t\n2\t\\t\\\\\\n\n"},
		{"csv", "format=csv header", ab, rows, "a,b\n1,\"x,\"\"y\"\"\"\n,\"\"\n2,\"\t\\\n\"\n"},
		{"csv options", "format=csv delimiter=; null=NA force_quote=a", ab, "1|NA\n\\N|,\n", "\"1\";\"NA\"\nNA;,\n"},
		{"end marker", "format=csv", "b text", "\\\\.\n", "\"\\.\"\n"},
		{"json", "format=json", ab, rows, `{"a":1,"b":"x,\"y\""}` + "\n" + `{"a":null,"b":""}` + "\n" + `{"a":2,"b":"\t\\\n"}` + "\n"},
		{"json stays on a line", "format=json", "j json, f float8", "[1,\\n2]|NaN\n", `{"j":[1, 2],"f":"NaN"}` + "\n"},
		{"json with a repeated name", "format=json", "a int4, a int4", "1|2\n", "ERROR 42701"},
		{"option of the other direction", "format=csv force_null=a", ab, rows, "ERROR 0A000…COPY FROM"},
		{"other encoding", "encoding=latin1", ab, rows, "ERROR 0A000"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, err := write(c.options, readtest.Columns(c.columns), rowsOf(c.columns, c.input)...)
			if err != nil {
				got = readtest.Outcome(nil, err)
			}
			expect(t, got, c.want)
		})
	}
}

func TestEncoderMarksTheEndOfEachRow(t *testing.T) {
	encoder := must(format.NewEncoder(readtest.Options("format=csv"), readtest.Columns("b text"), time.UTC))
	data, ends, err := encoder.Encode(rowsOf("b text", "x\\ny\nz\n")[0])
	expect(t, fmt.Sprintf("%q %v %v", data, ends, err), `"\"x\ny\"\nz\n" [6 8] <nil>`)
}

func TestForPath(t *testing.T) {
	expect(t, fmt.Sprint(must(format.ForPath("a.TSV", nil))), "map[delimiter:\t format:csv]")
	expect(t, fmt.Sprint(must(format.ForPath("a.csv", readtest.Options("format=json")))), "map[format:json]")
	expect(t, fmt.Sprint(must(format.ForPath("a.csv.gz", nil))), "map[compression:gzip format:csv]")
	_, err := format.ForPath("a.csv.xz", nil)
	expect(t, readtest.Outcome(nil, err), "ERROR 0A000…compressed")
}

// awkwardRows returns several blocks' worth of strings full of special characters, one of them longer than a block.
func awkwardRows(columns []vector.Field) *vector.Batch {
	pieces := []string{"a", "some plain text", ",", "\"", "\n", "\r\n", "\t", `\`, `\.`, `\N`, " ", "é", "{", "\n\\.\n"}
	random, out := rand.New(rand.NewPCG(3, 4)), vector.NewBatchBuilder(vector.TypesOf(columns))
	const rows = 40_000
	for row := range rows {
		vector.Append(out.Columns[0], int64(row))
		for _, column := range out.Columns[1:] {
			var value strings.Builder
			for range random.IntN(12) {
				value.WriteString(pieces[random.IntN(len(pieces))])
			}
			switch {
			case row == rows/2:
				column.AppendString(strings.Repeat("long\n", block.Size/4))
			case random.IntN(10) == 0:
				column.AppendNull()
			default:
				column.AppendString(value.String())
			}
		}
	}
	batch := out.Batch()
	batch.Rows = rows
	return batch
}

func TestRoundTripAcrossBlocks(t *testing.T) {
	const columns = "n int8, a text, b text"
	fields := readtest.Columns(columns)
	batch := awkwardRows(fields)
	want := strings.Join(readtest.Rows(batch), ";")
	for _, options := range []string{"format=text", "format=csv header", `format=csv header escape=\ delimiter=;`, "format=json", "format=binary"} {
		t.Run(options, func(t *testing.T) {
			content := must(write(options, fields, batch))
			expect(t, readtest.Outcome(copyFrom(options, columns, content)), want)
			if options != "format=text" && options != "format=binary" {
				expect(t, readtest.Outcome(table(t, "t", options, columns, content)), want)
			}
		})
	}
}

// Each line must be read once, and be named by its number, wherever a block's end falls in it.
func TestLinesAtTheEndOfABlock(t *testing.T) {
	for name, lines := range map[string][3]string{
		"t.json": {`{"n":1}`, `{"n":2}`, `{"n":"x"}`},
		"t.txt":  {"1", "2", "x"},
		"t.csv":  {"1", `"2"`, "x"},
	} {
		options, first := "", lines[0]
		if name == "t.csv" {
			options = "header=false"
		}
		for short := range 24 {
			padded := first + strings.Repeat(" ", block.Size-short-len(first))
			content := strings.Join(slices.Concat([]string{padded}, lines[1:], lines[1:]), "\r\n")
			want := fmt.Sprintf("1;2;2 [%s, line 3, column n] [%[1]s, line 5, column n]", name)
			expect(t, skipping(must(table(t, name, options, "n int4", content)), 0), want)
		}
	}
}

func TestEstimateRows(t *testing.T) {
	for name, line := range map[string]string{"t.json": `{"n":1}`, "t.csv": "1", "t.txt": "1"} {
		if rows := must(table(t, name, "", "n int4", strings.Repeat(line+"\n", 100_000))).EstimateRows(); rows < 99_000 || rows > 101_000 {
			t.Errorf("%s has 100000 rows, not %d", name, rows)
		}
	}
}
