package broker

import (
	"iter"
	"maps"
	"slices"

	"github.com/gamaydb/gamay/cluster/meta"
)

// changesIn returns the segments whose place in the route may differ in t. few is false if it is better to start afresh.
func (r *route) changesIn(t *meta.Table, peers []peer) (names map[string]bool, few bool) {
	if r == nil || r.table.Spec != t.Spec || !samePeers(r.peers, peers) || !slices.Equal(r.table.Lineages(), t.Lineages()) {
		return nil, false
	}
	for _, s := range r.newest {
		if t.Segment(s.Name) == nil { // only a search of them all finds the one before it
			return nil, false
		}
	}
	names = map[string]bool{}
	for _, changes := range []iter.Seq[string]{t.ChangedSince(r.table), t.ReportedSince(r.table)} {
		for name := range changes {
			names[name] = true
			if len(names) > runLength+t.NumSegments()/4 {
				return nil, false
			}
		}
	}
	return names, true
}

// patch fills r with the segments of old, after taking out those that have changed and adding them as they are now.
func (r *route) patch(old *route, changed map[string]bool, p *placer) {
	r.empty, r.replicated, r.partitioned, r.newest = old.empty, old.replicated, slices.Clip(old.partitioned), maps.Clone(old.newest)
	for _, tail := range old.tails {
		p.count(old.table, tail.newest, -1)
	}
	var gone []segmentRoute
	var fresh []*meta.Segment
	for name := range changed {
		switch s := old.table.Segment(name); {
		case s == nil || !closed(old.table, s):
		case s.Rows == 0:
			r.empty--
		default:
			p.count(old.table, s, -1)
			gone = append(gone, segmentRoute{Segment: s, span: spanOf(old.table, s)})
		}
		if s := r.table.Segment(name); s != nil {
			fresh = append(fresh, s)
		}
	}
	slices.SortFunc(gone, byTime)
	r.segments = replaced(old.segments, gone, r.addAll(slices.Values(fresh), len(fresh), p))
	for i := 0; i < len(r.segments) && len(r.affinities) > 0; i++ {
		if s := &r.segments[i]; s.replicas.affinity > 0 {
			s.replicas = r.affinities[s.replicas.affinity-1].replicas
		}
	}
}

// replaced returns a copy of segments without some, and with others. All are in order of time.
func replaced(segments, gone, added []segmentRoute) []segmentRoute {
	next := make([]segmentRoute, 0, len(segments)-len(gone)+len(added))
	copyUpTo := func(s segmentRoute) {
		i, _ := slices.BinarySearchFunc(segments, s, byTime)
		next, segments = append(next, segments[:i]...), segments[i:]
	}
	for len(gone)+len(added) > 0 {
		if len(added) == 0 || len(gone) > 0 && byTime(gone[0], added[0]) <= 0 {
			copyUpTo(gone[0])
			segments, gone = segments[1:], gone[1:]
		} else {
			copyUpTo(added[0])
			next, added = append(next, added[0]), added[1:]
		}
	}
	return append(next, segments...)
}
