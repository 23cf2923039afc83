package live

import (
	"cmp"
	"fmt"
	"slices"
)

// partition is the segments of one stream partition.
type partition struct {
	id          int
	replicas    []*replica // by sequence; guarded by Table.mu
	coordinator consumerCoordinator
	keys        *keyFollower // nil without upsert or dedup
	keysProblem error        // why keys cannot be loaded; guarded by Table.mu
	idle        idleFetcher
	progress    progress
	watermark   watermark
	read        readMarker

	unfinishedCatchUp bool // the next segment is to finish it; guarded by Table.mu
	rewrittenBefore   int  // no rewrite has touched a segment from this sequence number on; guarded by Table.mu
}

func (t *Table) partition(id int) *partition {
	p := t.partitions[id]
	if p == nil {
		p = &partition{id: id}
		t.partitions[id] = p
		if t.spec.Config.Keyed() {
			p.keys = newKeyFollower(t, p)
		}
	}
	return p
}

// setHistories takes the records of a keyed table's partitions. The caller holds Table.mu.
func (t *Table) setHistories(histories map[int]History) {
	old := t.histories
	t.histories, t.hasDeadRows = histories, false
	for id, history := range histories {
		t.hasDeadRows = t.hasDeadRows || history.Keys.Checkpoint.DeadRows > 0
		p := t.partitions[id]
		if p != nil && history.Keys.Checkpoint != old[id].Keys.Checkpoint {
			p.keys.wake.send()
		}
	}
}

// from returns the place in replicas of the first segment with at least this sequence number.
func (p *partition) from(sequence int) int {
	i, _ := slices.BinarySearchFunc(p.replicas, sequence, func(r *replica, sequence int) int { return r.sequence - sequence })
	return i
}

// remove takes a segment out of the partition. The caller holds Table.mu.
func (p *partition) remove(r *replica) {
	i := p.from(r.sequence)
	i += slices.Index(p.replicas[i:], r)
	p.replicas = slices.Delete(p.replicas, i, i+1)
	p.coordinator.set(r.sequence, settled)
}

// idlePartitions returns those that the server has no open segment of.
func (t *Table) idlePartitions() (idle []*partition) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	for _, p := range t.partitions {
		if p.consuming() == nil {
			idle = append(idle, p)
		}
	}
	return idle
}

// consuming returns the partition's open segment, if it is this server's. The caller holds Table.mu.
func (p *partition) consuming() *replica {
	if n := len(p.replicas); n > 0 && p.replicas[n-1].segment.Assigned && !p.replicas[n-1].segment.Closed {
		return p.replicas[n-1]
	}
	return nil
}

// warning says what is wrong with a partition, other than what holds it back. The caller holds Table.mu.
func (t *Table) warning(p *partition) string { return cmp.Or(t.rejected.warning(p.id), t.unsent) }

// problem returns that of the earliest segment that has one. The caller holds Table.mu.
func (p *partition) problem() error {
	for _, r := range p.replicas {
		if r.problem != nil && r.segment.Assigned {
			return fmt.Errorf("segment %s: %w", r.name, r.problem)
		}
	}
	return p.keysProblem
}
