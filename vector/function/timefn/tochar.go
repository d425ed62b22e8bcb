package timefn

import (
	"slices"
	"strconv"
	"strings"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/function"
)

// timestampWriter writes timestamps by one template. Even when the whole text differs in every row,
// all that comes before its seconds seldom does, and is left in place.
type timestampWriter struct {
	head, tail       template
	headGrain, grain int64
	offsets          *datetime.Offsets
	hasZone          bool
	arena            *vector.Arena

	parts      parts
	text       []byte
	headLength int
	headHolds  stretch
}

func compileToChar(s *site) (step[vector.View], error) {
	if len(s.Bytes(1)) == 0 {
		return func(ts int64) (vector.View, stretch, error) { return vector.View{}, only(ts), errNull }, nil
	}
	t, err := parseTemplate(s.Bytes(1))
	split := slices.IndexFunc(t, func(e element) bool { return e.pattern != nil && e.quantity < minute })
	if split < 0 {
		split = len(t)
	}
	kind := s.Args[0].Type().Kind
	w := &timestampWriter{
		head: t[:split], tail: t[split:], headGrain: t[:split].grain(), grain: t.grain(),
		offsets: offsetsFor(kind, s.Context), hasZone: kind == vector.TimestampTZ, arena: &s.arena,
		headHolds: only(datetime.TimestampInfinity),
	}
	return w.write, err
}

func (w *timestampWriter) write(ts int64) (vector.View, stretch, error) {
	if !datetime.IsFinite(ts) {
		return vector.View{}, only(ts), errNull
	}
	p := &w.parts
	local, same := localize(w.offsets, ts, w.grain)
	p.days, p.clock = datetime.Split(local)
	if ts < w.headHolds.first || ts > w.headHolds.last {
		p.year, p.month, p.day = datetime.Civil(p.days)
		if p.offset = local - ts; w.hasZone {
			p.zone = w.offsets.Abbreviation(ts)
		}
		w.text = w.head.write(w.text[:0], p)
		w.headLength = len(w.text)
		_, w.headHolds = localize(w.offsets, ts, w.headGrain)
	}
	w.text = w.tail.write(w.text[:w.headLength], p)
	return w.arena.Add(w.text), same, nil
}

func newIntervalWriter() function.Kernel {
	var templates cache[template]
	var text []byte
	return function.PerRow(vector.Text.Type(), func(row *function.Row, out *vector.Builder) error {
		t, err := templateArg(&templates, row)
		if err != nil || len(row.Bytes(1)) == 0 {
			out.AppendNull()
			return err
		}
		if slices.ContainsFunc(t, func(e element) bool { return e.pattern != nil && e.quantity >= monthName }) {
			return sqlerr.New(sqlerr.InvalidDatetimeFormat, "invalid format specification for an interval value").
				WithHint("Intervals are not tied to specific calendar dates.")
		}
		v := function.Arg[datetime.Interval](row, 0)
		months := int64(v.Months)
		p := parts{isInterval: true, year: months / 12, month: months % 12, day: int64(v.Days), clock: v.Micros}
		p.days = datetime.DaysOf(datetime.FloorDiv(months-1, 12), datetime.FloorMod(months-1, 12)+1, p.day)
		text = t.write(text[:0], &p)
		out.AppendBytes(text)
		return nil
	})
}

// parts is a timestamp or an interval, taken apart. Those of an interval may be negative.
type parts struct {
	isInterval       bool
	year, month, day int64
	days, clock      int64
	offset           int64
	zone             string
}

func (t template) write(dst []byte, p *parts) []byte {
	for i := range t {
		switch e := &t[i]; {
		case e.pattern == nil && len(e.character) == 1:
			dst = append(dst, e.character[0])
		case e.pattern == nil:
			dst = append(dst, e.character...)
		case e.words != nil:
			dst = e.writeWord(dst, p)
		case e.isNumber():
			dst = e.writeNumber(dst, p)
		case e.quantity != fixedFormat:
			dst = e.writeZone(dst, p)
		}
	}
	return dst
}

func (e *element) writeWord(dst []byte, p *parts) []byte {
	var index int64
	switch e.quantity {
	case meridiem:
		index = max(p.clock/datetime.MicrosPerHour%24/12, 0)
	case era:
		if p.year <= 0 {
			index = 1
		}
	case dayName:
		index = datetime.Weekday(p.days)
	default:
		// An interval's months count back from December when they are negative.
		switch index = p.month - 1; {
		case p.month == 0 && p.year == 0:
			return dst
		case p.month < 0:
			index += 13
		case p.month == 0 && p.year > 0:
			index = 11
		case p.month == 0:
			index = 0
		}
	}
	dst = append(dst, e.words[index]...)
	if !e.fill && (!e.translated || e.quantity == romanMonth) {
		dst = append(dst, "         "[:max(e.width-len(e.words[index]), 0)]...)
	}
	return dst
}

func (e *element) writeZone(dst []byte, p *parts) []byte {
	switch e.name {
	case "TZ":
		return append(dst, p.zone...)
	case "tz":
		return append(dst, strings.ToLower(p.zone)...)
	}
	sign, offset, width := byte('+'), p.offset, e.width
	if offset < 0 {
		sign, offset = '-', -offset
	}
	if e.fill && e.quantity == zoneOffset {
		width = 0
	}
	dst = appendPadded(append(dst, sign), offset/datetime.MicrosPerHour, width)
	if e.quantity == zoneOffset && offset%datetime.MicrosPerHour != 0 {
		dst = appendPadded(append(dst, ':'), offset/datetime.MicrosPerMinute%60, 2)
	}
	return dst
}

var powersOfTen = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6}

func (e *element) writeNumber(dst []byte, p *parts) []byte {
	n, width := p.number(e.quantity), e.width
	if e.fill {
		width = 0
	}
	switch e.quantity {
	case fraction:
		n, width = n/powersOfTen[datetime.MaxPrecision-e.width], e.width
	case zoneMinutes:
		return appendPadded(dst, n, e.width)
	case secondOfDay:
		width = 0
	case quarter:
		if p.month == 0 {
			return dst
		}
	case yearWithComma:
		dst = append(strconv.AppendInt(dst, n/1000, 10), ',')
		n, width = n%1000, e.width
	case year, isoYear:
		if e.width < len("YYYY") {
			n %= powersOfTen[e.width]
		}
		if p.isInterval && p.year < 0 && e.width > 1 && !e.fill {
			width++
		}
	case hour12, hour24, minute, second, month, century:
		// These pad to their width after any sign, the others with it.
		if (n < 0 || e.quantity == hour12 && p.clock <= -datetime.MicrosPerHour) && !e.fill {
			width++
		}
	}
	dst = appendPadded(dst, n, width)
	if e.ordinal != "" {
		dst = appendOrdinal(dst, n, e.ordinal == "TH")
	}
	return dst
}

// number returns the value of a quantity that is written in digits.
func (p *parts) number(q quantity) int64 {
	switch q {
	case fraction:
		return p.clock % datetime.MicrosPerSecond
	case second:
		return p.clock / datetime.MicrosPerSecond % 60
	case secondOfDay:
		return p.clock / datetime.MicrosPerSecond
	case minute:
		return p.clock / datetime.MicrosPerMinute % 60
	case hour24:
		return p.clock / datetime.MicrosPerHour
	case hour12:
		if hour := p.clock / datetime.MicrosPerHour % 12; hour != 0 {
			return hour
		}
		return 12
	case zoneMinutes:
		return max(p.offset, -p.offset) / datetime.MicrosPerMinute % 60
	case day:
		return p.day
	case month:
		return p.month
	case year, yearWithComma:
		return p.written(p.year)
	}
	return p.derivedNumber(q)
}

func (p *parts) derivedNumber(q quantity) int64 {
	switch q {
	case dayOfYear:
		if p.isInterval {
			return (p.year*12+p.month)*datetime.DaysPerMonth + p.day
		}
		return datetime.DayOfYear(p.days)
	case isoDayOfYear:
		return p.days - datetime.ISOYearStart(isoYearOf(p.days)) + 1
	case weekday:
		return datetime.Weekday(p.days) + 1
	case isoWeekday:
		return datetime.ISOWeekday(p.days)
	case weekOfMonth:
		return (p.day-1)/7 + 1
	case weekOfYear:
		return (p.derivedNumber(dayOfYear)-1)/7 + 1
	case isoWeek:
		return isoWeekOf(p.days)
	case quarter:
		return (p.month-1)/3 + 1
	case isoYear:
		return p.written(isoYearOf(p.days))
	case century:
		if p.isInterval {
			return p.year / 100
		}
		return ordinal(p.year, 100)
	}
	return p.days - datetime.MinDate
}

func (p *parts) written(year int64) int64 {
	if !p.isInterval {
		year, _ = datetime.YearOfEra(year)
	}
	return year
}

// appendPadded appends n with zeros after any sign, in at least width columns.
func appendPadded(dst []byte, n int64, width int) []byte {
	if width == 2 && uint64(n) < 100 {
		return append(dst, byte('0'+n/10), byte('0'+n%10))
	}
	if n < 0 {
		dst, n, width = append(dst, '-'), -n, width-1
	}
	for ; width > 1 && n < powersOfTen[width-1]; width-- {
		dst = append(dst, '0')
	}
	return strconv.AppendInt(dst, n, 10)
}

func appendOrdinal(dst []byte, n int64, upper bool) []byte {
	suffixes := "thstndrd"
	if upper {
		suffixes = "THSTNDRD"
	}
	n = max(n, -n) % 100
	if n/10 == 1 || n%10 > 3 {
		n = 0
	}
	return append(dst, suffixes[n%10*2:][:2]...)
}
