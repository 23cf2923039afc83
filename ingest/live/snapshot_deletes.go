package live

import (
	"errors"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/gamaydb/gamay/ingest/deletes"
)

// KeepDeleted, in place of a version of the deleted rows, asks for the files as they are.
const KeepDeleted = -1

// WithoutDeleted returns the snapshot that take gives, less the rows that were deleted at a version. Every server of a
// query is asked for the same version, so no query sees half of a DELETE. If that cannot be had, all is missing.
func (t *Table) WithoutDeleted(version int, take func() *Snapshot) *Snapshot {
	if version == KeepDeleted {
		return take()
	}
	t.mu.RLock()
	_, gap := t.deletesAt(version)
	t.mu.RUnlock()
	if gap == nil {
		gap = t.awaitsReplacement(version)
	}
	s := take()
	if gap == nil {
		gap = t.hideDeleted(s, version)
	}
	if gap != nil {
		s.missAll(gap, version != t.DeletesVersion())
	}
	return s
}

func (t *Table) hideDeleted(s *Snapshot, version int) *gap {
	var few [16]maskedSegment
	masked, missing := t.findMasked(few[:0], s, version)
	for _, m := range masked {
		held := &s.Segments[m.index]
		if err := t.leaveOut(m.deleted, s.held[m.index], held); err != nil {
			return &gap{cause: fmt.Sprintf("waits for %s, which has deleted rows: %v", held.Name, err), transient: true}
		}
	}
	return missing
}

// missAll leaves out all the segments that a snapshot has taken.
func (s *Snapshot) missAll(gap *gap, otherVersion bool) {
	for i, c := range s.held {
		s.Missing = append(s.Missing, Missing{Segment: s.Segments[i].Name, Partition: -1, Sequence: -1, Cause: gap.cause})
		c.release()
	}
	for _, cold := range s.Cold {
		s.Missing = append(s.Missing, Missing{Segment: cold.Name(), Partition: -1, Sequence: -1, Cause: gap.cause})
	}
	s.Cold = nil
	for i := range s.Missing {
		s.Missing[i].OtherVersion = s.Missing[i].OtherVersion || otherVersion
	}
	clear(s.Segments)
	clear(s.held)
	s.Segments, s.held, s.Transient = s.Segments[:0], s.held[:0], s.Transient && gap.transient
}

// maskedSegment is a segment of a snapshot that has deleted rows.
type maskedSegment struct {
	index   int
	deleted *roaring.Bitmap
}

// findMasked asks for the version again, since the keys may have moved on while the snapshot was taken.
func (t *Table) findMasked(dst []maskedSegment, s *Snapshot, version int) ([]maskedSegment, *gap) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	set, missing := t.deletesAt(version)
	for _, held := range s.Cold { // which are masked once they have been fetched
		cold := held.(*coldSegment)
		cold.deleted = set.Of(cold.record.deletesKey())
	}
	for i := 0; set != nil && i < len(s.held); i++ {
		if s.Segments[i].Valid != nil { // which comes from the keys, and they know what is deleted
			continue
		}
		deleted := t.deletedFrom(set, s.Segments[i].Name, s.held[i])
		if deleted != nil {
			dst = append(dst, maskedSegment{i, deleted})
		}
	}
	return dst, missing
}

// deletedFrom returns the deleted rows of a segment's content, or nil. The caller holds Table.mu.
func (t *Table) deletedFrom(set *deletes.Set, name string, c *content) *roaring.Bitmap {
	r := t.replicas[name]
	if r != nil && (c.file == nil || c.Hash == r.segment.Hash) {
		return set.Of(r.segment.deletesKey())
	}
	// The file is on its way out, and its record has gone before it.
	var latest deletes.Key
	for key := range set.All() {
		if key.Name == name && (c.file == nil || key.Hash == c.Hash) && key.Created >= latest.Created {
			latest = key
		}
	}
	return set.Of(latest)
}

func (s *Segment) deletesKey() deletes.Key {
	return deletes.Key{Name: s.Name, Hash: s.Hash, Created: s.Created.UnixMilli()}
}

// numbered fails unless the rows can be told by the numbers that the committed file gives them.
func (c *content) numbered() error {
	switch {
	case c.file == nil:
		return errors.New("its committed file is not loaded yet")
	case c.Unordered:
		return errors.New("its file was reloaded by an earlier release, and has yet to be fetched again")
	}
	return nil
}

// FileHash implements segment.Origin.
func (c *content) FileHash() string { return c.Hash }

// ArrivalOrder implements segment.Origin.
func (c *content) ArrivalOrder() ([]uint32, error) {
	if c.Unordered {
		return nil, c.numbered()
	}
	return c.arrivalOrder()
}
