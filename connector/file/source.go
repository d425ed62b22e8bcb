package file

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/format"
	"github.com/flowsql/flowsql/connector/internal/block"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/connector/internal/wait"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// sampledFiles is how many of the first files are looked at to infer columns and to estimate rows.
const sampledFiles = 8

// estimatePatience bounds the wait for a slow store during planning, which cannot be cancelled.
const estimatePatience = 3 * time.Second

type source struct {
	store        store
	pattern      string
	compression  codec.Compression
	readsFolders bool
	follows      bool
	columns      []vector.Field
	inferred     bool
	isBare       bool
	storedNames  atomic.Pointer[[]string] // Of the columns in the files, once they are known.

	mutex   sync.Mutex
	options *connector.Options
	decoder *decoder // Nil until a name has told the format.
}

// decoder is a format with its options.
type decoder struct {
	codec.Reader
	format   string
	encoding block.Encoding
}

// newDecoder is the last to read the options. Unless they name the format, the path does.
func newDecoder(path string, options *connector.Options) (*decoder, error) {
	reader, err := format.NewFileReader(path, options)
	if err != nil {
		return nil, err
	}
	return &decoder{reader, strings.ToLower(options.String("format", format.Implied(path))), block.EncodingFrom(options)}, nil
}

// NewSource returns the table made of the files that the option "path" names, a split for each.
// With nil columns it infers them. Each read matches the path anew.
func NewSource(access Access, options map[string]string, columns []vector.Field) (connector.Source, error) {
	return newSource(context.Background(), connector.Definition{Options: connector.NewOptions(options), Columns: columns, IsNew: true, Files: access})
}

func newSource(ctx context.Context, d connector.Definition) (_ connector.Source, err error) {
	given := d.Options
	s := &source{
		pattern: given.String("path", ""), compression: format.CompressionFrom(given), follows: given.Bool("follow", false),
		readsFolders: given.Bool("folder_columns", true), columns: d.Columns, inferred: d.IsInferred || d.Columns == nil, options: given, isBare: isBare(d),
	}
	if s.isBare {
		defer func() { err = adviseDefinition(err) }()
	}
	if given.Choice("connector", "file"); !given.Has("path") {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, `the file connector needs the option "path"`).
			WithHint("Add path = 'name.csv', or a pattern such as 'logs/*.jsonl'.")
	}
	if p, err := accessOf(d).pipeAt(s.pattern); err != nil {
		return nil, err
	} else if p != nil {
		return newPipeSource(ctx, p, d)
	}
	if s.store, err = storeOf(accessOf(d), s.pattern, given); err != nil {
		return nil, err
	}
	made := connector.Source(s)
	if s.follows || given.Has("poll_interval") {
		made = newFollower(s, d)
	}
	if err = given.Err(); err == nil && (d.IsNew || d.Columns == nil) {
		err = s.examine(ctx)
	}
	if err != nil {
		return nil, err
	}
	return made, nil
}

// examine checks the options against the files, and infers the columns if there are none.
func (s *source) examine(ctx context.Context) error {
	if err := forAnyFormat(s.pattern, func(name string) error {
		_, err := newDecoder(name, new(*s.options))
		return err
	}); err != nil {
		return err
	}
	entries, err := s.list(ctx, s.store)
	if err != nil {
		return err
	}
	d, err := s.decoderFor(entries)
	if err != nil || s.columns != nil {
		return err
	}
	if len(entries) == 0 {
		return sqlerr.From(errNoMatch(s.pattern)).WithHint("Declare the columns, to follow files that are yet to come.")
	}
	if s.columns, err = s.infer(ctx, d, s.opener(d, s.store), entries); err != nil {
		return err
	}
	names := codec.Names(s.columns)
	if s.storedNames.Store(&names); s.readsFolders && entries[0].path != s.pattern {
		for _, key := range folderKeys(entries) {
			if codec.FindName(names, key) < 0 {
				s.columns = append(s.columns, inferFolderColumn(entries, key))
			}
		}
	}
	return nil
}

// forAnyFormat checks options before any file is looked for, since a misspelt endpoint would send the request elsewhere.
// It passes names that tell a format to try, and returns the first error if none will do.
func forAnyFormat(pattern string, try func(name string) error) (first error) {
	names := []string{".csv", ".json", ".parquet", ".arrow", ".txt"}
	if format.IsFileName(pattern) {
		names = slices.Insert(names, 0, pattern)
	}
	for _, name := range names {
		err := try(name)
		if err == nil {
			return nil
		}
		first = cmp.Or(first, err)
	}
	return first
}

func (s *source) list(ctx context.Context, from store) ([]entry, error) {
	if s.follows {
		return from.list(ctx, s.pattern)
	}
	return listSome(ctx, from, s.pattern)
}

// decoderFor takes the format from the options, or else the first file whose name tells one, or else the pattern.
func (s *source) decoderFor(entries []entry) (_ *decoder, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.decoder == nil {
		telling := s.pattern
		if i := slices.IndexFunc(entries, func(e entry) bool { return format.IsFileName(e.path) }); i >= 0 {
			telling = entries[i].path
		} else if stem := strings.TrimRight(s.pattern, "*"); format.IsFileName(stem) {
			telling = stem
		} else if len(entries) > 0 {
			telling = entries[0].path
		}
		if s.decoder, err = newDecoder(telling, s.options); err != nil {
			return nil, err
		}
	}
	if s.options.Has("format") || hasWildcard(strings.TrimSuffix(s.pattern, anyDepth)) {
		return s.decoder, nil
	}
	for _, e := range entries {
		if own := format.Implied(e.path); own != "" && own != s.decoder.format {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "%q is not in the %s format, as other files in %q are", e.path, s.decoder.format, s.pattern).
				WithHint("Choose the files with a pattern such as '**/*.csv', or add the option format.")
		}
	}
	return s.decoder, nil
}

func (s *source) opener(d *decoder, from store) opener {
	return opener{from, s.compression, format.IsColumnar(d.format), new(atomic.Int32)}
}

// infer returns the columns in the first few files.
func (s *source) infer(ctx context.Context, d *decoder, files opener, entries []entry) ([]vector.Field, error) {
	var inputs []codec.Input
	for _, e := range entries[:min(len(entries), sampledFiles)] {
		in, release, err := files.open(ctx, e)
		if err != nil {
			return nil, err
		}
		defer release()
		if s.follows && in.File != nil && !files.isColumnar {
			in = d.withoutHalfLine(in)
		}
		inputs = append(inputs, in)
	}
	return d.Infer(inputs)
}

func (s *source) Columns() []vector.Field { return s.columns }

// EstimateRows gives 0 for files that cannot be read, and leaves the error to Open.
func (s *source) EstimateRows() (rows int64) {
	ctx, cancel := context.WithTimeout(context.Background(), estimatePatience)
	defer cancel()
	defer func() {
		if ctx.Err() != nil && rows == 0 {
			rows = connector.UnknownRows
		}
	}()
	entries, err := s.list(ctx, s.store)
	if err != nil || len(entries) == 0 {
		return 0
	}
	d, err := s.decoderFor(entries)
	if err != nil {
		return 0
	}
	sample := entries[:min(len(entries), sampledFiles)]
	if entries[0].info == nil {
		sample = sample[:1] // Each look is a request.
	}
	for _, e := range sample {
		rows += s.estimate(ctx, d, e)
	}
	return rows * int64(len(entries)) / int64(len(sample))
}

func (s *source) estimate(ctx context.Context, d *decoder, e entry) int64 {
	const usualRatio, sampleSize = 5, 64 << 10
	files := s.opener(d, s.store)
	in, release, err := s.store.open(ctx, e, files.held)
	if err != nil {
		return 0
	}
	defer release()
	compression := files.compressionOf(e)
	if compression == codec.Uncompressed {
		return d.EstimateRows(in)
	}
	head, _ := io.ReadAll(io.LimitReader(compression.Decompress(in.Name, in.FromStart()), sampleSize)) // Any part will do.
	rows := d.EstimateRows(inMemory(in.Name, head))
	if len(head) < sampleSize {
		return rows
	}
	return rows * max(e.size*usualRatio/sampleSize, 1)
}

func inMemory(name string, content []byte) codec.Input {
	return codec.FileInput(name, bytes.NewReader(content), int64(len(content)))
}

func (s *source) Open(scan connector.Scan) ([]connector.Split, error) {
	return s.openEach(scan, func(r *read, e entry, narrowed *fileScan) connector.Split {
		return r.whole(context.Background(), e, narrowed, e.path)
	})
}

func (s *source) openEach(scan connector.Scan, open func(*read, entry, *fileScan) connector.Split) ([]connector.Split, error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if scan.Cancelled != nil {
		defer wait.CancelOn(scan.Cancelled(), cancel)()
	}
	return (&read{source: s, store: s.store, scan: scan}).openEach(ctx, open)
}

// HasFixedMorsels holds of files whose row groups or record batches are the morsels. It must come after Open.
func (s *source) HasFixedMorsels() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.decoder != nil && format.IsColumnar(s.decoder.format)
}
