package simulator

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/gamaydb/gamay/cluster/compaction"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest/deletes"
)

// deleteRow stores what a DELETE of one committed row does.
func (w *world) deleteRow() {
	w.operate(func(t *meta.Table, change *meta.TableChange) {
		change.Record = new(*t.TableRecord)
		shown := slices.DeleteFunc(bySequence(t), func(s *meta.Segment) bool { return s.Location == "" || s.Rows == 0 || t.Hidden(s.Name) })
		if len(shown) == 0 {
			return
		}
		s := pick(w, shown)
		row := w.random.IntN(s.Rows)
		w.erased[s.Stream.Partition] = append(w.erased[s.Stream.Partition], w.rowsOf(s)[row])
		next := w.deletedIn(t).Only(t.Keeps).With(map[deletes.Key]*roaring.Bitmap{s.DeletesKey(): roaring.BitmapOf(uint32(row))})
		w.deleted = append(w.deleted, next)
		change.Record.Deletes.Version = len(w.deleted)
	})
}

func (w *world) deletedIn(t *meta.Table) *deletes.Set {
	if t.Deletes.Version == 0 {
		return nil
	}
	return w.deleted[t.Deletes.Version-1]
}

// remaining returns those of a segment's rows that have not been deleted.
func (w *world) remaining(t *meta.Table, s *meta.Segment, rows []int) (kept []int) {
	deleted := w.deletedIn(t).Of(s.DeletesKey())
	for i, row := range rows {
		if deleted == nil || !deleted.ContainsInt(i) {
			kept = append(kept, row)
		}
	}
	return kept
}

// lostRows reports whether rows have been deleted from the inputs of a rewrite since it was planned.
func (c *controller) lostRows(swap *compaction.Swap) bool {
	then, now := c.deletedIn(swap.From), c.deletedIn(c.view.TableByID(tableID))
	return slices.ContainsFunc(swap.Inputs, func(s *meta.Segment) bool { return then.Count(s.DeletesKey()) != now.Count(s.DeletesKey()) })
}

// alter stores what a change of the schema does. It is for repair to end the segments that consume with the old spec.
func (w *world) alter() {
	w.operate(func(t *meta.Table, change *meta.TableChange) {
		change.Record = new(*t.TableRecord)
		change.Record.CurrentSpec++
		change.Specs[change.Record.CurrentSpec] = new(*t.Spec)
	})
}

// checkSpecs holds after every write: a consuming segment keeps its spec, and no segment enters the table with an old one.
func (w *world) checkSpecs(before *meta.Table) {
	t := w.table()
	for s := range t.Segments() {
		opened := before.Segment(s.Name) == nil && s.Rewritten == nil
		shown := before.Hidden(s.Name) && !t.Hidden(s.Name)
		if (opened || shown) && s.Spec != t.CurrentSpec {
			w.failf("%s enters the table with spec %d, but %d is in force", s.Name, s.Spec, t.CurrentSpec)
		}
		if s.Status == meta.InProgress && !slices.Contains(t.Specs(), s.Spec) {
			w.failf("the spec that %s consumes with is gone", s.Name)
		}
	}
}
