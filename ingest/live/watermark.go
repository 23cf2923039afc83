package live

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gamaydb/gamay/ingest/stream"
)

// clockOrigin turns monotonic times into numbers.
var clockOrigin = time.Now()

// watermark is the latest moment such that every message which the partition held then has been stored. It uses this
// server's clock alone, since producers stamp messages as they please. A consumer that stalls, stops or falls behind
// need not notice: its watermark simply ages.
type watermark struct {
	at atomic.Int64 // since clockOrigin, or 0 if there is no such moment yet
}

func (w *watermark) raise(to time.Time) {
	at := int64(to.Sub(clockOrigin))
	if at > w.at.Load() {
		w.at.Store(at)
	}
}

func (w *watermark) age() (age time.Duration, known bool) {
	at := w.at.Load()
	return time.Since(clockOrigin) - time.Duration(at), at != 0
}

// backlog works out a watermark from the lags that one reader reports. A busy partition may never report a lag of 0, so
// each lag is remembered until that many messages have been stored.
type backlog struct {
	asked  time.Time // no request that the reader has yet to answer is older; zero if there is none
	stored int64     // messages so far
	marks  []mark    // oldest first
}

// mark says that what the partition held at a moment is stored once backlog.stored reaches a count.
type mark struct {
	at    time.Time
	count int64
}

// maxMarks bounds the marks of a long backlog.
const maxMarks = 1024

// reading notes the start of a read, and returns its time.
func (b *backlog) reading() time.Time {
	now := time.Now()
	if b.asked.IsZero() {
		b.asked = now
	}
	return now
}

// fetched notes the batch of a read that began at the given time. The batch is dated from before its request, so one
// that a stalled link or a frozen process has held up is not taken for news.
func (b *backlog) fetched(batch stream.Batch, began time.Time) {
	if batch.Lag != stream.UnknownLag {
		if len(b.marks) == maxMarks {
			b.marks = b.marks[:maxMarks-1]
		}
		b.marks = append(b.marks, mark{b.asked, b.stored + int64(len(batch.Messages)) + batch.Lag})
	}
	b.asked = time.Time{}
	if batch.Lag != 0 { // the reader may have asked for the next batch already
		b.asked = began
	}
}

// advance notes that more messages are stored, and returns the moment that this has caught up with, if any.
func (b *backlog) advance(messages int) (reached time.Time) {
	b.stored += int64(messages)
	// A lag counts gaps and transaction markers too, so a later mark can be reached before an earlier one.
	for i, m := range slices.Backward(b.marks) {
		if m.count <= b.stored {
			b.marks = slices.Delete(b.marks, 0, i+1)
			return m.at
		}
	}
	return reached
}

// Lagging says why queries may lack messages of a partition.
type Lagging struct {
	Cause string
	// Transient says that a consumer is just starting, and may catch up at any moment.
	Transient bool
}

// Lagging returns nil if a snapshot taken after the call has all that the partition held limit ago.
func (t *Table) Lagging(ctx context.Context, partition int, limit time.Duration) *Lagging {
	lagging, pushedUpTo := t.lagging(partition, limit)
	if pushedUpTo != "" {
		end, err := t.StreamEnd(ctx, partition)
		if err == nil && end.String() == pushedUpTo {
			return nil
		}
	}
	return lagging
}

// lagging also returns the position in a push log, whose end is at hand to show that nothing waits.
func (t *Table) lagging(partition int, limit time.Duration) (_ *Lagging, pushedUpTo string) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	p, pushed := t.partitions[partition], t.spec.Config.Pushed()
	if p == nil {
		return &Lagging{Cause: fmt.Sprintf("partition %d of %s is not read", partition, t.name), Transient: true}, ""
	}
	age, known := p.watermark.age()
	if known && age <= limit {
		return nil, ""
	}
	r, problem := p.consuming(), p.problem()
	if pushed {
		// No link can stall, and a full log holds its writers back, so only a consumer that is in trouble, or has
		// just started, is behind for long.
		if known && problem == nil || r == nil {
			return nil, ""
		}
		pushedUpTo = p.progress.describe(r.segment.Stream.Start).Offset
	}
	cause := fmt.Sprintf("partition %d of %s has not caught up with its stream", partition, t.name)
	if known {
		cause += fmt.Sprintf(" for %v", age.Round(100*time.Millisecond))
	}
	if problem != nil {
		return &Lagging{Cause: cause + ": " + problem.Error()}, pushedUpTo
	}
	starting := r != nil && (r.state.consumption == catchingUp || time.Since(r.segment.Created) < startTime)
	return &Lagging{cause, starting}, pushedUpTo
}

// startTime is how long a new segment's consumer may take to connect and read.
const startTime = 2 * time.Second

// StreamPartitions asks the table's stream which partitions it has.
func (t *Table) StreamPartitions(ctx context.Context) ([]stream.Partition, error) {
	source, err := t.streams.source(t.currentSpec())
	if err != nil {
		return nil, err
	}
	return source.Partitions(ctx)
}
