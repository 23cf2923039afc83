package live

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/ingest/keys"
	"github.com/gamaydb/gamay/internal/vfs"
)

// keyed is a segment as it stood when a pass over the partition began.
type keyed struct {
	sequence int
	completion.Record
	content *content // with a reference; nil if the server lacks it
}

func (s *keyed) committed() bool { return s.Done && s.content != nil && s.content.Hash == s.Hash }

// errStale says that the index has seen rows that the segments do not hold, or not in that order.
var errStale = errors.New("the keys must be loaded again")

// follow keeps the index in step until the table closes.
func (k *keyFollower) follow() {
	defer k.reset(nil)
	for ctx := k.table.ctx; ; {
		select {
		case <-k.wake:
		case <-ctx.Done():
			return
		}
		segments, spec := k.list()
		err := k.pass(segments, spec)
		if errors.Is(err, errStale) {
			k.reset(nil)
			err = k.pass(segments, spec)
		}
		if err != nil {
			k.reset(nil)
			k.noteFailure(err)
		}
		k.changed.fire()
		k.save(segments)
		for _, s := range segments {
			s.content.release()
		}
	}
}

// noteFailure arranges for another pass without what was at fault: a segment's file, or else the snapshot.
func (k *keyFollower) noteFailure(err error) {
	if rows, ok := errors.AsType[*damagedRows](err); ok && isDamage(rows.error) {
		rows.content.damaged(rows.error)
		return
	}
	k.table.log.Error("cannot load keys", "partition", k.partition.id, "cause", err)
	k.ignoreSnapshot = true
	_ = sleep(k.table.ctx, time.Second) // follow notices if the table has closed
	k.wake.send()
}

// list returns the partition's segments, or none if the server has no part in it, and the spec of the newest.
func (k *keyFollower) list() (segments []keyed, spec Spec) {
	k.table.mu.RLock()
	defer k.table.mu.RUnlock()
	spec, replicas := k.table.spec, k.partition.replicas
	if !slices.ContainsFunc(replicas, func(r *replica) bool { return r.segment.Assigned }) {
		return nil, spec
	}
	for _, r := range replicas {
		s := keyed{sequence: r.sequence, Record: r.segment.Record}
		if r.segment.Assigned {
			s.content = r.content.acquire()
		}
		segments = append(segments, s)
	}
	if r := k.partition.consuming(); r != nil {
		spec = r.segment.Spec
	}
	return segments, spec
}

func (k *keyFollower) reset(index *keys.Index) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, c := range k.bound {
		c.release()
	}
	k.index.Close()
	k.index, k.bound, k.last, k.broken = index, map[int]*content{}, -1, false
	k.restoring, k.unsaved = nil, nil
}

// pass brings the index as far as the segments allow.
func (k *keyFollower) pass(segments []keyed, spec Spec) error {
	if len(segments) == 0 {
		k.reset(nil)
		return nil
	}
	k.mu.Lock()
	broken := k.broken
	k.mu.Unlock()
	snapshots := spec.Config.Upsert == nil || spec.Config.Upsert.Snapshot
	if rules := keyRules(spec); k.index == nil || broken || rules.Shape() != k.shape {
		k.reset(keys.New(*rules))
		k.shape = rules.Shape()
		if snapshots && !k.ignoreSnapshot {
			k.readSnapshot(segments)
		}
	}
	k.dropGone(segments)
	for i := range segments {
		s := &segments[i]
		if s.content == nil || k.table.ctx.Err() != nil {
			break
		}
		complete, err := k.bind(s, snapshots)
		if err != nil || !complete {
			return err
		}
	}
	return nil
}

func (k *keyFollower) dropGone(segments []keyed) {
	k.mu.Lock()
	defer k.mu.Unlock()
	var gone []int
	for sequence, c := range k.bound {
		if find(segments, sequence) == nil {
			gone = append(gone, sequence)
			c.release()
			delete(k.bound, sequence)
		}
	}
	if len(gone) > 0 {
		k.index.Drop(gone)
	}
}

func find(segments []keyed, sequence int) *keyed {
	i, found := slices.BinarySearchFunc(segments, sequence, func(s keyed, sequence int) int { return s.sequence - sequence })
	if !found {
		return nil
	}
	return &segments[i]
}

// bind has the index cover a segment's present content, and reports whether that is all of the segment.
func (k *keyFollower) bind(s *keyed, snapshots bool) (complete bool, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if old := k.bound[s.sequence]; old != s.content {
		order, err := s.content.arrivalOrder()
		switch {
		case err != nil:
		case old != nil:
			err = k.rebind(s, old, order)
		default:
			err = k.begin(s, order, snapshots)
		}
		if errors.Is(err, errStale) {
			return false, err
		} else if err != nil {
			return false, &damagedRows{err, s.content}
		}
		old.release()
		k.bound[s.sequence] = s.content.acquire()
	}
	return s.committed() || s.Closed && k.index.Applied(s.sequence) == s.Rows, nil
}

func (k *keyFollower) begin(s *keyed, order []uint32, snapshots bool) error {
	if s.sequence <= k.last {
		return errStale
	}
	k.last = s.sequence
	if saved := k.restoring; saved != nil {
		if i := slices.IndexFunc(saved.Segments, func(x keys.SnapshotSegment) bool { return x.Sequence == s.sequence }); i >= 0 {
			return k.index.Restore(saved, &saved.Segments[i], s.content, order)
		}
		k.restoring = nil
	}
	k.index.Begin(s.sequence, s.content, order)
	if snapshots && s.content.file == nil && k.unsaved == nil {
		k.unsaved = k.index.Capture()
	}
	return k.index.Load()
}

func (k *keyFollower) rebind(s *keyed, old *content, order []uint32) (err error) {
	same := old.rowsID == s.content.rowsID || old.file != nil && old.Hash == s.content.Hash
	if !same {
		if same, err = k.index.Matches(s.sequence, s.content.Source(), order); err != nil {
			return err
		}
	}
	more := s.content.rows() > k.index.Applied(s.sequence)
	if !same || more && s.sequence != k.last {
		return errStale
	}
	k.index.Rebind(s.sequence, s.content, order)
	if more {
		return k.index.Load()
	}
	return nil
}

// readSnapshot prepares to restore the saved snapshot, if it describes these very segments.
func (k *keyFollower) readSnapshot(segments []keyed) {
	var saved *keys.Snapshot
	data, err := os.ReadFile(k.table.folder.KeySnapshotPath(k.partition.id))
	if err == nil {
		saved, err = keys.DecodeSnapshot(data)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		k.table.log.Warn("keys are loaded without their snapshot", "partition", k.partition.id, "cause", err)
	case saved.Shape == k.shape && describes(saved, segments):
		k.restoring = saved
	}
}

// describes reports whether the snapshot ends within the segments, and has each up to there as it was committed.
// It may have some that were deleted since, which is what keeps the rows that those replaced hidden.
func describes(saved *keys.Snapshot, segments []keyed) bool {
	hashes, last := map[int]string{}, -1
	for _, s := range saved.Segments {
		hashes[s.Sequence], last = s.Hash, s.Sequence
	}
	return last >= 0 && last <= segments[len(segments)-1].sequence && !slices.ContainsFunc(segments, func(s keyed) bool {
		return s.sequence <= last && (!s.Done || hashes[s.sequence] != s.Hash)
	})
}

// save writes the captured snapshot, once the index is bound to the committed file of each of its segments.
func (k *keyFollower) save(segments []keyed) {
	captured := k.unsaved
	if captured == nil {
		return
	}
	for i := range captured.Segments {
		covered := &captured.Segments[i]
		if s := find(segments, covered.Sequence); s != nil {
			if !s.committed() || k.bound[s.sequence] != s.content {
				return
			}
			covered.Hash = s.Hash
		}
	}
	k.unsaved = nil
	data, err := captured.Encode()
	if err == nil {
		err = vfs.WriteFile(k.table.host.options.FS, k.table.folder.KeySnapshotPath(k.partition.id), data)
	}
	if err != nil {
		k.table.log.Warn("cannot save the key snapshot", "partition", k.partition.id, "cause", err)
	}
}
