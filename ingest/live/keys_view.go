package live

import (
	"cmp"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/ingest/keys"
)

// maxAhead is how far beyond the creation of its segment a row's time may lie and still move a TTL. A zone written as
// UTC stays within it. The creation is on record, so every replica judges a row alike whenever it loads it.
const maxAhead = 24 * time.Hour

// keyView is a partition as it stood when a pass over it began.
type keyView struct {
	segments []keyed  // none if the server has no part in the partition
	pending  []*keyed // those that are being deleted or restored, by the version of that change
	history  completion.KeyHistory
	// consuming is the spec of the earliest segment that may yet be consumed, and current is the table's.
	consuming, current Spec
	// awaitsDeletes says that the deleted rows which current names are not loaded, and deletesProblem why not.
	awaitsDeletes  bool
	deletesProblem error
}

// keyed is a segment of a keyView.
type keyed struct {
	sequence int
	completion.Record
	created time.Time
	change  *completion.PendingChange
	content *content        // with a reference; nil if the server lacks it
	deleted *roaring.Bitmap // nil if no row is
}

// noSegment stands for the sequence number in a change that only asks for a checkpoint.
const noSegment = -1

func (s *keyed) committed() bool { return s.Done && s.content != nil && s.content.Hash == s.Hash }

func (k *keyFollower) view() *keyView {
	t := k.table
	t.mu.RLock()
	defer t.mu.RUnlock()
	v := &keyView{history: t.histories[k.partition.id].Keys, consuming: t.spec, current: t.spec}
	replicas := k.partition.replicas
	if !slices.ContainsFunc(replicas, func(r *replica) bool { return r.segment.Assigned }) {
		return v
	}
	deleted, missing := t.deletesAt(t.spec.Deletes.Version)
	v.awaitsDeletes, v.deletesProblem = missing != nil, t.deletes.problem
	v.segments = make([]keyed, len(replicas))
	for i, r := range slices.Backward(replicas) {
		s := &v.segments[i]
		*s = keyed{sequence: r.sequence, Record: r.segment.Record, created: r.segment.Created, change: r.segment.Pending}
		s.deleted = deleted.Of(r.segment.deletesKey())
		if r.segment.Assigned {
			s.content = r.content.acquire()
		}
		if s.change != nil {
			v.pending = append(v.pending, s)
		}
		inMemory := s.content != nil && s.content.file == nil
		if (inMemory || !s.Closed) && r.segment.Spec.Config != nil {
			v.consuming = r.segment.Spec
		}
	}
	if v.history.Requested.Version > 0 {
		v.pending = append(v.pending, &keyed{sequence: noSegment, change: &v.history.Requested})
	}
	slices.SortStableFunc(v.pending, func(a, b *keyed) int { return cmp.Compare(a.change.Version, b.change.Version) })
	return v
}

func (v *keyView) release() {
	for _, s := range v.segments {
		s.content.release()
	}
}

func (v *keyView) find(sequence int) *keyed {
	i, found := slices.BinarySearchFunc(v.segments, sequence, func(s keyed, sequence int) int { return s.sequence - sequence })
	if !found {
		return nil
	}
	return &v.segments[i]
}

// covered returns the segments that a snapshot with this header covers.
func (v *keyView) covered(header keys.Header) []keyed {
	return slices.DeleteFunc(slices.Clone(v.segments), func(s keyed) bool {
		return s.sequence >= header.Before || !s.change.PresentAt(header.Version)
	})
}

// inputs names the committed files of some segments.
func inputs(segments []keyed) string {
	hashes := make(map[int]string, len(segments))
	for _, s := range segments {
		hashes[s.sequence] = s.Hash
	}
	return completion.Inputs(hashes)
}

// indexed returns a segment as the index takes it.
func (v *keyView) indexed(s *keyed) (keys.Segment, error) {
	order, err := s.content.arrivalOrder()
	return keys.Segment{Sequence: s.sequence, Rows: s.content, Order: order, Expiry: v.expiry(s), Erased: s.deleted}, err
}

// expiry returns the TTLs that a segment was, or is being, consumed with.
func (v *keyView) expiry(s *keyed) (expiry keys.Expiry) {
	var column string
	if upsert := v.current.Config.Upsert; upsert != nil {
		expiry, column = keys.Expiry{TTL: upsert.MetadataTTL, DeletedTTL: upsert.DeletedKeysTTL}, upsert.Comparison[0]
	} else {
		dedup := v.consuming.Config.Dedup // another TTL makes another index, and changes no stored row
		expiry, column = keys.Expiry{TTL: dedup.MetadataTTL}, dedup.TimeColumn
	}
	for _, past := range slices.Backward(v.history.PastTTLs) {
		if s.sequence < past.Before {
			expiry = keys.Expiry{TTL: past.Keys, DeletedTTL: past.DeletedKeys}
		}
	}
	horizon := s.created.Add(maxAhead).UnixMilli()
	if toMillis := v.current.clock(column); toMillis != nil {
		expiry.Plausible = func(value format.Value) bool {
			millis, err := toMillis(value)
			return err == nil && millis <= horizon
		}
	}
	return expiry
}
