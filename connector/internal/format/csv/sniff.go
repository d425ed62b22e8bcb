package csv

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/connector/internal/block"
	"github.com/flowsql/flowsql/connector/internal/cell"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// titleRecords is how many records may stand above the header without an option.
const titleRecords = 20

// sniff finds a file's dialect and header, and the field of each column. With nil
// columns, each field is one. The sample is nil if the file has no records.
func (r *tableReader) sniff(in codec.Input, columns []vector.Field) (*block.Cutter, *sample, error) {
	cutter, err := block.NewCutter(in.Name, r.encoding.Decode(in.FromStart()))
	if err != nil {
		return nil, nil, err
	}
	var samples []*sample
	for {
		head, final := cutter.Head()
		if samples = r.samples(head, final); len(samples[0].records) > max(r.headerRows, 1) || final {
			break
		}
		if err := cutter.Extend(); err != nil {
			return nil, nil, err
		}
	}
	s := samples[0]
	if len(s.records) == 0 {
		return cutter, nil, nil
	}
	switch {
	case !r.header:
		s = byPosition(samples, columns)
	case columns != nil:
		s, err = r.byName(samples, codec.Names(columns))
	default:
		err = r.findHeader(s)
	}
	if columns == nil {
		err = cmp.Or(checkDelimiter(samples), err)
	}
	// Whatever else went wrong, a header in another encoding is the cause.
	if wrong := cell.CheckEncoding(s.text[s.records[0].start:max(s.dataStart, s.records[0].end)]); r.header && wrong != nil {
		err = wrong
	}
	if err != nil {
		return nil, nil, sqlerr.From(err).In("%s, line %d", in.Name, s.lineOf(0))
	}
	for row := 1; r.header && row < r.headerRows && s.dataStart < len(s.text); row++ {
		s.dataStart = s.split(s.text, s.dataStart, new(record))
	}
	return cutter, s, nil
}

// samples reads the start of a file with each likely delimiter, and puts the one that fits best first.
func (r *tableReader) samples(head []byte, final bool) []*sample {
	d, from, delimiters := r.dialect, 0, r.delimiters
	d.lineEnd = r.lineEndOf(head)
	skip := r.skipRows
	if len(head) > 5 && string(head[:4]) == "sep=" && (head[5] == '\r' || head[5] == '\n') { // Excel's way to name the delimiter.
		if skip = max(skip, 1); len(delimiters) > 1 {
			delimiters = head[4:5]
		}
	}
	for ; skip > 0 && from < len(head); skip-- {
		_, rest, _ := bytes.Cut(head[from:], []byte(d.lineEnd))
		from = len(head) - len(rest)
	}
	if from == len(head) && !final {
		return []*sample{{}}
	}
	var samples []*sample
	for i, delimiter := range delimiters {
		if d.delimiter = delimiter; i > 0 && bytes.IndexByte(head, delimiter) < 0 {
			continue
		}
		s := newSample(d, head, final, from)
		if !r.trimGiven && s.isSpaced() {
			s.trim = true
			s = newSample(s.dialect, head, final, from)
		}
		samples = append(samples, s)
	}
	slices.SortStableFunc(samples, func(a, b *sample) int { return cmp.Or(b.score-a.score, (b.width-a.width)*min(a.score, 1)) })
	// Decimal commas can split the rows as evenly as the delimiter does.
	if len(samples) > 1 && samples[0].delimiter == ',' && samples[0].isRivaledBy(samples[1]) && samples[1].hasCommasOnlyInNumbers() {
		samples[0], samples[1] = samples[1], samples[0]
	}
	return samples
}

// lineEndOf looks at the first line break that is outside quotes.
func (r *tableReader) lineEndOf(head []byte) string {
	for i := 0; i < len(head); i++ {
		switch c := head[i]; {
		case c == '\r' && !bytes.HasPrefix(bytes.TrimLeft(head[i:], "\r"), []byte("\n")):
			return "\r"
		case c == '\r' || c == '\n':
			return "\n"
		case c == r.quote && r.skipRows == 0 && (i == 0 || bytes.IndexByte(r.delimiters, head[i-1]) >= 0):
			i, _ = r.closingQuote(head, i)
		}
	}
	return "\n"
}

func (s *sample) isRivaledBy(other *sample) bool { return s.score > 0 && other.score == s.score }

// hasCommasOnlyInNumbers reports whether each field with a comma in it, below the first row, is a number, and there is one.
func (s *sample) hasCommasOnlyInNumbers() (found bool) {
	for _, r := range s.records[min(1, len(s.records)-1):] {
		for i := range r.fields {
			if bytes.IndexByte(r.value(i), ',') >= 0 {
				var clues cell.Clues
				if clues.Add(r.value(i)); !clues.Commas {
					return false
				}
				found = true
			}
		}
	}
	return found
}

// checkDelimiter refuses to choose between two delimiters that fit equally well.
func checkDelimiter(samples []*sample) error {
	if s := samples[0]; len(samples) > 1 && s.isRivaledBy(samples[1]) && s.width == samples[1].width && !s.hasCommasOnlyInNumbers() {
		return malformed("the delimiter could be %q or %q", s.delimiter, samples[1].delimiter).WithHint("Set the option delimiter.")
	}
	return nil
}

// isSpaced reports whether a space follows every delimiter, as in a file that was typed. Quoted fields say nothing.
func (s *sample) isSpaced() bool {
	spaced := 0
	for _, r := range s.records {
		for i := 1; i < len(r.fields); i++ {
			value := r.value(i)
			if r.fields[i].quoted {
				continue
			}
			if len(value) > 0 && value[0] != ' ' {
				// A comma inside what will turn out to be quotes says nothing.
				if bytes.IndexByte(r.values[:r.fields[i].start], s.quote) < 0 {
					return false
				}
			} else if len(value) > 0 {
				spaced++
			}
		}
	}
	return spaced > 0 && s.delimiter != ' '
}

func (s *sample) lineOf(record int) int {
	return bytes.Count(s.text[:s.records[record].start], []byte(s.lineEnd)) + 1
}

func unnamed(i int) string { return fmt.Sprintf("column%d", i+1) }

// useHeader names the fields after a record, making up names for those that are empty or repeated.
func (s *sample) useHeader(record int) {
	header := &s.records[record]
	s.names, s.dataStart = nil, header.end
	count := len(header.fields)
	for count > 1 && len(bytes.TrimSpace(header.value(count-1))) == 0 && s.isEmptyBelow(record, count-1) {
		count--
	}
	for i := range count {
		s.names = append(s.names, cmp.Or(strings.TrimSpace(string(header.value(i))), unnamed(i)))
	}
	s.names = codec.DistinctNames(s.names)
}

func (s *sample) isEmptyBelow(record, field int) bool {
	return !slices.ContainsFunc(s.records[record+1:], func(r sampledRecord) bool {
		return field < len(r.fields) && len(r.value(field)) > 0
	})
}

func (s *sample) useEveryField() {
	s.positions = make([]int, len(s.names))
	for i := range s.positions {
		s.positions[i] = i
	}
}

func byPosition(samples []*sample, columns []vector.Field) *sample {
	s := samples[max(slices.IndexFunc(samples, func(s *sample) bool { return s.width == len(columns) && len(s.records) > 0 }), 0)]
	s.names, s.dataStart = codec.Names(columns), s.from
	for i := 0; columns == nil && i < s.width; i++ {
		s.names = append(s.names, unnamed(i))
	}
	s.useEveryField()
	return s
}

// byName takes for the header the first record that names all the columns.
func (r *tableReader) byName(samples []*sample, wanted []string) (*sample, error) {
	var failure error
	mostFound := -1
	for _, s := range samples {
		for record := range min(len(s.records), r.headerCandidates()) {
			s.useHeader(record)
			missing, found := s.locate(wanted)
			if found == len(wanted) {
				return s, s.records[record].err
			}
			if found > mostFound {
				mostFound = found
				failure = sqlerr.New(sqlerr.UndefinedColumn, "column %q is not in the header", missing).
					WithDetail("The header has %s.", cell.Excerpt([]byte(strings.Join(s.names, ", ")))).
					WithHint("If the file has no header, set header = false. If its delimiter is not %q, set the option delimiter.", s.delimiter).
					Suggest(missing, s.names)
			}
		}
	}
	samples[0].dataStart = 0
	return samples[0], failure
}

func (r *tableReader) headerCandidates() int {
	if r.skipRowsGiven {
		return 1
	}
	return titleRecords + 1
}

// locate gives each column a field of its own, an exact name taking precedence over one in another case.
func (s *sample) locate(wanted []string) (missing string, found int) {
	free := slices.Clone(s.names)
	s.positions = slices.Repeat([]int{-1}, len(wanted))
	for _, find := range []func([]string, string) int{slices.Index[[]string], codec.FindName} {
		for column, name := range wanted {
			if s.positions[column] >= 0 {
				continue
			}
			if i := find(free, name); i >= 0 {
				s.positions[column], free[i] = i, ""
				found++
			}
		}
	}
	if column := slices.Index(s.positions, -1); column >= 0 {
		missing = wanted[column]
	}
	return missing, found
}
