package live

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/ingest/keys"
	"github.com/gamaydb/gamay/internal/vfs"
)

// offer is a checkpoint on its way to the deep store and the metadata. It has a goroutine of its own, so that a store
// which is down holds up neither queries nor the next segment.
type offer struct {
	checkpoint completion.Checkpoint
	inputs     chan string // delivers once the checkpoint's segments are committed
	confirmed  bool        // inputs has been given its value
	cancel     context.CancelFunc
	done       chan struct{}
}

func describeCheckpoint(s *keys.Snapshot, data []byte, hash string) completion.Checkpoint {
	return completion.Checkpoint{Version: s.Version, Before: s.Before, Hash: hash, Bytes: int64(len(data)), DeadRows: s.DeadRows()}
}

// withdraw ends an offer, which may be nil.
func (o *offer) withdraw() {
	if o != nil {
		o.cancel()
		<-o.done
	}
}

func (k *keyFollower) checkpointID(hash string) FileID {
	return FileID{TableID: k.table.id, Segment: completion.CheckpointName(k.partition.id), Hash: hash}
}

func (k *keyFollower) checkpointPath(hash string) string {
	return k.table.folder.CheckpointPath(k.partition.id, hash)
}

// startOffer replaces the present offer. data is nil if the file is on disk already.
func (k *keyFollower) startOffer(checkpoint completion.Checkpoint, data []byte) {
	k.offer.withdraw()
	ctx, cancel := context.WithCancel(k.table.ctx)
	o := &offer{checkpoint: checkpoint, inputs: make(chan string, 1), cancel: cancel, done: make(chan struct{})}
	k.offer = o
	go func() {
		defer close(o.done)
		k.runOffer(ctx, checkpoint, data, o.inputs)
	}()
}

func (k *keyFollower) runOffer(ctx context.Context, checkpoint completion.Checkpoint, data []byte, inputs <-chan string) {
	host, path := k.table.host, k.checkpointPath(checkpoint.Hash)
	if data != nil && !k.retry(ctx, func() error { return vfs.WriteFile(host.options.FS, path, data) }) {
		return
	}
	request := completion.Request{
		Kind: completion.CommitCheckpoint, Table: k.table.name.String(), TableID: k.table.id, Partition: k.partition.id,
		Server: host.options.Server, Checkpoint: &checkpoint,
	}
	select {
	case request.Inputs = <-inputs:
	case <-ctx.Done():
		return
	}
	uploaded := k.retry(ctx, func() (err error) {
		checkpoint.Location, err = host.options.Cluster.Upload(ctx, k.checkpointID(checkpoint.Hash), path)
		return err
	})
	if uploaded {
		k.retry(ctx, func() error {
			reply := host.call(ctx, request)
			if reply.Status == completion.CommitSuccess || reply.Status == completion.Discard {
				return nil
			}
			return fmt.Errorf("the controller answered %s: %s", reply.Status, reply.Cause)
		})
	}
}

// retry attempts a step of an offer until it succeeds, and returns false if ctx ends first.
func (k *keyFollower) retry(ctx context.Context, attempt func() error) bool {
	const warnAfter = 5 // fewer failures are what a change of leader or a slow upload brings
	for failures := 0; ; failures++ {
		err := attempt()
		if err == nil || ctx.Err() != nil {
			return err == nil
		}
		if failures == warnAfter {
			k.table.log.Warn("cannot commit the dead rows yet, so deleted segments are kept", "partition", k.partition.id, "cause", err)
		}
		retries.Wait(ctx, failures, nil)
	}
}

// advanceOffer acts on what has been committed since the last pass.
func (k *keyFollower) advanceOffer(v *keyView) {
	committed := v.history.Checkpoint
	if k.made[committed.Hash] {
		k.adopt(committed)
	}
	o := k.offer
	if o != nil && o.checkpoint.Hash == committed.Hash && !committed.Missing {
		o.withdraw()
		k.offer, o = nil, nil
	}
	if o == nil && committed.Missing {
		committed.Missing = false
		k.startOffer(committed, nil)
		o = k.offer
	}
	if o == nil || o.confirmed {
		return
	}
	covered := v.covered(keys.Header{Before: o.checkpoint.Before, Version: o.checkpoint.Version})
	if k.boundToCommitted(covered) {
		o.confirmed = true
		o.inputs <- inputs(covered)
	}
}

// adopt takes note that a checkpoint which this server made, like any other replica, has been committed.
func (k *keyFollower) adopt(committed completion.Checkpoint) {
	k.mu.Lock()
	k.base, k.covered = committed.Hash, committed.Before
	delete(k.made, committed.Hash)
	if committed.Version == k.version {
		clear(k.made)
	}
	k.mu.Unlock()
	k.pruneCheckpoints()
}

// pruneCheckpoints deletes the files of the checkpoints that the index has no use for.
func (k *keyFollower) pruneCheckpoints() {
	if err := k.table.folder.PruneCheckpoints(k.partition.id, k.agreesWith); err != nil {
		k.table.log.Warn("cannot delete a replaced checkpoint", "partition", k.partition.id, "cause", err)
	}
}

// leave lets go of a partition that the server has no part in.
func (k *keyFollower) leave(v *keyView) {
	held := k.index != nil
	k.reset(keyState{})
	if held && !v.history.Checkpoint.Missing {
		k.pruneCheckpoints()
	}
}

// readCheckpoint reads the server's copy of a committed checkpoint, and fetches one if that is absent or damaged.
func (k *keyFollower) readCheckpoint(checkpoint completion.Checkpoint) (*keys.Snapshot, error) {
	path := k.checkpointPath(checkpoint.Hash)
	saved, err := k.readLocalCheckpoint(checkpoint.Hash)
	if err == nil {
		return saved, nil
	}
	if !errors.Is(err, fs.ErrNotExist) {
		k.table.log.Warn("the checkpoint of dead rows is fetched again", "partition", k.partition.id, "cause", err)
	}
	if err = k.table.host.options.Cluster.Download(k.table.ctx, k.checkpointID(checkpoint.Hash), path); err == nil {
		saved, err = k.readLocalCheckpoint(checkpoint.Hash)
	}
	if err != nil {
		return nil, fmt.Errorf("the checkpoint of dead rows cannot be read: %w", err)
	}
	return saved, nil
}

func (k *keyFollower) readLocalCheckpoint(hash string) (*keys.Snapshot, error) {
	data, err := os.ReadFile(k.checkpointPath(hash))
	if err != nil {
		return nil, err
	}
	saved, found, err := keys.DecodeSnapshot(data)
	if err == nil && found != hash {
		err = fmt.Errorf("%s has hash %s", k.checkpointPath(hash), found)
	}
	return saved, err
}

// openCheckpoint opens the server's copy of a checkpoint. The error is fs.ErrNotExist if it has none.
func (t *Table) openCheckpoint(name, hash string) (*os.File, error) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	for id, history := range t.histories {
		if completion.CheckpointName(id) == name && history.Keys.Checkpoint.Hash == hash {
			return os.Open(t.folder.CheckpointPath(id, hash))
		}
	}
	return nil, fs.ErrNotExist
}
