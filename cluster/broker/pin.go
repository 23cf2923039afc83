package broker

import (
	"slices"

	"github.com/gamaydb/gamay/engine"
)

// placement is the server that a scan which pins has chosen for a segment.
type placement struct {
	segment *segmentRoute
	server  string
}

// rotation returns what spreads a scan's i-th segment over its replicas. A query that may join in place goes by the
// segment's partition instead, so that all its tables take a partition from the same replica.
func (r *route) rotation(scan *engine.Scan, segment *segmentRoute, i int) int {
	if !scan.Pins() || len(r.partitioned) == 0 {
		return i
	}
	seen := segment.Partitions[slices.Min(r.partitioned)].Seen
	if len(seen) != 1 {
		return i
	}
	return seen[0]
}

// partitionings returns the columns by which the planned calls happen to be partitioned. Nothing records the
// partitions of a tail's rows, so a table with one has none.
func (s *scatter) partitionings() (found []engine.Partitioning) {
	hasTails := func(c call) bool { return len(c.request.Tails) > 0 }
	if len(s.placements) == 0 || slices.ContainsFunc(s.calls, hasTails) {
		return nil
	}
	for column, first := range s.placements[0].segment.Partitions {
		p := engine.Partitioning{Column: column, Function: first.Function, Count: first.Count, Servers: map[int]string{}}
		if s.locatePartitions(p) {
			found = append(found, p)
		}
	}
	return found
}

// locatePartitions fills in p.Servers, and reports whether each partition lies on just one.
func (s *scatter) locatePartitions(p engine.Partitioning) bool {
	for _, placed := range s.placements {
		own := placed.segment.Partitions[p.Column]
		if own.Function != p.Function || own.Count != p.Count || len(own.Seen) == 0 {
			return false
		}
		for _, partition := range own.Seen {
			other, known := p.Servers[partition]
			if known && other != placed.server {
				return false
			}
			p.Servers[partition] = placed.server
		}
	}
	return true
}
