package upkeep

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/gamaydb/gamay/cluster/deepstore"
	"github.com/gamaydb/gamay/cluster/leader"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/repair"
	"github.com/gamaydb/gamay/format"
)

// recheckAfter keeps a replica's lasting trouble from having its file read over and over.
const recheckAfter = time.Minute

// Auditor compares the deep store with the metadata.
type Auditor struct {
	leader  *leader.Leader
	deep    deepstore.Store
	staging *deepstore.Staging
	purger  *Purger
	mirror  *Mirror
	checked map[string]time.Time // when CheckTroubled last read each file
}

// NewAuditor returns the auditor of a mirror's deep store.
func NewAuditor(m *Mirror) *Auditor {
	return &Auditor{leader: m.leader, deep: m.purger.deep, staging: m.staging, purger: m.purger, mirror: m, checked: map[string]time.Time{}}
}

// CheckTroubled reads the files which some replica has trouble with, as they may be the cause. Calls must not overlap.
func (a *Auditor) CheckTroubled(ctx context.Context) error {
	maps.DeleteFunc(a.checked, func(_ string, at time.Time) bool { return time.Since(at) > recheckAfter })
	return a.leader.EachTable(func(t *meta.Table) error {
		bad := map[string]bool{}
		for name := range t.Troubled() {
			s := t.Segment(name)
			if s == nil || s.Location == "" || !a.checked[s.Location].IsZero() {
				continue
			}
			intact, err := a.intact(ctx, s)
			if err != nil {
				return err
			}
			a.checked[s.Location] = time.Now()
			if !intact && a.stillHas(t, s) {
				bad[s.Location] = true
			}
		}
		return a.forgetCopies(ctx, t, bad)
	})
}

// Run finds the segments whose files the deep store lacks, and the files that belong to no segment.
func (a *Auditor) Run(ctx context.Context) error {
	// The view is older than each listing, so every file that it names was stored by then.
	return a.leader.EachTable(func(t *meta.Table) error {
		keys, err := a.deep.List(ctx, t.ID)
		if err != nil {
			return err
		}
		stored, missing := meta.NameSet(keys), map[string]bool{}
		for s := range t.Segments() {
			if s.Location != "" && !stored[s.Location] && a.stillHas(t, s) {
				missing[s.Location] = true
			}
		}
		lostDeletes := a.mendDeletes(ctx, t, stored)
		a.alertColdFiles(t, missing)
		err = a.leader.UpdateTable(ctx, t, func(latest *meta.Table, change *meta.TableChange) error {
			repair.ReuploadCheckpoints(latest, t, stored, change)
			return nil
		})
		return errors.Join(err, lostDeletes, a.forgetCopies(ctx, t, missing), a.purger.purgeOrphans(ctx, t, keys))
	})
}

// stillHas reports whether a segment's file is the table's by now. A rewrite deletes its inputs' files within seconds.
func (a *Auditor) stillHas(t *meta.Table, s *meta.Segment) bool {
	latest := a.leader.View().TableByID(t.ID)
	return latest != nil && latest.Segment(s.Name) != nil && latest.Segment(s.Name).Location == s.Location
}

// mendDeletes copies a table's file of deleted rows back from a server, if it is not among the stored ones.
func (a *Auditor) mendDeletes(ctx context.Context, t *meta.Table, stored map[string]bool) error {
	latest := a.leader.View().TableByID(t.ID)
	if t.Deletes.Hash == "" || stored[t.Deletes.Location] || latest == nil || latest.Deletes != t.Deletes {
		return nil
	}
	return a.mirror.copy(ctx, t, meta.DeletesFile(t.Deletes))
}

// intact reports whether the deep store has a segment's file, undamaged. It fails if the store does not say.
func (a *Auditor) intact(ctx context.Context, s *meta.Segment) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, deepstore.TransferTimeout(s.Bytes))
	defer cancel()
	r, _, err := a.deep.Get(ctx, s.Location)
	if errors.Is(err, deepstore.ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer r.Close()
	path, err := a.staging.Spool(r)
	if err != nil {
		return false, err
	}
	defer a.staging.Discard(path)
	err = deepstore.Verify(path, s.Hash)
	return err == nil || errors.Is(err, format.ErrTooNew), nil // only the release that wrote it can tell
}

func (a *Auditor) forgetCopies(ctx context.Context, t *meta.Table, bad map[string]bool) error {
	if len(bad) > 0 {
		a.leader.Log.Warn("files are missing or damaged in the deep store", "table", t.Name(), "files", len(bad))
	}
	return a.leader.UpdateInBatches(ctx, t, func(t *meta.Table, change *meta.TableChange) error {
		repair.ForgetCopies(t, bad, change)
		for name := range change.Segments {
			delete(bad, t.Segment(name).Location)
		}
		return nil
	})
}
