package pubsub_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/pubsub/v2/pstest"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/flowsql/flowsql/internal/enginetest"
	"github.com/flowsql/flowsql/internal/testenv"
)

const topic, subscription = "projects/p/topics/events", "projects/p/subscriptions/events"

var must = enginetest.Must

// fake is Google's fake service, with a topic and its subscription, behind a relay that can be cut.
type fake struct {
	*pstest.Server
	t       *testing.T
	address string
	ahead   atomic.Int64 // How far its clock has been moved.
	// refusal, if it is set, sees each request to publish, acknowledge or renew, and may fail it.
	refusal atomic.Pointer[func(request any) error]

	mutex  sync.Mutex
	isDown bool
	conns  []net.Conn
}

type reactor struct {
	*fake
	reply any
}

func (r reactor) React(request any) (handled bool, reply any, err error) {
	if refuse := r.refusal.Load(); refuse != nil {
		err = (*refuse)(request)
	}
	return err != nil, r.reply, err
}

func start(t *testing.T) *fake {
	f := &fake{t: t}
	f.Server = pstest.NewServerWithAddress("127.0.0.1:0",
		pstest.ServerReactorOption{FuncName: "Publish", Reactor: reactor{f, &pubsubpb.PublishResponse{}}},
		pstest.ServerReactorOption{FuncName: "Acknowledge", Reactor: reactor{f, &emptypb.Empty{}}},
		pstest.ServerReactorOption{FuncName: "ModifyAckDeadline", Reactor: reactor{f, &emptypb.Empty{}}})
	f.SetTimeNowFunc(func() time.Time { return time.Now().Add(time.Duration(f.ahead.Load())) })
	_, err := f.GServer.CreateTopic(t.Context(), &pubsubpb.Topic{Name: topic})
	must(t, err)
	_, err = f.GServer.CreateSubscription(t.Context(), &pubsubpb.Subscription{Name: subscription, Topic: topic, AckDeadlineSeconds: 10})
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	f.address = listener.Addr().String()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			f.relay(conn)
		}
	}()
	t.Cleanup(func() {
		f.setDown(true)
		must(t, errors.Join(listener.Close(), f.Close()))
	})
	return f
}

func (f *fake) relay(client net.Conn) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if !f.isDown {
		if server, err := net.Dial("tcp", f.Addr); err == nil {
			f.conns = append(f.conns, client, server)
			pass := func(to, from net.Conn) {
				_, _ = io.Copy(to, from)
				_ = to.Close()
			}
			go pass(client, server)
			go pass(server, client)
			return
		}
	}
	_ = client.Close()
}

func (f *fake) setDown(isDown bool) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for _, conn := range f.conns {
		_ = conn.Close()
	}
	f.isDown, f.conns = isDown, nil
}

func (f *fake) refuse(judge func(request any) error) { f.refusal.Store(&judge) }

// with returns a WITH clause, which always names the fake as its endpoint.
func (f *fake) with(options ...string) string {
	return " WITH (connector = 'pubsub', endpoint = '" + f.address + "', project = 'p', " + strings.Join(options, ", ") + ") "
}

func (f *fake) source(options ...string) string {
	return f.with(append(options, "subscription = 'events'")...)
}

func (f *fake) sink(options ...string) string { return f.with(append(options, "topic = 'events'")...) }

func (f *fake) send(data string, attributes map[string]string) string {
	return f.Publish(topic, []byte(data), attributes)
}

func (f *fake) acknowledged() (count int) {
	for _, m := range f.Messages() {
		count += min(m.Acks, 1)
	}
	return count
}

// awaitAcknowledged lets leases run out meanwhile, as those must that were on a connection when it was cut.
func (f *fake) awaitAcknowledged(want int) {
	f.t.Helper()
	testenv.Await(f.t, 50*time.Millisecond, time.Minute, func() error {
		if got := f.acknowledged(); got != want {
			f.ahead.Add(int64(time.Second))
			return fmt.Errorf("%d messages are acknowledged, want %d", got, want)
		}
		return nil
	})
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
