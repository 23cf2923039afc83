package live

import (
	"errors"
	"fmt"
	"math"

	"github.com/gamaydb/gamay/ingest/keys"
)

// errStale says that the index has seen rows that the segments do not hold, or not in that order.
var errStale = errors.New("the keys must be loaded again")

// follow keeps the index in step until the table closes.
func (k *keyFollower) follow() {
	defer k.reset(keyState{})
	for ctx, failures := k.table.ctx, 0; ; {
		select {
		case <-k.wake:
		case <-ctx.Done():
			return
		}
		err := k.step()
		if err == nil {
			failures = 0
			continue
		}
		retries.Wait(ctx, failures, nil)
		failures++
		k.wake.send()
	}
}

func (k *keyFollower) step() error {
	v := k.view()
	defer v.release()
	err := k.pass(v)
	if errors.Is(err, errStale) {
		k.reset(keyState{})
		err = k.pass(v)
	}
	if err != nil {
		k.reset(keyState{})
	}
	k.noteOutcome(err)
	k.changed.fire()
	if k.index != nil {
		k.advanceOffer(v)
		k.saveSnapshot(v)
	}
	return err
}

// noteOutcome shows a failure, and arranges for another pass without what may be at fault: a file, or the snapshot.
func (k *keyFollower) noteOutcome(err error) {
	if rows, ok := errors.AsType[*damagedRows](err); ok && isDamage(rows.error) {
		rows.content.damaged(rows.error)
		return
	}
	p := k.partition
	if err == nil && p.keysProblem == nil || k.table.ctx.Err() != nil {
		return
	}
	if err != nil && p.keysProblem == nil {
		k.table.log.Error("cannot load keys, and will try again", "partition", p.id, "cause", err)
		k.snapshots.ignore = true
	}
	k.table.mu.Lock()
	defer k.table.mu.Unlock()
	p.keysProblem = err
}

func (k *keyFollower) reset(next keyState) {
	k.offer.withdraw()
	k.origin, k.offer, k.snapshots.unsaved = nil, nil, nil
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, c := range k.bound {
		c.release()
	}
	k.index.Close()
	k.keyState = next
}

// pass brings the index as far as the segments allow.
func (k *keyFollower) pass(v *keyView) error {
	if len(v.segments) == 0 {
		k.leave(v)
		return nil
	}
	if v.awaitsDeletes {
		return v.deletesProblem
	}
	k.followMerge(v)
	rules := newKeyRules(v.consuming)
	if !k.carriesOn(v, rules) {
		if err := k.start(v, rules); err != nil {
			return err
		}
	}
	if err := k.followDeletes(v); err != nil {
		return err
	}
	for i := range v.segments {
		s := &v.segments[i]
		passed, err := k.passBoundary(v, s.sequence)
		if err != nil || !passed {
			return err
		}
		if !s.change.PresentAt(k.version) {
			continue
		}
		if s.content == nil || k.table.ctx.Err() != nil {
			return nil
		}
		complete, err := k.bind(v, s)
		if err != nil || !complete {
			return err
		}
	}
	_, err := k.passBoundary(v, math.MaxInt)
	return err
}

// carriesOn reports whether the index is still good for the partition. It is not if a segment has gone without a
// checkpoint, as a consuming one does, since what that did to the keys cannot be taken back.
func (k *keyFollower) carriesOn(v *keyView, rules *keyRules) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	for sequence := range k.bound {
		if v.find(sequence) == nil {
			return false
		}
	}
	return k.index != nil && !k.broken && k.shape == rules.shape && k.agreesWith(v.history.Checkpoint.Hash)
}

// start makes a new index, to be filled from the best origin there is.
func (k *keyFollower) start(v *keyView, rules *keyRules) error {
	checkpoint := v.history.Checkpoint
	index := keys.New(rules.Rules, keys.Memory{Budget: k.table.host.options.Budget, Dir: k.table.folder.Dir})
	k.reset(keyState{
		index: index, shape: rules.shape, bound: map[int]*content{}, last: -1,
		version: checkpoint.Version, base: checkpoint.Hash, made: map[string]bool{}, covered: checkpoint.Before,
	})
	k.origin = k.readSnapshot(v)
	if checkpoint.Hash != "" {
		// It is fetched even if the snapshot serves, so that this server can stand in for the deep store.
		saved, err := k.readCheckpoint(checkpoint)
		if err != nil && k.origin == nil {
			return err
		}
		if k.origin == nil {
			k.origin = &origin{saved, fromCheckpoint}
		}
	}
	k.pruneCheckpoints()
	if k.origin == nil {
		return nil
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.origin.kind == fromFirstRelease {
		k.covered = k.origin.Before
	}
	return index.Resume(k.origin.Snapshot)
}

// origin is the saved state that an index starts from.
type origin struct {
	*keys.Snapshot
	kind originKind
}

type originKind uint8

const (
	fromCheckpoint   originKind = iota
	fromSnapshot                // only a shortcut
	fromFirstRelease            // the only record of what deleted segments did, and so the first checkpoint
)

// bind has the index cover a segment's present content, and reports whether that is all of the segment.
func (k *keyFollower) bind(v *keyView, s *keyed) (complete bool, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	old := k.bound[s.sequence]
	if old == nil && s.sequence < k.erasedBefore && !s.committed() {
		return false, nil
	}
	if old == nil && k.origin != nil && !s.committed() {
		if k.origin.kind != fromSnapshot {
			return false, nil
		}
		k.snapshots.ignore = true // the segment is being replayed, for which the keys must be as they were
		return false, errStale
	}
	if old != s.content {
		segment, err := v.indexed(s)
		switch {
		case err != nil:
		case old != nil:
			err = k.rebind(s, segment, old)
		default:
			err = k.begin(v, s, segment)
		}
		if errors.Is(err, errStale) {
			return false, err
		} else if err != nil {
			return false, &damagedRows{err, s.content}
		}
		old.release()
		k.bound[s.sequence] = s.content.acquire()
		if err := k.erase(s); err != nil {
			return false, err
		}
	}
	complete = s.committed() || s.Closed && k.index.Applied(s.sequence) == s.Rows
	if s.sequence == k.last {
		k.full = complete
	}
	return complete, nil
}

func (k *keyFollower) begin(v *keyView, s *keyed, segment keys.Segment) error {
	if s.sequence <= k.last {
		return errStale
	}
	k.last, k.full = s.sequence, false
	if k.origin != nil {
		state := k.origin.Segment(s.sequence)
		if state == nil {
			return fmt.Errorf("the saved keys do not cover segment number %d", s.sequence)
		}
		return k.index.Restore(segment, state)
	}
	if s.content.file == nil {
		k.captureSnapshot(v, s.sequence)
	}
	if err := k.index.Begin(segment); err != nil {
		return err
	}
	return k.index.Load()
}

func (k *keyFollower) rebind(s *keyed, segment keys.Segment, old *content) (err error) {
	same := old.rowsID == s.content.rowsID || old.file != nil && old.Hash == s.content.Hash
	if !same {
		if same, err = k.index.Matches(segment); err != nil {
			return err
		}
	}
	more := s.content.rows() > k.index.Applied(s.sequence)
	if !same || more && (s.sequence != k.last || k.full) {
		return errStale
	}
	if err := k.index.Rebind(segment); err != nil || !more {
		return err
	}
	return k.index.Load()
}
