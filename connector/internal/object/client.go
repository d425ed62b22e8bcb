// Package object lists, reads and writes the objects of a store that speaks the protocol of S3.
// It names them by URLs such as s3://bucket/key, and its errors quote no secret.
//
// A Client is safe for concurrent use. An Upload belongs to one goroutine.
package object

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/internal/sqlerr"
)

// OptionNames are the options that NewClient reads.
var OptionNames = []string{"endpoint", "region", "access_key_id", "secret_access_key", "session_token"}

// Client reaches one bucket.
type Client struct {
	core   *minio.Core
	bucket string
	root   string      // The bucket's URL, with a slash after it.
	report func(error) // Nil if it gives up after a few tries.
	// insists has it try again after a refusal too.
	insists bool
}

// IsURL reports whether a path is in object storage.
func IsURL(path string) bool {
	return strings.HasPrefix(path, "s3://") || strings.HasPrefix(path, "gs://")
}

// Clients share their connections, since a client lives no longer than its statement.
var transport = sync.OnceValues(func() (*http.Transport, error) { return minio.DefaultTransport(true) })

// NewClient returns the client for the bucket of a URL, without asking the store anything.
// Credentials come from the options or the environment alone, never from a metadata service.
func NewClient(path string, options *connector.Options) (*Client, error) {
	scheme, rest, _ := strings.Cut(path, "://")
	bucket, _, _ := strings.Cut(rest, "/")
	if strings.ContainsAny(bucket, ":@") || s3utils.CheckValidBucketName(bucket) != nil { // It may hold a password.
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the URL does not start with the name of a bucket").
			WithHint("Write %s://bucket/key. The host goes in the option endpoint, and keys in access_key_id and secret_access_key.", scheme)
	}
	endpoint := options.String("endpoint", "")
	if scheme == "s3" {
		endpoint = cmp.Or(endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"))
	}
	region := options.String("region", cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")))
	switch {
	case endpoint != "":
		region = cmp.Or(region, "us-east-1")
	case scheme == "gs":
		endpoint, region = "storage.googleapis.com", options.String("region", "auto")
	default:
		endpoint = "s3.amazonaws.com" // Without a region, the bucket is asked for its own.
	}
	address, err := parseEndpoint(endpoint)
	if err != nil {
		return nil, err
	}
	keys, err := credentialsFrom(options)
	if err != nil {
		return nil, err
	}
	shared, err := transport()
	if err != nil {
		return nil, sqlerr.New(sqlerr.IOError, "could not set up TLS: %v", err)
	}
	// The second try is for being sent on to another region. Client.retry does the rest.
	core, err := minio.NewCore(address.Host, &minio.Options{Creds: keys, Secure: address.Scheme == "https", Region: region, Transport: shared, MaxRetries: 2})
	if err != nil {
		return nil, errEndpoint()
	}
	return &Client{core: core, bucket: bucket, root: scheme + "://" + bucket + "/"}, nil
}

func parseEndpoint(endpoint string) (*url.URL, error) {
	if !strings.Contains(endpoint, "://") {
		endpoint = "https://" + endpoint
	}
	address, err := url.Parse(strings.TrimSuffix(endpoint, "/"))
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.User != nil || address.Path != "" || address.RawQuery != "" {
		return nil, errEndpoint()
	}
	return address, nil
}

func errEndpoint() error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "the endpoint is not the address of a host").WithHint("Give one such as 'http://localhost:9000'.")
}

func credentialsFrom(options *connector.Options) (*credentials.Credentials, error) {
	id, secret, token := options.String("access_key_id", ""), options.String("secret_access_key", ""), options.String("session_token", "")
	if !options.Has("access_key_id") && !options.Has("secret_access_key") && !options.Has("session_token") {
		id, secret, token = os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY"), os.Getenv("AWS_SESSION_TOKEN")
	}
	if (id == "") != (secret == "") || id == "" && token != "" {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "object storage needs both an access key's ID and its secret, or neither").
			WithHint("Give the options access_key_id and secret_access_key, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.")
	}
	return credentials.NewStaticV4(id, secret, token), nil // With neither it is anonymous.
}

// Root returns the URL of the bucket, with a slash after it.
func (c *Client) Root() string { return c.root }

func (c *Client) keyOf(path string) string { return path[min(len(c.root), len(path)):] }

// Patient returns a client that tries again until its context ends, unless an object is gone.
// It reports each failure, and nil once one has passed.
func (c *Client) Patient(report func(error)) *Client {
	patient := c.Outlasting(report)
	patient.insists = true
	return patient
}

// Outlasting is Patient only with a store that is down or slow. A refusal is final.
func (c *Client) Outlasting(report func(error)) *Client {
	outlasting := *c
	outlasting.report = report
	return &outlasting
}

const (
	attempts       = 5
	attemptTimeout = 2 * time.Minute
)

// retry makes a request until it succeeds, or more tries are of no use.
func (c *Client) retry(ctx context.Context, action, path string, request func(context.Context) error) error {
	var backoff connector.Backoff
	for attempt := 1; ; attempt++ {
		limited, cancel := context.WithTimeout(ctx, attemptTimeout)
		err := request(limited)
		if cancel(); err == nil {
			if attempt > 1 && c.report != nil {
				c.report(nil)
			}
			return nil
		}
		failure := translate(err, action, path)
		if ctx.Err() == nil {
			if !c.insists && failure.Code != sqlerr.ConnectionFailure || c.report == nil && attempt == attempts || isAboutObject(err) {
				return failure
			}
			if c.report != nil {
				c.report(failure)
			}
		}
		if !backoff.Wait(ctx) {
			return sqlerr.From(context.Canceled)
		}
	}
}

// isAboutObject recognizes a store's answer that an object is missing, or is not the version that was asked for.
func isAboutObject(err error) bool {
	answer, _ := errors.AsType[minio.ErrorResponse](err)
	return answer.Code == minio.NoSuchKey || answer.StatusCode == http.StatusPreconditionFailed
}

// translate gives an error of the client's a SQLSTATE.
func translate(err error, action, path string) *sqlerr.Error {
	failure := func(code sqlerr.Code, cause any) *sqlerr.Error {
		return sqlerr.New(code, "could not %s %q: %v", action, path, cause)
	}
	answer, isAnswer := errors.AsType[minio.ErrorResponse](err)
	if !isAnswer {
		if transit, ok := errors.AsType[*url.Error](err); ok {
			err = transit.Err
		}
		return failure(sqlerr.ConnectionFailure, err)
	}
	// A store's own message may repeat the request, with its token, so only the code is shown.
	cause := "the store answered " + cmp.Or(answer.Code, http.StatusText(answer.StatusCode))
	switch status := answer.StatusCode; {
	case status == http.StatusNotFound:
		return failure(sqlerr.UndefinedFile, cause)
	case status == http.StatusPreconditionFailed:
		return failure(sqlerr.IOError, "it was replaced while it was being read")
	case status == http.StatusForbidden, status == http.StatusUnauthorized:
		return failure(sqlerr.InsufficientPrivilege, cause).
			WithHint("Check the options access_key_id and secret_access_key, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.")
	case status >= 500, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout, answer.Code == "RequestTimeout", answer.Code == minio.InternalError:
		return failure(sqlerr.ConnectionFailure, cause)
	case answer.Region != "":
		return failure(sqlerr.IOError, cause).WithHint("The bucket is in the region %s.", answer.Region)
	}
	return failure(sqlerr.IOError, cause)
}
