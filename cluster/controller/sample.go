package controller

import (
	"bytes"
	"context"
	"errors"

	"github.com/gamaydb/gamay/ingest"
	"github.com/gamaydb/gamay/ingest/stream"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
)

// What a sample of a stream holds at most.
const (
	sampleMessages = 10_000
	sampleBytes    = 16 << 20
)

// Sample reads the oldest messages of each partition of the stream that a config names. It stores nothing.
func (ts *Tables) Sample(ctx context.Context, table *config.Table) (*ingest.Sample, error) {
	source, err := ts.streams.open(table)
	if err != nil {
		return nil, refusal.Invalid.Wrap(err)
	}
	defer source.Close()
	ctx, cancel := context.WithTimeout(ctx, streamTimeout)
	defer cancel()
	sample := &ingest.Sample{Lookup: ts.streams.lookup}
	partitions, err := source.Partitions(ctx)
	for i := 0; i < len(partitions) && err == nil; i++ {
		share := partitionSample{messages: sampleMessages / len(partitions), bytes: sampleBytes / len(partitions)}
		err = share.read(ctx, source, partitions[i].ID)
		sample.Messages = append(sample.Messages, share.values...)
	}
	if err != nil && (len(sample.Messages) == 0 || !errors.Is(err, context.DeadlineExceeded)) {
		return nil, refusal.Invalid.Errorf("cannot read the stream of table %s: %w", table.Name, err)
	}
	return sample, nil
}

type partitionSample struct {
	messages, bytes int // that there is still room for
	values          [][]byte
}

func (s *partitionSample) read(ctx context.Context, source stream.Source, partition int) error {
	from, err := source.Locate(ctx, partition, stream.Smallest())
	if err != nil {
		return err
	}
	reader, err := source.Open(ctx, partition, from, "")
	if err != nil {
		return err
	}
	defer reader.Close()
	for {
		batch, err := reader.Read(ctx)
		if err != nil || !s.add(batch.Messages) || batch.Lag == 0 || batch.Ended {
			return err
		}
	}
}

// add reports whether there is room for more.
func (s *partitionSample) add(messages []stream.Message) bool {
	for _, m := range messages {
		if m.Value != nil {
			s.values = append(s.values, bytes.Clone(m.Value))
		}
		s.messages--
		s.bytes -= len(m.Value)
		if s.messages <= 0 || s.bytes <= 0 {
			return false
		}
	}
	return true
}
