package backup

import (
	"slices"

	"github.com/gamaydb/gamay/cluster/meta"
)

// Checkpointed returns the partitions that have a checkpoint of their dead rows.
func (t *Table) Checkpointed() []*meta.Partition {
	return slices.DeleteFunc(slices.Clone(t.Partitions), func(p *meta.Partition) bool { return p.Keys.Checkpoint.Hash == "" })
}

// Files returns the table's files in the order of the archive: those of its segments, and then its checkpoints.
func (t *Table) Files() []*meta.Segment {
	files := slices.Clone(t.Segments)
	for _, p := range t.Checkpointed() {
		files = append(files, p.CheckpointFile())
	}
	return files
}
