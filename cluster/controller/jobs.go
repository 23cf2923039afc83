package controller

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/gamaydb/gamay/cluster/leader"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/refusal"
)

// jobsKept is how many of a table's jobs can be asked about.
const jobsKept = 100

func newJob(kind string, now time.Time) *meta.Job {
	return &meta.Job{ID: leader.NewID(), Kind: kind, Created: now.UnixMilli()}
}

// addJob records a job unless it is there already, in place of the oldest if there are many.
func addJob(t *meta.Table, job *meta.Job, change *meta.TableChange) {
	jobs := t.Jobs()
	if slices.ContainsFunc(jobs, func(other *meta.Job) bool { return other.ID == job.ID }) {
		return
	}
	if len(jobs) >= jobsKept {
		change.Jobs[slices.MinFunc(jobs, func(a, b *meta.Job) int { return cmp.Compare(a.Created, b.Created) }).ID] = nil
	}
	change.Jobs[job.ID] = job
}

// Reload asks servers to rebuild a segment, or all if segment is empty, with the current schema and config.
// With download they start from the committed file. It returns the id of a job for each table, by name.
func (sg *Segments) Reload(ctx context.Context, table, segment string, download bool) (jobIDs map[string]string, err error) {
	_, err = sg.leader.Update(ctx, func(v *meta.View, change *meta.Change) error {
		tables, err := v.Named(table)
		jobIDs = map[string]string{}
		for _, t := range tables {
			if segment == "" || t.Segment(segment) != nil {
				jobIDs[t.Name()] = requestReload(t, t.Segment(segment), download, sg.leader.Now(), change.Table(t.ID))
			}
		}
		if err == nil && len(jobIDs) == 0 {
			return noSuchSegment(table, segment)
		}
		return err
	})
	return jobIDs, sg.leader.Settle(ctx, err)
}

// requestReload adds to a change the reload of one segment, or of all if only is nil.
func requestReload(t *meta.Table, only *meta.Segment, download bool, now time.Time, change *meta.TableChange) (jobID string) {
	record := cmp.Or(change.Record, new(*t.TableRecord))
	record.Reloads++
	record.AddedAt = cmp.Or(record.AddedAt, record.CurrentSpec) // any segment may lack a column, if that is not on record
	change.Record = record
	job, reload := newJob(meta.ReloadJob, now), meta.Reload{Number: record.Reloads, Download: download, Fills: record.AddedAt}
	job.Reload = reload.Number
	if only == nil {
		change.Record.Reload = reload
	} else {
		job.Segments, change.Segments[only.Name] = []string{only.Name}, only.Edit()
		change.Segments[only.Name].Reload = reload
	}
	addJob(t, job, change)
	return job.ID
}

func noSuchSegment(table, segment string) error {
	return refusal.NotFound.Errorf("table %s has no segment %s", table, segment)
}
