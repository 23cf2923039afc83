package commit

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest/completion"
)

// Open starts a partition's next segment at its offset, if the partition should have one and does not.
// It reports whether it did.
func Open(t *meta.Table, p *meta.Partition, now time.Time, change *meta.TableChange) bool {
	if !ShouldOpen(t, p) {
		return false
	}
	s := &meta.Segment{
		Name:    fmt.Sprintf("%s__%d__%d__%s", t.RawName, p.ID, p.Opened, now.UTC().Format("20060102T1504Z")),
		Status:  meta.InProgress,
		Created: now.UnixMilli(),
		Servers: p.Servers,
		Spec:    t.CurrentSpec,
		Stream:  &meta.StreamRange{Partition: p.ID, Sequence: p.Opened, Start: p.Offset, Fingerprint: p.Fingerprint},
	}
	s.Stream.FlushRows = flushRows(t, p, s.Name)
	opened := *p
	opened.Consuming = s.Name
	opened.Opened++
	change.Segments[s.Name], change.Partitions[p.ID] = s, &opened
	return true
}

// ShouldOpen reports whether a partition lacks the consuming segment that it should have.
func ShouldOpen(t *meta.Table, p *meta.Partition) bool {
	unread := func(id int) bool { return t.Partition(id) != nil && !t.Partition(id).Ended }
	return p.Consuming == "" && !p.Ended && p.Hold == nil && t.Pause == nil && t.Switching == nil &&
		len(p.Servers) > 0 && !slices.ContainsFunc(p.Parents, unread)
}

// close fixes the segment's end and opens its successor there, in one change.
func (c *call) close() {
	change := c.change.Table(c.table.ID)
	s := c.segment.Edit()
	s.Status, s.Rows = meta.Committing, c.Rows
	s.Stream.End, s.Stream.Committer, s.Stream.Closed = c.Offset, c.Server, c.now.UnixMilli()

	p := withLosses(c.table.Partition(s.Stream.Partition), c.Losses, c.now)
	if c.Offset != p.Offset {
		p.Bookmark = c.Bookmark
	}
	p.Consuming, p.Offset, p.Ended = "", c.Offset, c.Reason == completion.EndOfPartition
	p.Committing = append(slices.Clone(p.Committing), s.Name)
	change.Segments[s.Name], change.Partitions[p.ID] = s, p

	if Open(c.table, p, c.now, change) {
		// A move takes a partition's segments in order, and gets to this one when it is ready to.
		next := change.Segments[change.Partitions[p.ID].Consuming]
		next.Servers, next.Leaving = s.Servers, s.Leaving
	}
}

// finish records the file of a segment that is closed, perhaps by this very change.
func (c *call) finish() {
	change := c.change.Table(c.table.ID)
	s := cmp.Or(change.Segments[c.Segment], c.segment).Edit()
	p := new(*cmp.Or(change.Partitions[s.Stream.Partition], c.table.Partition(s.Stream.Partition)))
	if lost := s.Rows - c.File.Rows; lost > 0 {
		s.Stream.LostRows = lost
		cause := fmt.Sprintf("%d of the %d rows of segment %s were gone when it was replayed", lost, s.Rows, s.Name)
		p = p.Lose(meta.Loss{From: s.Stream.Start, To: s.Stream.End, Cause: cause, At: c.now.UnixMilli()})
	}
	s.Status, s.File, s.Repairer, s.Stream.Committer = meta.Done, *c.File, "", c.Server
	p.Committing = slices.DeleteFunc(slices.Clone(p.Committing), func(name string) bool { return name == s.Name })
	p.Tuning = tune(c.table.Config.Stream.Flush, p.Tuning, s)
	change.Segments[s.Name], change.Partitions[p.ID] = s, p

	// A blocking commit knows the size in time for the successor that it has just opened.
	if next := change.Segments[p.Consuming]; next != nil {
		next.Stream.FlushRows = flushRows(c.table, p, next.Name)
	}
}
