package live

import (
	"context"
	"sync"
	"time"

	"github.com/gamaydb/gamay/ingest/stream"
)

// fetcher is a place in a stream partition, with what has been fetched beyond it. It passes from a segment to its
// successor, so that a seal costs neither a connection nor a second fetch.
type fetcher struct {
	table  *Table
	spec   Spec
	stream StreamRange

	reader   stream.Reader // opened by the first read
	position stream.Offset
	bookmark string // that of position, while there is no reader
	pending  stream.Batch
	checked  bool // the stream has not gained partitions before the pending messages
	backlog  backlog
}

func (c *fetcher) drained() bool { return !c.position.Before(c.pending.Next) }

// read fetches the batch that follows a drained one. After a failure the next read connects anew.
func (c *fetcher) read(ctx context.Context) error {
	if c.reader == nil {
		source, err := c.table.streams.source(c.spec)
		if err != nil {
			return err
		}
		if c.reader, err = source.Open(ctx, c.stream.Partition, c.position, c.stream.Fingerprint); err != nil {
			c.reader = nil
			return err
		}
		if reader, ok := c.reader.(stream.Bookmarker); ok {
			reader.Restore(c.bookmark)
		}
	}
	began := c.backlog.reading()
	batch, err := c.reader.Read(ctx)
	switch {
	case err == nil:
		c.pending, c.checked = batch, false
		c.backlog.fetched(batch, began)
	case ctx.Err() == nil:
		c.close()
	}
	return err
}

func (c *fetcher) advance(to stream.Offset) {
	_, c.pending = c.pending.Cut(to)
	c.position = to
}

// lag returns about how many messages lie beyond the position, and 0 only if none do.
func (c *fetcher) lag() int64 {
	unfetched := c.pending.Lag
	if unfetched == stream.UnknownLag {
		unfetched = 1
	}
	return unfetched + int64(len(c.pending.Messages))
}

func (c *fetcher) close() {
	if c != nil && c.reader != nil {
		c.bookmark = c.bookmarkAt(c.position)
		if err := c.reader.Close(); err != nil {
			c.table.log.Debug("closing a stream reader", "cause", err)
		}
		c.reader, c.backlog.asked = nil, time.Time{}
	}
}

// idleFetcher keeps a partition's fetcher while no consumer runs.
type idleFetcher struct {
	mu      sync.Mutex
	fetcher *fetcher
}

// take returns a fetcher at the consumer's offset.
func (s *idleFetcher) take(c *consumer) *fetcher {
	idle := s.swap(nil)
	if idle != nil && idle.position == c.offset && idle.spec.Number == c.spec.Number &&
		idle.stream.Fingerprint == c.stream.Fingerprint {
		return idle
	}
	idle.close()
	return &fetcher{table: c.table, spec: c.spec, stream: c.stream, position: c.offset, bookmark: c.bookmark}
}

func (s *idleFetcher) put(c *fetcher) { s.swap(c).close() }

func (s *idleFetcher) swap(c *fetcher) *fetcher {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fetcher, c = c, s.fetcher
	return c
}
