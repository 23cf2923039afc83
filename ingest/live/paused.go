package live

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gamaydb/gamay/ingest/stream"
)

const (
	pausedAtOnce = 8 // partitions that are measured together
	// maxCountingReads bounds the batches that are read to count a backlog. The stream's own estimate covers the rest.
	maxCountingReads = 4
)

// A Resumption is where a partition of a paused table will go on.
type Resumption struct {
	Partition           int
	Offset, Fingerprint string
}

// PausedLag says what waits in a partition of a paused table.
type PausedLag struct {
	Resumption
	End string // the offset that follows the newest message
	// Messages is about how many wait, and Oldest is when the first of them entered the stream, if that is known.
	Messages int64
	Oldest   time.Time
	// Problem says why nothing could be measured.
	Problem error
}

// Delay returns for how long the oldest message has waited.
func (l *PausedLag) Delay() time.Duration {
	if l.Oldest.IsZero() {
		return 0
	}
	return max(time.Since(l.Oldest), 0)
}

// pausedLags holds the latest measurements.
type pausedLags struct {
	mu     sync.Mutex
	latest []PausedLag
}

func (p *pausedLags) load() []PausedLag {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.latest
}

func (p *pausedLags) store(lags []PausedLag) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.latest = lags
}

// MeasurePaused asks the stream how far it has run ahead of some partitions that no consumer reads. The metrics show
// the result until the next call.
func (t *Table) MeasurePaused(ctx context.Context, places []Resumption) []PausedLag {
	known := t.streams.paused.load()
	lags := make([]PausedLag, len(places))
	var measuring errgroup.Group
	measuring.SetLimit(pausedAtOnce)
	for i, place := range places {
		lags[i].Resumption = place
		measuring.Go(func() error {
			lags[i].Problem = t.measure(ctx, &lags[i], known)
			return nil
		})
	}
	_ = measuring.Wait() // each has its own Problem
	t.streams.paused.store(lags)
	return lags
}

// measure fills in lag. It reads messages only if the partition has grown since it was last measured.
func (t *Table) measure(ctx context.Context, lag *PausedLag, known []PausedLag) error {
	source, err := t.streams.source(t.currentSpec())
	if err != nil {
		return err
	}
	end, err := source.Locate(ctx, lag.Partition, stream.Largest())
	if err != nil {
		return err
	}
	lag.End = end.String()
	for _, earlier := range known {
		if earlier.Resumption == lag.Resumption && earlier.End == lag.End && earlier.Problem == nil {
			lag.Messages, lag.Oldest = earlier.Messages, earlier.Oldest
			return nil
		}
	}
	if lag.End == lag.Offset {
		return nil
	}
	return lag.count(ctx, source)
}

// count reads what waits, since offsets are opaque and cannot be subtracted.
func (l *PausedLag) count(ctx context.Context, source stream.Source) error {
	from, err := stream.ParseOffset(l.Offset)
	if err != nil {
		return err
	}
	reader, err := source.Open(ctx, l.Partition, from, l.Fingerprint)
	if err != nil {
		return err
	}
	defer reader.Close()
	var batch stream.Batch
	for range maxCountingReads {
		if batch, err = reader.Read(ctx); err != nil {
			return err
		}
		if l.Messages == 0 && len(batch.Messages) > 0 && batch.Messages[0].Timestamp > 0 {
			l.Oldest = time.UnixMilli(batch.Messages[0].Timestamp)
		}
		l.Messages += int64(len(batch.Messages))
		if batch.Lag == 0 {
			return nil
		}
	}
	l.Messages += max(batch.Lag, 1) // which may be UnknownLag
	return nil
}

// progressOrPaused returns Progress, and an entry for each other partition whose lag was measured during a pause.
func (t *Table) progressOrPaused() []Progress {
	all := t.Progress()
	for _, lag := range t.streams.paused.load() {
		resumed := slices.ContainsFunc(all, func(p Progress) bool { return p.Partition == lag.Partition })
		if !resumed && lag.Problem == nil {
			all = append(all, Progress{Partition: lag.Partition, Lag: lag.Messages, Delay: lag.Delay()})
		}
	}
	return all
}
