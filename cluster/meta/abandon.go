package meta

import (
	"cmp"
	"fmt"
	"maps"
	"time"
)

// Abandon adds to a change the deletion of a segment of an upsert or dedup table that no server can load. The keys
// cannot get past it, so it goes at once, and the checkpoint follows. That has what a server's snapshot knew of the rows
// which the segment replaced. Nothing can know of the others, so this is a loss.
func (t *Table) Abandon(s *Segment, now, purge time.Time, change *TableChange) {
	change.Delete(s, purge)
	if s.Stream == nil {
		return
	}
	id := s.Stream.Partition
	cause := fmt.Sprintf("segment %s was deleted when no server could load it, so rows that it had replaced or kept out may count again", s.Name)
	p := cmp.Or(change.Partitions[id], t.Partition(id))
	p = p.Lose(Loss{From: s.Stream.Start, To: s.Stream.End, Cause: cause, At: now.UnixMilli()})
	abandoned := map[int]string{s.Stream.Sequence: s.Hash}
	maps.Copy(abandoned, p.Keys.Abandoned)

	t.RequestCheckpoint(id, change)
	p.Keys = change.Partitions[id].Keys
	p.Keys.Abandoned = abandoned
	change.Partitions[id] = p
}
