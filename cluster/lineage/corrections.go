package lineage

import (
	"context"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
)

// PrepareCorrection returns the change that ends a replacement for good. The caller commits it with the DELETE of the
// streamed rows from start up to, but not including, end. The new segments in that range become corrections.
func (r *Replacements) PrepareCorrection(ctx context.Context, table, id string, start, end int64) (func(*meta.View, *meta.Change) error, error) {
	t, err := r.leader.Half(table, config.Offline)
	if err != nil {
		return nil, err
	}
	// The segments are hidden until the end, so their marks need not fit in one change.
	err = r.leader.UpdateInBatches(ctx, t, func(t *meta.Table, change *meta.TableChange) error {
		return markCorrections(t, id, start, end, change)
	})
	if err != nil {
		return nil, err
	}
	return r.prepareEnd(ctx, table, id, true)
}

func markCorrections(t *meta.Table, id string, start, end int64, change *meta.TableChange) error {
	l, err := lineageIn(t, id, meta.Replacing, meta.Replaced)
	switch {
	case err != nil:
		return err
	case l.State == meta.Replaced && !l.Final:
		return refusal.Conflict.Errorf("replacement %s has ended already", id)
	case l.State == meta.Replaced:
		return nil
	}
	var unmarked []*meta.Segment
	for _, name := range l.To {
		s := t.Segment(name)
		if s == nil || s.Correction {
			continue
		}
		switch {
		case t.InRange(s, start, end, true):
			unmarked = append(unmarked, s)
		case t.InRange(s, start, end, false):
			return refusal.Invalid.Errorf("segment %s reaches over an end of the range: upload the rows outside it separately", name)
		}
	}
	if !l.Final { // first, so that no marked segment can show while the streamed rows still do
		change.Lineages[id] = new(*l)
		change.Lineages[id].Final = true
		return nil
	}
	for _, s := range unmarked[:min(len(unmarked), t.BatchSize())] {
		change.Segments[s.Name] = s.Edit()
		change.Segments[s.Name].Correction = true
	}
	return nil
}
