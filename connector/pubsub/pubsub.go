// Package pubsub reads a subscription of Google Pub/Sub as a stream, and publishes a query's rows to a topic.
//
// It calls the service through Google's generated client. The hand-written one above that gives messages one at
// a time, on goroutines that lose their order, and retries out of sight; here batches stay whole and failures are reported.
// Sources and sinks are immutable, and each run or writer has a connection of its own.
package pubsub

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net"
	"strings"
	"time"

	"google.golang.org/api/option"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"

	"github.com/flowsql/flowsql/connector"
)

// Connector is the connector "pubsub".
var Connector = connector.Connector{Source: newSource, Sink: newSink}

// patience bounds every call but the streaming pull.
const patience = 30 * time.Second

// resource is a subscription or a topic, and the way to it.
type resource struct {
	name            string // In full: projects/PROJECT/topics/TOPIC, say.
	endpoint        string
	credentialsFile string
	files           connector.Files
}

// newResource takes the option that names it, "subscription" or "topic". It leaves any fault in the options.
func newResource(d connector.Definition, kind string) resource {
	o := d.Options
	r := resource{name: o.Required(kind, "orders"), endpoint: o.String("endpoint", ""), credentialsFile: o.String("credentials_file", ""), files: d.Files}
	if o.Has("project") && strings.HasPrefix(r.name, "projects/") {
		o.Fail(connector.Errorf(connector.BadOption, "the %s's name already has a project", kind).WithHint("Leave out the option project."))
	} else if !strings.HasPrefix(r.name, "projects/") {
		r.name = "projects/" + o.Required("project", "my-project") + "/" + kind + "s/" + r.name
	}
	if _, _, err := net.SplitHostPort(r.endpoint); o.Has("endpoint") && (err != nil || strings.ContainsAny(r.endpoint, "/@")) {
		o.Fail(connector.Errorf(connector.BadOption, "endpoint requires an emulator's host and port").WithHint("Give one such as 'localhost:8085'."))
	}
	if o.Has("credentials_file") && (o.Has("endpoint") || r.credentialsFile == "") {
		o.Fail(connector.Errorf(connector.BadOption, "credentials_file requires a path, and no endpoint").WithHint("An endpoint is an emulator, which takes no credentials."))
	}
	return r
}

// connect makes a client with one of Google's constructors. That does not yet reach the service.
func connect[Client any](r resource, newClient func(context.Context, ...option.ClientOption) (*Client, error)) (*Client, error) {
	// With keepalives on, a connection whose pings go unanswered is closed.
	pings := grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 5 * time.Minute})
	options := []option.ClientOption{option.WithTelemetryDisabled(), option.WithGRPCDialOption(pings)}
	switch {
	case r.endpoint != "":
		conn, err := grpc.NewClient("passthrough:///"+r.endpoint, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy(), pings,
			grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)))
		if err != nil {
			return nil, r.translate(err)
		}
		options = append(options, option.WithGRPCConn(conn), option.WithoutAuthentication())
	case r.credentialsFile != "":
		credentials, err := r.readCredentials()
		if err != nil {
			return nil, err
		}
		options = append(options, credentials)
	}
	client, err := newClient(context.Background(), options...) // Tokens are renewed under this context.
	if err != nil {
		return nil, connector.Errorf(connector.Denied, "there are no credentials for Pub/Sub: %v", err).WithHint("Give a service account's key in the option credentials_file.")
	}
	return client, nil
}

// readCredentials refuses the other kinds, which may name programs to run and files to read.
func (r resource) readCredentials() (option.ClientOption, error) {
	text, err := connector.ReadFile(r.files, r.credentialsFile)
	if err != nil {
		return nil, err
	}
	var head struct{ Type string }
	if json.Unmarshal(text, &head) == nil {
		switch head.Type {
		case "service_account":
			return option.WithAuthCredentialsJSON(option.ServiceAccount, text), nil
		case "authorized_user":
			return option.WithAuthCredentialsJSON(option.AuthorizedUser, text), nil
		}
	}
	return nil, connector.Errorf(connector.BadOption, "%q is not the JSON key of a service account or a user", r.credentialsFile).
		WithHint("For other credentials, leave the option out and set GOOGLE_APPLICATION_CREDENTIALS.")
}

// translate gives an error of the client's, or nil, a SQLSTATE.
func (r resource) translate(err error) error {
	if _, isOurs := errors.AsType[*connector.Error](err); isOurs || err == nil {
		return err
	}
	switch s := status.Convert(err); s.Code() {
	case codes.NotFound:
		return connector.Errorf(connector.NotFound, "Pub/Sub has no %s", r.name).WithHint("Create it there first.")
	case codes.PermissionDenied, codes.Unauthenticated:
		return connector.Errorf(connector.Denied, "Pub/Sub denies access to %s: %s", r.name, s.Message())
	case codes.InvalidArgument, codes.FailedPrecondition:
		return connector.Errorf(connector.NotReady, "Pub/Sub refuses a request to %s: %s", r.name, s.Message())
	default:
		return connector.Errorf(connector.Unreachable, "Pub/Sub cannot be reached: %s", s.Message())
	}
}

// checkExists looks the resource up, and closes the client. It is no fault that a mere subscriber or publisher may not.
func (r resource) checkExists(ctx context.Context, client io.Closer, lookUp func(context.Context) error) error {
	defer func() { _ = client.Close() }()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := lookUp(ctx); status.Code(err) != codes.PermissionDenied {
		return r.translate(err)
	}
	return nil
}
