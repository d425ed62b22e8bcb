package format_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/flowsql/flowsql/connector/internal/block"
	"github.com/flowsql/flowsql/connector/internal/readtest"
)

// One table, as programs and people save it. Each way must give the same rows, declared, inferred or copied.
const (
	salesColumns = "id int8, name text, amount float8, day date, at timestamp, paid bool"
	salesRows    = `1|José "Pepe" Ruiz|1234.5|2024-01-31|2024-01-31 08:15:00|t;2|Brontë, Zoë|-20.25|2024-03-04|∅|f;3|∅|7|∅|2024-03-04 17:45:30|∅`
	salesCSV     = `id,name,amount,day,at,paid
1,"José ""Pepe"" Ruiz",1234.5,2024-01-31,2024-01-31 08:15:00,true
2,"Brontë, Zoë",-20.25,2024-03-04,,false
3,,7,,2024-03-04 17:45:30,
`
	salesJSON = `{"id":1,"name":"José \"Pepe\" Ruiz","amount":1234.5,"day":"2024-01-31","at":"2024-01-31 08:15:00","paid":true}
{"id":2,"name":"Brontë, Zoë","amount":-20.25,"day":"2024-03-04","at":null,"paid":false}
{"id":3,"name":null,"amount":7,"day":null,"at":"2024-03-04 17:45:30","paid":null}
`
)

// saved is a way to save the table. If it has options, then without them it gives the error.
type saved struct{ name, text, options, refusal string }

func replaced(text string, pairs ...string) string {
	return strings.NewReplacer(pairs...).Replace(text)
}

func savedInAnyFormat(text string) []saved {
	return []saved{
		{name: "clean", text: text},
		{name: "byte-order mark", text: "\uFEFF" + text},
		{name: "windows lines", text: replaced(text, "\n", "\r\n")},
		{name: "old mac lines", text: replaced(text, "\n", "\r")},
		{name: "mixed lines", text: strings.Replace(text, "\n", "\r\n", 2)},
		{name: "no last line break", text: strings.TrimSpace(text)},
		{name: "blank lines", text: replaced(text, "\n", "\n \n\n")},
		{name: "exponents", text: replaced(text, "1234.5", "1.2345E+03")},
		{name: "T before the time", text: replaced(text, " 08:", "T08:", " 17:", "T17:")},
		{name: "slashes", text: replaced(text, "2024-01-", "2024/01/", "2024-03-", "2024/03/")},
		{name: "named months", text: replaced(text, "2024-01-31", "31 Jan 2024", "2024-03-04", "4-Mar-2024")},
		{name: "named months with short years", text: replaced(text, "2024-01-31", "31-Jan-24", "2024-03-04", "4-Mar-24")},
		{name: "day first", text: replaced(text, "2024-01-31", "31.01.2024", "2024-03-04", "04.03.2024")},
		{name: "month first", text: replaced(text, "2024-01-31", "1/31/2024", "2024-03-04", "3/4/2024")},
		{"short years", replaced(text, "2024-01-31", "31.01.24", "2024-03-04", "04.03.24"), "date_order=dmy", "ERROR 22007…date_order"},
		{"short years after months", replaced(text, "2024-01-31", "1/31/24", "2024-03-04", "3/4/24"), "date_order=mdy", "ERROR 22007…date_order"},
		{"windows-1252", must(charmap.Windows1252.NewEncoder().String(text)), "encoding=windows-1252", "ERROR 22021…option encoding"},
		{"utf-16", must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)), "encoding=utf-16", "ERROR 22021…option encoding"},
	}
}

func checkSaved(t *testing.T, fileName string, ways []saved) {
	for _, way := range ways {
		t.Run(way.name, func(t *testing.T) {
			copying := map[string]string{"t.csv": "format=csv auto_detect ", "t.json": "format=json "}[fileName]
			expect(t, readtest.Outcome(copyFrom(copying+way.options, salesColumns, way.text)), salesRows)
			for _, columns := range []string{salesColumns, ""} {
				source, err := table(t, fileName, way.options, columns, way.text)
				if expect(t, readtest.Outcome(source, err), salesRows); err == nil {
					expect(t, strings.ToLower(readtest.Describe(source.Columns())), salesColumns)
				}
				if way.refusal != "" {
					expect(t, readtest.Outcome(table(t, fileName, "", columns, way.text)), way.refusal)
				}
			}
		})
	}
}

func TestCSVAsPeopleSaveIt(t *testing.T) {
	semicolons := replaced(salesCSV, ", ", ", ", ",", ";")
	commas := replaced(semicolons, ".", ",")
	header, rows, _ := strings.Cut(salesCSV, "\n")
	checkSaved(t, "t.csv", append(savedInAnyFormat(salesCSV), []saved{
		{name: "semicolons", text: semicolons},
		{name: "tabs", text: replaced(semicolons, ";", "\t")},
		{name: "spaces after commas", text: replaced(semicolons, ";", ", ")},
		{name: "excel's sep", text: "sep=;\n" + semicolons},
		{name: "decimal commas", text: commas},
		{name: "thousands points", text: replaced(commas, "1234", "1.234")},
		{name: "thousands commas", text: replaced(salesCSV, "1234.5", `"1,234.5"`)},
		{name: "thousands spaces", text: replaced(commas, "1234", "1\u00a0234")},
		{name: "narrow thousands spaces", text: replaced(salesCSV, "1234", "1\u202f234")},
		{name: "capitals", text: strings.ToUpper(header) + "\n" + replaced(rows, "true", "TRUE")},
		{name: "spaces after names", text: replaced(header, ",", " ,") + "\n" + rows},
		{name: "title", text: "Sales,,,,,\n,,,,,\n" + salesCSV},
		{name: "export details", text: "Report: sales\nMade on,2024-04-01\n\n" + salesCSV},
		{name: "empty rows", text: salesCSV + ",,,,,\n,,,,,\n"},
		{name: "empty last column", text: replaced(salesCSV, "\n", ",\n")},
		{"total", salesCSV + "Total,,1221.25,,,\n\n", "total_rows=skip", "ERROR 22P04 t.csv, line 5…total_rows"},
		{"total with commas", commas + ";Summe:;1.221,25;;;\n", "total_rows=skip", "ERROR 22P04 t.csv, line 5…total_rows"},
		{"units", header + "\n,,EUR,,,\n" + rows, "header_rows=2", "ERROR 22P0…line 2"},
	}...))
}

func TestJSONAsPeopleSaveIt(t *testing.T) {
	array := "[" + replaced(strings.TrimSpace(salesJSON), "\n", ",") + "]"
	checkSaved(t, "t.json", append(savedInAnyFormat(salesJSON), []saved{
		{name: "array", text: array},
		{name: "indented array", text: "\uFEFF" + replaced(array, "{", "\r\n  {\r\n    ", `,"`, ",\r\n    \"", "}", "\r\n  }")},
		{name: "escapes", text: replaced(salesJSON, "é", `\u00e9`, `"id"`, `"\u0069d"`)},
		{name: "capitals", text: replaced(salesJSON, `"name"`, `"NAME"`)},
		{name: "nulls left out", text: replaced(salesJSON, `,"at":null`, "", `,"name":null`, "")},
	}...))
	const doubtful = `{"d":"03/04/2024"}` + "\n"
	checkInference(t, "t.json", []readCase{
		{"no evident date", "", "d date", doubtful, "ERROR 22007 t.json, line 1, column d…date_order"},
		{"evident date after many", "", "d date", strings.Repeat(doubtful, 500) + `{"d":"13/04/2024"}`, strings.Repeat("2024-04-03;", 500) + "2024-04-13"},
		{"dates that disagree", "", "d date", doubtful + `{"d":"13/04/2024"}` + "\n" + `{"d":"04/13/2024"}`, "ERROR 22007…line 1…date_order"},
	})
}

func TestCountsSince1970(t *testing.T) {
	checkTables(t, "t.json", []readCase{
		{"no unit", "", "t timestamp", `{"t":1700000000000}`, "ERROR 22008 t.json, line 1, column t…epoch_unit"},
		{"seconds", "epoch_unit=s", "t timestamp", `{"t":1700000000.25}` + "\n" + `{"t":-1}`, "2023-11-14 22:13:20.25;1969-12-31 23:59:59"},
		{"milliseconds", "epoch_unit=ms", "t timestamptz", `{"t":1700000000123}` + "\n" + `{"t":"1700000001000"}`, "2023-11-14 22:13:20.123+00;2023-11-14 22:13:21+00"},
		{"microseconds", "epoch_unit=us", "t timestamp", `{"t":1700000000123456}`, "2023-11-14 22:13:20.123456"},
		{"nanoseconds", "epoch_unit=ns", "t timestamp", `{"t":1700000000123456789}`, "2023-11-14 22:13:20.123457"},
		{"among other values", "epoch_unit=s", "t timestamp, n int8", `{"t":"2024-01-31 08:15","n":5}` + "\n" + `{"n":6}`, "2024-01-31 08:15:00|5;∅|6"},
		{"exponent", "epoch_unit=ms", "t timestamp", `{"t":1.700000000123E12}`, "2023-11-14 22:13:20.123"},
		{"nanoseconds with an exponent", "epoch_unit=ns", "t timestamp", `{"t":1.7e18}`, "ERROR 22008…integers"},
		{"date", "epoch_unit=s", "d date", `{"d":1700000101}`, "2023-11-14"},
		{"date without a unit", "", "d date", `{"d":1700000101}`, "ERROR 22008…epoch_unit"},
		{"too large a unit", "epoch_unit=s", "t timestamp", `{"t":1700000000000}`, "ERROR 22008…years 1 to 9999…epoch_unit"},
	})
	checkTables(t, "t.csv", []readCase{
		{"no unit", "", "t timestamp", "t\n1700000101\n", "ERROR 22008…epoch_unit"},
		{"date without separators", "", "t timestamp", "t\n20240131\n", "2024-01-31 00:00:00"},
		{"seconds", "epoch_unit=s", "t timestamp", "t\n1700000000\n", "2023-11-14 22:13:20"},
	})
}

func TestCSVAsksWhereItIsInDoubt(t *testing.T) {
	checkInference(t, "t.csv", []readCase{
		{"comma", "", "n float8, s text", "n;s\n1,234;x\n", "ERROR 22P02 t.csv, line 2, column n…decimal_separator"},
		{"point among semicolons", "", "n float8, s text", "n;s\n5;w\n1.234;x\n", "ERROR 22P02 t.csv, line 3, column n…ambiguous…decimal_separator"},
		{"point beside decimal commas", "", "n float8, m float8", "n,m\n1.234,\"2,5\"\n", "ERROR 22P02 t.csv, line 2, column n…decimal_separator"},
		{"point by option", "decimal_separator=,", "n int8, s text", "n;s\n1.234;x\n", "1234|x"},
		{"point by another field", "", "n float8, m float8", "n;m\n1.234;0.5\n", "1.234|0.5"},
		{"point among commas", "", "n float8, s text", "n,s\n1.234,x\n", "1.234|x"},
		{"first decimal comma after many rows", "", "n float8, s text", "n;s\n" + strings.Repeat("1;x\n", 200) + "1,5;y\n", strings.Repeat("1|x;", 200) + "1.5|y"},
		{"date", "", "d date", "d\n03/04/2024\n", "ERROR 22007 t.csv, line 2, column d…date_order"},
		{"versions beside dates", "", "d date, v text", "d,v\n31.01.2024,1.2.10\n", "2024-01-31|1.2.10"},
		{"two delimiters", "", "", "a;b,c\nx;y,z\n", "ERROR 22P04…could be ',' or ';'…option delimiter"},
		{"decimal commas without a header", "header=false", "column1 float8, column2 float8", "1,5;2,5\n3,5;4,5\n", "1.5|2.5;3.5|4.5"},
		{"line break in a name", "", "a\rb int8, c int8", "\"a\rb\",c\n1,2\n", "1|2"},
		{"total above a footer", "", "s text, n int8", "s,n\na,1\nb,2\nTotal,3\n\nGenerated 2024-01-01,\n", "ERROR 22P04 t.csv, line 4…total_rows"},
		{"quote that is never closed", "", "n int8, s text", "n,s\n0,x\n1,\"open\n2,b\n3,c\n", "ERROR 22P04 t.csv, line 3…takes in the last 3 lines"},
		{"units", "", "", "n,s\nkg,\n1,x\n2,y\n", "ERROR 22P04…line 2 looks like a row of units…header_rows"},
		{"units as data", "header_rows=1", "n text, s text", "n,s\nkg,\n1,x\n2,y\n", "kg|∅;1|x;2|y"},
		{"no units", "", "n text", "n\nkg\n1\n2\n", "kg;1;2"},
		{"groups", "", "", "who,what,\ns,n,m\nx,1,2\ny,3,4\n", "ERROR 22P04…line 1 or on line 2…skip_rows = 1"},
		{"groups above words", "", "", "who,\ns,t\nx,y\nz,w\n", "ERROR 22P04…line 1 or on line 2…skip_rows = 1"},
		{"groups left out", "skip_rows=1", "s text, n int8, m int8", "who,what,\ns,n,m\nx,1,2\n", "x|1|2"},
		{"no groups", "skip_rows=0", "who text, column2 text", "who,\ns,t\nx,y\nz,w\n", "s|t;x|y;z|w"},
		{"labels without a name", "", "column1 text, t text", ",t\nx,y\nz,w\nu,v\n", "x|y;z|w;u|v"},
		{"missing value in the first row", "", "s text, column2 text", "s,\nx,n/a\ny,1\nz,2\n", "x|n/a;y|1;z|2"},
		{"comments above words", "", "s text, t text", "# Made today\n# By hand\ns,t\nx,y\nz,w\n", "x|y;z|w"},
		{"title above one column", "", "n int8", "Sales\n\nn\n1\n2\n", "1;2"},
		{"blank row in one column", "", "s text", "s\n\nx\ny\n", "x;y"},
		{"floats without digits", "", "n float8, s text", "n,s\ninf,\n1.5,x\n-Inf,y\nnan,z\n", "Infinity|∅;1.5|x;-Infinity|y;NaN|z"},
		{"versions", "", "v text", "v\n1.2.10\n10.1.12\n", "1.2.10;10.1.12"},
		{"total as data", "total_rows=keep", "s text, n int8", "s,n\nx,1\ny,2\nTotal,3\n", "x|1;y|2;Total|3"},
		{"no total", "", "s text, n int8", "s,n\nx,1\ny,2\nTotal,4\n", "x|1;y|2;Total|4"},
	})
	checkTables(t, "t.csv", []readCase{
		{"comma in a name", "", "n float8", "s, t;n\nx;1,5\n", "1.5"},
		{"whole floats", "", "n int4", "n\n1.0\n-20.00\n", "1;-20"},
		{"thousands or zeros", "", "n int4", "n\n1.000\n", "ERROR 22P02…decimal_separator"},
		{"word for null", "", "n int4", "n\nn/a\n", "ERROR 22P02…option null"},
		{"spreadsheet's error", "", "n int4", "n\n#DIV/0!\n", "ERROR 22P02…option null"},
		{"currency", "", "n float8", "n\n$1.50\n", "ERROR 22P02…currency sign"},
		{"count of days", "", "d date", "d\n45294\n", "ERROR 22007…1899-12-30"},
		{"late point among semicolons", "", "n float8", "n;s\n" + strings.Repeat("1;x\n", block.Size/4) + "1.234;y\n", "ERROR 22P02…ambiguous"},
		{"no header rows", "header_rows=0", "n int4", "n\n", "ERROR 22023…header_rows"},
	})
}

func TestTotalOfALongFile(t *testing.T) {
	const row, rows = "a name of some length,2\n", block.Size / 16
	text := "s,n\n" + strings.Repeat(row, rows)
	total := text + fmt.Sprintf("Total,%d\r\n,\r\n", 2*rows)
	expect(t, readtest.Outcome(table(t, "t.csv", "", "", total)), "ERROR 22P04…total_rows")
	for _, c := range []struct {
		options, text string
		want          int
	}{{"total_rows=skip", total, rows}, {"total_rows=keep", total, rows + 1}, {"", text + "Total,2\n", rows + 1}} {
		source := must(table(t, "t.csv", c.options, "", c.text))
		if got := drain(source, readtest.Everything(source)); got != c.want {
			t.Errorf("with %q, read %d rows, want %d", c.options, got, c.want)
		}
	}
}

func TestInferenceKeepsEveryDigit(t *testing.T) {
	for _, c := range []struct{ values, kind, want string }{
		{"9007199254740993 -9223372036854775808", "int8", ""},
		{"9223372036854775808 1", "text", ""},
		{"9007199254740993 0.5", "numeric", ""},
		{"0.30000000000000004 123456.78901234567", "float8", ""},
		{"1.000000000000000056e-01 0.5000000000000000000000", "float8", "0.1;0.5"},
		{"99999999999999.99", "numeric", ""},
		{"0.12345678901234567890 2", "numeric", ""},
		{"0." + strings.Repeat("123", 20), "text", ""},
		{"1e-400", "text", ""},
	} {
		if c.want == "" {
			c.want = replaced(c.values, " ", ";")
		}
		checkInference(t, "t.csv", []readCase{{c.values, "", "n " + c.kind, "n\n" + replaced(c.values, " ", "\n"), c.want}})
		checkInference(t, "t.json", []readCase{{c.values, "", "n " + c.kind, `{"n":` + replaced(c.values, " ", "}\n{\"n\":") + "}", c.want}})
	}
}

func TestLateValuesAreNeverChanged(t *testing.T) {
	const wide = "some text to fill the sample sooner"
	for _, c := range [][2]string{
		{"1", "1.5"}, {"1", "9223372036854775808"}, {"1.5", "9007199254740993"}, {"1.5", "0.12345678901234567890"}, {"true", "1"},
		{"0.12345678901234567890", "0." + strings.Repeat("123", 20)}, {"1", `"\u0031"`},
		{`"2024-01-02"`, `"2024-01-02 03:04:05"`}, {`"2024-01-02 03:04:05"`, `"2024-01-02 03:04:05+02"`},
	} {
		for name, parts := range map[string][3]string{"t.csv": {"v,s\n", "", "," + wide + "\n"}, "t.json": {"", `{"v":`, `,"s":"` + wide + "\"}\n"}} {
			text := parts[0] + strings.Repeat(parts[1]+c[0]+parts[2], block.Size/len(wide)) + parts[1] + c[1] + parts[2]
			expect(t, readtest.Outcome(table(t, name, "", "", text)), "ERROR 22…column v…Declare")
		}
	}
}

func TestLateJSONKey(t *testing.T) {
	const row, rows = `{"a":1,"b":2}` + "\n", block.Size / 8
	source := must(table(t, "t.json", "", "", strings.Repeat(row, rows)+`{"a":1,"c":null}`+"\n"+`{"a":1,"c":3}`))
	expect(t, readtest.Outcome(source, nil), `ERROR 22P04 t.json, line 65538: key "c" is not among the inferred columns…Declare`)

	// A query that names its columns loses nothing.
	scan := readtest.Everything(source)
	scan.Columns = scan.Columns[:1]
	if got := drain(source, scan); got != rows+2 {
		t.Errorf("read %d rows", got)
	}
}
