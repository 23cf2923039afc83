package controller

import (
	"fmt"

	"github.com/gamaydb/gamay/cluster/lineage"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
)

// checkQuota refuses an upload that would take an offline table over its storage quota.
func checkQuota(t *meta.Table, u *arrival) error {
	if t.Config.StorageQuota == 0 {
		return nil
	}
	replaced := u.names()
	l := t.Lineage(u.replacement)
	if l != nil {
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
	total := bytesWithout(old, nil)
	if total > next.StorageQuota {
		return fmt.Errorf("table %s holds %d bytes, and as a dimension table its quota.storage is %d", old.Name(), total, next.StorageQuota)
	}
	return nil
}

// bytesWithout returns the size of one copy of the segments that are to stay.
func bytesWithout(t *meta.Table, replaced []string) (total int64) {
	leaving := meta.NameSet(replaced)
	for s := range t.Segments() {
		if !leaving[s.Name] && !lineage.Superseded(t, s.Name) && t.RewriteHiding(s.Name) == nil {
			total += s.Bytes
		}
	}
	return total
}
