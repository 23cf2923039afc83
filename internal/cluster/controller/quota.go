package controller

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/gamaydb/gamay/internal/cluster/meta"
	"github.com/gamaydb/gamay/internal/refusal"
)

const quotaInterval = 10 * time.Second

// checkQuota refuses an upload that would take an offline table over its storage quota.
func checkQuota(t *meta.Table, u upload) error {
	if t.Config.StorageQuota == 0 {
		return nil
	}
	total, replaced := int64(0), u.names()
	if l := t.Lineage(u.replacement); l != nil {
		replaced = append(replaced, l.From...)
	}
	for s := range t.Segments() {
		if !slices.Contains(replaced, s.Name) && !superseded(t, s.Name) {
			total += s.Bytes
		}
	}
	for _, s := range u.segments {
		total += s.Bytes
	}
	if total > t.Config.StorageQuota {
		return refusal.Forbidden.Errorf("table %s would hold %d bytes, and its storage quota is %d", t.Name(), total, t.Config.StorageQuota)
	}
	return nil
}

// enforceQuotas pauses the realtime tables that have outgrown their storage quota, and resumes them once they fit again.
func (c *Controller) enforceQuotas(ctx context.Context) error {
	return c.eachTable(func(t *meta.Table) error {
		if !t.Realtime() || t.Config.StorageQuota == 0 && t.Pause == nil {
			return nil
		}
		total := int64(0)
		for s := range t.Segments() {
			total += s.Bytes
		}
		return c.updateTable(ctx, t, func(t *meta.Table, change *meta.TableChange) error {
			record := *t.TableRecord
			switch over := t.Config.StorageQuota > 0 && total > t.Config.StorageQuota; {
			case over && t.Pause == nil:
				change.Record, record.Pause = &record, &meta.Pause{Since: c.opts.Now().UnixMilli(), Automatic: true, OverQuota: true,
					Comment: fmt.Sprintf("the table holds %d bytes, and its storage quota is %d", total, t.Config.StorageQuota)}
			case !over && t.Pause != nil && t.Pause.OverQuota:
				change.Record, record.Pause = &record, nil
			}
			return nil
		})
	})
}
