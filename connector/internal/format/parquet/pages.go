package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/flowsql/flowsql/vector"
)

var errShortPage = errors.New("a page is shorter than its values")

// chunk is the pages of one flat column in one row group.
type chunk struct {
	footer *footer
	group  rowGroup
	leaf   int
}

// pageDecoder gathers the values of a chunk.
type pageDecoder[T any] struct {
	plain      plainDecoder[T]
	delta      plainDecoder[T] // Nil unless the column holds integers.
	optional   bool
	dictionary []T
	values     []T
	valid      vector.Bitmap
	rows       int // How many are done.
}

func decodePages[T any](source chunk, plain, delta plainDecoder[T]) ([]T, vector.Bitmap, error) {
	reader, err := source.footer.open(recycler{})
	if err != nil {
		return nil, nil, err
	}
	pages, err := reader.RowGroup(source.group.index).GetColumnPageReader(source.leaf)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = pages.Close() }() // It only gives memory back.
	d := &pageDecoder[T]{
		plain: plain, delta: delta, values: make([]T, source.group.rows),
		optional: source.footer.meta.Schema.Column(source.leaf).MaxDefinitionLevel() > 0,
	}
	for pages.Next() {
		if err := d.add(pages.Page()); err != nil {
			return nil, nil, err
		}
	}
	if err = pages.Err(); err == nil && d.rows < len(d.values) {
		err = fmt.Errorf("it has %d rows, not %d", d.rows, len(d.values))
	}
	return d.values, d.valid, err
}

func (d *pageDecoder[T]) add(page file.Page) error {
	data, count := page.Data(), int(page.NumValues())
	from, to := 0, 0 // Where the definition levels are.
	switch p := page.(type) {
	case *file.DictionaryPage:
		if count > len(data) {
			return errShortPage
		}
		d.dictionary = make([]T, count)
		return d.plain(d.dictionary, data)
	case *file.DataPageV1:
		if d.optional && (p.DefinitionLevelEncoding() != parquet.Encodings.RLE || len(data) < 4) {
			return errUnusual
		}
		if d.optional {
			from, to = 4, 4+int(binary.LittleEndian.Uint32(data))
		}
	case *file.DataPageV2:
		from = int(p.RepetitionLevelByteLen())
		to = from + int(p.DefinitionLevelByteLen())
	default:
		return nil
	}
	if count > len(d.values)-d.rows {
		return errors.New("its pages have more values than it has rows")
	}
	if from < 0 || from > to || to > len(data) {
		return errShortPage
	}
	return d.addRows(count, data[from:to], parquet.Encoding(page.Encoding()), data[to:])
}

func (d *pageDecoder[T]) addRows(count int, levels []byte, encoding parquet.Encoding, data []byte) (err error) {
	out, present := d.values[d.rows:][:count], count
	if d.optional {
		if present, err = d.markNulls(count, levels); err != nil {
			return err
		}
	}
	switch encoding {
	case parquet.Encodings.Plain:
		err = d.plain(out[:present], data)
	case parquet.Encodings.PlainDict, parquet.Encodings.RLEDict:
		err = lookUp(out[:present], d.dictionary, data)
	case parquet.Encodings.DeltaBinaryPacked:
		if d.delta == nil {
			return errUnusual
		}
		err = d.delta(out[:present], data)
	default:
		return errUnusual
	}
	// A page leaves NULLs out, so its values move to their rows, the last one first.
	for row := count - 1; row >= present; row-- {
		if d.valid.IsValid(d.rows + row) {
			present--
			out[row], out[present] = out[present], out[row]
		}
	}
	d.rows += count
	return err
}

// markNulls reads the definition levels of the next rows, and returns how many have a value.
func (d *pageDecoder[T]) markNulls(count int, levels []byte) (present int, err error) {
	for done := 0; done < count; {
		var r run
		if r, levels, err = nextRun(levels, 1, count-done); err != nil {
			return 0, err
		}
		if r.packed == nil && r.value == 1 {
			present, done = present+r.count, done+r.count
			continue
		}
		if d.valid == nil {
			d.valid = vector.AllValid(len(d.values))
		}
		switch {
		case r.packed != nil:
			bitutil.CopyBitmap(r.packed, 0, r.count, bytesOf(d.valid), d.rows+done)
			present += bitutil.CountSetBits(bytesOf(d.valid), d.rows+done, r.count)
		case r.value == 0:
			bitutil.SetBitsTo(bytesOf(d.valid), int64(d.rows+done), int64(r.count), false)
		default:
			return 0, fmt.Errorf("it has the definition level %d", r.value)
		}
		done += r.count
	}
	return present, nil
}
