package format_test

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/readtest"
)

func TestJSONTable(t *testing.T) {
	const ab = "a int8, b text"
	checkTables(t, "t.jsonl", []readCase{
		{"plain", "", ab, `{"a":1,"b":"x"}` + "\n" + `{"a":-20,"b":""}`, "1|x;-20|"},
		{"keys move and go", "", ab, "{\"a\":1,\"b\":\"x\"}\n{\"b\":\"y\",\"a\":2}\n{\"a\":3}\n{}\n{\"b\":null}\n", "1|x;2|y;3|∅;∅|∅;∅|∅"},
		{"spacing", "", ab, "\uFEFF { \"a\" : 1 , \"b\":\t\"x\" } \r\n\n  \n{\"a\":  2}\n", "1|x;2|∅"},
		{"unwanted values", "", ab, `{"c":{"a":[1,"}\""]},"d":-1.5e+3,"e":true,"f":"\u0000","a":1}`, "1|∅"},
		{"long keys that start alike", "", "a_rather_long_key_1 int8, a_rather_long_key_2 int8",
			"{\"a_rather_long_key_1\":1}\n{\"a_rather_long_key_2\":2}\n", "1|∅;∅|2"},
		{"escapes", "", ab, `{"\u0061":1,"b":"\"\\\/\n\u00e9\ud83d\ude00"}`, "1|\"\\/\né😀"},
		{"last key wins", "", ab, `{"a":1,"a":2,"b":"x","b":null}`, "2|∅"},
		{"exact key wins", "", ab, "{\"a\":1,\"A\":2,\"B\":\"x\"}\n{\"a\":null,\"A\":2}", "1|x;∅|∅"},
		{"anything as text", "", "b text", "{\"b\":1.50}\n{\"b\":false}\n{\"b\":[1, 2]}", "1.50;false;[1, 2]"},
		{"numbers", "", "a int8", "{\"a\":0}\n{\"a\":12345678}\n{\"a\":1741996790000}\n{\"a\":9223372036854775807}\n{\"a\":\"5\"}",
			"0;12345678;1741996790000;9223372036854775807;5"},
		{"json columns", "", "a json, b jsonb", `{"a":"x\n","b":{"z":1,"y":[]}}`, `"x\n"|{"y": [], "z": 1}`},
		{"arrays", "", "a int4[], b text[][]", `{"a":[1,null],"b":[["x"],["y z"]]}`, `{1,NULL}|{{x},{"y z"}}`},
		{"times", "", "t timestamp, z timestamptz", `{"t":"2025-03-14 23:59:50.125","z":"2025-03-14T23:59:50+01:00"}`,
			"2025-03-14 23:59:50.125|2025-03-14 22:59:50+00"},
		{"one array", "", ab, `[{"a":1},{"a":2,"b":"]"}]`, "1|∅;2|]"},
		{"indented", "", ab, "{\n  \"a\": 1\n}\n{\n  \"a\": 2\n}\n", "1|∅;2|∅"},
		{"empty", "", ab, "", ""},

		{"bad value", "", ab, "{\"a\":1}\n\n{\"a\":1.5}\n", `ERROR 22P02 t.jsonl, line 3, column a: invalid input syntax for type bigint: "1.5"`},
		{"bad element", "", "a int4[]", `{"a":[1,"x"]}`, "ERROR 22P02 t.jsonl, line 1, column a"},
		{"no array", "", "a int4[]", `{"a":1}`, "ERROR 22P02 t.jsonl, line 1, column a: cannot read a JSON number"},
		{"cut short", "", ab, "{\"a\":1}\n{\"a\":1,\"b\":\"x", "ERROR 22P02 t.jsonl, line 2, column b…inside a string"},
		{"bad unwanted value", "", ab, `{"c":01}`, "ERROR 22P02 t.jsonl, line 1, column c…leading zero"},
		{"not an object", "", ab, "{\"a\":1}\n5\n", "ERROR 22P02 t.jsonl, line 2…Expected an object"},
		{"two on a line", "", ab, `{"a":1}{"a":2}`, "ERROR 22P02 t.jsonl, line 1…end of the line"},
		{"line in an array", "", ab, "[\n {\"a\": 1},\n {\"a\": \"x\"}\n]", "ERROR 22P02 t.jsonl, line 3, column a"},
		{"array cut short", "", ab, "[\n{\"a\": 1},\n", "ERROR 22P02 t.jsonl, line 3…ended before"},
		{"zero in text", "", ab, `{"b":"\u0000"}`, "ERROR 22P05 t.jsonl, line 1, column b"},
		{"not utf-8", "", ab, "{\"c\":\"\xff\"}", "ERROR 22021 t.jsonl, line 1"},
	})
}

func TestJSONInference(t *testing.T) {
	checkInference(t, "t.json", []readCase{
		{"each type", "", "b bool, i int8, f float8, s text, t timestamp, n jsonb, e text",
			`{"b":true,"i":1,"f":1,"s":"1","t":"2024-01-02T03:04:05"}` + "\n" + `{"f":2.5,"n":[1],"e":null}`,
			"t|1|1|1|2024-01-02 03:04:05|∅|∅;∅|∅|2.5|∅|∅|[1]|∅"},
		{"mixed", "", "v text", "{\"v\":1}\n{\"v\":\"x\"}", "1;x"},
		{"no good line", "", "", "{\"a\":\n", "ERROR 22P02 t.json, line 1"},
		{"empty", "", "", "\n", "ERROR 22P04…cannot infer"},
		{"late misfit", "", "n int8", strings.Repeat("{\"n\":1}\n", 100_000) + `{"n":"1"}`, "ERROR 22P02 t.json, line 100001, column n…Declare"},
	})
}

func TestJSONSkipsTheSameRowsWhateverIsRead(t *testing.T) {
	source := must(table(t, "t.json", "", "a int4, b text", "{\"b\":\"w\"}\n{\"a\":\"q\"}\n{\"a\":7,\"b\":\n{\"b\":\"z\"}\n"))
	const places = " [t.json, line 2, column a] [t.json, line 3, column b]"
	expect(t, skipping(source, 0, 1), "∅|w;∅|z"+places)
	expect(t, skipping(source, 1), "w;z"+places)
}

// The decoder's guesses must never let it accept or refuse a line that the standard library would not.
func TestJSONAcceptsExactlyWhatIsValid(t *testing.T) {
	const line, alphabet = `{"a":12345678,"a_key_of_some_length":"text","b":[1,{"c":null}],"n":1234567890123,"d":-0.5e1,"e":true}`, `{}[]",:\ 019-.eantu` + "\t\x01"
	random := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	valid := 0
	for range 20_000 {
		changed := []byte(line)
		for range random.IntN(3) {
			at, c := 1+random.IntN(len(changed)-1), alphabet[random.IntN(len(alphabet))]
			changed = append(append(changed[:at:at], []byte{c}[random.IntN(2):]...), changed[at+random.IntN(2):]...)
		}
		if text.WriteString(line + "\n" + string(changed) + "\n"); json.Valid(changed) {
			valid++
		}
	}
	chunk := must(readtest.Read(must(table(t, "t.json", "", "a text, n text", text.String())), connector.Scan{SkipErrors: true}))
	if rows := len(readtest.Rows(chunk.Batches...)); rows != 20_000+valid || rows+len(chunk.Rejected) != 40_000 {
		t.Errorf("read %d rows and rejected %d, but %d are valid", rows, len(chunk.Rejected), 20_000+valid)
	}
	for _, rejected := range chunk.Rejected {
		if json.Valid([]byte(rejected.Row)) {
			t.Errorf("rejected %s: %v", rejected.Row, rejected.Cause)
		}
	}
}
