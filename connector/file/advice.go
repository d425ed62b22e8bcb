package file

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/codec"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// isBare reports whether a definition is just a path in FROM, which has no place for options or columns.
func isBare(d connector.Definition) bool {
	return d.IsNew && d.ID == "" && d.Columns == nil && len(d.Options.Values()) == 1
}

var asksForDefinition = regexp.MustCompile(`(?i)\boption\b|\bdeclare\b|\w = `)

// adviseDefinition tells the reader of a bare path where to put what a hint asks for.
func adviseDefinition(err error) error {
	if e, ok := errors.AsType[*sqlerr.Error](err); ok && asksForDefinition.MatchString(e.Hint) {
		return e.WithHint("%s A path in FROM takes no options or columns: use CREATE TABLE t [(columns)] WITH (path = '...', option = ...), and query t.", e.Hint)
	}
	return err
}

// bareMorsel is a morsel of a bare path.
type bareMorsel struct{ connector.Morsel }

func (m bareMorsel) Decode() (connector.Chunk, error) {
	chunk, err := m.Morsel.Decode()
	return chunk, adviseDefinition(err)
}

// Doubt returns a notice of what is allowed in a new definition but may be a slip, or nil. It leaves errors to the reads.
func (s *source) Doubt(ctx context.Context) *sqlerr.Error {
	if base, isMissing := s.missingBase(); isMissing {
		return sqlerr.New(sqlerr.SuccessfulCompletion, "%q does not exist yet", base).WithHint("The stream will wait for it. If it should be there, check the path.")
	}
	if s.inferred || s.decoder == nil || s.decoder.format != "json" {
		return nil
	}
	entries, err := s.list(ctx, s.store)
	if err != nil || len(entries) == 0 {
		return nil
	}
	files := s.opener(s.decoder, s.store)
	if s.missingKey(s.glance(ctx, files, entries[0]), entries) == nil {
		return nil
	}
	found, err := s.infer(ctx, s.decoder, files, entries)
	if err != nil {
		return nil
	}
	return s.missingKey(found, entries)
}

// glance returns the columns of a file's first few rows, if it can. They mostly have every key, and cost far less than a whole sample.
func (s *source) glance(ctx context.Context, files opener, e entry) []vector.Field {
	const size = 8 << 10
	in, release, err := files.open(ctx, e)
	if err != nil {
		return nil
	}
	defer release()
	head, _ := io.ReadAll(io.LimitReader(in.FromStart(), size)) // Any part will do.
	found, _ := s.decoder.Infer([]codec.Input{inMemory(in.Name, head)})
	return found
}

// missingKey returns a notice of the first declared column that neither the rows nor the folders name, or nil.
func (s *source) missingKey(found []vector.Field, entries []entry) *sqlerr.Error {
	keys := append(codec.Names(found), folderKeys(entries)...)
	for _, name := range codec.Names(s.columns) {
		if !slices.ContainsFunc(keys, func(key string) bool { return strings.EqualFold(key, name) }) {
			return sqlerr.New(sqlerr.SuccessfulCompletion, "none of the first rows has the key %q", name).
				WithHint("The column is NULL wherever its key is missing. Check its name.").Suggest(name, keys)
		}
	}
	return nil
}

// base returns what the path has before any wildcard.
func (s *source) base() string {
	if !hasWildcard(s.pattern) {
		return s.pattern
	}
	base, _, _ := parseGlob(s.pattern) // The pattern has been checked.
	return base
}

// missingBase returns the base of a followed path on disk, and whether that is not there.
func (s *source) missingBase() (base string, isMissing bool) {
	d, isDisk := s.store.(disk)
	if base = s.base(); !isDisk || base == "" {
		return "", false
	}
	name, err := d.resolve(base)
	if err == nil {
		_, err = d.tree.Stat(name)
	}
	return base, s.follows && errors.Is(err, fs.ErrNotExist)
}
