package message_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/format/message"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/pgtext"
)

var pair = []vector.Field{{Name: "n", Type: vector.Int4.Type()}, {Name: "s", Type: vector.Text.Type()}}

func place(i int) string { return fmt.Sprint("message ", i) }

func decoder(t testing.TB, format string, columns []vector.Field, skip bool) message.Decoder {
	options := connector.NewOptions(nil)
	reader := message.NewReader(format, options, columns)
	if err := options.Finish(); err != nil {
		t.Fatal(err)
	}
	return reader.Decoder(connector.Scan{Columns: []int{0, 1}[:len(columns)], SkipErrors: skip})
}

// show gives each row after the index of its message, and then the places of the bad ones.
func show(decoded message.Decoded) (lines []string) {
	for row, index := range decoded.Messages {
		line := fmt.Append(nil, index)
		for _, column := range decoded.Rows.Columns {
			if line = append(line, '|'); column.IsNull(row) {
				line = append(line, "NULL"...)
			} else {
				line = pgtext.NewFormatter(column, time.UTC)(line, row)
			}
		}
		lines = append(lines, string(line))
	}
	for _, r := range decoded.Rejected {
		lines = append(lines, r.Cause.Where)
	}
	return lines
}

func TestEachRowNamesItsMessage(t *testing.T) {
	for _, test := range []struct {
		format         string
		columns        []vector.Field
		messages, want []string
	}{
		{"json", pair,
			[]string{`{"n":0}`, "", "\n{\n \"n\": 2,\n \"s\": [\n1]\n}\n", `{"n":3}{"n":3}`, "{\"n\":4}\n{\"n\":4}", " \t", `{"n":"x"}`, "{\"s\":\"a\nb\"}", `{"n":8`, `}`, `[{"n":1}]`, `{"s":"z"}`},
			[]string{"0|0|NULL", "2|2|[\r1]", "11|NULL|z", "message 3", "message 4", "message 6, column n", "message 7, column s", "message 8", "message 9", "message 10"}},
		{"csv", pair,
			[]string{"0,a\r\n", "", `2,"open`, `3,shut"`, "4,\"a\nb\"", "5,a\n5,b", "x,a", "7", `8,""`, ","},
			[]string{"0|0|a", `3|3|shut"`, "4|4|a\nb", "8|8|", "9|NULL|NULL", "message 2", "message 5", "message 6, column n", "message 7"}},
		{"csv", pair[:1], []string{"0", "", "x", "3"}, []string{"0|0", "1|NULL", "3|3", "message 2, column n"}},
		{"text", pair[1:], []string{"a\nb", "", "\xff", "\x00", "z"}, []string{"0|a\nb", "1|", "4|z", "message 2", "message 3"}},
		{"raw", []vector.Field{{Name: "b", Type: vector.Bytea.Type()}}, []string{"\xff\x00"}, []string{`0|\xff00`}},
	} {
		var messages [][]byte
		for _, text := range test.messages {
			messages = append(messages, []byte(text))
		}
		decoded, err := decoder(t, test.format, test.columns, true)(messages, place)
		if got := show(decoded); err != nil || !reflect.DeepEqual(got, test.want) {
			t.Errorf("%s: got %q, %v\nwant %q", test.format, got, err, test.want)
		}
		_, err = decoder(t, test.format, test.columns, false)(messages, place)
		if len(decoded.Rejected) > 0 && (err == nil || sqlerr.From(err).Where != decoded.Rejected[0].Cause.Where) {
			t.Errorf("%s: got the error %v, want that of the first bad message", test.format, err)
		}
	}
}

func TestWhatIsEncodedDecodes(t *testing.T) {
	const count = 10_000 // More than one batch.
	rows := vector.NewBatchBuilder(vector.TypesOf(pair))
	for i := range count {
		vector.Append(rows.Columns[0], int32(i))
		rows.Columns[1].AppendString(strings.Repeat("\"a,\n", i%5))
	}
	batch := &vector.Batch{Columns: []*vector.Vector{rows.Columns[0].Vector(), rows.Columns[1].Vector()}, Rows: count}
	for format, picked := range map[string][]int{"json": {0, 1}, "csv": {0, 1}, "text": {1}} {
		want, columns := batch.Select(picked), vector.Gather(pair, picked)
		messages := message.NewEncoder(format, connector.NewOptions(nil), columns, time.UTC).Encode(want)
		decoded, err := decoder(t, format, columns, false)(messages, place)
		if err != nil || decoded.Rows.Rows != count || len(vector.Differences(want.Columns, decoded.Rows.Columns, count)) > 0 {
			t.Errorf("%s: the rows differ, or %v", format, err)
		}
	}
}
