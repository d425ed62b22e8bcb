package format_test

import (
	"strings"
	"testing"

	"github.com/flowsql/flowsql/connector/internal/readtest"
)

func TestCSVTable(t *testing.T) {
	const ab = "a int4, b text"
	checkTables(t, "t.csv", []readCase{
		{"plain", "", ab, "a,b\n1,x\n2,y", "1|x;2|y"},
		{"by name in any order and case", "", ab, "B,c,A\nx,9,1\n", "1|x"},
		{"no header", "header=false", ab, "1,x\n2,y\n", "1|x;2|y"},
		{"empty file", "", ab, "", ""},
		{"header alone", "", ab, "a,b\n", ""},
		{"null and empty", "", ab, "a,b\n1,\n,x\n2,\"\"\n\"\",y\n", "1|∅;∅|x;2|;∅|y"},
		{"null option", "null=NA", ab, "a,b\nNA,NA\n1,\"NA\"\n", "∅|∅;1|NA"},
		{"quotes", "", ab, "a,b\n1,\"x,\"\"y\"\"\nz\"\n2,5\" nail\n", "1|x,\"y\"\nz;2|5\" nail"},
		{"backslash escapes", `escape=\`, ab, "a,b\n1,\"x\\\"y\\\\\"\n", `1|x"y\`},
		{"windows lines and mark", "", ab, "\uFEFFa,b\r\n1,x\r\n2,\"y\"\r\n", "1|x;2|y"},
		{"old mac lines", "", ab, "a,b\r1,x\r2,y\r", "1|x;2|y"},
		{"blank rows", "", ab, "a,b\n\n1,x\n,\n  \n2,y\n\n", "1|x;2|y"},
		{"blank rows kept", "skip_blank_rows=false", ab, "a,b\n1,x\n,\n", "1|x;∅|∅"},
		{"semicolons", "", "a float8, b text", "a;b\n1,5;x\n1.234,5;y\n", "1.5|x;1234.5|y"},
		{"tabs", "", ab, "a\tb\n1\tx,y\n", "1|x,y"},
		{"excel's sep", "", ab, "sep=|\na|b\n1|x\n", "1|x"},
		{"typed with spaces", "", ab, "a, b\n1, x\n2, \"y, z\"\n", "1|x;2|y, z"},
		{"trailing delimiter", "", ab, "a,b,\n1,x,\n", "1|x"},
		{"skip rows", "skip_rows=2", ab, "Report\n\"\na,b\n1,x\n", "1|x"},
		{"latin", "encoding=win1252", ab, "a,b\n1,caf\xe9\n", "1|café"},
		{"utf-16", "encoding=utf-16", ab, "\xff\xfea\x00,\x00b\x00\n\x001\x00,\x00\xe9\x00", "1|é"},
		{"typed with spaces but before quotes", "", ab, "a, b\n1,\" x, y\"\n2, z\n", "1| x, y;2|z"},
		{"day first", "", "d date", "d\n03/04/2024\n31/01/2024\n", "2024-04-03;2024-01-31"},
		{"date order", "date_order=mdy", "d timestamp", "d\n3/4/2024 5:06\n", "2024-03-04 05:06:00"},
		{"integers", "", "n int8", "n\n0\n-0\n007\n+5\n 6 \n12345678\n123456789\n-1234567890123456\n-9223372036854775808\n",
			"0;0;7;5;6;12345678;123456789;-1234567890123456;-9223372036854775808"},
		{"modifiers", "", "n numeric(5.2), c bpchar(3)", "n,c\n1.005,a\n", "1.01|a  "},

		{"bad value", "", ab, "a,b\n1,\"x\ny\"\nq,z\n", `ERROR 22P02 t.csv, line 4, column a: invalid input syntax for type integer: "q"`},
		{"first error wins", "", "a int4, b int4", "a,b\n1,x\ny,2\n1,2,3\n", "ERROR 22P02 t.csv, line 2, column b"},
		{"overflow", "", "a int2", "a\n32768\n", "ERROR 22003 t.csv, line 2, column a"},
		{"lone minus", "", "a int4", "a\n-\n", "ERROR 22P02 t.csv, line 2, column a"},
		{"too long", "", "v varchar(2)", "v\nabc\n", "ERROR 22001 t.csv, line 2, column v"},
		{"short row", "", ab, "a,b\n1,x\n2\n", `ERROR 22P04 t.csv, line 3: missing data for column "b"`},
		{"long row", "", ab, "a,b\n1,x\n2,y,z\n", "ERROR 22P04 t.csv, line 3: extra data…fields is 3, not 2"},
		{"open quote", "", ab, "a,b\n1,x\n2,\"y\n3,z\n", "ERROR 22P04 t.csv, line 3: unterminated"},
		{"text after quote", "", ab, "a,b\n1,\"x\"y\n", "ERROR 22P04 t.csv, line 2: text follows"},
		{"missing column", "", "a int4, cost text", "a,costs\n1,x\n", `ERROR 42703 t.csv, line 1: column "cost" is not in the header…costs`},
		{"not utf-8", "", ab, "a,b\n1,caf\xe9\n", "ERROR 22021 t.csv, line 2…encoding"},
		{"zero byte", "", ab, "a,b\n1,x\x00y\n", "ERROR 22021 t.csv, line 2"},
		{"ambiguous date", "", "d date", "d\n03/04/2024\n", "ERROR 22007 t.csv, line 2, column d…date_order"},
		{"misspelled option", "delimeter=;", ab, "a,b\n", `ERROR 42601…"delimeter"…delimiter`},
		{"long delimiter", "delimiter=;;", ab, "a,b\n", "ERROR 0A000…single one-byte"},
	})
}

func TestCSVInference(t *testing.T) {
	checkInference(t, "t.csv", []readCase{
		{"each type", "", "b bool, i int8, f float8, d date, t timestamp, z timestamptz, s text, e text",
			"b,i,f,d,t,z,s,e\ntrue,1,1,2024-01-02,2024-01-02,2024-01-02T03:04:05+01:00,1,\nFALSE,,2.5,,2024-01-02 03:04,,x,\n",
			"t|1|1|2024-01-02|2024-01-02 00:00:00|2024-01-02 02:04:05+00|1|∅;f|∅|2.5|∅|2024-01-02 03:04:00|∅|x|∅"},
		{"nothing is lost", "", "zip text, id text, at text", "zip,id,at\n01234,12345678901234567890,2024-01-02 03:04Z\n5,1,2024-01-02 03:04\n",
			"01234|12345678901234567890|2024-01-02 03:04Z;5|1|2024-01-02 03:04"},
		{"named months", "", "d date, t timestamp, s text", "d,t,s\n5 Jan 2024,23-MAR-2019 20:21,1 Marble 2024\n\"February 3, 2024\",Apr 1 2019,1 Mar 2024\n",
			"2024-01-05|2019-03-23 20:21:00|1 Marble 2024;2024-02-03|2019-04-01 00:00:00|1 Mar 2024"},
		{"odd names", "", "a int8, a_2 int8, column3 int8", "a,a,\n1,2,3\n", "1|2|3"},
		{"no header", "header=false", "column1 int8, column2 text", "1,x\n", "1|x"},
		{"title", "", "a int8, b int8, c int8", "Sales,,\n\na,b,c\n1,2,3\n4,5,6\n", "1|2|3;4|5|6"},
		{"thousands", "", "n float8, s text", "n,s\n\"1,234.5\",x\n", "1234.5|x"},
		{"data for a header", "", "", "1,2\n3,4\n", "ERROR 22P04 t.csv, line 1…header = false"},
		{"empty", "", "", "", "ERROR 22P04…cannot infer"},
		{"late misfit", "", "n int8", "n\n" + strings.Repeat("1234567\n", 100_000) + "007\n", "ERROR 22P02 t.csv, line 100002, column n…Declare"},
	})
}

func TestCSVFilesAreMatchedByName(t *testing.T) {
	source, err := tableOf(t, "*.csv", "", nil, map[string]string{"0.csv": "", "1.csv": "a,b\n1,x\n", "2.csv": "b;a\ny;2.5\n"})
	expect(t, readtest.Outcome(source, err), "1|x;2.5|y")
}

func TestCSVSkipsTheSameRowsWhateverIsRead(t *testing.T) {
	source := must(table(t, "t.csv", "", "a int4, b text", "a,b\n1,x\nq,y\n3\n4,\xff\n5,z\n"))
	const places = " [t.csv, line 3, column a] [t.csv, line 4] [t.csv, line 5]"
	expect(t, skipping(source, 1, 0, 1), "x|1|x;z|5|z"+places)
	expect(t, skipping(source, 1), "x;z"+places)
	expect(t, skipping(source), ";"+places)
}

func TestCopyFrom(t *testing.T) {
	const ab, csv = "a int4, b text", "format=csv "
	for _, c := range []readCase{
		{"text", "", ab, "1\tx\n\\N\t\n2\t\\N", "1|x;∅|;2|∅"},
		{"escapes", "", ab, "1\t\\t\\n\\\\N\\101\\x42\\q\\\nz\n", "1|\t\n\\NABq\nz"},
		{"end marker", "", ab, "1\tx\n\\.\nignored", "1|x"},
		{"escaped backslash before a dot", "", ab, "1\tx\\\\.\n", `1|x\.`},
		{"empty line", "", "b text", "\n\n", ";"},
		{"nothing", "", ab, "", ""},
		{"header", "header", ab, "any\tthing\n1\tx\n", "1|x"},
		{"windows lines", "", ab, "1\tx\r\n2\ty\r\n\\.\r\n", "1|x;2|y"},
		{"arrays", "", "a int4[], b bytea", "{1,NULL}\t\\\\x00ff\n", `{1,NULL}|\x00ff`},
		{"csv", csv, ab, "1,\n,\"\"\n2,x\"y,\"z\n", "1|∅;∅|;2|xy,z"},
		{"csv end marker", csv, "b text", "\"\n\\.\n\"\n\\.\nx\n", "\n\\.\n"},
		{"csv end marker needs its line break", csv, "b text", "x\n\\.", `x;\.`},
		{"csv header match", csv + "header=match", ab, "a,b\n1,x\n", "1|x"},
		{"force null", csv + "force_null=b", ab, "1,\"\"\n", "1|∅"},
		{"force not null", csv + "force_not_null=b", ab, "1,\n", "1|"},
		{"json", "format=json", ab, `{"b":"x","a":1}`, "1|x"},

		{"bad value", "header", ab, "a\tb\n1\tx\nq\ty\n", "ERROR 22P02 COPY t, line 3, column a"},
		{"mixed line ends", "", ab, "1\tx\n2\ty\r\n", "ERROR 22P04 COPY t, line 2: literal carriage return"},
		{"escaped zero", "", ab, "1\t\\0\n", "ERROR 22021 COPY t, line 1"},
		{"corrupt marker", "", ab, "1\tx\n\\.x\n", "ERROR 22P04 COPY t, line 2: end-of-copy marker corrupt"},
		{"quoted empty number", csv, ab, "\"\",x\n", "ERROR 22P02 COPY t, line 1, column a"},
		{"header mismatch", csv + "header=match", ab, "a,c\n", "ERROR 22P04 COPY t, line 1: column name mismatch"},
		{"quote in text mode", "quote='", ab, "", "ERROR 0A000…only in CSV mode"},
		{"unknown column", csv + "force_null=c", ab, "", "ERROR 42P10"},
		{"avro", "format=avro", ab, "", "ERROR 0A000…avro"},
		{"misspelled format", "format=cvs", ab, "", "ERROR 22023…csv"},
	} {
		t.Run(c.name, func(t *testing.T) { expect(t, readtest.Outcome(copyFrom(c.options, c.columns, c.input)), c.want) })
	}
}

func TestTextLines(t *testing.T) {
	checkInference(t, "t.log", []readCase{
		{"lines", "", "line text", "\uFEFFa,b\r\n\n\t\\N \"\nlast", "a,b;;\t\\N \";last"},
		{"empty", "", "line text", "", ""},
		{"encoding", "encoding=latin1", "line text", "\xe9\n", "é"},
		{"not utf-8", "", "line text", "a\n\xe9\n", "ERROR 22021 t.log, line 2"},
		{"zero byte", "", "line text", "a\n\x00\n", "ERROR 22021 t.log, line 2"},
	})
	checkTables(t, "t.txt", []readCase{
		{"typed", "", "n int4", "1\n2\n", "1;2"},
		{"two columns", "", "a text, b text", "x\n", "ERROR 42P16…one column"},
	})
}
