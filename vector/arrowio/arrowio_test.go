package arrowio

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/pgtext"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// show gives the values joined by bars, or the SQLSTATE.
func show(v *vector.Vector, err error) string {
	if err != nil {
		return string(sqlerr.From(err).Code)
	}
	values, format := make([]string, v.Len()), pgtext.NewFormatter(v, time.UTC)
	for row := range values {
		if values[row] = "∅"; !v.IsNull(row) {
			values[row] = string(format(nil, row))
		}
	}
	return strings.Join(values, "|")
}

func parse(t vector.Type, values string) *vector.Vector {
	out, add := vector.NewBuilder(t), pgtext.NewParser(t, time.UTC)
	for value := range strings.SplitSeq(values, "|") {
		if value == "∅" {
			out.AppendNull()
		} else {
			must(0, add([]byte(value), out))
		}
	}
	return out.Vector()
}

func exportOne(v *vector.Vector, style Style) (arrow.RecordBatch, error) {
	return Export(&vector.Batch{Columns: []*vector.Vector{v}, Rows: v.Len()}, SchemaOf([]vector.Field{{Name: "c", Type: v.Type()}}, style))
}

func arrayOf(t arrow.DataType, values string) arrow.Array {
	a, _, err := array.FromJSON(memory.DefaultAllocator, t, strings.NewReader(values))
	return must(a, err)
}

func raw[T any](t arrow.DataType, values ...T) arrow.Array {
	return array.MakeFromData(array.NewData(t, len(values), []*memory.Buffer{nil, memory.NewBufferBytes(reinterpret[byte](values))}, nil, 0, 0))
}

func TestRoundTrip(t *testing.T) {
	point := vector.RecordOf([]vector.Field{{Name: "x", Type: vector.Int4.Type()}, {Name: "tags", Type: vector.ArrayOf(vector.Text.Type())}})
	for _, c := range []struct {
		typ    vector.Type
		values string
	}{
		{vector.Bool.Type(), "t|f"},
		{vector.Int2.Type(), "-32768|1"},
		{vector.Int4.Type(), "2147483647|1"},
		{vector.Int8.Type(), "-9223372036854775808|1"},
		{vector.Float4.Type(), "1.5|NaN"},
		{vector.Float8.Type(), "-0|Infinity"},
		{vector.NumericOf(18, 2), "-9999999999999999.99|0.01"},
		{vector.NumericOf(38, 10), "-9999999999999999999999999999.9999999999|0.0000000001"},
		{vector.Text.Type(), "|é|a string that is not inline"},
		{vector.Bytea.Type(), `\x00ff|\x`},
		{vector.Date.Type(), "2024-02-29|infinity|-infinity"},
		{vector.Time.Type(), "24:00:00|01:02:03.000004"},
		{vector.Timestamp.Type(), "0001-01-01 00:00:00.000001 BC|infinity|-infinity"},
		{vector.TimestampTZ.Type(), "2024-01-02 03:04:05+00"},
		{vector.Interval.Type(), "1 year -2 days +03:00:00.000004"},
		{vector.UUID.Type(), "00112233-4455-6677-8899-aabbccddeeff"},
		{vector.JSON.Type(), `{"a" : 1}|null`},
		{vector.ArrayOf(vector.ArrayOf(vector.Int4.Type())), "{{1,NULL},{3,4}}|{}"},
		{vector.ArrayOf(point), `{"(1,{a})",NULL,"(,)"}`},
	} {
		for _, style := range []Style{Portable, Shared} {
			// More than a word of validity, and neither side starts at its first row.
			v := parse(c.typ, strings.Repeat(c.values+"|∅|", 40)+c.values)
			v = v.Slice(1, v.Len())
			record := must(exportOne(v, style))
			must(0, array.ValidateRecordFull(record))
			back := must(Import(record.NewSlice(3, record.NumRows()))).Columns[0]
			if got, want := show(back, nil), show(v.Slice(3, v.Len()), nil); got != want || !back.Type().Equal(c.typ) {
				t.Errorf("%s came back as %s:\n got %s\nwant %s", c.typ, back.Type(), got, want)
			}
			if empty := must(Import(must(exportOne(v.Slice(0, 0), style)))); empty.Columns[0].Len() != 0 {
				t.Errorf("no rows of %s came back as %d", c.typ, empty.Columns[0].Len())
			}
		}
	}
}

func TestSharedStyleCopiesNothing(t *testing.T) {
	for _, typ := range []vector.Type{vector.Int8.Type(), vector.Float8.Type(), vector.NumericOf(15, 2), vector.Timestamp.Type(), vector.Text.Type()} {
		v, _ := vector.Make[int64](vector.Int8.Type(), 3)
		if v = v.WithType(typ); typ.Kind == vector.Text {
			v = vector.OfStrings(typ, "a string that is not inline", "b")
		}
		back := must(Import(must(exportOne(v, Shared)))).Columns[0]
		if &bytesOf[int16](back)[0] != &bytesOf[int16](v)[0] {
			t.Errorf("%s was copied", typ)
		}
	}
}

func TestImport(t *testing.T) {
	ints, times, text := arrow.PrimitiveTypes, arrow.FixedWidthTypes, arrow.BinaryTypes.String
	dictionary := &arrow.DictionaryType{IndexType: ints.Int8, ValueType: text}
	words := arrayOf(text, `["a", null, "\u0000"]`)
	for _, c := range []struct {
		from arrow.Array
		want string
	}{
		{arrayOf(arrow.Null, "[null]"), "text ∅"},
		{raw[int8](ints.Int8, -128), "smallint -128"},
		{raw[uint8](ints.Uint8, 255), "smallint 255"},
		{raw[uint16](ints.Uint16, 65535), "integer 65535"},
		{raw[uint32](ints.Uint32, 1<<32-1), "bigint 4294967295"},
		{raw[uint64](ints.Uint64, 1<<64-1), "numeric(20,0) 18446744073709551615"},
		{raw[uint16](times.Float16, 0xbe00, 0x7c00, 1), "real -1.5|Infinity|5.9604645e-08"},
		{raw[int32](&arrow.Decimal32Type{Precision: 4, Scale: 1}, -15), "numeric(4,1) -1.5"},
		{raw[int32](&arrow.Decimal32Type{Precision: 4, Scale: -2}, -15), "numeric -1500"},
		{raw[int64](&arrow.Decimal64Type{Precision: 2}, 100), "numeric(2,0) 22003"},
		{raw(&arrow.Decimal128Type{Precision: 18}, [2]int64{1, 1}), "numeric(18,0) 22003"},
		{arrayOf(&arrow.Decimal256Type{Precision: 76, Scale: 38}, `["-1.5"]`), "numeric -1.5" + strings.Repeat("0", 36)},
		{arrayOf(&arrow.Decimal256Type{Precision: 76, Scale: 38}, `["1.`+strings.Repeat("1", 38)+`"]`), "numeric 22003"},
		{raw[int32](times.Date32, 1<<31-2), "date 22008"},
		{raw[int64](times.Date64, -1), "date 1969-12-31"},
		{raw[int32](times.Time32s, 61), "time without time zone 00:01:01"},
		{raw[int32](times.Time32ms, -1), "time without time zone 22008"},
		{raw[int64](times.Time64ns, 1499, 1500), "time without time zone 00:00:00.000001|00:00:00.000002"},
		{raw[int64](times.Timestamp_s, 1), "timestamp with time zone 1970-01-01 00:00:01+00"},
		{raw[int64](times.Timestamp_ms, 1<<60), "timestamp with time zone 22008"},
		{raw[int64](&arrow.TimestampType{Unit: arrow.Nanosecond}, -1001), "timestamp without time zone 1969-12-31 23:59:59.999999"},
		{raw[int64](times.Duration_ms, -1500), "interval -00:00:01.5"},
		{raw[int64](times.Duration_s, 1<<62), "interval 22008"},
		{raw[int32](times.MonthInterval, 13), "interval 1 year 1 mon"},
		{raw(times.DayTimeInterval, [2]int32{1, 2}), "interval 1 day 00:00:00.002"},
		{arrayOf(arrow.BinaryTypes.LargeString, `["é", null]`), "text é|∅"},
		{raw(&arrow.FixedSizeBinaryType{ByteWidth: 2}, [2]byte{1, 2}, [2]byte{3, 4}), `bytea \x0102|\x0304`},
		{raw(arrow.BinaryTypes.StringView, [4]uint32{1, 0x6261, 7, 7}), "text a"},
		{raw(arrow.BinaryTypes.StringView, [4]uint32{20}), "text XX001"},
		{words, "text 22021"},
		{array.NewDictionaryArray(dictionary, arrayOf(ints.Int8, "[0, null, 1, 0]"), words), "text a|∅|∅|a"},
		{array.NewDictionaryArray(dictionary, arrayOf(ints.Int8, "[2]"), words), "text 22021"},
		{array.NewDictionaryArray(dictionary, arrayOf(ints.Int8, "[3]"), words), "text XX001"},
		{array.NewRunEndEncodedArray(arrayOf(ints.Int32, "[2, 4]"), arrayOf(text, `["a", null]`), 3, 1), "text a|∅|∅"},
		{arrayOf(arrow.LargeListOf(ints.Uint8), "[[1], null, []]"), "smallint[] {1}|∅|{}"},
		{arrayOf(arrow.ListViewOf(ints.Int32), "[[1, 2], [3]]"), "integer[] {1,2}|{3}"},
		{array.NewSlice(arrayOf(arrow.FixedSizeListOf(2, ints.Int32), "[[1, 2], null, [3, 4]]"), 1, 3), "integer[] ∅|{3,4}"},
		{arrayOf(arrow.MapOf(text, ints.Int32), `[[{"key": "k", "value": 1}]]`), `record[] {"(k,1)"}`},
	} {
		typ := must(TypeOf(c.from.DataType()))
		if got := fmt.Sprint(typ, " ", show(ImportArray(c.from, typ))); got != c.want {
			t.Errorf("%s: got %s, want %s", c.from.DataType(), got, c.want)
		}
	}
}

func TestTextMustNotSplitACharacter(t *testing.T) {
	halves := arrayOf(arrow.BinaryTypes.Binary, `["ww==", "qQ=="]`) // Together they are é.
	if got := show(ImportArray(halves, vector.Text.Type())); got != "22021" {
		t.Errorf("got %s", got)
	}
}

func TestUnionsAreRefused(t *testing.T) {
	union := arrow.SparseUnionOf([]arrow.Field{{Name: "a", Type: arrow.Null}}, []arrow.UnionTypeCode{0})
	_, err := FieldsOf(arrow.NewSchema([]arrow.Field{{Name: "u", Type: arrow.ListOf(union)}}, nil))
	if !sqlerr.Is(err, sqlerr.FeatureNotSupported) || sqlerr.From(err).Where != "column u" {
		t.Errorf("got %v", err)
	}
}

func TestExportLimits(t *testing.T) {
	back := must(Import(must(exportOne(parse(vector.Numeric.Type(), "1.5|0.66666666666666666667"), Portable))))
	if got := show(back.Columns[0], nil); got != "1.500000000000000000|0.666666666666666667" {
		t.Errorf("got %s", got)
	}
	if _, err := exportOne(parse(vector.Numeric.Type(), "1e20"), Portable); !sqlerr.Is(err, sqlerr.NumericValueOutOfRange) {
		t.Errorf("a long numeric gave %v", err)
	}
	if _, err := exportOne(parse(vector.Interval.Type(), "3000000 hours"), Portable); !sqlerr.Is(err, sqlerr.DatetimeFieldOverflow) {
		t.Errorf("a long interval gave %v", err)
	}
}
