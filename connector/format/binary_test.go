package format_test

import (
	"strings"
	"testing"

	"github.com/flowsql/flowsql/connector/internal/readtest"
	"github.com/flowsql/flowsql/vector"
)

func binaryOf(columns, rows string) string {
	return must(write("format=binary", readtest.Columns(columns), rowsOf(columns, rows)...))
}

func TestBinaryFaultsNameTheirPlace(t *testing.T) {
	const wide, narrow = "a text, b text[][]", "a varchar(1), b varchar(1)[][]"
	one, many := binaryOf("a int4", "1\n"), binaryOf("a text", strings.Repeat("x\n", 200_000)+"xx\n")
	for _, c := range []readCase{
		{"the first bad row", "", narrow, binaryOf("a text, b varchar[][]", "x|{}\nx|{{xx}}\nxx|{}\n"), "ERROR 22001 COPY t, line 2, column b"},
		{"a later block", "", "a varchar(1)", many, "ERROR 22001 COPY t, line 200001, column a"},
		{"cut short", "", "a text", many[:len(many)-3], "ERROR 22P04 COPY t, line 200001: unexpected EOF"},
		{"half a trailer", "", "a int4", one[:len(one)-1], "ERROR 22P04 COPY t, line 2: unexpected EOF"},
		{"no trailer", "", "a int4", one[:len(one)-2], "1"},
		{"another type", "", "a int8", one, "ERROR 22P03 COPY t, line 1, column a"},
		{"too few fields", "", wide, one, "ERROR 22P04 COPY t, line 1: row field count is 1, expected 2"},
		{"an endless field", "", "a text", one[:21] + "\x7f\xff\xff\xff", "ERROR 54000 COPY t, line 1"},
		{"text", "", "a int4", "1\n", "ERROR 22P04 COPY t: COPY file signature not recognized"},
	} {
		t.Run(c.name, func(t *testing.T) { expect(t, readtest.Outcome(copyFrom("format=binary", c.columns, c.input)), c.want) })
	}
	expect(t, readtest.Outcome(table(t, "t", "format=binary", "a int4", one)), "ERROR 0A000…COPY")
}

func TestBinaryRowsAreSetAside(t *testing.T) {
	input := binaryOf("a text, b varchar[][]", "xx|{}\nx|{{a,b},{c,dd}}\ny|{{e}}\n\\N|\\N\n")
	expect(t, skipping(must(copyFrom("format=binary", "a varchar(1), b varchar(1)[][]", input)), 1, 0),
		"{{e}}|y;∅|∅ [COPY t, line 1, column a] [COPY t, line 2, column b]")
}

func TestBinaryRefusesARaggedArray(t *testing.T) {
	ragged := vector.OfArrays([]vector.Span{{Len: 2}}, rowsOf("a int4[]", "{1}\n{2,3}\n")[0].Columns[0], nil)
	_, err := write("format=binary", readtest.Columns("a int4[][]"), &vector.Batch{Columns: []*vector.Vector{ragged}, Rows: 1})
	expect(t, readtest.Outcome(nil, err), "ERROR 0A000…sub-arrays")
}

func TestBinaryIsReadWithoutAllocatingForEachRow(t *testing.T) {
	const columns, rows = "a int8, b numeric, c text, d int4[], e timestamp", 20_000
	input := binaryOf(columns, strings.Repeat("1|2.50|longer than a view holds|{1,2}|2024-01-01\n", rows))
	allocations := testing.AllocsPerRun(1, func() {
		source := must(copyFrom("format=binary", columns, input))
		must(readtest.Read(source, readtest.Everything(source)))
	})
	if allocations > rows/5 {
		t.Errorf("%d rows took %v allocations", rows, allocations)
	}
}
