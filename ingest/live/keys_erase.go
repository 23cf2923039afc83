package live

import (
	"context"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/gamaydb/gamay/ingest/deletes"
	"github.com/gamaydb/gamay/ingest/keys"
)

// A DELETE forgets the keys of the rows that it deletes, at a moment when all of the partition's segments are
// committed. It deletes every stored version of those keys too. So an index that erases each segment's deleted rows
// right after loading it ends up as one that was there when they were deleted, and no checkpoint is needed.

// followDeletes erases from the index what has been deleted since the last pass.
func (k *keyFollower) followDeletes(v *keyView) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.deletesVersion == v.current.Deletes.Version {
		return nil
	}
	for sequence := range k.bound {
		s := v.find(sequence)
		if sequence < v.history.ErasedBefore && sequence >= k.erasedBefore && !s.committed() {
			return errStale // it could not be consumed further without the keys
		}
		if err := k.erase(s); err != nil {
			return err
		}
	}
	k.deletesVersion, k.erasedBefore = v.current.Deletes.Version, v.history.ErasedBefore
	return nil
}

// erase takes the deleted rows of a segment that is bound out of the index. The caller holds k.mu.
func (k *keyFollower) erase(s *keyed) error {
	if s.deleted == nil {
		return nil
	}
	if err := k.index.Erase(s.sequence, s.deleted); err != nil {
		return &damagedRows{err, k.bound[s.sequence]}
	}
	return nil
}

// Versions names rows of the segments of an upsert or dedup partition.
type Versions struct {
	TableID   string
	Partition int
	// Deletes is the version of the table's deleted rows.
	Deletes  int
	Segments map[string]FileRows
}

// FileRows is some rows of a committed file, as deletes.EncodeRows gives them.
type FileRows struct {
	Hash string
	Rows []byte
}

// HiddenVersions returns, by segment, the rows that queries do not see and that have the key of a given row.
// transient says that it failed for want of something that is on its way.
func (t *Table) HiddenVersions(ctx context.Context, of Versions) (found map[string]FileRows, transient bool, err error) {
	s := t.WithoutDeleted(of.Deletes, func() *Snapshot { return t.Snapshot(nil, []Tail{{Partition: of.Partition}}, false) })
	defer s.Release()
	if len(s.Missing) > 0 {
		return nil, s.Transient, fmt.Errorf("segment %s %s", s.Missing[0].Segment, s.Missing[0].Cause)
	}
	search := keys.NewVersionSearch(newKeyRules(t.currentSpec()).Rules, keys.Memory{Budget: t.host.options.Budget, Dir: t.folder.Dir})
	defer search.Close()
	found, err = s.hiddenVersions(ctx, search, of.Segments)
	return found, false, err
}

func (s *Snapshot) hiddenVersions(ctx context.Context, search *keys.VersionSearch, of map[string]FileRows) (map[string]FileRows, error) {
	if err := s.chooseKeys(search, of); err != nil {
		return nil, err
	}
	found := map[string]FileRows{}
	for i, held := range s.Segments {
		if held.Valid == nil || ctx.Err() != nil {
			continue
		}
		places, err := search.Find(held.Source, roaring.Flip(held.Valid, 0, uint64(held.Len())))
		if err != nil {
			return nil, err
		}
		if places.IsEmpty() {
			continue
		}
		order, err := s.held[i].ArrivalOrder()
		if err != nil {
			return nil, err
		}
		found[held.Name] = FileRows{s.held[i].Hash, deletes.EncodeRows(deletes.Rows(places, order))}
	}
	return found, ctx.Err()
}

// chooseKeys has a search look for the keys of some rows, by segment.
func (s *Snapshot) chooseKeys(search *keys.VersionSearch, segments map[string]FileRows) error {
	chosen := 0
	for i, held := range s.Segments {
		named, ok := segments[held.Name]
		if !ok || named.Hash != s.held[i].Hash {
			continue
		}
		rows, err := deletes.DecodeRows(named.Rows)
		if err != nil {
			return err
		}
		order, err := s.held[i].ArrivalOrder()
		if err != nil {
			return err
		}
		if err := search.Choose(held.Source, deletes.Places(rows, order)); err != nil {
			return err
		}
		chosen++
	}
	if chosen < len(segments) {
		return fmt.Errorf("it has %d of the %d files in which rows are to be deleted", chosen, len(segments))
	}
	return nil
}
