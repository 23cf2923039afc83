package upkeep

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/gamaydb/gamay/cluster/compaction"
	"github.com/gamaydb/gamay/cluster/deepstore"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/refusal"
)

// publish stores the outputs, and shows them in place of the inputs. What it leaves behind after an error is for tidy.
func (e *execution) publish(ctx context.Context) error {
	files := e.files()
	defer e.Purger.spare(files)()
	if err := e.storeFiles(ctx, files); err != nil {
		return err
	}
	steps := []func(context.Context) error{e.stage, e.awaitLoaded, e.commit}
	if e.InPlace {
		steps = []func(context.Context) error{e.commit, e.awaitLoaded}
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return e.Leader.Settle(ctx, nil)
}

func (e *execution) batchSize() int { return min(e.Into.BatchSize(), meta.BatchSizeOf(e.Outputs)) }

// files returns the outputs, and then the checkpoint if there is one.
func (e *execution) files() []*meta.Segment {
	if e.checkpointData == nil {
		return e.Outputs
	}
	p := *e.From.Partition(e.Inputs[0].Stream.Partition)
	p.Keys.Checkpoint = e.Checkpoint
	return append(slices.Clone(e.Outputs), p.CheckpointFile())
}

// storeFiles lists each file as discarded before it writes it, so that a job which breaks off leaves none behind.
// The record that takes a file into use takes it off the list.
func (e *execution) storeFiles(ctx context.Context, files []*meta.Segment) error {
	defer e.Purger.Suspend()() // so that a table which is dropped meanwhile is purged of these files too
	for batch := range slices.Chunk(files, e.batchSize()) {
		err := e.Leader.UpdateTable(ctx, e.Into, func(_ *meta.Table, change *meta.TableChange) error {
			for _, s := range batch {
				change.Discard(s)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	for i, s := range files {
		if err := e.storeFile(ctx, i, s); err != nil {
			return refusal.Unavailable.Errorf("cannot write to the deep store: %w", err)
		}
	}
	return nil
}

func (e *execution) storeFile(ctx context.Context, i int, s *meta.Segment) error {
	ctx, cancel := context.WithTimeout(ctx, deepstore.TransferTimeout(s.Bytes))
	defer cancel()
	if i < len(e.paths) {
		return deepstore.Move(ctx, e.Purger.deep, s.Location, e.paths[i])
	}
	return e.Purger.deep.Put(ctx, s.Location, bytes.NewReader(e.checkpointData), s.Bytes)
}

func (e *execution) stage(ctx context.Context) error {
	for batch := range slices.Chunk(e.Outputs, e.batchSize()) {
		err := e.update(ctx, func(v *meta.View, change *meta.Change) error {
			seen := e.Observe(v)
			return e.Stage(v, batch, seen.Lost, seen.Now, change)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// update sees a write through. One that was given up halfway could land after its files had been cleared away.
func (e *execution) update(ctx context.Context, decide func(*meta.View, *meta.Change) error) error {
	_, err := e.Leader.Update(context.WithoutCancel(ctx), decide)
	return err
}

// awaitLoaded also lets brokers learn of the replicas, before they route to them.
func (e *execution) awaitLoaded(ctx context.Context) error {
	return e.Leader.Settle(ctx, e.Leader.AwaitLoaded(ctx, e.Into, compaction.Names(e.Outputs)))
}

var errMoreDeleted = errors.New("rows have been deleted meanwhile")

// commit is a compare-and-swap on the inputs' files and on their deleted rows. Those take reading, so they are checked
// first, and the write goes through only if the table has had no DELETE since.
func (e *execution) commit(ctx context.Context) error {
	for {
		checked := e.Leader.View().TableByID(e.From.ID)
		if err := e.checkDeleted(ctx, checked); err != nil {
			return err
		}
		e.commits.Lock()
		err := e.update(ctx, func(v *meta.View, change *meta.Change) error {
			t := v.TableByID(e.From.ID)
			if t != nil && t.Deletes != checked.Deletes {
				return errMoreDeleted
			}
			return e.Commit(v, e.Leader.Now(), change)
		})
		e.commits.Unlock()
		if !errors.Is(err, errMoreDeleted) {
			return err
		}
	}
}

func (e *execution) checkDeleted(ctx context.Context, t *meta.Table) error {
	if t == nil {
		return compaction.ErrOvertaken
	}
	deleted, err := e.Deleted.Load(ctx, t)
	if err != nil {
		return err
	}
	for _, s := range e.Inputs {
		if deleted.Count(s.DeletesKey()) != e.dropped.deleted.Count(s.DeletesKey()) {
			return compaction.ErrOvertaken
		}
	}
	return nil
}
