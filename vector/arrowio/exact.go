package arrowio

import (
	"encoding/hex"
	"strconv"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/datetime"
	"github.com/flowsql/flowsql/vector/decimal"
	"github.com/flowsql/flowsql/vector/packed"
)

// An exact record batch has each column in the Arrow type of its layout, and its SQL type in the field's metadata.
// So it loses nothing, and no value needs checking. Weights, if there are any, are a last column without a SQL type.
const typeKey = "flowsql.type"

// plainKinds has, for each layout that Arrow has too, the kind that takes any value of it.
var plainKinds = map[vector.Layout]vector.Kind{
	vector.Bools: vector.Bool, vector.Int16s: vector.Int2, vector.Int32s: vector.Int4, vector.Int64s: vector.Int8,
	vector.Float32s: vector.Float4, vector.Float64s: vector.Float8, vector.Views: vector.Bytea,
}

var exactWidths = map[vector.Layout]uintptr{
	vector.Decimals: unsafe.Sizeof(decimal.Decimal{}), vector.Intervals: unsafe.Sizeof(datetime.Interval{}), vector.UUIDs: 16,
}

func exactType(t vector.Type) arrow.DataType {
	if kind, isPlain := plainKinds[t.Layout()]; isPlain {
		return arrowType(kind.Type(), Portable)
	}
	switch t.Layout() {
	case vector.Spans:
		return arrow.ListOf(exactType(t.Element()))
	case vector.Records:
		fields := make([]arrow.Field, len(t.Fields))
		for i, field := range t.Fields {
			fields[i] = arrow.Field{Name: strconv.Itoa(i), Type: exactType(field.Type), Nullable: true}
		}
		return arrow.StructOf(fields...)
	}
	return &arrow.FixedSizeBinaryType{ByteWidth: int(exactWidths[t.Layout()])}
}

// ExportExact returns a record batch from which ImportExact makes the same batch again, with its weights.
func ExportExact(batch *vector.Batch, metadata arrow.Metadata) (arrow.RecordBatch, error) {
	var fields []arrow.Field
	var columns []arrow.Array
	for i, column := range batch.Columns {
		var sqlType packed.Writer
		sqlType.Type(column.Type())
		fields = append(fields, arrow.Field{
			Name: strconv.Itoa(i), Type: exactType(column.Type()), Nullable: true,
			Metadata: arrow.NewMetadata([]string{typeKey}, []string{hex.EncodeToString(sqlType)}),
		})
		data, err := export(column.Flatten(batch.Rows), fields[i].Type)
		if err != nil {
			return nil, err
		}
		columns = append(columns, array.MakeFromData(data))
	}
	if batch.Weights != nil {
		weights := array.NewInt8Builder(memory.DefaultAllocator)
		weights.AppendValues(batch.Weights, nil)
		fields, columns = append(fields, arrow.Field{Name: "weight", Type: arrow.PrimitiveTypes.Int8}), append(columns, weights.NewArray())
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, &metadata), columns, int64(batch.Rows)), nil
}

// ImportExact returns the batch that ExportExact was given.
func ImportExact(record arrow.RecordBatch) (_ *vector.Batch, err error) {
	defer sqlerr.Recover(&err)
	batch := &vector.Batch{Rows: int(record.NumRows())}
	for i, from := range record.Columns() {
		text, hasType := record.Schema().Field(i).Metadata.GetValue(typeKey)
		if weights, ok := from.(*array.Int8); ok && !hasType {
			batch.Weights = weights.Int8Values()
			continue
		}
		sqlType, err := hex.DecodeString(text)
		if err != nil || !hasType {
			return nil, sqlerr.New(sqlerr.DataCorrupted, "column %d of a record batch has no SQL type", i+1)
		}
		t := (*packed.Reader)(&sqlType).Type()
		if !arrow.TypeEqual(from.DataType(), exactType(t)) || from.Len() != batch.Rows {
			return nil, sqlerr.New(sqlerr.DataCorrupted, "column %d of a record batch does not hold its rows as %s", i+1, t)
		}
		column, err := importExact(from, t)
		if err != nil {
			return nil, err
		}
		batch.Columns = append(batch.Columns, column)
	}
	return batch, nil
}

func importExact(from arrow.Array, t vector.Type) (_ *vector.Vector, err error) {
	if from.Len() == 0 {
		return vector.Nulls(t, 0), nil
	}
	c := column{from.Data(), t, validityOf(from, nil)}
	switch t.Layout() {
	case vector.Decimals:
		for i, d := range valuesOf[decimal.Decimal](c) {
			if uint(d.Scale()) > decimal.MaxScale && from.IsValid(i) { // Arithmetic on it would never end.
				return nil, sqlerr.New(sqlerr.DataCorrupted, "a numeric in a record batch has the scale %d", d.Scale())
			}
		}
		return share[decimal.Decimal](c), nil
	case vector.Intervals:
		return share[datetime.Interval](c), nil
	case vector.UUIDs:
		return share[[16]byte](c), nil
	case vector.Records:
		fields := make([]*vector.Vector, len(t.Fields))
		for i := 0; i < len(fields) && err == nil; i++ {
			fields[i], err = importExact(from.(*array.Struct).Field(i), t.Fields[i].Type)
		}
		if err != nil {
			return nil, err
		}
		return vector.OfRecords(t, from.Len(), fields, c.valid), nil
	case vector.Spans:
		lists, spans := from.(*array.List), make([]vector.Span, from.Len())
		for i := range spans {
			start, end := lists.ValueOffsets(i)
			spans[i] = vector.Span{Start: uint32(start), Len: uint32(end - start)}
		}
		elements, err := importExact(lists.ListValues(), t.Element())
		if err != nil {
			return nil, err
		}
		return vector.OfArrays(spans, elements, c.valid).WithType(t), nil
	}
	plain, err := ImportArray(from, plainKinds[t.Layout()].Type())
	if err != nil {
		return nil, err
	}
	return plain.WithType(t), nil
}
