package object

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

const (
	partSize = 16 << 20
	maxParts = 10_000
	// MaxCopy is the size of the largest object that Copy takes.
	MaxCopy = 5 << 30
)

// Upload is an object being written. Readers see none of it until Commit, and then all of it.
type Upload struct {
	client  *Client
	ctx     context.Context
	path    string
	pending []byte
	id      string // Empty while the object fits in one request.
	parts   []minio.CompletePart
}

// Create starts an object that will replace whatever is at a URL. End it with Commit or Abort.
func (c *Client) Create(ctx context.Context, path string) *Upload {
	return &Upload{client: c, ctx: ctx, path: path}
}

// Write adds bytes to the object.
func (u *Upload) Write(p []byte) (n int, err error) {
	for n < len(p) {
		if len(u.pending) == partSize {
			if err := u.sendPart(); err != nil {
				return n, err
			}
		}
		room := min(len(p)-n, partSize-len(u.pending))
		u.pending, n = append(u.pending, p[n:n+room]...), n+room
	}
	return n, nil
}

func (u *Upload) request(send func(ctx context.Context, core *minio.Core, bucket, key string) error) error {
	c := u.client
	return c.retry(u.ctx, "write", u.path, func(ctx context.Context) error { return send(ctx, c.core, c.bucket, c.keyOf(u.path)) })
}

// checksum lets the store check the bytes, in the one way that every store knows.
func (u *Upload) checksum() string {
	sum := md5.Sum(u.pending)
	return base64.StdEncoding.EncodeToString(sum[:])
}

func (u *Upload) sendPart() error {
	if len(u.parts) == maxParts {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "%q would be larger than the limit of %d GB", u.path, maxParts*partSize>>30)
	}
	return u.request(func(ctx context.Context, core *minio.Core, bucket, key string) (err error) {
		if u.id == "" {
			if u.id, err = core.NewMultipartUpload(ctx, bucket, key, minio.PutObjectOptions{}); err != nil {
				return err
			}
		}
		number, options := len(u.parts)+1, minio.PutObjectPartOptions{Md5Base64: u.checksum(), DisableContentSha256: true}
		part, err := core.PutObjectPart(ctx, bucket, key, u.id, number, bytes.NewReader(u.pending), int64(len(u.pending)), options)
		if err == nil {
			// A failed attempt may still be reading the buffer, so it is not used again.
			u.parts, u.pending = append(u.parts, minio.CompletePart{PartNumber: number, ETag: part.ETag}), nil
		}
		return err
	})
}

// Commit puts the object in place.
func (u *Upload) Commit() error {
	if u.id == "" {
		return u.request(func(ctx context.Context, core *minio.Core, bucket, key string) error {
			options := minio.PutObjectOptions{DisableContentSha256: true}
			_, err := core.PutObject(ctx, bucket, key, bytes.NewReader(u.pending), int64(len(u.pending)), u.checksum(), "", options)
			return err
		})
	}
	if err := u.sendPart(); err != nil {
		return err
	}
	return u.request(func(ctx context.Context, core *minio.Core, bucket, key string) error {
		_, err := core.CompleteMultipartUpload(ctx, bucket, key, u.id, u.parts, minio.PutObjectOptions{})
		if err == nil {
			u.id = ""
		}
		return err
	})
}

// Abort discards the parts that were sent, if the store can be reached. After Commit it does nothing, so it may be deferred.
func (u *Upload) Abort() {
	if u.id == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(u.ctx), 5*time.Second)
	defer cancel()
	_ = u.client.core.AbortMultipartUpload(ctx, u.client.bucket, u.client.keyOf(u.path), u.id)
	u.id = ""
}

// Copy has the store copy an object, in one step.
func (c *Client) Copy(ctx context.Context, from, to string) error {
	return c.retry(ctx, "write", to, func(ctx context.Context) error {
		source := minio.CopySrcOptions{Bucket: c.bucket, Object: c.keyOf(from)}
		_, err := c.core.Client.CopyObject(ctx, minio.CopyDestOptions{Bucket: c.bucket, Object: c.keyOf(to)}, source)
		return err
	})
}

// Remove deletes an object, if it is there.
func (c *Client) Remove(ctx context.Context, path string) error {
	return c.retry(ctx, "remove", path, func(ctx context.Context) error {
		if err := c.core.RemoveObject(ctx, c.bucket, c.keyOf(path), minio.RemoveObjectOptions{}); !isAboutObject(err) {
			return err
		}
		return nil
	})
}
