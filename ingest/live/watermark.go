package live

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/gamaydb/gamay/ingest/stream"
)

// watermark is the latest moment such that every message which the partition held then has been stored. It uses this
// server's clock alone, since producers stamp messages as they please. A consumer that stalls, stops or falls behind
// need not notice: its watermark simply ages.
type watermark struct {
	mu sync.Mutex
	at time.Time // zero if there is no such moment
	// Those messages end at this offset, in the segment with this sequence number.
	sequence int
	offset   stream.Offset
}

func (w *watermark) raise(to time.Time, sequence int, offset stream.Offset) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if to.After(w.at) {
		w.at, w.sequence, w.offset = to, sequence, offset
	}
}

// retract forgets a watermark that rests on the rows of a segment, since some of them are being dropped.
func (w *watermark) retract(sequence int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.sequence == sequence {
		w.at = time.Time{}
	}
}

// watermarkFor returns the watermark, or zero if it may rest on rows that queries do not see. A segment can be committed
// short of where this replica had read, and a broker that asks for a later tail may know of that first.
// The caller holds Table.mu.
func (p *partition) watermarkFor(tail Tail) (at time.Time, awaitsRecord bool) {
	p.watermark.mu.Lock()
	at, sequence, offset := p.watermark.at, p.watermark.sequence, p.watermark.offset
	p.watermark.mu.Unlock()
	i := p.from(sequence)
	if i == len(p.replicas) || p.replicas[i].sequence != sequence {
		return time.Time{}, false
	}
	switch s := &p.replicas[i].segment; {
	case !s.Closed && sequence < tail.From:
		return time.Time{}, true
	case s.Closed && stream.CompareOffsets(s.End, offset.String()) < 0:
		return time.Time{}, false
	}
	return at, false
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
func (t *Table) Lagging(ctx context.Context, tail Tail, limit time.Duration) *Lagging {
	lagging, pushedUpTo := t.lagging(tail, limit)
	if pushedUpTo != "" {
		end, err := t.StreamEnd(ctx, tail.Partition)
		if err == nil && end.String() == pushedUpTo {
			return nil
		}
	}
	return lagging
}

// lagging also returns the position in a push log, whose end is at hand to show that nothing waits.
func (t *Table) lagging(tail Tail, limit time.Duration) (_ *Lagging, pushedUpTo string) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	partition := tail.Partition
	p, pushed := t.partitions[partition], t.spec.Config.Pushed()
	if p == nil {
		return &Lagging{Cause: fmt.Sprintf("partition %d of %s is not read", partition, t.name), Transient: true}, ""
	}
	at, awaitsRecord := p.watermarkFor(tail)
	age, known := time.Since(at), !at.IsZero()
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
	return &Lagging{cause, starting || awaitsRecord}, pushedUpTo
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
