package ingest

import (
	"github.com/gamaydb/gamay/internal/pool"
)

// bytesPerCell is what a build takes for each row of a column that it is working on: the values, their ids, and the
// arrays that sort them.
const bytesPerCell = 48

// BuildMemory estimates what writing a segment takes, beyond the bytes that its rows hold in memory.
func BuildMemory(rows, columns, bytes int) int64 {
	return int64(bytes + bytes/2 + rows*bytesPerCell*min(columns, pool.Default.Cores()))
}

// outOfMemory reports whether the segment that is filling must end for the load to stay within Options.Memory.
func (l *Loader) outOfMemory() bool {
	if l.options.Memory == 0 {
		return false
	}
	size := l.filling.Size()
	need := int64(size) + BuildMemory(l.filling.Len(), len(l.columns.Fields), size)
	if l.options.SegmentName == "" {
		need += int64(size) // the next one fills meanwhile
	}
	return need >= l.options.Memory
}
