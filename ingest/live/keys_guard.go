package live

import (
	"context"
	"fmt"
	"time"

	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/ingest/stream"
)

// guardKeys is asked before a segment whose end is open stores fetched messages. It ends the segment, or fails, if the
// keys could not take them rightly.
func (c *consumer) guardKeys(ctx context.Context, f *fetcher) (completion.Reason, error) {
	if c.rules == nil || len(f.pending.Messages) == 0 || c.midPush() {
		return "", nil
	}
	if c.stallsTTL(&f.pending.Messages[0]) {
		return completion.TimeLimit, nil
	}
	if f.checked {
		return "", nil
	}
	err := c.table.checkPartitions(ctx, c.spec)
	f.checked = err == nil
	return "", err
}

// stallsTTL reports whether the segment is so old that present times would soon lie too far ahead to move a TTL.
// Messages that it may have shown before a restart still belong in it.
func (c *consumer) stallsTTL(next *stream.Message) bool {
	expiry := c.rules.Expiry()
	if !expiry.Enabled() || time.Now().Before(c.renewAt) {
		return false
	}
	c.table.mu.RLock()
	defer c.table.mu.RUnlock()
	return !c.replica.catchingUp() || next.Timestamp > c.renewAt.UnixMilli()
}

// renewalTime returns when stallsTTL ends a segment. One that is new goes by this server's clock alone, so that a
// controller whose clock is wrong cannot make every segment end empty. The caller holds Table.mu.
func (r *replica) renewalTime() time.Time {
	if r.catchingUp() {
		return r.segment.Created.Add(maxAhead / 2)
	}
	return time.Now().Add(maxAhead / 2)
}

// partitionList is the latest answer of a table's stream to which partitions it has. Its consumers share it.
type partitionList struct {
	turn       slots // guards the rest
	asked      time.Time
	partitions []stream.Partition
}

// since returns a list that was asked for after a given moment.
func (l *partitionList) since(ctx context.Context, moment time.Time, source stream.Source) (list []stream.Partition, err error) {
	err = l.turn.run(ctx, func() error {
		if !l.asked.After(moment) {
			asked := time.Now()
			partitions, err := source.Partitions(ctx)
			if err != nil {
				return err
			}
			l.asked, l.partitions = asked, partitions
		}
		list = l.partitions
		return nil
	})
	return list, err
}

// checkPartitions fails if the stream has a partition that the table has not taken up. A producer moves keys only once
// the stream has grown, so a list from after a fetch shows whether any of its messages can have moved.
func (t *Table) checkPartitions(ctx context.Context, spec Spec) error {
	// A push log never grows, and Kinesis moves keys only to new shards.
	if spec.Config.Pushed() || spec.Config.Stream.Type == "kinesis" {
		return nil
	}
	fetched := time.Now()
	source, err := t.streams.source(spec)
	if err != nil {
		return err
	}
	partitions, err := t.streamPartitions.since(ctx, fetched, source)
	if err != nil {
		return fmt.Errorf("checking that the stream has not gained partitions: %w", err)
	}
	t.mu.RLock()
	defer t.mu.RUnlock()
	for _, p := range partitions {
		if !t.histories[p.ID].Started {
			return fmt.Errorf("the stream has gained partition %d, so keys may have moved: nothing more is stored "+
				"until the table is resumed or recreated", p.ID)
		}
	}
	return nil
}
