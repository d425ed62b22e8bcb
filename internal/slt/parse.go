package slt

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const (
	resultMark = "----"
	// defaultHashThreshold is that with which SQLite's corpus was written.
	defaultHashThreshold = 8
)

type recordKind uint8

const (
	statementRecord recordKind = iota
	queryRecord
	haltRecord
)

// record is one step of a script.
type record struct {
	kind           recordKind
	line           int // Of its first word, counted from 1.
	skipIf, onlyIf []string
	sql            string

	wantsError bool
	code       string // Of that error; empty for any.
	message    string // Some of that error's message.

	types         string // A letter for each column.
	sortMode      string
	label         string
	hashThreshold int
	hasResult     bool
	result        []string
	// sqlEnd and end are the indexes of the lines after the SQL and after the record.
	sqlEnd, end int
}

// script is a parsed file.
type script struct {
	lines   []string // Without their endings.
	newline string
	records []*record
	// valuePerLine is set for SQLite's format, in which a result has a line for each value.
	valuePerLine bool
	// separator is what the file's other results put between the values of a row.
	separator string
}

func parse(path, text string) (*script, error) {
	s := &script{lines: strings.Split(text, "\n"), newline: "\n", valuePerLine: filepath.Ext(path) == ".test"}
	if strings.HasSuffix(s.lines[0], "\r") {
		s.newline = "\r\n"
	}
	for i, line := range s.lines {
		s.lines[i] = strings.TrimSuffix(line, "\r")
	}
	next := &record{hashThreshold: defaultHashThreshold}
	for i := 0; i < len(s.lines); i++ {
		words := directive(s.lines[i])
		var err error
		switch {
		case len(words) == 0:
		case words[0] == "skipif" && len(words) == 2:
			next.skipIf = append(next.skipIf, words[1])
		case words[0] == "onlyif" && len(words) == 2:
			next.onlyIf = append(next.onlyIf, words[1])
		case words[0] == "hash-threshold" && len(words) == 2:
			if next.hashThreshold, err = strconv.Atoi(words[1]); err != nil {
				err = fmt.Errorf("hash-threshold needs a number, not %q", words[1])
			}
			s.valuePerLine, next = true, &record{hashThreshold: next.hashThreshold}
		default:
			next.line = i + 1
			if err = s.readRecord(next, words); err == nil {
				s.records = append(s.records, next)
				i, next = next.end-1, &record{hashThreshold: next.hashThreshold}
			}
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
	}
	s.separator = s.usualSeparator()
	return s, nil
}

// directive returns the words of a line, up to any comment.
func directive(line string) []string {
	line, _, _ = strings.Cut(strings.TrimPrefix(line, "\ufeff"), "#")
	return strings.Fields(line)
}

func (s *script) readRecord(r *record, words []string) error {
	if err := r.readHeader(words); err != nil {
		return err
	}
	if r.end = r.line; r.kind == haltRecord {
		return nil
	}
	for r.end < len(s.lines) && !slices.Contains([]string{"", resultMark}, strings.TrimSpace(s.lines[r.end])) {
		r.end++
	}
	r.sqlEnd, r.sql = r.end, strings.Join(s.lines[r.line:r.end], "\n")
	if r.sql == "" {
		return fmt.Errorf("%s has no SQL", words[0])
	}
	if r.hasResult = r.end < len(s.lines) && strings.TrimSpace(s.lines[r.end]) == resultMark; !r.hasResult {
		return nil
	}
	for r.end++; r.end < len(s.lines) && s.lines[r.end] != ""; r.end++ {
		r.result = append(r.result, s.lines[r.end])
	}
	if r.types == "" && len(r.result) > 0 {
		return fmt.Errorf("%q takes no result", strings.Join(words[:2], " "))
	}
	return nil
}

func (r *record) readHeader(words []string) error {
	runsSQL := len(words) >= 2 && (words[0] == "statement" || words[0] == "query")
	switch {
	case words[0] == "halt" && len(words) == 1:
		r.kind = haltRecord
	case runsSQL && words[1] == "error":
		r.wantsError, words = true, words[2:]
		if len(words) > 0 && isSQLState(words[0]) {
			r.code, words = words[0], words[1:]
		}
		r.message = strings.Join(words, " ")
	case words[0] == "statement" && len(words) == 2 && words[1] == "ok":
	case words[0] == "query" && runsSQL:
		return r.readQueryHeader(words[1], words[2:])
	default:
		return fmt.Errorf(`cannot read %q: a record starts with "statement ok", "statement error", "query" or "halt"`,
			strings.Join(words, " "))
	}
	return nil
}

func (r *record) readQueryHeader(types string, rest []string) error {
	if strings.Trim(types, "IRT") != "" {
		return fmt.Errorf("the column types %q are not all I, R or T", types)
	}
	r.kind, r.types = queryRecord, types
	if len(rest) > 0 {
		if r.sortMode = rest[0]; !slices.Contains([]string{"nosort", "rowsort", "valuesort"}, r.sortMode) {
			return fmt.Errorf("the sort mode %q is not nosort, rowsort or valuesort", r.sortMode)
		}
		r.label = strings.Join(rest[1:], " ")
	}
	return nil
}

func isSQLState(word string) bool {
	return len(word) == 5 && word == strings.ToUpper(word) && strings.ContainsAny(word, "0123456789")
}

// usualSeparator is a tab, unless the file has rows of several values and never uses one.
func (s *script) usualSeparator() string {
	separator := "\t"
	for _, r := range s.records {
		if len(r.types) > 1 && len(r.result) > 0 {
			if strings.Contains(r.result[0], "\t") {
				return "\t"
			}
			separator = " "
		}
	}
	return separator
}

// appliesTo reports whether the record's conditions admit an engine that goes by these names.
func (r *record) appliesTo(names ...string) bool {
	known := func(name string) bool { return slices.Contains(names, name) }
	unknown := func(name string) bool { return !known(name) }
	return !slices.ContainsFunc(r.skipIf, known) && !slices.ContainsFunc(r.onlyIf, unknown)
}

// withResults returns the file's text with other results for some of its records.
func (s *script) withResults(results map[*record][]string) string {
	var lines []string
	copied := 0
	for _, r := range s.records {
		if result, changed := results[r]; changed {
			lines = append(append(append(lines, s.lines[copied:r.sqlEnd]...), resultMark), result...)
			copied = r.end
		}
	}
	return strings.Join(append(lines, s.lines[copied:]...), s.newline)
}
