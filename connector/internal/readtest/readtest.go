// Package readtest lets the connectors' tests declare columns and compare rows as text.
package readtest

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/pgtext"
)

// Columns reads a list such as "a int8, b text[], c numeric(5.2)". The empty list gives nil.
func Columns(list string) (fields []vector.Field) {
	for item := range strings.FieldsFuncSeq(list, func(c rune) bool { return c == ',' }) {
		name, typ, _ := strings.Cut(strings.TrimSpace(item), " ")
		fields = append(fields, vector.Field{Name: name, Type: typeNamed(typ)})
	}
	return fields
}

func typeNamed(name string) vector.Type {
	if element, isArray := strings.CutSuffix(name, "[]"); isArray {
		return vector.ArrayOf(typeNamed(element))
	}
	name, modifiers, _ := strings.Cut(strings.TrimSuffix(name, ")"), "(")
	kind, found := vector.KindNamed(name)
	if !found {
		panic("no type is named " + name)
	}
	sizeText, scaleText, _ := strings.Cut(modifiers, ".")
	size, _ := strconv.Atoi(sizeText) // Zero if absent.
	scale, _ := strconv.Atoi(scaleText)
	return vector.Type{Kind: kind, Size: int32(size), Scale: int32(scale)}
}

// Describe is the inverse of Columns, for types without modifiers.
func Describe(fields []vector.Field) string {
	var items []string
	for _, field := range fields {
		items = append(items, field.Name+" "+field.Type.Kind.InternalName())
	}
	return strings.Join(items, ", ")
}

// Options reads a list such as "format=csv header".
func Options(list string) map[string]string {
	options := map[string]string{}
	for item := range strings.FieldsSeq(list) {
		name, value, _ := strings.Cut(item, "=")
		options[name] = value
	}
	return options
}

// Everything returns the scan of all a source's columns.
func Everything(source connector.Source) connector.Scan {
	return connector.Scan{Columns: codec.AllColumns(source.Columns())}
}

// Read returns all the chunks of a scan as one.
func Read(source connector.Source, scan connector.Scan) (all connector.Chunk, err error) {
	splits, err := source.Open(scan)
	for _, split := range splits {
		if err == nil {
			err = readSplit(split, &all)
		}
		if closeErr := split.Close(); err == nil {
			err = closeErr
		}
	}
	return all, err
}

func readSplit(split connector.Split, all *connector.Chunk) error {
	for {
		morsel, err := split.Next()
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		chunk, err := morsel.Decode()
		if err != nil {
			return err
		}
		all.Batches, all.Rejected = append(all.Batches, chunk.Batches...), append(all.Rejected, chunk.Rejected...)
	}
}

// Rows returns each row as its values joined by bars, with NULL as ∅.
func Rows(batches ...*vector.Batch) (rows []string) {
	for _, batch := range batches {
		values := make([][]string, batch.Rows)
		for _, column := range batch.Columns {
			format := pgtext.NewFormatter(column, time.UTC)
			for row := range values {
				value := "∅"
				if !column.IsNull(row) {
					value = string(format(nil, row))
				}
				values[row] = append(values[row], value)
			}
		}
		for _, row := range values {
			rows = append(rows, strings.Join(row, "|"))
		}
	}
	return rows
}

// Outcome returns the rows of a source joined by semicolons, or all that its error says.
func Outcome(source connector.Source, err error) string {
	var chunk connector.Chunk
	if err == nil {
		chunk, err = Read(source, Everything(source))
	}
	if err != nil {
		e := sqlerr.From(err)
		return fmt.Sprintf("ERROR %s %s: %s. %s %s", e.Code, e.Where, e.Message, e.Detail, e.Hint)
	}
	return strings.Join(Rows(chunk.Batches...), ";")
}

// Matches reports whether an outcome is the wanted one. For an error,
// want is the start of it, and then after each "…" a later part.
func Matches(outcome, want string) bool {
	if !strings.HasPrefix(want, "ERROR") {
		return outcome == want
	}
	for part := range strings.SplitSeq(want, "…") {
		var found bool
		if _, outcome, found = strings.Cut(outcome, part); !found {
			return false
		}
	}
	return true
}
