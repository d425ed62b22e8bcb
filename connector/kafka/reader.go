package kafka

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/wait"
)

const (
	// surveyInterval is how often a read looks for new partitions.
	surveyInterval = 2 * time.Second
	// surveyor stands for the supervising goroutine where the others go by their brokers' ids.
	surveyor = -1
)

// reader is one read of a source. One goroutine keeps track of the partitions and their leaders, and one for each leader fetches.
//
// It sends the fetch requests itself, as the client's consumer does not say how far it has come past
// aborted or compacted records. A batch query needs that to know that it is at its end.
type reader struct {
	*source
	scan    connector.Scan
	watcher connector.Watcher // Nil in a read that ends.
	decoder *decoder

	ctx      context.Context
	cancel   context.CancelFunc
	tasks    sync.WaitGroup
	client   *kgo.Client   // Set by the first survey that can read the certificates.
	isStale  chan struct{} // Asks for a survey.
	fetchers map[int32]chan struct{}

	mutex      sync.Mutex // Also guards fetchers, and the partitions' fields.
	partitions []*partition
	announced  int // How many of them Splits has given.
	closed     int
	failure    error // Ends the read.
	troubles   map[int32]error
	troubledAt time.Time
	changed    chan struct{} // Closed and replaced whenever a split's Next might answer otherwise.
}

func (s *source) newReader(scan connector.Scan, watcher connector.Watcher) *reader {
	r := &reader{
		source: s, scan: scan, watcher: watcher, decoder: s.newDecoder(scan),
		isStale: make(chan struct{}, 1), fetchers: map[int32]chan struct{}{}, troubles: map[int32]error{}, changed: make(chan struct{}),
	}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	return r
}

func (r *reader) isBounded() bool { return r.watcher == nil }

func (r *reader) Splits() (splits []connector.Split, err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, p := range r.partitions[r.announced:] {
		splits = append(splits, p)
	}
	if r.announced = len(r.partitions); r.isBounded() {
		return splits, nil // They report any failure, and their caller has to close them.
	}
	return splits, r.failure
}

func (r *reader) Close() {
	r.cancel()
	r.tasks.Wait()
	if r.client != nil {
		r.client.Close()
	}
}

// update makes a change under the lock, and tells whoever reads the splits.
func (r *reader) update(change func()) {
	r.mutex.Lock()
	change()
	close(r.changed)
	r.changed = make(chan struct{})
	r.mutex.Unlock()
	if r.watcher != nil {
		r.watcher.Wake()
	}
}

// report notes how a goroutine's last attempt went. A read that ends has only so much patience.
func (r *reader) report(who int32, err error) {
	if r.ctx.Err() != nil {
		return
	}
	isPermanent := connector.IsPermanent(err)
	r.mutex.Lock()
	if err != nil && len(r.troubles) == 0 {
		r.troubledAt = time.Now()
	}
	wasTroubled := r.troubles[who] != nil
	if delete(r.troubles, who); err != nil {
		r.troubles[who] = r.translate(err)
	}
	if r.watcher != nil && !isPermanent && (err != nil || wasTroubled) {
		r.watcher.Report(cmp.Or(slices.Collect(maps.Values(r.troubles))...))
	}
	isOver := isPermanent || err != nil && r.isBounded() && time.Since(r.troubledAt) > patience/2
	r.mutex.Unlock()
	if isOver {
		r.update(func() { r.failure = cmp.Or(r.failure, r.translate(err)) })
		r.cancel()
	}
}

// surveyFirst is the survey for which a batch query waits.
func (r *reader) surveyFirst() error {
	if r.scan.Cancelled != nil {
		defer wait.CancelOn(r.scan.Cancelled(), r.cancel)()
	}
	var backoff connector.Backoff
	for deadline := time.Now().Add(patience / 2); ; {
		err := r.survey()
		if err == nil || r.ctx.Err() != nil {
			return r.ctx.Err()
		}
		if !kerr.IsRetriable(err) || time.Now().After(deadline) || !backoff.Wait(r.ctx) {
			return r.translate(err)
		}
	}
}

func (r *reader) supervise() {
	var backoff connector.Backoff
	for r.ctx.Err() == nil {
		err := r.survey()
		if r.report(surveyor, err); err != nil {
			backoff.Wait(r.ctx)
			continue
		}
		backoff.Reset()
		select {
		case <-time.After(surveyInterval):
		case <-r.isStale:
		case <-r.ctx.Done():
		}
	}
}

// survey finds the partitions that are new, and who leads each. Only one goroutine at a time runs it.
func (r *reader) survey() (err error) {
	if r.client == nil {
		if r.client, err = r.newClient(); err != nil {
			return err
		}
	}
	topics, err := describe(r.ctx, r.client, r.topics)
	if err != nil {
		return err
	}
	known := map[string]*partition{}
	for _, p := range r.partitions {
		known[p.name] = p
	}
	var found []*partition
	leaders := map[*partition]leader{}
	for _, topic := range topics {
		for _, described := range topic.Partitions {
			p := known[partitionName(*topic.Topic, described.Partition)]
			if p == nil && r.isBounded() && len(known) > 0 {
				continue
			} else if p == nil {
				p = r.newPartition(topic, described.Partition)
				found = append(found, p)
			} else if err := p.checkTopic(topic.TopicID); err != nil {
				return err
			}
			if leaders[p] = (leader{described.Leader, described.LeaderEpoch}); described.Leader < 0 {
				err = kerr.LeaderNotAvailable
			}
		}
	}
	slices.SortFunc(found, func(a, b *partition) int {
		return cmp.Or(cmp.Compare(a.topic, b.topic), cmp.Compare(a.number, b.number))
	})
	if placeErr := r.place(found); placeErr != nil {
		found, err = nil, placeErr
	}
	r.update(func() {
		r.partitions = append(r.partitions, found...)
		for p, now := range leaders {
			p.leader = now
			if id := now.id; id >= 0 && r.fetchers[id] == nil {
				nudge := make(chan struct{}, 1)
				r.fetchers[id] = nudge
				r.tasks.Go(func() { r.fetchFrom(id, nudge) })
			}
		}
		for _, nudge := range r.fetchers {
			wait.Wake(nudge)
		}
	})
	return err
}

// place sets where new partitions start, and where they now end.
func (r *reader) place(found []*partition) error {
	if len(found) == 0 {
		return nil
	}
	if len(r.partitions) == 0 {
		if err := restore(found, r.scan.Offsets); err != nil {
			return err
		}
	} else {
		for _, p := range found {
			p.original = r.partitions[slices.IndexFunc(r.partitions, func(old *partition) bool { return old.topic == p.topic })].original
		}
	}
	ends, err := r.listOffsets(found, func(*partition) int64 { return latest })
	if err != nil {
		return err
	}
	starts, err := r.listOffsets(found, r.startOf)
	if err != nil {
		return err
	}
	for _, p := range found {
		if p.end = ends[p.name]; p.next < 0 {
			if p.next = starts[p.name]; p.next < 0 { // No record is as late as the time.
				p.next = p.end
			}
		}
		p.enqueue(nil, p.next) // So that a checkpoint has the start, even if no record comes.
	}
	return nil
}

// startOf returns the time at which to start a partition that has no offset yet.
func (r *reader) startOf(p *partition) int64 {
	switch {
	case p.number >= p.original, r.isBounded() && r.start == latest:
		return earliest
	case r.scan.SkipsHistory:
		return latest
	}
	return r.start
}

func (r *reader) isolation() int8 {
	if r.readsAborted {
		return 0
	}
	return 1
}

// listOffsets returns, by name, the offset of each partition's first record from a time on, or -1.
func (r *reader) listOffsets(partitions []*partition, timeOf func(*partition) int64) (map[string]int64, error) {
	ctx, cancel := context.WithTimeout(r.ctx, patience)
	defer cancel()
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = r.isolation()
	for i, p := range partitions {
		if i == 0 || p.topic != partitions[i-1].topic {
			request.Topics = append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: p.topic})
		}
		topic, asked := &request.Topics[len(request.Topics)-1], kmsg.NewListOffsetsRequestTopicPartition()
		asked.Partition, asked.Timestamp = p.number, timeOf(p)
		topic.Partitions = append(topic.Partitions, asked)
	}
	response, err := request.RequestWith(ctx, r.client)
	if err != nil {
		return nil, err
	}
	offsets := map[string]int64{}
	for _, topic := range response.Topics {
		for _, answer := range topic.Partitions {
			if err := kerr.ErrorForCode(answer.ErrorCode); err != nil {
				return nil, err
			}
			offsets[partitionName(topic.Topic, answer.Partition)] = answer.Offset
		}
	}
	if len(offsets) != len(partitions) {
		return nil, kerr.UnknownTopicOrPartition
	}
	return offsets, nil
}
