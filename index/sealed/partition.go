package sealed

import (
	"maps"
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/index/partition"
)

// findPartitions records the partitions that the values fall in, whatever stream they came from.
func (w *columnWriter) findPartitions() error {
	if w.opts.Partition.Count <= 0 {
		return nil
	}
	function, err := partition.New(w.opts.Partition.Function, w.opts.Partition.Count)
	if err != nil {
		return err
	}
	seen, last := map[int]bool{}, -1
	for i := range w.values.Len() {
		if p := function.Of(asStored(w.values.Value(i))); p != last {
			seen[p], last = true, p
		}
	}
	w.partitioned = &Partitioned{Column: w.owner, Partitioning: w.opts.Partition, Seen: slices.Sorted(maps.Keys(seen))}
	return nil
}

// asStored takes the sign off a zero, which would change its text and so its partition.
func asStored(value format.Value) format.Value {
	value.Float = format.FloatFromCode(format.FloatCode(value.Float))
	return value
}

// partitionFilter rules out the values whose partition no row is in.
type partitionFilter struct {
	function partition.Function
	seen     []int
}

// newPartitionFilter returns nil for a function that only a later release knows.
func newPartitionFilter(p Partitioned) *partitionFilter {
	function, err := partition.New(p.Function, p.Count)
	if err != nil {
		return nil
	}
	return &partitionFilter{function, p.Seen}
}

func (f *partitionFilter) mayContain(value format.Value) bool {
	_, found := slices.BinarySearch(f.seen, f.function.Of(asStored(value)))
	return found
}
