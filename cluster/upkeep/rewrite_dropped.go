package upkeep

import (
	"context"
	"fmt"
	"maps"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/gamaydb/gamay/cluster/deepstore"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/ingest/deletes"
	"github.com/gamaydb/gamay/ingest/keys"
)

// droppedRows says which rows a rewrite leaves out of each segment of one state of a table.
type droppedRows struct {
	keyed   bool
	deleted *deletes.Set
	// checkpoints holds, by partition, those that describe exactly the segments which they cover.
	checkpoints map[int]*keys.Snapshot
}

// of returns the rows by order of arrival, or nil if there are none. In an upsert or dedup table they are the dead rows
// of the checkpoint, and are known only if those include the deleted ones.
func (d *droppedRows) of(s *meta.Segment) (rows *roaring.Bitmap, known bool) {
	deleted := d.deleted.Of(s.DeletesKey())
	if !d.keyed {
		return deleted, true
	}
	checkpoint := d.checkpoints[s.Stream.Partition]
	if checkpoint == nil || s.Stream.Sequence >= checkpoint.Before {
		return nil, false
	}
	dead := checkpoint.Segment(s.Stream.Sequence).Dead()
	return dead, deleted == nil || deleted.AndCardinality(dead) == deleted.GetCardinality()
}

func (d *droppedRows) count(s *meta.Segment) (n int, known bool) {
	rows, known := d.of(s)
	if rows == nil {
		return 0, known
	}
	return int(rows.GetCardinality()), known
}

// checkpointCache keeps the decoded checkpoints of the partitions, by their location.
type checkpointCache map[string]*keys.Snapshot

func (r *Rewriter) loadDropped(ctx context.Context, t *meta.Table) (*droppedRows, error) {
	deleted, err := r.Deleted.Load(ctx, t)
	d := &droppedRows{keyed: t.Config.Keyed(), deleted: deleted, checkpoints: map[int]*keys.Snapshot{}}
	if err != nil || !d.keyed {
		return d, err
	}
	r.checkpoints.prune(r.Leader.View())
	for _, p := range t.Partitions() {
		described := p.Keys.Checkpoint
		if described.Hash == "" || described.Missing || p.Keys.Version != described.Version {
			continue
		}
		if r.checkpoints[described.Location] == nil {
			if r.checkpoints[described.Location], err = r.readCheckpoint(ctx, described); err != nil {
				return nil, fmt.Errorf("cannot read the dead rows of partition %d: %w", p.ID, err)
			}
		}
		d.checkpoints[p.ID] = r.checkpoints[described.Location]
	}
	d.forgetOutdated(t)
	return d, nil
}

// forgetOutdated drops the checkpoints that have other segments than the table, as they do after a lost one is deleted.
func (d *droppedRows) forgetOutdated(t *meta.Table) {
	covered := map[int]int{}
	for s := range t.Segments() {
		checkpoint := d.checkpoints[s.Stream.Partition]
		if checkpoint == nil || t.Hidden(s.Name) || s.Stream.Sequence >= checkpoint.Before {
			continue
		}
		covered[s.Stream.Partition]++
		if checkpoint.Segment(s.Stream.Sequence) == nil {
			delete(d.checkpoints, s.Stream.Partition)
		}
	}
	maps.DeleteFunc(d.checkpoints, func(partition int, c *keys.Snapshot) bool { return len(c.Segments) != covered[partition] })
}

func (c checkpointCache) prune(v *meta.View) {
	current := map[string]bool{}
	for _, t := range v.Tables() {
		for _, p := range t.Partitions() {
			current[p.Keys.Checkpoint.Location] = true
		}
	}
	maps.DeleteFunc(c, func(location string, _ *keys.Snapshot) bool { return !current[location] })
}

func (r *Rewriter) readCheckpoint(ctx context.Context, described completion.Checkpoint) (*keys.Snapshot, error) {
	data, err := deepstore.ReadFile(ctx, r.Mirror, described.Location, described.Bytes)
	if err != nil {
		return nil, err
	}
	checkpoint, hash, err := keys.DecodeSnapshot(data)
	if err == nil && hash != described.Hash {
		return nil, fmt.Errorf("%s has hash %s", described.Location, hash)
	}
	return checkpoint, err
}
