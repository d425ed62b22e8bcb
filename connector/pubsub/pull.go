package pubsub

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	api "cloud.google.com/go/pubsub/v2/apiv1"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/format/message"
)

const (
	// The service stops sending while this much is not acknowledged.
	maxOutstandingMessages, maxOutstandingBytes = 20_000, 64 << 20
	// A lease is short, so that the messages of a process that has died soon come again.
	leaseSeconds  = 20
	renewInterval = 5 * time.Second
	// idsPerRequest keeps a request under the service's 512 kB.
	idsPerRequest = 1000
	// repliesAhead bounds the read-ahead even from an emulator, which has no flow control.
	repliesAhead = 1024
)

// run is one call of Run.
type run struct {
	*source
	client *api.SubscriptionAdminClient
	to     connector.Copy
	decode message.Decoder

	mutex  sync.Mutex
	leased []string // The ack ids of the messages that have come and are not yet committed, oldest first.
}

// Run has no offset: the subscription knows what has been acknowledged.
func (s *source) Run(ctx context.Context, _ []byte, to connector.Copy) error {
	client, err := s.connect()
	if err != nil {
		return err
	}
	defer func() { _ = client.Close() }()
	r := &run{source: s, client: client, to: to, decode: s.newDecoder()}
	for {
		if err := r.session(ctx); !errors.Is(err, errRecycled) {
			return err
		}
	}
}

// errRecycled stands for the service's ending of a stream that has worked for a while, which is routine.
var errRecycled = errors.New("the streaming pull has ended")

func (r *run) session(ctx context.Context) error {
	defer r.giveBack()
	// A stream says nothing until there are messages. A pull that does not wait shows at once whether all is well,
	// and its commit ends the wait of CREATE, or an earlier run's trouble.
	probing, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	first, err := r.client.Pull(probing, &pubsubpb.PullRequest{Subscription: r.name, MaxMessages: 1, ReturnImmediately: true}) //nolint:staticcheck // It is discouraged only for polling.
	if err != nil {
		return r.translate(err)
	}
	r.lease(first.ReceivedMessages)

	streaming, stop := context.WithCancel(ctx)
	group, streaming := errgroup.WithContext(streaming)
	replies := make(chan []*pubsubpb.ReceivedMessage, repliesAhead)
	replies <- first.ReceivedMessages
	group.Go(func() error { return r.receive(streaming, group, replies) })
	err = r.commitAll(ctx, replies)
	stop()
	return cmp.Or(err, group.Wait())
}

// commitAll gives one commit to the replies that are waiting.
func (r *run) commitAll(ctx context.Context, replies <-chan []*pubsubpb.ReceivedMessage) error {
	for received := range replies {
		for len(replies) > 0 && len(received) < maxOutstandingMessages/2 { // The other half arrives meanwhile.
			received = append(received, <-replies...)
		}
		if err := r.commit(ctx, received); err != nil {
			return err
		}
	}
	return nil
}

// receive closes replies when it returns, which is only with an error.
func (r *run) receive(ctx context.Context, group *errgroup.Group, replies chan<- []*pubsubpb.ReceivedMessage) error {
	defer close(replies)
	opened := time.Now()
	stream, err := r.client.StreamingPull(ctx)
	if err != nil {
		return r.translate(err)
	}
	group.Go(func() error { return r.keepAlive(ctx, stream) })
	for {
		reply, err := stream.Recv()
		if err != nil {
			if (errors.Is(err, io.EOF) || status.Code(err) == codes.Unavailable) && time.Since(opened) > renewInterval {
				return errRecycled
			}
			return r.translate(err)
		}
		r.lease(reply.ReceivedMessages)
		select {
		case replies <- reply.ReceivedMessages:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// keepAlive opens the stream, keeps it from being closed as idle, and renews the leases, however long a commit takes.
func (r *run) keepAlive(ctx context.Context, stream pubsubpb.Subscriber_StreamingPullClient) error {
	request := &pubsubpb.StreamingPullRequest{
		Subscription: r.name, StreamAckDeadlineSeconds: leaseSeconds, MaxOutstandingMessages: maxOutstandingMessages, MaxOutstandingBytes: maxOutstandingBytes,
	}
	for due := time.Tick(renewInterval); ; request = (&pubsubpb.StreamingPullRequest{}) {
		if err := stream.Send(request); err != nil && !errors.Is(err, io.EOF) { // After that, Recv has the cause.
			return r.translate(err)
		}
		select {
		case <-due:
			r.setLeases(ctx, leaseSeconds)
		case <-ctx.Done():
			return nil
		}
	}
}

func (r *run) lease(received []*pubsubpb.ReceivedMessage) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, m := range received {
		r.leased = append(r.leased, m.AckId)
	}
}

// setLeases may fail unseen: a message whose lease runs out comes again, and is dropped by its id if it is stored by then.
func (r *run) setLeases(ctx context.Context, seconds int32) {
	r.mutex.Lock()
	ids := r.leased
	r.mutex.Unlock()
	_ = inRequests(ctx, ids, func(ctx context.Context, ids []string) error {
		return r.client.ModifyAckDeadline(ctx, &pubsubpb.ModifyAckDeadlineRequest{Subscription: r.name, AckIds: ids, AckDeadlineSeconds: seconds})
	})
}

// giveBack ends the leases, so that the next reader need not wait for them.
func (r *run) giveBack() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	r.setLeases(ctx, 0)
	r.leased = nil
}

// commit stores the oldest of the leased messages, and only then acknowledges them.
func (r *run) commit(ctx context.Context, received []*pubsubpb.ReceivedMessage) error {
	messages := make([]*pubsubpb.PubsubMessage, len(received))
	for i, m := range received {
		messages[i] = m.Message
	}
	if err := r.add(r.to, r.decode, messages); err != nil {
		return err
	}
	if err := r.to.Commit(nil); err != nil {
		return err
	}
	r.mutex.Lock()
	ids := r.leased[:len(received)]
	r.leased = r.leased[len(received):]
	r.mutex.Unlock()
	return r.translate(inRequests(ctx, ids, func(ctx context.Context, ids []string) error {
		err := r.client.Acknowledge(ctx, &pubsubpb.AcknowledgeRequest{Subscription: r.name, AckIds: ids})
		if status.Code(err) == codes.InvalidArgument { // So an exactly-once subscription says that a lease had run out.
			return nil
		}
		return err
	}))
}

func inRequests(ctx context.Context, ids []string, send func(context.Context, []string) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var group errgroup.Group
	for some := range slices.Chunk(ids, idsPerRequest) {
		group.Go(func() error { return send(ctx, some) })
	}
	return group.Wait()
}
