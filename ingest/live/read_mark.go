package live

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/ingest/live/filestore"
	"github.com/gamaydb/gamay/ingest/stream"
)

// A Kafka log that is truncated above the committed offset reads, from that offset, as if nothing had happened. So a
// server notes on its disk how far it has read, and after a restart it asks the log whether that place is still there.

// readMark is the furthest place that a server has read in a partition.
type readMark struct {
	sequence int // of the segment that took the message before offset
	offset   stream.Offset
	bookmark string
}

const readMarkFormat = "%d %s %q"

// readMarker keeps a partition's readMark.
type readMarker struct {
	mu        sync.Mutex
	register  *filestore.Register // nil until the mark is first needed
	mark      readMark
	inherited bool // the mark is from an earlier run, and has not been checked
}

// load reads the mark that an earlier run left. The caller holds mu.
func (m *readMarker) load(folder filestore.Folder, partition int) {
	if m.register != nil {
		return
	}
	m.register = folder.Register(folder.ReadMarkPath(partition))
	var mark readMark
	var offset string
	_, err := fmt.Sscanf(m.register.Get(), readMarkFormat, &mark.sequence, &offset, &mark.bookmark)
	if err == nil {
		mark.offset, err = stream.ParseOffset(offset)
	}
	if err == nil {
		m.mark, m.inherited = mark, true
	}
}

func (m *readMarker) close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.register != nil {
		m.register.Close()
	}
}

func (c *consumer) keepsReadMark() bool { return c.spec.Config.Stream.Type == "kafka" }

// raiseReadMark notes that the messages before an offset of the fetcher's last batch have been shown.
func (c *consumer) raiseReadMark(f *fetcher, offset stream.Offset) {
	if !c.keepsReadMark() {
		return
	}
	m, next := &c.partition.read, readMark{c.stream.Sequence, offset, f.bookmarkAt(offset)}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.load(c.table.folder, c.stream.Partition)
	further := next.sequence > m.mark.sequence || next.sequence == m.mark.sequence && m.mark.offset.Before(offset)
	if !further || next.bookmark == "" {
		return
	}
	m.mark, m.inherited = next, false
	if err := m.register.Set(fmt.Sprintf(readMarkFormat, next.sequence, next.offset, next.bookmark)); err != nil {
		c.table.log.Debug("cannot note how far a partition has been read", "cause", err)
	}
}

// read fetches the next batch. Before the first, it reports any loss of what an earlier run read and did not commit.
func (c *consumer) read(ctx context.Context, f *fetcher) error {
	if c.keepsReadMark() && c.offset == c.start {
		if err := c.checkReadMark(ctx); err != nil {
			return err
		}
	}
	return f.read(ctx)
}

func (c *consumer) checkReadMark(ctx context.Context) error {
	m := &c.partition.read
	m.mu.Lock()
	m.load(c.table.folder, c.stream.Partition)
	mark, inherited := m.mark, m.inherited
	m.mu.Unlock()
	if !inherited || !c.leadsTo(mark) {
		return nil
	}
	probe := &fetcher{table: c.table, spec: c.spec, stream: c.stream, position: mark.offset, bookmark: mark.bookmark}
	err := probe.read(ctx)
	probe.close()
	truncated := errors.Is(err, stream.ErrReplaced)
	if truncated {
		err = c.table.report(ctx, completion.Lost, c.stream.Partition, completion.Loss{
			From: c.stream.Start, To: mark.offset.String(), Cause: "the log was truncated after they were read, and before they were committed",
		})
	}
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.inherited = false
	if truncated {
		m.mark = readMark{}
		_ = m.register.Set("") // or else the next start reports the loss again
	}
	return nil
}

// leadsTo reports whether the messages from the segment's start up to a mark were read, and never committed.
func (c *consumer) leadsTo(mark readMark) bool {
	c.table.mu.RLock()
	defer c.table.mu.RUnlock()
	replicas := c.partition.replicas[c.partition.from(mark.sequence):]
	if len(replicas) == 0 || replicas[0].sequence != mark.sequence || !c.start.Before(mark.offset) {
		return false
	}
	marked := &replicas[0].segment
	if marked.Closed {
		return marked.End == c.stream.Start
	}
	return marked.Stream.Start == c.stream.Start
}
