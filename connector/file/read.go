package file

import (
	"cmp"
	"context"
	"slices"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/codec"
)

// read is what the files of one scan share.
type read struct {
	source      *source
	store       store // The source's, perhaps with more patience.
	scan        connector.Scan
	decoder     *decoder
	files       opener
	fromFolders []int
}

func (r *read) openEach(ctx context.Context, open func(*read, entry, *fileScan) connector.Split) (splits []connector.Split, err error) {
	entries, err := r.source.list(ctx, r.store)
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	if err := r.prepare(ctx, entries); err != nil {
		return nil, err
	}
	for _, e := range entries {
		narrowed, err := r.narrow(e.path)
		if err != nil {
			return nil, err
		}
		if narrowed != nil {
			splits = append(splits, open(r, e, narrowed))
		}
	}
	return splits, nil
}

// prepare comes before any of these files is read. It may come again for more.
func (r *read) prepare(ctx context.Context, entries []entry) (err error) {
	if r.decoder, err = r.source.decoderFor(entries); err != nil {
		return err
	}
	if r.files.store == nil {
		r.files = r.source.opener(r.decoder, r.store)
	}
	r.fromFolders = append(r.fromFolders, r.source.folderColumns(ctx, r.decoder, r.files, entries)...)
	slices.SortFunc(r.fromFolders, cmp.Compare)
	r.fromFolders = slices.Compact(r.fromFolders)
	return nil
}

func (r *read) narrow(path string) (*fileScan, error) {
	return r.source.narrow(r.scan, r.fromFolders, path)
}

// whole returns the split, so named, of a file that is not being written.
func (r *read) whole(ctx context.Context, e entry, narrowed *fileScan, name string) *split {
	d, offset := r.decoder, r.scan.Offsets[name]
	s := r.files.newSplit(ctx, e, r.scan, func(in codec.Input) (codec.Morsels, error) { return narrowed.read(d, in, offset) })
	s.name, s.isBare = name, r.source.isBare
	return s
}
