package file

import (
	"context"
	"strings"

	"github.com/flowsql/flowsql/connector/internal/object"
)

// bucketDirectory is the objects whose URLs start with a prefix.
type bucketDirectory struct {
	client *object.Client
	prefix string // Ends in a slash.
}

func (bucketDirectory) ready(bool) error { return nil }

func (d bucketDirectory) names(ctx context.Context, prefixes ...string) (names []string, err error) {
	for _, prefix := range prefixes {
		objects, err := d.client.List(ctx, d.prefix+prefix)
		if err != nil {
			return nil, err
		}
		for _, info := range objects {
			names = append(names, strings.TrimPrefix(info.URL, d.prefix))
		}
	}
	return names, nil
}

func (d bucketDirectory) create(ctx context.Context, name string) (Output, error) {
	return d.client.Create(ctx, d.prefix+name), nil
}

// rename copies and then removes. The new object appears in one step, and a repeat
// leaves it alone, since a follower would take a second copy with another ETag for new rows.
func (d bucketDirectory) rename(ctx context.Context, from, to string) error {
	_, exists, err := d.client.Stat(ctx, d.prefix+to)
	if err == nil && !exists {
		err = d.client.Copy(ctx, d.prefix+from, d.prefix+to)
	}
	if err != nil {
		return err
	}
	return d.remove(ctx, from)
}

func (d bucketDirectory) remove(ctx context.Context, name string) error {
	return d.client.Remove(ctx, d.prefix+name)
}

func (bucketDirectory) sync() error { return nil }
