package live

import (
	"math"
	"slices"
)

// passBoundary makes the changes that are due before the segment with a sequence number, and offers the cluster a
// checkpoint of the result. The index has all of the earlier segments. It returns false while a file is awaited.
func (k *keyFollower) passBoundary(v *keyView, sequence int) (passed bool, err error) {
	if from := k.origin; from != nil && sequence >= from.Before {
		k.origin = nil
		if from.kind == fromFirstRelease {
			if err := k.makeCheckpoint(from.Before); err != nil {
				return false, err
			}
		}
	}
	var due []*keyed
	for _, s := range v.pending {
		if s.change.Version > k.version && s.change.Before <= sequence {
			due = append(due, s)
		}
	}
	if len(due) == 0 {
		return true, nil
	}
	// What a segment leaves behind must come from its committed rows, since nothing can check it afterwards.
	if slices.ContainsFunc(due, func(s *keyed) bool { return s.sequence != noSegment && !s.committed() }) {
		return false, nil
	}
	if err := k.change(v, due); err != nil {
		return false, err
	}
	return true, k.makeCheckpoint(due[len(due)-1].change.Before)
}

// change deletes and restores segments in the index, a version at a time.
func (k *keyFollower) change(v *keyView, due []*keyed) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.snapshots.unsaved = nil
	var deleted []int
	restorable := math.MaxInt
	for i, s := range due {
		if s.change.Before <= k.last || s.sequence != noSegment && s.change.Restore != (k.bound[s.sequence] == nil) {
			return errStale
		}
		switch {
		case s.sequence == noSegment:
		case s.change.Restore:
			if err := k.undelete(v, s); err != nil {
				return &damagedRows{err, s.content}
			}
		default:
			deleted, restorable = append(deleted, s.sequence), min(restorable, s.change.Restorable)
		}
		endsVersion := i+1 == len(due) || due[i+1].change.Version != s.change.Version
		if endsVersion && len(deleted) > 0 {
			k.delete(deleted, restorable)
			deleted, restorable = nil, math.MaxInt
		}
		k.version = s.change.Version
	}
	return nil
}

func (k *keyFollower) delete(sequences []int, restorable int) {
	k.index.Delete(sequences, restorable)
	for _, sequence := range sequences {
		k.bound[sequence].release()
		delete(k.bound, sequence)
	}
}

func (k *keyFollower) undelete(v *keyView, s *keyed) error {
	segment, err := v.indexed(s)
	if err == nil {
		err = k.index.Undelete(segment)
	}
	if err == nil {
		k.bound[s.sequence] = s.content.acquire()
		k.last, k.full = max(k.last, s.sequence), true
	}
	return err
}

// makeCheckpoint captures the index between two segments, and starts to offer that to the cluster.
func (k *keyFollower) makeCheckpoint(before int) error {
	k.mu.Lock()
	captured := k.index.Capture()
	k.mu.Unlock()
	captured.Detach() // no row is admitted until the next segment is bound, and queries go on
	captured.Before, captured.Version = before, k.version
	data, hash, err := captured.Encode(k.table.ctx)
	if err != nil {
		return err
	}
	k.mu.Lock()
	k.made[hash] = true
	k.mu.Unlock()
	k.startOffer(describeCheckpoint(captured, data, hash), data)
	return nil
}
