// Package kafka reads Apache Kafka, by partition and offset, with no consumer group.
//
// It stands on kafka-go's protocol, SASL and codec packages and not on its Reader, which delivers
// transaction markers and aborted records, and skips expired offsets without a word.
package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/segmentio/kafka-go/protocol/listoffsets"

	"github.com/gamaydb/gamay/ingest/stream"
)

// The timestamps that ask ListOffsets for an end of the log.
const (
	latest   = -1
	earliest = -2
)

// uncommitted is the isolation level at which the log ends at its high watermark, open transactions included.
const uncommitted = 0

type source struct {
	config config

	mu   sync.Mutex
	idle map[string]*conn // by address; nil once closed

	// A consumer that fails opens a new reader where the last one stopped. That one must not forget what
	// the last one knew, since an outage is just when a log gets truncated.
	left map[partitionKey]progress
}

type partitionKey struct {
	partition   int
	fingerprint string // as given to Open
}

// Open returns the topic that the settings describe.
func Open(settings map[string]string) (stream.Source, error) {
	config, err := parseConfig(settings)
	if err != nil {
		return nil, err
	}
	return &source{config: config, idle: map[string]*conn{}, left: map[partitionKey]progress{}}, nil
}

func (s *source) Partitions(ctx context.Context) ([]stream.Partition, error) {
	var t topic
	err := retry(ctx, func() (err error) {
		t, err = s.describeTopic(ctx)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("kafka topic %s: %w", s.config.Topic, err)
	}
	var partitions []stream.Partition
	for _, id := range slices.Sorted(maps.Keys(t.leaders)) {
		if s.config.consumes(id) {
			partitions = append(partitions, stream.Partition{ID: id, Fingerprint: t.id.String()})
		}
	}
	if partitions == nil {
		return nil, fmt.Errorf("kafka topic %s: partition.ids names none of its %d partitions", s.config.Topic, len(t.leaders))
	}
	return partitions, nil
}

func (s *source) Locate(ctx context.Context, partition int, start stream.Start) (stream.Offset, error) {
	var offset int64
	err := retry(ctx, func() error {
		t, err := s.describeTopic(ctx)
		if err != nil {
			return err
		}
		leader, err := t.leaderOf(partition)
		if err != nil {
			return err
		}
		return s.withConn(ctx, leader.address, func(c *conn) (err error) {
			offset, err = c.locate(ctx, partition, start)
			return err
		})
	})
	if err != nil {
		return stream.Offset{}, s.errorAt(partition, err)
	}
	return stream.Offset1(uint64(offset)), nil
}

func (c *conn) locate(ctx context.Context, partition int, start stream.Start) (int64, error) {
	if start.IsSmallest() {
		return c.listOffset(ctx, partition, earliest, c.config.isolationLevel())
	}
	// Ask for the end first, or a message that came between the two answers would be skipped.
	end, err := c.listOffset(ctx, partition, latest, c.config.isolationLevel())
	if instant, ok := start.Instant(); ok && err == nil {
		found, err := c.listOffset(ctx, partition, max(instant.UnixMilli(), 0), c.config.isolationLevel())
		if found >= 0 || err != nil {
			return found, err
		}
	}
	return end, err
}

func (c *conn) listOffset(ctx context.Context, partition int, timestamp int64, isolationLevel int8) (int64, error) {
	reply, err := call[*listoffsets.Response](ctx, c, &listoffsets.Request{
		ReplicaID:      -1,
		IsolationLevel: isolationLevel,
		Topics: []listoffsets.RequestTopic{{
			Topic:      c.config.Topic,
			Partitions: []listoffsets.RequestPartition{{Partition: int32(partition), CurrentLeaderEpoch: noEpoch, Timestamp: timestamp}},
		}},
	})
	if err != nil {
		return 0, err
	}
	if len(reply.Topics) != 1 || len(reply.Topics[0].Partitions) != 1 {
		return 0, errMalformed
	}
	answer := reply.Topics[0].Partitions[0]
	return answer.Offset, errorOf(answer.ErrorCode)
}

func (s *source) Open(_ context.Context, partition int, from stream.Offset, fingerprint string) (stream.Reader, error) {
	offset, _, _ := from.Parts()
	if from != stream.Offset1(offset) || int64(offset) < 0 {
		return nil, s.errorAt(partition, fmt.Errorf("%w: %v is not a Kafka offset", stream.ErrReplaced, from))
	}
	key := partitionKey{partition, fingerprint}
	return &reader{
		source:      s,
		key:         key,
		fingerprint: fingerprint,
		progress:    s.resume(key, int64(offset)),
		lag:         stream.UnknownLag,
		unpacker:    unpacker{readCommitted: s.config.readCommitted, aborting: map[int64]bool{}},
	}, nil
}

func (s *source) resume(key partitionKey, offset int64) progress {
	s.mu.Lock()
	defer s.mu.Unlock()
	if left, ok := s.left[key]; ok && left.position.offset == offset {
		return left
	}
	return progress{position: position{offset, noEpoch}}
}

func (s *source) leave(key partitionKey, at progress) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.left[key] = at
}

func (s *source) errorAt(partition int, err error) error {
	return fmt.Errorf("kafka topic %s, partition %d: %w", s.config.Topic, partition, err)
}

// describeTopic asks the first of the configured brokers that answers, beginning with any that we are
// connected to, so that a dead one costs its timeout only once.
func (s *source) describeTopic(ctx context.Context) (t topic, err error) {
	var failures []error
	for _, address := range s.brokersConnectedFirst() {
		err := s.withConn(ctx, address, func(c *conn) (err error) {
			t, err = c.describeTopic(ctx)
			return err
		})
		if _, answered := errors.AsType[brokerError](err); answered || err == nil || ctx.Err() != nil {
			return t, err
		}
		failures = append(failures, err)
	}
	return t, errors.Join(failures...)
}

func (s *source) brokersConnectedFirst() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	others := slices.DeleteFunc(slices.Clone(s.config.brokers), func(address string) bool { return s.idle[address] != nil })
	return append(slices.Collect(maps.Keys(s.idle)), others...)
}

// withConn lends use a connection to a broker, and keeps it for the next caller if all went well.
func (s *source) withConn(ctx context.Context, address string, use func(*conn) error) (err error) {
	s.mu.Lock()
	c := s.idle[address]
	delete(s.idle, address)
	s.mu.Unlock()
	if c == nil {
		if c, err = dial(ctx, &s.config, address); err != nil {
			return err
		}
	}
	err = use(c)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil && s.idle != nil && s.idle[address] == nil {
		s.idle[address] = c
	} else {
		c.Close()
	}
	return err
}

func (s *source) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.idle {
		c.Close()
	}
	s.idle = nil
	return nil
}
