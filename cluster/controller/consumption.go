package controller

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/gamaydb/gamay/cluster/leader"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest/stream"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
)

// Consumption pauses and resumes realtime tables, and has their segments commit early.
type Consumption struct {
	leader     *leader.Leader
	streams    *streams
	supervisor *supervisor
}

// Pause has a realtime table's consuming segments commit, and opens no more. It does not wait for the commits.
func (c *Consumption) Pause(ctx context.Context, table, comment string) error {
	t, err := c.leader.Half(table, config.Realtime)
	if err == nil {
		err = c.pause(ctx, t, comment)
	}
	return c.leader.Settle(ctx, err)
}

func (c *Consumption) pause(ctx context.Context, t *meta.Table, comment string) error {
	err := c.leader.UpdateTable(ctx, t, func(t *meta.Table, change *meta.TableChange) error {
		if !repartitioned(t) { // whose reason must outlast this pause
			change.Record = new(*t.TableRecord)
			change.Record.Pause = &meta.Pause{Comment: comment, Since: c.leader.Now().UnixMilli()}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return c.supervisor.repair(ctx, t.ID, c.supervisor.observe(c.leader.View()))
}

func repartitioned(t *meta.Table) bool { return t.Pause != nil && t.Pause.Repartitioned }

// ResumeOptions says how a table goes on after a pause.
type ResumeOptions struct {
	// From is empty, or "lastConsumed", to start where the last segments ended. "smallest" or "largest" moves every
	// partition, which is also the way on after a stream was recreated.
	From string
	// KeysUnmoved is the operator's word that each key still goes to its old partition, though the stream has gained some.
	KeysUnmoved bool
}

func (o ResumeOptions) check(t *meta.Table) error {
	if repartitioned(t) && !o.KeysUnmoved {
		return refusal.Conflict.Errorf("table %s stays paused: %s", t.Name(), t.Pause.Comment)
	}
	return nil
}

// Resume opens a realtime table's next segments.
func (c *Consumption) Resume(ctx context.Context, table string, options ResumeOptions) error {
	t, err := c.leader.Half(table, config.Realtime)
	if err != nil {
		return err
	}
	if err := options.check(t); err != nil {
		return err
	}
	var moved map[int]*meta.Partition
	switch strings.ToLower(options.From) {
	case "", "lastconsumed":
	case "smallest":
		moved, err = c.relocate(ctx, t, stream.Smallest())
	case "largest":
		moved, err = c.relocate(ctx, t, stream.Largest())
	default:
		err = refusal.Invalid.Errorf("consumeFrom is %q: use lastConsumed, smallest or largest", options.From)
	}
	if err != nil {
		return err
	}
	err = c.leader.UpdateTable(ctx, t, func(t *meta.Table, change *meta.TableChange) error {
		if err := options.check(t); err != nil {
			return err
		}
		if moved != nil && len(consuming(t)) > 0 {
			return refusal.Conflict.Errorf("table %s was resumed meanwhile", t.Name())
		}
		for id, to := range moved {
			change.Partitions[id] = restart(t.Partition(id), to, c.leader.Now())
		}
		for _, p := range t.Partitions() {
			if moved != nil && moved[p.ID] == nil && !p.Ended {
				change.Partitions[p.ID] = new(*p)
				change.Partitions[p.ID].Ended, change.Partitions[p.ID].Absent = true, true
			}
		}
		change.Record = new(*t.TableRecord)
		change.Record.Pause = nil
		return nil
	})
	if err == nil {
		c.supervisor.awaitConsuming(ctx, t.ID)
	}
	return c.leader.Settle(ctx, err)
}

// relocate pauses a table, waits for its segments to close, and returns where its partitions would be from start.
func (c *Consumption) relocate(ctx context.Context, t *meta.Table, start stream.Start) (map[int]*meta.Partition, error) {
	if t.Pushed() {
		return nil, refusal.Invalid.Errorf("table %s is fed by push, so it can only resume from lastConsumed", t.Name())
	}
	moved, err := c.streams.locateAll(ctx, t.Config, start)
	if err != nil {
		return nil, refusal.Unavailable.Wrap(err)
	}
	if err := c.pause(ctx, t, "moving to new offsets"); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, streamTimeout)
	defer cancel()
	if _, err := c.leader.Cache.Await(ctx, func(v *meta.View) bool {
		latest := v.TableByID(t.ID)
		return latest == nil || len(consuming(latest)) == 0
	}); err != nil {
		return nil, refusal.NotReady.Errorf(
			"table %s is paused, but its segments have not committed yet: resume it again once they have", t.Name())
	}
	return moved, nil
}

// restart returns a partition's record, moved to a new place in the stream. What that skips is recorded as lost.
func restart(old, to *meta.Partition, now time.Time) *meta.Partition {
	if old == nil {
		return to
	}
	p := new(*old)
	p.Offset, p.Fingerprint, p.Bookmark, p.Ended, p.Absent = to.Offset, to.Fingerprint, to.Bookmark, false, false
	if stream.CompareOffsets(to.Offset, old.Offset) > 0 && to.Fingerprint == old.Fingerprint && !old.Absent {
		return p.Lose(meta.Loss{From: old.Offset, To: to.Offset, Cause: "skipped on resuming", At: now.UnixMilli(), Chosen: true})
	}
	return p
}

func consuming(t *meta.Table) (segments []*meta.Segment) {
	for _, p := range t.Partitions() {
		s := t.Segment(p.Consuming)
		if s != nil {
			segments = append(segments, s)
		}
	}
	return segments
}

// ForceCommit has a realtime table's consuming segments commit now: all of them, or those of the given partitions,
// or those with the given names. It returns the id of a job that lists them.
func (c *Consumption) ForceCommit(ctx context.Context, table string, partitions []int, segments []string) (jobID string, err error) {
	t, err := c.leader.Half(table, config.Realtime)
	if err != nil {
		return "", err
	}
	job := newJob(meta.ForceCommitJob, c.leader.Now())
	if job.Segments, err = chooseConsuming(t, partitions, segments); err != nil {
		return "", err
	}
	err = c.leader.UpdateInBatches(ctx, t, func(t *meta.Table, change *meta.TableChange) error {
		for _, name := range job.Segments {
			s := t.Segment(name)
			if s != nil && s.Status == meta.InProgress && !s.Stream.ForceCommit && change.Len() < t.BatchSize() {
				change.Segments[name] = s.Edit()
				change.Segments[name].Stream.ForceCommit = true
			}
		}
		addJob(t, job, change)
		return nil
	})
	return job.ID, c.leader.Settle(ctx, err)
}

func chooseConsuming(t *meta.Table, partitions []int, segments []string) (names []string, err error) {
	if len(partitions) > 0 && len(segments) > 0 {
		return nil, refusal.Invalid.Errorf("give partitions or segments, not both")
	}
	for _, id := range partitions {
		p := t.Partition(id)
		if p == nil || p.Consuming == "" {
			return nil, refusal.Invalid.Errorf("table %s has no consuming segment in partition %d", t.Name(), id)
		}
	}
	for _, name := range segments {
		s := t.Segment(name)
		if s == nil || s.Status != meta.InProgress {
			return nil, refusal.Invalid.Errorf("table %s has no consuming segment %s", t.Name(), name)
		}
	}
	for _, s := range consuming(t) {
		if len(partitions)+len(segments) == 0 || slices.Contains(partitions, s.Stream.Partition) || slices.Contains(segments, s.Name) {
			names = append(names, s.Name)
		}
	}
	return names, nil
}
