package live

import (
	"fmt"
	"time"
)

// backlogTimeout bounds how long a table stays unready for messages that no query has seen yet. It does not apply to
// a push log, whose rows have been acknowledged.
const backlogTimeout = 30 * time.Second

// Ready returns nil once each segment that the table was opened with answers queries in full, and each partition has
// caught up with its stream. What has failed is not waited for.
func (t *Table) Ready() error {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if err := t.awaitsDeletes(); err != nil {
		return err
	}
	for _, r := range t.replicas {
		if err := r.awaiting(r.gap(r.segment.size())); err != nil {
			return err
		}
	}
	for _, p := range t.partitions {
		if t.hidesRows() {
			if r, gap := p.keys.gap(); gap != nil && r.awaiting(gap) != nil {
				return r.awaiting(gap)
			}
		}
		waits := t.spec.Config.Pushed() || time.Since(t.opened) < backlogTimeout
		if waits && p.consuming() != nil && p.problem() == nil && !p.progress.hasCaughtUp() {
			return fmt.Errorf("partition %d of %s is catching up with its stream", p.id, t.name)
		}
	}
	return nil
}

// awaiting describes a gap that Ready waits for, and returns nil for any other.
func (r *replica) awaiting(gap *gap) error {
	if gap == nil || !gap.transient || r.state.listing != listedAtOpen || r.partition != nil && r.partition.problem() != nil {
		return nil
	}
	return fmt.Errorf("segment %s of %s %s", r.name, r.table.name, gap.cause)
}
