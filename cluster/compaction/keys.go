package compaction

import (
	"slices"

	"github.com/gamaydb/gamay/cluster/meta"
)

// In an upsert or dedup table, a rewrite drops the rows that the partition's checkpoint says are dead, and commits a new
// checkpoint along with its segment. So it takes only segments that the checkpoint covers, while no other is under way.

// keysAtRest reports whether no change of a partition's keys awaits a checkpoint.
func keysAtRest(partition *meta.Partition) bool {
	keys := &partition.Keys
	return keys.Version == keys.Checkpoint.Version && !keys.Checkpoint.Missing
}

// unbrokenRuns is runs for a table in which the order of arrival decides between equal rows. No run passes over another
// segment, nor over the place of one that can be restored. A segment without rows fits in any.
func (p *planner) unbrokenRuns(wanted func(*meta.Segment) bool) (runs [][]*meta.Segment) {
	restorable := map[int][]int{}
	for d := range p.table.Trash() {
		from := d.Segment.Stream
		if from != nil && !d.Discarded && d.Segment.Location != "" {
			restorable[from.Partition] = append(restorable[from.Partition], from.Sequence)
		}
	}
	adjoins := func(a, b *meta.StreamRange) bool {
		between := func(sequence int) bool { return a.Sequence < sequence && sequence < b.Sequence }
		return a.Partition == b.Partition && (a.Sequence+1 == b.Sequence || !slices.ContainsFunc(restorable[a.Partition], between))
	}
	var previous, filled *meta.Segment // the last of the open run, and the last of it that has rows
	for _, s := range p.segments {
		if !wanted(s) {
			previous = nil
			continue
		}
		if previous == nil || !adjoins(previous.Stream, s.Stream) || s.Rows > 0 && filled != nil && p.groupOf(filled) != p.groupOf(s) {
			runs, filled = append(runs, nil), nil
		}
		runs[len(runs)-1], previous = append(runs[len(runs)-1], s), s
		if s.Rows > 0 {
			filled = s
		}
	}
	return runs
}

// Checkpoints returns the partitions of an upsert or dedup table that need a checkpoint before more can be rewritten.
func Checkpoints(v *meta.View, t *meta.Table, seen Observed) (partitions []int) {
	tasks := &t.Config.Tasks
	if !t.Config.Keyed() || !seen.Urgent && !tasks.Merge.On && !tasks.Compact.On && t.Reloads == 0 {
		return nil
	}
	held := func(partition *meta.Partition) bool { return partition.Hold != nil }
	if !seen.Urgent && slices.ContainsFunc(t.Partitions(), held) { // by a DELETE, which a checkpoint would make start over
		return nil
	}
	p := newPlanner(v, t, seen)
	for _, partition := range t.Partitions() {
		if keysAtRest(partition) && p.needsCheckpoint(partition) {
			partitions = append(partitions, partition.ID)
		}
	}
	return partitions
}

// maxNewShare is the share of an upsert partition's rows that may arrive, and replace as many, before its dead rows are
// counted again. A checkpoint costs in proportion to all rows, and ends the consuming segment.
const maxNewShare = 0.25

func (p *planner) needsCheckpoint(partition *meta.Partition) bool {
	var rows, newRows, newSegments int
	for _, s := range p.segments {
		if s.Stream.Partition != partition.ID {
			continue
		}
		rows += s.Rows
		_, known := p.Dropped(s)
		if known || !p.stable(s, min(p.tasks.Merge.Settle, p.tasks.Compact.Settle)) {
			continue
		}
		if p.Urgent || s.Stream.Sequence < partition.Keys.Checkpoint.Before { // rows were deleted from it since
			return true
		}
		if p.table.AwaitsFill(s) {
			return true
		}
		newRows, newSegments = newRows+s.Rows, newSegments+1
	}
	switch rule := &p.tasks.Compact; {
	case newSegments >= minInputs && (p.tasks.Merge.On || rule.On):
		return true
	case p.table.Config.Upsert == nil || !rule.On:
		return false
	case rule.Configured:
		return newRows >= rule.Rows
	}
	return newRows >= minWeight && float64(newRows) >= maxNewShare*float64(rows)
}
