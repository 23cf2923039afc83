// Package pulsar reads Apache Pulsar through a Reader, so it leaves no subscription behind, and the
// topic's retention decides how far back it can read.
//
// An offset is a message's ledger, entry and index in the entry's batch. The position after a message
// is the next index, whether or not the batch has one, so every position names an entry that was there.
package pulsar

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/crypto"
	"github.com/apache/pulsar-client-go/pulsar/log"

	"github.com/gamaydb/gamay/ingest/stream"
	"github.com/gamaydb/gamay/internal/secret"
)

// origin lies before every message. It is also what a broker gives as the end of a topic that holds none.
var origin = stream.Offset3(0, 0, 0)

func offsetOf(id pulsar.MessageID) stream.Offset {
	return stream.Offset3(uint64(id.LedgerID()), uint64(id.EntryID()), uint32(max(id.BatchIdx(), 0)))
}

func ledgerOf(offset stream.Offset) uint64 {
	ledger, _, _ := offset.Parts()
	return ledger
}

func offsetAfter(id pulsar.MessageID) stream.Offset {
	if id.LedgerID() < 0 || id.EntryID() < 0 {
		return origin
	}
	return stream.Offset3(uint64(id.LedgerID()), uint64(id.EntryID()), uint32(max(id.BatchIdx(), 0))+1)
}

type source struct {
	config config

	subscriptions sync.Map // by name, for the client's log
	left          sync.Map // each partition's progress when its last reader closed, for the one that follows it

	mu     sync.Mutex
	client pulsar.Client // made on first use, since OAuth connects
	closed bool
}

// Open returns the topic, partitioned or plain, that the settings describe.
func Open(settings map[string]string) (stream.Source, error) {
	config, err := parseConfig(settings)
	if err != nil {
		return nil, err
	}
	return &source{config: config}, nil
}

// await runs a call of the client, which takes no context. A result that comes too late goes to discard.
func await[T any](ctx context.Context, call func() (T, error), discard func(T)) (value T, err error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result)
	go func() {
		value, err := call()
		select {
		case done <- result{value, err}:
		case <-ctx.Done():
			if err == nil && discard != nil {
				discard(value)
			}
		}
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-ctx.Done():
		return value, ctx.Err()
	}
}

// topics returns the client, and the name of each partition.
func (s *source) topics() (client pulsar.Client, names []string, err error) {
	s.mu.Lock()
	if s.closed {
		err = errors.New("the source is closed")
	} else if s.client == nil {
		handler := clientLog{next: secret.InLog(slog.Default()).Handler(), subscriptions: &s.subscriptions}
		s.client, err = s.config.newClient(log.NewLoggerWithSlog(slog.New(handler)))
	}
	client = s.client
	s.mu.Unlock()
	if err == nil {
		names, err = client.TopicPartitions(s.config.Topic)
	}
	return client, names, err
}

func (s *source) Partitions(ctx context.Context) ([]stream.Partition, error) {
	return await(ctx, func() ([]stream.Partition, error) {
		_, names, err := s.topics()
		if err != nil {
			return nil, fmt.Errorf("pulsar topic %s: %w", s.config.Topic, err)
		}
		partitions := make([]stream.Partition, len(names))
		for id := range partitions {
			partitions[id].ID = id
		}
		return partitions, nil
	}, nil)
}

// topic returns the client, and the name of a partition.
func (s *source) topic(partition int) (pulsar.Client, string, error) {
	client, names, err := s.topics()
	if err != nil {
		return nil, "", err
	}
	if partition < 0 || partition >= len(names) {
		return nil, "", fmt.Errorf("the topic has %d partitions", len(names))
	}
	return client, names[partition], nil
}

// openReader opens the client's reader at the first message of the entry that from lies in.
func (s *source) openReader(partition int, from stream.Offset, name string) (pulsar.Reader, error) {
	client, topic, err := s.topic(partition)
	if err != nil {
		return nil, err
	}
	start := pulsar.EarliestMessageID()
	if ledger, entry, _ := from.Parts(); from != origin {
		start = pulsar.NewMessageID(int64(ledger), int64(entry), 0, int32(partition))
	}
	return client.CreateReader(pulsar.ReaderOptions{
		Topic: topic, StartMessageID: start, SubscriptionName: name,
		StartMessageIDInclusive: from != origin, // if set, HasNext is true even after a seek past the end
		// Or the client would skip an encrypted message.
		Decryption: &pulsar.MessageDecryptionInfo{ConsumerCryptoFailureAction: crypto.ConsumerCryptoFailureActionConsume},
	})
}

func (s *source) Locate(ctx context.Context, partition int, start stream.Start) (stream.Offset, error) {
	offset, err := await(ctx, func() (stream.Offset, error) {
		subscription, err := s.openReader(partition, origin, subscriptionName())
		if err != nil {
			return origin, err
		}
		defer subscription.Close()
		ctx, cancel := context.WithTimeout(ctx, s.config.ConnectTimeout)
		defer cancel()
		offset, err := locate(ctx, subscription, start)
		if err == nil && offset == origin {
			return s.endOfEmptyTopic(partition)
		}
		return offset, err
	}, nil)
	return offset, s.errorAt(partition, err)
}

func locate(ctx context.Context, subscription pulsar.Reader, start stream.Start) (stream.Offset, error) {
	last, err := subscription.GetLastMessageID()
	if err != nil {
		return origin, err
	}
	end := offsetAfter(last)
	instant, timed := start.Instant()
	if end == origin || !timed && !start.IsSmallest() {
		return end, nil
	}
	if timed {
		return locateInstant(ctx, subscription, instant, end)
	}
	first, err := subscription.Next(ctx)
	if err != nil {
		return origin, err
	}
	return stream.Offset3(uint64(first.ID().LedgerID()), 0, 0), nil // retention deletes whole ledgers
}

func locateInstant(ctx context.Context, subscription pulsar.Reader, instant time.Time, end stream.Offset) (stream.Offset, error) {
	if err := subscription.SeekByTime(instant); err != nil {
		return origin, err
	}
	for subscription.HasNext() {
		m, err := subscription.Next(ctx)
		if err != nil {
			return origin, err
		}
		if m.PublishTime().UnixMilli() >= instant.UnixMilli() {
			return offsetOf(m.ID()), nil
		}
	}
	_, err := subscription.GetLastMessageID() // HasNext is also false when it could not ask
	return end, err
}

func (s *source) Open(_ context.Context, partition int, from stream.Offset, _ string) (stream.Reader, error) {
	if from != stream.Offset3(from.Parts()) {
		return nil, s.errorAt(partition, fmt.Errorf("%w: %v is not a Pulsar offset", stream.ErrReplaced, from))
	}
	r := &reader{source: s, partition: partition, progress: progress{position: from}, gaps: map[stream.Offset]stream.Offset{}}
	if left, ok := s.left.Load(partition); ok && left.(progress).position == from {
		r.progress = left.(progress)
	}
	return r, nil
}

func (s *source) errorAt(partition int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("pulsar topic %s, partition %d: %w", s.config.Topic, partition, err)
}

func (s *source) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.client != nil && !s.closed {
		s.client.Close()
	}
	s.closed = true
	return nil
}
