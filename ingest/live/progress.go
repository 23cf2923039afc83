package live

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gamaydb/gamay/ingest/stream"
)

const maxLosses = 16

// Progress describes how a partition's open segment is being filled.
type Progress struct {
	Segment   string
	Partition int
	Rows      int
	Running   bool   // messages are being read, rather than a commit or an earlier segment awaited
	Offset    string // the next to read
	// Lag is about how many messages wait, and Delay is the age of the last one read if any do, or if none can be read.
	Lag   int64
	Delay time.Duration
	// Consumed is when a message was last read.
	Consumed time.Time
	// Losses lists the latest ranges that expired before they were read.
	Losses []stream.Range
	// Problem says what holds back this segment, or an earlier one of the partition, or else what it is warned of.
	Problem error

	earlierWait, permitWait time.Duration
}

// progress is what a partition's consumers tell of their work.
type progress struct {
	freshness atomic.Int64 // written, in milliseconds, for queries

	mu       sync.Mutex
	known    Progress
	offset   *stream.Offset
	caughtUp bool      // at some time
	written  time.Time // when the last message that was read entered the stream
}

func (p *progress) edit(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
}

func (p *progress) waited(earlier, permit time.Duration) {
	p.edit(func() { p.known.earlierWait, p.known.permitWait = earlier, permit })
}

func (p *progress) started(at stream.Offset) {
	p.edit(func() { p.known.Running, p.offset = true, &at })
}

func (p *progress) stopped() { p.edit(func() { p.known.Running = false }) }

func (p *progress) lost(r stream.Range) {
	p.edit(func() { p.known.Losses = append(p.known.Losses[max(len(p.known.Losses)+1-maxLosses, 0):], r) })
}

func (p *progress) advanced(to stream.Offset, read []stream.Message, lag int64) {
	p.edit(func() {
		p.caughtUp = p.caughtUp || lag == 0
		*p.offset, p.known.Lag, p.known.Running = to, lag, true
		if len(read) > 0 {
			p.known.Consumed = time.Now()
			p.written = p.known.Consumed
			if read[len(read)-1].Timestamp > 0 {
				p.written = time.UnixMilli(read[len(read)-1].Timestamp)
			}
			p.freshness.Store(p.written.UnixMilli())
		}
	})
}

func (p *progress) hasCaughtUp() (caughtUp bool) {
	p.edit(func() { caughtUp = p.caughtUp })
	return caughtUp
}

func (p *progress) describe(start string) (known Progress) {
	p.edit(func() {
		known = p.known
		if p.offset != nil {
			start = p.offset.String()
		}
		known.Offset = start
		if !p.written.IsZero() && (known.Lag > 0 || !known.Running) {
			known.Delay = max(time.Since(p.written), 0)
		}
	})
	return known
}

// Progress describes the table's open segments on this server.
func (t *Table) Progress() (all []Progress) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	for _, p := range t.partitions {
		r := p.consuming()
		if r == nil {
			continue
		}
		known := p.progress.describe(r.segment.Stream.Start)
		known.Segment, known.Partition, known.Problem = r.name, p.id, p.problem()
		warning := t.warning(p)
		if known.Problem == nil && warning != "" {
			known.Problem = errors.New(warning)
		}
		if r.content != nil {
			known.Rows = r.content.rows()
		}
		all = append(all, known)
	}
	return all
}

// StreamEnd asks the table's stream for the offset that follows a partition's newest message.
func (t *Table) StreamEnd(ctx context.Context, partition int) (stream.Offset, error) {
	source, err := t.streams.source(t.currentSpec())
	if err != nil {
		return stream.Offset{}, err
	}
	return source.Locate(ctx, partition, stream.Largest())
}
