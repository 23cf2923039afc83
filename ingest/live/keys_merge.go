package live

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/ingest/keys"
	"github.com/gamaydb/gamay/internal/vfs"
)

// followMerge has the index take a merged segment in the place of those that it was made of, if the partition's
// checkpoint says that this has just happened. It is a shortcut: an index that cannot take it is loaded again.
func (k *keyFollower) followMerge(v *keyView) {
	checkpoint := v.history.Checkpoint
	merge := checkpoint.Merge
	if merge.Base == "" || k.index == nil || k.origin != nil || k.agreesWith(checkpoint.Hash) || !k.agreesWith(merge.Base) {
		return
	}
	merged := v.find(merge.Last)
	if merged == nil || !merged.committed() {
		return
	}
	base, err := k.readLocalCheckpoint(merge.Base)
	if err == nil {
		err = k.merge(v, base, merged)
	}
	if err != nil {
		k.table.log.Warn("the keys are loaded again after a merge", "partition", k.partition.id, "cause", err)
		return
	}
	k.changed.fire()
	k.offer.withdraw()
	k.offer = nil
	if err := k.deriveCheckpoint(base, checkpoint); err != nil {
		k.table.log.Warn("cannot keep a copy of the checkpoint", "partition", k.partition.id, "cause", err)
	}
	k.pruneCheckpoints()
}

func (k *keyFollower) merge(v *keyView, base *keys.Snapshot, merged *keyed) error {
	segment, err := v.indexed(merged)
	if err != nil {
		return err
	}
	checkpoint := v.history.Checkpoint
	k.mu.Lock()
	defer k.mu.Unlock()
	k.snapshots.unsaved = nil
	if err := k.index.Merge(base, checkpoint.Merge.First, segment); err != nil {
		k.broken = true
		return err
	}
	for sequence, c := range k.bound {
		if checkpoint.Merge.First <= sequence && sequence <= merged.sequence {
			c.release()
			delete(k.bound, sequence)
		}
	}
	k.bound[merged.sequence] = merged.content.acquire()
	k.base, k.covered = checkpoint.Hash, checkpoint.Before
	clear(k.made)
	return nil
}

// deriveCheckpoint makes the server's copy of a checkpoint as the controller made it, so that it needs no deep store.
func (k *keyFollower) deriveCheckpoint(base *keys.Snapshot, checkpoint completion.Checkpoint) error {
	data, hash, err := base.Merged(checkpoint.Merge.First, checkpoint.Merge.Last).Encode(k.table.ctx)
	if err != nil {
		return err
	}
	if hash != checkpoint.Hash { // as it may be if the controller runs another release
		_, err = k.readCheckpoint(checkpoint)
		return err
	}
	return vfs.WriteFile(k.table.host.options.FS, k.checkpointPath(hash), data)
}

// followSuccessors puts the merged segment in the place of each pick that it has replaced, since the keys know only that
// one. One server answers for a whole partition, so rows that were not asked for cannot count twice.
func (s *Snapshot) followSuccessors(t *Table) {
	if !slices.ContainsFunc(s.picks, func(p pick) bool { return p.segment.Aside }) {
		return
	}
	for i := range s.picks {
		r := s.picks[i].replica
		for r.segment.Aside {
			next := t.replicas[r.segment.Successor]
			if next == nil || !next.listed() {
				s.Missing = append(s.Missing, Missing{Segment: r.name, Partition: -1, Sequence: -1, OtherVersion: true, Cause: "is being merged"})
				s.Transient = false
				break
			}
			r, s.picks[i] = next, pick{replica: next, rows: next.segment.Rows}
		}
	}
	slices.SortFunc(s.picks, func(a, b pick) int { return cmp.Compare(a.name, b.name) })
	s.picks = slices.CompactFunc(s.picks, func(a, b pick) bool { return a.replica == b.replica })
}

// missRewrittenTail reports whether a rewrite has reached into a tail, which then cannot be told from the segments before
// it. The broker that asks for it has yet to hear of that, and asks again.
func (s *Snapshot) missRewrittenTail(p *partition, from int) bool {
	if from >= p.rewrittenBefore || from == 0 && p.keys != nil { // rows with keys never leave their partition
		return false
	}
	name := fmt.Sprintf("number %d of partition %d", from, p.id)
	missing := Missing{Segment: name, Partition: p.id, Sequence: from, InTail: true, OtherVersion: true, Cause: "may have been merged"}
	s.Missing, s.Transient = append(s.Missing, missing), false
	return true
}

// mostlyReplaced reports whether a segment of an upsert table is to end early, so that a compaction can drop its rows.
// Otherwise a few busy keys would fill it, and its push log, up to a size that is meant for rows that count.
func (c *consumer) mostlyReplaced(rows int) bool {
	const minRows, rowsPerKey = 100_000, 10
	compact := &c.spec.Config.Tasks.Compact
	if rows < minRows || c.spec.Config.Upsert == nil || !compact.On || time.Since(c.flush.began) < compact.Settle {
		return false
	}
	k := c.partition.keys
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.bound[c.stream.Sequence] != nil && rowsPerKey*k.index.Alive(c.stream.Sequence) < rows
}
