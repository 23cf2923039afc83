package compaction

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// group is what segments must have in common to be merged.
type group struct {
	name      string // of a segment that stays whole
	partition string
	level     string
	moved     bool
	corrects  bool
	cold      bool
	// timeless segments never expire, and cannot be pruned. The others end in the same window of retention, and in
	// the same bucket of a task.
	timeless       bool
	window, bucket int64
}

// windowsPerRetention bounds how long a merge lets a row outlive its retention: by a tenth.
const windowsPerRetention = 10

// retentionWindow returns the length of a window in milliseconds, or 0 if rows never expire.
func (p *planner) retentionWindow() int64 {
	if p.table.Config.Refresh {
		return 0
	}
	return p.table.Config.Retention.Milliseconds() / windowsPerRetention
}

// placeOf is groupOf without regard to time.
func (p *planner) placeOf(s *meta.Segment) group {
	g := group{partition: partitionOf(s), moved: s.Origin().Moved, corrects: s.Correction}
	if p.keepsName(s) {
		g.name = s.Name
	}
	return g
}

func (p *planner) groupOf(s *meta.Segment) group {
	g, times := p.placeOf(s), p.table.TimesOf(s)
	g.level, g.timeless = s.Origin().Level, times == nil
	g.cold = p.table.ColdFrom(s) <= p.Now.UnixMilli()
	if g.timeless {
		return g
	}
	window, bucket := p.retentionWindow(), p.bucketOf(s).Milliseconds()
	if window > 0 {
		g.window = timefmt.FloorDiv(times.Max, window)
	}
	if bucket > 0 {
		g.bucket = timefmt.FloorDiv(times.Max, bucket)
	}
	return g
}

// partitionOf names a segment's partition of the stream, or else each partition of a column that has all of its rows.
func partitionOf(s *meta.Segment) (name string) {
	if s.Stream != nil {
		return strconv.Itoa(s.Stream.Partition)
	}
	for _, column := range slices.Sorted(maps.Keys(s.Partitions)) {
		partitions := s.Partitions[column]
		if len(partitions.Seen) == 1 {
			name += fmt.Sprintln(column, partitions)
		}
	}
	return name
}

// runs returns the wanted segments, in lists whose members may be merged with their neighbours.
func (p *planner) runs(wanted func(*meta.Segment) bool) [][]*meta.Segment {
	if p.table.Config.Keyed() {
		return p.unbrokenRuns(wanted)
	}
	// A forced commit can leave a segment without rows. It has no times, so it goes with the one before it.
	previous := map[group]group{}
	return p.grouped(wanted, func(s *meta.Segment) group {
		place := p.placeOf(s)
		_, follows := previous[place]
		if !follows || s.Rows > 0 || s.Stream == nil {
			previous[place] = p.groupOf(s)
		}
		return previous[place]
	})
}

func (p *planner) grouped(wanted func(*meta.Segment) bool, groupOf func(*meta.Segment) group) (runs [][]*meta.Segment) {
	positions := map[group]int{}
	for _, s := range p.segments {
		if !wanted(s) {
			continue
		}
		g := groupOf(s)
		i, known := positions[g]
		if !known {
			i = len(runs)
			positions[g], runs = i, append(runs, nil)
		}
		runs[i] = append(runs[i], s)
	}
	return runs
}
