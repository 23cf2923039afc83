package meta

import "iter"

// Files yields the record of each file that the deep store is to keep for a table.
func (t *Table) Files() iter.Seq[*Segment] {
	return func(yield func(*Segment) bool) {
		for s := range t.Segments() {
			if s.Hash != "" && !yield(s) {
				return
			}
		}
		for d := range t.Trash() {
			if d.Segment.Hash != "" && !yield(d.Segment) {
				return
			}
		}
		for _, p := range t.partitions {
			if p.Keys.Checkpoint.Hash != "" && !yield(p.CheckpointFile()) {
				return
			}
		}
	}
}
