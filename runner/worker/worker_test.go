package worker_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/connector/file"
	"github.com/flowsql/flowsql/exec"
	"github.com/flowsql/flowsql/internal/client"
	"github.com/flowsql/flowsql/internal/enginetest"
	"github.com/flowsql/flowsql/runner"
	"github.com/flowsql/flowsql/runner/worker"
	"github.com/flowsql/flowsql/vector"
)

var must = enginetest.Must

// planned is the flowsql.Runner that only keeps the last job.
type planned struct{ job flowsql.Job }

func (p *planned) Query(job flowsql.Job) (func(context.Context) (*vector.Batch, error), func(), error) {
	p.job = job
	return func(context.Context) (*vector.Batch, error) { return nil, io.EOF }, func() {}, nil
}

func (p *planned) SetSinks(jobs []flowsql.Job) error {
	if len(jobs) > 0 {
		p.job = jobs[0]
	}
	return nil
}

const numbers = "CREATE STREAM numbers (n int) WITH (connector = 'file', path = 'numbers.csv');"

// stagesOf plans the last statement in a directory that has the numbers from 1 to 500.
func stagesOf(t testing.TB, dir, sql string) []runner.Stage {
	t.Helper()
	enginetest.Open(t, flowsql.Options{Files: file.Anywhere(dir)}).Exec("COPY (SELECT generate_series(1, 500) AS n) TO 'numbers.csv' (HEADER)")
	p := &planned{}
	conn, err := client.Embed(flowsql.Options{}, file.Anywhere(dir), client.Options{Runner: p})
	must(t, err)
	must(t, errors.Join(conn.Run(context.Background(), numbers+sql, client.Discard{}), conn.Close()))
	query, err := runner.Prepare(p.job, worker.Fragment{Dir: dir, BatchSize: 1})
	must(t, err)
	return query.Stages
}

func frame(kind worker.Kind, value int64, payload []byte) worker.Frame {
	return worker.Frame{Header: worker.Header{Kind: kind, B: 1, Value: value}, Payload: payload}
}

// call returns the answers, of which the last is the OK.
func call(t *testing.T, s *worker.Session, frames ...worker.Frame) (answers []worker.Frame) {
	t.Helper()
	for _, f := range frames {
		must(t, s.Handle(t.Context(), f, func(answer worker.Frame) error { answers = append(answers, answer); return nil }))
	}
	return answers
}

// TestASinkAcrossCrashes stops a worker after each of its requests in turn, and goes on from the last complete checkpoint.
func TestASinkAcrossCrashes(t *testing.T) {
	// Checkpoint 2 is never completed, and 3 comes while the rows of 2 wait. K completes one without telling the worker yet.
	const script = "T C1 T K1 M1 T C2 T C3 K3 T M3 T C4 K4 M4"
	steps := strings.Fields(script)
	for _, system := range []string{"file", "kafka"} {
		for crashAt := range steps {
			t.Run(fmt.Sprint(system, "/", crashAt), func(t *testing.T) {
				dir, with := t.TempDir(), "(connector = 'file', path = 'out', format = 'json')"
				if system == "kafka" {
					broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "out"))
					must(t, err)
					defer broker.Close()
					with = "(connector = 'kafka', brokers = '" + broker.ListenAddrs()[0] + "', topic = 'out')"
				}
				open := frame(worker.Open, 0, stagesOf(t, dir, "CREATE SINK s WITH "+with+" AS TABLE numbers EMIT AFTER WATERMARK")[0].Fragment)
				s, taken := &worker.Session{}, []worker.Frame(nil)
				var complete []worker.Frame
				call(t, s, open)
				for _, step := range steps[:crashAt+1] {
					switch id := int64(step[len(step)-1] - '0'); step[0] {
					case 'C':
						taken = call(t, s, frame(worker.Checkpoint, id, nil))
					case 'K':
						complete = taken[:len(taken)-1]
					default:
						call(t, s, frame(worker.Kind(step[0]), id, nil))
					}
				}
				defer s.Close() // A crash closes nothing in time.

				next := &worker.Session{}
				defer next.Close()
				for answers := call(t, next, append(complete, open)...); answers[len(answers)-1].A != int32(exec.Done); {
					answers = call(t, next, frame(worker.Step, 0, nil))
				}
				call(t, next, frame(worker.Checkpoint, 9, nil), frame(worker.Commit, 9, nil))
				db := enginetest.Open(t, flowsql.Options{Files: file.Anywhere(dir)})
				db.Exec("CREATE TABLE written (n int) WITH " + with)
				db.Await("SELECT count(*), count(DISTINCT n) FROM written", "500 500")
			})
		}
	}
}

// serve returns the last frame with which a worker answers some.
func serve(t testing.TB, requests []byte) (last worker.Frame) {
	var out bytes.Buffer
	err := worker.Serve(context.Background(), bytes.NewReader(requests), &out, 64<<20)
	for out.Len() > 0 {
		var unreadable error
		last, unreadable = worker.ReadFrame(&out)
		must(t, unreadable)
	}
	if (err != nil) != (last.Kind == worker.Failure) {
		t.Fatalf("the error is %v, and the last frame %q", err, last.Kind)
	}
	return last
}

func encode(frames ...worker.Frame) []byte {
	var wire bytes.Buffer
	for _, f := range frames {
		_ = f.Write(&wire)
	}
	return wire.Bytes()
}

func TestRefusals(t *testing.T) {
	dir := t.TempDir()
	const sink = "CREATE SINK s WITH (connector = 'file', path = 'out') AS SELECT "
	fragment := stagesOf(t, dir, sink+"abs(n) FROM numbers")[0].Fragment
	s := &worker.Session{}
	defer s.Close()
	answers := call(t, s, frame(worker.Open, 0, stagesOf(t, dir, sink+"-n FROM numbers")[0].Fragment), frame(worker.Checkpoint, 1, nil))
	head := answers[slices.IndexFunc(answers, func(f worker.Frame) bool { return f.Kind == worker.Head })]
	newer, _ := json.Marshal(worker.Fragment{Version: worker.Version + 1})
	for cause, requests := range map[string][]byte{
		"speaks version 1":          encode(frame(worker.Verify, 0, newer)),
		"has no function abc":       encode(frame(worker.Verify, 0, bytes.ReplaceAll(fragment, []byte(`"abs"`), []byte(`"abc"`)))),
		"is not expected now":       encode(frame(worker.Step, 0, nil)),
		"savepoint is of another":   encode(head, frame(worker.Open, 0, fragment)),
		"does not read exchange 0":  encode(frame(worker.Open, 0, fragment), frame(worker.Level, 0, nil), frame(worker.Step, 0, nil)),
		"rows cannot be read":       encode(frame(worker.Open, 0, fragment), frame(worker.Rows, 0, []byte("rows")), frame(worker.Step, 0, nil)),
		"unexpected EOF":            encode(frame(worker.Open, 0, fragment))[:100],
		"and may have 1073741824":   bytes.Repeat([]byte{0x7f}, 21),
		"there is no worker 0 of 0": encode(worker.Frame{Header: worker.Header{Kind: worker.Open}, Payload: fragment}),
	} {
		if last := serve(t, requests); last.Kind != worker.Failure || !strings.Contains(last.Problem().Cause.Message, cause) {
			t.Errorf("got %q %s, want %q", last.Kind, last.Payload, cause)
		}
	}
}

// afterAShuffle returns the request that opens a stage, and some that give it rows and a step.
func afterAShuffle(t testing.TB) (open, seed []byte) {
	stages := stagesOf(t, t.TempDir(), "SELECT n % 3, sum(n / 7.0), array_agg(n::text) FROM numbers GROUP BY 1 EMIT CHANGES")
	var sent bytes.Buffer
	must(t, worker.Serve(context.Background(), bytes.NewReader(encode(frame(worker.Open, 0, stages[0].Fragment), frame(worker.Step, 0, nil))), &sent, 0))
	var rows []worker.Frame
	for sent.Len() > 0 {
		if answer, _ := worker.ReadFrame(&sent); answer.Kind == worker.Level || answer.Kind == worker.Rows && len(rows) < 2 {
			rows = append(rows, answer)
		}
	}
	open, seed = encode(frame(worker.Open, 0, stages[1].Fragment)), encode(append(rows, frame(worker.Step, 0, nil))...)
	if last := serve(t, append(open, seed...)); last.Kind != worker.OK || last.B == 0 {
		t.Fatalf("the seed gives no rows: %+v", last)
	}
	return open, seed
}

// No damage to a frame's rows may end the process. Without checksums, some only changes a value.
func TestDamagedRows(t *testing.T) {
	open, seed := afterAShuffle(t)
	rest := bytes.NewReader(seed)
	rows, err := worker.ReadFrame(rest)
	must(t, err)
	refused := 0
	for at := range rows.Payload {
		for _, flip := range []byte{0x40, 0xff} {
			rows.Payload[at] ^= flip
			if serve(t, slices.Concat(open, encode(rows), seed[len(seed)-rest.Len():])).Kind == worker.Failure {
				refused++
			}
			rows.Payload[at] ^= flip
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}

// FuzzRequests gives a stage after a shuffle any frames. It must answer in frames, and end in a Failure if it fails.
func FuzzRequests(f *testing.F) {
	open, seed := afterAShuffle(f)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, requests []byte) {
		for r := bytes.NewReader(requests); ; {
			request, err := worker.ReadFrame(r)
			if err != nil {
				break
			}
			if request.Kind == worker.Step && request.A > 0 {
				t.Skip("it asks the worker to wait")
			}
		}
		serve(t, append(bytes.Clone(open), requests...))
	})
}
