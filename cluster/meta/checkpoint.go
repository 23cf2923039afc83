package meta

import (
	"slices"
	"time"

	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/ingest/deletes"
)

// CheckpointFile describes the partition's checkpoint as if it were a segment, for code that only moves files.
// Its Hash and Location are empty while there is none.
func (p *Partition) CheckpointFile() *Segment {
	c := p.Keys.Checkpoint
	file := completion.File{Hash: c.Hash, Bytes: c.Bytes, Location: c.Location}
	return &Segment{Name: completion.CheckpointName(p.ID), Status: Done, Servers: p.Servers, File: file}
}

// CheckpointOwner returns the partition whose checkpoints go by a name, or nil.
func (t *Table) CheckpointOwner(name string) *Partition {
	for _, p := range t.partitions {
		if t.Config.Keyed() && completion.CheckpointName(p.ID) == name {
			return p
		}
	}
	return nil
}

// File returns the segment with the given name, or else the DeletesFile or CheckpointFile, or else nil.
func (t *Table) File(name string) *Segment {
	if s := t.Segment(name); s != nil {
		return s
	}
	if name == deletes.FileName && t.Deletes.Hash != "" {
		return DeletesFile(t.Deletes)
	}
	if p := t.CheckpointOwner(name); p != nil {
		return p.CheckpointFile()
	}
	return nil
}

// ChangingKeys reports whether an upsert or dedup table awaits a checkpoint, as it does while a segment is being deleted
// or restored.
func (t *Table) ChangingKeys() bool {
	for s := range t.Unsettled() {
		if s.Pending != nil {
			return true
		}
	}
	return slices.ContainsFunc(t.Partitions(), (*Partition).AwaitsCheckpoint)
}

// Delete adds the deletion of a segment to a change. Where other rows depend on the segment's, that only hides it, and
// package repair moves it to the trash once a checkpoint has what is still needed. A consuming segment goes at once,
// since its messages are read again.
func (t *Table) Delete(s *Segment, purge time.Time, change *TableChange) {
	l := t.hiding(s.Name)
	if l != nil && l.MissedDelete {
		s = s.missingDelete()
	}
	switch {
	case t.RewriteHiding(s.Name) != nil:
		change.Segments[s.Name] = nil
		change.Discard(s)
	case !t.Config.Keyed() || s.Stream == nil || s.Status == InProgress:
		change.Delete(s, purge)
	case s.Pending == nil:
		s = s.Edit()
		s.Pending = t.changeKeys(s.Stream.Partition, change)
		s.Pending.Purge, s.Pending.Restorable = purge.UnixMilli(), t.oldestRestorable(s)
		change.Segments[s.Name] = s
	}
}

// Undelete adds a segment from the trash to a change. s is a copy of its record, which may be edited.
func (t *Table) Undelete(s *Segment, change *TableChange) {
	s.Pending, s.MissedDelete = nil, false
	if t.Config.Keyed() && s.Stream != nil {
		s.Pending = t.changeKeys(s.Stream.Partition, change)
		s.Pending.Restore = true
	}
	change.Segments[s.Name], change.Trash[deletedKey(s.Name, s.Hash)] = s, nil
}

// changeKeys gives a partition's keys a new version from its next segment on, and has the consuming one end now.
func (t *Table) changeKeys(partition int, change *TableChange) *completion.PendingChange {
	p := new(*t.Partition(partition))
	p.Keys.Version++
	change.Partitions[p.ID] = p
	_, decided := change.Segments[p.Consuming]
	if consuming := t.Segment(p.Consuming); consuming != nil && !decided {
		consuming = consuming.Edit()
		consuming.Stream.ForceCommit = true
		change.Segments[consuming.Name] = consuming
	}
	return &completion.PendingChange{Version: p.Keys.Version, Before: p.Opened}
}

// oldestRestorable returns the lowest sequence number among deleted and the others of its partition that may come back.
func (t *Table) oldestRestorable(deleted *Segment) int {
	oldest := deleted.Stream.Sequence
	consider := func(s *Segment) {
		if s.Stream != nil && s.Stream.Partition == deleted.Stream.Partition {
			oldest = min(oldest, s.Stream.Sequence)
		}
	}
	for d := range t.Trash() {
		consider(d.Segment)
	}
	for s := range t.Unsettled() {
		consider(s)
	}
	return oldest
}

// KeepTTLs records an upsert table's present TTLs for the segments so far, if next has others. Loading those segments
// under new TTLs would forget keys at other moments, and so bring back rows that had been replaced.
func (t *Table) KeepTTLs(next *Spec, change *TableChange) {
	was, is := t.Config.Upsert, next.Config.Upsert
	if was == nil || was.MetadataTTL == is.MetadataTTL && was.DeletedKeysTTL == is.DeletedKeysTTL {
		return
	}
	for _, p := range t.Partitions() {
		p = new(*p)
		past := completion.PastTTL{Before: p.Opened, Keys: was.MetadataTTL, DeletedKeys: was.DeletedKeysTTL}
		p.Keys.PastTTLs = append(slices.Clone(p.Keys.PastTTLs), past)
		change.Partitions[p.ID] = p
	}
}

// ReplaceCheckpoint gives a partition another checkpoint, and discards the one that it has.
func (t *Table) ReplaceCheckpoint(partition int, next completion.Checkpoint, change *TableChange) {
	p := new(*t.Partition(partition))
	change.Discard(p.CheckpointFile())
	p.Keys.Checkpoint = next
	change.Partitions[p.ID] = p
	change.Keep(p.CheckpointFile())
}

// RequestCheckpoint has a partition of an upsert or dedup table commit its consuming segment, and then put its dead rows
// on record.
func (t *Table) RequestCheckpoint(partition int, change *TableChange) {
	requested := t.changeKeys(partition, change)
	change.Partitions[partition].Keys.Requested = *requested
}

// AwaitsCheckpoint reports whether a checkpoint has been requested, and is not yet committed.
func (p *Partition) AwaitsCheckpoint() bool {
	return p.Keys.Requested.Version > p.Keys.Checkpoint.Version
}
