package simulator

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gamaydb/gamay/cluster/meta"
)

func bySequence(t *meta.Table) []*meta.Segment {
	return slices.SortedFunc(t.Segments(), func(a, b *meta.Segment) int {
		return cmp.Or(a.Stream.Partition-b.Stream.Partition, a.Stream.Sequence-b.Stream.Sequence)
	})
}

// rowsOf returns the rows that a segment must hold, going by the stream and its record.
func (w *world) rowsOf(s *meta.Segment) []int {
	if s.Rewritten != nil {
		return w.merged[s.Name]
	}
	end := w.logEnd(s.Stream.Partition)
	if s.Status != meta.InProgress {
		end = number(s.Stream.End)
	}
	return w.messages(s.Stream.Partition, number(s.Stream.Start), end)
}

// checkRecords holds after every write.
func (w *world) checkRecords(before *meta.Table) {
	t := w.table()
	for name := range t.ChangedSince(before) {
		if t.Segment(name) != nil || before.RewriteHiding(name) == nil {
			w.checkStep(before.Segment(name), t.Segment(name))
		}
	}
	if w.merged != nil { // merged segments need not adjoin
		w.checkShown()
		w.checkSpecs(before)
		return
	}
	var last [partitions]*meta.Segment
	for _, s := range bySequence(t) {
		end, sequence := "0", 0
		if previous := last[s.Stream.Partition]; previous != nil {
			end, sequence = previous.Stream.End, previous.Stream.Sequence+1
		}
		if s.Stream.Start != end || s.Stream.Sequence != sequence {
			w.failf("segments do not adjoin: %s starts at %s, after one that ends at %q", s.Name, s.Stream.Start, end)
		}
		last[s.Stream.Partition] = s
	}
	for id, s := range last {
		p := t.Partition(id)
		if consuming := s != nil && s.Status == meta.InProgress; consuming != (p.Consuming != "") || consuming && p.Consuming != s.Name {
			w.failf("partition %d names %q as consuming, but its last segment is %+v", id, p.Consuming, s)
		}
		if p.Consuming == "" && before.Partition(id).Consuming != "" && t.Pause == nil && p.Hold == nil {
			w.failf("partition %d was closed without a successor", id)
		}
		if p.Hold != nil && p.Opened != before.Partition(id).Opened {
			w.failf("partition %d opened a segment while it was held", id)
		}
	}
}

func (w *world) checkStep(was, is *meta.Segment) {
	switch {
	case is == nil:
		w.failf("%s is gone", was.Name)
	case was != nil && was.Status != meta.InProgress && is.Stream.End != was.Stream.End,
		was != nil && was.Complete() && (!is.Complete() || is.Hash != was.Hash):
		w.failf("what was agreed has changed: %s went from %+v to %+v", is.Name, was.Record(), is.Record())
	case is.Status != meta.InProgress && is.Rows != len(w.rowsOf(is)):
		w.failf("%s is recorded with %d rows, want %v", is.Name, is.Rows, w.rowsOf(is))
	case is.Complete() && is.Hash != newFile(is.Name, w.rowsOf(is)).hash:
		w.failf("%s is committed with the wrong rows: %s", is.Name, is.Hash)
	case is.Complete() && !w.everDurable[is.Hash]:
		w.failf("%s is DONE before any copy is durable", is.Name)
	case is.Location != "" && w.deep[is.Location].hash != is.Hash:
		w.failf("%s has a location that the deep store lacks", is.Name)
	case len(is.Staying()) == 0:
		w.failf("%s has no server", is.Name)
	}
}

// checkRowsOnce holds at all times: whatever a server would answer from, no message is in it twice.
func (s *server) checkRowsOnce() {
	for i, a := range s.replicas {
		for _, b := range s.replicas[:i] {
			merged := a.record.Rewritten != nil || b.record.Rewritten != nil // and so answers in place of others
			if !merged && a.record.Stream.Partition == b.record.Stream.Partition && len(a.rows) > 0 && len(b.rows) > 0 &&
				a.rows[0] <= b.rows[len(b.rows)-1] && b.rows[0] <= a.rows[len(a.rows)-1] {
				s.failf("%s has rows twice: %s holds %v and %s holds %v", s.id, a.record.Name, a.rows, b.record.Name, b.rows)
			}
		}
	}
}

// checkWhole says what the cluster still lacks. Once faults have ceased, it must come to lack nothing.
func (w *world) checkWhole() error {
	t := w.table()
	if len(t.Lineages()) > 0 {
		return fmt.Errorf("merge %+v is not cleared away", *t.Lineages()[0])
	}
	for _, p := range t.Partitions() {
		if p.Consuming == "" || p.Moving || len(p.Committing) > 0 {
			return fmt.Errorf("partition %+v is not at rest", *p)
		}
	}
	for _, s := range bySequence(t) {
		if s.Status != meta.InProgress && s.Location == "" || len(s.Leaving) > 0 || len(s.Servers) != t.Config.Replication {
			return fmt.Errorf("segment %+v is not at rest", *s)
		}
		if s.Status == meta.InProgress && s.Spec != t.CurrentSpec {
			return fmt.Errorf("segment %s consumes with an old spec", s.Name)
		}
		for _, holder := range w.servers {
			r := holder.replica(s.Name)
			if (r != nil) != s.AssignedTo(holder.id) {
				return fmt.Errorf("%s does not follow the assignment of %s", holder.id, s.Name)
			}
			if r != nil && (!slices.Equal(r.rows, w.rowsOf(s)) || s.Complete() && (r.sealed == nil || r.sealed.hash != s.Hash)) {
				return fmt.Errorf("%s holds %v of %s, want %v", holder.id, r.rows, s.Name, w.rowsOf(s))
			}
		}
	}
	return nil
}
