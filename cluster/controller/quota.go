package controller

import (
	"context"
	"fmt"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
)

const quotaInterval = 10 * time.Second

// checkQuota refuses an upload that would take an offline table over its storage quota.
func checkQuota(t *meta.Table, u upload) error {
	if t.Config.StorageQuota == 0 {
		return nil
	}
	replaced := u.names()
	if l := t.Lineage(u.replacement); l != nil {
		replaced = append(replaced, l.From...)
	}
	total := bytesWithout(t, replaced)
	for _, s := range u.segments {
		total += s.Bytes
	}
	if total > t.Config.StorageQuota {
		return refusal.Forbidden.Errorf("table %s would hold %d bytes, and its quota.storage is %d", t.Name(), total, t.Config.StorageQuota)
	}
	return nil
}

// checkDimension refuses a config that would copy a table to every server although it is over its quota.
func checkDimension(old *meta.Table, next *config.Table) error {
	if !next.IsDimTable || old.Config.IsDimTable {
		return nil
	}
	if total := bytesWithout(old, nil); total > next.StorageQuota {
		return fmt.Errorf("table %s holds %d bytes, and as a dimension table its quota.storage is %d", old.Name(), total, next.StorageQuota)
	}
	return nil
}

// bytesWithout returns the size of one copy of the segments that are to stay.
func bytesWithout(t *meta.Table, replaced []string) (total int64) {
	leaving := setOf(replaced)
	for s := range t.Segments() {
		if !leaving[s.Name] && !superseded(t, s.Name) {
			total += s.Bytes
		}
	}
	return total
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
