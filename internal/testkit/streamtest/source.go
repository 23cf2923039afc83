// Package streamtest holds a stream in memory, for tests of code that consumes one. It can do what
// real streams do to their readers: leave gaps, expire messages, fail, end partitions and be recreated.
package streamtest

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/gamaydb/gamay/ingest/stream"
)

const (
	batchSize    = 100
	fetchTimeout = 100 * time.Millisecond
)

// A Source is a stream in memory. Its offsets are plain numbers from 0, like Kafka's.
type Source struct {
	mu         sync.Mutex
	partitions []*partition
	generation int
	failure    error
	changed    chan struct{} // closed and replaced at every change
}

type partition struct {
	parents    []int
	messages   []stream.Message
	start, end uint64
	ended      bool
}

// New returns a stream of empty partitions, numbered from 0.
func New(partitions int) *Source {
	s := &Source{changed: make(chan struct{})}
	for range partitions {
		s.AddPartition()
	}
	return s
}

func (s *Source) change(apply func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	apply()
	close(s.changed)
	s.changed = make(chan struct{})
}

// AddPartition adds an empty partition and returns its ID.
func (s *Source) AddPartition(parents ...int) (id int) {
	s.change(func() {
		id = len(s.partitions)
		s.partitions = append(s.partitions, &partition{parents: parents})
	})
	return id
}

// Produce appends one message for each value, stamped with the present time.
func (s *Source) Produce(partition int, values ...string) {
	messages := make([]stream.Message, len(values))
	for i, value := range values {
		messages[i] = stream.Message{Value: []byte(value), Timestamp: time.Now().UnixMilli()}
	}
	s.Append(partition, messages...)
}

// Append appends messages as they are, apart from their offsets.
func (s *Source) Append(partition int, messages ...stream.Message) {
	s.change(func() {
		p := s.partitions[partition]
		for _, m := range messages {
			m.Offset, m.Next = stream.Offset1(p.end), stream.Offset1(p.end+1)
			p.messages = append(p.messages, m)
			p.end++
		}
	})
}

// Skip uses up n offsets, as transaction markers and compaction do.
func (s *Source) Skip(partition int, n uint64) { s.change(func() { s.partitions[partition].end += n }) }

// Expire deletes the offsets below the one given, as retention does.
func (s *Source) Expire(partition int, below uint64) {
	s.change(func() {
		p := s.partitions[partition]
		p.messages, p.start, p.end = p.from(below), max(p.start, below), max(p.end, below)
	})
}

// End closes a partition, as a split or merge of shards does.
func (s *Source) End(partition int) { s.change(func() { s.partitions[partition].ended = true }) }

// Recreate empties every partition and gives it a new fingerprint.
func (s *Source) Recreate() {
	s.change(func() {
		s.generation++
		for _, p := range s.partitions {
			*p = partition{}
		}
	})
}

// Fail makes every call on the source and its readers return err, until Fail(nil).
func (s *Source) Fail(err error) { s.change(func() { s.failure = err }) }

func (s *Source) fingerprint() string { return "generation-" + strconv.Itoa(s.generation) }

func (s *Source) partition(id int) (*partition, error) {
	if s.failure != nil {
		return nil, s.failure
	}
	if id < 0 || id >= len(s.partitions) {
		return nil, fmt.Errorf("the stream has no partition %d", id)
	}
	return s.partitions[id], nil
}

func (p *partition) from(offset uint64) []stream.Message {
	_, rest := stream.Batch{Messages: p.messages, Next: stream.Offset1(p.end)}.Cut(stream.Offset1(offset))
	return rest.Messages
}

// Partitions implements stream.Source.
func (s *Source) Partitions(context.Context) ([]stream.Partition, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure != nil {
		return nil, s.failure
	}
	list := make([]stream.Partition, len(s.partitions))
	for id, p := range s.partitions {
		list[id] = stream.Partition{ID: id, Parents: p.parents, Fingerprint: s.fingerprint()}
	}
	return list, nil
}

// Locate implements stream.Source.
func (s *Source) Locate(_ context.Context, partition int, start stream.Start) (stream.Offset, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p, err := s.partition(partition)
	if err != nil {
		return stream.Offset{}, err
	}
	if start.IsSmallest() {
		return stream.Offset1(p.start), nil
	}
	if t, ok := start.Instant(); ok {
		if i := slices.IndexFunc(p.messages, func(m stream.Message) bool { return m.Timestamp >= t.UnixMilli() }); i >= 0 {
			return p.messages[i].Offset, nil
		}
	}
	return stream.Offset1(p.end), nil
}

// Open implements stream.Source.
func (s *Source) Open(_ context.Context, partition int, from stream.Offset, fingerprint string) (stream.Reader, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, err := s.partition(partition); err != nil {
		return nil, err
	}
	if fingerprint == "" {
		fingerprint = s.fingerprint()
	}
	position, _, _ := from.Parts()
	return &reader{source: s, partition: partition, position: position, fingerprint: fingerprint}, nil
}

// Close does nothing, so one Source can outlive the nodes that a test starts and stops.
func (s *Source) Close() error { return nil }

type reader struct {
	source      *Source
	partition   int
	position    uint64
	fingerprint string
	started     bool
}

func (r *reader) Read(ctx context.Context) (stream.Batch, error) {
	timeout := time.After(fetchTimeout)
	for ctx.Err() == nil {
		before := r.position
		batch, changed, err := r.poll()
		if err != nil || r.position != before || batch.Ended || !r.started {
			r.started = true
			return batch, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
		case <-timeout:
			return batch, nil
		}
	}
	return stream.Batch{}, ctx.Err()
}

func (r *reader) poll() (batch stream.Batch, changed <-chan struct{}, err error) {
	s := r.source
	s.mu.Lock()
	defer s.mu.Unlock()
	p, err := s.partition(r.partition)
	if err != nil {
		return batch, nil, err
	}
	if r.fingerprint != s.fingerprint() || r.position > p.end {
		return batch, nil, fmt.Errorf("%w: offset %d of partition %d", stream.ErrReplaced, r.position, r.partition)
	}
	if r.position < p.start {
		batch.Lost = stream.Range{From: stream.Offset1(r.position), To: stream.Offset1(p.start)}
	}
	batch.Messages, batch.Next = p.from(r.position), stream.Offset1(p.end)
	if len(batch.Messages) > batchSize {
		batch, _ = batch.Cut(batch.Messages[batchSize-1].Next)
	}
	batch.Messages = slices.Clone(batch.Messages)
	r.position, _, _ = batch.Next.Parts()
	batch.Ended = p.ended && r.position == p.end
	return batch, s.changed, nil
}

func (r *reader) Close() error { return nil }
