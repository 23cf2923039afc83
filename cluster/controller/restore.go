package controller

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/gamaydb/gamay/cluster/backup"
	"github.com/gamaydb/gamay/cluster/leader"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest/stream"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
)

// Restore creates the tables of a backup, or only those with the given raw name, all or none. It returns their names
// once they can be queried. They get new ids, so nothing that servers still hold of their namesakes is used.
func (b *Backups) Restore(ctx context.Context, r io.Reader, only string) (names []string, err error) {
	reader, err := backup.NewReader(r)
	if err != nil {
		return nil, refusal.Invalid.Wrap(err)
	}
	if only != "" && !slices.ContainsFunc(reader.Tables, func(t *backup.Table) bool { return t.Config.Name == only }) {
		return nil, refusal.NotFound.Errorf("the backup has no table %s", only)
	}
	job := restoration{Backups: b, reader: reader, only: only}
	if err := job.publish(b.leader.View(), &meta.Change{}); err != nil {
		return nil, err
	}
	for _, t := range reader.Tables {
		if err == nil {
			err = job.stage(ctx, t)
		}
	}
	if err == nil {
		_, err = b.leader.Update(ctx, job.publish)
	}
	for _, record := range job.staged {
		b.purger.EndRestore(record.ID)
	}
	if err != nil {
		b.purger.TryPurge(context.WithoutCancel(ctx))
		return nil, err
	}
	for _, record := range job.staged {
		names = append(names, record.Name())
		err = cmp.Or(err, b.awaitRestored(ctx, record.ID))
	}
	if err != nil {
		err = fmt.Errorf("the tables are restored, but cannot be queried in full until this passes: %w", err)
	}
	return names, b.leader.Settle(ctx, err)
}

// restoration writes each table as one that has been dropped, and brings them all to life with one change.
type restoration struct {
	*Backups
	reader *backup.Reader
	only   string
	staged []*meta.TableRecord
}

func (r *restoration) wanted(name string) bool { return r.only == "" || name == r.only }

func (r *restoration) stage(ctx context.Context, t *backup.Table) (err error) {
	if !r.wanted(t.Config.Name) {
		for i := 0; i < len(t.Files()) && err == nil; i++ {
			_, err = r.reader.Next()
		}
		return refusal.Invalid.Wrap(err)
	}
	now := r.leader.Now()
	record := &meta.TableRecord{
		ID: leader.NewID(), RawName: t.Config.Name, Type: t.Config.Type, Created: now.UnixMilli(), CurrentSpec: 1,
		Pause: t.Pause, Boundary: t.Boundary, Purge: math.MaxInt64, Restoring: true,
	}
	r.staged = append(r.staged, record)
	r.purger.BeginRestore(record.ID)
	partitions, err := r.partitions(ctx, t)
	if err != nil {
		return err
	}
	deleted, err := restoredDeletes(ctx, record, t)
	if err != nil {
		return err
	}
	if err := r.write(ctx, record, func(change *meta.TableChange) {
		change.Record, change.Partitions = record, partitions
		change.Specs[record.CurrentSpec] = &meta.Spec{Schema: r.reader.Schema(t), Config: t.Config}
	}); err != nil {
		return err
	}
	if deleted != nil {
		if err := r.deletes.Put(ctx, record.Deletes, deleted); err != nil {
			return err
		}
	}
	for batch := range slices.Chunk(t.Segments, meta.BatchSizeOf(t.Segments)) {
		if err := r.stageSegments(ctx, record, batch); err != nil {
			return err
		}
	}
	return r.stageCheckpoints(ctx, record, t)
}

func (r *restoration) write(ctx context.Context, record *meta.TableRecord, fill func(*meta.TableChange)) error {
	_, err := r.leader.Update(ctx, func(_ *meta.View, change *meta.Change) error {
		fill(change.Table(record.ID))
		return nil
	})
	return err
}

// partitions has a push table start again at the origin, since its log is a new one.
func (r *restoration) partitions(ctx context.Context, t *backup.Table) (partitions map[int]*meta.Partition, err error) {
	partitions = map[int]*meta.Partition{}
	if t.Config.Pushed() {
		if partitions, err = r.streams.locateAll(ctx, t.Config, stream.Smallest()); err != nil {
			return nil, err
		}
	}
	for _, p := range t.Partitions {
		origin := partitions[p.ID]
		if origin != nil {
			p.Offset, p.Fingerprint, p.Bookmark = origin.Offset, origin.Fingerprint, origin.Bookmark
		}
		partitions[p.ID] = p
	}
	return partitions, nil
}

func (r *restoration) stageSegments(ctx context.Context, record *meta.TableRecord, batch []*meta.Segment) error {
	for _, s := range batch {
		file, err := r.reader.Next()
		if err == nil {
			s.Location, err = r.staging.StoreVerified(ctx, r.deep, record.ID, s.Name, s.Hash, file)
		}
		if err != nil {
			return refusal.Invalid.Wrap(fmt.Errorf("segment %s: %w", s.Name, err))
		}
	}
	return r.write(ctx, record, func(change *meta.TableChange) {
		for _, s := range batch {
			change.Segments[s.Name] = s
		}
	})
}

func (r *restoration) publish(v *meta.View, change *meta.Change) error {
	change.Schemas = map[string]*config.Schema{}
	for _, schema := range r.reader.Schemas {
		if !r.wanted(schema.Name) {
			continue
		}
		existing, _ := v.Named(schema.Name)
		if len(existing) > 0 {
			return refusal.Conflict.Errorf("table %s exists: delete it first, or name another table to restore", existing[0].Name())
		}
		change.Schemas[schema.Name] = schema
	}
	for _, t := range r.reader.Tables {
		if !r.wanted(t.Config.Name) {
			continue
		}
		err := t.Config.Validate(r.reader.Schema(t))
		if err == nil && t.Config.Stream != nil {
			err = r.streams.check(v, r.reader.Schema(t), t.Config, false)
		}
		if err != nil {
			return refusal.Invalid.Errorf("table %s: %w", t.Config.NameWithType(), err)
		}
	}
	for _, record := range r.staged {
		change.Table(record.ID).Record = new(*record)
		change.Table(record.ID).Record.Purge, change.Table(record.ID).Record.Restoring = 0, false
	}
	return r.restoreViews(v, change)
}

func (b *Backups) awaitRestored(ctx context.Context, tableID string) error {
	seen := b.supervisor.observe(b.leader.View())
	seen.FullScan = true
	if err := b.supervisor.repair(ctx, tableID, seen); err != nil {
		return err
	}
	t := b.leader.View().TableByID(tableID)
	if t == nil {
		return nil
	}
	var names []string
	for s := range t.Segments() {
		if s.Complete() {
			names = append(names, s.Name)
		}
	}
	err := b.leader.AwaitLoaded(ctx, t, names)
	b.supervisor.awaitConsuming(ctx, tableID)
	return err
}
