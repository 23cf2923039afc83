package commit

import (
	"cmp"
	"math"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/config"
)

// The bounds of a tuned threshold.
const (
	minTunedRows = 10_000
	maxTunedRows = 1 << 30
)

// flushRows returns the row threshold of a partition's next segment.
func flushRows(t *meta.Table, p *meta.Partition, segment string) int {
	flush := t.Config.Stream.Flush
	switch {
	case flush.Rows > 0:
		return max(1, flush.Rows/maxPartitions(t))
	case flush.SegmentRows > 0:
		return flush.SegmentRows
	case p.Tuning.Rows == 0:
		return flush.InitialRows
	}
	// The spread keeps partitions from all committing at once. The name stands in for chance.
	spread := float64(xxhash.Sum64String(segment))/math.MaxUint64*2 - 1
	return clampRows(float64(p.Tuning.Rows) * (1 + spread*flush.Variance))
}

// maxPartitions returns the largest number of the table's partitions that any server consumes.
func maxPartitions(t *meta.Table) int {
	limit, counts := 1, map[string]int{}
	for _, p := range t.Partitions() {
		for _, server := range p.Servers {
			if !p.Ended {
				counts[server]++
				limit = max(limit, counts[server])
			}
		}
	}
	return limit
}

// tune learns from a finished segment how many rows make a file of the wanted size.
func tune(flush config.Flush, last meta.Tuning, s *meta.Segment) meta.Tuning {
	if flush.SegmentBytes == 0 || s.Rows == 0 || s.Bytes == 0 || s.Stream.ForceCommit {
		return last
	}
	rows, size, target := float64(s.Rows), float64(s.Bytes), float64(flush.SegmentBytes)
	ratio := 0.1*rows/size + 0.9*cmp.Or(last.RowsPerByte, rows/size)
	next := target * ratio
	switch {
	case s.Rows < s.Stream.FlushRows && size < target:
		// Time ran out first, so aim a little above what comes in that time.
		elapsed := time.Duration(s.Stream.Closed-s.Created) * time.Millisecond
		next = 1.1 * rows * float64(flush.Time) / float64(max(elapsed, flush.Time))
	case size < target/2:
		next = 1.5 * rows
	case size > 1.5*target:
		next = rows / 2
	}
	return meta.Tuning{RowsPerByte: ratio, Rows: clampRows(next)}
}

func clampRows(rows float64) int { return int(math.Round(min(max(rows, minTunedRows), maxTunedRows))) }
