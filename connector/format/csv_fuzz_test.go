package format_test

import (
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/format"
	"github.com/flowsql/flowsql/connector/internal/block"
	"github.com/flowsql/flowsql/connector/internal/readtest"
	"github.com/flowsql/flowsql/vector"
)

// FuzzCSV compares the CSV of tables and of COPY with encoding/csv. They differ on purpose in these ways:
//
//  1. Text must be UTF-8 without zero bytes, as in PostgreSQL.
//  2. CRLF inside quotes is part of the value, where encoding/csv changes it to LF.
//  3. A table takes what people and spreadsheets write where it has one reading: see standardCSV.
//  4. COPY has PostgreSQL's rules for stray quotes, empty lines, carriage returns and \. and
//     so is compared only on valid text without those.
func FuzzCSV(f *testing.F) { fuzzCSV(f, false) }

// The targets that put the text at the end of a block are apart, since each of their runs reads the whole block.
func FuzzCSVAcrossBlocks(f *testing.F) { fuzzCSV(f, true) }

func fuzzCSV(f *testing.F, straddles bool) {
	for _, seed := range []string{
		"a,b\nc,d", "a,\"b,\"\"c\"\"\nd\"\n\"\",\n", "a,b\r\n\"c\r\nd\",e\r\n", "\"a\rb\",c\nd,e\n", "a,b\n\n \n,\nc,d,\n",
		"5\" nail,b\n", "\"a\" ,b\n", "\"a\"b,c\n", "a,\"b\n", "a\n", "a,b,c\n", "é,\xff\n", "a,\x00\n", "a\tb,\\N\r\r\n", "a,b\rc,d\n",
	} {
		f.Add(seed, uint8(len(seed)/2))
	}
	const broken = "\"a\n\"\"\r\n\",é\r\nb,c"
	for boundary := range uint8(len(broken)) {
		f.Add(broken, boundary)
	}
	columns := readtest.Columns("a text, b text")
	asTable := must(format.NewFileReader("t.csv", connector.NewOptions(readtest.Options("header=false delimiter=, trim=false total_rows=keep"))))
	asCopy := must(format.NewCopyReader(connector.NewOptions(readtest.Options("format=csv")), columns))
	f.Fuzz(func(t *testing.T, text string, boundary uint8) {
		// The first row settles how lines end, and keeps a byte-order mark or sep= from counting.
		text = padding("x,", "\n", int(boundary), straddles) + text
		want, valid := standardCSV(text)
		compareWithStandard(t, inMemory(asTable, columns, text), want, valid, csvValue)

		strict, err := newStandardReader(text).ReadAll()
		if err == nil && isText(text) && !strings.Contains(text, "\r") && !strings.Contains(text, "\n\n") && !strings.Contains(text, `\.`) {
			valid = !slices.ContainsFunc(strict, func(row []string) bool { return len(row) != 2 })
			compareWithStandard(t, inMemory(asCopy, columns, text), strict, valid, csvValue)
		}
	})
}

func csvValue(value string, _ bool) string { return strings.ReplaceAll(value, "\r\n", "\n") }

func newStandardReader(text string) *csv.Reader {
	r := csv.NewReader(strings.NewReader(text))
	r.FieldsPerRecord = -1
	return r
}

// standardCSV reads two columns with encoding/csv. It passes over blank rows and empty
// fields after the last column, and respells what else only a table takes.
func standardCSV(text string) (rows [][]string, valid bool) {
	if !isText(text) {
		return nil, false
	}
	for r := newStandardReader(text); ; {
		start := int(r.InputOffset())
		row, err := r.Read()
		if err == io.EOF {
			return rows, true
		}
		if respelled := respellCSV(text[start:], int(r.InputOffset())-start); respelled != text[start:] {
			text = respelled
			r = newStandardReader(text)
			continue
		}
		switch {
		case err != nil:
			return nil, false
		case strings.TrimSpace(strings.Join(row, "")) == "":
		case len(row) < 2 || strings.Join(row[2:], "") != "":
			return nil, false
		default:
			rows = append(rows, row[:2])
		}
	}
}

// respellCSV mends one thing in the first record, which has the given length: a quote inside a bare
// field (5" nail), a space after a closing quote, or a line that ends in several carriage returns.
func respellCSV(text string, length int) string {
	_, err := newStandardReader(text).Read()
	var wrong *csv.ParseError
	if !errors.As(err, &wrong) {
		if record := strings.TrimSuffix(text[:length], "\n"); strings.HasSuffix(record, "\r\r") {
			return record[:len(record)-1] + text[len(record):]
		}
		return text
	}
	at := len(strings.Join(strings.SplitAfter(text, "\n")[:wrong.Line-1], "")) + wrong.Column - 1
	if at >= len(text) || text[at] != '"' {
		return text
	}
	end := at + strings.IndexAny(text[at:]+"\n", ",\n")
	if end == len(text) || text[end] == '\n' {
		end = len(strings.TrimRight(text[:end], "\r"))
	}
	if errors.Is(err, csv.ErrBareQuote) {
		start := strings.LastIndexAny(text[:at], ",\n") + 1
		return text[:start] + `"` + strings.ReplaceAll(text[start:end], `"`, `""`) + `"` + text[end:]
	}
	if strings.Trim(text[at+1:end], " ") != "" {
		return text
	}
	if rest := strings.TrimLeft(text[end:], "\r"); rest != text[end:] {
		return text[:at+1] + rest
	}
	return text[:at+1] + text[end:]
}

func isText(text string) bool { return utf8.ValidString(text) && !strings.Contains(text, "\x00") }

// padding returns rows that each have a run of letters between two texts. If what
// follows is to straddle two blocks, they end that many bytes before the first block does.
func padding(before, after string, boundary int, straddles bool) string {
	row := func(size int) string { return before + strings.Repeat("x", size-len(before)-len(after)) + after }
	if !straddles {
		return row(16 + boundary%64) // Moves the text within the words of the marks.
	}
	const size = 1024
	return strings.Repeat(row(size), block.Size/size-1) + row(size-boundary)
}

// compareWithStandard reads all columns, the last, and none. Which it reads must change neither values nor validity.
func compareWithStandard(t *testing.T, source connector.Source, want [][]string, valid bool, show func(value string, null bool) string) {
	t.Helper()
	all := readtest.Everything(source).Columns
	for _, columns := range [][]int{all, all[len(all)-1:], {}} {
		chunk, err := readtest.Read(source, connector.Scan{Columns: columns})
		if (err == nil) != valid {
			t.Fatalf("columns %v: valid is %t, but the error is %v", columns, valid, err)
		}
		if valid {
			compareRows(t, chunk.Batches, columns, want, show)
		}
		if _, once := source.(connector.Split); once {
			return
		}
	}
}

func compareRows(t *testing.T, batches []*vector.Batch, columns []int, want [][]string, show func(string, bool) string) {
	t.Helper()
	count := 0
	for _, batch := range batches {
		for i, column := range columns {
			for row, got := range readtest.Rows(batch.Select([]int{i})) {
				null := batch.Columns[i].IsNull(row)
				if null {
					got = ""
				}
				if got = show(got, null); count+row < len(want) && got != want[count+row][column] {
					t.Fatalf("row %d, column %d: got %q, want %q", count+row, column, got, want[count+row][column])
				}
			}
		}
		count += batch.Rows
	}
	if count != len(want) {
		t.Fatalf("got %d rows, want %d", count, len(want))
	}
}
