package file

import (
	"context"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/connector/internal/object"
)

// entry is a file or an object, as a listing saw it.
type entry struct {
	path string
	size int64
	info fs.FileInfo // Nil for an object.
	etag string
}

func localEntry(path string, info fs.FileInfo) entry {
	return entry{path: path, size: info.Size(), info: info}
}

// store is where files are kept: on the local disk, or in a bucket.
type store interface {
	// list returns what a path, a directory or a pattern names, in sorted order.
	list(ctx context.Context, pattern string) ([]entry, error)
	// open returns the bytes as they are stored, and what frees them. It counts the files of one read in held.
	open(ctx context.Context, e entry, held *atomic.Int32) (codec.Input, func(), error)
}

// storeOf reads the options of the store that a path is in.
func storeOf(access Access, path string, options *connector.Options) (store, error) {
	if object.IsURL(path) {
		client, err := object.NewClient(path, options)
		return bucket{client}, err
	}
	_, err := access.resolve(path)
	return disk{access}, err
}

func withoutStoreOptions(options map[string]string) map[string]string {
	rest := maps.Clone(options)
	maps.DeleteFunc(rest, func(name, _ string) bool { return slices.Contains(object.OptionNames, name) })
	return rest
}

func listSome(ctx context.Context, s store, pattern string) ([]entry, error) {
	entries, err := s.list(ctx, pattern)
	if err == nil && len(entries) == 0 {
		err = errNoMatch(pattern)
	}
	return entries, err
}

type disk struct{ Access }

func (d disk) list(_ context.Context, pattern string) ([]entry, error) { return d.find(pattern) }

func (d disk) open(_ context.Context, e entry, held *atomic.Int32) (codec.Input, func(), error) {
	h, err := openHandle(d.Access, e.path, held)
	if err != nil {
		return codec.Input{}, nil, err
	}
	return h.input(), h.close, nil
}

type bucket struct{ *object.Client }

func (b bucket) list(ctx context.Context, pattern string) (found []entry, err error) {
	base, levels := strings.TrimSuffix(pattern, "/")+"/", everything
	prefix := base
	if hasWildcard(pattern) {
		if base, levels, err = parseGlob(pattern); err != nil {
			return nil, err
		}
		prefix = pattern[:strings.IndexAny(pattern, `*?[\`)]
	} else if base != pattern && base != b.Root() {
		info, exists, err := b.Stat(ctx, pattern)
		if exists {
			found = []entry{objectEntry(info)}
		}
		if err != nil || info.Size > 0 { // Some stores show a folder as an empty object.
			return found, err
		}
	}
	objects, err := b.List(ctx, prefix)
	if err != nil || len(objects) == 0 {
		return found, err
	}
	found = nil
	for _, info := range objects {
		if below, isBelow := strings.CutPrefix(info.URL, base); isBelow && !strings.HasSuffix(info.URL, "/") && levels.matches(strings.Split(below, "/")) {
			found = append(found, objectEntry(info))
		}
	}
	slices.SortFunc(found, func(a, b entry) int { return strings.Compare(a.path, b.path) })
	return slices.CompactFunc(found, func(a, b entry) bool { return a.path == b.path }), nil
}

func objectEntry(info object.Info) entry {
	return entry{path: info.URL, size: info.Size, etag: info.ETag}
}

func (b bucket) open(ctx context.Context, e entry, held *atomic.Int32) (codec.Input, func(), error) {
	in := codec.FileInput(e.path, b.Reader(ctx, object.Info{URL: e.path, Size: e.size, ETag: e.etag}), e.size)
	in.IsRemote = true
	held.Add(1)
	return in, func() { held.Add(-1) }, nil
}
