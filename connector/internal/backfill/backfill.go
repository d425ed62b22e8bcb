// Package backfill joins two sources into one stream: a history, and then a live source that it may overlap.
//
// One event time divides them, so that no row comes twice. The live partitions are held back until the
// history has been read, and none of their rows is behind the watermark that the history leaves.
// A source is as safe for concurrent use as its two sides are.
package backfill

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/pgtext"
)

// prefix starts the options of the history, and the names of its splits.
const prefix = "backfill."

// IsWanted reports whether any option speaks of a history.
func IsWanted(options *connector.Options) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(options.Values())), func(name string) bool { return strings.HasPrefix(name, prefix) })
}

type source struct {
	// history is made for each use, since its files may be gone once every query has read them.
	history func(ctx context.Context, isNew bool) (connector.Source, error)
	live    connector.Source
	column  int // Of the event time.
	until   int64
}

// follower is a source whose live side does not end.
type follower struct{ *source }

// New returns the stream of a definition, given what makes each side.
func New(ctx context.Context, d connector.Definition, newSource func(context.Context, connector.Definition) (connector.Source, error)) (connector.Source, error) {
	past, present := map[string]string{}, map[string]string{}
	for name, value := range d.Options.Values() {
		if own, isPast := strings.CutPrefix(name, prefix); isPast {
			past[own] = value
		} else {
			present[name] = value
		}
	}
	until, isGiven := past["until"]
	if delete(past, "until"); !isGiven || d.EventTime == "" {
		return nil, connector.Errorf(connector.BadOption, "a backfill needs a stream with a WATERMARK, and the option backfill.until").
			WithHint("Rows with an event time before backfill.until come from the history, and the others from the live source.")
	}
	s := &source{}
	var err error
	d.Options = connector.NewOptions(present)
	if s.live, err = newSource(ctx, d); err != nil {
		return nil, err
	}
	s.history = func(ctx context.Context, isNew bool) (connector.Source, error) {
		d := d
		d.Options, d.Columns, d.IsStream, d.IsNew = connector.NewOptions(past), s.live.Columns(), false, isNew
		return newSource(ctx, d)
	}
	if d.IsNew {
		if err := s.check(ctx); err != nil {
			return nil, err
		}
	}
	if err := s.divide(d.EventTime, until); err != nil {
		return nil, err
	}
	if _, follows := s.live.(connector.Follower); follows {
		return follower{s}, nil
	}
	return s, nil
}

func (s *source) check(ctx context.Context) error {
	history, err := s.history(ctx, true)
	if err != nil {
		return connector.Describe(err).In("the options that start with %s", prefix)
	}
	for _, side := range []connector.Source{history, s.live} {
		if _, isMirror := side.(connector.Mirror); isMirror {
			return connector.Errorf(connector.NotSupported, "a backfill of a source that is kept as a stored copy is not supported")
		}
	}
	return nil
}

func (s *source) divide(eventTime, until string) error {
	columns := s.Columns()
	if s.column = slices.IndexFunc(columns, func(f vector.Field) bool { return f.Name == eventTime && f.Type.Kind.IsTimestamp() }); s.column < 0 {
		return connector.Errorf(connector.BadOption, "the watermark's column %q is not a timestamp of the stream", eventTime)
	}
	value := vector.NewBuilder(columns[s.column].Type)
	if err := pgtext.NewParser(columns[s.column].Type, time.UTC)([]byte(until), value); err != nil {
		return connector.Errorf(connector.BadOption, "backfill.until: %s", connector.Describe(err).Message)
	}
	s.until = vector.At[int64](value.Vector(), 0)
	return nil
}

func (s *source) Columns() []vector.Field { return s.live.Columns() }

func (s *source) EstimateRows() int64 {
	history, err := s.history(context.Background(), false)
	if err != nil {
		return s.live.EstimateRows()
	}
	return history.EstimateRows() + s.live.EstimateRows()
}

// side returns the scan of one side, and what turns its splits into the stream's.
func (s *source) side(scan connector.Scan, isPast bool) (connector.Scan, func([]connector.Split) []connector.Split) {
	cut := divider{until: s.until, isPast: isPast, width: len(scan.Columns)}
	if cut.column = slices.Index(scan.Columns, s.column); cut.column < 0 {
		cut.column, scan.Columns = len(scan.Columns), append(slices.Clip(scan.Columns), s.column)
	}
	if all := scan.Offsets; all != nil {
		scan.Offsets = map[string][]byte{}
		for name, offset := range all {
			if own, isHistory := strings.CutPrefix(name, prefix); isHistory == isPast {
				scan.Offsets[own] = offset
			}
		}
	}
	return scan, func(splits []connector.Split) []connector.Split {
		divided := make([]connector.Split, len(splits))
		for i, whole := range splits {
			divided[i] = &split{Split: whole, divider: cut}
		}
		return divided
	}
}

func (s *source) open(of connector.Source, scan connector.Scan, isPast bool) ([]connector.Split, error) {
	scan, divide := s.side(scan, isPast)
	splits, err := of.Open(scan)
	return divide(splits), err
}

func (s *source) Open(scan connector.Scan) ([]connector.Split, error) {
	history, err := s.history(context.Background(), false)
	if err != nil {
		return nil, err
	}
	past, err := s.open(history, scan, true)
	if err != nil {
		return nil, err
	}
	present, err := s.open(s.live, scan, false)
	if err != nil {
		closeAll(past)
		return nil, err
	}
	return append(past, present...), nil
}

func closeAll(splits []connector.Split) {
	for _, s := range splits {
		_ = s.Close() // It was never read.
	}
}
