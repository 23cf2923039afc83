package lineage

import (
	"context"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/refusal"
)

// ClearRewrites deletes the outputs of the rewrites that broke off, and the inputs of those that ended at least grace
// ago. No rewrite may be under way.
func (r *Replacements) ClearRewrites(ctx context.Context, t *meta.Table, grace time.Duration) error {
	return r.clearWhere(ctx, t, nil, func(l *meta.Lineage) bool {
		return l.Rewrite && (l.State != meta.Replaced || r.age(l).Abs() >= grace)
	})
}

// CheckNotMerged refuses to delete a segment whose rows are, or may be, in a merged one by now. Passing over its name
// would leave the caller thinking that those rows are gone.
func CheckNotMerged(tables []*meta.Table, names []string) error {
	var merged *meta.Table
	known := map[string]bool{}
	for _, t := range tables {
		if t.Config.Tasks.Move != nil {
			merged = t
		}
		for s := range t.Segments() {
			known[s.Name] = known[s.Name] || t.RewriteHiding(s.Name) == nil
			if s.Rewritten != nil && !s.UserNamed() {
				merged = t
			}
		}
		for d := range t.Trash() {
			known[d.Segment.Name] = known[d.Segment.Name] || !d.Discarded
		}
	}
	for _, name := range names {
		if merged != nil && !known[name] {
			return refusal.NotFound.Errorf("table %s has no segment %s. If it had one, its rows have been merged into another: "+
				"use DELETE FROM %[1]s WHERE …", merged.RawName, name)
		}
	}
	return nil
}
