package format_test

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/format"
	"github.com/flowsql/flowsql/connector/internal/readtest"
	"github.com/flowsql/flowsql/vector/jsonb"
)

// The fuzz tests compare the JSON reader with encoding/json. Each row must be an
// object, and beyond that they differ on purpose only as PostgreSQL does:
//
//  1. Text must be UTF-8, where encoding/json puts U+FFFD for bad bytes.
//  2. A string that becomes text may not have \u0000 or half of a surrogate pair.
//  3. A value may be nested jsonb.MaxDepth deep, not 10000.

var jsonSeeds = []string{
	`{"a":1,"b":"x"}`, `{"b":-0.5E+3,"a":12345678901234567890,"c":0}`, ` { "a" : true , "B" : [ 1 , { "c" : "]\"" } ] } `, `{}`,
	`{"a":1,"a":null,"A":3}`, `{"\u0061":"\"\\\/\b\f\n\r\t\u00e9\ud83d\ude00"}`, `{"a":"\ud83d"}`, `{"b":"\u0000","b":1}`,
	`{"c":"\ude00","\ud83d":1,"\u0000":2}`, `{"a_key_of_some_length":1,"a_key_of_some_lengtH":2}`, "{\"c\":\"\xff\"}", "{\"c\":\"\t\"}",
	`{"c":01}`, `{"c":1.}`, `{"c":-}`, `{"c":nul}`, `{"c":"\x"}`, `{"c":[1,]}`, `{"c":{]}`, `{"a":1,}`, `{"a":1}}`, `{"a":"x`, `1`,
	`{"c":` + strings.Repeat("[", jsonb.MaxDepth) + strings.Repeat("]", jsonb.MaxDepth) + `}`,
	`{"c":` + strings.Repeat("[", jsonb.MaxDepth+1) + strings.Repeat("]", jsonb.MaxDepth+1) + `}`,
}

var fuzzedKeys = []string{"a", "a_key_of_some_length", "b"}

func FuzzJSONLines(f *testing.F)             { fuzzJSONLines(f, false) }
func FuzzJSONLinesAcrossBlocks(f *testing.F) { fuzzJSONLines(f, true) }
func FuzzJSONArray(f *testing.F)             { fuzzJSONArray(f, false) }
func FuzzJSONArrayAcrossBlocks(f *testing.F) { fuzzJSONArray(f, true) }

func fuzzJSONLines(f *testing.F, straddles bool) {
	for i, seed := range jsonSeeds {
		f.Add(jsonSeeds[0]+"\r\n\n"+seed+"\n"+seed, uint8(20+i))
	}
	f.Fuzz(func(t *testing.T, text string, boundary uint8) {
		text = padding(`{"b":"`, "\"}\n", int(boundary), straddles) + text
		var rows []json.RawMessage
		for line := range bytes.Lines([]byte(text)) {
			if line = bytes.Trim(line, " \t\r\n"); len(line) > 0 {
				rows = append(rows, line)
			}
		}
		compareJSON(t, text, rows, true)
	})
}

func fuzzJSONArray(f *testing.F, straddles bool) {
	for i, seed := range jsonSeeds {
		f.Add("{\r\n\"a\": 1\n},\n"+seed+" , "+seed, uint8(20+i))
	}
	f.Fuzz(func(t *testing.T, elements string, boundary uint8) {
		text := "[" + padding(`{"b":"`, `"},`, int(boundary), straddles) + elements + "]"
		// Files that were joined have one array, or object, after another.
		var rows []json.RawMessage
		valid := true
		for values := json.NewDecoder(strings.NewReader(text)); valid && strings.Trim(text[values.InputOffset():], " \t\r\n") != ""; {
			var value json.RawMessage
			if valid = values.Decode(&value) == nil; valid {
				more := []json.RawMessage{value}
				if value[0] == '[' {
					more = nil
					must(0, json.Unmarshal(value, &more))
				}
				rows = append(rows, more...)
			}
		}
		compareJSON(t, text, rows, valid)
	})
}

// compareJSON reads a text whose rows, if it is framed well, are the given ones.
func compareJSON(t *testing.T, text string, rows []json.RawMessage, valid bool) {
	var want [][]string
	valid = valid && utf8.ValidString(text)
	allText := true
	for _, row := range rows {
		if valid = valid && row[0] == '{' && json.Valid(row) && depthOf(row) <= 1+jsonb.MaxDepth; valid {
			values, isText := standardJSON(row)
			want, allText = append(want, values), allText && isText
		}
	}
	reader := must(format.NewFileReader("t.json", connector.NewOptions(nil)))
	source := inMemory(reader, readtest.Columns(strings.Join(fuzzedKeys, " text, ")+" text"), text)
	if !valid || allText {
		compareWithStandard(t, source, want, valid, jsonValue)
		return
	}
	if _, err := readtest.Read(source, readtest.Everything(source)); err == nil {
		t.Fatal("read a string that text cannot hold")
	}
	compareRows(t, must(readtest.Read(source, connector.Scan{})).Batches, nil, want, jsonValue)
}

// jsonValue sets NULL apart, and makes nothing of the kind of white space, which an array does not keep.
func jsonValue(value string, null bool) string {
	if null {
		return "\x00"
	}
	if value != "" && (value[0] == '[' || value[0] == '{') {
		return strings.NewReplacer("\r", "\t", "\n", "\t").Replace(value)
	}
	return value
}

// standardJSON returns the text of each fuzzed key of a valid object, and whether text can hold all their strings.
func standardJSON(object []byte) (values []string, isText bool) {
	exact, folded := map[string]string{}, map[string]string{}
	members, isText := json.NewDecoder(bytes.NewReader(object)), true
	must(members.Token())
	for members.More() {
		key := must(members.Token()).(string)
		var raw json.RawMessage
		must(0, members.Decode(&raw))
		value := string(raw)
		if raw[0] == '"' {
			must(0, json.Unmarshal(raw, &value))
		}
		exact[key] = jsonValue(value, string(raw) == "null")
		folded[strings.ToLower(key)] = exact[key]
		for _, name := range fuzzedKeys {
			isText = isText && (strings.ToLower(key) != name || raw[0] != '"' || standsForText(raw))
		}
	}
	for _, name := range fuzzedKeys {
		value, found := exact[name]
		if !found {
			value, found = folded[name]
		}
		values = append(values, jsonValue(value, !found))
	}
	return values, isText
}

// jsonEscapes has a group for the escapes that stand for no character of a text.
var jsonEscapes = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|(\\u0000|\\ud[89a-f]..)|\\.`)

func standsForText(quoted []byte) bool {
	for _, match := range jsonEscapes.FindAllSubmatch(quoted, -1) {
		if match[1] != nil {
			return false
		}
	}
	return true
}

func depthOf(value []byte) (deepest int) {
	tokens, depth := json.NewDecoder(bytes.NewReader(value)), 0
	tokens.UseNumber()
	for token, err := tokens.Token(); err == nil; token, err = tokens.Token() {
		switch token {
		case json.Delim('['), json.Delim('{'):
			depth++
		case json.Delim(']'), json.Delim('}'):
			depth--
		}
		deepest = max(deepest, depth)
	}
	return deepest
}
