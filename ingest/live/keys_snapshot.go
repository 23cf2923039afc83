package live

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/ingest/keys"
	"github.com/gamaydb/gamay/internal/vfs"
)

// snapshotCache is the state of a partition's local key snapshot. The snapshot only spares a restart some reading: it is
// used if it was made from the same checkpoint and the same files, and so holds what loading them would give.
type snapshotCache struct {
	ignore  bool           // the one on disk may have made loading fail
	unsaved *keys.Snapshot // captured, until its segments are committed
}

func (k *keyFollower) snapshotPath() string { return k.table.folder.KeySnapshotPath(k.partition.id) }

func (v *keyView) keepsSnapshots() bool {
	return v.current.Config.Upsert == nil || v.current.Config.Upsert.Snapshot
}

// readSnapshot returns the saved snapshot, if it fits the partition.
func (k *keyFollower) readSnapshot(v *keyView) (saved *origin) {
	data, err := os.ReadFile(k.snapshotPath())
	switch {
	case err != nil || !v.keepsSnapshots():
	case keys.IsFirstFormat(data):
		saved, err = v.firstReleaseOrigin(data)
	case !k.snapshots.ignore:
		saved, err = v.snapshotOrigin(data, k.shape)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		k.table.log.Warn("keys are loaded without their snapshot", "partition", k.partition.id, "cause", err)
	}
	return saved
}

func (v *keyView) snapshotOrigin(data []byte, shape string) (*origin, error) {
	saved, _, err := keys.DecodeSnapshot(data)
	if err != nil {
		return nil, err
	}
	missesChange := slices.ContainsFunc(v.pending, func(s *keyed) bool {
		return s.change.Version > saved.Version && s.change.Before < saved.Before
	})
	if missesChange || saved.Shape != shape || saved.Base != v.history.Checkpoint.Hash || !v.gave(saved.Header) {
		return nil, nil
	}
	return &origin{saved, fromSnapshot}, nil
}

// gave reports whether a snapshot was made from the partition's files, with or without those that have been abandoned.
func (v *keyView) gave(header keys.Header) bool {
	covered := v.covered(header)
	if header.Inputs == inputs(covered) {
		return true
	}
	for sequence, hash := range v.history.Abandoned {
		if sequence < header.Before {
			covered = append(covered, keyed{sequence: sequence, Record: completion.Record{Hash: hash}})
		}
	}
	return header.Inputs == inputs(covered)
}

// firstReleaseOrigin returns a snapshot of release 1 if it knows more than the segments do: some have been deleted.
func (v *keyView) firstReleaseOrigin(data []byte) (*origin, error) {
	saved, hashes, err := keys.DecodeFirstFormat(data)
	if err != nil || v.current.Config.Upsert == nil || v.history.Checkpoint.Hash != "" {
		return nil, err
	}
	covered := v.covered(saved.Header)
	differs := func(s keyed) bool { return !s.Done || s.Hash != hashes[s.sequence] }
	if len(covered) == saved.Before || slices.ContainsFunc(covered, differs) {
		return nil, nil
	}
	return &origin{saved, fromFirstRelease}, nil
}

// captureSnapshot is called just before a consuming segment begins. The caller holds k.mu.
func (k *keyFollower) captureSnapshot(v *keyView, before int) {
	if v.keepsSnapshots() && k.snapshots.unsaved == nil && k.index.WorthSaving() {
		captured := k.index.Capture()
		captured.Before, captured.Version, captured.Shape = before, k.version, k.shape
		k.snapshots.unsaved = captured
	}
}

// saveSnapshot writes the captured snapshot, once all that it was made from is committed.
func (k *keyFollower) saveSnapshot(v *keyView) {
	captured := k.snapshots.unsaved
	if captured == nil {
		return
	}
	captured.Detach()
	covered := v.covered(captured.Header)
	if len(k.made) > 0 || !k.boundToCommitted(covered) {
		return
	}
	k.snapshots.unsaved = nil
	captured.Base, captured.Inputs = k.base, inputs(covered)
	data, _, err := captured.Encode(k.table.ctx)
	if err == nil {
		err = vfs.WriteFile(k.table.host.options.FS, k.snapshotPath(), data)
	}
	if err != nil && k.table.ctx.Err() == nil {
		k.table.log.Warn("cannot save the key snapshot", "partition", k.partition.id, "cause", err)
	}
	k.snapshots.ignore = k.snapshots.ignore && err != nil
}

// boundToCommitted reports whether the index has been checked against the committed file of each segment.
func (k *keyFollower) boundToCommitted(segments []keyed) bool {
	return !slices.ContainsFunc(segments, func(s keyed) bool { return !s.committed() || k.bound[s.sequence] != s.content })
}
