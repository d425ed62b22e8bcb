package object

import (
	"context"
	"io"
	"net/http"

	"github.com/minio/minio-go/v7"
)

// Info is one version of an object.
type Info struct {
	URL  string
	Size int64
	ETag string
}

// Stat returns the object at a URL, if there is one.
func (c *Client) Stat(ctx context.Context, path string) (info Info, exists bool, err error) {
	err = c.retry(ctx, "open", path, func(ctx context.Context) error {
		found, err := c.core.StatObject(ctx, c.bucket, c.keyOf(path), minio.StatObjectOptions{})
		if info, exists = (Info{path, found.Size, found.ETag}), err == nil; isAboutObject(err) {
			return nil
		}
		return err
	})
	return info, exists, err
}

// List returns the objects whose URLs start with a prefix.
func (c *Client) List(ctx context.Context, prefix string) (objects []Info, err error) {
	for isDone := false; !isDone && err == nil; {
		// A long listing gets a new round of attempts, and of time, as long as it makes headway.
		err = c.retry(ctx, "list", prefix, func(ctx context.Context) error {
			before := len(objects)
			options := minio.ListObjectsOptions{Prefix: c.keyOf(prefix), Recursive: true, FetchOwner: new(false)}
			if before > 0 {
				options.StartAfter = c.keyOf(objects[before-1].URL)
			}
			for found := range c.core.ListObjectsIter(ctx, c.bucket, options) {
				if found.Err != nil {
					return unlessAdvanced(found.Err, len(objects) > before)
				}
				objects = append(objects, Info{c.root + found.Key, found.Size, found.ETag})
			}
			isDone = ctx.Err() == nil // The listing just stops when its context ends.
			return unlessAdvanced(ctx.Err(), len(objects) > before)
		})
	}
	return objects, err
}

func unlessAdvanced(err error, hasAdvanced bool) error {
	if hasAdvanced {
		return nil
	}
	return err
}

// Reader returns the bytes of that version of an object. Each read is a request, and fails if the object has been replaced.
func (c *Client) Reader(ctx context.Context, info Info) io.ReaderAt { return &reader{c, ctx, info} }

type reader struct {
	client *Client
	ctx    context.Context
	Info
}

func (r *reader) ReadAt(p []byte, offset int64) (n int, err error) {
	wanted := int(min(int64(len(p)), max(r.Size-offset, 0)))
	for n < wanted && err == nil {
		err = r.client.retry(r.ctx, "read", r.URL, func(ctx context.Context) error {
			got, err := r.fetch(ctx, p[n:wanted], offset+int64(n))
			n += got
			return unlessAdvanced(err, got > 0)
		})
	}
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (r *reader) fetch(ctx context.Context, p []byte, offset int64) (int, error) {
	var options minio.GetObjectOptions
	if err := options.SetRange(offset, offset+int64(len(p))-1); err != nil {
		return 0, err
	}
	if r.ETag != "" {
		options.Set("If-Match", `"`+r.ETag+`"`)
	}
	body, found, header, err := r.client.core.GetObject(ctx, r.client.bucket, r.client.keyOf(r.URL), options)
	if err != nil {
		return 0, err
	}
	defer func() { _ = body.Close() }() // It is only read.
	// Not every store heeds the condition, or the range.
	if r.ETag != "" && found.ETag != r.ETag {
		return 0, minio.ErrorResponse{StatusCode: http.StatusPreconditionFailed}
	}
	if header.Get("Content-Range") == "" {
		if _, err := io.CopyN(io.Discard, body, offset); err != nil {
			return 0, err
		}
	}
	return io.ReadFull(body, p)
}
